//! The tests of one group of split tests, and whether a verdict can rest on them.

use std::collections::HashMap;

use holdout_protocol::question::Visibility;
use holdout_protocol::split::TestOutcome;

use super::split_test::{Sort, SplitTest};
use super::status::Status;
use crate::changes::Objection;
use crate::evidence::{EvidenceFlaw, TestEvent};
use crate::plan::SplitTests;

pub struct TestGroup {
    /// The group's position in the plan.
    pub position: usize,
    pub visibility: Visibility,
    pub is_pending: bool,
    min_split: f64,
    tests: Vec<SplitTest>,
    by_id: HashMap<String, usize>,
    /// How many machines have taken part in the run, less those that have sorted their tests.
    machines_to_sort: usize,
    has_been_sorted: bool,
    fails_control: bool,
    /// The weightiest objection that any machine's review has.
    pub(super) objection: Option<Objection>,
}

/// Why no verdict can rest on a group's tests, whatever the candidate does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    /// No test passes on the trusted code, in either way, and none fails there.
    NoTests,
    /// This many hidden tests are not excluded, and do not pass split on the trusted code.
    HiddenTestsFail(usize),
    /// Of the tests that are neither skipped nor excluded, too small a share is split.
    TooFewSplit { split: usize, of: usize },
    /// Every split test passes on a stand-in that agrees to everything.
    PassesControl,
}

impl TestGroup {
    pub(super) fn new(position: usize, is_pending: bool, tests: &SplitTests) -> Self {
        Self {
            position,
            visibility: tests.visibility(),
            is_pending,
            min_split: tests.min_split,
            tests: Vec::new(),
            by_id: HashMap::new(),
            machines_to_sort: 0,
            has_been_sorted: false,
            fails_control: false,
            objection: None,
        }
    }

    /// Lists the tests in the order in which they were found.
    pub fn tests(&self) -> &[SplitTest] {
        &self.tests
    }

    pub fn of_sort(&self, sort: Sort) -> impl Iterator<Item = &SplitTest> {
        self.tests.iter().filter(move |test| test.sort == sort)
    }

    /// Lists the statuses that are part of the counts.
    pub fn statuses(&self) -> impl Iterator<Item = Status> {
        self.of_sort(Sort::Split).map(SplitTest::status)
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// Tells whether the list of tests is whole: every shard has added its part.
    pub fn is_sorted(&self) -> bool {
        self.has_been_sorted && self.machines_to_sort == 0
    }

    pub fn has_passed(&self) -> bool {
        self.is_sorted()
            && self
                .tests
                .iter()
                .all(|test| test.status() == Status::Passed)
    }

    /// Tells why no verdict can rest on these tests, once all of them are known.
    pub fn unfit(&self) -> Option<Unfit> {
        if !self.is_sorted() {
            return None;
        }
        let split = self.of_sort(Sort::Split).count();
        let wanted = self
            .tests
            .iter()
            .filter(|test| self.is_wanted(test))
            .count();
        if wanted == 0 {
            return Some(Unfit::NoTests);
        }
        if self.visibility == Visibility::Hidden && split < wanted {
            return Some(Unfit::HiddenTestsFail(wanted - split));
        }
        if split == 0 || (split as f64 / wanted as f64) < self.min_split {
            return Some(Unfit::TooFewSplit { split, of: wanted });
        }
        (!self.fails_control).then_some(Unfit::PassesControl)
    }

    /// Notes that another machine has joined the run, and owes the group its share of the tests.
    pub(super) fn await_sorting(&mut self) {
        self.machines_to_sort += 1;
    }

    /// Takes in an event. The audit has checked that it comes in its turn.
    pub(super) fn enter(&mut self, event: &TestEvent) -> Result<(), EvidenceFlaw> {
        match event {
            TestEvent::Found(found) => {
                if self.by_id.contains_key(&found.id) {
                    return Err(EvidenceFlaw::RepeatedCase);
                }
                self.by_id.insert(found.id.clone(), self.tests.len());
                self.tests
                    .push(SplitTest::new(found.clone(), self.visibility));
            }
            TestEvent::SortingEnded { fails_control } => {
                self.machines_to_sort = self.machines_to_sort.saturating_sub(1);
                self.has_been_sorted = true;
                self.fails_control |= fails_control;
            }
            TestEvent::Ran {
                role,
                way,
                id,
                result,
            } => {
                let index = self.index_of(id).ok_or(EvidenceFlaw::ForeignCase)?;
                self.tests[index].enter(*role, *way, result.outcome)?;
            }
            TestEvent::Reviewed(review) => self.objection = self.objection.max(review.objection()),
            TestEvent::Log(_) => {}
        }
        Ok(())
    }

    /// Tells whether the test ought to be split. A public suite may skip tests that are for other
    /// machines. A hidden test must pass, or an empty change would pass a feature's tests.
    fn is_wanted(&self, test: &SplitTest) -> bool {
        let is_skipped = test.sort == Sort::LeftOut && test.found.plain == TestOutcome::Skipped;
        !test.found.is_excluded && !is_skipped
    }
}
