//! How a verdict leaves the process: one JSON report on stdout, a summary on stderr, and a JUnit
//! file if one is wanted.

use std::path::Path;

use holdout_core::report::{PublicView, json, junit};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;

use super::console;
use super::exit_code::FAILURE;
use crate::run::{CompletedRun, Refusal};

/// The version of the report that `holdout explain` prints, whatever the plan's protocol.
pub(super) const EXPLAIN_VERSION: u8 = 3;

/// A run that took place, or the reason why none could start.
pub(super) type RunResult = Result<CompletedRun, Refusal>;

/// Prints the report in `version`, or in its protocol's default version, and then the summary.
/// Gives the verdict's exit code, or [`FAILURE`] if the report could not be written.
pub(super) fn print(view: &PublicView, version: Option<u8>) -> u8 {
    let version = version.unwrap_or(view.protocol.default_report_version());
    let written = console::output(&json::render(view, version));
    console::show(view);
    if let Err(error) = written {
        console::say(&format!(
            "error: the report could not be written to stdout: {error}\n"
        ));
        return FAILURE;
    }
    view.verdict.exit_code()
}

/// Writes the JUnit file of `result` if `path` names one. A failure to write it fails the run.
pub(super) fn write_junit(
    path: Option<&Path>,
    result: &mut RunResult,
    view_of: impl Fn(&RunResult) -> PublicView,
) {
    let Some(path) = path else {
        return;
    };
    let written = std::fs::write(path, junit::render(&view_of(result)));
    // A refusal already has an error of its own to report.
    if let Err(error) = written
        && let Ok(run) = result
    {
        run.tally.fail(RunError::launcher(
            format!(
                "The JUnit file {} cannot be written: {error}.",
                quoted_path(path)
            ),
            "Name a file in a folder that exists.",
        ));
    }
}
