//! All that the public may learn of a run, in one value that every renderer works from.

use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::{counted, one_line};

use super::disclosure::{CaseView, Disclosure, GroupView};
use super::offer::ApprovalOffer;
use super::problem;
use crate::changes::ChangedLines;
use crate::evidence::{Binding, EvidenceFlaw, EvidenceStatus};
use crate::plan::{Mode, Protocol, Show};
use crate::report::approval::{Approval, Offer, PlanFiles};
use crate::report::base::BaseView;
use crate::report::changes::ChangesView;
use crate::report::failure::FailureView;
use crate::report::judged::JudgedView;
use crate::report::split_tests::TestsView;
use crate::report::{explain, failure, judged, references, test_problems};
use crate::verdict::{Conclusion, Counts, Decision, Tally, Verdict};

/// What may be published of a run. All text in here has been through
/// [`defuse`](holdout_protocol::text::defuse).
pub struct PublicView {
    pub protocol: Protocol,
    pub mode: Mode,
    pub verdict: Conclusion,
    /// Why the run did not pass, or `None` if it did.
    pub problem: Option<RunError>,
    pub planned: usize,
    /// The counts of the whole run, or `None` where `show: verdict` withholds them.
    pub counts: Option<Counts>,
    /// The code and the image that the run was bound to, with the plan's digest.
    pub binding: Option<(Binding, String)>,
    /// How the cases ran. It is `None` for a refused run and for a suite.
    pub setting: Option<SettingView>,
    /// The compared groups whose own counts may be shown.
    pub groups: Vec<GroupView>,
    /// The sum of the counted hidden cases, if there are any and it may be shown.
    pub hidden: Option<Counts>,
    /// The sum of the pending cases, if there are any and it may be shown.
    pub pending: Option<Counts>,
    /// How the split tests were sorted, if the run has any.
    pub tests: Option<TestsView>,
    pub judged: Vec<JudgedView>,
    pub public_cases: Vec<CaseView>,
    /// Public cases that did not pass, told in full.
    pub failures: Vec<FailureView>,
    /// The title and the text of each log. They come from containers that were sent no case.
    pub logs: Vec<(String, String)>,
    pub notes: Vec<String>,
    pub base: Option<BaseView>,
    pub changes: ChangesView,
    /// Only a run that passed has this.
    pub changed_lines: Option<ChangedLines>,
    /// The address below which the tested commit's files can be read, if the launcher knows one.
    pub source_url: Option<String>,
    /// The approval that a comment or `--approve` can give, if one is of any use.
    pub offer: Option<ApprovalOffer>,
    /// The change that a maintainer may approve by editing the plan, if the run calls for that.
    pub approval: Option<Approval>,
    /// The command that approves the change, once the launcher has named the plan's files.
    pub approval_offer: Option<Offer>,
    /// The container runtime, where the launcher chose one.
    pub container_runtime: Option<String>,
    /// The state of the record that the run was read from. Only `holdout explain` sets it.
    pub evidence: Option<(EvidenceStatus, Option<EvidenceFlaw>)>,
    pub elapsed: Duration,
}

/// The settings of a plan that a report states.
#[derive(Clone, Copy)]
pub struct SettingView {
    pub runtime: Runtime,
    pub isolation: Isolation,
    pub show: Show,
    /// Whether the plan has cases besides split tests. `isolation` applies only to those.
    pub has_cases: bool,
}

impl PublicView {
    /// Makes the view of a run that has ended.
    pub fn of(tally: &Tally, elapsed: Duration) -> Self {
        let plan = tally.plan();
        if let Some(flaw) = tally.flaw() {
            // Nothing in flawed evidence can be believed, so only the plan's size is told.
            return Self {
                counts: None,
                planned: tally.counts().planned,
                ..Self::refused(plan.protocol, &flaw.error())
            };
        }

        let decision = tally.decide();
        let disclosure = Disclosure { tally };
        let judged = match decision {
            // A run that broke off has asked no judge, which is not worth a row.
            Decision::Errored(_) => Vec::new(),
            _ => judged::views(tally),
        };
        let counts = disclosure.run_counts(&decision);
        let problem = problem::of(disclosure, &decision, counts, &judged);
        let offer = ApprovalOffer::of(disclosure, &decision);
        let changed_lines = tally
            .details()
            .changed_lines
            .as_ref()
            .filter(|_| problem.is_none());
        let view = Self {
            protocol: plan.protocol,
            mode: tally.details().mode,
            verdict: decision.conclusion(),
            problem: problem.as_ref().map(defused),
            planned: tally.counts().planned,
            counts,
            binding: tally
                .binding()
                .map(|binding| (binding.clone(), plan.digest().to_string())),
            setting: Some(SettingView {
                runtime: plan.setting.runtime,
                isolation: plan.setting.isolation,
                show: plan.show,
                has_cases: plan.case_count() > 0,
            }),
            groups: disclosure.groups(),
            hidden: disclosure.hidden_counts(),
            pending: disclosure.pending_counts(),
            tests: TestsView::of(tally),
            judged,
            public_cases: disclosure.public_cases(),
            failures: failure::views(tally, Visibility::Public),
            logs: logs(tally),
            notes: notes(tally, &decision),
            base: disclosure.base(),
            changes: ChangesView::of(tally),
            changed_lines: changed_lines.map(ChangedLines::escaped),
            source_url: None,
            approval: disclosure.approval(&decision).filter(|_| offer.is_none()),
            offer,
            approval_offer: None,
            container_runtime: chosen_runtime(tally),
            evidence: None,
            elapsed,
        };
        match tally.details().mode {
            Mode::Oracle => view,
            Mode::Suite => view.without_cases(),
        }
    }

