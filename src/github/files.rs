//! The files that the action leaves for the runner and for later steps.

use std::fs::{File, Permissions};
use std::io;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use holdout_core::plan::Mode;
use holdout_core::report::{PublicView, json, junit, markdown};
use holdout_protocol::digest::nonce;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;

use super::runner_variable;

/// A larger summary is dropped whole.
const SUMMARY_BYTES: usize = 1 << 20;

/// The JSON report and the JUnit file. They can be written again, if the verdict has to be taken back.
pub(super) struct Reports {
    junit_path: Option<String>,
    json_path: Option<String>,
}

impl Reports {
    pub(super) fn new(junit_path: Option<&str>) -> Self {
        Self {
            junit_path: junit_path.map(str::to_owned),
            json_path: None,
        }
    }

    pub(super) fn write(&mut self, view: &PublicView) -> Result<(), RunError> {
        let junit = self
            .junit_path
            .as_ref()
            .map_or(Ok(()), |path| replace(path, &junit::render(view)));
        let path = self
            .json_path
            .take()
            .unwrap_or(format!("holdout-report-{}.json", &nonce()?[..8]));
        replace(
            &path,
            &(json::render(view, view.protocol.default_report_version()) + "\n"),
        )?;
        self.json_path = Some(path);
        junit
    }

    /// Relative to the workspace, whose own path is another outside this container. Empty if there is no report.
    pub(super) fn path(&self) -> &str {
        self.json_path.as_deref().unwrap_or_default()
    }
}

pub(super) fn write_summary(view: &PublicView) -> Result<(), RunError> {
    append(
        "GITHUB_STEP_SUMMARY",
        &markdown::render(view, SUMMARY_BYTES),
    )
}

/// No value here can hold a line end.
pub(super) fn write_outputs(view: &PublicView, report_path: &str) -> Result<(), RunError> {
    let [completed, passed] = view
        .counts
        .map(|counts| [counts.completed, counts.passed].map(|count| count.to_string()))
        .unwrap_or_default();
    let (verdict, planned) = (
        view.verdict.name(),
        if view.mode == Mode::Suite {
            String::new()
        } else {
            view.planned.to_string()
        },
    );
    let outputs = format!(
        "verdict={verdict}\nplanned={planned}\ncompleted={completed}\npassed={passed}\nreport={report_path}\n"
    );
    append("GITHUB_OUTPUT", &outputs)
}

/// It never writes through a link, which the candidate could have put there.
fn replace(path: &str, text: &str) -> Result<(), RunError> {
    let write = || {
        std::fs::remove_file(path).or_else(|error| {
            if error.kind() == io::ErrorKind::NotFound {
                Ok(())
            } else {
                Err(error)
            }
        })?;
        let mut file = File::create_new(path)?;
        // The action runs as root, and later steps do not.
        file.set_permissions(Permissions::from_mode(0o644))?;
        file.write_all(text.as_bytes())
    };
    write().map_err(|error| unwritable(&quoted(path), &error))
}

fn append(variable: &str, text: &str) -> Result<(), RunError> {
    let file = File::options()
        .append(true)
        .create(true)
        .open(runner_variable(variable)?);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| unwritable(variable, &error))
}

fn unwritable(name: &str, error: &io::Error) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        format!("The file {name} cannot be written: {error}."),
        "Check that its folder exists, and that the disk has room.",
    )
}
