//! One test of a group of split tests: how it counts, and how the candidate did on it.

use holdout_protocol::answer::{MismatchKind, NoAnswer};
use holdout_protocol::question::Visibility;
use holdout_protocol::split::{TestOutcome, Way};
use serde::Serialize;

use super::status::Status;
use crate::evidence::{EvidenceFlaw, FoundTest, Role};

const WAYS: [Way; 2] = [Way::Split, Way::Plain];

/// How a test counts. Only its outcomes on trusted code decide that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    /// The test is a case: it is part of the counts, and a green rests on it.
    Split,
    /// The test passes only in one process with the code. It can fail, but its pass counts for
    /// nothing.
    InProcess,
    LeftOut,
}

pub struct SplitTest {
    pub found: FoundTest,
    pub sort: Sort,
    /// The candidate's outcome in each of [`WAYS`].
    candidate: [Option<TestOutcome>; 2],
    /// The outcome on the trusted code in each of [`WAYS`], when that was asked again.
    recheck: [Option<TestOutcome>; 2],
}

impl FoundTest {
    /// Tells whether trusted code passes the test in this way, or an approval says that it should.
    pub fn passes(&self, way: Way) -> bool {
        let outcome = match way {
            Way::Split => self.split,
            Way::Plain => self.plain,
        };
        outcome == TestOutcome::Passed || self.must_pass.contains(&way)
    }

    pub fn sort(&self) -> Sort {
        match WAYS.map(|way| self.passes(way)) {
            _ if self.is_excluded => Sort::LeftOut,
            [true, _] => Sort::Split,
            [_, true] => Sort::InProcess,
            _ => Sort::LeftOut,
        }
    }
}

impl SplitTest {
    pub fn new(mut found: FoundTest, visibility: Visibility) -> Self {
        if visibility == Visibility::Hidden {
            // In one process the code could read a hidden test, so it is never run that way.
            found.plain = TestOutcome::Missing;
            found.must_pass.clear();
        }
        Self {
            sort: found.sort(),
            found,
            candidate: [None; 2],
            recheck: [None; 2],
        }
    }

    /// Tells whether the candidate has to run the test in this way. A split test is run plain too,
    /// in case the way between the containers hides a failure.
    pub fn is_run(&self, way: Way) -> bool {
        match way {
            Way::Split => self.sort == Sort::Split,
            Way::Plain => self.sort != Sort::LeftOut && self.found.passes(Way::Plain),
        }
    }

    /// Gives the candidate's status. It has passed only if it has in every way that it has to run.
    pub fn status(&self) -> Status {
        let statuses = WAYS.map(|way| self.status_in(way));
        let failure = statuses
            .into_iter()
            .find(|status| matches!(status, Status::Failed(_)));
        let other = statuses
            .into_iter()
            .find(|&status| status != Status::Passed);
        failure.or(other).unwrap_or(Status::Passed)
    }

    pub fn status_in(&self, way: Way) -> Status {
        if !self.is_run(way) {
            return Status::Passed;
        }
        // A plain run has the candidate's own doctests and settings, and so may lack a test that
        // the split run has vouched for.
        let is_second_look = way == Way::Plain && self.sort == Sort::Split;
        match self.candidate[way as usize] {
            None => Status::NotRun,
            Some(TestOutcome::Passed) => Status::Passed,
            Some(TestOutcome::Missing | TestOutcome::Skipped) if is_second_look => Status::Passed,
            Some(TestOutcome::TimedOut) => Status::Incomplete(NoAnswer::TimedOut),
            Some(_) => Status::Failed(MismatchKind::Result),
        }
    }

    fn has_failed_in(&self, way: Way) -> bool {
        matches!(self.status_in(way), Status::Failed(_))
    }

    /// Tells whether the candidate failed the test or hung in it, and trusted code can confirm that.
    pub fn needs_recheck_in(&self, way: Way) -> bool {
        let went_wrong = !matches!(self.status_in(way), Status::Passed | Status::NotRun);
        went_wrong && !self.found.must_pass.contains(&way)
    }

    /// Tells whether the candidate failed the test, and the trusted code then passed it again. A
    /// test that no trusted code passes has nothing to be compared with.
    pub fn has_confirmed_failure(&self) -> bool {
        WAYS.into_iter().any(|way| {
            self.recheck[way as usize] == Some(TestOutcome::Passed)
                || (self.has_failed_in(way) && self.found.must_pass.contains(&way))
        })
    }

    /// Tells whether the trusted code, asked again, did not pass the test either.
    pub fn is_flaky(&self) -> bool {
        !self.has_confirmed_failure() && self.recheck.iter().any(Option::is_some)
    }

    /// Stores an outcome. None is ever replaced, and only a failure can be rechecked.
    pub(super) fn enter(
        &mut self,
        role: Role,
        way: Way,
        outcome: TestOutcome,
    ) -> Result<(), EvidenceFlaw> {
        let slot = match role {
            Role::Candidate if self.is_run(way) => &mut self.candidate[way as usize],
            Role::Base if self.needs_recheck_in(way) => &mut self.recheck[way as usize],
            _ => return Err(EvidenceFlaw::ForeignCase),
        };
        if slot.is_some() {
            return Err(EvidenceFlaw::RepeatedCase);
        }
        *slot = Some(outcome);
        Ok(())
    }
}
