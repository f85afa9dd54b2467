//! Folds a run's events into a status for each case, and decides.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{Assertion, MismatchKind, NoAnswer};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::{CanaryResult, Proof};
use holdout_protocol::question::Visibility;

use super::assess::{Assessment, Failure};
use super::entry::{Digested, Entry};
use super::preconditions::{Preconditions, unchecked};
use super::{Counts, Decision, Status};
use crate::cases;
use crate::cases::{CaseId, CaseSet, ResolvedCase};
use crate::evidence::{
    Audit, Binding, Event, EvidenceFlaw, EvidenceStatus, Gaps, Log, Role, Steadiness,
};
use crate::judge::results::{JudgeResults, Judgement};
use crate::plan::{Case, GroupKind, Mode, Plan, Protocol};

/// How many failures of each exposure are kept whole. The first in the plan win, so that runs agree.
const KEPT_FAILURES: usize = 50;

pub struct Tally {
    case_set: Arc<CaseSet>,
    pub mode: Mode,
    audit: Audit,
    flaw: Option<EvidenceFlaw>,
    /// Whether the audit has seen the whole run.
    is_closed: bool,
    preconditions: Preconditions,
    /// Those of the shards before the one in hand, together.
    earlier: Option<Preconditions>,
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
    judge_results: JudgeResults,
    error: Option<RunError>,
    pub base_compared: bool,
    pub build_failed: bool,
    pub load_failed: bool,
    pub budget_spent: bool,
    pub notes: Vec<String>,
    pub logs: Vec<Log>,
    /// What a record has too little of to be decided again.
    pub on_trust: Vec<(CaseId, Assertion)>,
}

