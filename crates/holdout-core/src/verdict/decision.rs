//! What a run can come to, with the name and the exit code of each result.

use holdout_protocol::error::RunError;
use serde::Serialize;

/// The result of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// The host compared an answer to every case that counts, and each was right.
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
    /// All has passed, and the change to the tests needs an approval that it lacks.
    Unapproved,
    Errored(RunError),
    SuiteExited(i64),
}

impl Decision {
    pub fn conclusion(&self) -> Conclusion {
        match self {
            Self::Verified => Conclusion::Oracle(Verdict::Verified),
            Self::Red => Conclusion::Oracle(Verdict::OracleRed),
            Self::InDoubt
            | Self::Incomplete
            | Self::Withheld
            | Self::Unapproved
            | Self::Errored(_) => Conclusion::Oracle(Verdict::CannotVerify),
            Self::SuiteExited(0) => Conclusion::SuitePassed,
            Self::SuiteExited(_) => Conclusion::SuiteFailed,
        }
    }
}

impl Verdict {
    /// The name that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verified => "VERIFIED",
            Self::OracleRed => "ORACLE_RED",
            Self::CannotVerify => "CANNOT_VERIFY",
        }
    }

    /// The exit code of `holdout oracle`.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Verified => 0,
            Self::OracleRed => 1,
            Self::CannotVerify => 2,
        }
    }
}

impl Conclusion {
    /// Gives the name that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Oracle(verdict) => verdict.name(),
            Self::SuitePassed => "SUITE_PASSED",
            Self::SuiteFailed => "SUITE_FAILED",
        }
    }

    /// Gives 0 for a pass, 1 for a failure, and 2 where there is neither.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Oracle(verdict) => verdict.exit_code(),
            Self::SuitePassed => 0,
            Self::SuiteFailed => 1,
        }
    }
}
