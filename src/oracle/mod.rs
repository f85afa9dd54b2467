//! Runs the steps of a check in order, and joins the half that acts to the half that decides.

mod api;
mod base;
mod image;
mod locate;
mod manifest;
mod plan_copies;
mod schedule;
mod stage;

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

pub use api::{Oracle, Report};
pub(crate) use base::Base;
pub(crate) use image::ImageJob;
pub(crate) use manifest::{Manifest, Refusal, read_file, read_key};

use crate::cases;
use crate::evidence::{Binding, Event, Role};
use crate::fault::{Fault, Reason};
use crate::plan::Plan;
use crate::sandbox::{Engine, EngineAddress, Login, Sandbox, blocking};
use crate::snapshot::{Checkout, Tree};
use crate::text::{counted, quoted};
use crate::verdict::{Entry, Tally};

/// For each step that the plan sets no limit on.
const STEP_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// GitHub's runner gives a cancelled step 7.5 seconds, and the check run has to be ended too.
const CLEANUP_AFTER_SIGNAL: Duration = Duration::from_secs(5);

pub(crate) struct Run {
    pub(crate) plan: Arc<Plan>,
    pub(crate) checkout: Checkout,
    /// The commit that the checkout must be exactly, but for untracked files.
    pub(crate) required_commit: Option<String>,
    pub(crate) base: Option<Base>,
    pub(crate) options: Options,
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) engine: EngineAddress,
    pub(crate) jobs: Option<usize>,
    pub(crate) fail_fast: bool,
    /// Whether to keep what hidden cases print, for their owner.
    pub(crate) keeps_hidden_output: bool,
    pub(crate) pull: bool,
    pub(crate) login: Option<Login>,
}

pub(crate) type Observer<'a> = &'a (dyn Fn(&Event) + Sync);

/// Hands each event to its consumers.
struct Events<'a> {
    plan: &'a Arc<Plan>,
    tally: Mutex<Tally>,
    observer: Observer<'a>,
}

