//! Folds the events of a run into a status for each case, and decides.
//!
//! Every field of [`Tally`] is private to this file. So the code here is all the code that can
//! change what [`Tally::decide`] reads.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::MismatchKind;
use holdout_protocol::error::RunError;
use holdout_protocol::judge::JudgeResponse;
use holdout_protocol::proof::Proof;
use holdout_protocol::question::Visibility;

use super::assess::Assessment;
use super::decision::Decision;
use super::entry::{Content, Entry};
use super::judgement::{JudgedGroup, Judgement};
use super::preconditions::{Preconditions, unchecked};
use super::split_test::SplitTest;
use super::status::{Counts, Status};
use super::test_group::TestGroup;
use crate::audit::Audit;
use crate::cases;
use crate::cases::{CaseId, CaseSet, ResolvedCase};
use crate::changes::Objection;
use crate::details::Details;
use crate::evidence::{Binding, Event, EvidenceFlaw, Role, Steadiness, TestEvent};
use crate::judge::rounds::JudgeResults;
use crate::plan::{GroupKind, Mode, Plan, Protocol};

/// All that is known of a run so far.
pub struct Tally {
    case_set: Arc<CaseSet>,
    mode: Mode,
    audit: Audit,
    /// The first flaw that was found in the evidence.
    flaw: Option<EvidenceFlaw>,
    /// The first error of the run.
    error: Option<RunError>,
    /// Whether the audit has seen the whole run.
    is_closed: bool,
    /// The preconditions of the run, or of the shard whose events are being entered.
    preconditions: Preconditions,
    /// The joined preconditions of the shards before that one.
    earlier_shards: Option<Preconditions>,
    /// The candidate's status in each case, by group and index.
    statuses: Vec<Vec<Status>>,
    /// Differences from a reference that cannot make the run red. They still keep it from green.
    doubts: BTreeMap<CaseId, Steadiness>,
    test_groups: Vec<TestGroup>,
    judge_results: JudgeResults,
    suite_exit: Option<i64>,
    /// What is kept only for reports. This file adds to it and never reads it.
    details: Details,
}

/// Deciding.
impl Tally {
    /// Gives the verdict of the run, with the reason for it.
    pub fn decide(&self) -> Decision {
        // The run itself must be sound and whole.
        if let Some(flaw) = self.flaw {
            return Decision::Errored(flaw.error());
        }
        if let Some(error) = &self.error {
            return Decision::Errored(error.clone());
        }
        if let Some(error) = self.preconditions.objection(self.plan().requires_canaries) {
            return Decision::Errored(error);
        }
        if !self.is_closed {
            return Decision::Errored(unchecked());
        }
        if self.audit.is_partial() {
            let cause =
                "These are a shard's cases, and only the merge of all shards has a verdict.";
            return Decision::Errored(RunError::shards(cause));
        }

        // A suite has only its exit code, and is never verified.
        if self.mode == Mode::Suite {
            return match self.suite_exit {
                Some(code) => Decision::SuiteExited(code),
                None => Decision::Incomplete,
            };
        }

        // Each suite of split tests must be one that wrong code would fail.
        for group in self.counted_test_groups() {
            if let Some(unfit) = group.unfit() {
                return Decision::Errored(unfit.error(self.plan(), group.position));
            }
        }

        // Every counted case must have passed, and every required judge must agree.
        let counts = self.counts();
        let judgement = self.judgement_of_all_cases();
        let objection = self.objection();
        let has_failed_test = self.counted_tests().any(SplitTest::has_confirmed_failure)
            || objection == Some(Objection::OwnTestFailed);
        if self.has_confirmed_failure() || has_failed_test || judgement == Judgement::Fail {
            return Decision::Red;
        }
        let is_failed = |test: &SplitTest| matches!(test.status(), Status::Failed(_));
        if counts.passed < counts.completed || self.counted_tests().any(is_failed) {
            return Decision::InDoubt;
        }
        let have_tests_passed = self.counted_test_groups().all(TestGroup::has_passed);
        if counts.passed != counts.planned || counts.planned == 0 || !have_tests_passed {
            return Decision::Incomplete;
        }
        if judgement != Judgement::Pass {
            return Decision::Withheld;
        }
        match objection {
            None => Decision::Verified,
            Some(Objection::Unapproved) => Decision::Unapproved,
            Some(_) => Decision::Incomplete,
        }
    }

