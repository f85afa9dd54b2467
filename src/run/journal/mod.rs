//! Hands each event of a run to its consumers: the tally, the record, the observer (such as a
//! progress bar) and the verbose log.
//!
//! Expected values and hidden answers pass through here. The journal writes the record's file, and
//! never touches the engine.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use holdout_core::cases::{CaseId, ReferenceAnswers, ResolvedCase};
use holdout_core::evidence::{Ending, Event, EvidenceStatus, Role, Unwritten};
use holdout_core::plan::Plan;
use holdout_core::verdict::{Entry, Status, Tally};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::proof::{CANARIES, Proof};
use holdout_sandbox::clock;
use holdout_sandbox::engine::{EngineClean, blocking};
use holdout_sandbox::snapshot::SourceUnchanged;

use super::options::Options;
use super::output::Recorder;
use super::verbose::{PublicCase, VerboseLog};

/// A function that sees each event as it happens.
pub(crate) type Observer<'a> = &'a (dyn Fn(&Event) + Sync);

/// The stage after which an observer may show nothing more in public.
pub(crate) const HIDDEN_STAGE: &str = "working on hidden cases";

pub(crate) struct Journal<'a> {
    tally: Mutex<Tally>,
    /// An event is written here only while the tally is locked, so both get events in one order.
    recorder: Mutex<Option<Recorder>>,
    observer: Observer<'a>,
    verbose: VerboseLog,
    plan: Arc<Plan>,
    /// How many [`Silence`]s are alive.
    silences: AtomicUsize,
}

/// A guard that makes the journal discard notes and logs, which are public, while it lives.
pub(crate) struct Silence<'a>(&'a AtomicUsize);

impl Drop for Silence<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A run that took place in this process, or whose shards this process has authenticated. Nothing
/// else can be signed.
pub(crate) struct CompletedRun {
    pub(crate) tally: Tally,
    record: Option<Digest>,
}

/// The tally and the record without a journal around them. A merge fills them from its shards.
pub(super) struct JournalState {
    pub(super) tally: Tally,
    pub(super) recorder: Option<Recorder>,
}

impl JournalState {
    /// Starts a tally, and a record if one is wanted. If the record cannot be opened, the tally has
    /// the error. `at` must be no later than the time of any event.
    pub(super) fn open(plan: &Arc<Plan>, options: &Options, at: Duration) -> Self {
        let mut tally = Tally::new(Arc::clone(plan), options.mode);
        let mut recorder = None;
        if let Some(destination) = &options.evidence {
            match Recorder::open(destination, plan, at) {
                Ok(opened) => recorder = Some(opened),
                Err(error) => tally.enter(Entry::of(tally.case_set(), Event::Failed(error)), at),
            }
        }
        Self { tally, recorder }
    }
}

impl<'a> Journal<'a> {
    /// Starts the journal of a new run.
    pub(super) fn open(plan: &Arc<Plan>, options: &Options, observer: Observer<'a>) -> Self {
        let state = JournalState::open(plan, options, clock::now());
        let journal = Self::new(state, observer, VerboseLog::for_run());
        if journal.error().is_none()
            && let Some(shard) = options.shard()
        {
            journal.emit(Event::Shard(shard));
        }
        journal
    }

    /// Starts the journal of a merge, from a state that holds the events of its shards.
    pub(super) fn resume(state: JournalState, observer: Observer<'a>) -> Self {
        let journal = Self::new(state, observer, VerboseLog::for_merge());
        journal.announce_hidden_work();
        journal
    }

    fn new(state: JournalState, observer: Observer<'a>, verbose: VerboseLog) -> Self {
        let plan = Arc::clone(state.tally.case_set().shared_plan());
        Self {
            tally: Mutex::new(state.tally),
            recorder: Mutex::new(state.recorder),
            observer,
            verbose,
            plan,
            silences: AtomicUsize::new(0),
        }
    }

