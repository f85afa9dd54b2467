//! The jobs that run holdout, as their workflow files describe them.

use serde_json::Value;

use super::rules::{self, Gate, RequiredWorkflow, items};
use super::{Finding, Site, State};
use crate::github::client::{Client, encoded};
use crate::plan::read_yaml;
use crate::text::quoted;

/// The name of the one job in holdout's reusable workflow.
pub(super) const REUSABLE_JOB: &str = "oracle";
const REUSABLE_WORKFLOW: &str = "/.github/workflows/holdout.yml@";
/// Under these, the workflow's file comes from the default branch.
const TRUSTED_EVENTS: [&str; 3] = ["workflow_run", "pull_request_target", "schedule"];

#[derive(Clone)]
pub(super) struct Launcher {
    path: String,
    id: String,
    pub(super) workflow: Value,
    pub(super) job: Value,
    /// The step that runs the action, or the job itself where it calls the reusable workflow.
    pub(super) call: Value,
}

pub(super) async fn in_repository(client: &Client, branch: &str) -> Result<Vec<Launcher>, String> {
    let folder =
        match client.get(&format!("{}/contents/.github/workflows?ref={}", client.repository, encoded(branch))).await {
            Err(error) if error.status == Some(404) => return Ok(Vec::new()),
            folder => folder.map_err(|error| format!("the workflows cannot be listed: {error}"))?,
        };
    let mut launchers = Vec::new();
    for path in items(&folder).iter().filter_map(|entry| entry["path"].as_str()) {
        if path.ends_with(".yml") || path.ends_with(".yaml") {
            launchers.extend(in_file(client, path, Some(branch)).await?);
        }
    }
    Ok(launchers)
}

pub(super) async fn in_required_workflow(
    client: &Client,
    workflow: &RequiredWorkflow,
) -> Result<Vec<Launcher>, String> {
    let (home, _) = home_of(client, workflow).await?;
    in_file(&home, &workflow.path, workflow.sha.as_deref().or(workflow.reference.as_deref())).await
}

/// A client for the workflow's repository, and the branch that the workflow is taken from.
async fn home_of(client: &Client, workflow: &RequiredWorkflow) -> Result<(Client, String), String> {
    let home = client.get(&format!("/repositories/{}", workflow.repository_id)).await;
    let home = home.map_err(|error| format!("the required workflow's repository cannot be read: {error}"))?;
    let branch = workflow.reference.as_deref().or(home["default_branch"].as_str()).unwrap_or_default();
    let client =
        client.clone().for_repository(home["full_name"].as_str().unwrap_or_default()).map_err(|fault| fault.cause)?;
    Ok((client, branch.trim_start_matches("refs/heads/").to_owned()))
}

async fn in_file(client: &Client, path: &str, reference: Option<&str>) -> Result<Vec<Launcher>, String> {
    let bytes =
        client.file(path, reference).await.map_err(|error| format!("{} cannot be read: {error}", quoted(path)))?;
    // Every launcher has this input, so the syntax of any other workflow does not matter.
    if memchr::memmem::find(&bytes, b"sha256").is_none() {
        return Ok(Vec::new());
    }
    let workflow = read_yaml(&bytes).ok_or_else(|| format!("{} cannot be parsed", quoted(path)))?;
    let is_call = |call: &&Value| {
        call["uses"].is_string() && !call["with"]["manifest"].is_null() && !call["with"]["sha256"].is_null()
    };
    let jobs = workflow["jobs"].as_object().into_iter().flatten();
    let launchers = jobs.filter_map(|(id, job)| {
        let call = [job].into_iter().chain(items(&job["steps"])).find(is_call)?.clone();
        Some(Launcher { path: path.to_owned(), id: id.clone(), workflow: workflow.clone(), job: job.clone(), call })
    });
    Ok(launchers.collect())
}

impl Launcher {
    /// Whether this job is, or posts, the check of this name.
    pub(super) fn gives(&self, context: &str) -> bool {
        let posted = self.call["with"]["check-name"].as_str().filter(|name| !name.is_empty()).unwrap_or("holdout");
        context == self.own_check() || context == posted
    }

    /// `given` is the App that the user vouches for, where the workflow has its ID in a variable.
    pub(super) fn signs_in_as(&self, app: u64, given: Option<u64>) -> bool {
        let written = &self.call["with"]["app-id"];
        match written.as_u64().or_else(|| written.as_str()?.parse().ok()) {
            Some(literal) => literal == app,
            None => written.is_string() && given == Some(app),
        }
    }

    pub(super) async fn editable(&self, site: &Site<'_>, gate: Option<&Gate>) -> Finding {
        if let Some(Gate::Workflow(workflow)) = gate {
            return required_workflow_editable(site.client, workflow).await;
        }
        let events: Vec<&str> = match &self.workflow["on"] {
            Value::Object(events) => events.keys().map(String::as_str).collect(),
            on => on.as_str().into_iter().chain(items(on).iter().filter_map(Value::as_str)).collect(),
        };
        let path = quoted(&self.path);
        match events.iter().find(|event| !TRUSTED_EVENTS.contains(event)) {
            None => State::Fine.because(format!("{path} always runs from the default branch")),
            Some(&"workflow_call") => State::Unknown.because(format!("{path} is called by other workflows")),
            Some(event) => State::Open.because(format!(
                "on {}, a branch's own copy of {path} runs; {}",
                quoted(event),
                if site.rules.needs_code_owners {
                    "it is guarded by review alone"
                } else {
                    "no code owner's review was seen to be required"
                },
            )),
        }
    }