    /// Gives the weightiest objection to the changes that the pull request makes to its tests.
    pub fn objection(&self) -> Option<Objection> {
        let groups = self.counted_test_groups();
        groups.filter_map(|group| group.objection).max()
    }

    /// Sums up the counted cases and the split tests.
    pub fn counts(&self) -> Counts {
        let of_cases = self.counted().map(|id| self.status(id));
        let of_tests = self.counted_test_groups().flat_map(TestGroup::statuses);
        of_cases.chain(of_tests).collect()
    }

    /// Gives the groups of split tests that count towards the verdict.
    pub fn counted_test_groups(&self) -> impl Iterator<Item = &TestGroup> {
        self.test_groups.iter().filter(|group| !group.is_pending)
    }

    /// Gives the tests of those groups, whether they are split or not.
    pub fn counted_tests(&self) -> impl Iterator<Item = &SplitTest> {
        self.counted_test_groups().flat_map(TestGroup::tests)
    }

    /// Gives the cases that count towards the verdict.
    pub fn counted(&self) -> impl Iterator<Item = CaseId> {
        cases::of_kind(self.plan(), GroupKind::Counted)
    }

    /// Gives the candidate's status in a case. A `node-json-rpc-v1` run reads as if it had stopped
    /// at the first case that did not pass.
    pub fn status(&self, id: CaseId) -> Status {
        if self.plan().protocol == Protocol::JsonRpc {
            let earlier = &self.statuses[id.group][..id.index];
            if earlier.iter().any(|&status| status != Status::Passed) {
                return Status::NotRun;
            }
        }
        self.entered_status(id)
    }

    /// Tells whether the case was completed, and did not pass.
    pub fn is_wrong(&self, id: CaseId) -> bool {
        matches!(self.status(id), Status::Failed(_))
    }

    /// Tells whether the case failed on an expectation that a reference gave. Wrong tool calls and a
    /// step's written checks are no such failure, because those always come from the plan.
    pub fn differs_from_reference(&self, id: CaseId) -> bool {
        let is_of_plan = matches!(
            self.status(id),
            Status::Failed(MismatchKind::Calls | MismatchKind::Response)
        );
        self.is_wrong(id) && id.needs_reference(self.plan()) && !is_of_plan
    }

    /// Gives the reason why the case's failure cannot make the run red, if there is one.
    pub fn doubt(&self, id: CaseId) -> Option<Steadiness> {
        self.doubts.get(&id).copied()
    }

    /// Gives the worst judgement of any case, public or hidden, in the groups that require a judge.
    pub fn judgement_of_all_cases(&self) -> Judgement {
        self.judgement(Visibility::Hidden)
    }

    /// Gives the worst judgement in all groups that require a judge. Only the cases that are at
    /// most as hidden as `up_to` count, so `Hidden` takes in every case.
    pub fn judgement(&self, up_to: Visibility) -> Judgement {
        let mut worst = Judgement::Pass;
        for (group, judge) in self.plan().judges() {
            if !judge.required {
                continue;
            }
            for (_, judgement) in self.judged_group(group, up_to).cases {
                worst = worst.max(judgement);
            }
        }
        worst
    }

    /// Judges those cases of one group that are at most as hidden as `up_to`.
    pub fn judged_group(&self, group: usize, up_to: Visibility) -> JudgedGroup<'_> {
        let plan = self.plan();
        let judge = plan.groups[group].judge.as_ref();
        let rounds = judge.map_or(0, |judge| judge.rounds);
        let cases: Vec<_> = cases::of_group(plan, group)
            .filter(|id| id.visibility(plan) <= up_to)
            .map(|id| (id, self.status(id)))
            .collect();
        JudgedGroup::of(&cases, rounds, &self.judge_results)
    }

    /// Tells whether a counted case has failed, and that failure is not in doubt.
    pub(crate) fn has_confirmed_failure(&self) -> bool {
        self.counted()
            .any(|id| self.is_wrong(id) && self.doubt(id).is_none())
    }
}

