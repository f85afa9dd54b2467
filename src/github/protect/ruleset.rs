//! The one ruleset that holdout keeps in a repository.

use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use http::Method;
use serde_json::{Value, json};

use super::launcher::REUSABLE_JOB;
use super::rules::items;
use super::{ACTIONS_APP, Protect, workflows};

impl Protect {
    /// The default names are those that the example launchers give.
    pub(crate) fn ruleset(&self) -> Value {
        let default = |name: &str| {
            if self.own_app().is_some() {
                name.to_owned()
            } else {
                format!("{name} / {REUSABLE_JOB}")
            }
        };
        let suite = self.with_verify.then(|| default("holdout-verify"));
        self.requiring(
            &[self.check.clone().unwrap_or(default("holdout"))]
                .into_iter()
                .chain(suite)
                .collect::<Vec<_>>(),
        )
    }

    fn requiring(&self, checks: &[String]) -> Value {
        let source = self.app_id.unwrap_or(ACTIONS_APP);
        let checks: Vec<_> = checks
            .iter()
            .map(|check| json!({ "context": check, "integration_id": source }))
            .collect();
        let target = self
            .branch
            .as_ref()
            .map_or("~DEFAULT_BRANCH".to_owned(), |branch| {
                format!("refs/heads/{branch}")
            });
        json!({
            "name": format!("holdout protect: {}", self.branch.as_deref().unwrap_or("the default branch")),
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

    /// Says what it did. Its own ruleset is the repository's one with exactly its name.
    pub(crate) async fn apply(&self) -> Result<String, RunError> {
        let mut checks = vec![self.check_that_can_pass(false).await?];
        if self.with_verify {
            checks.push(self.check_that_can_pass(true).await?);
        }
        let (client, ruleset) = (&self.api.0, self.requiring(&checks));
        let failed = |error| {
            RunError::launcher(
                format!("The ruleset was not applied: {error}."),
                "It takes an administrator's token.",
            )
        };
        let path = format!("{}/rulesets", client.repository);
        let existing = client
            .list(&format!("{path}?includes_parents=false"), None)
            .await
            .map_err(failed)?;
        let is_own = |other: &&Value| {
            other["name"] == ruleset["name"] && other["source_type"] == "Repository"
        };
        let verb = match existing
            .iter()
            .find(is_own)
            .and_then(|own| own["id"].as_u64())
        {
            Some(id) => {
                let path = format!("{path}/{id}");
                self.check_not_weaker(&client.get(&path).await.map_err(failed)?)?;
                client
                    .repeat(Method::PUT, &path, &ruleset)
                    .await
                    .map(|_| "Updated")
            }
            // One attempt, as a second could make it twice.
            None => client
                .send(Method::POST, &path, Some(&ruleset))
                .await
                .map(|_| "Created"),
        };
        Ok(format!(
            "{} the ruleset {}, which requires {}.",
            verb.map_err(failed)?,
            ruleset["name"],
            checks.iter().map(quoted).collect::<Vec<_>>().join(" and ")
        ))
    }

    fn own_app(&self) -> Option<u64> {
        self.app_id.filter(|&app| app != ACTIONS_APP)
    }

    /// A required check that nothing posts would block every merge, that of the launcher too.
    async fn check_that_can_pass(&self, is_suite: bool) -> Result<String, RunError> {
        let jobs = workflows::in_repository(&self.api.0, &self.repository().await?.0)
            .await
            .unwrap_or_default();
        let found = || {
            jobs.launchers
                .iter()
                .filter(|launcher| launcher.is_suite() == is_suite)
                .find_map(|launcher| launcher.requirable_check(self.own_app()))
        };
        self.check.clone().filter(|_| !is_suite).or_else(found).ok_or_else(|| {
            let mode = if is_suite { "verify" } else { "oracle" };
let source = self.own_app().map_or("a job's own check".to_owned(), |app| format!("a check of App {app}"));
            RunError::launcher(
                format!("No workflow on the default branch was seen to give pull requests {source} in mode: {mode}, so nothing could be merged."),
                "Merge the launcher first. Give --app-id if it posts as an App, or name the check with --check.",
            )
        })
    }

    /// Leaving `--app-id` out must not quietly open the check to every workflow.
    fn check_not_weaker(&self, existing: &Value) -> Result<(), RunError> {
        if items(&existing["rules"][0]["parameters"]["required_status_checks"]).len() > 1
            && !self.with_verify
        {
            let advice = "Pass --with-verify, or take that check out of the ruleset by hand.";
            return Err(RunError::launcher(
                "The ruleset requires a second check, and this would drop that.",
                advice,
            ));
        }
        let source =
            existing["rules"][0]["parameters"]["required_status_checks"][0]["integration_id"]
                .as_u64();
        match source.filter(|&app| app != ACTIONS_APP && self.app_id.is_none()) {
            Some(app) => Err(RunError::launcher(
                format!(
                    "The ruleset names App {app} as the check's source, and this would drop that."
                ),
                format!(
                    "Pass --app-id {app}, or --app-id {ACTIONS_APP} to let any workflow post it."
                ),
            )),
            None => Ok(()),
        }
    }
}
