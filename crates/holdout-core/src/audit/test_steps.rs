//! Checks that each group of split tests goes through its steps in order, on one machine.

use std::collections::BTreeMap;

use crate::evidence::EvidenceFlaw;

/// The steps of a group of split tests, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TestStep {
    Sorting,
    Sorted,
    Candidate,
    Recheck,
    Reviewed,
}

/// The step that each group has reached.
#[derive(Default)]
pub(super) struct TestSteps(BTreeMap<usize, TestStep>);

impl TestSteps {
    /// The list of tests is closed once, and before the candidate runs any. The candidate has run
    /// its last test before the trusted code is asked again.
    pub(super) fn see(&mut self, group: usize, step: TestStep) -> Result<(), EvidenceFlaw> {
        let reached = self.0.insert(group, step).unwrap_or(TestStep::Sorting);
        let is_in_order = match step {
            TestStep::Sorting | TestStep::Sorted => reached == TestStep::Sorting,
            TestStep::Candidate => matches!(reached, TestStep::Sorted | TestStep::Candidate),
            TestStep::Recheck => matches!(reached, TestStep::Candidate | TestStep::Recheck),
            TestStep::Reviewed => (TestStep::Sorted..TestStep::Reviewed).contains(&reached),
        };
        if !is_in_order {
            return Err(EvidenceFlaw::Reordered);
        }
        Ok(())
    }

    pub(super) fn has_sorted(&self, group: usize) -> bool {
        self.0.get(&group) >= Some(&TestStep::Sorted)
    }
}
