//! Holds one answer against one expectation.

use holdout_protocol::answer::{Answer, CommandResult, MismatchKind, Reply, Thrown};
use holdout_protocol::runtime::{Runtime, ValueModel};
use holdout_protocol::text::{ForeignText, shortened};
use holdout_protocol::value::instance::flattened;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Secrets, Text, Value, tagged};

use super::equal::equal;
use crate::plan::{Case, Check, CommandExpectation, Comparison, Expectation, JUDGED_BYTES};

/// The first place where an answer falls short.
pub struct Mismatch {
    /// Which part of the answer, where it has several.
    pub part: Option<String>,
    pub wrong: MismatchKind,
    pub wanted: Wanted,
    pub actual: Reply,
    /// What a schema objects to.
    pub violation: Option<String>,
}

pub enum Wanted {
    OneOf(Vec<Value>),
    Throw {
        class: Option<String>,
        message: Option<String>,
        fields: Option<Value>,
    },
    Schema(Value),
    NoThrow,
    /// In words.
    Said(String),
}

impl Mismatch {
    /// A large result is kept only as the start of its text.
    fn new(wanted: Wanted, actual: Reply, violation: Option<String>) -> Box<Self> {
        let wrong = match (&actual, &wanted) {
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
            wrong,
            wanted,
            actual,
            violation,
        })
    }

    /// `place` is the call's, from 0.
    pub fn of_calls(place: usize, wanted: String, actual: String) -> Box<Self> {
        let mismatch = Self {
            wanted: Wanted::Said(wanted),
            ..*Self::lost(MismatchKind::Calls, &actual)
        };
        Box::new(mismatch).in_part(format!("call {}", place + 1))
    }

    /// For one of which only words are left.
    pub fn lost(wrong: MismatchKind, words: &str) -> Box<Self> {
        let (wanted, actual) = (
            Wanted::Said(String::new()),
            Reply::Unwritable(ForeignText::new(words)),
        );
        Box::new(Self {
            part: None,
            wrong,
            wanted,
            actual,
            violation: None,
        })
    }

    pub fn redacted(&self, secrets: &Secrets) -> Box<Self> {
        let value = |value: &Value| secrets.value(value).into_owned();
        let words = |text: &Option<String>| text.as_ref().map(|text| secrets.string(text));
        let wanted = match &self.wanted {
            Wanted::OneOf(values) => Wanted::OneOf(values.iter().map(value).collect()),
            Wanted::Throw {
                class,
                message,
                fields,
            } => Wanted::Throw {
                class: words(class),
                message: words(message),
                fields: fields.as_ref().map(value),
            },
            Wanted::Schema(schema) => Wanted::Schema(value(schema)),
            Wanted::NoThrow => Wanted::NoThrow,
            Wanted::Said(text) => Wanted::Said(secrets.string(text)),
        };
        let violation = words(&self.violation).map(|text| shortened(&text, 4096));
        Box::new(Self {
            part: words(&self.part),
            wrong: self.wrong,
            wanted,
            actual: self.actual.redacted(secrets),
            violation,
        })
    }

    fn in_part(mut self: Box<Self>, part: impl Into<String>) -> Box<Self> {
        self.part = Some(part.into());
        self
    }
}

/// `blurred` are the secrets that the answer has lost already. Then the result is good only for showing.
pub fn check(
    case: &Case,
    runtime: Runtime,
    answer: Answer,
    blurred: &Secrets,
) -> Result<(), Box<Mismatch>> {
    against(
        &case.expectation,
        &Checker {
            comparison: &case.comparison,
            runtime,
            blurred,
        },
        answer,
    )
}

