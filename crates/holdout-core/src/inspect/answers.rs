//! Compares answers for work beside the verdict, such as asking whether a reference agrees with
//! itself. No result of these functions is entered into a tally.

use holdout_protocol::answer::{Answer, Assertion, AssertionOutcome, NoAnswer, Observation, Reply};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Secrets;

use crate::cases::CaseSet;
use crate::compare;
use crate::evidence::Event;
use crate::plan::{Case, Check, Expectation, Plan};
use crate::verdict::{Entry, assess};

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

impl Entry {
    /// Tells whether [`Self::of`] is sure to be quick: the event has a small result, and its case
    /// has no schema, pattern or tool call to look into.
    pub fn is_quick(case_set: &CaseSet, event: &Event) -> bool {
        let Event::Asked {
            id, observation, ..
        } = event
        else {
            return false;
        };
        let case = case_set.case(*id);
        let Ok(Answer::Call {
            reply: Reply::Returned(value),
            ..
        }) = &observation.result
        else {
            return false;
        };
        let expects_plain_value = matches!(
            case.expectation,
            Expectation::Call {
                check: Check::OneOf(_),
                args_after: None
            }
        );
        expects_plain_value && case.expected_calls.is_none() && value.is_tiny()
    }
}