impl Tally {
    pub fn new(plan: Arc<Plan>, mode: Mode) -> Self {
        Self {
            mode,
            audit: Audit::default(),
            flaw: None,
            is_closed: false,
            preconditions: Preconditions::default(),
            earlier: None,
            suite_exit: None,
            candidate: plan
                .groups
                .iter()
                .map(|group| vec![Status::NotRun; group.size()])
                .collect(),
            case_set: Arc::new(CaseSet::new(plan)),
            counterexamples: BTreeMap::new(),
            base: BTreeMap::new(),
            doubts: BTreeMap::new(),
            gaps: BTreeMap::new(),
            public_failures: BTreeMap::new(),
            hidden_failures: BTreeMap::new(),
            judge_results: JudgeResults::default(),
            error: None,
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
    pub fn enter(&mut self, Entry(mark, entry): Entry, at: Duration) {
        let is_in_shard = self.audit.is_partial();
        if let Err(flaw) = self.audit.see(&self.case_set, mark, at) {
            return self.reject(flaw);
        }
        match entry {
            Digested::Other(Event::Shard(_)) if is_in_shard => self.end_shard(),
            Digested::Assessed {
                role: Role::Base,
                id,
                assessment,
                ..
            } => {
                self.base.insert(id, assessment.status);
            }
            Digested::Assessed {
                id,
                visibility,
                assessment,
                ..
            } => self.record(id, visibility, assessment),
            Digested::Shrunk(id, found) => {
                self.counterexamples.extend(found.map(|found| (id, *found)))
            }
            Digested::Resolved(resolved) => self.add_case(resolved),
            Digested::Other(event) => self.note(event),
        }
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Stage(_)
            | Event::Shard(_)
            | Event::Asked { .. }
            | Event::ReferenceAnswered(_)
            | Event::Shrunk { .. }
            | Event::StoppedEarly => {}
            Event::Merged { base } => {
                self.end_shard();
                self.preconditions = self.earlier.take().unwrap_or_default();
                if let Some(binding) = &mut self.preconditions.binding {
                    binding.base = binding.base.take().or(base);
                }
            }
            Event::Proved(proof) => self.preconditions.proof = Some(proof),
            Event::SuiteExited(code) => self.suite_exit = Some(code),

            Event::Gaps(gaps) => self.add_gaps(gaps),
            Event::Rechecked { cases, .. }
                if !cases.iter().all(|&id| self.differs_from_reference(id)) =>
            {
                self.reject(EvidenceFlaw::ForeignCase);
            }
            Event::Rechecked {
                finding: Steadiness::Steady,
                ..
            } => {}
            Event::Rechecked { cases, finding } => self
                .doubts
                .extend(cases.into_iter().map(|id| (id, finding))),
            Event::JudgeResponded {
                id,
                round,
                salt,
                response,
            } => {
                let judged_rounds = self.judge_results.add_response(
                    self.case_set.plan(),
                    (id, round),
                    &salt,
                    &response,
                );
                judged_rounds.unwrap_or_else(|flaw| self.reject(flaw));
                response
                    .leftovers
                    .into_iter()
                    .for_each(|note| self.note(Event::Note(note)));
            }
            Event::Bound(binding) => self.preconditions.binding = Some(binding),
            Event::Note(note) if self.notes.contains(&note) => {}
            Event::Note(note) => self.notes.push(note),
            Event::Log(log)
                if self
                    .logs
                    .iter()
                    .any(|known| known.title == log.title && known.text == log.text) => {}
            Event::Log(log) => self.logs.push(log),
            Event::BuildFailed => self.build_failed = true,
            Event::LoadFailed => self.load_failed = true,
            Event::BudgetSpent => self.budget_spent = true,
            Event::BaseCompared => self.base_compared = true,
            Event::SourceUnchanged => self.preconditions.source_unchanged = true,
            Event::CleanedUp => self.preconditions.cleaned_up = true,
            Event::Failed(error) => self.fail(error),
        }
    }

    /// There is no verdict before this.
    pub fn close(&mut self) {
        self.is_closed = true;
        if let (Mode::Oracle, Err(flaw)) = (self.mode, self.audit.finish(&self.case_set)) {
            self.reject(flaw);
        }
    }

    pub fn reject(&mut self, flaw: EvidenceFlaw) {
        self.flaw.get_or_insert(flaw);
    }

    pub fn decide(&self) -> Decision {
        let Counts {
            planned,
            completed,
            passed,
        } = self.counts();
        let judgement = self.judgement(Visibility::Hidden);
        let objection = || self.preconditions.objection(self.plan().requires_canaries);
        if let Some(error) = self
            .flaw
            .map(EvidenceFlaw::error)
            .or(self.error.clone())
            .or_else(objection)
        {
            Decision::Errored(error)
        } else if !self.is_closed {
            Decision::Errored(unchecked())
        } else if self.audit.is_partial() {
            Decision::Errored(RunError::shards(
                "These are a shard's cases, and only the merge of all shards has a verdict.",
            ))
        } else if self.mode == Mode::Suite {
            self.suite_exit
                .map_or(Decision::Incomplete, Decision::SuiteExited)
        } else if self.has_confirmed_failure() || judgement == Judgement::Fail {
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

    pub fn evidence_status(&self) -> EvidenceStatus {
        let is_whole = !matches!(self.decide(), Decision::Errored(_))
            && self
                .counted()
                .all(|id| self.candidate[id.group][id.index] != Status::NotRun);
        let is_breached = |id: CaseId| {
            matches!(
                self.candidate[id.group][id.index],
                Status::Incomplete(NoAnswer::Breach(_))
            )
        };
        match (self.flaw, self.proof().filter(|_| is_whole)) {
            (Some(flaw), _) => flaw.evidence_status(),
            _ if self.counted().any(is_breached) => EvidenceStatus::Invalid,
            (_, None) => EvidenceStatus::Incomplete,
            (_, Some(proof)) if proof.with(CanaryResult::Unsupported).next().is_some() => {
                EvidenceStatus::Unsupported
            }
            _ => EvidenceStatus::Complete,
        }
    }

    pub fn flaw(&self) -> Option<EvidenceFlaw> {
        self.flaw
    }

    pub fn proof(&self) -> Option<&Proof> {
        self.preconditions.proof.as_deref()
    }

    pub fn error(&self) -> Option<&RunError> {
        self.error.as_ref()
    }

    pub fn binding(&self) -> Option<&Binding> {
        self.preconditions.binding()
    }

    pub fn counts(&self) -> Counts {
        self.counted().map(|id| self.status(id)).collect()
    }

    /// The cases that make the counts.
    pub fn counted(&self) -> impl Iterator<Item = CaseId> {
        cases::of_kind(self.plan(), GroupKind::Counted)
    }

    /// A `node-json-rpc-v1` run reads as if it had stopped at the first case that did not pass.
    pub fn status(&self, id: CaseId) -> Status {
        let group = &self.candidate[id.group];
        let is_past_the_stop = self.plan().protocol == Protocol::JsonRpc
            && group[..id.index]
                .iter()
                .any(|&status| status != Status::Passed);
        if is_past_the_stop {
            Status::NotRun
        } else {
            group[id.index]
        }
    }

    /// Whether the case was asked, and did not pass.
    pub fn missed(&self, id: CaseId) -> bool {
        !matches!(
            self.candidate[id.group][id.index],
            Status::Passed | Status::NotRun
        )
    }

    /// Whether the case was completed, and did not pass.
    pub fn is_wrong(&self, id: CaseId) -> bool {
        matches!(self.status(id), Status::Failed(_))
    }

    /// Whether the case failed on an expectation that a reference gave. Expected calls are always written ones.
    pub fn differs_from_reference(&self, id: CaseId) -> bool {
        self.is_wrong(id)
            && id.needs_reference(self.plan())
            && self.status(id) != Status::Failed(MismatchKind::Calls)
    }

    /// Why the case's failure cannot make the run red, if it cannot.
    pub fn doubt(&self, id: CaseId) -> Option<Steadiness> {
        self.doubts.get(&id).copied()
    }

    /// Whether cases have failed, and every one of those failures is in doubt.
    pub fn has_only_doubts(&self) -> bool {
        !self.doubts.is_empty() && !self.has_confirmed_failure()
    }

    pub fn gaps(&self) -> impl Iterator<Item = &Gaps> {
        self.gaps.values()
    }

    /// `None` where the case was not run on the base.
    pub fn fails_on_base(&self, id: CaseId) -> Option<bool> {
        let status = self
            .base
            .get(&id)
            .filter(|&&status| status != Status::NotRun)?;
        Some(*status != Status::Passed)
    }

    pub fn failures(&self, visibility: Visibility) -> impl Iterator<Item = (CaseId, &Failure)> {
        let failures = if visibility == Visibility::Public {
            &self.public_failures
        } else {
            &self.hidden_failures
        };
        failures
            .iter()
            .map(|(&id, failure)| (id, failure))
            .filter(|&(id, _)| self.status(id) != Status::NotRun)
    }

    /// A small input on which the candidate fails as it did on this generated case.
    pub fn counterexample(&self, id: CaseId) -> Option<&(Case, Failure)> {
        self.counterexamples.get(&id)
    }

    pub fn plan(&self) -> &Plan {
        self.case_set.plan()
    }

    pub fn judge_results(&self) -> &JudgeResults {
        &self.judge_results
    }

    pub fn case_set(&self) -> &Arc<CaseSet> {
        &self.case_set
    }

    fn has_confirmed_failure(&self) -> bool {
        self.counted()
            .any(|id| self.is_wrong(id) && self.doubt(id).is_none())
    }

    fn add_gaps(&mut self, more: Gaps) {
        let sum = self.gaps.entry(more.first).or_insert(Gaps {
            replaced: 0,
            partly_answered: 0,
            ..more
        });
        sum.replaced = sum.replaced.saturating_add(more.replaced);
        sum.partly_answered = sum.partly_answered.saturating_add(more.partly_answered);
    }

    fn end_shard(&mut self) {
        let last = std::mem::take(&mut self.preconditions);
        match (
            last.objection(self.plan().requires_canaries),
            self.earlier.take(),
        ) {
            (Some(error), _) => self.fail(error),
            (None, None) => self.earlier = Some(last),
            (None, Some(earlier)) => {
                self.earlier = earlier.joined(last).map_err(|error| self.fail(error)).ok()
            }
        }
    }

    fn add_case(&mut self, resolved: Option<ResolvedCase>) {
        let was_added =
            resolved.is_some_and(|resolved| Arc::make_mut(&mut self.case_set).add(resolved));
        if !was_added {
            self.fail(RunError::bug("a reference's answer did not fit its case"));
        }
    }

    fn record(&mut self, id: CaseId, visibility: Visibility, assessment: Assessment) {
        let Assessment {
            status,
            failure,
            on_trust,
            to_judge,
            ..
        } = assessment;
        to_judge
            .into_iter()
            .for_each(|output| self.judge_results.add(id, output));
        self.on_trust
            .extend(on_trust.into_iter().map(|assertion| (id, assertion)));
        // The audit has held this exposure against the case's own.
        let is_public = visibility == Visibility::Public;
        self.candidate[id.group][id.index] = status;
        if let Some(failure) = failure {
            let kept = if is_public {
                &mut self.public_failures
            } else {
                &mut self.hidden_failures
            };
            kept.insert(id, failure);
            if kept.len() > KEPT_FAILURES {
                kept.pop_last();
            }
        }
    }

    /// The first fault is the cause. A failed clean-up after it must still be told, as somebody has to act on it.
    pub fn fail(&mut self, error: RunError) {
        match &self.error {
            None => self.error = Some(error),
            Some(_) if error.reason == Reason::CleanupFailed => self.notes.push(error.to_string()),
            Some(_) => {}
        }
    }
}