    /// Makes the view of a run that ended before it had a plan.
    pub fn refused(protocol: Protocol, error: &RunError) -> Self {
        Self {
            protocol,
            mode: Mode::Oracle,
            verdict: Conclusion::Oracle(Verdict::CannotVerify),
            problem: Some(defused(error)),
            planned: 0,
            counts: Some(Counts::default()),
            binding: None,
            setting: None,
            groups: Vec::new(),
            hidden: None,
            pending: None,
            tests: None,
            judged: Vec::new(),
            public_cases: Vec::new(),
            failures: Vec::new(),
            logs: Vec::new(),
            notes: Vec::new(),
            base: None,
            changes: ChangesView::default(),
            changed_lines: None,
            source_url: None,
            offer: None,
            approval: None,
            approval_offer: None,
            container_runtime: None,
            evidence: None,
            elapsed: Duration::ZERO,
        }
    }

    /// Turns the view into that of a suite, which has an exit code and no cases to count.
    pub fn without_cases(self) -> Self {
        Self {
            mode: Mode::Suite,
            planned: 0,
            counts: None,
            setting: None,
            groups: Vec::new(),
            hidden: None,
            pending: None,
            judged: Vec::new(),
            public_cases: Vec::new(),
            ..self
        }
    }

    /// Gives the plan's pin if the run calls for an approval, and otherwise `None`.
    pub fn pin_to_approve(&self) -> Option<&str> {
        match (&self.approval, &self.binding) {
            (Some(_), Some((_, pin))) => Some(pin),
            _ => None,
        }
    }

    /// Adds the command that approves the change, if the run calls for an approval.
    pub fn offer_approval(&mut self, files: &PlanFiles) {
        self.approval_offer = self
            .approval
            .as_ref()
            .and_then(|approval| approval.offer(files));
    }

    /// Tells whether the plan has `show: groups`, under which every compared group is listed.
    pub(in crate::report) fn shows_all_groups(&self) -> bool {
        self.setting
            .is_some_and(|setting| setting.show == Show::Groups)
    }
}

fn logs(tally: &Tally) -> Vec<(String, String)> {
    tally
        .details()
        .logs
        .iter()
        .map(|log| (one_line(&log.title), log.text.escaped()))
        .collect()
}

/// Lists the run's own notes, then those on its references and on its sandbox.
fn notes(tally: &Tally, decision: &Decision) -> Vec<String> {
    let mut notes = tally.details().notes.clone();
    if let trees @ [_, ..] = tally.plan().earlier_trees() {
        let digests: Vec<_> = trees.iter().map(ToString::to_string).collect();
        notes.push(format!(
            "The generated cases include those of {}: {}.",
            counted(trees.len(), "earlier tree"),
            digests.join(", ")
        ));
    }
    notes.extend(explain::expected_captures(tally.plan()));
    notes.extend(references::notes_on_noise(tally));
    notes.extend(references::notes_on_gaps(tally));
    if *decision == Decision::Red {
        notes.extend(references::note_on_doubts(tally));
        notes.extend(test_problems::flaky_tests(tally));
    }
    if let Some(proof) = tally.proof() {
        notes.extend(explain::unsupported_canaries(proof));
    }
    notes.iter().map(|note| one_line(note)).collect()
}

fn chosen_runtime(tally: &Tally) -> Option<String> {
    let engine = &tally.proof()?.engine;
    engine.runtime_was_chosen.then(|| one_line(&engine.runtime))
}

fn defused(error: &RunError) -> RunError {
    RunError::new(
        error.reason,
        one_line(&error.cause),
        one_line(&error.advice),
    )
}
