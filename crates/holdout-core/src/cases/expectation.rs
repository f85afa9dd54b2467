//! Turns an answer of trusted code into an expectation that other code must meet.

use holdout_protocol::answer::{Answer, CommandResult, Reply};
use holdout_protocol::question::{CommandInput, Input, Step};

use crate::plan::{Check, CommandExpectation, Expectation};

/// Makes the expectation that other code answers in the same way. Gives `None` unless all of the
/// answer was seen.
///
/// `is_compared` tells, from a step's name, whether that step's result is to be compared.
pub fn expectation_of(
    input: &Input,
    answer: &Answer,
    is_compared: impl Fn(&str) -> bool,
) -> Option<Expectation> {
    let rules = ExpectationRules {
        is_compared: &is_compared,
        allows_unseen_parts: false,
    };
    rules.expectation(input, answer)
}

/// How much of an answer goes into its expectation.
pub(super) struct ExpectationRules<'a> {
    /// Tells, from a step's name, whether that step's result is to be compared.
    pub(super) is_compared: &'a dyn Fn(&str) -> bool,
    /// Whether a reply can serve although a part of it could not be seen.
    pub(super) allows_unseen_parts: bool,
}

impl ExpectationRules<'_> {
    /// Makes the expectation of one answer, or gives `None` if the answer cannot serve as one.
    pub(super) fn expectation(&self, input: &Input, answer: &Answer) -> Option<Expectation> {
        match (input, answer) {
            (_, Answer::Entries(answers)) => {
                let each = answers.iter().map(|answer| self.expectation(input, answer));
                Some(Expectation::Either(each.collect::<Option<_>>()?))
            }
            (Input::Call { .. }, Answer::Call { reply, args_after }) => {
                self.of_call(reply, args_after.as_ref())
            }
            (Input::Steps { steps, .. }, Answer::Steps(replies))
                if steps.len() == replies.len() =>
            {
                self.of_steps(steps, replies)
            }
            (Input::Command(input), Answer::Command(result)) => Some(of_command(input, result)),
            _ => None,
        }
    }

    fn of_call(&self, reply: &Reply, args_after: Option<&Reply>) -> Option<Expectation> {
        let check = self.check(reply)?;
        let args_after = match args_after {
            Some(reply @ Reply::Returned(args)) if self.is_usable(reply) => Some(args.clone()),
            Some(_) => return None,
            None => None,
        };
        Some(Expectation::Call { check, args_after })
    }

    /// Makes a check for each step that is compared. Gives `None` if that leaves nothing to check.
    fn of_steps(&self, steps: &[Step], replies: &[Reply]) -> Option<Expectation> {
        let mut checks = Vec::new();
        for (step, reply) in steps.iter().zip(replies) {
            checks.push(match reply {
                Reply::NotCalled(_) => return None,
                Reply::Returned(_) if !(self.is_compared)(&step.name) => None,
                // The step may have returned its own object, whose state the later steps check.
                Reply::Unwritable(_) => None,
                Reply::Returned(_) | Reply::Threw(_) => Some(self.check(reply)?),
            });
        }
        if checks.iter().all(Option::is_none) {
            return None;
        }
        Some(Expectation::Steps(checks))
    }

    /// Makes the check that another reply is like this one. An error is checked by its class and
    /// its fields. Its message is left out, because that is for people and may change.
    fn check(&self, reply: &Reply) -> Option<Check> {
        if !self.is_usable(reply) {
            return None;
        }
        match reply {
            Reply::Returned(value) => Some(Check::OneOf(vec![value.clone()])),
            Reply::Threw(thrown) => Some(Check::Throws {
                class: thrown.types.first().cloned(),
                message: None,
                fields: thrown
                    .fields
                    .clone()
                    .filter(|fields| fields.children().next().is_some()),
            }),
            Reply::Unwritable(_) | Reply::NotCalled(_) => None,
        }
    }

    fn is_usable(&self, reply: &Reply) -> bool {
        self.allows_unseen_parts || reply.why_not_whole().is_none()
    }
}

fn of_command(input: &CommandInput, result: &CommandResult) -> Expectation {
    Expectation::Command(vec![CommandExpectation {
        exit: result.exit,
        stdout: input.wants_stdout.then(|| result.stdout.clone()),
        stderr: input.wants_stderr.then(|| result.stderr.clone()),
        files: result.files.clone(),
    }])
}
