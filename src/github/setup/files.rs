//! Writes the files of the pull request: the launcher, the workflows beside it, and CODEOWNERS.

use std::collections::BTreeSet;

use serde_json::Value;

use super::app_setup::APP_KEY;
use super::choices::Choices;
use super::draft::Draft;
use crate::authoring::init::{COMMENTS_WORKFLOW, comments_workflow};
use crate::github::protect::CodeOwners;
use crate::release::{REUSABLE_WORKFLOW, Release};

const REQUEST_WORKFLOW: &str = ".github/workflows/holdout-request.yml";

const APP_START: &str = "\
# holdout setup wrote this launcher. It always runs from the default branch, after holdout-request.yml, and posts the
# check as an App. So a pull request can neither change it nor forge its check.
name: holdout

on: # zizmor: ignore[dangerous-triggers] The pull request's code runs only in containers that hold no secret.
  workflow_run:
    workflows: [holdout request]
    types: [completed]
";

const PLAIN_START: &str = "\
# holdout setup wrote this launcher. A pull request can edit it, so review every change to .github/.
name: holdout

on:
  pull_request:
  merge_group:
";

#[derive(Clone)]
pub(super) struct File {
    pub(super) path: String,
    pub(super) bytes: Vec<u8>,
}

impl File {
    fn new(path: &str, text: impl Into<Vec<u8>>) -> Self {
        Self {
            path: path.to_owned(),
            bytes: text.into(),
        }
    }
}

/// Writes the launcher with the draft's own inputs and secrets, for this App if there is one.
pub(super) fn launcher(draft: &Draft, choices: &Choices, app_id: Option<u64>) -> File {
    let job = &draft.pinned.launcher.job;
    let mut inputs = job["with"].as_object().cloned().unwrap_or_default();
    let mut secrets = job["secrets"].as_object().cloned().unwrap_or_default();
    let mut needed: BTreeSet<_> = draft.secrets.iter().map(|(name, _)| *name).collect();
    inputs.retain(|name, _| name != "app-id" && name != "environment");
    secrets.remove(APP_KEY);
    if let Some(id) = app_id {
        inputs.insert("app-id".to_owned(), id.to_string().into());
        inputs.insert(
            "environment".to_owned(),
            choices.environment.as_str().into(),
        );
        needed.insert(APP_KEY);
    }
    if let Some(login) = &choices.login {
        inputs.insert(
            "registry-username".to_owned(),
            login.username.as_str().into(),
        );
    }
    for name in needed {
        secrets.insert(name.to_owned(), format!("${{{{ secrets.{name} }}}}").into());
    }

    let Release { repository, commit } = &draft.release;
    let (start, checks) = match app_id {
        Some(_) => (APP_START, ""),
        None => (PLAIN_START, "      checks: write # for the check run\n"),
    };
    let pull_requests = match inputs.get("comment") {
        Some(Value::Bool(true)) => "write # for approvals and the comment",
        _ => "read # for approvals",
    };
    let mut text = format!(
        "{start}\npermissions: {{}}\n\njobs:\n  holdout:\n    uses: {repository}{REUSABLE_WORKFLOW}{commit}\n    \
         permissions:\n      contents: read\n{checks}      pull-requests: {pull_requests}\n"
    );
    for (key, fields) in [("with", inputs), ("secrets", secrets)] {
        if !fields.is_empty() {
            text += &format!("    {key}:\n");
        }
        // A value in JSON is one in YAML too.
        for (name, value) in fields {
            text += &format!("      {name}: {value}\n");
        }
    }
    File::new(draft.pinned.workflow(), text)
}

/// Gives the workflows that start the launcher: after a push, and after an approval.
pub(super) fn helper_workflows(draft: &Draft, has_app: bool) -> Vec<File> {
    let mut files = Vec::new();
    if has_app {
        let text = include_str!("../../../examples/workflows/app-request.yml");
        files.push(File::new(REQUEST_WORKFLOW, text));
    }
    if draft.plan.approvals.is_some() {
        files.push(File::new(
            COMMENTS_WORKFLOW,
            comments_workflow(&draft.release),
        ));
    }
    files
}

/// Adds lines to the end of CODEOWNERS, where they decide, and keeps all that it has.
pub(super) fn code_owners(existing: CodeOwners, owners: &[String]) -> File {
    let mut lines = if existing.bytes.is_empty() { "" } else { "\n" }.to_owned();
    lines += "# A change here can change what holdout checks.\n";
    for path in existing.uncovered() {
        lines += &format!("/{path} {}\n", owners.join(" "));
    }
    File::new(existing.path, [existing.bytes, lines.into_bytes()].concat())
}
