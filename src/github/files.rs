//! The files that the action leaves for the runner and for later steps.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;

use holdout_core::plan::Mode;
use holdout_core::report::{PublicView, json, junit, markdown};
use holdout_protocol::digest::nonce;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;

use super::runner::runner_variable;

/// The runner drops the whole of a step summary that is larger than this.
const SUMMARY_BYTES: usize = 1 << 20;

/// The JSON report and the JUnit file. They can be written again if the verdict is taken back.
pub(super) struct Reports {
    junit_path: Option<String>,
    /// Where the JSON report is, if the last attempt to write it succeeded.
    json_path: Option<String>,
}

impl Reports {
    pub(super) fn new(junit_path: Option<&str>) -> Self {
        Self {
            junit_path: junit_path.map(str::to_owned),
            json_path: None,
        }
    }

    /// Writes both files. The JSON report is written even if the JUnit file cannot be.
    pub(super) fn write(&mut self, view: &PublicView) -> Result<(), RunError> {
        let junit_result = match &self.junit_path {
            Some(path) => replace(path, &junit::render(view)),
            None => Ok(()),
        };
        self.write_json(view)?;
        junit_result
    }

    /// Gives the JSON report's path, or an empty string if there is no report. The path is relative
    /// to the runner's workspace, because later steps see that folder under another path.
    pub(super) fn path(&self) -> &str {
        self.json_path.as_deref().unwrap_or_default()
    }

    fn write_json(&mut self, view: &PublicView) -> Result<(), RunError> {
        let earlier_path = self.json_path.take();
        let new_path = format!("holdout-report-{}.json", &nonce()?[..8]);
        let path = earlier_path.unwrap_or(new_path);
        let report = json::render(view, view.protocol.default_report_version()) + "\n";
        replace(&path, &report)?;
        self.json_path = Some(path);
        Ok(())
    }
}

pub(super) fn write_summary(view: &PublicView) -> Result<(), RunError> {
    let summary = markdown::render(view, SUMMARY_BYTES);
    append("GITHUB_STEP_SUMMARY", &summary)
}

/// Writes the step's outputs. The form `name=value` is safe, as no value can hold a line end.
pub(super) fn write_outputs(view: &PublicView, report_path: &str) -> Result<(), RunError> {
    let verdict = view.verdict.name();
    let planned = match view.mode {
        Mode::Oracle => view.planned.to_string(),
        Mode::Suite => String::new(),
    };
    let completed = count_or_empty(view.counts.map(|counts| counts.completed));
    let passed = count_or_empty(view.counts.map(|counts| counts.passed));
    let outputs = format!(
        "verdict={verdict}\n\
         planned={planned}\n\
         completed={completed}\n\
         passed={passed}\n\
         report={report_path}\n"
    );
    append("GITHUB_OUTPUT", &outputs)
}

fn count_or_empty(count: Option<usize>) -> String {
    count.map(|count| count.to_string()).unwrap_or_default()
}

fn replace(path: &str, text: &str) -> Result<(), RunError> {
    recreate(path, text).map_err(|error| unwritable(&quoted(path), &error))
}

/// Removes what is at `path` and makes a new file there. Opening the old one could write through a
/// link that the candidate put there.
fn recreate(path: &str, text: &str) -> io::Result<()> {
    if let Err(error) = std::fs::remove_file(path)
        && error.kind() != io::ErrorKind::NotFound
    {
        return Err(error);
    }
    let mut file = File::create_new(path)?;
    // Everyone may read the file, because the action runs as root and later steps do not.
    file.set_permissions(Permissions::from_mode(0o644))?;
    file.write_all(text.as_bytes())
}

/// Appends to the file that one of the runner's variables names.
fn append(variable: &str, text: &str) -> Result<(), RunError> {
    let path = runner_variable(variable)?;
    File::options()
        .append(true)
        .create(true)
        .open(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| unwritable(variable, &error))
}

fn unwritable(name: &str, error: &io::Error) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        format!("The file {name} cannot be written: {error}."),
        "Check that its folder exists, and that the disk has room.",
    )
}
