//! The names of the things that a case demands, and of the ways in which each can turn out.
//! Evidence records store these names. They hold no part of an expected value.

use serde::{Deserialize, Serialize};

/// One of the things that a case demands. The variants are ordered so that the failure of an
/// earlier one explains the failure of a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assertion {
    /// The code makes the tool calls that the case lists.
    Calls,
    /// The case has a scripted reply for every tool call that the code makes.
    Replies,
    /// The code has no more tool calls in flight at once than the case allows.
    MaxConcurrent,
    /// The code gives the right answer.
    Answer,
}

/// How one [`Assertion`] turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AssertionOutcome {
    Held,
    Failed(MismatchKind),
    /// The host did not see what it needs to decide the assertion.
    Undecided,
}

/// The way in which the code was wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MismatchKind {
    /// The code gave another result than the case expects.
    Result,
    /// The code threw an error that the case does not expect.
    UnexpectedThrow,
    /// The result cannot be written as a value, so it cannot be compared.
    Unwritable,
    /// The code did not call its tools as the case expects.
    Calls,
    /// A response fails a check that the plan itself writes down, and no reference has a say in.
    Response,
}
