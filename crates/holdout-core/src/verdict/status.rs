//! How one case ended, and how the cases of a run add up.

use holdout_protocol::answer::{MismatchKind, NoAnswer};
use serde::Serialize;

/// How one case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    NotRun,
    Passed,
    /// The case was seen to be wrong.
    Failed(MismatchKind),
    /// The case has no answer, and nothing was seen to be wrong.
    Incomplete(NoAnswer),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub planned: usize,
    /// The cases that passed or failed.
    pub completed: usize,
    pub passed: usize,
}

impl FromIterator<Status> for Counts {
    fn from_iter<I: IntoIterator<Item = Status>>(statuses: I) -> Self {
        let mut counts = Self::default();
        for status in statuses {
            counts.planned += 1;
            match status {
                Status::Passed => {
                    counts.completed += 1;
                    counts.passed += 1;
                }
                Status::Failed(_) => counts.completed += 1,
                Status::NotRun | Status::Incomplete(_) => {}
            }
        }
        counts
    }
}
