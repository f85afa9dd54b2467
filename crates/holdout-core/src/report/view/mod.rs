//! The one place where a run's results become public.
//!
//! Hidden cases pass through here only as sums, and only as far as the plan's `show` allows. Nothing in a view says
//! which hidden case failed, how long it took, or what its container printed.

use std::collections::BTreeMap;
use std::time::Duration;

use holdout_protocol::answer::Observation;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::one_line;

use super::approval::{Approval, Offer};
use super::base::BaseView;
use super::explain::Cause;
use super::failure::{FailureView, label};
use super::judged::JudgedView;
use super::{explain, failure, judged, references};
use crate::cases;
use crate::cases::{CaseId, CaseSet};
use crate::evidence::{Binding, EvidenceFlaw, EvidenceStatus};
use crate::plan::{GroupKind, Mode, Protocol, Reference, Show};
use crate::verdict::{Conclusion, Counts, Decision, Status, Tally, Verdict, assess};

/// All text in here has been through [`crate::text::defuse`].
pub struct PublicView {
    pub protocol: Protocol,
    pub mode: Mode,
    pub verdict: Conclusion,
    /// Why it is not VERIFIED.
    pub problem: Option<RunError>,
    pub planned: usize,
    /// `None` where `show: verdict` withholds it.
    pub counts: Option<Counts>,
    /// With the plan's digest.
    pub binding: Option<(Binding, String)>,
    /// `None` where the plan was refused.
    pub setting: Option<(Runtime, Isolation, Show)>,
    pub groups: Vec<GroupView>,
    /// The counted hidden cases together.
    pub hidden: Option<Counts>,
    pub pending: Option<Counts>,
    pub judged: Vec<JudgedView>,
    pub public_cases: Vec<CaseView>,
    pub failures: Vec<FailureView>,
    /// Titles and texts, from containers that were sent no case.
    pub logs: Vec<(String, String)>,
    pub notes: Vec<String>,
    pub base: Option<BaseView>,
    pub approval: Option<Approval>,
    /// The command for that, once the launcher has named the plan's files.
    pub approval_offer: Option<Offer>,
    /// The container runtime, where the launcher chose one.
    pub runtime: Option<String>,
    /// For `explain`.
    pub evidence: Option<(EvidenceStatus, Option<EvidenceFlaw>)>,
    pub elapsed: Duration,
}

pub struct GroupView {
    pub name: String,
    pub pending: bool,
    pub counts: Counts,
    pub causes: BTreeMap<Cause, usize>,
}

pub struct CaseView {
    pub group: String,
    pub label: String,
    pub pending: bool,
    /// `None` where it passed.
    pub cause: Option<Cause>,
}

/// Proof that the reader owns the plan and that no public log is listening.
#[derive(Clone, Copy)]
pub struct Owner(());

impl Owner {
    /// `what` is the flag or command that shows hidden cases.
    pub fn confirm(what: &str, is_in_actions: bool) -> Result<Self, RunError> {
        let cause = format!(
            "{what} is refused inside GitHub Actions, where the log would publish hidden cases."
        );
        if is_in_actions {
            Err(RunError::launcher(
                cause,
                "Run the same command on your own machine.",
            ))
        } else {
            Ok(Self(()))
        }
    }

    /// For a case that was asked on its own. `None` where it passed.
    pub fn failure(
        self,
        case_set: &CaseSet,
        id: CaseId,
        observation: Observation,
    ) -> Option<FailureView> {
        let assessment = assess(case_set.case(id), case_set.plan(), observation);
        assessment
            .failure
            .map(|failure| FailureView::alone(case_set, id, assessment.status, Some(&failure)))
    }

    /// The assertions that a record has too little of to decide again, as lines.
    pub fn taken_on_trust(self, tally: &Tally) -> String {
        explain::on_trust(tally.plan(), &tally.on_trust)
    }

    /// As titles and texts.
    pub fn judges_words(self, tally: &Tally) -> Vec<(String, String)> {
        judged::private_words(tally)
    }

