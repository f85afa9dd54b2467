//! Applies the plan's `show` to a run's results.
//!
//! A public case may be part of anything. A hidden case may be part of the run's counts under
//! `show: counts`, and of a group's counts and causes under `show: groups`.

use std::collections::BTreeMap;

use holdout_protocol::question::Visibility;
use holdout_protocol::text::one_line;

use crate::cases;
use crate::cases::CaseId;
use crate::plan::{GroupKind, Reference, Show};
use crate::report::approval::Approval;
use crate::report::base::BaseView;
use crate::report::cause::Cause;
use crate::report::naming::label;
use crate::verdict::{Counts, Decision, Sort, Status, Tally, TestGroup};

/// The sums of one compared group.
pub struct GroupView {
    pub name: String,
    pub pending: bool,
    pub counts: Counts,
    /// How many cases did not pass, for each cause.
    pub causes: BTreeMap<Cause, usize>,
    /// How many tests that run only in process failed or hung. They are no part of `counts`.
    pub in_process_failures: usize,
    /// How many of the pull request's own tests failed. They are no part of `counts` either.
    pub own_failures: usize,
    /// Whether the group has split tests on which no verdict can rest.
    pub is_unfit: bool,
}

/// How one public case ended.
pub struct CaseView {
    pub group: String,
    pub label: String,
    pub pending: bool,
    /// Why the case did not pass, or `None` if it did.
    pub cause: Option<Cause>,
}

/// A run's results, with methods that give only what the public may see of them.
#[derive(Clone, Copy)]
pub(super) struct Disclosure<'a> {
    pub(super) tally: &'a Tally,
}