/// Entering events. These are the only methods that change a tally.
impl Tally {
    pub fn new(plan: Arc<Plan>, mode: Mode) -> Self {
        let groups = plan.groups.iter();
        let statuses = groups.map(|group| vec![Status::NotRun; group.size()]);
        let test_groups = plan
            .split_tests()
            .map(|(group, tests)| TestGroup::new(group, plan.groups[group].pending, tests));
        Self {
            statuses: statuses.collect(),
            test_groups: test_groups.collect(),
            case_set: Arc::new(CaseSet::new(plan)),
            mode,
            audit: Audit::default(),
            flaw: None,
            error: None,
            is_closed: false,
            preconditions: Preconditions::default(),
            earlier_shards: None,
            doubts: BTreeMap::new(),
            judge_results: JudgeResults::default(),
            suite_exit: None,
            details: Details::new(mode),
        }
    }

    /// Has an event audited and, if it has no flaw, takes it in. `at` is the host's time.
    pub fn enter(&mut self, entry: Entry, at: Duration) {
        let was_in_shard = self.audit.is_partial();
        if let Err(flaw) = self.audit.see(&self.case_set, entry.audited, at) {
            self.reject(flaw);
            return;
        }
        match entry.content {
            Content::Assessed {
                role,
                id,
                visibility,
                assessment,
            } => match role {
                Role::Candidate => self.enter_candidate_case(id, visibility, assessment),
                Role::Base => self.enter_base_case(id, assessment.status),
            },
            Content::Resolved(resolved) => self.enter_resolved_case(resolved),
            Content::Shrunk(Some(found)) => self.details.add_counterexample(*found),
            Content::Shrunk(None) => {}
            Content::Other(Event::Shard(_)) if was_in_shard => self.end_shard(),
            Content::Other(event) => self.enter_event(event),
        }
    }

    /// Says that all events have been entered. There is no verdict before this.
    pub fn close(&mut self) {
        self.is_closed = true;
        if self.mode == Mode::Oracle
            && let Err(flaw) = self.audit.finish(&self.case_set)
        {
            self.reject(flaw);
        }
    }

    /// Notes a flaw in the evidence. The first flaw stands, and nothing can clear it.
    pub fn reject(&mut self, flaw: EvidenceFlaw) {
        self.flaw.get_or_insert(flaw);
    }

    /// Notes an error of the run. The first error is the cause, and nothing can clear it.
    pub fn fail(&mut self, error: RunError) {
        if self.error.is_none() {
            self.error = Some(error);
        } else {
            self.details.add_later_error(&error);
        }
    }

    fn enter_candidate_case(&mut self, id: CaseId, visibility: Visibility, assessment: Assessment) {
        self.statuses[id.group][id.index] = assessment.status;
        if let Some(output) = assessment.to_judge {
            self.judge_results.add_output(id, output);
        }
        self.details.add_on_trust(id, assessment.on_trust);
        if let Some(failure) = assessment.failure {
            // The audit has checked that the container's visibility is the case's own.
            self.details.add_failure(id, visibility, failure);
        }
    }

    /// What the base answers is only reported, and decides nothing.
    fn enter_base_case(&mut self, id: CaseId, status: Status) {
        if status != Status::NotRun {
            let has_failed = status != Status::Passed;
            self.details.add_base_result(id, has_failed);
        }
    }

    fn enter_resolved_case(&mut self, resolved: Option<ResolvedCase>) {
        let was_added = match resolved {
            Some(resolved) => Arc::make_mut(&mut self.case_set).add(resolved),
            None => false,
        };
        if !was_added {
            self.fail(RunError::bug("a reference's answer did not fit its case"));
        }
    }