fn against(
    expectation: &Expectation,
    checker: &Checker<'_>,
    answer: Answer,
) -> Result<(), Box<Mismatch>> {
    match (expectation, answer) {
        (_, Answer::Dropped(wrong)) => Err(Mismatch::lost(
            wrong,
            "the record had no room for this answer",
        )),
        (_, Answer::Entries(answers)) => ["import", "require"]
            .into_iter()
            .zip(*answers)
            .try_for_each(|(entry, answer)| {
                against(expectation, checker, answer).map_err(|mismatch| {
                    let part = mismatch
                        .part
                        .as_ref()
                        .map(|part| format!("{part} of "))
                        .unwrap_or_default();
                    mismatch.in_part(format!("{part}the {entry} entry point"))
                })
            }),
        (
            Expectation::Call {
                check,
                args_after: None,
            },
            Answer::Call { reply, .. },
        ) => checker.reply(Some(check), reply),
        (
            Expectation::Call {
                check,
                args_after: Some(wanted),
            },
            Answer::Call {
                reply,
                args_after: Some(actual),
            },
        ) => {
            checker.reply(Some(check), reply)?;
            // Order and pointers describe the result, and would mean something else for a list of arguments.
            let comparison = Comparison {
                unordered: false,
                ignore: Vec::new(),
                ..*checker.comparison
            };
            let check = Check::OneOf(vec![wanted.clone()]);
            let outcome = Checker {
                comparison: &comparison,
                ..*checker
            }
            .reply(Some(&check), actual);
            outcome.map_err(|mismatch| mismatch.in_part("the arguments afterwards"))
        }
        (Expectation::Returns, Answer::Call { reply, .. }) => checker.reply(None, reply),
        (Expectation::Steps(checks), Answer::Steps(replies)) => {
            let mut replies = replies.into_iter();
            checks.iter().enumerate().try_for_each(|(index, check)| {
                let reply = replies.next().ok_or_else(unanswered)?;
                checker
                    .reply(check.as_ref(), reply)
                    .map_err(|mismatch| mismatch.in_part(format!("step {}", index + 1)))
            })
        }
        (Expectation::Command(accepted), Answer::Command(result)) => {
            let mut outcomes: Vec<_> = accepted
                .iter()
                .map(|wanted| checker.command(wanted, &result))
                .collect();
            outcomes.sort_by_key(Result::is_err);
            outcomes
                .into_iter()
                .next()
                .unwrap_or_else(|| Err(unanswered()))
        }
        (Expectation::Judged(exemplars), answer) => {
            if let (Some(exit), Answer::Command(result)) = (exemplars.exit(), &answer) {
                checker.command(
                    &CommandExpectation {
                        exit,
                        stdout: None,
                        stderr: None,
                        files: Vec::new(),
                    },
                    result,
                )?;
            }
            let actual = match (exemplars.output_in(&answer), answer) {
                (Some(output), _) if output.len() <= JUDGED_BYTES => return Ok(()),
                (Some(output), _) => Reply::Returned(output.into()),
                (None, Answer::Call { reply, .. }) => reply,
                _ => return Err(unanswered()),
            };
            Err(Mismatch::new(
                Wanted::Said(exemplars.wanted().to_owned()),
                actual,
                None,
            ))
        }
        (Expectation::Either(accepted), answer) => {
            let outcomes = accepted
                .iter()
                .map(|one| against(one, checker, answer.clone()));
            outcomes
                .min_by_key(Result::is_err)
                .unwrap_or_else(|| Err(unanswered()))
        }
        _ => Err(unanswered()),
    }
}

fn unanswered() -> Box<Mismatch> {
    let actual = Reply::Unwritable(ForeignText::new("a part of the answer is missing"));
    Mismatch::new(Wanted::NoThrow, actual, None)
}

struct Checker<'a> {
    comparison: &'a Comparison,
    runtime: Runtime,
    blurred: &'a Secrets,
}

