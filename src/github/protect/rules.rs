//! Reads what a branch's rulesets and its classic protection require, into one form.

use holdout_protocol::text::url_encoded;
use serde::Deserialize;
use serde_json::Value;

use super::finding::{Finding, State};
use super::json::items;
use crate::github::client::Client;
use crate::github::request_error::Cause;

/// The rules of one branch, as far as the token can see them.
#[derive(Default)]
pub(super) struct Rules {
    pub(super) requirements: Vec<Requirement>,
    pub(super) reviews: Vec<Review>,
    /// If some rules could not be read, this says why.
    pub(super) unseen: Option<String>,
    /// Whether a branch must be up to date before it is merged.
    is_strict: bool,
    has_merge_queue: bool,
    /// The classic protection in full, which only an administrator sees.
    classic: Option<Value>,
}

/// A gate, and the rule that sets it.
pub(super) struct Requirement {
    pub(super) gate: Gate,
    pub(super) origin: RuleOrigin,
}

/// The reviews that one rule asks for.
pub(super) struct Review {
    pub(super) approvals: u64,
    pub(super) by_code_owners: bool,
    pub(super) origin: RuleOrigin,
}

/// Where a rule is set, which decides who may bypass it.
#[derive(Clone, Copy)]
pub(super) enum RuleOrigin {
    Ruleset { id: u64 },
    ClassicProtection,
}

/// Something that must pass before a pull request is merged.
pub(super) enum Gate {
    /// The check named `context`. If there is an `app`, only that App may post it.
    Check {
        context: String,
        app: Option<u64>,
    },
    Workflow(RequiredWorkflow),
}

#[derive(Deserialize)]
pub(super) struct RequiredWorkflow {
    pub(super) repository_id: u64,
    pub(super) path: String,
    #[serde(rename = "ref")]
    pub(super) reference: Option<String>,
    pub(super) sha: Option<String>,
}

impl Rules {
    /// Reads a branch's rules. A request that fails is noted in `unseen`.
    pub(super) async fn read(client: &Client, branch: &str) -> Self {
        let mut rules = Self::default();
        rules.read_rulesets(client, branch).await;
        rules.read_classic(client, branch).await;
        rules
    }

    /// Finds out whether the code that is tested is the code that will be merged.
    pub(super) fn freshness(&self) -> Finding {
        if self.has_merge_queue {
            State::Fine.because("a merge queue tests what will be merged")
        } else if self.is_strict {
            State::Fine.because("a branch must be up to date before it is merged")
        } else if let Some(unseen) = &self.unseen {
            State::Unknown.because(format!(
                "no strict rule or merge queue can be seen; {unseen}"
            ))
        } else if self.classic.is_some() {
            State::Unknown.because(
                "no rule is strict, and the API does not say whether classic protection has a \
                 merge queue",
            )
        } else {
            State::Open.because(
                "with no strict rule and no merge queue, the merged result is never tested",
            )
        }
    }

    /// Finds out whether anybody may bypass a rule.
    pub(super) async fn bypass(&self, client: &Client, origin: RuleOrigin) -> Finding {
        match origin {
            RuleOrigin::Ruleset { id } => ruleset_bypass(client, id).await,
            RuleOrigin::ClassicProtection => self.classic_bypass(),
        }
    }

    fn classic_bypass(&self) -> Finding {
        let binds_administrators = self
            .classic
            .as_ref()
            .and_then(|classic| classic["enforce_admins"]["enabled"].as_bool());
        match binds_administrators {
            Some(true) => State::Fine.because("classic protection binds administrators too"),
            Some(false) => State::Open.because(
                "administrators, and agents with their tokens, may get round classic protection",
            ),
            None => {
                State::Unknown.because("only an administrator sees whom classic protection binds")
            }
        }
    }

    async fn read_rulesets(&mut self, client: &Client, branch: &str) {
        let path = client.path(&format!("rules/branches/{}", url_encoded(branch)));
        match client.list(&path, None).await {
            Ok(active_rules) => {
                for rule in &active_rules {
                    self.add_ruleset_rule(rule);
                }
            }
            Err(why) => self.unseen = Some(format!("the rulesets cannot be read: {why}")),
        }
    }

