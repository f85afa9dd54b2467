//! Says in one plain line what happened. It holds only the host's words, and numbers that the view
//! shows anyway.

use holdout_protocol::error::{Blame, Reason};
use holdout_protocol::text::counted;

use super::view::PublicView;
use crate::plan::Mode;

impl PublicView {
    pub fn headline(&self) -> String {
        let Some(problem) = &self.problem else {
            return match (self.mode, self.planned) {
                (Mode::Suite, _) => "The suite passed".to_owned(),
                (Mode::Oracle, 1) => format!("The one {} passed", self.unit()),
                (Mode::Oracle, _) => format!("All {} passed", self.all_planned()),
            };
        };
        if self.verdict.exit_code() == 1 {
            return self.failure_in_words();
        }
        let unanswered = self.counts.map_or(0, |it| it.planned - it.completed);
        match (problem.reason, problem.reason.blame()) {
            (Reason::ApprovalNeeded, _) => "A maintainer has to approve this change".to_owned(),
            (Reason::Interrupted, _) => "No verdict: the run was cancelled".to_owned(),
            (_, Blame::Candidate) if unanswered > 0 => {
                format!(
                    "No verdict: {unanswered} of {} got no answer",
                    self.all_planned()
                )
            }
            (_, Blame::Candidate) => "No verdict: this change could not be checked".to_owned(),
            (_, Blame::Plan) => "No verdict: the plan or the workflow needs mending".to_owned(),
            (_, Blame::Machine) => "No verdict: the machine had a fault".to_owned(),
        }
    }

    /// Counts the failed tests that can turn a run red, but are no part of its counts.
    pub(super) fn uncounted_failures(&self) -> usize {
        let counting = self.groups.iter().filter(|group| !group.pending);
        counting
            .map(|it| it.own_failures + it.in_process_failures)
            .sum()
    }

    fn failure_in_words(&self) -> String {
        let wrong = self.counts.map_or(0, |it| it.completed - it.passed);
        match (self.mode, wrong, self.uncounted_failures()) {
            (Mode::Suite, ..) => "The suite failed".to_owned(),
            (_, 0, 0) => "The code gave a wrong answer".to_owned(),
            (_, 0, others) => format!("{} failed", counted(others, "test")),
            (_, _, 0) => format!("{wrong} of {} failed", self.all_planned()),
            (_, _, others) => format!(
                "{wrong} of {} failed, and {others} more",
                self.all_planned()
            ),
        }
    }

    fn all_planned(&self) -> String {
        match self.setting {
            Some(setting) if setting.has_cases && self.tests.is_some() => {
                format!("{} tests and cases", self.planned)
            }
            _ => counted(self.planned, self.unit()),
        }
    }

    fn unit(&self) -> &'static str {
        if self.tests.is_some() { "test" } else { "case" }
    }
}
