//! What a branch's rulesets and its classic protection require.

use holdout_protocol::text::url_encoded;
use serde_json::Value;

use super::{Finding, State};
use crate::github::client::Client;

#[derive(Default)]
pub(super) struct Rules {
    pub(super) requirements: Vec<Requirement>,
    /// Why there may be more.
    pub(super) unseen: Option<String>,
    pub(super) reviews: Vec<Review>,
    is_strict: bool,
    has_queue: bool,
    /// Classic protection in full, which only an administrator sees.
    classic: Option<Value>,
}

pub(super) struct Requirement {
    pub(super) gate: Gate,
    /// `None` for classic protection.
    pub(super) ruleset: Option<u64>,
}

pub(super) struct Review {
    pub(super) approvals: u64,
    pub(super) by_code_owners: bool,
    pub(super) ruleset: Option<u64>,
}

pub(super) enum Gate {
    Check { context: String, app: Option<u64> },
    Workflow(RequiredWorkflow),
}

#[derive(serde::Deserialize)]
pub(super) struct RequiredWorkflow {
    pub(super) repository_id: u64,
    pub(super) path: String,
    #[serde(rename = "ref")]
    pub(super) reference: Option<String>,
    pub(super) sha: Option<String>,
}

impl Rules {
    pub(super) async fn read(client: &Client, branch: &str) -> Self {
        let mut rules = Self::default();
        match client
            .list(
                &format!(
                    "{}/rules/branches/{}",
                    client.repository,
                    url_encoded(branch)
                ),
                None,
            )
            .await
        {
            Ok(active) => active.iter().for_each(|rule| rules.add(rule)),
            Err(why) => rules.unseen = Some(format!("the rulesets cannot be read: {why}")),
        }
        rules.add_classic(client, branch).await;
        rules
    }

    pub(super) fn freshness(&self) -> Finding {
        match &self.unseen {
            _ if self.has_queue => State::Fine.because("a merge queue tests what will be merged"),
            _ if self.is_strict => State::Fine.because("a branch must be up to date before it is merged"),
            Some(unseen) => State::Unknown.because(format!("no strict rule or merge queue can be seen; {unseen}")),
            None if self.classic.is_some() => State::Unknown
                .because("no rule is strict, and the API does not say whether classic protection has a merge queue"),
            None => State::Open.because("with no strict rule and no merge queue, the merged result is never tested"),
        }
    }

    pub(super) async fn bypass(&self, client: &Client, ruleset: Option<u64>) -> Finding {
        let Some(id) = ruleset else {
            return match self.classic.as_ref().and_then(|classic| classic["enforce_admins"]["enabled"].as_bool()) {
                Some(true) => State::Fine.because("classic protection binds administrators too"),
                Some(false) => State::Open
                    .because("administrators, and agents with their tokens, may get round classic protection"),
                None => State::Unknown.because("only an administrator sees whom classic protection binds"),
            };
        };
        let ruleset = client
            .get(&format!("{}/rulesets/{id}", client.repository))
            .await
            .unwrap_or_default();
        // GitHub leaves the list out for a reader who may not edit the ruleset.
        match ruleset["bypass_actors"].as_array().map(Vec::as_slice) {
            Some([]) => State::Fine.because(format!("nobody may bypass ruleset {id}")),
            Some(actors) => {
                let named = actors.iter().map(|actor| {
                    format!(
                        "{} {}",
                        actor["actor_type"].as_str().unwrap_or("actor"),
                        actor["actor_id"]
                    )
                });
                State::Open.because(format!(
                    "ruleset {id} may be bypassed by {}",
                    named.collect::<Vec<_>>().join(", ")
                ))
            }
            None => State::Unknown.because(format!(
                "only those who may edit ruleset {id} see who may bypass it"
            )),
        }
    }

    fn add(&mut self, rule: &Value) {
        let (parameters, ruleset) = (
            &rule["parameters"],
            Some(rule["ruleset_id"].as_u64().unwrap_or(0)),
        );
        match rule["type"].as_str().unwrap_or_default() {
            "merge_queue" => self.has_queue = true,
            "pull_request" => {
                self.reviews
                    .push(review(parameters, "require_code_owner_review", ruleset))
            }
            "required_status_checks" => {
                let checks = items(&parameters["required_status_checks"]);
                // The setting has no effect in a rule with no checks.
                self.is_strict |= parameters["strict_required_status_checks_policy"] == true
                    && !checks.is_empty();
                self.requirements
                    .extend(checks.iter().map(|one| Requirement {
                        gate: check(one, "integration_id"),
                        ruleset,
                    }));
            }
            "workflows" => {
                let workflows = items(&parameters["workflows"])
                    .iter()
                    .filter_map(|one| serde_json::from_value(one.clone()).ok());
                self.requirements
                    .extend(workflows.map(|workflow| Requirement {
                        gate: Gate::Workflow(workflow),
                        ruleset,
                    }));
            }
            _ => {}
        }
    }

    /// To a reader who is no administrator, GitHub answers 404 whether or not there is any.
    async fn add_classic(&mut self, client: &Client, branch: &str) {
        let path = format!("{}/branches/{}", client.repository, url_encoded(branch));
        let protection = match client.get(&format!("{path}/protection")).await {
            Ok(protection) => self.classic.insert(protection).clone(),
            Err(error) if error.to_string().contains("Branch not protected") => return,
            Err(error) => {
                let partial = client.get(&path).await.unwrap_or_default();
                if partial["protected"] != false && partial["protection"]["enabled"] != false {
                    self.unseen
                        .get_or_insert(format!("classic protection cannot be read: {error}"));
                }
                partial["protection"].clone()
            }
        };
        let status = &protection["required_status_checks"];
        let checks = if status["enforcement_level"] == "off" {
            &[]
        } else {
            items(&status["checks"])
        };
        self.is_strict |= status["strict"] == true && !checks.is_empty();
        self.reviews.push(review(
            &protection["required_pull_request_reviews"],
            "require_code_owner_reviews",
            None,
        ));
        self.requirements
            .extend(checks.iter().map(|one| Requirement {
                gate: check(one, "app_id"),
                ruleset: None,
            }));
    }
}

fn review(settings: &Value, owners_key: &str, ruleset: Option<u64>) -> Review {
    let approvals = settings["required_approving_review_count"]
        .as_u64()
        .unwrap_or(0);
    Review {
        approvals,
        by_code_owners: settings[owners_key] == true,
        ruleset,
    }
}

fn check(entry: &Value, source_key: &str) -> Gate {
    Gate::Check {
        context: entry["context"].as_str().unwrap_or_default().to_owned(),
        app: entry[source_key].as_u64(),
    }
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
