//! A launcher is a job that runs holdout. This file reads what a launcher does from its workflow,
//! and `launcher_audit.rs` judges it.

use holdout_core::plan::Mode;
use serde_json::Value;

use super::json::items;
use crate::github::inputs::check_name;

/// The job of holdout's reusable workflow that gives the verdict.
pub(in crate::github) const REUSABLE_JOB: &str = "oracle";

#[derive(Clone)]
pub(in crate::github) struct Launcher {
    /// The path of the workflow's file.
    pub(in crate::github) path: String,
    pub(super) job_id: String,
    pub(super) workflow: Value,
    pub(in crate::github) job: Value,
    /// The step that runs the action, or the job itself if it calls the reusable workflow.
    pub(in crate::github) call: Value,
}

impl Launcher {
    /// Gives what the workflow writes for one of holdout's inputs, or null.
    pub(in crate::github) fn input(&self, name: &str) -> &Value {
        &self.call["with"][name]
    }

    /// Gives an input that is a string and is not empty.
    pub(in crate::github) fn text_input(&self, name: &str) -> Option<&str> {
        self.input(name).as_str().filter(|text| !text.is_empty())
    }

    /// Gives the mode that the launcher runs in. An expression counts as a suite, because it could
    /// evaluate to `verify`.
    pub(in crate::github) fn mode(&self) -> Mode {
        let Some(inputs) = self.call["with"].as_object() else {
            return Mode::Oracle;
        };
        for (name, value) in inputs {
            let is_oracle = matches!(value.as_str(), None | Some("" | "oracle"));
            if name.eq_ignore_ascii_case("mode") && !is_oracle {
                return Mode::Suite;
            }
        }
        Mode::Oracle
    }

    /// Tells whether the job calls a reusable workflow, rather than having steps of its own.
    pub(in crate::github) fn calls_workflow(&self) -> bool {
        self.job["uses"].is_string()
    }

    pub(in crate::github) fn is_only_job(&self) -> bool {
        self.workflow["jobs"]
            .as_object()
            .is_some_and(|jobs| jobs.len() == 1)
    }

    pub(super) fn steps(&self) -> &[Value] {
        items(&self.job["steps"])
    }

    /// Lists the events that start the workflow. They may be written as a map, a list or one name.
    pub(in crate::github) fn events(&self) -> Vec<&str> {
        match &self.workflow["on"] {
            Value::Object(events) => events.keys().map(String::as_str).collect(),
            Value::Array(events) => events.iter().filter_map(Value::as_str).collect(),
            Value::String(event) => vec![event],
            _ => Vec::new(),
        }
    }

    /// Tells whether the check of this name is the job's own, or the one that the job posts.
    pub(super) fn gives(&self, context: &str) -> bool {
        context == self.own_check() || context == self.posted_check()
    }

    /// Tells whether a check is only the job's own, under events for which GitHub puts that on no
    /// pull request's commit.
    pub(super) fn gives_to_no_pull_request(&self, context: &str) -> bool {
        let is_posted = context == self.posted_check() && self.input("check-name") != "";
        let misses_pull_requests =
            |event: &&str| matches!(*event, "workflow_run" | "schedule" | "workflow_dispatch");
        context == self.own_check() && !is_posted && self.events().iter().all(misses_pull_requests)
    }

    /// Gives the name of the check that GitHub itself makes for the job.
    pub(super) fn own_check(&self) -> String {
        let name = self.job["name"].as_str().unwrap_or(&self.job_id);
        if self.calls_workflow() {
            format!("{name} / {REUSABLE_JOB}")
        } else {
            name.to_owned()
        }
    }

    /// Tells whether the launcher posts as `app`. A workflow may keep the ID in a variable, which
    /// cannot be seen. Then the answer rests on `vouched_for`, the App that the user named.
    pub(in crate::github) fn signs_in_as(&self, app: u64, vouched_for: Option<u64>) -> bool {
        match self.input("app-id") {
            Value::Number(id) => id.as_u64() == Some(app),
            Value::String(text) => match text.parse::<u64>() {
                Ok(id) => id == app,
                Err(_) => vouched_for == Some(app),
            },
            _ => false,
        }
    }

    /// Gives the check that a rule can require of this launcher. With an App, that is the check it
    /// posts as that App. Without one, it is the job's own check, if that lands on pull requests.
    pub(super) fn requirable_check(&self, app: Option<u64>) -> Option<String> {
        match app {
            Some(app) if self.signs_in_as(app, Some(app)) => Some(self.posted_check()),
            None if self.runs_on_pull_requests() => Some(self.own_check()),
            _ => None,
        }
    }

    fn runs_on_pull_requests(&self) -> bool {
        let events = self.events();
        events.iter().any(|event| event.starts_with("pull_request"))
    }

    /// Gives the name of the check that holdout posts from the job.
    fn posted_check(&self) -> String {
        check_name(self.text_input("check-name"), self.mode() == Mode::Suite)
    }
}
