//! Compares answers for work beside the verdict, such as asking whether a reference agrees with
//! itself. No result of these functions is entered into a tally.

use holdout_protocol::answer::{Answer, Assertion, AssertionOutcome, NoAnswer, Observation};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Secrets;

use crate::compare;
use crate::plan::{Case, Plan};
use crate::verdict::assess;

/// Tells whether an answer is what the case expects. It does not look at tool calls.
pub fn passes(case: &Case, runtime: Runtime, answer: Answer) -> bool {
    compare::check(case, runtime, answer, &Secrets::default()).is_ok()
}

/// Gives the answer of an observation, unless the tool calls that led to it were wrong. Callers
/// only need to know that there is no usable answer, so every wrong call gives `Unscripted`.
pub fn answer_unless_calls_failed(
    case: &Case,
    plan: &Plan,
    observation: Observation,
) -> Result<Answer, NoAnswer> {
    if case.expected_calls.is_none() {
        return observation.result;
    }
    let result = observation.result.clone();
    for (assertion, outcome) in assess(case, plan, observation).outcomes {
        if assertion != Assertion::Answer && matches!(outcome, AssertionOutcome::Failed(_)) {
            return Err(NoAnswer::Unscripted);
        }
    }
    result
}
