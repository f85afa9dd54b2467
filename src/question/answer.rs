//! What the host saw when it put a question to a container.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Breach, Calls, Exposure, Field};
use crate::text::ForeignText;
use crate::value::Value;

pub(crate) struct Observation {
    /// Hidden if the container was ever sent a hidden case.
    pub(crate) exposure: Exposure,
    pub(crate) result: Result<Answer, Lapse>,
    pub(crate) output: ForeignText,
    /// `None` where the code did not load, so that the question was never sent.
    pub(crate) exchange: Option<Exchange>,
    /// For a case that has tools, and was sent.
    pub(crate) calls: Option<Calls>,
    /// Only where this was read from a record.
    pub(crate) recorded: Option<Recorded>,
}

/// What the run made of a case before its record lost anything.
#[derive(Clone)]
pub(crate) struct Recorded {
    pub(crate) answer: Field,
    pub(crate) outcomes: BTreeMap<Assertion, Outcome>,
}

/// One of the things that a case demands. They are in the order in which one explains the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Assertion {
    Calls,
    /// That every call has a reply.
    Replies,
    MaxConcurrent,
    Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Held,
    Failed(Wrong),
    /// What it needs was not seen.
    Undecided,
}

impl Observation {
    /// For a question that was never sent.
    pub(crate) fn unsent(exposure: Exposure, output: ForeignText) -> Self {
        Self { exposure, result: Err(Lapse::NotLoaded), output, exchange: None, calls: None, recorded: None }
    }
}

/// A question and its end, by the host's clock.
#[derive(Clone)]
pub(crate) struct Exchange {
    pub(crate) nonce: String,
    pub(crate) sent: Duration,
    pub(crate) ended: Duration,
}

/// A well-formed answer, which may still be wrong.
#[derive(Clone)]
pub(crate) enum Answer {
    Call {
        reply: Reply,
        args_after: Option<Reply>,
    },
    Steps(Vec<Reply>),
    Command(Box<CommandResult>),
    /// A wrong answer for which a record had no room.
    Dropped(Wrong),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Wrong {
    Result,
    UnexpectedThrow,
    Unwritable,
    Calls,
}

impl Answer {
    /// Whether the code refused its input: it threw, or a command exited with an error.
    pub(crate) fn is_error(&self) -> bool {
        match self {
            Self::Call { reply, .. } => matches!(reply, Reply::Threw(_)),
            Self::Steps(replies) => replies.iter().any(|reply| matches!(reply, Reply::Threw(_))),
            Self::Command(result) => result.exit != 0,
            Self::Dropped(_) => false,
        }
    }

    /// About how many bytes it takes to keep.
    pub(crate) fn weight(&self) -> usize {
        let of = |reply: &Reply| match reply {
            Reply::Returned(value) => value.to_json().len() + value.node_count() * size_of::<Value>(),
            _ => 0,
        };
        match self {
            Self::Call { reply, args_after } => of(reply) + args_after.as_ref().map_or(0, of),
            Self::Steps(replies) => replies.iter().map(of).sum(),
            Self::Dropped(_) => 0,
            Self::Command(result) => {
                let files = result.files.iter().flat_map(|(_, content)| content);
                files.chain([&result.stdout, &result.stderr]).map(Vec::len).sum()
            }
        }
    }
}

#[derive(Clone)]
pub(crate) enum Reply {
    Returned(Value),
    Threw(Thrown),
    /// The result cannot be written as a value: a cycle, say.
    Unwritable(ForeignText),
    /// The call was never made: its method is missing, or making its object or arguments threw.
    NotCalled(Thrown),
}

#[derive(Clone)]
pub(crate) struct Thrown {
    /// The class's name, then those of its bases.
    pub(crate) types: Vec<String>,
    pub(crate) message: String,
    pub(crate) stack: ForeignText,
}

#[derive(Clone)]
pub(crate) struct CommandResult {
    pub(crate) exit: i64,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: Vec<u8>,
    /// `None` where there is no such file.
    pub(crate) files: Vec<(String, Option<Vec<u8>>)>,
}

/// Why a question has no answer. The list is fixed, so that a candidate can put few bits into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
    /// A call had no reply. The host ends the case there, so that no container learns that it failed.
    Unscripted,
    TooManyCalls,
    Breach(Breach),
    /// The run stopped, or lost its stream, while the case ran.
    CutShort,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Malformed {
    Missing,
    TooLarge,
    /// Not exactly one JSON text.
    Syntax,
    /// Other keys, another nonce or another protocol.
    Envelope,
}
