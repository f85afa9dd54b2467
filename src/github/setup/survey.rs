//! Reads what the repository has already, and finds out what it lacks. It changes nothing, so every
//! refusal comes before the first step.

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use serde_json::Value;

use super::app_setup::AppSource;
use super::choices::{Choices, could_not};
use super::draft::Draft;
use super::files::{self, File};
use super::secrets::Vault;
use crate::github::client::Client;
use crate::github::protect::{CodeOwners, Launcher, Protect, workflows};
use crate::github::request_error::{Cause, RequestError};

pub(super) const REVIEW_RULESET: &str = "holdout setup: code owners review .github/";
/// With more administrators than this, a team should own the files.
const MAX_OWNERS: usize = 10;

pub(crate) struct Setup {
    /// Its `app_id` is set as soon as the App is known.
    pub(super) protect: Protect,
    /// A client with no token, for the one request that takes none.
    pub(super) anonymous: Client,
    pub(super) choices: Choices,
    /// GitHub's description of the repository.
    pub(super) repository: Value,
    pub(super) branch: String,
    /// Whether the account's plan gives this repository rulesets and environments.
    pub(super) has_rules: bool,
    pub(super) vault: Vault,
    /// It is `None` for the launcher that has no App.
    pub(super) app: Option<AppSource>,
    /// It is `None` if the default branch has the launcher already.
    pub(super) draft: Option<Draft>,
    /// The files to propose, other than the launcher.
    pub(super) files: Vec<File>,
    pub(super) lacks_review_rule: bool,
    pub(super) lacks_check_rule: bool,
    /// The number of the pull request, once it is open.
    pub(super) pull: Option<u64>,
    pub(crate) warnings: Vec<String>,
}

impl Setup {
    /// `anonymous` is the same as `protect`, but has no token.
    pub(crate) async fn survey(
        mut protect: Protect,
        anonymous: Protect,
        choices: Choices,
    ) -> Result<Self, RunError> {
        let client = protect.client().clone();
        let (repository, branch) = read_repository(&client).await?;
        refuse_enterprise_server(&client).await?;
        let rulesets = read_rulesets(&client).await?;
        let has_rules = rulesets.is_some();
        let uses_app = has_rules && choices.wants_app;
        let jobs = workflows::in_repository(&client, &branch)
            .await
            .map_err(|why| {
                RunError::launcher(
                    format!("In the repository, {why}."),
                    "Mend that, and run the command again.",
                )
            })?;
        let mut launchers = jobs.launchers;
        launchers.retain(|launcher| launcher.mode() == Mode::Oracle);

        let vault = Vault::read(&client, uses_app.then_some(&choices.environment), &branch).await?;
        let mut app = None;
        if uses_app {
            let source = AppSource::find(&client, &choices, &vault, &launchers).await?;
            protect.app_id = source.id();
            app = Some(source);
        }
        let is_review_rule = |ruleset: &Value| ruleset["name"] == REVIEW_RULESET;
        let mut setup = Self {
            anonymous: anonymous.client().clone(),
            lacks_review_rule: choices.wants_review
                && rulesets.is_some_and(|it| !it.iter().any(is_review_rule)),
            lacks_check_rule: has_rules
                && (matches!(app, Some(AppSource::New)) || !protect.is_required_on(&branch).await),
            protect,
            choices,
            repository,
            branch,
            has_rules,
            vault,
            app,
            draft: None,
            files: Vec::new(),
            pull: None,
            warnings: Vec::new(),
        };
        if !launchers.iter().any(|launcher| setup.is_wanted(launcher)) {
            setup.add_draft(&launchers).await?;
        }
        if has_rules && setup.choices.wants_review {
            setup.add_code_owners().await?;
        }
        Ok(setup)
    }

    pub(crate) fn protect(&self) -> &Protect {
        &self.protect
    }

    pub(super) fn client(&self) -> &Client {
        self.protect.client()
    }

