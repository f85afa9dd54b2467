//! Tells reports what became of a run and of its cases. The verdict depends on none of this.

use holdout_protocol::answer::NoAnswer;
use holdout_protocol::proof::CanaryResult;
use holdout_protocol::question::Visibility;

use crate::cases::CaseId;
use crate::changes::OwnTestKind;
use crate::evidence::{EvidenceStatus, Gaps};
use crate::failure::Failure;
use crate::plan::Case;
use crate::verdict::{Decision, Status, Tally, TestGroup};

impl Tally {
    /// Tells how far the evidence bears a verdict, whatever the answers were.
    pub fn evidence_status(&self) -> EvidenceStatus {
        if let Some(flaw) = self.flaw() {
            return flaw.evidence_status();
        }
        let statuses = || self.counted().map(|id| self.entered_status(id));
        if statuses().any(|status| matches!(status, Status::Incomplete(NoAnswer::Breach(_)))) {
            return EvidenceStatus::Invalid;
        }
        let has_error = matches!(self.decide(), Decision::Errored(_));
        let lacks_tests = self.counted_test_groups().any(|group| !group.is_sorted())
            || self
                .counted_tests()
                .any(|test| test.status() == Status::NotRun);
        if has_error || lacks_tests || statuses().any(|status| status == Status::NotRun) {
            return EvidenceStatus::Incomplete;
        }
        let Some(proof) = self.proof() else {
            return EvidenceStatus::Incomplete;
        };
        if proof.with(CanaryResult::Unsupported).next().is_some() {
            return EvidenceStatus::Unsupported;
        }
        EvidenceStatus::Complete
    }

    /// Gives the split tests of the group at this position of the plan, if it has such tests.
    pub fn test_group(&self, position: usize) -> Option<&TestGroup> {
        let mut groups = self.test_groups().iter();
        groups.find(|group| group.position == position)
    }

    /// Counts the pull request's own tests that failed, in the group at this position.
    pub fn own_failures(&self, position: usize) -> usize {
        let reviews = self.details().reviews.iter();
        reviews
            .filter(|(group, _)| *group == position)
            .flat_map(|(_, review)| &review.own)
            .filter(|test| test.kind == OwnTestKind::Failed)
            .count()
    }

    /// Tells whether the case was asked, and did not pass.
    pub fn did_not_pass(&self, id: CaseId) -> bool {
        !matches!(self.entered_status(id), Status::Passed | Status::NotRun)
    }

    /// Tells whether cases have failed, and every one of those failures is in doubt.
    pub fn has_only_doubts(&self) -> bool {
        self.has_doubts() && !self.has_confirmed_failure()
    }

    /// Gives the failures that were kept of the cases with this visibility, in the plan's order.
    pub fn failures(&self, visibility: Visibility) -> impl Iterator<Item = (CaseId, &Failure)> {
        self.details()
            .kept_failures(visibility)
            .iter()
            .map(|(&id, failure)| (id, failure))
            .filter(|&(id, _)| self.status(id) != Status::NotRun)
    }

    /// Gives a small input on which the candidate fails as it did on this generated case.
    pub fn counterexample(&self, id: CaseId) -> Option<&(Case, Failure)> {
        self.details().counterexamples.get(&id)
    }

    /// Tells whether the case failed on the base. Gives `None` where it was not run there.
    pub fn fails_on_base(&self, id: CaseId) -> Option<bool> {
        self.details().fails_on_base.get(&id).copied()
    }

    pub fn gaps(&self) -> impl Iterator<Item = &Gaps> {
        self.details().gaps.values()
    }
}
