//! Defines what every job on the engine starts from. `engine_job.rs` opens a session, and each step
//! of a run adds its own methods to it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use holdout_core::cases::{CaseId, CaseSet, ReferenceAnswers};
use holdout_core::evidence::Event;
use holdout_core::plan::Plan;
use holdout_protocol::error::RunError;
use holdout_protocol::setting::ImageRef;
use holdout_sandbox::drivers::ServiceParts;
use holdout_sandbox::engine::{Image, Sandbox};
use holdout_sandbox::snapshot::Tree;

use super::changes::ChangeSet;
use super::definition::Run;
use super::installs::Installs;
use super::journal::Journal;

/// A run whose checkout has been read, and whose engine and image are ready.
pub(crate) struct Session<'a> {
    pub(super) run: &'a Run,
    pub(super) journal: &'a Journal<'a>,
    /// The cases that this run asks. The set grows as references answer. The tally keeps a set of
    /// its own, which it builds from the events alone, as it does in a replay.
    pub(super) cases: Mutex<Arc<CaseSet>>,
    /// The references' first answers to each scenario, which more may have to be added to.
    pub(super) scenario_answers: Mutex<HashMap<CaseId, ReferenceAnswers>>,
    pub(super) sandbox: Sandbox,
    /// It is `None` unless the plan has a service.
    pub(super) service_parts: Option<Arc<ServiceParts>>,
    pub(super) image: Image,
    pub(super) image_name: ImageRef,
    /// The ID of the commit that the candidate's checkout is at.
    pub(super) head: String,
    /// The files of the candidate's checkout, as they were when the run began.
    pub(crate) tree: Arc<Tree>,
    /// The files of the base. They are read only if the plan needs them.
    pub(super) base_tree: Option<Tree>,
    pub(super) changes: ChangeSet,
    /// The image for the pull request's code, if an approved change to its context has made one.
    pub(super) approved_image: Option<Image>,
    /// It is `None` until the plan's dependencies are first needed.
    pub(super) installs: tokio::sync::Mutex<Option<Installs>>,
}

impl<'a> Session<'a> {
    pub(crate) fn plan(&self) -> &'a Plan {
        &self.run.plan
    }

    /// Gives the run's cases as they are at this moment.
    pub(crate) fn case_set(&self) -> Arc<CaseSet> {
        Arc::clone(&self.lock_cases())
    }

    pub(crate) fn emit(&self, event: Event) {
        self.journal.emit(event);
    }

    /// Gives how many pods of split tests are worth running at once. The two containers of a pod
    /// take turns, so each pod needs one processor.
    pub(crate) fn pods_at_once(&self) -> usize {
        let jobs = self.run.options.jobs;
        jobs.unwrap_or(self.sandbox.engine().cpus().min(8))
    }

    /// Records a reference's answers, and adds the case that they make to the run's set.
    pub(super) fn add_case(&self, answers: ReferenceAnswers) {
        if self.plan().setting.runtime.sends_requests() && !answers.is_reread {
            self.lock_scenario_answers()
                .insert(answers.id, answers.clone());
        }
        // Answers that do not fit their case have made the tally fail the run already.
        let Some(resolved) = self.journal.emit_reference_answers(answers) else {
            return;
        };
        let was_added = Arc::make_mut(&mut self.lock_cases()).add(resolved);
        if !was_added {
            let error = RunError::bug("a case got its expectation twice");
            self.emit(Event::Failed(error));
        }
    }

    pub(super) fn take_scenario_answers(&self, id: CaseId) -> Option<ReferenceAnswers> {
        self.lock_scenario_answers().remove(&id)
    }

    fn lock_scenario_answers(&self) -> MutexGuard<'_, HashMap<CaseId, ReferenceAnswers>> {
        self.scenario_answers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_cases(&self) -> MutexGuard<'_, Arc<CaseSet>> {
        self.cases.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
