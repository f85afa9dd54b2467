//! What the commands of a plan's owner share. They run a plan on a trusted checkout, need no pin,
//! and give no verdict.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use holdout_core::report::{Owner, terminal};
use holdout_protocol::error::RunError;
use holdout_protocol::text::one_line;
use tokio_util::sync::CancellationToken;

use super::console;
use super::flags::CheckoutFlags;
use crate::host::is_in_actions;
use crate::run::{Observer, Run, Session};

#[derive(clap::Args)]
pub(super) struct OwnerFlags {
    /// The plan, in clear or sealed
    #[arg(required_unless_present = "manifest")]
    plan: Option<PathBuf>,
    /// The plan, named as for holdout oracle
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    manifest: Option<PathBuf>,
    /// Refuse the plan unless it has this SHA-256
    #[arg(long, value_name = "PIN")]
    sha256: Option<String>,
    #[command(flatten)]
    pub(super) checkout: CheckoutFlags,
    /// How many containers to use at once [default: from the engine's processors]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
}

impl OwnerFlags {
    /// Gives the plan's path. Clap sees to it that exactly one of its two forms is given.
    pub(super) fn path(&self) -> PathBuf {
        self.plan
            .clone()
            .or(self.manifest.clone())
            .unwrap_or_default()
    }

    /// Reads the plan, and prepares a run on the checkout. The checkout is trusted, so without
    /// `--base` it is its own base.
    pub(super) async fn prepare(&self) -> Result<Run, RunError> {
        let mut oracle = self.checkout.oracle(&self.path(), "");
        oracle.pin = self.sha256.clone();
        oracle.options.jobs = self.jobs.map(usize::from);
        oracle.options.is_trusted = true;
        oracle.options.is_private = !is_in_actions();
        let plan = oracle.plan().await.map_err(|refusal| refusal.error)?;
        oracle.prepare(plan)
    }
}

/// Gives the permission to show hidden cases, or refuses inside GitHub Actions, where the log may
/// be public. `what` names the flag or command that would show them.
pub(super) fn confirm(what: &str) -> Result<Owner, RunError> {
    Owner::confirm(what, is_in_actions())
}

/// Runs `job` in a session of `run`, and prints the logs and notes that came up on the way. An
/// error of the run, such as a failed clean-up, wins over the job's result.
pub(super) async fn run_job<T>(
    run: &Run,
    cancel: &CancellationToken,
    observer: Observer<'_>,
    job: impl for<'a> FnOnce(&'a Session<'a>) -> BoxFuture<'a, Result<T, RunError>>,
) -> Result<T, RunError> {
    let (completed, result) = run.run_owner_job(cancel, observer, job).await;
    let tally = completed.tally;
    for log in &tally.details().logs {
        console::say(&terminal::block(&one_line(&log.title), &log.text.escaped()));
    }
    for note in &tally.details().notes {
        console::say(&format!("Note: {}\n", one_line(note)));
    }
    if let Some(error) = tally.error() {
        return Err(error.clone());
    }
    result.ok_or_else(|| RunError::bug("a job ended without a result"))
}
