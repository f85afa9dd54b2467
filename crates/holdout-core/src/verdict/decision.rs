//! What a run can come to. `inspect::names` has the names and the exit codes.

use holdout_protocol::error::RunError;
use serde::Serialize;

/// The result of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// The host compared an answer to every planned case, and each was right.
    Verified,
    /// The candidate gave a well-formed answer that was wrong, or that a required judge failed.
    OracleRed,
    /// Anything else.
    CannotVerify,
}

/// The result of `holdout oracle` or of `holdout verify`. The exit code of a suite never becomes a
/// [`Verdict::Verified`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conclusion {
    Oracle(Verdict),
    SuitePassed,
    SuiteFailed,
}

/// A conclusion together with the reason for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Verified,
    Red,
    /// Cases differ from their references, but none of the differences was shown to be steady.
    InDoubt,
    /// The run was sound, but a planned case has no answer.
    Incomplete,
    /// Every case that counts has passed, and a required judged one has neither passed nor failed.
    Withheld,
    Errored(RunError),
    SuiteExited(i64),
}

impl Decision {
    pub fn conclusion(&self) -> Conclusion {
        match self {
            Self::Verified => Conclusion::Oracle(Verdict::Verified),
            Self::Red => Conclusion::Oracle(Verdict::OracleRed),
            Self::InDoubt | Self::Incomplete | Self::Withheld | Self::Errored(_) => {
                Conclusion::Oracle(Verdict::CannotVerify)
            }
            Self::SuiteExited(0) => Conclusion::SuitePassed,
            Self::SuiteExited(_) => Conclusion::SuiteFailed,
        }
    }
}