    pub fn hidden_failures(self, tally: &Tally) -> Vec<FailureView> {
        let mut failures = failure::views(tally, Visibility::Hidden);
        if failures.is_empty() && tally.budget_spent {
            let unanswered = tally
                .counted()
                .find(|&id| tally.status(id) == Status::NotRun);
            failures.extend(unanswered.map(|id| FailureView::new(tally, id, None)));
        }
        failures
    }
}

impl PublicView {
    /// For a run that ended before it had a plan.
    pub fn refused(protocol: Protocol, error: &RunError) -> Self {
        Self {
            protocol,
            mode: Mode::Oracle,
            verdict: Conclusion::Oracle(Verdict::CannotVerify),
            runtime: None,
            evidence: None,
            problem: Some(defused(error)),
            planned: 0,
            counts: Some(Counts::default()),
            binding: None,
            setting: None,
            groups: Vec::new(),
            hidden: None,
            pending: None,
            judged: Vec::new(),
            public_cases: Vec::new(),
            failures: Vec::new(),
            logs: Vec::new(),
            notes: Vec::new(),
            base: None,
            approval: None,
            approval_offer: None,
            elapsed: Duration::ZERO,
        }
    }

    pub fn of(tally: &Tally, elapsed: Duration) -> Self {
        let (plan, decision) = (tally.plan(), tally.decide());
        if let Some(flaw) = tally.flaw() {
            let refused = Self::refused(plan.protocol, &flaw.error());
            return Self {
                counts: None,
                planned: tally.counts().planned,
                ..refused
            };
        }
        let lens = Lens { tally };
        let compared = cases::all(plan).filter(|id| plan.groups[id.group].judge.is_none());
        // A run that broke off has asked no judge, which is not worth a row.
        let judged = if matches!(decision, Decision::Errored(_)) {
            Vec::new()
        } else {
            judged::views(tally)
        };
        let counts = lens
            .counts(tally.counted())
            .or((decision == Decision::Verified).then(|| tally.counts()));
        let view = Self {
            protocol: plan.protocol,
            mode: tally.mode,
            verdict: decision.conclusion(),
            runtime: tally
                .proof()
                .filter(|proof| proof.engine.runtime_was_chosen)
                .map(|proof| one_line(&proof.engine.runtime)),
            evidence: None,
            problem: lens
                .problem(&decision, counts, &judged)
                .as_ref()
                .map(defused),
            judged,
            planned: tally.counts().planned,
            counts,
            binding: tally
                .binding()
                .map(|binding| (binding.clone(), plan.digest().to_string())),
            setting: Some((plan.setting.runtime, plan.setting.isolation, plan.show)),
            groups: (0..plan.groups.len())
                .filter_map(|group| lens.group(group))
                .collect(),
            hidden: lens
                .counts(tally.counted().filter(|&id| !lens.is_public(id)))
                .filter(|counts| counts.planned > 0),
            pending: lens
                .counts(cases::of_kind(plan, GroupKind::Pending))
                .filter(|counts| counts.planned > 0),
            public_cases: compared
                .filter(|&id| lens.is_public(id))
                .map(|id| lens.case(id))
                .collect(),
            failures: failure::views(tally, Visibility::Public),
            approval: lens.approval(),
            approval_offer: None,
            logs: tally
                .logs
                .iter()
                .map(|log| (one_line(&log.title), log.text.escaped()))
                .collect(),
            notes: tally
                .notes
                .iter()
                .cloned()
                .chain(references::notes_on_gaps(tally))
                .chain(references::note_on_doubts(tally).filter(|_| decision == Decision::Red))
                .chain(tally.proof().and_then(explain::unproven))
                .map(|note| one_line(&note))
                .collect(),
            base: lens.base(),
            elapsed,
        };
        if tally.mode == Mode::Suite {
            view.without_cases()
        } else {
            view
        }
    }

    /// A suite has an exit code, and no cases to count.
    pub fn without_cases(self) -> Self {
        let (groups, public_cases) = (Vec::new(), Vec::new());
        Self {
            mode: Mode::Suite,
            planned: 0,
            counts: None,
            setting: None,
            hidden: None,
            pending: None,
            judged: Vec::new(),
            groups,
            public_cases,
            ..self
        }
    }
}

