//! Checks one answer against one expectation.

use holdout_protocol::answer::{Answer, CommandResult, Reply, Thrown};
use holdout_protocol::question::Input;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::instance::flattened;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Secrets, Value, tagged};

use super::equal::equal;
use super::scenario;
use crate::failure::{Mismatch, Part};
use crate::plan::{
    Case, Check, CommandExpectation, Comparison, Exemplars, Expectation, JUDGED_BYTES,
};

type Checked = Result<(), Box<Mismatch>>;

/// Checks an answer, and gives the first place where it falls short.
///
/// `lost_secrets` are the secrets that a record has redacted from the answer. They are redacted
/// from the expectation too, and the result is then good only for showing.
pub fn check(case: &Case, runtime: Runtime, answer: Answer, lost_secrets: &Secrets) -> Checked {
    let checker = Checker {
        input: &case.question.input,
        comparison: &case.comparison,
        runtime,
        lost_secrets,
    };
    checker.answer(&case.expectation, answer)
}

struct Checker<'a> {
    input: &'a Input,
    comparison: &'a Comparison,
    runtime: Runtime,
    lost_secrets: &'a Secrets,
}

impl Checker<'_> {
    fn answer(&self, expectation: &Expectation, answer: Answer) -> Checked {
        match (expectation, answer) {
            (_, Answer::Dropped(wrong)) => Err(Mismatch::dropped(wrong)),
            (_, Answer::Entries(answers)) => {
                for (entry, answer) in ["import", "require"].into_iter().zip(*answers) {
                    self.answer(expectation, answer)
                        .map_err(|mismatch| mismatch.in_entry_point(entry))?;
                }
                Ok(())
            }
            (Expectation::Call { check, args_after }, answer) => {
                self.call(check, args_after.as_ref(), answer)
            }
            (Expectation::Returns, Answer::Call { reply, .. }) => self.reply(None, reply),
            (Expectation::Steps(checks), Answer::Steps(replies)) => self.steps(checks, replies),
            (Expectation::Command(accepted), Answer::Command(result)) => {
                any_passes(accepted.iter().map(|wanted| self.command(wanted, &result)))
            }
            (Expectation::Scenario(wanted), Answer::Scenario(transcript)) => match self.input {
                Input::Scenario(steps) => scenario::check(wanted, steps, &transcript),
                _ => Err(Mismatch::missing_part()),
            },
            (Expectation::Judged(exemplars), answer) => self.can_be_judged(exemplars, answer),
            (Expectation::Either(accepted), answer) => {
                any_passes(accepted.iter().map(|one| self.answer(one, answer.clone())))
            }
            _ => Err(Mismatch::missing_part()),
        }
    }

    /// Checks the result of a call and, if the case asks for that, its arguments afterwards.
    fn call(&self, check: &Check, wanted_args: Option<&Value>, answer: Answer) -> Checked {
        let Answer::Call { reply, args_after } = answer else {
            return Err(Mismatch::missing_part());
        };
        let Some(wanted_args) = wanted_args else {
            return self.reply(Some(check), reply);
        };
        let actual_args = args_after.ok_or_else(Mismatch::missing_part)?;
        self.reply(Some(check), reply)?;

        // `unordered` and `ignore` describe the result, and would mean something else here.
        let comparison = &Comparison {
            unordered: false,
            ignore: Vec::new(),
            ..*self.comparison
        };
        let checker = Checker {
            comparison,
            ..*self
        };
        checker.part(Part::ArgumentsAfter, wanted_args.clone(), actual_args)
    }

    fn steps(&self, checks: &[Option<Check>], replies: Vec<Reply>) -> Checked {
        let mut replies = replies.into_iter();
        for (index, check) in checks.iter().enumerate() {
            let reply = replies.next().ok_or_else(Mismatch::missing_part)?;
            self.reply(check.as_ref(), reply)
                .map_err(|mismatch| mismatch.in_part(Part::Step(index)))?;
        }
        Ok(())
    }

    /// Checks the exit code, and the streams and files that the expectation names.
    fn command(&self, wanted: &CommandExpectation, result: &CommandResult) -> Checked {
        let text = tagged::text_or_bytes;
        let content = |file: &Option<Vec<u8>>| file.as_deref().map_or(Value::Null, text);
        let mut parts = vec![(Part::ExitCode, wanted.exit.into(), result.exit.into())];
        if let Some(stdout) = &wanted.stdout {
            parts.push((Part::Stdout, text(stdout), text(&result.stdout)));
        }
        if let Some(stderr) = &wanted.stderr {
            parts.push((Part::Stderr, text(stderr), text(&result.stderr)));
        }
        for (name, file) in &wanted.files {
            let found = result.files.iter().find(|(other, _)| other == name);
            let (_, actual) = found.ok_or_else(Mismatch::missing_part)?;
            parts.push((Part::File(name), content(file), content(actual)));
        }
        for (part, expected, actual) in parts {
            self.part(part, expected, Reply::Returned(actual))?;
        }
        Ok(())
    }

    /// Checks only that the answer has an output that a judge can be given to read.
    fn can_be_judged(&self, exemplars: &Exemplars, answer: Answer) -> Checked {
        if let (Some(exit), Answer::Command(result)) = (exemplars.exit(), &answer) {
            let actual = Reply::Returned(result.exit.into());
            self.part(Part::ExitCode, exit.into(), actual)?;
        }
        match exemplars.output_in(&answer) {
            Some(output) if output.len() <= JUDGED_BYTES => Ok(()),
            output => Err(Mismatch::cannot_be_judged(exemplars, output, answer)),
        }
    }

    fn part(&self, part: Part<'_>, expected: Value, actual: Reply) -> Checked {
        self.reply(Some(&Check::OneOf(vec![expected])), actual)
            .map_err(|mismatch| mismatch.in_part(part))
    }

    /// Checks what one call returned or threw. With no check, the call must only not throw.
    fn reply(&self, check: Option<&Check>, actual: Reply) -> Checked {
        let mut violation = None;
        let passes = match (check, &actual) {
            (None, Reply::Returned(_) | Reply::Unwritable(_)) => true,
            (Some(Check::OneOf(accepted)), Reply::Returned(value)) => accepted
                .iter()
                .any(|expected| self.equal(&self.lost_secrets.value(expected), value)),
            (Some(Check::Schema(schema)), Reply::Returned(value)) => {
                violation = schema.violation(&self.for_schema(value));
                violation.is_none()
            }
            (Some(check), Reply::Threw(thrown)) => self.is_expected_throw(check, thrown),
            _ => false,
        };
        if !passes {
            return Err(Mismatch::of_reply(check, actual, violation));
        }
        Ok(())
    }

    /// Gives the value as a schema sees it: what the call returned, with no classes and no output.
    fn for_schema(&self, value: &Value) -> Value {
        let only_printed = matches!(Tagged::of(value), Ok(Some(Tagged::Printed(_))));
        if !only_printed {
            flattened(value)
        } else if self.runtime.values().has_javascript_types() {
            Value::object([(tagged::KEY, "undefined".into())])
        } else {
            Value::Null
        }
    }

    fn is_expected_throw(&self, check: &Check, thrown: &Thrown) -> bool {
        let Check::Throws {
            class,
            message,
            fields,
        } = check
        else {
            return false;
        };
        let is_a = |class: &str| thrown.types.iter().any(|name| name == class);
        let has_class = match class {
            Some(class) => is_a(class),
            // `sys.exit()` is a way to leave early, so it is a throw only where the plan names it.
            None => !is_a("SystemExit"),
        };
        has_class
            && self.has_fields(thrown, class.as_deref(), fields.as_ref())
            && message
                .as_ref()
                .is_none_or(|pattern| pattern.is_match(&thrown.message))
    }

    /// Tells whether the error has the listed fields. A strict comparison that names a class also
    /// allows no other field, and no subclass.
    fn has_fields(&self, thrown: &Thrown, class: Option<&str>, fields: Option<&Value>) -> bool {
        let Some(actual) = thrown.fields.as_ref().and_then(Value::as_object) else {
            return fields.is_none();
        };
        let expected = match fields {
            Some(fields) => self.lost_secrets.value(fields).into_owned(),
            None => Value::object([]),
        };
        if let Some(class) = class
            && self.comparison.strict
        {
            // A plan may name a class with its module.
            let is_named = |own: &String| own == class || class.rsplit('.').next() == Some(own);
            let is_own_class = thrown.types.first().is_some_and(is_named);
            return is_own_class && self.equal(&expected, &Value::Object(actual.into()));
        }
        let is_listed = |name: &str| expected.get(name).is_some();
        let listed = actual
            .iter()
            .filter(|(name, _)| name.as_str().is_some_and(is_listed));
        self.equal(&expected, &Value::Object(listed.cloned().collect()))
    }

    fn equal(&self, expected: &Value, actual: &Value) -> bool {
        equal(expected, actual, self.comparison, self.runtime)
    }
}

/// Passes if one of the alternatives does. Otherwise it gives the mismatch of the first.
fn any_passes(alternatives: impl Iterator<Item = Checked>) -> Checked {
    let mut first_mismatch = None;
    for checked in alternatives {
        let Err(mismatch) = checked else {
            return Ok(());
        };
        first_mismatch.get_or_insert(mismatch);
    }
    Err(first_mismatch.unwrap_or_else(Mismatch::missing_part))
}
