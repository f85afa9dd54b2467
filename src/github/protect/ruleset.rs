//! The one ruleset that holdout keeps in a repository.

use http::Method;
use serde_json::{Value, json};

use super::launcher::REUSABLE_JOB;
use super::{ACTIONS_APP, Protect, workflows};
use crate::fault::Fault;
use crate::text::quoted;

impl Protect {
    /// The default names are those that the example launchers give.
    pub(crate) fn ruleset(&self) -> Value {
        let default = if self.own_app().is_some() { "holdout".to_owned() } else { format!("holdout / {REUSABLE_JOB}") };
        self.requiring(self.check.as_ref().unwrap_or(&default))
    }

    fn requiring(&self, check: &str) -> Value {
        let target = self.branch.as_ref().map_or("~DEFAULT_BRANCH".to_owned(), |branch| format!("refs/heads/{branch}"));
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
                    "required_status_checks": [{ "context": check, "integration_id": self.app_id.unwrap_or(ACTIONS_APP) }],
                },
            }],
        })
    }

    /// Says what it did. Its own ruleset is the repository's one with exactly its name.
    pub(crate) async fn apply(&self) -> Result<String, Fault> {
        let check = self.check_that_can_pass().await?;
        let (client, ruleset) = (&self.api.0, self.requiring(&check));
        let failed = |error| {
            Fault::launcher(format!("The ruleset was not applied: {error}."), "It takes an administrator's token.")
        };
        let path = format!("{}/rulesets", client.repository);
        let existing = client.list(&format!("{path}?includes_parents=false"), None).await.map_err(failed)?;
        let is_own = |other: &&Value| other["name"] == ruleset["name"] && other["source_type"] == "Repository";
        let verb = match existing.iter().find(is_own).and_then(|own| own["id"].as_u64()) {
            Some(id) => {
                let path = format!("{path}/{id}");
                self.check_not_weaker(&client.get(&path).await.map_err(failed)?)?;
                client.repeat(Method::PUT, &path, &ruleset).await.map(|_| "Updated")
            }
            // One attempt, as a second could make it twice.
            None => client.send(Method::POST, &path, Some(&ruleset)).await.map(|_| "Created"),
        };
        Ok(format!("{} the ruleset {}, which requires {}.", verb.map_err(failed)?, ruleset["name"], quoted(check)))
    }

    fn own_app(&self) -> Option<u64> {
        self.app_id.filter(|&app| app != ACTIONS_APP)
    }

    /// A required check that nothing posts would block every merge, that of the launcher too.
    async fn check_that_can_pass(&self) -> Result<String, Fault> {
        let jobs = workflows::in_repository(&self.api.0, &self.repository().await?.0).await.unwrap_or_default();
        let found = || jobs.launchers.iter().find_map(|launcher| launcher.requirable_check(self.own_app()));
        self.check.clone().or_else(found).ok_or_else(|| {
            let source = self.own_app().map_or("a job's own check".to_owned(), |app| format!("a check of App {app}"));
            Fault::launcher(
                format!("No workflow on the default branch was seen to give pull requests {source}, so nothing could be merged."),
                "Merge the launcher first. Give --app-id if it posts as an App, or name the check with --check.",
            )
        })
    }

    /// Leaving `--app-id` out must not quietly open the check to every workflow.
    fn check_not_weaker(&self, existing: &Value) -> Result<(), Fault> {
        let source = existing["rules"][0]["parameters"]["required_status_checks"][0]["integration_id"].as_u64();
        match source.filter(|&app| app != ACTIONS_APP && self.app_id.is_none()) {
            Some(app) => Err(Fault::launcher(
                format!("The ruleset names App {app} as the check's source, and this would drop that."),
                format!("Pass --app-id {app}, or --app-id {ACTIONS_APP} to let any workflow post it."),
            )),
            None => Ok(()),
        }
    }
}
