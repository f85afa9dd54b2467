//! Makes a case of an input and what the references answered to it.

use std::sync::Arc;

use holdout_protocol::answer::{Answer, Reply};
use holdout_protocol::question::{Input, Question};
use holdout_protocol::value::Value;

use super::CaseId;
use crate::inputs::Draft;
use crate::plan::{Case, Check, CommandExpectation, Comparison, Expectation, Plan};

#[derive(Clone)]
pub struct ReferenceAnswers {
    pub id: CaseId,
    /// `None` for a written case.
    pub draft: Option<Draft>,
    /// Any one of these is right.
    pub answers: Vec<Answer>,
    /// Whether the answers are whole forms. A record may have plain ones, which a run compared loosely.
    pub is_whole: bool,
}

impl ReferenceAnswers {
    pub fn unanswered(id: CaseId, draft: Option<Draft>) -> Self {
        Self {
            id,
            draft,
            answers: Vec::new(),
            is_whole: true,
        }
    }

    /// A generated case has its group's exposure, whatever its parent's is.
    pub fn question(&self, plan: &Plan) -> Question {
        let (planned, model) = (&self.id.planned(plan).question, &self.model(plan).question);
        let input = self
            .draft
            .as_ref()
            .map_or(&planned.input, |draft| &draft.input)
            .clone();
        let (target, script) = (Arc::clone(&model.target), planned.script.clone());
        Question {
            target,
            visibility: planned.visibility,
            timeout: model.timeout,
            input,
            script,
        }
    }

    /// `None` where an answer cannot serve as an expectation.
    pub fn case(&self, plan: &Plan) -> Option<Case> {
        let question = self.question(plan);
        let is_compared = |step: &str| self.draft.is_none() || is_looked_at(plan, self.id, step);
        let comparison = Comparison {
            strict: self.is_whole,
            ..Comparison::clone(&self.model(plan).comparison)
        };
        // A part that was not seen equals nothing, so it can serve only where the plan may ignore it.
        let may_lack_parts = !comparison.ignore.is_empty();
        let expectations = self
            .answers
            .iter()
            .map(|answer| expectation(&question.input, answer, &is_compared, may_lack_parts));
        let mut expectations: Vec<_> = expectations.collect::<Option<_>>()?;
        let expectation = match expectations
            .iter()
            .map(plain_value)
            .collect::<Option<Vec<_>>>()
        {
            _ if expectations.len() <= 1 => expectations.pop()?,
            Some(values) => Expectation::Call {
                check: Check::OneOf(values),
                args_after: None,
            },
            None => Expectation::Either(expectations),
        };
        let Case {
            name,
            expected_calls,
            ..
        } = self.id.planned(plan);
        let case = Case::new(question, expectation, Arc::new(comparison));
        Some(Case {
            name: name.clone(),
            expected_calls: expected_calls.clone(),
            ..case
        })
    }

    fn model<'a>(&self, plan: &'a Plan) -> &'a Case {
        let parent = self
            .draft
            .as_ref()
            .and_then(|draft| plan.groups[self.id.group].cases.get(draft.parent?));
        parent.unwrap_or(self.id.planned(plan))
    }
}

/// What an answer demands of others, if all of it was seen. `is_compared` is asked about each step's name.
pub fn expectation_of(
    input: &Input,
    answer: &Answer,
    is_compared: impl Fn(&str) -> bool,
) -> Option<Expectation> {
    expectation(input, answer, &is_compared, false)
}

fn expectation(
    input: &Input,
    answer: &Answer,
    is_compared: &dyn Fn(&str) -> bool,
    may_lack_parts: bool,
) -> Option<Expectation> {
    let is_usable = |reply: &Reply| may_lack_parts || reply.why_not_whole().is_none();
    let check = |reply| check(reply).filter(|_| is_usable(reply));
    Some(match (input, answer) {
        (_, Answer::Entries(answers)) => {
            let each = answers
                .iter()
                .map(|answer| expectation(input, answer, is_compared, may_lack_parts));
            Expectation::Either(each.collect::<Option<_>>()?)
        }
        (Input::Call { .. }, Answer::Call { reply, args_after }) => Expectation::Call {
            check: check(reply)?,
            args_after: match args_after {
                Some(reply @ Reply::Returned(args)) if is_usable(reply) => Some(args.clone()),
                Some(_) => return None,
                None => None,
            },
        },
        (Input::Steps { steps, .. }, Answer::Steps(replies)) if steps.len() == replies.len() => {
            let checks = steps.iter().zip(replies).map(|(step, reply)| match reply {
                Reply::NotCalled(_) => None,
                Reply::Returned(_) if !is_compared(&step.name) => Some(None),
                // It may return its own object, whose state the later steps check.
                Reply::Unwritable(_) => Some(None),
                _ => check(reply).map(Some),
            });
            let checks: Vec<_> = checks.collect::<Option<_>>()?;
            checks
                .iter()
                .any(Option::is_some)
                .then_some(Expectation::Steps(checks))?
        }
        (Input::Command(input), Answer::Command(result)) => {
            Expectation::Command(vec![CommandExpectation {
                exit: result.exit,
                stdout: input.wants_stdout.then(|| result.stdout.clone()),
                stderr: input.wants_stderr.then(|| result.stderr.clone()),
                files: result.files.clone(),
            }])
        }
        _ => return None,
    })
}

/// An error's class and fields are compared. Its message is for people, and may change.
fn check(reply: &Reply) -> Option<Check> {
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

fn plain_value(expectation: &Expectation) -> Option<Value> {
    match expectation {
        Expectation::Call {
            check: Check::OneOf(values),
            args_after: None,
        } => values.first().cloned(),
        _ => None,
    }
}

/// A step whose result no written case checks may return anything, such as the object with its private state.
fn is_looked_at(plan: &Plan, id: CaseId, name: &str) -> bool {
    let group = &plan.groups[id.group];
    let mut is_checked = false;
    for (_, case) in group
        .generate
        .iter()
        .flat_map(|generate| generate.seed_cases(&group.cases))
    {
        let Input::Steps { steps, .. } = &case.question.input else {
            continue;
        };
        for (index, _) in steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.name == name)
        {
            let check = if let Expectation::Steps(checks) = &case.expectation {
                checks.get(index)
            } else {
                None
            };
            match check {
                Some(Some(check)) if check.is_loose() => return false,
                Some(None) => {}
                _ => is_checked = true,
            }
        }
    }
    is_checked
}
