//! Gives each result of a run its name and its exit code.

use crate::verdict::{Conclusion, Verdict};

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