    /// A skipped job passes its own check. A check that is never posted does not.
    pub(super) fn skippable(&self, gate: Option<&Gate>) -> Finding {
        if matches!(gate, Some(Gate::Check { context, .. }) if *context != self.own_check()) {
            return State::Fine.because("if the job is skipped, the check is missing and blocks the merge");
        }
        let is_set = |key: &&str| [&self.job, &self.call].iter().any(|part| !part[key].is_null() && part[key] != false);
        let always = self.job["if"].as_str().is_some_and(|test| test.trim_matches(['$', '{', '}', ' ']) == "always()");
        let always = always && (self.is_reusable() || self.call["if"].is_null());
        match ["continue-on-error", "if", "needs"].into_iter().take(if always { 1 } else { 3 }).find(is_set) {
            Some(key) => {
                State::Open.because(format!("with {key}, the job {} can pass without a verdict", quoted(&self.id)))
            }
            None => State::Fine.because("the job cannot be skipped"),
        }
    }

    pub(super) fn pinned(&self) -> Finding {
        let mut used =
            [&self.job].into_iter().chain(items(&self.job["steps"])).filter_map(|part| part["uses"].as_str());
        let is_pinned = |name: &&str| {
            let version = name.rsplit_once('@').map_or("", |(_, version)| version.trim_start_matches("sha256:"));
            !name.starts_with('.')
                && matches!(version.len(), 40 | 64)
                && version.bytes().all(|digit| digit.is_ascii_hexdigit())
        };
        match used.find(|name| !is_pinned(name)) {
            Some(name) => State::Open.because(format!("{} is not pinned by commit", quoted(name))),
            None if self.call["with"]["sha256"].to_string().contains("${{") => {
                State::Unknown.because("the plan's pin is an expression, whose source cannot be judged")
            }
            None => State::Fine.because(format!("it uses {}", self.call["uses"])),
        }
    }

    pub(super) fn shared_job(&self) -> Finding {
        let is_checkout =
            |step: &Value| step["uses"].as_str().is_some_and(|name| name.starts_with("actions/checkout@"));
        let others: Vec<_> =
            items(&self.job["steps"]).iter().filter(|step| **step != self.call && !is_checkout(step)).collect();
        let runs_code =
            |step: &&Value| !step["run"].is_null() || step["uses"].as_str().is_some_and(|name| name.starts_with('.'));
        let id = quoted(&self.id);
        if others.iter().any(runs_code) || ["container", "services"].iter().any(|key| !self.job[key].is_null()) {
            State::Open.because(format!("the job {id} runs other commands, so the candidate's code may reach its host"))
        } else if let Some(step) = others.first() {
            State::Unknown
                .because(format!("the job {id} also uses {}, which may run the candidate's code", step["uses"]))
        } else if self.is_reusable() && !self.call["uses"].to_string().contains(REUSABLE_WORKFLOW) {
            State::Unknown.because(format!("{} is not holdout's reusable workflow", self.call["uses"]))
        } else {
            State::Fine.because(format!("the job {id} runs nothing else"))
        }
    }

    pub(super) fn runner(&self) -> Finding {
        let labels = if self.is_reusable() { &self.call["with"]["runs-on"] } else { &self.job["runs-on"] };
        let only = if let [label] = items(labels) { label } else { labels };
        if labels.is_null() || only.as_str().is_some_and(|label| label.starts_with("ubuntu-")) {
            State::Fine.because("the job gets a fresh runner of GitHub's")
        } else if labels.to_string().contains("self-hosted") {
            State::Open.because("a self-hosted runner may have run the candidate's code in another job")
        } else {
            State::Unknown.because(format!("whether the runner {labels} is new for each job cannot be seen"))
        }
    }

    pub(super) fn is_reusable(&self) -> bool {
        self.job["uses"].is_string()
    }

    pub(super) fn own_check(&self) -> String {
        let name = self.job["name"].as_str().unwrap_or(&self.id);
        if self.is_reusable() { format!("{name} / {REUSABLE_JOB}") } else { name.to_owned() }
    }
}

async fn required_workflow_editable(client: &Client, workflow: &RequiredWorkflow) -> Finding {
    if workflow.sha.is_some() {
        return State::Fine.because("the rule pins the workflow by commit");
    }
    let rules = async {
        let (home, branch) = home_of(client, workflow).await?;
        rules::active(&home, &branch).await
    };
    let needs_review = |rule: &Value| rule["parameters"]["required_approving_review_count"].as_u64() > Some(0);
    match rules.await {
        Ok(rules) if rules.iter().any(needs_review) => {
            State::Fine.because("the workflow comes from a branch that needs a review")
        }
        _ => {
            State::Unknown.because("who may change the required workflow cannot be seen: pin it by commit in the rule")
        }
    }
}