impl Disclosure<'_> {
    pub(super) fn is_public(self, id: CaseId) -> bool {
        id.is_public(self.tally.plan())
    }

    /// Tells whether the case may be part of a sum that needs this setting of `show`.
    pub(super) fn may_sum(self, id: CaseId, needed: Show) -> bool {
        self.is_public(id) || self.tally.plan().show >= needed
    }

    /// Gives the counts of the whole run. A verified run has them under any `show`, because they
    /// follow from its verdict.
    pub(super) fn run_counts(self, decision: &Decision) -> Option<Counts> {
        if *decision == Decision::Verified {
            return Some(self.tally.counts());
        }
        self.counts_with_tests(self.tally.counted(), |group| !group.is_pending)
    }

    pub(super) fn hidden_counts(self) -> Option<Counts> {
        let is_wanted =
            |group: &TestGroup| !group.is_pending && group.visibility == Visibility::Hidden;
        self.counts_with_tests(self.hidden_cases(), is_wanted)
            .filter(|counts| counts.planned > 0)
    }

    pub(super) fn pending_counts(self) -> Option<Counts> {
        let cases = cases::of_kind(self.tally.plan(), GroupKind::Pending);
        self.counts_with_tests(cases, |group| group.is_pending)
            .filter(|counts| counts.planned > 0)
    }

    /// Counts the causes for which cases did not pass. It leaves out the cases whose cause `show`
    /// hides.
    pub(super) fn causes(self, ids: impl Iterator<Item = CaseId>) -> BTreeMap<Cause, usize> {
        let mut causes = BTreeMap::new();
        for id in ids {
            if self.may_sum(id, Show::Groups)
                && let Some(cause) = Cause::of(self.tally.status(id))
            {
                *causes.entry(cause).or_default() += 1;
            }
        }
        causes
    }

    /// Lists the compared groups whose own counts may be shown.
    pub(super) fn groups(self) -> Vec<GroupView> {
        let plan = self.tally.plan();
        let mut views = Vec::new();
        for (position, group) in plan.groups.iter().enumerate() {
            let ids = cases::of_group(plan, position);
            if let Some(tests) = self.tally.test_group(position) {
                views.extend(self.group_of_tests(tests));
            } else if group.judge.is_none() && ids.clone().all(|id| self.may_sum(id, Show::Groups))
            {
                views.push(GroupView {
                    name: one_line(&group.name),
                    pending: group.pending,
                    counts: ids.clone().map(|id| self.tally.status(id)).collect(),
                    causes: self.causes(ids),
                    in_process_failures: 0,
                    own_failures: 0,
                    is_unfit: false,
                });
            }
        }
        views
    }

    /// Lists the public cases of the compared groups.
    pub(super) fn public_cases(self) -> Vec<CaseView> {
        let plan = self.tally.plan();
        let mut views = Vec::new();
        for id in cases::all(plan) {
            let group = &plan.groups[id.group];
            if group.judge.is_none() && self.is_public(id) {
                views.push(CaseView {
                    group: one_line(&group.name),
                    label: label(plan, id),
                    pending: group.pending,
                    cause: Cause::of(self.tally.status(id)),
                });
            }
        }
        for tests in self.tally.test_groups() {
            if tests.visibility == Visibility::Public {
                views.extend(self.cases_of_tests(tests));
            }
        }
        views
    }

    /// Says how the base does where the candidate did not pass. Gives `None` if the base was not
    /// compared, or if there is nothing that may be said.
    pub(super) fn base(self) -> Option<BaseView> {
        let tally = self.tally;
        if !tally.details().base_compared {
            return None;
        }
        let fails_on_base: Vec<bool> = tally
            .counted()
            .filter(|&id| tally.did_not_pass(id) && self.may_sum(id, Show::Groups))
            .filter_map(|id| tally.fails_on_base(id))
            .collect();
        let mut view = BaseView {
            failures: fails_on_base.len(),
            also_failing: fails_on_base.iter().filter(|&&fails| fails).count(),
            hidden_failing: None,
            is_of_public_cases: false,
            hidden_failures: self.hidden_failures_in_counts(),
        };
        match tally.plan().show {
            // Whether a hidden case failed is not told, so the wording must not depend on it.
            Show::Verdict => view.is_of_public_cases = self.hidden_cases().next().is_some(),
            Show::Counts if self.hidden_cases().any(|id| tally.did_not_pass(id)) => {
                view.is_of_public_cases = true;
                view.hidden_failing = self.hidden_failing_on_base();
            }
            Show::Counts | Show::Groups => {}
        }
        if view.failures == 0 && view.hidden_failing.is_none() {
            return None;
        }
        Some(view)
    }

    /// Offers an approval for a red run in which a wrong answer may be a difference from a commit
    /// that serves as a reference.
    ///
    /// For hidden cases it goes only by the plan and the sums. So the offer does not tell whether
    /// the hidden case that failed has a reference.
    pub(super) fn approval(self, decision: &Decision) -> Option<Approval> {
        let tally = self.tally;
        let plan = tally.plan();
        if *decision != Decision::Red {
            return None;
        }
        let hides_failure = self.may_hide_wrong_answer();
        let may_differ_from_commit = tally
            .counted()
            .any(|id| self.expects_answer_of_commit(id) && self.may_be_wrong(id, hides_failure));
        if !may_differ_from_commit {
            return None;
        }
        Some(Approval {
            commit: tally.binding()?.head.clone(),
            is_plan_sealed: !plan.keys().is_empty(),
        })
    }

    /// Tells whether a hidden case may have a wrong answer, for all that the public can see.
    pub(super) fn may_hide_wrong_answer(self) -> bool {
        let tally = self.tally;
        tally.plan().show == Show::Verdict || self.hidden_cases().any(|id| tally.is_wrong(id))
    }

    /// Tells whether this case may have a wrong answer, for all that the public can see.
    pub(super) fn may_be_wrong(self, id: CaseId, may_hide_wrong_answer: bool) -> bool {
        if self.is_public(id) {
            self.tally.is_wrong(id) && self.tally.doubt(id).is_none()
        } else {
            may_hide_wrong_answer
        }
    }

    /// Sums the cases up. Gives `None` if `show` keeps any one of them out of the counts.
    fn counts(self, ids: impl Iterator<Item = CaseId>) -> Option<Counts> {
        let shown_status = |id| {
            self.may_sum(id, Show::Counts)
                .then(|| self.tally.status(id))
        };
        ids.map(shown_status).collect()
    }

    /// Sums up the cases, and the split tests of the groups that `is_wanted` picks. Gives `None` if
    /// `show` keeps any of them out of the counts.
    fn counts_with_tests(
        self,
        ids: impl Iterator<Item = CaseId>,
        is_wanted: impl Fn(&TestGroup) -> bool,
    ) -> Option<Counts> {
        let mut counts = self.counts(ids)?;
        for group in self
            .tally
            .test_groups()
            .iter()
            .filter(|group| is_wanted(group))
        {
            if !self.may_sum_tests(group, Show::Counts) {
                return None;
            }
            let of_group: Counts = group.statuses().collect();
            counts.planned += of_group.planned;
            counts.completed += of_group.completed;
            counts.passed += of_group.passed;
        }
        Some(counts)
    }

    fn may_sum_tests(self, group: &TestGroup, needed: Show) -> bool {
        group.visibility == Visibility::Public || self.tally.plan().show >= needed
    }

    /// Sums up a group of split tests, if its own counts may be shown.
    fn group_of_tests(self, group: &TestGroup) -> Option<GroupView> {
        if !self.may_sum_tests(group, Show::Groups) {
            return None;
        }
        let mut causes = BTreeMap::new();
        for cause in group.statuses().filter_map(Cause::of_test) {
            *causes.entry(cause).or_default() += 1;
        }
        let in_process = group.of_sort(Sort::InProcess);
        Some(GroupView {
            name: one_line(&self.tally.plan().groups[group.position].name),
            pending: group.is_pending,
            counts: group.statuses().collect(),
            causes,
            in_process_failures: in_process.filter(|test| went_wrong(test.status())).count(),
            own_failures: self.tally.own_failures(group.position),
            is_unfit: !group.is_sorted() || group.unfit().is_some(),
        })
    }

    /// Lists the split tests of a public group, and those in process that did not pass.
    fn cases_of_tests(self, group: &TestGroup) -> impl Iterator<Item = CaseView> {
        let name = one_line(&self.tally.plan().groups[group.position].name);
        let tests = group.tests().iter();
        tests
            .filter(|test| test.sort == Sort::Split || went_wrong(test.status()))
            .map(move |test| CaseView {
                group: name.clone(),
                label: one_line(&test.found.id),
                pending: group.is_pending,
                cause: Cause::of_test(test.status()),
            })
    }

    /// Lists the hidden cases that count towards the verdict.
    fn hidden_cases(self) -> impl Iterator<Item = CaseId> {
        self.tally.counted().filter(move |&id| !self.is_public(id))
    }

    /// Gives the number of hidden failures that the public counts tell anyway: the wrong answers
    /// if there are any, and otherwise the cases without an answer.
    fn hidden_failures_in_counts(self) -> usize {
        let counts = self.counts(self.hidden_cases()).unwrap_or_default();
        if counts.passed < counts.completed {
            counts.completed - counts.passed
        } else {
            counts.planned - counts.passed
        }
    }

    /// Counts the hidden cases that the base fails. Gives `None` unless it was run on all of them.
    fn hidden_failing_on_base(self) -> Option<usize> {
        let mut failing = 0;
        for id in self.hidden_cases() {
            if self.tally.fails_on_base(id)? {
                failing += 1;
            }
        }
        Some(failing)
    }

    fn expects_answer_of_commit(self, id: CaseId) -> bool {
        let plan = self.tally.plan();
        let reference = plan.groups[id.group].reference.as_ref();
        reference.is_some_and(Reference::has_commits) && id.needs_reference(plan)
    }
}

fn went_wrong(status: Status) -> bool {
    !matches!(status, Status::Passed | Status::NotRun)
}
