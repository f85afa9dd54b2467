//! The one ruleset that holdout keeps in a repository, for `--print` and `--apply`.

use holdout_core::plan::Mode;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use http::Method;
use serde_json::{Value, json};

use super::command::{ACTIONS_APP, Protect};
use super::json::items;
use super::launcher::REUSABLE_JOB;
use super::repository::Metadata;
use super::rules::{Gate, Rules};
use super::workflows;
use crate::github::request_error::RequestError;

impl Protect {
    /// Makes the ruleset without asking GitHub anything. A check that the user did not name gets
    /// the name that the example launchers give it.
    pub(crate) fn ruleset(&self) -> Value {
        let mut checks = vec![match &self.check {
            Some(check) => check.clone(),
            None => self.example_check("holdout"),
        }];
        if self.with_verify {
            checks.push(self.example_check("holdout-verify"));
        }
        self.ruleset_requiring(&checks)
    }

    /// Creates or updates holdout's ruleset, and gives a sentence that says what was done.
    pub(crate) async fn apply(&self) -> Result<String, RunError> {
        let mut checks = vec![self.check_to_require(Mode::Oracle).await?];
        if self.with_verify {
            checks.push(self.check_to_require(Mode::Suite).await?);
        }
        let ruleset = self.ruleset_requiring(&checks);
        let verb = match self.find_existing(&ruleset).await? {
            Some(id) => {
                self.update(id, &ruleset).await?;
                "Updated"
            }
            None => {
                self.create(&ruleset).await?;
                "Created"
            }
        };
        let quoted_checks: Vec<_> = checks.iter().map(quoted).collect();
        Ok(format!(
            "{verb} the ruleset {}, which requires {}.",
            ruleset["name"],
            quoted_checks.join(" and ")
        ))
    }

    /// Tells whether a rule on the branch is seen to require holdout's check from the named source.
    pub(in crate::github) async fn is_required_on(&self, branch: &str) -> bool {
        let wanted = (
            self.example_check("holdout"),
            Some(self.app_id.unwrap_or(ACTIONS_APP)),
        );
        let rules = Rules::read(self.client(), branch).await;
        rules
            .requirements
            .into_iter()
            .any(|requirement| match requirement.gate {
                Gate::Check { context, app } => (context, app) == wanted,
                Gate::Workflow(_) => false,
            })
    }

    /// Gives the App that the user named, unless it is the one that every workflow shares.
    pub(super) fn own_app(&self) -> Option<u64> {
        self.app_id.filter(|&app| app != ACTIONS_APP)
    }

    /// Gives the check of an example launcher: the one that the App posts, or else the job's own.
    fn example_check(&self, name: &str) -> String {
        if self.own_app().is_some() {
            name.to_owned()
        } else {
            format!("{name} / {REUSABLE_JOB}")
        }
    }

    fn ruleset_requiring(&self, checks: &[String]) -> Value {
        let source = self.app_id.unwrap_or(ACTIONS_APP);
        let checks: Vec<_> = checks
            .iter()
            .map(|check| json!({ "context": check, "integration_id": source }))
            .collect();
        let branch_name = self.branch.as_deref().unwrap_or("the default branch");
        let target = match &self.branch {
            Some(branch) => format!("refs/heads/{branch}"),
            None => "~DEFAULT_BRANCH".to_owned(),
        };
        json!({
            "name": format!("holdout protect: {branch_name}"),
            "target": "branch",
            "enforcement": "active",
            "bypass_actors": [],
            "conditions": { "ref_name": { "include": [target], "exclude": [] } },
            "rules": [{
                "type": "required_status_checks",
                "parameters": {
                    "strict_required_status_checks_policy": true,
                    "required_status_checks": checks,
                },
            }],
        })
    }

