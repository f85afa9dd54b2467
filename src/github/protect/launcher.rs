//! A job that runs holdout, and the ways in which its workflow can let a pull request through.

use holdout_protocol::digest::is_commit_id;
use holdout_protocol::text::quoted;
use serde_json::Value;

use super::rules::{Gate, RequiredWorkflow, items};
use super::{Finding, Site, State, review, workflows};
use crate::github::client::Client;
use crate::github::inputs::check_name;

/// The job of holdout's reusable workflow that gives the verdict.
pub(super) const REUSABLE_JOB: &str = "oracle";
const REUSABLE_WORKFLOW: &str = "/.github/workflows/holdout.yml@";
/// Under these, the workflow's file comes from the default branch.
const TRUSTED_EVENTS: [&str; 3] = ["workflow_run", "pull_request_target", "schedule"];

#[derive(Clone)]
pub(super) struct Launcher {
    pub(super) path: String,
    pub(super) id: String,
    pub(super) workflow: Value,
    pub(super) job: Value,
    /// The step that runs the action, or the job itself where it calls the reusable workflow.
    pub(super) call: Value,
}

impl Launcher {
    /// Whether this job is, or posts, the check of this name.
    pub(super) fn gives(&self, context: &str) -> bool {
        context == self.own_check() || context == self.posted_check()
    }

    /// `given` is the App that the user vouches for, where the workflow has its ID in a variable.
    pub(super) fn signs_in_as(&self, app: u64, given: Option<u64>) -> bool {
        let written = &self.call["with"]["app-id"];
        match written.as_u64().or_else(|| written.as_str()?.parse().ok()) {
            Some(literal) => literal == app,
            None => written.is_string() && given == Some(app),
        }
    }

    /// The check that a rule can require of it: that App's, or else the job's own, if that lands on a pull request.
    pub(super) fn requirable_check(&self, app: Option<u64>) -> Option<String> {
        match app {
            Some(app) => self
                .signs_in_as(app, Some(app))
                .then(|| self.posted_check()),
            None => self
                .events()
                .iter()
                .any(|event| event.starts_with("pull_request"))
                .then(|| self.own_check()),
        }
    }

    pub(super) async fn editable(&self, site: &Site<'_>, gate: Option<&Gate>) -> Finding {
        if let Some(Gate::Workflow(workflow)) = gate {
            return required_workflow_editable(site.client, workflow).await;
        }
        let (path, (state, review)) = (
            quoted(&self.path),
            review::guards(site.client, site.default_branch).await,
        );
        match self
            .events()
            .into_iter()
            .find(|event| !TRUSTED_EVENTS.contains(event))
        {
            None => state.because(format!(
                "{path} always runs from the default branch; {review}"
            )),
            Some("workflow_call") => {
                State::Unknown.because(format!("{path} is called by other workflows"))
            }
            Some(event) => State::Open.because(format!(
                "on {}, a branch's own copy of {path} runs; {}",
                quoted(event),
                if state == State::Fine {
                    "it is guarded by review alone"
                } else {
                    &review
                },
            )),
        }
    }

    /// The input `branch` says whose files are trusted.
    pub(super) fn base(&self, site: &Site<'_>) -> Finding {
        let named = self.call["with"]["branch"]
            .as_str()
            .filter(|branch| !branch.is_empty());
        match named
            .unwrap_or(site.default_branch)
            .trim_start_matches("refs/heads/")
        {
            branch if branch == site.branch => {
                State::Fine.because(format!("only {} can be the base", quoted(branch)))
            }
            branch if branch.contains("${{") => {
                State::Open.because("branch is an expression, so an author may choose the base")
            }
            branch => State::Open.because(format!(
                "the trusted base is {}, not {}",
                quoted(branch),
                quoted(site.branch)
            )),
        }
    }

    /// A skipped job passes its own check. A check that is never posted does not.
    pub(super) fn skippable(&self, gate: Option<&Gate>) -> Finding {
        if matches!(gate, Some(Gate::Check { context, .. }) if *context != self.own_check()) {
            return State::Fine
                .because("if the job is skipped, the check is missing and blocks the merge");
        }
        let is_set = |key: &&str| {
            [&self.job, &self.call]
                .iter()
                .any(|part| !part[key].is_null() && part[key] != false)
        };
        let always = self.job["if"]
            .as_str()
            .is_some_and(|test| test.trim_matches(['$', '{', '}', ' ']) == "always()");
        let always = always && (self.is_reusable() || self.call["if"].is_null());
        match ["continue-on-error", "if", "needs"]
            .into_iter()
            .take(if always { 1 } else { 3 })
            .find(is_set)
        {
            Some(key) => State::Open.because(format!(
                "with {key}, the job {} can pass without a verdict",
                quoted(&self.id)
            )),
            None => State::Fine.because("the job cannot be skipped"),
        }
    }

