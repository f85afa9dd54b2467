//! Hands each event of a run to its consumers: the tally, the record and the progress bar.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use holdout_core::cases::{ReferenceAnswers, ResolvedCase};
use holdout_core::evidence::{Ending, Event, EvidenceFlaw, EvidenceStatus, Unwritten};
use holdout_core::plan::Plan;
use holdout_core::verdict::{Entry, Status, Tally};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_sandbox::clock;
use holdout_sandbox::engine::{EngineClean, blocking};
use holdout_sandbox::snapshot::SourceUnchanged;

use super::output::Recorder;
use super::{Observer, Options};

pub(crate) struct Journal<'a> {
    tally: Mutex<Tally>,
    /// Taken only while the tally is held, so that both get events in one order.
    recorder: Mutex<Option<Recorder>>,
    observer: Observer<'a>,
    plan: Arc<Plan>,
    /// How many [`Silence`]s there are.
    silences: AtomicUsize,
}

/// While one of these lives, the journal drops notes and logs, which are public.
pub(crate) struct Silence<'a>(&'a AtomicUsize);

impl Drop for Silence<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A run that took place in this process, or whose shards it has authenticated. Nothing else can be signed.
pub(crate) struct CompletedRun {
    pub(crate) tally: Tally,
    record: Option<Digest>,
}

/// The consumers that keep something, before a journal has them.
pub(crate) struct JournalState {
    pub(crate) tally: Tally,
    pub(crate) recorder: Option<Recorder>,
}

impl JournalState {
    pub(crate) fn open(plan: &Arc<Plan>, options: &Options, at: Duration) -> Self {
        let mut tally = Tally::new(Arc::clone(plan), options.mode);
        let recorder = options
            .evidence
            .as_ref()
            .map(|destination| Recorder::open(destination, plan, at));
        let recorder = recorder.and_then(|opened| {
            opened
                .map_err(|error| tally.enter(Entry::of(tally.case_set(), Event::Failed(error)), at))
                .ok()
        });
        Self { tally, recorder }
    }
}

impl<'a> Journal<'a> {
    pub(crate) fn open(plan: &Arc<Plan>, options: &Options, observer: Observer<'a>) -> Self {
        let journal = Self::resume(JournalState::open(plan, options, clock::now()), observer);
        let unopened = journal.tally().error().is_some();
        options
            .share()
            .filter(|_| !unopened)
            .into_iter()
            .for_each(|share| journal.emit(Event::Shard(share)));
        journal
    }

    pub(crate) fn resume(
        JournalState { tally, recorder }: JournalState,
        observer: Observer<'a>,
    ) -> Self {
        let plan = Arc::clone(tally.case_set().shared_plan());
        Self {
            tally: Mutex::new(tally),
            recorder: Mutex::new(recorder),
            observer,
            plan,
            silences: AtomicUsize::new(0),
        }
    }

