//! Says where an answer falls short, what was wanted there and what came instead.

use std::fmt;

use holdout_protocol::answer::{Answer, MismatchKind, Reply};
use holdout_protocol::text::{ForeignText, shortened};
use holdout_protocol::value::{Secrets, Value};

use super::scenario::FailedStep;
use crate::plan::{Check, Exemplars};

/// How much is kept of what a schema objects to.
const VIOLATION_BYTES: usize = 4096;

/// The first place where an answer falls short.
pub struct Mismatch {
    /// The part of the answer that is wrong, where the answer has several.
    pub part: Option<String>,
    pub kind: MismatchKind,
    pub wanted: Wanted,
    pub actual: Reply,
    /// What a schema objects to.
    pub violation: Option<String>,
    /// It is `None` unless the answer is to a scenario.
    pub step: Option<FailedStep>,
}

/// What a case expected, in a form that can be shown.
pub enum Wanted {
    OneOf(Vec<Value>),
    Throw {
        class: Option<String>,
        message: Option<String>,
        fields: Option<Value>,
    },
    Schema(Value),
    NoThrow,
    /// A description in words.
    Said(String),
}

/// One part of an answer that has several. Steps and calls are counted from 0, and shown from 1.
pub(crate) enum Part<'a> {
    ArgumentsAfter,
    Step(usize),
    Call(usize),
    ExitCode,
    Stdout,
    Stderr,
    File(&'a str),
}

impl Mismatch {
    /// Describes a reply that failed its check. `violation` is what a schema objected to.
    pub(crate) fn of_reply(
        check: Option<&Check>,
        actual: Reply,
        violation: Option<String>,
    ) -> Box<Self> {
        let wanted = check.map_or(Wanted::NoThrow, Wanted::of);
        Self::new(wanted, actual, violation)
    }

    /// Describes an answer that lacks a part that the case needs, or that is of another kind.
    pub(crate) fn missing_part() -> Box<Self> {
        let actual = Reply::Unwritable(ForeignText::new("a part of the answer is missing"));
        Self::new(Wanted::NoThrow, actual, None)
    }

    /// Describes an answer whose output for the judge is missing or too long.
    pub(crate) fn cannot_be_judged(
        exemplars: &Exemplars,
        output: Option<String>,
        answer: Answer,
    ) -> Box<Self> {
        let actual = match (output, answer) {
            (Some(output), _) => Reply::Returned(output.into()),
            (None, Answer::Call { reply, .. }) => reply,
            (None, _) => return Self::missing_part(),
        };
        Self::new(Wanted::Said(exemplars.wanted().to_owned()), actual, None)
    }

    /// Describes an output for the judge that holds a secret.
    pub(crate) fn leaked_secret() -> Box<Self> {
        let words = "an output that holds a secret, which no judge is shown";
        Self::in_words(MismatchKind::Result, words)
    }

    /// Describes a wrong answer that a record left out.
    pub(crate) fn dropped(kind: MismatchKind) -> Box<Self> {
        Self::in_words(kind, "the record had no room for this answer")
    }

    /// Makes a mismatch that has no values to show, only `words` in place of the answer.
    pub(crate) fn in_words(kind: MismatchKind, words: &str) -> Box<Self> {
        Box::new(Self {
            part: None,
            kind,
            wanted: Wanted::Said(String::new()),
            actual: Reply::Unwritable(ForeignText::new(words)),
            violation: None,
            step: None,
        })
    }

    pub(crate) fn in_part(mut self: Box<Self>, part: Part<'_>) -> Box<Self> {
        self.part = Some(part.to_string());
        self
    }

    /// Adds which of a package's entry points gave the answer.
    pub(crate) fn in_entry_point(mut self: Box<Self>, entry: &str) -> Box<Self> {
        self.part = Some(match &self.part {
            Some(part) => format!("{part} of the {entry} entry point"),
            None => format!("the {entry} entry point"),
        });
        self
    }

    pub(super) fn redacted(&self, secrets: &Secrets) -> Box<Self> {
        let violation = redacted_text(&self.violation, secrets);
        Box::new(Self {
            part: redacted_text(&self.part, secrets),
            kind: self.kind,
            wanted: self.wanted.redacted(secrets),
            actual: self.actual.redacted(secrets),
            violation: violation.map(|text| shortened(&text, VIOLATION_BYTES)),
            step: self.step.as_ref().map(|step| step.redacted(secrets)),
        })
    }

    /// Works out in which way the reply is wrong. Of a large result, only the start of its text is
    /// kept.
    pub(super) fn new(wanted: Wanted, actual: Reply, violation: Option<String>) -> Box<Self> {
        let kind = match (&actual, &wanted) {
            (Reply::Returned(_), _) | (Reply::Threw(_), Wanted::Throw { .. }) => {
                MismatchKind::Result
            }
            (Reply::Threw(_) | Reply::NotCalled(_), _) => MismatchKind::UnexpectedThrow,
            (Reply::Unwritable(_), _) => MismatchKind::Unwritable,
        };
        let actual = match actual {
            Reply::Returned(value) if !value.is_small() => {
                Reply::Unwritable(ForeignText::new(value.to_json()))
            }
            actual => actual,
        };
        Box::new(Self {
            part: None,
            kind,
            wanted,
            actual,
            violation,
            step: None,
        })
    }
}

impl Wanted {
    fn of(check: &Check) -> Self {
        match check {
            Check::OneOf(accepted) => Self::OneOf(accepted.clone()),
            Check::Schema(schema) => Self::Schema(schema.written.clone()),
            Check::Throws {
                class,
                message,
                fields,
            } => Self::Throw {
                class: class.clone(),
                message: message.as_ref().map(ToString::to_string),
                fields: fields.clone(),
            },
        }
    }

    fn redacted(&self, secrets: &Secrets) -> Self {
        let redacted_value = |value: &Value| secrets.value(value).into_owned();
        match self {
            Self::OneOf(values) => Self::OneOf(values.iter().map(redacted_value).collect()),
            Self::Throw {
                class,
                message,
                fields,
            } => Self::Throw {
                class: redacted_text(class, secrets),
                message: redacted_text(message, secrets),
                fields: fields.as_ref().map(redacted_value),
            },
            Self::Schema(schema) => Self::Schema(redacted_value(schema)),
            Self::NoThrow => Self::NoThrow,
            Self::Said(text) => Self::Said(secrets.string(text)),
        }
    }
}

impl fmt::Display for Part<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ArgumentsAfter => write!(formatter, "the arguments afterwards"),
            Self::Step(index) => write!(formatter, "step {}", index + 1),
            Self::Call(place) => write!(formatter, "call {}", place + 1),
            Self::ExitCode => write!(formatter, "the exit code"),
            Self::Stdout => write!(formatter, "stdout"),
            Self::Stderr => write!(formatter, "stderr"),
            Self::File(name) => write!(formatter, "the file {name}"),
        }
    }
}

fn redacted_text(text: &Option<String>, secrets: &Secrets) -> Option<String> {
    text.as_ref().map(|text| secrets.string(text))
}