    pub(super) fn pinned(&self) -> Finding {
        let mut used = [&self.job]
            .into_iter()
            .chain(items(&self.job["steps"]))
            .filter_map(|part| part["uses"].as_str());
        let is_pinned = |name: &&str| {
            let version = name
                .rsplit_once('@')
                .map_or("", |(_, version)| version.trim_start_matches("sha256:"));
            !name.starts_with('.') && is_commit_id(version)
        };
        match used.find(|name| !is_pinned(name)) {
            Some(name) => State::Open.because(format!("{} is not pinned by commit", quoted(name))),
            None if self.call["with"]["sha256"].to_string().contains("${{") => State::Unknown
                .because("the plan's pin is an expression, whose source cannot be judged"),
            None => State::Fine.because(format!("it uses {}", self.call["uses"])),
        }
    }

    pub(super) fn shared_job(&self) -> Finding {
        let is_checkout = |step: &Value| {
            step["uses"]
                .as_str()
                .is_some_and(|name| name.starts_with("actions/checkout@"))
        };
        let others: Vec<_> = items(&self.job["steps"])
            .iter()
            .filter(|step| **step != self.call && !is_checkout(step))
            .collect();
        let runs_code = |step: &&Value| {
            !step["run"].is_null()
                || step["uses"]
                    .as_str()
                    .is_some_and(|name| name.starts_with('.'))
        };
        let id = quoted(&self.id);
        if others.iter().any(runs_code)
            || ["container", "services"]
                .iter()
                .any(|key| !self.job[key].is_null())
        {
            State::Open.because(format!(
                "the job {id} runs other commands, so the candidate's code may reach its host"
            ))
        } else if let Some(step) = others.first() {
            State::Unknown.because(format!(
                "the job {id} also uses {}, which may run the candidate's code",
                step["uses"]
            ))
        } else if self.is_reusable() && !self.call["uses"].to_string().contains(REUSABLE_WORKFLOW) {
            State::Unknown.because(format!(
                "{} is not holdout's reusable workflow",
                self.call["uses"]
            ))
        } else {
            State::Fine.because(format!("the job {id} runs nothing else"))
        }
    }

    pub(super) fn runner(&self) -> Finding {
        let labels = if self.is_reusable() {
            &self.call["with"]["runs-on"]
        } else {
            &self.job["runs-on"]
        };
        let only = if let [label] = items(labels) {
            label
        } else {
            labels
        };
        let is_hosted = |label: &str| {
            let version = label
                .strip_prefix("ubuntu-")
                .unwrap_or_default()
                .trim_end_matches("-arm");
            matches!(version, "latest" | "slim") || (version.len() == 5 && version.ends_with(".04"))
        };
        if labels.is_null() || only.as_str().is_some_and(is_hosted) {
            State::Fine.because("the job gets a fresh runner of GitHub's")
        } else if labels.to_string().contains("self-hosted") {
            State::Open
                .because("a self-hosted runner may have run the candidate's code in another job")
        } else {
            State::Unknown.because(format!(
                "whether the runner {labels} is new for each job cannot be seen"
            ))
        }
    }

    fn events(&self) -> Vec<&str> {
        match &self.workflow["on"] {
            Value::Object(events) => events.keys().map(String::as_str).collect(),
            on => on
                .as_str()
                .into_iter()
                .chain(items(on).iter().filter_map(Value::as_str))
                .collect(),
        }
    }

    fn posted_check(&self) -> String {
        let given = self.call["with"]["check-name"]
            .as_str()
            .filter(|name| !name.is_empty());
        check_name(given.unwrap_or("holdout"), self.is_suite())
    }

    /// An expression could come to `verify`, so it is not taken for the oracle.
    pub(super) fn is_suite(&self) -> bool {
        let mut inputs = self.call["with"].as_object().into_iter().flatten();
        inputs.any(|(name, value)| {
            name.eq_ignore_ascii_case("mode")
                && !matches!(value.as_str(), None | Some("" | "oracle"))
        })
    }

    fn is_reusable(&self) -> bool {
        self.job["uses"].is_string()
    }

    fn own_check(&self) -> String {
        let name = self.job["name"].as_str().unwrap_or(&self.id);
        if self.is_reusable() {
            format!("{name} / {REUSABLE_JOB}")
        } else {
            name.to_owned()
        }
    }
}

async fn required_workflow_editable(client: &Client, workflow: &RequiredWorkflow) -> Finding {
    if workflow.sha.is_some() {
        return State::Fine.because("the rule pins the workflow by commit");
    }
    match workflows::home_of(client, workflow).await {
        Ok((home, branch)) => review::guards(&home, &branch).await,
        Err(why) => State::Unknown.because(why),
    }
}