struct Lens<'a> {
    tally: &'a Tally,
}

impl Lens<'_> {
    fn is_public(&self, id: CaseId) -> bool {
        id.is_public(self.tally.plan())
    }

    /// Whether the case may be a part of sums that need this setting of `show`.
    fn may_sum(&self, id: CaseId, needed: Show) -> bool {
        self.is_public(id) || self.tally.plan().show >= needed
    }

    fn counts(&self, ids: impl Iterator<Item = CaseId>) -> Option<Counts> {
        ids.map(|id| {
            self.may_sum(id, Show::Counts)
                .then(|| self.tally.status(id))
        })
        .collect()
    }

    fn causes(&self, ids: impl Iterator<Item = CaseId>) -> BTreeMap<Cause, usize> {
        let mut causes = BTreeMap::new();
        for cause in ids
            .filter(|&id| self.may_sum(id, Show::Groups))
            .filter_map(|id| Cause::of(self.tally.status(id)))
        {
            *causes.entry(cause).or_default() += 1;
        }
        causes
    }

    fn group(&self, group: usize) -> Option<GroupView> {
        let written = &self.tally.plan().groups[group];
        let ids = cases::of_group(self.tally.plan(), group);
        (written.judge.is_none() && ids.clone().all(|id| self.may_sum(id, Show::Groups))).then(
            || GroupView {
                name: one_line(&written.name),
                pending: written.pending,
                counts: ids.clone().map(|id| self.tally.status(id)).collect(),
                causes: self.causes(ids),
            },
        )
    }

    fn case(&self, id: CaseId) -> CaseView {
        let group = &self.tally.plan().groups[id.group];
        CaseView {
            group: one_line(&group.name),
            label: label(self.tally.plan(), id),
            pending: group.pending,
            cause: Cause::of(self.tally.status(id)),
        }
    }

    fn base(&self) -> Option<BaseView> {
        let tally = self.tally;
        let missed = || tally.counted().filter(|&id| tally.missed(id));
        let shown = missed().filter(|&id| self.may_sum(id, Show::Groups));
        let on_base: Vec<_> = shown.filter_map(|id| tally.fails_on_base(id)).collect();
        let hidden = || tally.counted().filter(|&id| !self.is_public(id));
        let counts_hidden =
            tally.plan().show == Show::Counts && hidden().any(|id| tally.missed(id));
        let sums = self.counts(hidden()).unwrap_or_default();
        let hidden_missed = if sums.passed < sums.completed {
            sums.completed
        } else {
            sums.planned
        } - sums.passed;
        // There is a count only if the base was run on every hidden case.
        let hidden_failing = hidden()
            .map(|id| tally.fails_on_base(id).map(usize::from))
            .sum::<Option<usize>>();
        let hides_failures = tally.plan().show == Show::Verdict && hidden().next().is_some();
        let view = BaseView {
            failures: on_base.len(),
            also_failing: on_base.iter().filter(|&&fails| fails).count(),
            hidden_failing: hidden_failing.filter(|_| counts_hidden),
            is_of_public_cases: counts_hidden || hides_failures,
            hidden_missed,
        };
        (tally.base_compared && (view.failures > 0 || view.hidden_failing.is_some()))
            .then_some(view)
    }

    /// What to do about a red run's failures, where they may not be this change's doing.
    fn advice_given_base(&self, has_public_miss: bool) -> Option<String> {
        let has_base = self
            .tally
            .binding()
            .is_some_and(|binding| binding.base.is_some());
        if has_base && self.tally.plan().show == Show::Verdict && !has_public_miss {
            return Some(explain::BASE_NOT_ASKED.to_owned());
        }
        self.base()?.advice()
    }

    /// For hidden cases it goes by the plan and the sums, and so does not say whether a supplied one failed.
    fn approval(&self) -> Option<Approval> {
        let (tally, plan) = (self.tally, self.tally.plan());
        let is_wrong = |id| tally.is_wrong(id);
        let may_be_hidden = plan.show == Show::Verdict
            || tally
                .counted()
                .any(|id| !self.is_public(id) && is_wrong(id));
        let may_differ = |id: CaseId| {
            let has_commits = plan.groups[id.group]
                .reference
                .as_ref()
                .is_some_and(Reference::has_commits);
            has_commits
                && id.needs_reference(plan)
                && if self.is_public(id) {
                    is_wrong(id) && tally.doubt(id).is_none()
                } else {
                    may_be_hidden
                }
        };
        let binding = tally
            .binding()
            .filter(|_| tally.decide() == Decision::Red && tally.counted().any(may_differ))?;
        Some(Approval {
            commit: binding.head.clone(),
            is_plan_sealed: !plan.keys().is_empty(),
        })
    }

    fn problem(
        &self,
        decision: &Decision,
        counts: Option<Counts>,
        judged: &[JudgedView],
    ) -> Option<RunError> {
        let tally = self.tally;
        let has_public_miss = tally
            .counted()
            .any(|id| self.is_public(id) && tally.missed(id));
        let mut required = tally.plan().judges().filter(|(_, judge)| judge.required);
        let hides_judge = required.any(|(group, _)| {
            !cases::of_group(tally.plan(), group).all(|id| self.may_sum(id, Show::Counts))
        });
        // Whether it came to the judge would tell that the hidden cases passed.
        let hides_judge = hides_judge
            || (counts.is_none() && tally.plan().judges().any(|(_, judge)| judge.required));
        Some(match decision {
            Decision::Verified | Decision::SuiteExited(0) => return None,
            Decision::SuiteExited(code) => explain::suite_failed(*code),
            Decision::Errored(error) => error.clone(),
            Decision::Red => {
                let is_counted = has_public_miss
                    || counts.is_some_and(|counts| counts.passed < counts.completed);
                let by_judge = judged::problem(judged)
                    .filter(|it| it.reason == Reason::AssertionFailed && !is_counted);
                let counts = counts.filter(|counts| counts.passed < counts.completed);
                by_judge.unwrap_or_else(|| {
                    explain::red(
                        counts,
                        has_public_miss,
                        self.advice_given_base(has_public_miss),
                    )
                })
            }
            Decision::InDoubt => references::problem(tally),
            Decision::Withheld if !hides_judge => {
                judged::problem(judged).unwrap_or_else(explain::concealed)
            }
            Decision::Withheld => explain::concealed(),
            // This protocol's report says where the run stopped and for what reason.
            Decision::Incomplete if tally.plan().protocol == Protocol::JsonRpc => explain::stopped(
                tally
                    .counted()
                    .map(|id| tally.status(id))
                    .find(|&status| status != Status::Passed),
            ),
            Decision::Incomplete if tally.build_failed => {
                explain::unanswered(Reason::BuildFailed, counts)
            }
            Decision::Incomplete if tally.load_failed => {
                self.unanswered(Reason::LoadFailed, counts)
            }
            Decision::Incomplete if tally.budget_spent => {
                explain::unanswered(Reason::BudgetExceeded, counts)
            }
            Decision::Incomplete if hides_judge && !has_public_miss => explain::concealed(),
            Decision::Incomplete => {
                let first_cause = self.causes(tally.counted()).into_keys().next();
                let mut public = tally.counted().filter(|&id| self.is_public(id));
                match public.find_map(|id| {
                    explain::passed_limit(tally.status(id), tally.plan().setting.runtime)
                }) {
                    Some(limit) if first_cause == Some(Cause::InvalidAnswer) => {
                        explain::too_large(limit)
                    }
                    _ => self.unanswered(
                        first_cause.map_or(Reason::ExecutionFailed, Cause::reason),
                        counts,
                    ),
                }
            }
        })
    }

    /// Where the base gives those cases no answer either, the advice says that first.
    fn unanswered(&self, reason: Reason, counts: Option<Counts>) -> RunError {
        let error = explain::unanswered(reason, counts);
        match self.base().and_then(|base| base.advice()) {
            Some(advice) => RunError {
                advice: format!("{advice} {}", error.advice),
                ..error
            },
            None => error,
        }
    }
}

fn defused(error: &RunError) -> RunError {
    RunError::new(
        error.reason,
        one_line(&error.cause),
        one_line(&error.advice),
    )
}

#[cfg(test)]
mod tests;
