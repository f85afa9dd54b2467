//! Turns all that the host saw of one case into that case's status. This is the only way for a case
//! to pass.
//!
//! [`assess`] is for a live answer, and takes nothing on trust. An answer from a stored record goes
//! through `replay::reassess`, which shares the two steps here: [`Findings::of`] and
//! [`Findings::conclude`].

use std::collections::BTreeMap;

use holdout_protocol::answer::{
    Answer, Assertion, AssertionOutcome, Malformed, NoAnswer, Observation,
};
use holdout_protocol::text::ForeignText;
use holdout_protocol::tools::Calls;
use holdout_protocol::value::Secrets;

use super::status::Status;
use crate::compare::{self, AssertionResult, Review};
use crate::failure::{CallPair, Failure, Mismatch};
use crate::plan::{Case, Plan};

/// How one case ended, and why.
pub struct Assessment {
    pub status: Status,
    pub failure: Option<Failure>,
    pub outcomes: BTreeMap<Assertion, AssertionOutcome>,
    /// The assertions whose outcome was taken from a record, and not decided again. A live answer
    /// has none.
    pub on_trust: Vec<Assertion>,
    /// The output that a judge is to read. It holds no secret.
    pub to_judge: Option<String>,
}

/// Compares what the host has just seen with what the case expects.
pub fn assess(case: &Case, plan: &Plan, observation: Observation) -> Assessment {
    let mut findings = Findings::of(case, plan, observation, &Secrets::default());
    if findings.lacks_arguments {
        // Arguments that are not there cannot be compared, so the calls cannot pass.
        let results = &mut findings.results;
        results.insert(Assertion::Calls, AssertionResult::Undecided);
    }
    findings.conclude()
}

/// What comparing one observation with its case found, before that becomes a status.
pub(crate) struct Findings<'a> {
    case: &'a Case,
    plan: &'a Plan,
    /// One result for each thing that the case demands. Assertions sort in the order in which one
    /// explains the next, so the first failure is the one to show.
    pub(crate) results: BTreeMap<Assertion, AssertionResult>,
    /// Whether the case compares arguments of tool calls that the observation does not have.
    pub(crate) lacks_arguments: bool,
    no_answer: Option<NoAnswer>,
    to_judge: Option<String>,
    // The other fields are kept only to describe a failure.
    output: ForeignText,
    calls: Calls,
    pairs: Vec<CallPair>,
}

impl<'a> Findings<'a> {
    /// Compares the tool calls and the answer. `lost_secrets` are the secrets that a record has
    /// redacted from the answer.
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
        let review = Review::of(case, plan, &calls);

        let no_answer = observation.result.as_ref().err().copied();
        let mut to_judge = None;
        let mut answer_result = AssertionResult::Undecided;
        if let Ok(answer) = observation.result {
            if let Some(exemplars) = case.expectation.exemplars() {
                to_judge = exemplars.output_in(&answer);
            }
            answer_result = check_answer(case, plan, answer, to_judge.as_deref(), lost_secrets);
        }
        let mut results = review.results;
        results.insert(Assertion::Answer, answer_result);

        Self {
            case,
            plan,
            results,
            lacks_arguments: review.lacks_arguments,
            no_answer,
            to_judge,
            output: observation.output,
            calls,
            pairs: review.pairs,
        }
    }

    /// Gives the case its status. It passes only if it has an answer and every assertion held.
    pub(crate) fn conclude(self) -> Assessment {
        let mut outcomes = BTreeMap::new();
        let mut first_mismatch = None;
        for (assertion, mut result) in self.results {
            if let Some(NoAnswer::Breach(_)) = self.no_answer {
                // The container broke the protocol of tool calls, so what it sent bears neither a
                // pass nor a failure.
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
            (Some(mismatch), _) => Status::Failed(mismatch.kind),
            (None, Some(NoAnswer::CutShort)) => Status::NotRun,
            (None, Some(no_answer)) => Status::Incomplete(no_answer),
            (None, None) if all_held => Status::Passed,
            (None, None) => Status::Incomplete(NoAnswer::Invalid(Malformed::Missing)),
        };

        let mut assessment = Assessment {
            status,
            failure: None,
            outcomes,
            on_trust: Vec::new(),
            to_judge: None,
        };
        match status {
            Status::NotRun => {}
            Status::Passed => assessment.to_judge = self.to_judge,
            Status::Failed(_) | Status::Incomplete(_) => {
                assessment.failure = Some(Failure::new(
                    self.case,
                    self.plan,
                    first_mismatch,
                    &self.output,
                    &self.calls,
                    &self.pairs,
                ));
            }
        }
        assessment
    }
}

fn check_answer(
    case: &Case,
    plan: &Plan,
    answer: Answer,
    to_judge: Option<&str>,
    lost_secrets: &Secrets,
) -> AssertionResult {
    // With the secret redacted, a judge would read a leak as careful masking. So an output that
    // leaks a secret fails here.
    if to_judge.is_some_and(|output| plan.secrets.string(output) != output) {
        return AssertionResult::Failed(Mismatch::leaked_secret());
    }
    match compare::check(case, plan.setting.runtime, answer, lost_secrets) {
        Ok(()) => AssertionResult::Held,
        Err(mismatch) => AssertionResult::Failed(mismatch),
    }
}

/// Picks the tool calls to compare. Both entry points of a package must make the right calls. So
/// this gives the second one's calls if the first one's are right and the second one's are not.
fn calls_that_count(case: &Case, plan: &Plan, first: Calls, second: Option<Calls>) -> Calls {
    let are_right = |calls: &Calls| Review::of(case, plan, calls).all_held();
    match second {
        Some(second) if are_right(&first) && !are_right(&second) => second,
        _ => first,
    }
}
