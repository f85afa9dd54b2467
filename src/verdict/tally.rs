//! Folds a run's events into a status for each case, and decides.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::assess::Assessment;
use super::entry::{Digested, Entry};
use super::grounds::{Grounds, unchecked};
use super::judged::Docket;
use super::{Counts, Decision, Failure, Judgement, Status, Wrong};
use crate::cases::{self, Book, CaseId, Supplied};
use crate::evidence::{Audit, Binding, Event, Flaw, Gaps, Log, Role, Standing, Steadiness};
use crate::fault::{Fault, Reason};
use crate::plan::{Case, Kind, Mode, Plan, Protocol};
use crate::question::{Assertion, Exposure, Finding, Lapse, Proof};

/// How many failures of each exposure are kept whole. The first in the plan win, so that runs agree.
const KEPT_FAILURES: usize = 50;

pub(crate) struct Tally {
    book: Arc<Book>,
    pub(crate) mode: Mode,
    audit: Audit,
    flaw: Option<Flaw>,
    /// Whether the audit has seen the whole run.
    is_closed: bool,
    grounds: Grounds,
    /// Those of the shards before the one in hand, together.
    earlier: Option<Grounds>,
    suite_exit: Option<i64>,
    counterexamples: BTreeMap<CaseId, (Case, Failure)>,
    candidate: Vec<Vec<Status>>,
    base: BTreeMap<CaseId, Status>,
    /// Differences from a reference that cannot make the run red. They still keep it from being green.
    doubts: BTreeMap<CaseId, Steadiness>,
    /// Those of all shards together.
    gaps: BTreeMap<CaseId, Gaps>,
    public_failures: BTreeMap<CaseId, Failure>,
    hidden_failures: BTreeMap<CaseId, Failure>,
    docket: Docket,
    fault: Option<Fault>,
    pub(crate) base_compared: bool,
    pub(crate) build_failed: bool,
    pub(crate) load_failed: bool,
    pub(crate) budget_spent: bool,
    pub(crate) notes: Vec<String>,
    pub(crate) logs: Vec<Log>,
    /// What a record has too little of to be decided again.
    pub(crate) on_trust: Vec<(CaseId, Assertion)>,
}

impl Tally {
    pub(crate) fn new(plan: Arc<Plan>, mode: Mode) -> Self {
        Self {
            mode,
            audit: Audit::default(),
            flaw: None,
            is_closed: false,
            grounds: Grounds::default(),
            earlier: None,
            suite_exit: None,
            candidate: plan.groups.iter().map(|group| vec![Status::NotRun; group.size()]).collect(),
            book: Arc::new(Book::new(plan)),
            counterexamples: BTreeMap::new(),
            base: BTreeMap::new(),
            doubts: BTreeMap::new(),
            gaps: BTreeMap::new(),
            public_failures: BTreeMap::new(),
            hidden_failures: BTreeMap::new(),
            docket: Docket::default(),
            fault: None,
            base_compared: false,
            build_failed: false,
            load_failed: false,
            budget_spent: false,
            notes: Vec::new(),
            logs: Vec::new(),
            on_trust: Vec::new(),
        }
    }

