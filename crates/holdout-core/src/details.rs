//! What a tally keeps only so that reports can show it.
//!
//! The tally adds to its [`Details`] and never reads them, so nothing here can reach
//! `Tally::decide`. The details do hold hidden cases: `report` decides who may see those.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::answer::{Assertion, Observation};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_protocol::split::{TestOutcome, TestResult, Way};
use holdout_protocol::text::ForeignText;

use crate::cases::{CaseId, ReferenceAnswers};
use crate::changes::{ChangedLines, Changes, PackageChanges, TestReview};
use crate::evidence::{Event, Gaps, Log, Role, TestEvent};
use crate::failure::Failure;
use crate::plan::{Case, Mode, Plan};
use crate::verdict::{Status, TestGroup};

/// How many failures of each visibility are kept. Those that come first in the plan are kept, so
/// that two runs show the same ones.
pub(crate) const KEPT_FAILURES: usize = 50;

pub struct Details {
    /// A copy of the tally's mode.
    pub mode: Mode,
    pub base_compared: bool,
    pub build_failed: bool,
    pub load_failed: bool,
    pub budget_spent: bool,
    pub notes: Vec<String>,
    pub logs: Vec<Log>,
    /// The assertions that a record has too little of to be decided again.
    pub on_trust: Vec<(CaseId, Assertion)>,
    pub(crate) changes: Option<Changes>,
    pub(crate) packages: Option<PackageChanges>,
    pub(crate) changed_lines: Option<ChangedLines>,
    /// The cases that accept an answer which only approved code gives.
    pub(crate) approved_answers: BTreeSet<CaseId>,
    /// Each machine's review of each group's tests, with the position of the group.
    pub(crate) reviews: Vec<(usize, TestReview)>,
    /// For each case that was run on the base, whether it failed there.
    pub(crate) fails_on_base: BTreeMap<CaseId, bool>,
    pub(crate) counterexamples: BTreeMap<CaseId, (Case, Failure)>,
    /// The gaps of all shards, summed by the case that they start at.
    pub(crate) gaps: BTreeMap<CaseId, Gaps>,
    public_failures: BTreeMap<CaseId, Failure>,
    hidden_failures: BTreeMap<CaseId, Failure>,
    /// What the containers of hidden tests printed, which only the plan's owner may read.
    pub(crate) hidden_logs: Vec<Log>,
    public_test_failures: TestFailures,
    hidden_test_failures: TestFailures,
}

/// How tests failed, by the position of the group and the test's index in it.
pub(crate) type TestFailures = BTreeMap<(usize, usize), (Way, TestResult)>;

impl Details {
    pub(crate) fn new(mode: Mode) -> Self {
        Self {
            mode,
            base_compared: false,
            build_failed: false,
            load_failed: false,
            budget_spent: false,
            notes: Vec::new(),
            logs: Vec::new(),
            on_trust: Vec::new(),
            changes: None,
            packages: None,
            changed_lines: None,
            approved_answers: BTreeSet::new(),
            reviews: Vec::new(),
            fails_on_base: BTreeMap::new(),
            counterexamples: BTreeMap::new(),
            gaps: BTreeMap::new(),
            public_failures: BTreeMap::new(),
            hidden_failures: BTreeMap::new(),
            hidden_logs: Vec::new(),
            public_test_failures: BTreeMap::new(),
            hidden_test_failures: BTreeMap::new(),
        }
    }

    /// Keeps what there is to show of an event on which the verdict does not depend.
    pub(crate) fn add_event(&mut self, event: Event) {
        match event {
            Event::Note(note) => self.add_note(note),
            Event::Changes(changes) => self.changes = Some(changes),
            Event::Packages(packages) => self.packages = Some(packages),
            Event::LinesRun(lines) => self.changed_lines = Some(lines),
            Event::AnswerApproved(id) => {
                self.approved_answers.insert(id);
            }
            Event::Log(log) => self.add_log(log),
            Event::Gaps(gaps) => self.add_gaps(gaps),
            Event::BuildFailed => self.build_failed = true,
            Event::LoadFailed => self.load_failed = true,
            Event::BudgetSpent => self.budget_spent = true,
            Event::BaseCompared => self.base_compared = true,
            // These leave nothing to show.
            Event::Stage(_) | Event::Shard(_) | Event::StoppedEarly => {}
            // The tally takes these in itself.
            Event::Merged { .. }
            | Event::Bound(_)
            | Event::Proved(_)
            | Event::ReferenceAnswered(_)
            | Event::Rechecked { .. }
            | Event::Shrunk { .. }
            | Event::Asked { .. }
            | Event::Tests { .. }
            | Event::JudgeResponded { .. }
            | Event::SuiteExited(_)
            | Event::SourceUnchanged
            | Event::CleanedUp
            | Event::Failed(_) => {}
        }
    }

