//! What the host saw when it put a question to a container.

mod redact;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::redact::Availability;
use crate::question::Visibility;
use crate::text::ForeignText;
use crate::tools::{Breach, Calls};
use crate::value::Value;
use crate::value::instance::unseen_part;

pub struct Observation {
    /// Hidden if the container was ever sent a hidden case.
    pub visibility: Visibility,
    pub result: Result<Answer, NoAnswer>,
    pub output: ForeignText,
    /// `None` where the code did not load, so that the question was never sent.
    pub exchange: Option<Exchange>,
    /// For a case that has tools, and was sent.
    pub calls: Option<Calls>,
    /// For such a case in a package with two entry points: the calls that the second one made.
    pub other_calls: Option<Calls>,
}

/// One of the things that a case demands. They are in the order in which one explains the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assertion {
    Calls,
    /// That every call has a reply.
    Replies,
    MaxConcurrent,
    Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AssertionOutcome {
    Held,
    Failed(MismatchKind),
    /// What it needs was not seen.
    Undecided,
}

impl Observation {
    /// For a question that was never sent.
    pub fn unsent(visibility: Visibility, output: ForeignText) -> Self {
        let result = Err(NoAnswer::NotLoaded);
        Self {
            visibility,
            result,
            output,
            exchange: None,
            calls: None,
            other_calls: None,
        }
    }

    /// Joins what a package's `import` and `require` entry points did with one question.
    pub fn with_other_entry(self, other: Self) -> Self {
        let (Ok(imported), Ok(required)) = (&self.result, &other.result) else {
            return if self.result.is_err() { self } else { other };
        };
        let answer = if imported.agrees_with(required) {
            imported.clone()
        } else {
            Answer::Entries(Box::new([imported.clone(), required.clone()]))
        };
        let ended = other.exchange.map(|exchange| exchange.ended);
        let exchange = self
            .exchange
            .zip(ended)
            .map(|(exchange, ended)| Exchange { ended, ..exchange });
        Self {
            result: Ok(answer),
            exchange,
            other_calls: other.calls,
            ..self
        }
    }
}

/// A question and its end, by the host's clock.
#[derive(Clone)]
pub struct Exchange {
    pub nonce: String,
    pub sent: Duration,
    pub ended: Duration,
}

/// A well-formed answer, which may still be wrong.
#[derive(Clone)]
pub enum Answer {
    Call {
        reply: Reply,
        args_after: Option<Reply>,
    },
    Steps(Vec<Reply>),
    Command(Box<CommandResult>),
    /// The answers of a package's `import` and `require` entry points, where those differ. Each must be right.
    Entries(Box<[Answer; 2]>),
    /// A wrong answer for which a record had no room.
    Dropped(MismatchKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MismatchKind {
    Result,
    UnexpectedThrow,
    Unwritable,
    Calls,
}

impl Answer {
    /// Whether the code refused its input: it threw, or a command exited with an error.
    pub fn is_error(&self) -> bool {
        match self {
            Self::Call { reply, .. } => matches!(reply, Reply::Threw(_)),
            Self::Steps(replies) => replies.iter().any(|reply| matches!(reply, Reply::Threw(_))),
            Self::Command(result) => result.exit != 0,
            Self::Entries(answers) => answers.iter().any(Self::is_error),
            Self::Dropped(_) => false,
        }
    }

    /// The call's and the arguments', or each step's.
    pub fn replies(&self) -> Vec<&Reply> {
        match self {
            Self::Call { reply, args_after } => [reply].into_iter().chain(args_after).collect(),
            Self::Steps(replies) => replies.iter().collect(),
            Self::Entries(answers) => answers.iter().flat_map(Self::replies).collect(),
            Self::Command(_) | Self::Dropped(_) => Vec::new(),
        }
    }

    /// For two answers to one call. Their stacks may name different files.
    fn agrees_with(&self, other: &Self) -> bool {
        self.replies()
            .into_iter()
            .zip(other.replies())
            .all(|replies| match replies {
                (Reply::Returned(ours), Reply::Returned(theirs)) => ours == theirs,
                (Reply::Threw(ours), Reply::Threw(theirs))
                | (Reply::NotCalled(ours), Reply::NotCalled(theirs)) => {
                    ours.types == theirs.types
                        && ours.message == theirs.message
                        && ours.fields == theirs.fields
                }
                (Reply::Unwritable(_), Reply::Unwritable(_)) => true,
                _ => false,
            })
    }

    /// About how many bytes it takes to keep.
    pub fn weight(&self) -> usize {
        if let Self::Command(result) = self {
            let files = result.files.iter().flat_map(|(_, content)| content);
            return files
                .chain([&result.stdout, &result.stderr])
                .map(Vec::len)
                .sum();
        }
        let values = self.replies().into_iter().filter_map(Reply::value);
        values
            .map(|value| value.to_json().len() + value.node_count() * size_of::<Value>())
            .sum()
    }
}

#[derive(Clone)]
pub enum Reply {
    Returned(Value),
    Threw(Thrown),
    /// The result cannot be written as a value: a cycle, say.
    Unwritable(ForeignText),
    /// The call was never made: its method is missing, or making its object or arguments threw.
    NotCalled(Thrown),
}

impl Reply {
    /// What was returned, or the fields of what was thrown.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Returned(value) => Some(value),
            Self::Threw(thrown) => thrown.fields.as_ref(),
            Self::Unwritable(_) | Self::NotCalled(_) => None,
        }
    }

    /// Why the result, or a part of it, could not be written. The words are a container's.
    pub fn why_not_whole(&self) -> Option<ForeignText> {
        match self {
            Self::Unwritable(why) => Some(why.clone()),
            _ => unseen_part(self.value()?).map(|why| ForeignText::new(why.as_bytes())),
        }
    }
}

#[derive(Clone)]
pub struct Thrown {
    /// The class's name, then those of its bases.
    pub types: Vec<String>,
    pub message: String,
    pub stack: ForeignText,
    /// An object of its public fields. `None` in a record that did not keep them.
    pub fields: Option<Value>,
}

#[derive(Clone)]
pub struct CommandResult {
    pub exit: i64,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// `None` where there is no such file.
    pub files: Vec<(String, Option<Vec<u8>>)>,
}

/// Why a question has no answer. The list is fixed, so that a candidate can put few bits into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoAnswer {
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
pub enum Malformed {
    Missing,
    TooLarge,
    /// Not exactly one JSON text.
    Syntax,
    /// Other keys, another nonce or another protocol.
    Envelope,
}

#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
