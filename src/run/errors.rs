//! Makes the errors that several steps of a run can end with, so that each has one wording.

use std::time::Duration;

use holdout_protocol::error::{Reason, RunError};

/// The time limit of each step on which the plan sets none.
const STEP_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// Awaits `work`, or fails after [`STEP_TIMEOUT`] with an error whose first words are `step`.
pub(super) async fn bounded<T>(
    step: &str,
    work: impl Future<Output = Result<T, RunError>>,
) -> Result<T, RunError> {
    match tokio::time::timeout(STEP_TIMEOUT, work).await {
        Ok(result) => result,
        Err(_elapsed) => Err(RunError::new(
            Reason::InfrastructureFailed,
            format!("{step} took more than 30 minutes."),
            "Check the engine and the disk, then run again.",
        )),
    }
}

pub(crate) fn interrupted() -> RunError {
    RunError::new(
        Reason::Interrupted,
        "The run was interrupted by a signal.",
        "Run it again.",
    )
}

/// Makes the error for a missing base. `need` completes "The plan ..." with why it needs one.
pub(super) fn no_base(need: &str) -> RunError {
    RunError::new(
        Reason::BaseUnavailable,
        format!("The plan {need}, and no base was given."),
        "Pass --base REV. In the action, check the protected branch out and name that folder as \
         base.",
    )
}
