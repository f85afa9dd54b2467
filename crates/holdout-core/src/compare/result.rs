//! What a comparison found about one of the things that a case demands.

use holdout_protocol::answer::AssertionOutcome;

use crate::failure::Mismatch;

pub(crate) enum AssertionResult {
    Held,
    Failed(Box<Mismatch>),
    /// The host did not see enough to tell.
    Undecided,
}

impl AssertionResult {
    pub(crate) fn outcome(&self) -> AssertionOutcome {
        match self {
            Self::Held => AssertionOutcome::Held,
            Self::Failed(mismatch) => AssertionOutcome::Failed(mismatch.kind),
            Self::Undecided => AssertionOutcome::Undecided,
        }
    }
}
