//! Applies the plan's `show` to a run's results.
//!
//! A public case may be part of anything. A hidden case may be part of the run's counts under
//! `show: counts`, and of a group's counts and causes under `show: groups`.

use std::collections::BTreeMap;

use holdout_protocol::text::one_line;

use crate::cases;
use crate::cases::CaseId;
use crate::plan::{GroupKind, Reference, Show};
use crate::report::approval::Approval;
use crate::report::base::BaseView;
use crate::report::cause::Cause;
use crate::report::naming::label;
use crate::verdict::{Counts, Decision, Tally};

/// The sums of one compared group.
pub struct GroupView {
    pub name: String,
    pub pending: bool,
    pub counts: Counts,
    /// How many cases did not pass, for each cause.
    pub causes: BTreeMap<Cause, usize>,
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
        self.counts(self.tally.counted())
    }

    pub(super) fn hidden_counts(self) -> Option<Counts> {
        self.counts(self.hidden_cases())
            .filter(|counts| counts.planned > 0)
    }

    pub(super) fn pending_counts(self) -> Option<Counts> {
        self.counts(cases::of_kind(self.tally.plan(), GroupKind::Pending))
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
            if group.judge.is_none() && ids.clone().all(|id| self.may_sum(id, Show::Groups)) {
                views.push(GroupView {
                    name: one_line(&group.name),
                    pending: group.pending,
                    counts: ids.clone().map(|id| self.tally.status(id)).collect(),
                    causes: self.causes(ids),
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
        let hidden_may_be_wrong =
            plan.show == Show::Verdict || self.hidden_cases().any(|id| tally.is_wrong(id));
        let may_be_wrong = |id| {
            if self.is_public(id) {
                tally.is_wrong(id) && tally.doubt(id).is_none()
            } else {
                hidden_may_be_wrong
            }
        };
        let may_differ_from_commit = tally
            .counted()
            .any(|id| self.expects_answer_of_commit(id) && may_be_wrong(id));
        if !may_differ_from_commit {
            return None;
        }
        Some(Approval {
            commit: tally.binding()?.head.clone(),
            is_plan_sealed: !plan.keys().is_empty(),
        })
    }

    /// Sums the cases up. Gives `None` if `show` keeps any one of them out of the counts.
    fn counts(self, ids: impl Iterator<Item = CaseId>) -> Option<Counts> {
        let shown_status = |id| {
            self.may_sum(id, Show::Counts)
                .then(|| self.tally.status(id))
        };
        ids.map(shown_status).collect()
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
