//! What the owner's commands share: they run a plan on a trusted checkout, need no pin, and give no verdict.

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
    pub(super) fn path(&self) -> PathBuf {
        self.plan
            .clone()
            .or(self.manifest.clone())
            .unwrap_or_default()
    }

    /// Without `--base`, the checkout is its own base.
    pub(super) async fn prepare(&self) -> Result<Run, RunError> {
        let mut oracle = self.checkout.oracle(&self.path(), "");
        oracle.pin = self.sha256.clone();
        oracle.options.jobs = self.jobs.map(usize::from);
        oracle.options.is_trusted = true;
        oracle.options.is_private = !is_in_actions();
        oracle.prepare(oracle.plan().await.map_err(|refusal| refusal.error)?)
    }
}

/// `what` is the flag or command that shows hidden cases.
pub(super) fn confirm(what: &str) -> Result<Owner, RunError> {
    Owner::confirm(what, is_in_actions())
}

/// Prints the logs and notes that came up on the way.
pub(super) async fn work<T>(
    run: &Run,
    cancel: &CancellationToken,
    observer: Observer<'_>,
    job: impl for<'a> FnOnce(&'a Session<'a>) -> BoxFuture<'a, Result<T, RunError>>,
) -> Result<T, RunError> {
    let (run, result) = run.within(cancel, observer, job).await;
    let tally = run.tally;
    tally
        .logs
        .iter()
        .for_each(|log| console::say(&terminal::block(&one_line(&log.title), &log.text.escaped())));
    tally
        .notes
        .iter()
        .for_each(|note| console::say(&format!("Note: {}\n", one_line(note))));
    tally.error().cloned().map_or(
        result.ok_or_else(|| RunError::bug("a job ended without a result")),
        Err,
    )
}