    pub(crate) fn silence(&self) -> Silence<'_> {
        self.silences.fetch_add(1, Ordering::Relaxed);
        Silence(&self.silences)
    }

    /// Enters an event. It refuses the two that say that a check was made: those need a token from the check itself.
    pub(crate) fn emit(&self, event: Event) {
        match event {
            Event::Note(_) | Event::Log(_) if self.silences.load(Ordering::Relaxed) > 0 => {}
            Event::SourceUnchanged | Event::CleanedUp => {
                self.accept(Event::Failed(RunError::bug(
                    "a check was claimed without its token",
                )));
            }
            event => self.accept(event),
        }
    }

    pub(crate) fn confirm_source(&self, _checked: SourceUnchanged) {
        self.accept(Event::SourceUnchanged);
    }

    pub(crate) fn confirm_clean_up(&self, _checked: EngineClean) {
        self.accept(Event::CleanedUp);
    }

    /// Enters what the references answered to an input, and gives the case that this makes, for the run's own list.
    pub(crate) fn emit_reference_answers(&self, answers: ReferenceAnswers) -> Option<ResolvedCase> {
        let (entry, line) = self.announce(Event::ReferenceAnswered(answers));
        let resolved = entry.resolved_case().cloned();
        self.enter(entry, line);
        resolved
    }

    /// Enters an event that has an answer, and gives the status of its case.
    ///
    /// A candidate can make comparing take hours, and deadlines and signals must not wait for that. So all but small,
    /// plain answers are compared on another thread.
    pub(crate) async fn emit_answer(&self, event: Event) -> Result<Status, RunError> {
        (self.observer)(&event);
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
        let status = entry
            .assessment()
            .map_or(Status::NotRun, |assessment| assessment.status);
        self.enter(entry, line);
        match self.tally().error() {
            Some(error) => Err(error.clone()),
            None => Ok(status),
        }
    }

    /// Gives the tally to read. Only events can change it.
    pub(crate) fn tally(&self) -> impl Deref<Target = Tally> {
        self.lock_tally()
    }

    pub(crate) fn close(self) -> CompletedRun {
        let mut tally = self
            .tally
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        tally.close();
        let recorder = self
            .recorder
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let closed = recorder.map(|recorder| recorder.close(&ending(&tally)));
        let record = closed.and_then(|closed| closed.map_err(|error| tally.fail(error)).ok());
        CompletedRun { tally, record }
    }

    fn accept(&self, event: Event) {
        let (entry, line) = self.announce(event);
        self.enter(entry, line);
    }

    /// Shows an event to the observer, and gives its forms for the tally and for the record.
    fn announce(&self, event: Event) -> (Entry, Option<Unwritten>) {
        let event = event.with_words_redacted(&self.plan.secrets);
        (self.observer)(&event);
        let line = if self.is_recording() {
            Unwritten::of(&event, &self.plan.secrets)
        } else {
            None
        };
        (Entry::of(self.tally().case_set(), event), line)
    }

    fn lock_tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn enter(&self, entry: Entry, line: Option<Unwritten>) {
        let mut tally = self.lock_tally();
        let at = clock::now();
        let outcomes = match (&line, entry.assessment()) {
            (Some(_), Some(assessment)) => Some(assessment.outcomes.clone()),
            _ => None,
        };
        tally.enter(entry, at);
        let mut slot = self.recorder.lock().unwrap_or_else(PoisonError::into_inner);
        let (Some(recorder), Some(line)) = (slot.as_mut(), line) else {
            return;
        };
        if let Err(error) = recorder.writer.event(line, outcomes.as_ref(), at) {
            tally.fail(recorder.unwritable(&error));
            *slot = None;
        }
    }

    fn is_recording(&self) -> bool {
        self.recorder
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .is_some()
    }
}

impl CompletedRun {
    /// For a run that could not start. Its record, if one is wanted, says why.
    pub(crate) fn refused(plan: &Arc<Plan>, options: &Options, error: RunError) -> Self {
        let journal = Journal::open(plan, options, &|_| {});
        journal.emit(Event::Failed(error));
        journal.close()
    }

    /// For a shard's run: why its record cannot be a part of a verdict. That says nothing of how its cases ended.
    pub(crate) fn trouble(&self) -> Option<RunError> {
        self.tally
            .flaw()
            .map(EvidenceFlaw::error)
            .or(self.tally.error().cloned())
    }

    /// The digest that its record states, if it has one.
    pub(crate) fn record(&self) -> Option<Digest> {
        self.record
    }
}

fn ending(tally: &Tally) -> Ending {
    let (counts, status) = (tally.counts(), tally.evidence_status());
    let known = (tally.error().is_none() && status != EvidenceStatus::Invalid).then_some(counts);
    Ending {
        status,
        verdict: tally.decide().conclusion().name().to_owned(),
        planned: counts.planned,
        completed: known.map(|counts| counts.completed),
        passed: known.map(|counts| counts.passed),
    }
}

#[cfg(test)]
mod tests {
    use holdout_core::plan::{Pin, PlanText};

    use super::*;

    const PLAN: &[u8] = include_bytes!("../../examples/plan.json");

    fn error_after(event: Event) -> Option<RunError> {
        let plan = Plan::read(
            PlanText::new("plan.json", PLAN.to_vec()),
            &Pin::from(Digest::of(PLAN)),
        )
        .unwrap();
        let journal = Journal::open(&Arc::new(plan), &Options::default(), &|_| {});
        journal.emit(event);
        journal.tally().error().cloned()
    }

    #[test]
    fn a_check_cannot_be_claimed_without_its_token() {
        for claim in [Event::SourceUnchanged, Event::CleanedUp] {
            assert!(
                error_after(claim)
                    .unwrap()
                    .cause
                    .contains("without its token")
            );
        }
        assert_eq!(error_after(Event::BaseCompared), None);
    }
}
