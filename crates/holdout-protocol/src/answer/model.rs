//! A well-formed answer, and the replies that it is made of.

use super::outcome::MismatchKind;
use crate::http::{Readings, Transcript};
use crate::text::ForeignText;
use crate::value::Value;
use crate::value::instance::unseen_part;

/// What the code did with a question. An answer is well-formed, but it may still be wrong.
#[derive(Clone)]
pub enum Answer {
    /// The answer to one call.
    Call {
        reply: Reply,
        /// What the arguments became during the call, if the question asked for that.
        args_after: Option<Reply>,
    },
    /// One reply for each step, in order.
    Steps(Vec<Reply>),
    Command(Box<CommandResult>),
    Scenario(Transcript),
    /// A reference's answers to a scenario, taken together. No candidate can pass with these.
    Readings(Readings),
    /// The answers of a package's `import` and `require` entry points, where those differ. Each
    /// must be right.
    Entries(Box<[Answer; 2]>),
    /// A wrong answer for which an evidence record had no room. Only the way in which it was wrong
    /// is left.
    Dropped(MismatchKind),
}

/// How one call or one step ended.
#[derive(Clone)]
pub enum Reply {
    Returned(Value),
    Threw(Thrown),
    /// The result cannot be written as a value, because it has a cycle for example. The text says
    /// why.
    Unwritable(ForeignText),
    /// The call was never made: its method is missing, or making its object or its arguments threw.
    NotCalled(Thrown),
}

/// An error that the code threw.
#[derive(Clone)]
pub struct Thrown {
    /// The name of the error's class, then the names of its base classes.
    pub types: Vec<String>,
    pub message: String,
    pub stack: ForeignText,
    /// An object of the error's public fields. It is `None` in a record that did not keep them.
    pub fields: Option<Value>,
}

/// What a program left behind when it ended.
#[derive(Clone)]
pub struct CommandResult {
    /// The exit code.
    pub exit: i64,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The name and the content of each wanted file. The content is `None` if there is no such
    /// file.
    pub files: Vec<(String, Option<Vec<u8>>)>,
}

impl Answer {
    /// Tells whether the code refused its input: it threw, a command exited with an error, or
    /// a service answered with a status of 500 or more.
    pub fn is_error(&self) -> bool {
        match self {
            Self::Call { reply, .. } => matches!(reply, Reply::Threw(_)),
            Self::Steps(replies) => replies.iter().any(|reply| matches!(reply, Reply::Threw(_))),
            Self::Command(result) => result.exit != 0,
            Self::Scenario(_) | Self::Readings(_) => {
                self.transcripts().iter().any(Transcript::has_server_error)
            }
            Self::Entries(answers) => answers.iter().any(Self::is_error),
            Self::Dropped(_) => false,
        }
    }

    /// Lists every reply in the answer: that of the call and that of its arguments, or that of each
    /// step.
    pub fn replies(&self) -> Vec<&Reply> {
        match self {
            Self::Call { reply, args_after } => [reply].into_iter().chain(args_after).collect(),
            Self::Steps(replies) => replies.iter().collect(),
            Self::Entries(answers) => answers.iter().flat_map(Self::replies).collect(),
            Self::Command(_) | Self::Scenario(_) | Self::Readings(_) | Self::Dropped(_) => {
                Vec::new()
            }
        }
    }

    /// Lists the transcripts in the answer. Only the answer to a scenario has any.
    pub fn transcripts(&self) -> &[Transcript] {
        match self {
            Self::Scenario(transcript) => std::slice::from_ref(transcript),
            Self::Readings(readings) => &readings.transcripts,
            _ => &[],
        }
    }

    /// Estimates how many bytes of memory it takes to keep the answer.
    pub fn weight(&self) -> usize {
        if let Self::Command(result) = self {
            let contents = result
                .files
                .iter()
                .filter_map(|(_, content)| content.as_ref());
            let file_bytes: usize = contents.map(Vec::len).sum();
            return file_bytes + result.stdout.len() + result.stderr.len();
        }
        if let transcripts @ [_, ..] = self.transcripts() {
            return transcripts.iter().map(Transcript::weight).sum();
        }
        let values = self.replies().into_iter().filter_map(Reply::value);
        values
            .map(|value| value.to_json().len() + value.node_count() * size_of::<Value>())
            .sum()
    }

    /// Tells whether two answers to the same question have the same replies.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let mut pairs = self.replies().into_iter().zip(other.replies());
        pairs.all(|(ours, theirs)| ours.agrees_with(theirs))
    }
}

impl Reply {
    /// Gives the value that was returned, or the fields of the error that was thrown.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Returned(value) => Some(value),
            Self::Threw(thrown) => thrown.fields.as_ref(),
            Self::Unwritable(_) | Self::NotCalled(_) => None,
        }
    }

    /// Says why the result, or a part of it, could not be written. The words come from a container.
    pub fn why_not_whole(&self) -> Option<ForeignText> {
        if let Self::Unwritable(why) = self {
            return Some(why.clone());
        }
        let why = unseen_part(self.value()?)?;
        Some(ForeignText::new(why.as_bytes()))
    }

    /// Tells whether two replies are the same. Stacks are not compared, because those of two entry
    /// points may name different files.
    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Returned(ours), Self::Returned(theirs)) => ours == theirs,
            (Self::Threw(ours), Self::Threw(theirs))
            | (Self::NotCalled(ours), Self::NotCalled(theirs)) => {
                ours.types == theirs.types
                    && ours.message == theirs.message
                    && ours.fields == theirs.fields
            }
            (Self::Unwritable(_), Self::Unwritable(_)) => true,
            _ => false,
        }
    }
}