    /// `at` is the host's time.
    pub(crate) fn enter(&mut self, Entry(mark, entry): Entry, at: Duration) {
        let is_in_shard = self.audit.is_partial();
        if let Err(flaw) = self.audit.see(&self.book, mark, at) {
            return self.reject(flaw);
        }
        match entry {
            Digested::Other(Event::Shard(_)) if is_in_shard => self.end_shard(),
            Digested::Assessed { subject: Role::Base, id, assessment, .. } => {
                self.base.insert(id, assessment.status);
            }
            Digested::Assessed { id, exposure, assessment, .. } => self.record(id, exposure, assessment),
            Digested::Shrunk(id, found) => self.counterexamples.extend(found.map(|found| (id, *found))),
            Digested::Other(event) => self.note(event),
        }
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Stage(_) | Event::Shard(_) | Event::Asked { .. } | Event::Shrunk { .. } | Event::StoppedEarly => {}
            Event::Merged { base } => {
                self.end_shard();
                self.grounds = self.earlier.take().unwrap_or_default();
                if let Some(binding) = &mut self.grounds.binding {
                    binding.base = binding.base.take().or(base);
                }
            }
            Event::Proved(proof) => self.grounds.proof = Some(proof),
            Event::SuiteExited(code) => self.suite_exit = Some(code),
            Event::Supplied(supplied) => self.supply(&supplied),
            Event::Gaps(gaps) => self.add_gaps(gaps),
            Event::Rechecked { cases, .. } if !cases.iter().all(|&id| self.differs_from_reference(id)) => {
                self.reject(Flaw::ForeignCase);
            }
            Event::Rechecked { finding: Steadiness::Steady, .. } => {}
            Event::Rechecked { cases, finding } => self.doubts.extend(cases.into_iter().map(|id| (id, finding))),
            Event::Heard { id, round, salt, hearing } => {
                let heard = self.docket.hear(self.book.plan(), (id, round), &salt, &hearing);
                heard.unwrap_or_else(|flaw| self.reject(flaw));
                hearing.leftovers.into_iter().for_each(|note| self.note(Event::Note(note)));
            }
            Event::Bound(binding) => self.grounds.binding = Some(binding),
            Event::Note(note) if self.notes.contains(&note) => {}
            Event::Note(note) => self.notes.push(note),
            Event::Log(log) if self.logs.iter().any(|known| known.title == log.title && known.text == log.text) => {}
            Event::Log(log) => self.logs.push(log),
            Event::BuildFailed => self.build_failed = true,
            Event::LoadFailed => self.load_failed = true,
            Event::BudgetSpent => self.budget_spent = true,
            Event::BaseCompared => self.base_compared = true,
            Event::SourceUnchanged => self.grounds.source_unchanged = true,
            Event::CleanedUp => self.grounds.cleaned_up = true,
            Event::Failed(fault) => self.fail(fault),
        }
    }

    /// There is no verdict before this.
    pub(crate) fn close(&mut self) {
        self.is_closed = true;
        if let (Mode::Oracle, Err(flaw)) = (self.mode, self.audit.finish(&self.book)) {
            self.reject(flaw);
        }
    }

    pub(crate) fn reject(&mut self, flaw: Flaw) {
        self.flaw.get_or_insert(flaw);
    }

    pub(crate) fn decide(&self) -> Decision {
        let Counts { planned, completed, passed } = self.counts();
        let judgement = self.judgement(Exposure::Hidden);
        let objection = || self.grounds.objection(self.plan().requires_canaries);
        if let Some(fault) = self.flaw.map(Flaw::fault).or(self.fault.clone()).or_else(objection) {
            Decision::Faulted(fault)
        } else if !self.is_closed {
            Decision::Faulted(unchecked())
        } else if self.audit.is_partial() {
            Decision::Faulted(Fault::shards(
                "These are a shard's cases, and only the merge of all shards has a verdict.",
            ))
        } else if self.mode == Mode::Suite {
            self.suite_exit.map_or(Decision::Incomplete, Decision::SuiteExited)
        } else if self.has_standing_failure() || judgement == Judgement::Fail {
            Decision::Red
        } else if passed < completed {
            Decision::InDoubt
        } else if passed != planned || planned == 0 {
            Decision::Incomplete
        } else if judgement == Judgement::Pass {
            Decision::Verified
        } else {
            Decision::Withheld
        }
    }

    pub(crate) fn standing(&self) -> Standing {
        let is_whole = !matches!(self.decide(), Decision::Faulted(_))
            && self.counted().all(|id| self.candidate[id.group][id.index] != Status::NotRun);
        let is_breached =
            |id: CaseId| matches!(self.candidate[id.group][id.index], Status::Incomplete(Lapse::Breach(_)));
        match (self.flaw, self.proof().filter(|_| is_whole)) {
            (Some(flaw), _) => flaw.standing(),
            _ if self.counted().any(is_breached) => Standing::Invalid,
            (_, None) => Standing::Incomplete,
            (_, Some(proof)) if proof.with(Finding::Unsupported).next().is_some() => Standing::Unsupported,
            _ => Standing::Complete,
        }
    }

    pub(crate) fn flaw(&self) -> Option<Flaw> {
        self.flaw
    }

    pub(crate) fn proof(&self) -> Option<&Proof> {
        self.grounds.proof.as_deref()
    }

    pub(crate) fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }

    pub(crate) fn binding(&self) -> Option<&Binding> {
        self.grounds.binding()
    }

    pub(crate) fn counts(&self) -> Counts {
        self.counted().map(|id| self.status(id)).collect()
    }

    /// The cases that make the counts.
    pub(crate) fn counted(&self) -> impl Iterator<Item = CaseId> {
        cases::of_kind(self.plan(), Kind::Counted)
    }

    /// A `node-json-rpc-v1` run reads as if it had stopped at the first case that did not pass.
    pub(crate) fn status(&self, id: CaseId) -> Status {
        let group = &self.candidate[id.group];
        let is_past_the_stop = self.plan().protocol == Protocol::JsonRpc
            && group[..id.index].iter().any(|&status| status != Status::Passed);
        if is_past_the_stop { Status::NotRun } else { group[id.index] }
    }

    /// Whether the case was asked, and did not pass.
    pub(crate) fn missed(&self, id: CaseId) -> bool {
        !matches!(self.candidate[id.group][id.index], Status::Passed | Status::NotRun)
    }

    /// Whether the case was completed, and did not pass.
    pub(crate) fn is_wrong(&self, id: CaseId) -> bool {
        matches!(self.status(id), Status::Failed(_))
    }

    /// Whether the case failed on an expectation that a reference gave. Expected calls are always written ones.
    pub(crate) fn differs_from_reference(&self, id: CaseId) -> bool {
        self.is_wrong(id) && id.is_supplied(self.plan()) && self.status(id) != Status::Failed(Wrong::Calls)
    }

    /// Why the case's failure cannot make the run red, if it cannot.
    pub(crate) fn doubt(&self, id: CaseId) -> Option<Steadiness> {
        self.doubts.get(&id).copied()
    }

    /// Whether cases have failed, and every one of those failures is in doubt.
    pub(crate) fn has_only_doubts(&self) -> bool {
        !self.doubts.is_empty() && !self.has_standing_failure()
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = &Gaps> {
        self.gaps.values()
    }

    /// `None` where the case was not run on the base.
    pub(crate) fn fails_on_base(&self, id: CaseId) -> Option<bool> {
        let status = self.base.get(&id).filter(|&&status| status != Status::NotRun)?;
        Some(*status != Status::Passed)
    }

    pub(crate) fn failures(&self, exposure: Exposure) -> impl Iterator<Item = (CaseId, &Failure)> {
        let failures = if exposure == Exposure::Public { &self.public_failures } else { &self.hidden_failures };
        failures.iter().map(|(&id, failure)| (id, failure)).filter(|&(id, _)| self.status(id) != Status::NotRun)
    }

    /// A small input on which the candidate fails as it did on this generated case.
    pub(crate) fn counterexample(&self, id: CaseId) -> Option<&(Case, Failure)> {
        self.counterexamples.get(&id)
    }

    pub(crate) fn plan(&self) -> &Plan {
        self.book.plan()
    }

    pub(crate) fn docket(&self) -> &Docket {
        &self.docket
    }

    pub(crate) fn book(&self) -> &Arc<Book> {
        &self.book
    }

    fn has_standing_failure(&self) -> bool {
        self.counted().any(|id| self.is_wrong(id) && self.doubt(id).is_none())
    }

    fn add_gaps(&mut self, more: Gaps) {
        let sum = self.gaps.entry(more.first).or_insert(Gaps { replaced: 0, partly_answered: 0, ..more });
        sum.replaced = sum.replaced.saturating_add(more.replaced);
        sum.partly_answered = sum.partly_answered.saturating_add(more.partly_answered);
    }

    fn end_shard(&mut self) {
        let last = std::mem::take(&mut self.grounds);
        match (last.objection(self.plan().requires_canaries), self.earlier.take()) {
            (Some(fault), _) => self.fail(fault),
            (None, None) => self.earlier = Some(last),
            (None, Some(earlier)) => self.earlier = earlier.joined(last).map_err(|fault| self.fail(fault)).ok(),
        }
    }

    fn supply(&mut self, supplied: &Supplied) {
        if !Arc::make_mut(&mut self.book).supply(supplied) {
            self.fail(Fault::bug("a reference's answer did not fit its case"));
        }
    }

    fn record(&mut self, id: CaseId, exposure: Exposure, assessment: Assessment) {
        let Assessment { status, failure, on_trust, to_judge, .. } = assessment;
        to_judge.into_iter().for_each(|output| self.docket.add(id, output));
        self.on_trust.extend(on_trust.into_iter().map(|assertion| (id, assertion)));
        // The audit has held this exposure against the case's own.
        let is_public = exposure == Exposure::Public;
        self.candidate[id.group][id.index] = status;
        if let Some(failure) = failure {
            let kept = if is_public { &mut self.public_failures } else { &mut self.hidden_failures };
            kept.insert(id, failure);
            if kept.len() > KEPT_FAILURES {
                kept.pop_last();
            }
        }
    }

    /// The first fault is the cause. A failed clean-up after it must still be told, as somebody has to act on it.
    pub(crate) fn fail(&mut self, fault: Fault) {
        match &self.fault {
            None => self.fault = Some(fault),
            Some(_) if fault.reason == Reason::CleanupFailed => self.notes.push(fault.to_string()),
            Some(_) => {}
        }
    }
}
