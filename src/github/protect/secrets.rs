//! Finds out whether another branch, such as the merge queue's, can read a launcher's secrets.
//!
//! Whoever can push a branch can add a workflow to it, and that workflow gets every secret of the
//! repository and of its organisation. Only an environment that is limited to the default branch
//! keeps a secret back.

use holdout_protocol::text::{quoted, url_encoded};
use regex::Regex;
use serde_json::Value;

use super::finding::{Finding, State};
use super::launcher::Launcher;
use super::repository::Repository;
use super::workflows;
use crate::github::request_error::RequestError;

/// The reusable workflow's secrets that open the plan, post the check or seal a shard.
const WORKFLOW_SECRETS: [&str; 4] = [
    "HOLDOUT_SHARD_KEY",
    "HOLDOUT_PLAN_KEY",
    "HOLDOUT_PLAN_TOKEN",
    "HOLDOUT_APP_PRIVATE_KEY",
];

/// The action's inputs whose values must come from secrets.
const KEY_INPUTS: [&str; 5] = [
    "shard-key",
    "sign-key",
    "plan-key",
    "plan-token",
    "app-private-key",
];

/// Where a secret can be kept outside an environment.
#[derive(Clone, Copy, PartialEq)]
enum Holder {
    Repository,
    Organisation,
}

/// Gives the worst finding about who can read the launcher's secrets.
pub(super) async fn readable(repository: &Repository<'_>, launcher: &Launcher) -> Finding {
    if has_key_outside_secrets(launcher) {
        return State::Open.because("a key or token is given from something other than a secret");
    }
    let names = secret_names(launcher);
    if names.is_empty() {
        return State::Fine
            .because("the job uses no secret; whoever can read the repository can read its plan");
    }
    let Some(environment) = workflows::environment(&launcher.job) else {
        return State::Open.because(format!(
            "any branch can read {}: use an environment",
            names.join(", ")
        ));
    };
    if environment.contains("${{") {
        return State::Unknown.because("the environment's name is an expression");
    }
    let shared = shared_environment(repository, environment);
    let copied = copies_outside_environment(repository, &names).await;
    let mut worst = environment_limit(repository, environment).await;
    for finding in [shared, copied].into_iter().flatten() {
        if finding.state > worst.state {
            worst = finding;
        }
    }
    worst
}

fn has_key_outside_secrets(launcher: &Launcher) -> bool {
    let inputs = KEY_INPUTS.iter().map(|name| launcher.input(name));
    let passed_on = WORKFLOW_SECRETS
        .iter()
        .map(|name| &launcher.job["secrets"][name]);
    inputs
        .chain(passed_on)
        .filter_map(Value::as_str)
        .any(|key| !key.is_empty() && !key.contains("secrets"))
}

/// Lists the secrets that the job uses, in upper case, other than the workflow's own token.
fn secret_names(launcher: &Launcher) -> Vec<String> {
    if launcher.job["secrets"] == "inherit" {
        return WORKFLOW_SECRETS.map(str::to_owned).into();
    }
    let text = format!("{}{}", launcher.job, launcher.workflow["env"]);
    // An expression names a secret as `secrets.NAME` or as `secrets['NAME']`.
    let Ok(pattern) = Regex::new(r"(?i)secrets\s*(?:\.|\[\s*')(\w+)") else {
        return Vec::new();
    };
    let mut names: Vec<_> = pattern
        .captures_iter(&text)
        .map(|found| found[1].to_ascii_uppercase())
        .filter(|name| name != "GITHUB_TOKEN")
        .collect();
    names.sort();
    names.dedup();
    names
}

/// Looks for another job that uses the same environment, or whose expression could name it.
fn shared_environment(repository: &Repository<'_>, environment: &str) -> Option<Finding> {
    let other = repository
        .other_environments
        .iter()
        .find(|other| other.name.eq_ignore_ascii_case(environment) || other.name.contains("${{"))?;
    Some(State::Unknown.because(format!(
        "a job in {} may get the same keys, and run the candidate's code",
        quoted(&other.workflow_path)
    )))
}

/// Finds out whether only the default branch can use the environment.
async fn environment_limit(repository: &Repository<'_>, environment: &str) -> Finding {
    match read_environment_limit(repository, environment).await {
        Ok(finding) => finding,
        Err(error) => {
            let name = quoted(environment);
            State::Unknown.because(format!("the environment {name} cannot be read: {error}"))
        }
    }
}

async fn read_environment_limit(
    repository: &Repository<'_>,
    environment: &str,
) -> Result<Finding, RequestError> {
    let client = repository.client;
    let name = quoted(environment);
    let path = client.path(&format!("environments/{}", url_encoded(environment)));
    let settings = client.get(&path).await?;
    let policy = &settings["deployment_branch_policy"];
    if policy.is_null() {
        return Ok(State::Open.because(format!(
            "any branch can use the environment {name}: limit it to the default branch"
        )));
    }
    if policy["custom_branch_policies"] != true {
        return Ok(State::Unknown.because(format!(
            "the environment {name} is open to all protected branches, or to all if none is"
        )));
    }
    let path = format!("{path}/deployment-branch-policies");
    for allowed in client.list(&path, Some("branch_policies")).await? {
        if allowed["name"] != repository.default_branch || allowed["type"] == "tag" {
            return Ok(State::Open.because(format!(
                "the environment {name} gives its keys to {} too",
                allowed["name"]
            )));
        }
    }
    Ok(State::Fine.because(format!(
        "only {} can use the environment {name}",
        quoted(repository.default_branch)
    )))
}

/// Looks for secrets of these names outside the environment, where any branch can read them. Gives
/// `None` if there are known to be none.
async fn copies_outside_environment(
    repository: &Repository<'_>,
    names: &[String],
) -> Option<Finding> {
    let client = repository.client;
    let mut unknown = None;
    for holder in [Holder::Repository, Holder::Organisation] {
        let path = client.path(holder.list_path());
        match client.list(&path, Some("secrets")).await {
            Ok(listed) => {
                if let Some(name) = names.iter().find(|name| has_secret(&listed, name)) {
                    return Some(State::Open.because(format!(
                        "{name} is a secret of the {}, which any branch can read",
                        holder.name()
                    )));
                }
            }
            // A user's repository has no organisation, so this list is not needed.
            Err(_) if holder == Holder::Organisation && !repository.may_be_in_organisation => {}
            Err(error) => {
                unknown = Some(State::Unknown.because(format!(
                    "the {}'s own secrets cannot be listed: {error}",
                    holder.name()
                )));
            }
        }
    }
    unknown
}

fn has_secret(listed: &[Value], name: &str) -> bool {
    listed.iter().any(|secret| secret["name"] == name)
}

impl Holder {
    fn name(self) -> &'static str {
        match self {
            Self::Repository => "repository",
            Self::Organisation => "organisation",
        }
    }

    fn list_path(self) -> &'static str {
        match self {
            Self::Repository => "actions/secrets",
            Self::Organisation => "actions/organization-secrets",
        }
    }
}
