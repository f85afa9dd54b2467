//! Reads the environment variables that GitHub's runner sets for every step.

use holdout_protocol::error::RunError;

/// Gives a variable that the runner always sets. If it is missing or empty, holdout is not running
/// in a workflow, and the error says so.
pub(super) fn runner_variable(name: &str) -> Result<String, RunError> {
    match std::env::var(name) {
        Ok(value) if !value.is_empty() => Ok(value),
        _ => Err(RunError::launcher(
            format!("{name} is not set."),
            "holdout action is for GitHub's runner. Elsewhere, use holdout oracle.",
        )),
    }
}

/// Gives the address of this workflow run's page, which a check run or a commit status links to.
pub(super) fn run_url() -> Option<String> {
    let server = runner_variable("GITHUB_SERVER_URL").ok()?;
    let repository = runner_variable("GITHUB_REPOSITORY").ok()?;
    let run = runner_variable("GITHUB_RUN_ID").ok()?;
    Some(format!("{server}/{repository}/actions/runs/{run}"))
}