impl Checker<'_> {
    fn reply(&self, check: Option<&Check>, actual: Reply) -> Result<(), Box<Mismatch>> {
        let mut violation = None;
        let passes = match (check, &actual) {
            (None, Reply::Returned(_) | Reply::Unwritable(_)) => true,
            (Some(Check::OneOf(accepted)), Reply::Returned(value)) => {
                accepted.iter().any(|expected| {
                    equal(
                        &self.blurred.value(expected),
                        value,
                        self.comparison,
                        self.runtime,
                    )
                })
            }
            (Some(Check::Schema(schema)), Reply::Returned(value)) => {
                violation = schema.violation(&self.for_schema(value));
                violation.is_none()
            }
            (
                Some(Check::Throws {
                    class,
                    message,
                    fields,
                }),
                Reply::Threw(thrown),
            ) => {
                is_class(thrown, class.as_deref())
                    && self.is_error(thrown, class.as_deref(), fields.as_ref())
                    && message
                        .as_ref()
                        .is_none_or(|message| message.is_match(&thrown.message))
            }
            _ => false,
        };
        if passes {
            return Ok(());
        }
        let wanted = match check {
            None => Wanted::NoThrow,
            Some(Check::OneOf(accepted)) => Wanted::OneOf(accepted.clone()),
            Some(Check::Schema(schema)) => Wanted::Schema(schema.written.clone()),
            Some(Check::Throws {
                class,
                message,
                fields,
            }) => Wanted::Throw {
                class: class.clone(),
                message: message.as_ref().map(ToString::to_string),
                fields: fields.clone(),
            },
        };
        Err(Mismatch::new(wanted, actual, violation))
    }

    /// A schema is about what the call returned, and knows nothing of classes.
    fn for_schema(&self, value: &Value) -> Value {
        match (Tagged::of(value), self.runtime.values()) {
            (Ok(Some(Tagged::Printed(_))), ValueModel::JavaScript) => {
                Value::object([(tagged::KEY, "undefined".into())])
            }
            (Ok(Some(Tagged::Printed(_))), _) => Value::Null,
            _ => flattened(value),
        }
    }

    /// The error must have the listed fields. A strict comparison allows no other field, and no subclass.
    fn is_error(&self, thrown: &Thrown, class: Option<&str>, fields: Option<&Value>) -> bool {
        let Some(actual) = thrown.fields.as_ref().and_then(Value::as_object) else {
            return fields.is_none();
        };
        let expected = fields.map_or(Value::object([]), |fields| {
            self.blurred.value(fields).into_owned()
        });
        let whole_class = class.filter(|_| self.comparison.strict);
        let is_compared = |(name, _): &&(Text, Value)| {
            whole_class.is_some()
                || name
                    .as_str()
                    .is_some_and(|name| expected.get(name).is_some())
        };
        let actual = Value::Object(actual.iter().filter(is_compared).cloned().collect());
        // A plan may name a class with its module.
        let is_named =
            |class: &str, own: &String| own == class || class.rsplit('.').next() == Some(own);
        whole_class.is_none_or(|class| thrown.types.first().is_some_and(|own| is_named(class, own)))
            && equal(&expected, &actual, self.comparison, self.runtime)
    }

    fn command(
        &self,
        wanted: &CommandExpectation,
        result: &CommandResult,
    ) -> Result<(), Box<Mismatch>> {
        let content = |bytes: Option<&Vec<u8>>| {
            bytes.map_or(Value::Null, |bytes| tagged::text_or_bytes(bytes))
        };
        let mut parts = vec![(
            "the exit code".to_owned(),
            wanted.exit.into(),
            result.exit.into(),
        )];
        for (name, wanted, actual) in [
            ("stdout", &wanted.stdout, &result.stdout),
            ("stderr", &wanted.stderr, &result.stderr),
        ] {
            if wanted.is_some() {
                parts.push((
                    name.to_owned(),
                    content(wanted.as_ref()),
                    content(Some(actual)),
                ));
            }
        }
        for (name, wanted) in &wanted.files {
            let (_, actual) = result
                .files
                .iter()
                .find(|(read, _)| read == name)
                .ok_or_else(unanswered)?;
            parts.push((
                format!("the file {name}"),
                content(wanted.as_ref()),
                content(actual.as_ref()),
            ));
        }
        parts.into_iter().try_for_each(|(part, wanted, actual)| {
            self.reply(Some(&Check::OneOf(vec![wanted])), Reply::Returned(actual))
                .map_err(|mismatch| mismatch.in_part(part))
        })
    }
}

/// `sys.exit()` is a way to leave early, so it counts as a throw only where the plan names it.
fn is_class(thrown: &Thrown, class: Option<&str>) -> bool {
    let is = |class: &str| thrown.types.iter().any(|name| name == class);
    class.map_or(!is("SystemExit"), is)
}
