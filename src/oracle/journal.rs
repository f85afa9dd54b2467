//! Hands each event of a run to its consumers: the tally, the record and the progress bar.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::recorder::Recorder;
use super::{Observer, Options};
use crate::clock;
use crate::digest::Digest;
use crate::evidence::{Ending, Event, Flaw, Standing, Unwritten};
use crate::fault::Fault;
use crate::plan::Plan;
use crate::sandbox::blocking;
use crate::verdict::{Entry, Tally};

pub(super) struct Journal<'a> {
    tally: Mutex<Tally>,
    /// Taken only while the tally is held, so that both get events in one order.
    recorder: Mutex<Option<Recorder>>,
    observer: Observer<'a>,
    plan: Arc<Plan>,
    /// How many [`Silence`]s there are.
    silences: AtomicUsize,
}

/// While one of these lives, the journal drops notes and logs, which are public.
pub(super) struct Silence<'a>(&'a AtomicUsize);

impl Drop for Silence<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// A run that took place in this process, or whose shards it has authenticated. Nothing else can be signed.
pub(crate) struct Witnessed {
    pub(crate) tally: Tally,
    record: Option<Digest>,
}

/// The consumers that keep something, before a journal has them.
pub(super) struct Ledger {
    pub(super) tally: Tally,
    pub(super) recorder: Option<Recorder>,
}

impl Ledger {
    pub(super) fn open(plan: &Arc<Plan>, options: &Options, at: Duration) -> Self {
        let mut tally = Tally::new(Arc::clone(plan), options.mode);
        let recorder = options.evidence.as_ref().map(|destination| Recorder::open(destination, plan, at));
        let recorder = recorder.and_then(|opened| {
            opened.map_err(|fault| tally.enter(Entry::of(tally.book(), Event::Failed(fault)), at)).ok()
        });
        Self { tally, recorder }
    }
}

impl<'a> Journal<'a> {
    pub(super) fn open(plan: &Arc<Plan>, options: &Options, observer: Observer<'a>) -> Self {
        let journal = Self::resume(Ledger::open(plan, options, clock::now()), observer);
        let unopened = journal.tally().fault().is_some();
        options.share().filter(|_| !unopened).into_iter().for_each(|share| journal.emit(Event::Shard(share)));
        journal
    }

    pub(super) fn resume(Ledger { tally, recorder }: Ledger, observer: Observer<'a>) -> Self {
        let plan = Arc::clone(tally.book().shared_plan());
        Self { tally: Mutex::new(tally), recorder: Mutex::new(recorder), observer, plan, silences: AtomicUsize::new(0) }
    }

    pub(super) fn silence(&self) -> Silence<'_> {
        self.silences.fetch_add(1, Ordering::Relaxed);
        Silence(&self.silences)
    }

    pub(super) fn emit(&self, event: Event) {
        if matches!(event, Event::Note(_) | Event::Log(_)) && self.silences.load(Ordering::Relaxed) > 0 {
            return;
        }
        let event = event.with_words_redacted(&self.plan.secrets);
        (self.observer)(&event);
        let line = self.is_recording().then(|| Unwritten::of(&event, &self.plan.secrets)).flatten();
        let entry = Entry::of(self.tally().book(), event);
        self.enter(entry, line);
    }

    /// For an answer. Comparing one can be made to take hours, and deadlines and signals must not wait for that.
    pub(super) async fn emit_slow(&self, event: Event) -> Result<(), Fault> {
        (self.observer)(&event);
        let (book, is_recording) = (Arc::clone(self.tally().book()), self.is_recording());
        let is_quick = Entry::is_quick(&book, &event);
        let digest = move || {
            let line = is_recording.then(|| Unwritten::of(&event, &book.plan().secrets)).flatten();
            Ok((line, Entry::of(&book, event)))
        };
        let (line, entry) = if is_quick { digest()? } else { blocking(digest).await? };
        self.enter(entry, line);
        self.tally().fault().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn close(self) -> Witnessed {
        let mut tally = self.tally.into_inner().unwrap_or_else(PoisonError::into_inner);
        tally.close();
        let recorder = self.recorder.into_inner().unwrap_or_else(PoisonError::into_inner);
        let closed = recorder.map(|recorder| recorder.close(&ending(&tally)));
        let record = closed.and_then(|closed| closed.map_err(|fault| tally.fail(fault)).ok());
        Witnessed { tally, record }
    }

    fn enter(&self, entry: Entry, line: Option<Unwritten>) {
        let mut tally = self.tally();
        let (at, outcomes) = (clock::now(), entry.outcomes().filter(|_| line.is_some()).cloned());
        tally.enter(entry, at);
        let mut slot = self.recorder.lock().unwrap_or_else(PoisonError::into_inner);
        let (Some(recorder), Some(line)) = (slot.as_mut(), line) else { return };
        if let Err(error) = recorder.writer.event(line, outcomes.as_ref(), at) {
            tally.fail(recorder.unwritable(&error));
            *slot = None;
        }
    }

    fn is_recording(&self) -> bool {
        self.recorder.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }
}

impl Witnessed {
    /// For a run that could not start. Its record, if one is wanted, says why.
    pub(crate) fn refused(plan: &Arc<Plan>, options: &Options, fault: Fault) -> Self {
        let journal = Journal::open(plan, options, &|_| {});
        journal.emit(Event::Failed(fault));
        journal.close()
    }

    /// For a shard's run: why its record cannot be a part of a verdict. That says nothing of how its cases ended.
    pub(crate) fn trouble(&self) -> Option<Fault> {
        self.tally.flaw().map(Flaw::fault).or(self.tally.fault().cloned())
    }

    /// The digest that its record states, if it has one.
    pub(crate) fn record(&self) -> Option<Digest> {
        self.record
    }
}

fn ending(tally: &Tally) -> Ending {
    let (counts, status) = (tally.counts(), tally.standing());
    let known = (tally.fault().is_none() && status != Standing::Invalid).then_some(counts);
    Ending {
        status,
        verdict: tally.decide().conclusion().name().to_owned(),
        planned: counts.planned,
        completed: known.map(|counts| counts.completed),
        passed: known.map(|counts| counts.passed),
    }
}
