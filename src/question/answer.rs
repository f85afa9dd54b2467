//! What the host saw when it put a question to a container.

use super::Exposure;
use crate::text::ForeignText;
use crate::value::Value;

pub(crate) struct Observation {
    /// Hidden if the container was ever sent a hidden case.
    pub(crate) exposure: Exposure,
    pub(crate) result: Result<Answer, Lapse>,
    pub(crate) output: ForeignText,
}

/// A well-formed answer, which may still be wrong.
pub(crate) enum Answer {
    Call { reply: Reply, args_after: Option<Reply> },
    Steps(Vec<Reply>),
    Command(Box<CommandResult>),
}

pub(crate) enum Reply {
    Returned(Value),
    Threw(Thrown),
    /// The result cannot be written as a value: a cycle, say.
    Unwritable(ForeignText),
    /// The call was never made: its method is missing, or making its object or arguments threw.
    NotCalled(Thrown),
}

pub(crate) struct Thrown {
    /// The class's name, then those of its bases.
    pub(crate) types: Vec<String>,
    pub(crate) message: String,
    pub(crate) stack: ForeignText,
}

pub(crate) struct CommandResult {
    pub(crate) exit: i64,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
    /// `None` where there is no such file.
    pub(crate) files: Vec<(String, Option<Vec<u8>>)>,
}

/// Why a question has no answer. The list is fixed, so that a candidate can put few bits into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lapse {
    Crashed,
    OutOfMemory,
    TimedOut,
    /// Its module or export is missing, or fails to load.
    NotLoaded,
    /// `node-json-rpc-v1` has no answer for a throw.
    Threw,
    /// `node-json-rpc-v1` has no answer for a result that JSON cannot hold.
    NotJson,
    Invalid(Malformed),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Malformed {
    Missing,
    TooLarge,
    /// Not exactly one JSON text.
    Syntax,
    /// Other keys, another nonce or another protocol.
    Envelope,
}
