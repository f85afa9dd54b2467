//! Turns all that the host saw of one case into that case's status. This is the only way for a case to pass.
//!
//! [`assess`] is for a live answer, and takes nothing on trust. An answer from a stored record goes through
//! `replay::reassess`, which shares the two steps here: [`Findings::of`] and [`Findings::conclude`].

use std::collections::BTreeMap;

use holdout_protocol::answer::{
    Answer, Assertion, AssertionOutcome, Malformed, MismatchKind, NoAnswer, Observation,
};
use holdout_protocol::text::ForeignText;
use holdout_protocol::tools::Calls;
use holdout_protocol::value::Secrets;

use super::Status;
use crate::compare::{Mismatch, Pair, Review, Timeline, answer};
use crate::plan::{Case, Plan};

/// How one case ended.
pub struct Assessment {
    pub status: Status,
    pub failure: Option<Failure>,
    pub outcomes: BTreeMap<Assertion, AssertionOutcome>,
    /// The assertions whose outcome was taken from a record, and not decided again. A live answer has none.
    pub on_trust: Vec<Assertion>,
    /// The output that a judge is to read. It holds no secret.
    pub to_judge: Option<String>,
}

/// A case that did not pass, with all that there is to say about it. It holds no secret.
pub struct Failure {
    /// `None` where the case has no answer, and nothing was seen to be wrong.
    pub mismatch: Option<Box<Mismatch>>,
    pub output: ForeignText,
    pub timeline: Option<Timeline>,
}

pub enum AssertionResult {
    Held,
    Failed(Box<Mismatch>),
    Undecided,
}

/// What comparing one observation with its case found, before that becomes a status.
pub(crate) struct Findings<'a> {
    case: &'a Case,
    plan: &'a Plan,
    /// One result for each thing that the case demands, in the order in which one explains the next.
    pub(crate) results: Vec<(Assertion, AssertionResult)>,
    /// Whether the case compares arguments of tool calls that the observation does not have.
    pub(crate) lacks_arguments: bool,
    no_answer: Option<NoAnswer>,
    output: ForeignText,
    calls: Calls,
    pairs: Vec<Pair>,
    to_judge: Option<String>,
}

/// Compares what the host has just seen with what the case expects.
pub fn assess(case: &Case, plan: &Plan, observation: Observation) -> Assessment {
    let mut findings = Findings::of(case, plan, observation, &Secrets::default());
    if findings.lacks_arguments {
        findings.replace(Assertion::Calls, |_| AssertionResult::Undecided);
    }
    findings.conclude()
}

impl<'a> Findings<'a> {
    /// Compares the tool calls and the answer. `lost_secrets` are those that a record has redacted from the answer.
    pub(crate) fn of(
        case: &'a Case,
        plan: &'a Plan,
        observation: Observation,
        lost_secrets: &Secrets,
    ) -> Self {
        let first_calls = observation.calls.unwrap_or(Calls {
            list: Vec::new(),
            end: None,
        });
        let calls = calls_that_count(case, plan, first_calls, observation.other_calls);
        let review = review(case, plan, &calls);
        let lacks_arguments = review.as_ref().is_some_and(Review::lacks_arguments);
        let (mut results, pairs) = review.as_ref().map(Review::findings).unwrap_or_default();

        let no_answer = observation.result.as_ref().err().copied();
        let mut to_judge = None;
        let mut result = AssertionResult::Undecided;
        if let Ok(answer) = observation.result {
            to_judge = case
                .expectation
                .exemplars()
                .and_then(|exemplars| exemplars.output_in(&answer));
            result = check_answer(case, plan, answer, to_judge.as_deref(), lost_secrets);
        }
        results.push((Assertion::Answer, result));

        let output = observation.output;
        Self {
            case,
            plan,
            results,
            lacks_arguments,
            no_answer,
            output,
            calls,
            pairs,
            to_judge,
        }
    }

    /// Changes the result of one assertion, if the case has that assertion.
    pub(crate) fn replace(
        &mut self,
        assertion: Assertion,
        change: impl FnOnce(AssertionResult) -> AssertionResult,
    ) {
        if let Some((_, result)) = self
            .results
            .iter_mut()
            .find(|(other, _)| *other == assertion)
        {
            *result = change(std::mem::replace(result, AssertionResult::Undecided));
        }
    }