    pub(crate) fn add_note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Takes an error that came after the run's first. Only a failed clean-up is still told,
    /// because somebody has to act on it.
    pub(crate) fn add_later_error(&mut self, error: &RunError) {
        if error.reason == Reason::CleanupFailed {
            self.notes.push(error.to_string());
        }
    }

    pub(crate) fn add_on_trust(&mut self, id: CaseId, assertions: Vec<Assertion>) {
        for assertion in assertions {
            self.on_trust.push((id, assertion));
        }
    }

    pub(crate) fn add_base_result(&mut self, id: CaseId, has_failed: bool) {
        self.fails_on_base.insert(id, has_failed);
    }

    pub(crate) fn add_counterexample(&mut self, found: Counterexample) {
        self.counterexamples
            .insert(found.id, (found.case, found.failure));
    }

    pub(crate) fn add_failure(&mut self, id: CaseId, visibility: Visibility, failure: Failure) {
        let kept = match visibility {
            Visibility::Public => &mut self.public_failures,
            Visibility::Hidden => &mut self.hidden_failures,
        };
        kept.insert(id, failure);
        if kept.len() > KEPT_FAILURES {
            kept.pop_last();
        }
    }

    pub(crate) fn kept_failures(&self, visibility: Visibility) -> &BTreeMap<CaseId, Failure> {
        match visibility {
            Visibility::Public => &self.public_failures,
            Visibility::Hidden => &self.hidden_failures,
        }
    }

    /// Keeps what there is to show of an event that `group` has taken in.
    pub(crate) fn add_test_event(&mut self, group: &TestGroup, event: TestEvent) {
        match event {
            TestEvent::Log(log) => match group.visibility {
                Visibility::Public => self.add_log(log),
                Visibility::Hidden => self.hidden_logs.push(log),
            },
            TestEvent::Reviewed(review) if group.visibility == Visibility::Public => {
                self.reviews.push((group.position, *review));
            }
            TestEvent::Ran {
                role: Role::Candidate,
                way,
                id,
                result,
            } => {
                if let Some(index) = group.index_of(&id)
                    && group.tests()[index].status_in(way) != Status::Passed
                {
                    self.add_test_failure(group, index, way, result);
                }
            }
            _ => {}
        }
    }

    pub(crate) fn test_failures(&self, visibility: Visibility) -> &TestFailures {
        match visibility {
            Visibility::Public => &self.public_test_failures,
            Visibility::Hidden => &self.hidden_test_failures,
        }
    }

    fn add_test_failure(&mut self, group: &TestGroup, index: usize, way: Way, result: TestResult) {
        let kept = match group.visibility {
            Visibility::Public => &mut self.public_test_failures,
            Visibility::Hidden => &mut self.hidden_test_failures,
        };
        // One error on import costs all tests of a file, and only the first has the explanation.
        let adds_nothing = matches!(result.outcome, TestOutcome::Missing | TestOutcome::Failed)
            && result.text == ForeignText::default()
            && kept
                .values()
                .any(|(_, other)| other.reason == result.reason);
        let is_told_split = way == Way::Plain
            && !matches!(
                group.tests()[index].status_in(Way::Split),
                Status::Passed | Status::NotRun
            );
        if adds_nothing || is_told_split {
            return;
        }
        kept.insert((group.position, index), (way, result));
        if kept.len() > KEPT_FAILURES {
            kept.pop_last();
        }
    }

    fn add_log(&mut self, log: Log) {
        let is_same = |known: &Log| known.title == log.title && known.text == log.text;
        if !self.logs.iter().any(is_same) {
            self.logs.push(log);
        }
    }

    fn add_gaps(&mut self, more: Gaps) {
        let sum = self.gaps.entry(more.first).or_insert(Gaps {
            first: more.first,
            replaced: 0,
            partly_answered: 0,
        });
        sum.replaced = sum.replaced.saturating_add(more.replaced);
        sum.partly_answered = sum.partly_answered.saturating_add(more.partly_answered);
    }
}

/// A smaller form of a generated case, on which the candidate fails too.
pub(crate) struct Counterexample {
    /// The generated case that was shrunk.
    id: CaseId,
    case: Case,
    failure: Failure,
}

impl Counterexample {
    /// Makes a counterexample of a smaller input, if `failure_of` finds that the candidate failed.
    pub(crate) fn of(
        plan: &Plan,
        reference_answers: &ReferenceAnswers,
        observation: Observation,
        failure_of: impl FnOnce(&Case, Observation) -> Option<Failure>,
    ) -> Option<Box<Self>> {
        let case = reference_answers.case(plan)?;
        // A public case is shown, so it must not have an answer from a container that was sent a
        // hidden one.
        if observation.visibility > case.question.visibility {
            return None;
        }
        let failure = failure_of(&case, observation)?;
        Some(Box::new(Self {
            id: reference_answers.id,
            case,
            failure,
        }))
    }
}