    /// Gives the check that the user named, or else one that a launcher on the default branch
    /// gives. There is no default, because a required check that nothing posts would block every
    /// merge, even the one that adds the launcher.
    async fn check_to_require(&self, mode: Mode) -> Result<String, RunError> {
        let metadata = Metadata::read(self.client()).await?;
        if let Some(check) = self.named_check(mode) {
            return Ok(check.to_owned());
        }
        let reading = workflows::in_repository(self.client(), &metadata.default_branch).await;
        let jobs = reading.map_err(|why| {
            RunError::launcher(
                format!("The launcher is unknown, because {why}."),
                "Try again, or name the check with --check.",
            )
        })?;
        jobs.launchers
            .iter()
            .filter(|launcher| launcher.mode() == mode)
            .find_map(|launcher| launcher.requirable_check(self.own_app()))
            .ok_or_else(|| self.no_launcher(mode))
    }

    fn no_launcher(&self, mode: Mode) -> RunError {
        let mode = match mode {
            Mode::Oracle => "oracle",
            Mode::Suite => "verify",
        };
        let source = match self.own_app() {
            Some(app) => format!("a check of App {app}"),
            None => "a job's own check".to_owned(),
        };
        RunError::launcher(
            format!(
                "No workflow on the default branch was seen to give pull requests {source} in \
                 mode: {mode}, so nothing could be merged."
            ),
            "Merge the launcher first. Give --app-id if it posts as an App, or name the check \
             with --check.",
        )
    }

    /// Gives the ID of holdout's ruleset, if it exists. It is the one with exactly the same name
    /// that belongs to the repository itself.
    async fn find_existing(&self, ruleset: &Value) -> Result<Option<u64>, RunError> {
        let client = self.client();
        let path = client.path("rulesets?includes_parents=false");
        let all = client.list(&path, None).await.map_err(not_applied)?;
        let existing = all
            .iter()
            .find(|other| other["name"] == ruleset["name"] && other["source_type"] == "Repository");
        Ok(existing.and_then(|existing| existing["id"].as_u64()))
    }

    async fn create(&self, ruleset: &Value) -> Result<(), RunError> {
        let client = self.client();
        // There is one attempt only, because a second could make the ruleset twice.
        client
            .send_once(Method::POST, &client.path("rulesets"), Some(ruleset))
            .await
            .map_err(not_applied)?;
        Ok(())
    }

    async fn update(&self, id: u64, ruleset: &Value) -> Result<(), RunError> {
        let client = self.client();
        let path = client.path(&format!("rulesets/{id}"));
        let existing = client.get(&path).await.map_err(not_applied)?;
        self.refuse_to_weaken(&existing)?;
        client
            .send_with_retries(Method::PUT, &path, ruleset)
            .await
            .map_err(not_applied)?;
        Ok(())
    }

    /// Refuses an update that is weaker only because a flag was left out. Without `--app-id`, for
    /// example, it would quietly open the check to every workflow.
    fn refuse_to_weaken(&self, existing: &Value) -> Result<(), RunError> {
        let checks = &existing["rules"][0]["parameters"]["required_status_checks"];
        if items(checks).len() > 1 && !self.with_verify {
            return Err(RunError::launcher(
                "The ruleset requires a second check, and this would drop that.",
                "Pass --with-verify, or take that check out of the ruleset by hand.",
            ));
        }
        if let Some(app) = checks[0]["integration_id"].as_u64()
            && app != ACTIONS_APP
            && self.app_id.is_none()
        {
            return Err(RunError::launcher(
                format!(
                    "The ruleset names App {app} as the check's source, and this would drop that."
                ),
                format!(
                    "Pass --app-id {app}, or --app-id {ACTIONS_APP} to let any workflow post it."
                ),
            ));
        }
        Ok(())
    }
}

fn not_applied(error: RequestError) -> RunError {
    RunError::launcher(
        format!("The ruleset was not applied: {error}."),
        "It takes an administrator's token. An App that it names must be installed on the repository.",
    )
}