    /// Gives the case its status. It passes only if it has an answer and every assertion held.
    pub(crate) fn conclude(self) -> Assessment {
        let mut outcomes = BTreeMap::new();
        let mut first_mismatch = None;
        for (assertion, mut result) in self.results {
            if let Some(NoAnswer::Breach(_)) = self.no_answer {
                // The container broke the protocol of tool calls, so what it sent bears neither a pass nor a failure.
                result = AssertionResult::Undecided;
            }
            outcomes.insert(assertion, result.outcome());
            if let AssertionResult::Failed(mismatch) = result {
                first_mismatch.get_or_insert(mismatch);
            }
        }
        let all_held = outcomes
            .values()
            .all(|&outcome| outcome == AssertionOutcome::Held);
        let status = match (&first_mismatch, self.no_answer) {
            (Some(mismatch), _) => Status::Failed(mismatch.wrong),
            (None, Some(NoAnswer::CutShort)) => Status::NotRun,
            (None, Some(no_answer)) => Status::Incomplete(no_answer),
            (None, None) if all_held => Status::Passed,
            (None, None) => Status::Incomplete(NoAnswer::Invalid(Malformed::Missing)),
        };

        let secrets = &self.plan.secrets;
        let failure = match status {
            Status::Passed | Status::NotRun => None,
            Status::Failed(_) | Status::Incomplete(_) => Some(Failure {
                mismatch: first_mismatch.map(|mismatch| mismatch.redacted(secrets)),
                output: secrets.text(&self.output),
                timeline: review(self.case, self.plan, &self.calls)
                    .map(|review| review.timeline(&self.pairs)),
            }),
        };
        let to_judge = if status == Status::Passed {
            self.to_judge
        } else {
            None
        };
        Assessment {
            status,
            failure,
            outcomes,
            on_trust: Vec::new(),
            to_judge,
        }
    }
}

impl AssertionResult {
    fn outcome(&self) -> AssertionOutcome {
        match self {
            Self::Held => AssertionOutcome::Held,
            Self::Failed(mismatch) => AssertionOutcome::Failed(mismatch.wrong),
            Self::Undecided => AssertionOutcome::Undecided,
        }
    }
}

fn check_answer(
    case: &Case,
    plan: &Plan,
    answer: Answer,
    to_judge: Option<&str>,
    lost_secrets: &Secrets,
) -> AssertionResult {
    // With the secret redacted, a judge would read a leak as careful masking. So an output that leaks one fails here.
    if to_judge.is_some_and(|output| plan.secrets.string(output) != output) {
        let words = "an output that holds a secret, which no judge is shown";
        return AssertionResult::Failed(Mismatch::lost(MismatchKind::Result, words));
    }
    match answer::check(case, plan.setting.runtime, answer, lost_secrets) {
        Ok(()) => AssertionResult::Held,
        Err(mismatch) => AssertionResult::Failed(mismatch),
    }
}

/// Picks the tool calls to compare. Both entry points of a package must make the right calls, so those of the second
/// count where only they fall short.
fn calls_that_count(case: &Case, plan: &Plan, first: Calls, second: Option<Calls>) -> Calls {
    let falls_short = |calls: &Calls| {
        let Some(review) = review(case, plan, calls) else {
            return false;
        };
        let (results, _) = review.findings();
        review.lacks_arguments()
            || results
                .iter()
                .any(|(_, result)| !matches!(result, AssertionResult::Held))
    };
    match second {
        Some(second) if !falls_short(&first) && falls_short(&second) => second,
        _ => first,
    }
}

/// Gives `None` for a case that has no tools.
fn review<'a>(case: &'a Case, plan: &'a Plan, calls: &'a Calls) -> Option<Review<'a>> {
    Some(Review {
        expected_calls: case.expected_calls.as_deref()?,
        script: case.question.script.as_deref()?,
        calls,
        runtime: plan.setting.runtime,
        secrets: &plan.secrets,
    })
}
