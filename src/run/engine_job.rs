//! Surrounds a job on the engine: opens a [`Session`] before it, and cleans the engine after it,
//! however it ends.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use holdout_core::cases::CaseSet;
use holdout_core::evidence::Event;
use holdout_core::plan::{Mode, Origin};
use holdout_protocol::error::{Reason, RunError};
use holdout_sandbox::drivers::ServiceParts;
use holdout_sandbox::engine::{Engine, Sandbox};
use holdout_sandbox::snapshot::Tree;
use tokio_util::sync::CancellationToken;

use super::definition::Run;
use super::errors::{interrupted, no_base};
use super::journal::{CompletedRun, Journal, Observer};
use super::prepare::ImageJob;
use super::session::Session;

/// How long a job that is over still waits for the removal of what killed runs left behind.
const SWEEP_AFTER_RUN: Duration = Duration::from_secs(10);
/// How long the clean-up may take after a signal. GitHub's runner gives a cancelled step 7.5
/// seconds, and the check run has to be ended in that time too.
const CLEANUP_AFTER_SIGNAL: Duration = Duration::from_secs(5);

impl Run {
    /// Does a job of one of the owner's commands on the engine, and gives what [`Self::run_job`]
    /// gives.
    pub(crate) async fn run_owner_job<T>(
        &self,
        cancel: &CancellationToken,
        observer: Observer<'_>,
        job: impl for<'a> FnOnce(&'a Session<'a>) -> BoxFuture<'a, Result<T, RunError>>,
    ) -> (CompletedRun, Option<T>) {
        self.run_job(cancel, observer, |session| {
            // Such a job may turn to hidden cases at any moment, so all of it counts as hidden.
            session.journal.begin_hidden_work();
            job(session)
        })
        .await
    }

    /// Does a job on the engine, with a journal of its own. If the job fails, there is no result
    /// and the tally has the error.
    pub(super) async fn run_job<T>(
        &self,
        cancel: &CancellationToken,
        observer: Observer<'_>,
        job: impl for<'a> FnOnce(&'a Session<'a>) -> BoxFuture<'a, Result<T, RunError>>,
    ) -> (CompletedRun, Option<T>) {
        let journal = Journal::open(&self.plan, &self.options, observer);
        let cases = Arc::new(CaseSet::new(Arc::clone(&self.plan)));
        let result = self
            .on_engine(&journal, cases, cancel, job, Event::Failed)
            .await;
        (journal.close(), result)
    }

    /// Opens a session and does a job in it. If that fails, `failure_event` makes the event that
    /// says so. Whatever happens, a panic included, the engine is cleaned before this returns.
    pub(super) async fn on_engine<T>(
        &self,
        journal: &Journal<'_>,
        cases: Arc<CaseSet>,
        cancel: &CancellationToken,
        job: impl for<'a> FnOnce(&'a Session<'a>) -> BoxFuture<'a, Result<T, RunError>>,
        failure_event: fn(RunError) -> Event,
    ) -> Option<T> {
        let mut sandbox = None;
        let steps = async {
            let session = self.open_session(journal, cases, &mut sandbox).await?;
            sweep_during(job(&session), &session.sandbox).await
        };
        let guarded_steps = AssertUnwindSafe(Box::pin(steps)).catch_unwind();
        let outcome = match cancel.run_until_cancelled(guarded_steps).await {
            Some(Ok(outcome)) => outcome,
            Some(Err(_panic)) => Err(RunError::bug("it panicked")),
            None => Err(interrupted()),
        };
        let result = match outcome {
            Ok(result) => Some(result),
            Err(error) => {
                journal.emit(failure_event(error));
                None
            }
        };
        if let Some(sandbox) = sandbox {
            clean_up(&sandbox, journal, cancel).await;
        }
        if cancel.is_cancelled() {
            journal.emit(Event::Failed(interrupted()));
        }
        result
    }

