//! Takes secrets out of what a container said. The host has compared by then, or compares the original.

use serde::{Deserialize, Serialize};

use super::{Answer, CommandResult, Reply, Thrown};
use crate::question::Arguments;
use crate::text::{Cuts, ForeignText};
use crate::tools::Call;
use crate::value::{Secrets, Value};

/// How much a record has of one thing that the host saw.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Availability {
    Available,
    Redacted,
    /// Left out, as it did not matter or there was no room.
    Omitted,
    /// It never reached the host.
    Unsupported,
}

impl Answer {
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let reply = |reply: &Reply| reply.redacted(secrets);
        match self {
            Self::Call {
                reply: result,
                args_after,
            } => Self::Call {
                reply: reply(result),
                args_after: args_after.as_ref().map(reply),
            },
            Self::Steps(replies) => Self::Steps(replies.iter().map(reply).collect()),
            Self::Command(result) => Self::Command(Box::new(CommandResult {
                exit: result.exit,
                stdout: secrets.bytes(&result.stdout),
                stderr: secrets.bytes(&result.stderr),
                files: (result.files.iter())
                    .map(|(name, content)| {
                        (
                            name.clone(),
                            content.as_ref().map(|content| secrets.bytes(content)),
                        )
                    })
                    .collect(),
            })),
            Self::Entries(answers) => Self::Entries(Box::new(
                answers.each_ref().map(|one| one.redacted(secrets)),
            )),
            Self::Dropped(wrong) => Self::Dropped(*wrong),
        }
    }
}

impl Reply {
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        // The workers cut a long message at its end, and a long stack at either.
        let thrown = |Thrown {
                          types,
                          message,
                          stack,
                          fields,
                      }: &Thrown| Thrown {
            fields: fields
                .as_ref()
                .map(|fields| secrets.value(fields).into_owned()),
            types: types.iter().map(|name| secrets.string(name)).collect(),
            message: secrets.cut_string(
                message,
                Cuts {
                    at_start: false,
                    at_end: message.len() >= ForeignText::LIMIT,
                },
            ),
            stack: stack.rewritten(|piece, cuts| {
                secrets.piece(
                    piece,
                    Cuts {
                        at_start: stack.is_full(),
                        ..cuts
                    },
                )
            }),
        };
        match self {
            Self::Returned(value) => Self::Returned(secrets.value(value).into_owned()),
            Self::Threw(error) => Self::Threw(thrown(error)),
            Self::NotCalled(error) => Self::NotCalled(thrown(error)),
            Self::Unwritable(why) => Self::Unwritable(secrets.text(why)),
        }
    }
}

impl Arguments {
    pub fn redacted(&self, secrets: &Secrets) -> Self {
        let kept = |value: &Value| secrets.value(value).into_owned();
        let kwargs = self
            .kwargs
            .as_ref()
            .map(kept)
            .filter(|kwargs| kwargs.as_object().is_some());
        Self {
            args: kept(&self.args),
            kwargs,
        }
    }
}

impl Call {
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
