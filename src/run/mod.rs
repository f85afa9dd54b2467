//! Joins the half that acts to the half that decides. A [`Run`] owns the engine for a job, and always cleans it.

mod base;
mod cases;
mod change_relevance;
mod doctor;
mod journal;
mod judging;
mod launch;
mod merge;
mod output;
mod parallel;
mod prepare;
mod references;
mod session;
mod shrink;
mod suite;

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use holdout_core::cases::{CaseSet, ShardIndex};
use holdout_core::evidence::Event;
use holdout_core::plan::{Mode, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_sandbox::engine::{EngineChoice, Login};
use holdout_sandbox::snapshot::{Checkout, Tree};
use tokio_util::sync::CancellationToken;

pub(crate) use self::base::Base;
pub(crate) use self::cases::{WorkerPool, WorkerQueue};
pub(crate) use self::doctor::prove_machine;
pub(crate) use self::journal::CompletedRun;
use self::journal::Journal;
pub(crate) use self::launch::{Manifest, Refusal, read_key};
pub(crate) use self::merge::Shards;
pub(crate) use self::output::{
    Destination, Readers, clear_outputs, offer_approval_elsewhere, offer_approval_here, tool_digest,
};
pub(crate) use self::parallel::in_parallel;
pub(crate) use self::prepare::{ImageJob, PreparedTree};
pub(crate) use self::session::Session;
use crate::judge;

/// For each step that the plan sets no limit on.
const STEP_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// How long a run that is over still waits for the removal of what killed runs left.
const SWEEP_AFTER_RUN: Duration = Duration::from_secs(10);
/// GitHub's runner gives a cancelled step 7.5 seconds, and the check run has to be ended too.
const CLEANUP_AFTER_SIGNAL: Duration = Duration::from_secs(5);

pub(crate) struct Run {
    pub(crate) plan: Arc<Plan>,
    pub(crate) checkout: Checkout,
    /// The commit that the checkout must be exactly, but for untracked files.
    pub(crate) required_commit: Option<String>,
    pub(crate) base: Option<Base>,
    /// Where the paths of references start. `None` where the plan is not a file of this machine's.
    pub(crate) plan_folder: Option<PathBuf>,
    /// Commits that references name and that the launcher has got by other means than a checkout.
    pub(crate) fetched: BTreeMap<String, Tree>,
    pub(crate) options: Options,
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) mode: Mode,
    pub(crate) engine: EngineChoice,
    pub(crate) evidence: Option<Destination>,
    pub(crate) judge: Option<judge::Choice>,
    /// With these, the candidate's answers are taken from them.
    pub(crate) shards: Option<Shards>,
    /// Whether to find out if the tree is exactly the head's, which takes reading that commit.
    pub(crate) compares_with_head: bool,
    /// From the launcher, for the report.
    pub(crate) notes: Vec<String>,
    pub(crate) jobs: Option<usize>,
    pub(crate) fail_fast: bool,
    /// Whether the plan's owner will look at hidden cases, so that their output is kept and their failures shrunk.
    pub(crate) keeps_hidden_output: bool,
    /// Whether nobody but the owner sees the report, which may then quote a reference that is not public.
    pub(crate) is_private: bool,
    /// Whether the checkout is the trusted code itself, and so the base where no other is named.
    pub(crate) is_trusted: bool,
    /// For the counterexamples of public cases, and again for those of hidden ones.
    pub(crate) shrink_time: Option<Duration>,
    pub(crate) pull: bool,
    pub(crate) login: Option<Login>,
}

impl Options {
    /// `None` unless this is a shard's run.
    fn share(&self) -> Option<ShardIndex> {
        if let Readers::Merge(share, _) = self.evidence.as_ref()?.readers {
            Some(share)
        } else {
            None
        }
    }
}

pub(crate) type Observer<'a> = &'a (dyn Fn(&Event) + Sync);

