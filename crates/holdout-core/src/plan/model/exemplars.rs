//! The outputs that a judged case has in place of an expected value.

use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::value::{Value, instance};

/// The good and the bad outputs that a judge must tell apart before it is believed.
pub struct Exemplars {
    pub(in crate::plan) part: JudgedPart,
    pub good: String,
    /// The bad outputs, each with the position of the dimension in which it is bad. There is at
    /// least one.
    pub controls: Vec<(usize, String)>,
}

/// The part of an answer that is judged. `exit` is the exit code that must go with a stream.
#[derive(Clone, Copy)]
pub(in crate::plan) enum JudgedPart {
    Result,
    Error,
    Stdout { exit: i64 },
    Stderr { exit: Option<i64> },
}

impl Exemplars {
    /// Takes the output to judge from an answer. Gives `None` where the answer lacks it, such as a
    /// throw where a result is wanted.
    pub fn output_in(&self, answer: &Answer) -> Option<String> {
        match answer {
            Answer::Call { reply, .. } => match (self.part, reply) {
                (JudgedPart::Result, Reply::Returned(value)) => {
                    // The controls are plain values, among which a form with tags would stand out.
                    Some(judged_text(&instance::flattened(value)))
                }
                (JudgedPart::Error, Reply::Threw(thrown)) => Some(thrown.message.clone()),
                _ => None,
            },
            Answer::Command(result) => {
                let stream = match self.part {
                    JudgedPart::Stdout { .. } => &result.stdout,
                    JudgedPart::Stderr { .. } => &result.stderr,
                    JudgedPart::Result | JudgedPart::Error => return None,
                };
                Some(String::from_utf8_lossy(stream).into_owned())
            }
            _ => None,
        }
    }

    /// Gives the exit code that a command must have, or `None` where any will do.
    pub fn exit(&self) -> Option<i64> {
        match self.part {
            JudgedPart::Stdout { exit } => Some(exit),
            JudgedPart::Stderr { exit } => exit,
            JudgedPart::Result | JudgedPart::Error => None,
        }
    }

    /// Describes what the code must give, for the report of a case that did not give it.
    pub fn wanted(&self) -> &'static str {
        match self.part {
            JudgedPart::Result => "a result of at most 16 KiB, for the judge",
            JudgedPart::Error => "a throw with a message of at most 16 KiB, for the judge",
            JudgedPart::Stdout { .. } | JudgedPart::Stderr { .. } => {
                "output of at most 16 KiB, for the judge"
            }
        }
    }
}

/// Turns a value into the text that a judge reads. The plan's outputs and the candidate's both go
/// through here, so that their form does not tell them apart.
pub(in crate::plan) fn judged_text(value: &Value) -> String {
    match value.as_text() {
        Some(text) => text.lossy().into_owned(),
        None => value.to_json(),
    }
}
