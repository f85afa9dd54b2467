//! Takes secrets out of what a container said, so that it can be stored or shown.
//!
//! Each function gives a copy. The host compares the original, so redaction never changes the
//! outcome of a live case.

use super::model::{Answer, CommandResult, Reply, Thrown};
use crate::availability::Availability;
use crate::http::Readings;
use crate::input::Arguments;
use crate::text::{Cuts, ForeignText};
use crate::tools::Call;
use crate::value::{Secrets, Value};

impl Answer {
    /// Copies the answer without the secrets.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let redact = |reply: &Reply| reply.redacted(secrets);
        match self {
            Self::Call { reply, args_after } => Self::Call {
                reply: redact(reply),
                args_after: args_after.as_ref().map(redact),
            },
            Self::Steps(replies) => Self::Steps(replies.iter().map(redact).collect()),
            Self::Command(result) => Self::Command(Box::new(result.redacted(secrets))),
            Self::Scenario(transcript) => Self::Scenario(transcript.redacted(secrets)),
            Self::Readings(readings) => {
                let transcripts = readings.transcripts.iter();
                Self::Readings(Readings {
                    reference: readings.reference,
                    transcripts: transcripts.map(|it| it.redacted(secrets)).collect(),
                })
            }
            Self::Entries(answers) => {
                let redacted = answers.each_ref().map(|answer| answer.redacted(secrets));
                Self::Entries(Box::new(redacted))
            }
            Self::Dropped(kind) => Self::Dropped(*kind),
        }
    }
}

impl Reply {
    /// Copies the reply without the secrets.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        match self {
            Self::Returned(value) => Self::Returned(secrets.value(value).into_owned()),
            Self::Threw(thrown) => Self::Threw(thrown.redacted(secrets)),
            Self::NotCalled(thrown) => Self::NotCalled(thrown.redacted(secrets)),
            Self::Unwritable(why) => Self::Unwritable(secrets.text(why)),
        }
    }
}

impl Arguments {
    /// Copies the arguments without the secrets. The keyword arguments are dropped if redaction
    /// replaces their whole object, because they must stay an object.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let redact = |value: &Value| secrets.value(value).into_owned();
        let kwargs = self.kwargs.as_ref().map(redact);
        Self {
            args: redact(&self.args),
            kwargs: kwargs.filter(|kwargs| kwargs.as_object().is_some()),
        }
    }
}

impl Call {
    /// Copies the call without the secrets, and marks it as redacted if its arguments held any.
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let arguments = self
            .arguments
            .as_ref()
            .map(|arguments| arguments.redacted(secrets));
        let field = if arguments == self.arguments {
            self.field
        } else {
            Availability::Redacted
        };
        Self {
            arguments,
            field,
            tool: self.tool.clone(),
            ..*self
        }
    }
}

impl CommandResult {
    fn redacted(&self, secrets: &Secrets) -> Self {
        let mut files = Vec::with_capacity(self.files.len());
        for (name, content) in &self.files {
            let content = content.as_ref().map(|content| secrets.bytes(content));
            files.push((name.clone(), content));
        }
        Self {
            exit: self.exit,
            stdout: secrets.bytes(&self.stdout),
            stderr: secrets.bytes(&self.stderr),
            files,
        }
    }
}

impl Thrown {
    /// Copies the error without the secrets. A cut may have split a secret, and the workers cut a
    /// long message at its end and a long stack at either end.
    fn redacted(&self, secrets: &Secrets) -> Self {
        let message_cuts = Cuts {
            at_start: false,
            at_end: self.message.len() >= ForeignText::LIMIT,
        };
        let at_start = self.stack.is_full();
        let redact_stack = |piece: &[u8], cuts| secrets.piece(piece, Cuts { at_start, ..cuts });
        let redact_fields = |fields| secrets.value(fields).into_owned();
        Self {
            fields: self.fields.as_ref().map(redact_fields),
            types: self.types.iter().map(|name| secrets.string(name)).collect(),
            message: secrets.cut_string(&self.message, message_cuts),
            stack: self.stack.rewritten(redact_stack),
        }
    }
}
