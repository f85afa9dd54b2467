//! Lists the steps that a repository still lacks, says what each will do, and carries it out.
//!
//! The rules come last, because a required check that nothing posts would block every merge.

use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, shell_word};
use http::Method;
use serde_json::json;

use super::app_setup::{APP_KEY, AppSource};
use super::choices::{Person, could_not};
use super::survey::{REVIEW_RULESET, Setup};
use super::{files, proposal};

pub(crate) enum Step {
    CreateEnvironment,
    SetUpApp,
    /// An earlier run stored the App's key, and stopped before it saw the App installed.
    RemindOfInstallation(String),
    StoreSecret(&'static str),
    OpenPullRequest,
    WaitForMerge,
    RequireReview,
    RequireCheck,
}

#[derive(PartialEq)]
pub(crate) enum Progress {
    GoesOn,
    AwaitsMerge,
}

impl Setup {
    pub(crate) fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.vault.lacks_branch {
            steps.push(Step::CreateEnvironment);
        }
        match &self.app {
            Some(AppSource::New | AppSource::Given(_)) => steps.push(Step::SetUpApp),
            Some(AppSource::Stored { install_url, .. }) if self.lacks_check_rule => {
                steps.extend(install_url.clone().map(Step::RemindOfInstallation));
            }
            _ => {}
        }
        let secrets = self.draft.iter().flat_map(|draft| &draft.secrets);
        steps.extend(
            secrets
                .filter(|(_, value)| value.is_some())
                .map(|(name, _)| Step::StoreSecret(name)),
        );
        if self.draft.is_some() || !self.files.is_empty() {
            steps.push(Step::OpenPullRequest);
            steps.push(Step::WaitForMerge);
        }
        if self.lacks_review_rule {
            steps.push(Step::RequireReview);
        }
        if self.lacks_check_rule {
            steps.push(Step::RequireCheck);
        }
        steps
    }

    pub(crate) fn describe(&self, step: &Step) -> String {
        let branch = quoted(&self.branch);
        let environment = format!("the environment {}", quoted(&self.choices.environment));
        let storing = |name: &str| {
            let verb = if self.vault.has(name) {
                "Replace"
            } else {
                "Store"
            };
            let place = if self.app.is_some() {
                &environment
            } else {
                "the repository, where any branch can read it"
            };
            format!("{verb} the secret {name} in {place}.")
        };
        match step {
            Step::CreateEnvironment => format!("Make {environment}, which only {branch} can use."),
            Step::SetUpApp => match self.protect.app_id {
                Some(id) => format!("Use App {id} to post the check. {}", storing(APP_KEY)),
                None => format!(
                    "Make a GitHub App that may only post checks and statuses, and install it. {}",
                    storing(APP_KEY)
                ),
            },
            Step::RemindOfInstallation(url) => {
                format!(
                    "If the App is not installed on this repository yet, install it before the merge: {url}"
                )
            }
            Step::StoreSecret(name) => storing(name),
            Step::OpenPullRequest => {
                let paths: Vec<_> = self.proposed_paths().map(quoted).collect();
                format!("Open a pull request with {}.", paths.join(", "))
            }
            Step::WaitForMerge => "Wait for you to merge it.".to_owned(),
            Step::RequireReview => format!(
                "Add a ruleset by which changes reach {branch} only through pull requests, with their code owners' review."
            ),
            Step::RequireCheck => format!(
                "Add a ruleset by which {branch} requires the check, on branches that are up to date, with no bypass."
            ),
        }
    }

    pub(crate) async fn take(
        &mut self,
        step: &Step,
        person: &dyn Person,
    ) -> Result<Progress, RunError> {
        match step {
            Step::CreateEnvironment => {
                self.vault
                    .create_environment(self.client(), &self.branch)
                    .await?
            }
            Step::SetUpApp => self.set_up_app(person).await?,
            Step::RemindOfInstallation(url) => person.open(url),
            Step::StoreSecret(name) => {
                let secrets = self.draft.iter().flat_map(|draft| &draft.secrets);
                for value in secrets
                    .filter(|(own, _)| own == name)
                    .flat_map(|(_, value)| value)
                {
                    self.vault.store(self.client(), name, value).await?;
                }
            }
            Step::OpenPullRequest => self.open_pull_request(person).await?,
            Step::WaitForMerge if !self.choices.waits => {
                person.tell("Once it is merged, run this command again to add the rules.");
                return Ok(Progress::AwaitsMerge);
            }
            Step::WaitForMerge => {
                proposal::wait_for_merge(self.client(), self.pull.unwrap_or_default(), person)
                    .await?;
                person.tell("It is merged.");
            }
            Step::RequireReview => self.require_review().await?,
            Step::RequireCheck => person.tell(&self.protect.apply().await?),
        }
        Ok(Progress::GoesOn)
    }

    fn proposed_paths(&self) -> impl Iterator<Item = &str> {
        let launcher = self.draft.iter().map(|draft| draft.pinned.workflow());
        launcher.chain(self.files.iter().map(|file| file.path.as_str()))
    }

    async fn open_pull_request(&mut self, person: &dyn Person) -> Result<(), RunError> {
        let mut all = self.files.clone();
        all.extend(
            self.draft
                .iter()
                .map(|it| files::launcher(it, &self.choices, self.protect.app_id)),
        );
        let owner = self.repository["owner"]["login"]
            .as_str()
            .unwrap_or_default();
        let opening = proposal::open(self.client(), owner, &self.branch, &all).await;
        let pull = opening.map_err(could_not("open the pull request"))?;
        self.pull = pull["number"].as_u64();
        person.tell(&format!(
            "Review and merge {}",
            pull["html_url"].as_str().unwrap_or_default()
        ));

        let on_disk = self
            .proposed_paths()
            .filter(|path| self.choices.checkout.join(path).exists());
        let drafts: Vec<_> = on_disk.map(shell_word).collect();
        if !drafts.is_empty() {
            person.tell(&format!("After that, remove your drafts, so that git pull can bring the merged files: git clean -f -- {}", drafts.join(" ")));
        }
        Ok(())
    }

    async fn require_review(&self) -> Result<(), RunError> {
        let ruleset = json!({
            "name": REVIEW_RULESET,
            "target": "branch",
            "enforcement": "active",
            "bypass_actors": [],
            "conditions": { "ref_name": { "include": ["~DEFAULT_BRANCH"], "exclude": [] } },
            "rules": [{
                "type": "pull_request",
                "parameters": {
                    "required_approving_review_count": 0,
                    "require_code_owner_review": true,
                    // Otherwise an author could change the pin after the review.
                    "dismiss_stale_reviews_on_push": true,
                    "require_last_push_approval": false,
                    "required_review_thread_resolution": false,
                },
            }],
        });
        let client = self.client();
        let creating = client
            .send_once(Method::POST, &client.path("rulesets"), Some(&ruleset))
            .await;
        creating.map(drop).map_err(could_not("add the ruleset"))
    }
}