    fn add_ruleset_rule(&mut self, rule: &Value) {
        let parameters = &rule["parameters"];
        let id = rule["ruleset_id"].as_u64().unwrap_or(0);
        let origin = RuleOrigin::Ruleset { id };
        match rule["type"].as_str().unwrap_or_default() {
            "merge_queue" => self.has_merge_queue = true,
            "pull_request" => self.add_review(parameters, "require_code_owner_review", origin),
            "required_status_checks" => {
                let checks = items(&parameters["required_status_checks"]);
                // The strict setting has no effect in a rule with no checks.
                if parameters["strict_required_status_checks_policy"] == true && !checks.is_empty()
                {
                    self.is_strict = true;
                }
                self.add_checks(checks, "integration_id", origin);
            }
            "workflows" => {
                for entry in items(&parameters["workflows"]) {
                    if let Ok(workflow) = serde_json::from_value(entry.clone()) {
                        let gate = Gate::Workflow(workflow);
                        self.requirements.push(Requirement { gate, origin });
                    }
                }
            }
            _ => {}
        }
    }

    /// Reads the branch's classic protection. A reader who is not an administrator gets a 404
    /// whether or not there is any, and can see only the part that the branch's own page shows.
    async fn read_classic(&mut self, client: &Client, branch: &str) {
        let branch_path = client.path(&format!("branches/{}", url_encoded(branch)));
        match client.get(&format!("{branch_path}/protection")).await {
            Ok(protection) => {
                self.add_classic(&protection);
                self.classic = Some(protection);
            }
            Err(error) if error.cause() == Cause::BranchNotProtected => {}
            Err(error) => {
                let summary = client.get(&branch_path).await.unwrap_or_default();
                let is_unprotected =
                    summary["protected"] == false || summary["protection"]["enabled"] == false;
                if !is_unprotected && self.unseen.is_none() {
                    self.unseen = Some(format!("classic protection cannot be read: {error}"));
                }
                self.add_classic(&summary["protection"]);
            }
        }
    }

    fn add_classic(&mut self, protection: &Value) {
        let origin = RuleOrigin::ClassicProtection;
        let reviews = &protection["required_pull_request_reviews"];
        self.add_review(reviews, "require_code_owner_reviews", origin);

        let status_checks = &protection["required_status_checks"];
        if status_checks["enforcement_level"] == "off" {
            return;
        }
        let checks = items(&status_checks["checks"]);
        if status_checks["strict"] == true && !checks.is_empty() {
            self.is_strict = true;
        }
        self.add_checks(checks, "app_id", origin);
    }

    /// Adds a rule about reviews. Rulesets and classic protection spell `owners_key` differently.
    fn add_review(&mut self, settings: &Value, owners_key: &str, origin: RuleOrigin) {
        let approvals = &settings["required_approving_review_count"];
        self.reviews.push(Review {
            approvals: approvals.as_u64().unwrap_or(0),
            by_code_owners: settings[owners_key] == true,
            origin,
        });
    }

    /// Adds required checks. Rulesets and classic protection spell `app_key` differently.
    fn add_checks(&mut self, checks: &[Value], app_key: &str, origin: RuleOrigin) {
        for check in checks {
            let gate = Gate::Check {
                context: check["context"].as_str().unwrap_or_default().to_owned(),
                app: check[app_key].as_u64(),
            };
            self.requirements.push(Requirement { gate, origin });
        }
    }
}

async fn ruleset_bypass(client: &Client, id: u64) -> Finding {
    let path = client.path(&format!("rulesets/{id}"));
    let ruleset = client.get(&path).await.unwrap_or_default();
    // GitHub leaves the list out for a reader who may not edit the ruleset.
    let Some(actors) = ruleset["bypass_actors"].as_array() else {
        return State::Unknown.because(format!(
            "only those who may edit ruleset {id} see who may bypass it"
        ));
    };
    if actors.is_empty() {
        return State::Fine.because(format!("nobody may bypass ruleset {id}"));
    }
    let names: Vec<_> = actors.iter().map(actor_name).collect();
    State::Open.because(format!(
        "ruleset {id} may be bypassed by {}",
        names.join(", ")
    ))
}

fn actor_name(actor: &Value) -> String {
    let kind = actor["actor_type"].as_str().unwrap_or("actor");
    format!("{kind} {}", actor["actor_id"])
}