    pub(super) fn silence(&self) -> Silence<'_> {
        self.silences.fetch_add(1, Ordering::Relaxed);
        Silence(&self.silences)
    }

    /// Marks the moment from which events may depend on hidden cases. After it, the verbose log
    /// shows nothing.
    pub(super) fn begin_hidden_work(&self) {
        if self.verbose.begin_hidden_work() {
            self.announce_hidden_work();
        }
    }

    fn announce_hidden_work(&self) {
        if self.plan.has_hidden_cases() {
            (self.observer)(&Event::Stage(HIDDEN_STAGE));
        }
    }

    /// Enters an event. The two events that claim a closing check are refused here, because they
    /// need a token from the check itself.
    pub(super) fn emit(&self, event: Event) {
        match event {
            Event::Note(_) | Event::Log(_) if self.silences.load(Ordering::Relaxed) > 0 => {}
            Event::SourceUnchanged | Event::CleanedUp => {
                let error = RunError::bug("a check was claimed without its token");
                self.accept(Event::Failed(error));
            }
            event => self.accept(event),
        }
    }

    pub(super) fn emit_notes(&self, notes: &[String]) {
        for note in notes {
            self.emit(Event::Note(note.clone()));
        }
    }

    pub(super) fn confirm_source(&self, _checked: SourceUnchanged) {
        self.accept(Event::SourceUnchanged);
    }

    pub(super) fn confirm_clean_up(&self, _checked: EngineClean) {
        self.accept(Event::CleanedUp);
    }

    /// Enters what the references answered to an input. Gives the case that those answers make, for
    /// the run's own case set.
    pub(super) fn emit_reference_answers(&self, answers: ReferenceAnswers) -> Option<ResolvedCase> {
        let (entry, line) = self.announce(Event::ReferenceAnswered(answers));
        let resolved = entry.resolved_case().cloned();
        self.enter(entry, line);
        resolved
    }

    /// Enters an event that has an answer. Gives the status of its case, or the run's error if the
    /// run has failed.
    ///
    /// A candidate can make comparing take hours, and deadlines and signals must not wait for that.
    /// So all but small, plain answers are compared on another thread.
    pub(super) async fn emit_answer(&self, event: Event) -> Result<Status, RunError> {
        (self.observer)(&event);
        self.log_event(&event);
        let public_case = self.public_case_in(&event);
        let case_set = Arc::clone(self.tally().case_set());
        let is_recording = self.is_recording();
        let is_quick = Entry::is_quick(&case_set, &event);
        let compare = move || {
            let line = if is_recording {
                Unwritten::of(&event, &case_set.plan().secrets)
            } else {
                None
            };
            Ok((Entry::of(&case_set, event), line))
        };
        let (entry, line) = if is_quick {
            compare()?
        } else {
            blocking(compare).await?
        };
        let status = status_in(&entry);
        if let Some(case) = public_case {
            self.verbose.case(case, status);
        }
        self.enter(entry, line);
        match self.error() {
            Some(error) => Err(error),
            None => Ok(status),
        }
    }

    /// Locks the tally for reading. Only events can change it, and emitting one while the result is
    /// alive would deadlock.
    pub(super) fn tally(&self) -> impl Deref<Target = Tally> {
        self.lock_tally()
    }

    /// Gives the error that the run has failed with, if it has failed.
    pub(super) fn error(&self) -> Option<RunError> {
        self.tally().error().cloned()
    }

    /// Ends the run: closes the tally, and finishes the record.
    pub(super) fn close(self) -> CompletedRun {
        let mut tally = self
            .tally
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        tally.close();
        let recorder = self
            .recorder
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let mut record = None;
        if let Some(recorder) = recorder {
            match recorder.close(&ending(&tally)) {
                Ok(digest) => record = Some(digest),
                Err(error) => tally.fail(error),
            }
        }
        CompletedRun { tally, record }
    }

    fn accept(&self, event: Event) {
        let (entry, line) = self.announce(event);
        self.enter(entry, line);
    }

    /// Shows an event to the observer and the verbose log. Gives its entry for the tally, and its
    /// line for the record.
    fn announce(&self, event: Event) -> (Entry, Option<Unwritten>) {
        let event = event.with_words_redacted(&self.plan.secrets);
        (self.observer)(&event);
        self.log_event(&event);
        let public_case = self.public_case_in(&event);
        let line = if self.is_recording() {
            Unwritten::of(&event, &self.plan.secrets)
        } else {
            None
        };
        let entry = Entry::of(self.tally().case_set(), event);
        if let Some(case) = public_case {
            self.verbose.case(case, status_in(&entry));
        }
        (entry, line)
    }

    /// Gives an event to the tally and to the record, under one lock and with one time.
    fn enter(&self, entry: Entry, line: Option<Unwritten>) {
        let mut tally = self.lock_tally();
        let at = clock::now();
        let outcomes = match (&line, entry.assessment()) {
            (Some(_), Some(assessment)) => Some(assessment.outcomes.clone()),
            _ => None,
        };
        tally.enter(entry, at);
        let mut slot = self.lock_recorder();
        let (Some(recorder), Some(line)) = (slot.as_mut(), line) else {
            return;
        };
        if let Err(error) = recorder.writer.event(line, outcomes.as_ref(), at) {
            tally.fail(recorder.unwritable(&error));
            *slot = None;
        }
    }

    /// Hands the verbose log those parts of an event that are safe in public.
    fn log_event(&self, event: &Event) {
        match event {
            Event::Stage(name) => self.verbose.stage(name),
            Event::Bound(binding) => self.verbose.binding(binding),
            Event::Proved(proof) => self.log_proof(proof),
            Event::Failed(error) => self.verbose.error(error.reason),

            Event::Asked { id, .. } => self.begin_hidden_work_if_hidden(*id),
            Event::ReferenceAnswered(answers) => self.begin_hidden_work_if_hidden(answers.id),
            _ => {}
        }
    }

    /// Logs the engine and the canaries' results. A canary's detail is left out, because it can
    /// quote a container.
    fn log_proof(&self, proof: &Proof) {
        self.verbose.engine(&proof.engine);
        for (name, _) in CANARIES {
            if let Some(canary) = proof.canaries.iter().find(|canary| canary.name == name) {
                self.verbose.canary(name, canary.finding);
            }
        }
    }

    /// Guards against a step that turns to hidden cases without [`Self::begin_hidden_work`].
    fn begin_hidden_work_if_hidden(&self, id: CaseId) {
        if !id.is_public(&self.plan) {
            self.begin_hidden_work();
        }
    }

    /// Gives the case of an event, if the event is the candidate's answer to a public case.
    fn public_case_in(&self, event: &Event) -> Option<PublicCase<'_>> {
        let Event::Asked {
            role: Role::Candidate,
            id,
            observation,
            ..
        } = event
        else {
            return None;
        };
        let exchange = observation.exchange.as_ref();
        let duration = exchange.map(|exchange| exchange.ended.saturating_sub(exchange.sent));
        PublicCase::new(&self.plan, *id, duration)
    }

    fn is_recording(&self) -> bool {
        self.lock_recorder().is_some()
    }

    fn lock_tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_recorder(&self) -> MutexGuard<'_, Option<Recorder>> {
        self.recorder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl CompletedRun {
    /// Makes the result of a run that could not start. Its record, if one is wanted, says why.
    pub(crate) fn refused(plan: &Arc<Plan>, options: &Options, error: RunError) -> Self {
        let journal = Journal::open(plan, options, &|_| {});
        journal.emit(Event::Failed(error));
        journal.close()
    }

    /// Tells why a shard's record cannot be a part of a verdict, if there is a reason. The reason
    /// says nothing of how the shard's cases ended.
    pub(crate) fn shard_error(&self) -> Option<RunError> {
        match self.tally.flaw() {
            Some(flaw) => Some(flaw.error()),
            None => self.tally.error().cloned(),
        }
    }

    /// Gives the digest that the run's record states, if the run has a record.
    pub(crate) fn record(&self) -> Option<Digest> {
        self.record
    }
}

fn status_in(entry: &Entry) -> Status {
    match entry.assessment() {
        Some(assessment) => assessment.status,
        None => Status::NotRun,
    }
}

/// Sums a closed tally up for the last line of the record.
fn ending(tally: &Tally) -> Ending {
    let counts = tally.counts();
    let status = tally.evidence_status();
    let are_counts_known = tally.error().is_none() && status != EvidenceStatus::Invalid;
    Ending {
        status,
        verdict: tally.decide().conclusion().name().to_owned(),
        planned: counts.planned,
        completed: are_counts_known.then_some(counts.completed),
        passed: are_counts_known.then_some(counts.passed),
    }
}

#[cfg(test)]
mod tests;
