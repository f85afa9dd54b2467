//! Whether a branch, or the merge queue's, can read the secrets that a launcher uses.
//!
//! Whoever can push a branch can add a workflow to it, and that gets every secret of the repository and of its
//! organisation. Only an environment limited to the default branch keeps one back.

use holdout_protocol::text::{quoted, url_encoded};
use regex::Regex;
use serde_json::Value;

use super::launcher::Launcher;
use super::{Finding, Site, State, workflows};

/// Those of the reusable workflow that open the plan, post the check or seal a shard.
const INHERITED: [&str; 4] = [
    "HOLDOUT_SHARD_KEY",
    "HOLDOUT_PLAN_KEY",
    "HOLDOUT_PLAN_TOKEN",
    "HOLDOUT_APP_PRIVATE_KEY",
];

const KEY_INPUTS: [&str; 5] = [
    "shard-key",
    "sign-key",
    "plan-key",
    "plan-token",
    "app-private-key",
];

pub(super) async fn readable(site: &Site<'_>, launcher: &Launcher) -> Finding {
    let given = KEY_INPUTS
        .iter()
        .map(|input| &launcher.call["with"][input])
        .chain(INHERITED.iter().map(|name| &launcher.job["secrets"][name]));
    if given
        .filter_map(Value::as_str)
        .any(|key| !key.is_empty() && !key.contains("secrets"))
    {
        return State::Open.because("a key or token is given from something other than a secret");
    }
    let names = secrets(launcher);
    if names.is_empty() {
        return State::Fine
            .because("the job uses no secret; whoever can read the repository can read its plan");
    }
    match workflows::environment(&launcher.job) {
        None => State::Open.because(format!(
            "any branch can read {}: use an environment",
            names.join(", ")
        )),
        Some(name) if name.contains("${{") => {
            State::Unknown.because("the environment's name is an expression")
        }
        Some(name) => {
            let is_same = |other: &str| other.eq_ignore_ascii_case(name) || other.contains("${{");
            let sharer = site
                .other_environments
                .iter()
                .find(|(_, other)| is_same(other))
                .map(|(path, _)| {
                    State::Unknown.because(format!(
                        "a job in {} may get the same keys, and run the candidate's code",
                        quoted(path)
                    ))
                });
            let others = sharer.into_iter().chain(copies_outside(site, &names).await);
            others.fold(environment_limit(site, name).await, |worst, other| {
                if other.0 > worst.0 { other } else { worst }
            })
        }
    }
}

fn secrets(launcher: &Launcher) -> Vec<String> {
    if launcher.job["secrets"] == "inherit" {
        return INHERITED.map(str::to_owned).into();
    }
    let text = format!("{}{}", launcher.job, launcher.workflow["env"]);
    let Ok(pattern) = Regex::new(r"(?i)secrets\s*(?:\.|\[\s*')(\w+)") else {
        return Vec::new();
    };
    let mut names: Vec<_> = pattern
        .captures_iter(&text)
        .map(|found| found[1].to_ascii_uppercase())
        .collect();
    names.retain(|name| name != "GITHUB_TOKEN");
    names.sort();
    names.dedup();
    names
}

async fn environment_limit(site: &Site<'_>, name: &str) -> Finding {
    let (path, name) = (
        format!(
            "{}/environments/{}",
            site.client.repository,
            url_encoded(name)
        ),
        quoted(name),
    );
    let unseen =
        |error| State::Unknown.because(format!("the environment {name} cannot be read: {error}"));
    let policy = match site.client.get(&path).await {
        Ok(environment) => environment["deployment_branch_policy"].clone(),
        Err(error) => return unseen(error),
    };
    if policy.is_null() {
        return State::Open.because(format!(
            "any branch can use the environment {name}: limit it to the default branch"
        ));
    }
    if policy["custom_branch_policies"] != true {
        return State::Unknown.because(format!(
            "the environment {name} is open to all protected branches, or to all if none is"
        ));
    }
    let is_default =
        |policy: &&Value| policy["name"] == site.default_branch && policy["type"] != "tag";
    match site
        .client
        .list(
            &format!("{path}/deployment-branch-policies"),
            Some("branch_policies"),
        )
        .await
    {
        Ok(policies) => match policies.iter().find(|policy| !is_default(policy)) {
            Some(other) => State::Open.because(format!(
                "the environment {name} gives its keys to {} too",
                other["name"]
            )),
            None => State::Fine.because(format!(
                "only {} can use the environment {name}",
                quoted(site.default_branch)
            )),
        },
        Err(error) => unseen(error),
    }
}

async fn copies_outside(site: &Site<'_>, names: &[String]) -> Option<Finding> {
    let mut finding = None;
    for (list, holder) in [
        ("secrets", "repository"),
        ("organization-secrets", "organisation"),
    ] {
        match site
            .client
            .list(
                &format!("{}/actions/{list}", site.client.repository),
                Some("secrets"),
            )
            .await
        {
            Ok(secrets) => {
                if let Some(name) = names
                    .iter()
                    .find(|name| secrets.iter().any(|secret| secret["name"] == **name))
                {
                    return Some(State::Open.because(format!(
                        "{name} is a secret of the {holder}, which any branch can read"
                    )));
                }
            }
            Err(_) if holder == "organisation" && !site.is_in_organisation => {}
            Err(error) => {
                finding = Some(State::Unknown.because(format!(
                    "the {holder}'s own secrets cannot be listed: {error}"
                )))
            }
        }
    }
    finding
}