impl Events<'_> {
    fn emit(&self, event: Event) {
        (self.observer)(&event);
        self.tally().observe(event);
    }

    /// For an answer. Comparing one can be made to take hours, and deadlines and signals must not wait for that.
    async fn emit_slow(&self, event: Event) -> Result<(), Fault> {
        (self.observer)(&event);
        let plan = Arc::clone(self.plan);
        let entry = blocking(move || Ok(Entry::of(&plan, event))).await?;
        self.tally().enter(entry);
        Ok(())
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Run {
    /// Whatever happens on the way, a panic included, the engine is cleaned before this returns.
    pub(crate) async fn execute(&self, cancel: &CancellationToken, observer: Observer<'_>) -> Tally {
        let events = Events { plan: &self.plan, tally: Mutex::new(Tally::new(Arc::clone(&self.plan))), observer };
        let mut sandbox = None;
        let steps = AssertUnwindSafe(self.steps(&events, &mut sandbox)).catch_unwind();
        let outcome = match cancel.run_until_cancelled(steps).await {
            Some(outcome) => outcome.unwrap_or_else(|_| Err(Fault::bug("it panicked"))),
            None => Err(interrupted()),
        };
        let mut tally = events.tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Err(fault) = outcome {
            tally.observe(Event::Failed(fault));
        }
        if let Some(sandbox) = sandbox {
            let cleaned = tokio::select! {
                cleaned = sandbox.clean_up() => cleaned,
                () = cancel.cancelled().then(|()| tokio::time::sleep(CLEANUP_AFTER_SIGNAL)) => {
                    Err(sandbox.leftovers("the run was cancelled, and the engine was too slow"))
                }
            };
            tally.observe(cleaned.map_or_else(Event::Failed, |()| Event::CleanedUp));
        }
        if cancel.is_cancelled() {
            tally.observe(Event::Failed(interrupted()));
        }
        tally
    }

    async fn steps(&self, events: &Events<'_>, to_clean: &mut Option<Sandbox>) -> Result<(), Fault> {
        events.emit(Event::Stage("reading the checkout"));
        let (source, engine) = tokio::join!(self.read_source(), Engine::connect(&self.options.engine));
        let ((head, tree), engine) = (source?, engine?);
        self.check_source(&head, &tree, events).await?;
        engine.check_lock_down()?;
        let base_tree = match self.plan.need_for_base() {
            Some(need) => Some(self.base.as_ref().ok_or_else(|| no_base(need))?.tree(&self.plan).await?),
            None => None,
        };

        events.emit(Event::Stage("finding the image"));
        let job =
            ImageJob { engine: &engine, options: &self.options, base: base_tree.as_ref(), candidate: Some(&tree) };
        let (image, reference) = job.obtain(&self.plan.image, |log| events.emit(Event::Log(log))).await?;

        events.emit(Event::Stage("copying the snapshot"));
        let sandbox = to_clean.insert(Sandbox::new(engine)?);
        let stage = stage::Stage { run: self, sandbox, image: &image, events, role: Role::Candidate };
        let copy = bounded("Copying the snapshot", stage.copy(&tree, base_tree.as_ref())).await?;
        let base = self.base.as_ref().map(|base| base.commit.clone());
        let digest = tree.digest();
        events.emit(Event::Bound(Binding { head: head.clone(), tree: digest, image: reference.to_string(), base }));

        let order = cases::ordered(&self.plan, digest);
        let asked = stage.build_and_ask(copy, &order).await;
        if asked.is_ok() {
            self.compare_with_base(sandbox, &image, base_tree, &order, events).await;
        }

        events.emit(Event::Stage("checking the checkout and cleaning up"));
        let unchanged = self.check_unchanged(&head, &tree).await;
        if unchanged.is_ok() {
            events.emit(Event::SourceUnchanged);
        }
        asked.and(unchanged)
    }

    async fn read_source(&self) -> Result<(String, Arc<Tree>), Fault> {
        let checkout = self.checkout.clone();
        bounded("Reading the checkout", blocking(move || Ok((checkout.head()?, Arc::new(checkout.work_tree()?))))).await
    }

    async fn check_source(&self, head: &str, tree: &Arc<Tree>, events: &Events<'_>) -> Result<(), Fault> {
        let (plan, files) = (Arc::clone(&self.plan), Arc::clone(tree));
        blocking(move || plan_copies::refuse(&plan, &files)).await?;
        tree.notes.iter().for_each(|note| events.emit(Event::Note(note.clone())));
        if let Some(commit) = self.required_commit.clone() {
            if commit != head {
                return Err(changed("Its head moved"));
            }
            let (checkout, tree) = (self.checkout.clone(), Arc::clone(tree));
            let untracked = blocking(move || checkout.untracked_beside(&commit, &tree)).await?;
            if untracked > 0 {
                events.emit(Event::Note(format!(
                    "The snapshot holds {} beside the commit.",
                    counted(untracked, "untracked file")
                )));
            }
        }
        Ok(())
    }

    async fn check_unchanged(&self, head: &str, tree: &Tree) -> Result<(), Fault> {
        let (head_now, tree_now) =
            self.read_source().await.map_err(|fault| changed(fault.cause.trim_end_matches('.')))?;
        match tree.listing().difference(&tree_now.listing()) {
            Some(path) => Err(changed(&format!("{} is not as it was", quoted(path)))),
            None if head_now != head => Err(changed("Its head moved")),
            None => Ok(()),
        }
    }
}

async fn bounded<T>(step: &str, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    tokio::time::timeout(STEP_TIMEOUT, work).await.unwrap_or_else(|_| {
        let cause = format!("{step} took more than 30 minutes.");
        Err(Fault::new(Reason::InfrastructureFailed, cause, "Check the engine and the disk, then run again."))
    })
}

pub(crate) fn interrupted() -> Fault {
    Fault::new(Reason::Interrupted, "The run was interrupted by a signal.", "Run it again.")
}

pub(crate) fn no_base(need: &str) -> Fault {
    Fault::new(
        Reason::BaseUnavailable,
        format!("The plan {need}, and no base was given."),
        "Pass --base REV. In the action, check the protected branch out and name that folder as base.",
    )
}

fn changed(how: &str) -> Fault {
    Fault::new(
        Reason::SnapshotChanged,
        format!("The checkout changed during the run. {how}."),
        "Stop whatever writes to it, keep reports and logs out of it, and run again.",
    )
}