    /// Reads the checkout, connects to the engine and gets the image.
    ///
    /// The sandbox is stored in `to_clean` before anything is made in it, so that the caller can
    /// clean it even after a panic or a cancellation.
    async fn open_session<'a>(
        &'a self,
        journal: &'a Journal<'a>,
        cases: Arc<CaseSet>,
        to_clean: &mut Option<Sandbox>,
    ) -> Result<Session<'a>, RunError> {
        // A journal whose record could not be opened has failed already.
        if let Some(error) = journal.error() {
            return Err(error);
        }
        journal.emit_notes(&self.options.notes);
        if !self.options.is_trusted {
            self.check_mode()?;
        }

        journal.emit(Event::Stage("reading the checkout"));
        let (source, engine) =
            tokio::join!(self.read_source(), Engine::connect(&self.options.engine));
        let (head, tree) = source?;
        let engine = engine?;
        self.check_source(&head, &tree, journal).await?;
        engine.check_lock_down()?;
        let base_tree = self.read_base_if_needed(&tree).await?;
        let changes = self
            .read_changes(journal, &head, &tree, base_tree.as_ref())
            .await?;

        journal.emit(Event::Stage("finding the image"));
        let may_change_context = self
            .plan
            .approvals
            .is_some_and(|approvals| approvals.context)
            && changes.has_approved_context();
        let image_job = ImageJob {
            engine: &engine,
            options: &self.options,
            base: base_tree.as_ref(),
            candidate: Some(&*tree).filter(|_| !may_change_context),
        };
        let (image, image_name) = image_job
            .obtain(&self.plan.image, |log| journal.emit(Event::Log(log)))
            .await?;
        let side_images = image_job.obtain_sides(&self.plan.setting).await?;
        let mut approved_image = None;
        if may_change_context {
            let approved_job = ImageJob {
                base: Some(&tree),
                ..image_job
            };
            let (image, name) = approved_job
                .obtain(&self.plan.image, |log| journal.emit(Event::Log(log)))
                .await?;
            journal.emit(Event::Note(format!(
                "The code ran in {name}, built from the approved context."
            )));
            approved_image = Some(image);
        }

        let sandbox = Sandbox::new(engine).await?;
        *to_clean = Some(sandbox.clone());
        let mut service_parts = None;
        if self.plan.setting.service.is_some() {
            let parts = Box::pin(ServiceParts::new(&sandbox, &image, side_images)).await?;
            service_parts = Some(Arc::new(parts));
        }
        Ok(Session {
            run: self,
            journal,
            cases: Mutex::new(cases),
            scenario_answers: Mutex::default(),
            sandbox,
            service_parts,
            image,
            image_name,
            head,
            tree,
            base_tree,
            changes,
            approved_image,
            installs: Default::default(),
        })
    }

    /// Refuses a plan that has nothing for the command that was given.
    fn check_mode(&self) -> Result<(), RunError> {
        match self.options.mode {
            Mode::Oracle if self.plan.groups.is_empty() => Err(RunError::new(
                Reason::ManifestInvalid,
                "The plan has a suite, and no cases.",
                "Run it with holdout verify.",
            )),
            Mode::Suite if self.plan.suite.is_none() => Err(RunError::new(
                Reason::ManifestInvalid,
                "The plan has no suite.",
                "Add one, or run it with holdout oracle.",
            )),
            _ => Ok(()),
        }
    }

    /// Reads the base's files if the plan uses them. `tree` holds the files of the checkout.
    async fn read_base_if_needed(&self, tree: &Tree) -> Result<Option<Tree>, RunError> {
        let need = self.plan.need_for_base(self.options.mode);
        if need.is_none() && !self.plan.origins().contains(&Origin::Base) {
            return Ok(None);
        }
        if let Some(base) = &self.base {
            return Ok(Some(base.tree(&self.plan).await?));
        }
        if self.options.is_trusted {
            return Ok(Some(tree.clone()));
        }
        match need {
            Some(need) => Err(no_base(need)),
            // Only a reference names the base. Preparing that reference reports that it is missing.
            None => Ok(None),
        }
    }
}

/// Awaits a job, and meanwhile removes what killed runs left in the engine.
///
/// Those leftovers are no part of this run, so a failure to remove them is for `doctor` to report.
async fn sweep_during<T>(mut job: BoxFuture<'_, T>, sandbox: &Sandbox) -> T {
    let mut sweep = std::pin::pin!(sandbox.engine().remove_dead_runs());
    tokio::select! {
        _ = &mut sweep => job.await,
        result = &mut job => {
            let _ = tokio::time::timeout(SWEEP_AFTER_RUN, sweep).await;
            result
        }
    }
}

/// Removes all that the run made in the engine, and tells the journal whether that worked.
async fn clean_up(sandbox: &Sandbox, journal: &Journal<'_>, cancel: &CancellationToken) {
    let out_of_time = async {
        cancel.cancelled().await;
        tokio::time::sleep(CLEANUP_AFTER_SIGNAL).await;
    };
    let cleaned = tokio::select! {
        cleaned = sandbox.clean_up() => cleaned,
        () = out_of_time => {
            Err(sandbox.clean_up_error("the run was cancelled, and the engine was too slow"))
        }
    };
    match cleaned {
        Ok(checked) => journal.confirm_clean_up(checked),
        Err(error) => journal.emit(Event::Failed(error)),
    }
}