    /// Says which launcher is set up, and why.
    pub(crate) fn launcher_in_words(&self) -> &'static str {
        match (self.has_rules, &self.app) {
            (true, Some(_)) => {
                "The launcher is the App, which is the safest: a pull request can neither change it, nor \
                 forge its check, nor read its secrets."
            }
            (true, None) => {
                "The launcher is guarded by review alone, because of --no-app. A pull request can edit it \
                 or forge its check, unless a reviewer notices."
            }
            (false, _) => {
                "The launcher is a plain workflow, because GitHub's free plan gives a private repository no \
                 rules and no environments. The check will run, but cannot be required, and a pull request \
                 can forge it. To change that, make the repository public or upgrade, and run this again."
            }
        }
    }

    /// Tells whether a launcher of the default branch is of the kind that is being set up.
    fn is_wanted(&self, launcher: &Launcher) -> bool {
        match (&self.app, self.protect.app_id) {
            (None, _) => true,
            (Some(_), Some(id)) => launcher.signs_in_as(id, self.choices.app_id),
            (Some(_), None) => false,
        }
    }

    /// Reads what `holdout init` wrote, and lists the files that go with the launcher.
    async fn add_draft(&mut self, merged: &[Launcher]) -> Result<(), RunError> {
        let draft = Draft::read(self.client(), &self.choices, &self.vault).await?;
        self.warnings
            .extend(draft.check_images(&self.choices, &self.repository).await?);
        self.warnings.extend(draft.check_secrets(&self.vault));
        let path = draft.pinned.workflow();
        if draft.pinned.branch().is_some_and(|it| it != self.branch) {
            return Err(RunError::launcher(
                format!(
                    "{} protects a branch other than the default one.",
                    quoted(path)
                ),
                "Remove its input branch, or follow docs/github.md by hand.",
            ));
        }
        if let Some(replaced) = merged.iter().find(|launcher| launcher.path == path) {
            if !replaced.is_only_job() {
                return Err(RunError::launcher(
                    format!(
                        "On the default branch, {} has other jobs beside holdout's.",
                        quoted(path)
                    ),
                    "Move those to a workflow of their own, and merge that first.",
                ));
            }
            self.warnings.push(format!(
                "The pull request replaces the launcher in {}. If a rule requires that one's check, turn \
                 the rule off for this merge, because the check will not come.",
                quoted(path)
            ));
        } else if self.merged_file(path).await?.is_some() {
            return Err(RunError::launcher(
                format!(
                    "The default branch has a workflow {}, which does not run holdout.",
                    quoted(path)
                ),
                "Give holdout's workflow another name in your checkout.",
            ));
        }

        if let Some(plan) = &draft.plan_file
            && self.merged_file(&plan.path).await?.as_ref() != Some(&plan.bytes)
        {
            self.files.push(plan.clone());
        }
        for file in files::helper_workflows(&draft, self.app.is_some()) {
            if self.merged_file(&file.path).await?.is_none() {
                self.files.push(file);
            }
        }
        self.draft = Some(draft);
        Ok(())
    }

    async fn add_code_owners(&mut self) -> Result<(), RunError> {
        let reading = CodeOwners::read(self.client(), &self.branch).await;
        let existing = reading.map_err(could_not("read CODEOWNERS"))?;
        if existing.cover_workflows() && !self.lacks_review_rule {
            return Ok(());
        }
        let mut owners = self.choices.owners.clone();
        if owners.is_empty() {
            owners = self.maintainers().await?;
        }
        if let [owner] = &owners[..]
            && !owner.contains('/')
            && self.lacks_review_rule
        {
            self.warnings.push(format!(
                "{owner} is the only one to review .github/, and GitHub lets nobody approve their own pull \
                 request. So the rule can lock {owner} out of changing the plan or a workflow, until they \
                 turn it off in the repository's settings. To avoid that, name two reviewers with --owner, \
                 or pass --no-review."
            ));
        }
        if !existing.bytes.is_empty() && self.lacks_review_rule {
            self.warnings.push(format!(
                "The rule applies to all of {}, so the other owners' reviews become required too.",
                existing.path
            ));
        }
        if !existing.cover_workflows() {
            if owners.len() > MAX_OWNERS || owners.is_empty() {
                return Err(RunError::launcher(
                    format!(
                        "The repository has {} administrators and maintainers.",
                        owners.len()
                    ),
                    "Name the team or the people who are to review .github/ with --owner.",
                ));
            }
            self.files.push(files::code_owners(existing, &owners));
        }
        Ok(())
    }

    async fn maintainers(&self) -> Result<Vec<String>, RunError> {
        let client = self.client();
        let listing = client.list(&client.path("collaborators"), None).await;
        let mut people = listing.map_err(could_not("list the collaborators"))?;
        people.retain(|it| {
            it["type"] == "User"
                && ["admin", "maintain"]
                    .iter()
                    .any(|role| it["permissions"][role] == true)
        });
        Ok(people
            .iter()
            .filter_map(|it| Some(format!("@{}", it["login"].as_str()?)))
            .collect())
    }

    async fn merged_file(&self, path: &str) -> Result<Option<Vec<u8>>, RunError> {
        let reading = self.client().file(path, Some(&self.branch)).await;
        RequestError::unless_missing(reading)
            .map_err(could_not("read a file of the default branch"))
    }
}

/// Gives GitHub's description of the repository, and its default branch.
async fn read_repository(client: &Client) -> Result<(Value, String), RunError> {
    let reading = client.get(&client.repository_path()).await;
    let repository = reading.map_err(could_not("read the repository"))?;
    match repository["default_branch"].as_str().map(str::to_owned) {
        Some(branch) if repository["permissions"]["admin"] == true => Ok((repository, branch)),
        _ => Err(RunError::launcher(
            "The token is not that of an administrator of the repository.",
            "Have an administrator run this command.",
        )),
    }
}

/// The reusable workflow does not run there, so its check would block every merge.
async fn refuse_enterprise_server(client: &Client) -> Result<(), RunError> {
    let reading = RequestError::unless_missing(client.get("/meta").await);
    let meta = reading.map_err(could_not("ask which GitHub this is"))?;
    if meta.is_some_and(|it| it["installed_version"].is_string()) {
        return Err(RunError::launcher(
            "This is GitHub Enterprise Server, which cannot run holdout's reusable workflow.",
            "Use the action in a workflow of your own, as docs/github.md shows, and then holdout protect --apply.",
        ));
    }
    Ok(())
}

/// Gives `None` if the account's plan has no rulesets for this repository. Such a plan has no
/// environments for it either. Asking is surer than reading the plan's name, which needs a scope.
async fn read_rulesets(client: &Client) -> Result<Option<Vec<Value>>, RunError> {
    match client
        .list(&client.path("rulesets?includes_parents=false"), None)
        .await
    {
        Err(error) if error.cause() == Cause::NeedsPaidPlan => Ok(None),
        other => other.map(Some).map_err(could_not("list the rulesets")),
    }
}