impl Run {
    pub(crate) async fn execute(
        &self,
        cancel: &CancellationToken,
        observer: Observer<'_>,
    ) -> CompletedRun {
        // Boxed, as these futures are too large for the stack of a caller's thread.
        match &self.options.shards {
            Some(shards) => Box::pin(self.merge(shards, cancel, observer)).await,
            None => {
                Box::pin(self.within(cancel, observer, |session| session.check().boxed()))
                    .await
                    .0
            }
        }
    }

    /// Does a job on the engine. The tally has the fault, if there was one.
    pub(crate) async fn within<T>(
        &self,
        cancel: &CancellationToken,
        observer: Observer<'_>,
        job: impl for<'a> FnOnce(&'a Session<'a>) -> BoxFuture<'a, Result<T, RunError>>,
    ) -> (CompletedRun, Option<T>) {
        let events = Journal::open(&self.plan, &self.options, observer);
        let cases = Arc::new(CaseSet::new(Arc::clone(&self.plan)));
        let result = self
            .on_engine(&events, cases, cancel, job, Event::Failed)
            .await;
        (events.close(), result)
    }

    /// Whatever happens on the way, a panic included, the engine is cleaned before this returns. `tell` makes the
    /// event for a job that failed.
    async fn on_engine<T>(
        &self,
        events: &Journal<'_>,
        cases: Arc<CaseSet>,
        cancel: &CancellationToken,
        job: impl for<'a> FnOnce(&'a Session<'a>) -> BoxFuture<'a, Result<T, RunError>>,
        tell: fn(RunError) -> Event,
    ) -> Option<T> {
        let mut sandbox = None;
        let steps = async {
            let session = Session::open(self, events, cases, &mut sandbox).await?;
            let mut job = job(&session);
            // What killed runs left is no part of this one, so a failure to remove it is for `doctor` to tell.
            let mut sweep = std::pin::pin!(session.sandbox.engine().remove_dead_runs());
            tokio::select! {
                _ = &mut sweep => job.await,
                result = &mut job => tokio::time::timeout(SWEEP_AFTER_RUN, sweep).map(|_| result).await,
            }
        };
        let outcome = match cancel
            .run_until_cancelled(AssertUnwindSafe(Box::pin(steps)).catch_unwind())
            .await
        {
            Some(outcome) => outcome.unwrap_or_else(|_| Err(RunError::bug("it panicked"))),
            None => Err(interrupted()),
        };
        let result = outcome.map_err(|error| events.emit(tell(error))).ok();
        if let Some(sandbox) = sandbox {
            let cleaned = tokio::select! {
                cleaned = sandbox.clean_up() => cleaned,
                () = cancel.cancelled().then(|()| tokio::time::sleep(CLEANUP_AFTER_SIGNAL)) => {
                    Err(sandbox.leftovers("the run was cancelled, and the engine was too slow"))
                }
            };
            match cleaned {
                Ok(checked) => events.confirm_clean_up(checked),
                Err(error) => events.emit(Event::Failed(error)),
            }
        }
        if cancel.is_cancelled() {
            events.emit(Event::Failed(interrupted()));
        }
        result
    }
}

async fn bounded<T>(
    step: &str,
    work: impl Future<Output = Result<T, RunError>>,
) -> Result<T, RunError> {
    tokio::time::timeout(STEP_TIMEOUT, work)
        .await
        .unwrap_or_else(|_| {
            let cause = format!("{step} took more than 30 minutes.");
            Err(RunError::new(
                Reason::InfrastructureFailed,
                cause,
                "Check the engine and the disk, then run again.",
            ))
        })
}

pub(crate) fn interrupted() -> RunError {
    RunError::new(
        Reason::Interrupted,
        "The run was interrupted by a signal.",
        "Run it again.",
    )
}

pub(crate) fn no_base(need: &str) -> RunError {
    RunError::new(
        Reason::BaseUnavailable,
        format!("The plan {need}, and no base was given."),
        "Pass --base REV. In the action, check the protected branch out and name that folder as base.",
    )
}