    /// Takes in an event that holds no answer.
    fn enter_event(&mut self, event: Event) {
        match event {
            Event::Bound(binding) => {
                self.preconditions.binding = Some(binding);
                self.test_groups
                    .iter_mut()
                    .for_each(TestGroup::await_sorting);
            }
            Event::Tests { group, event } => self.enter_test_event(group, event),
            Event::Proved(proof) => self.preconditions.proof = Some(proof),
            Event::SourceUnchanged => self.preconditions.source_unchanged = true,
            Event::CleanedUp => self.preconditions.cleaned_up = true,
            Event::Merged { base } => self.enter_merge(base),
            Event::Rechecked { cases, finding } => self.enter_recheck(cases, finding),
            Event::JudgeResponded {
                id,
                round,
                salt,
                response,
            } => self.enter_judge_response(id, round, &salt, response),
            Event::SuiteExited(code) => self.suite_exit = Some(code),
            Event::Failed(error) => self.fail(error),
            event => self.details.add_event(event),
        }
    }

    fn enter_test_event(&mut self, position: usize, event: TestEvent) {
        let mut groups = self.test_groups.iter_mut();
        let Some(group) = groups.find(|group| group.position == position) else {
            return self.reject(EvidenceFlaw::ForeignCase);
        };
        match group.enter(&event) {
            Ok(()) => self.details.add_test_event(group, event),
            Err(flaw) => self.reject(flaw),
        }
    }

    /// Puts failures in doubt, unless they were steady. Only a difference from a reference can be
    /// in doubt.
    fn enter_recheck(&mut self, cases: Vec<CaseId>, finding: Steadiness) {
        if !cases.iter().all(|&id| self.differs_from_reference(id)) {
            self.reject(EvidenceFlaw::ForeignCase);
        } else if finding != Steadiness::Steady {
            for id in cases {
                self.doubts.insert(id, finding);
            }
        }
    }

    fn enter_judge_response(
        &mut self,
        id: CaseId,
        round: usize,
        salt: &str,
        response: JudgeResponse,
    ) {
        let plan = self.case_set.plan();
        let results = &mut self.judge_results;
        if let Err(flaw) = results.add_response(plan, id, round, salt, &response) {
            self.reject(flaw);
        }
        if let Some(leftovers) = response.leftovers {
            self.details.add_note(leftovers);
        }
    }

    /// Makes the joined preconditions of all shards those of the run. The merge's own `base` counts
    /// only where the shards had none.
    fn enter_merge(&mut self, base: Option<String>) {
        self.end_shard();
        self.preconditions = self.earlier_shards.take().unwrap_or_default();
        if let Some(binding) = &mut self.preconditions.binding
            && binding.base.is_none()
        {
            binding.base = base;
        }
    }

    /// Checks the preconditions of the shard that has just ended, and joins them to those of the
    /// shards before it. The next shard starts with none.
    fn end_shard(&mut self) {
        let ended = std::mem::take(&mut self.preconditions);
        let earlier = self.earlier_shards.take();
        if let Some(error) = ended.objection(self.plan().requires_canaries) {
            self.fail(error);
            return;
        }
        let joined = match earlier {
            Some(earlier) => earlier.joined(ended),
            None => Ok(ended),
        };
        match joined {
            Ok(joined) => self.earlier_shards = Some(joined),
            Err(error) => self.fail(error),
        }
    }
}

/// Reading the fields.
impl Tally {
    pub fn plan(&self) -> &Plan {
        self.case_set.plan()
    }

    pub fn case_set(&self) -> &Arc<CaseSet> {
        &self.case_set
    }

    pub fn flaw(&self) -> Option<EvidenceFlaw> {
        self.flaw
    }

    pub fn error(&self) -> Option<&RunError> {
        self.error.as_ref()
    }

    pub fn proof(&self) -> Option<&Proof> {
        self.preconditions.proof.as_deref()
    }

    /// Gives what the run is about, but only if the source did not change and the engine is clean.
    pub fn binding(&self) -> Option<&Binding> {
        self.preconditions.confirmed_binding()
    }

    /// Gives all groups of split tests, the pending ones included.
    pub fn test_groups(&self) -> &[TestGroup] {
        &self.test_groups
    }

    pub fn judge_results(&self) -> &JudgeResults {
        &self.judge_results
    }

    pub fn details(&self) -> &Details {
        &self.details
    }

    /// Gives the status that the case was entered with, whatever became of the cases before it.
    pub(crate) fn entered_status(&self, id: CaseId) -> Status {
        self.statuses[id.group][id.index]
    }

    pub(crate) fn has_doubts(&self) -> bool {
        !self.doubts.is_empty()
    }
}
