//! Decides a case again from a record. This is the only code that can take an outcome on trust.
//!
//! A record holds no secret, and may have had no room for the arguments of a tool call. An
//! assertion that needs what the record lacks cannot be decided again, so the outcome that the run
//! wrote down stands. Each such assertion is listed in [`Assessment::on_trust`].

use holdout_protocol::answer::{Assertion, AssertionOutcome, Availability, Observation};
use holdout_protocol::value::Secrets;

use crate::compare::AssertionResult;
use crate::evidence::Recorded;
use crate::failure::Mismatch;
use crate::plan::{Case, Plan};
use crate::verdict::{Assessment, Findings};

/// Compares a recorded observation with its case. `recorded` is how the run itself judged it.
pub(crate) fn reassess(
    case: &Case,
    plan: &Plan,
    observation: Observation,
    recorded: &Recorded,
) -> Assessment {
    let is_redacted = recorded.answer == Availability::Redacted;
    let lost_secrets = if is_redacted {
        &plan.secrets
    } else {
        &Secrets::default()
    };
    let mut findings = Findings::of(case, plan, observation, lost_secrets);

    let mut on_trust = Vec::new();
    if findings.lacks_arguments {
        on_trust.push(Assertion::Calls);
    }
    if is_redacted || is_overturned(&findings, recorded) {
        on_trust.push(Assertion::Answer);
    }
    for &assertion in &on_trust {
        if let Some(found) = findings.results.remove(&assertion) {
            let outcome = recorded.outcomes.get(&assertion).copied();
            let result = as_recorded(outcome, found);
            findings.results.insert(assertion, result);
        }
    }
    Assessment {
        on_trust,
        ..findings.conclude()
    }
}

/// Tells whether an answer that was wrong in the run looks right in the record. A reference's
/// answer is recorded redacted too, so a wrong answer that spells the redaction out would fit it.
fn is_overturned(findings: &Findings<'_>, recorded: &Recorded) -> bool {
    let in_run = recorded.outcomes.get(&Assertion::Answer);
    let in_record = findings.results.get(&Assertion::Answer);
    matches!(in_run, Some(AssertionOutcome::Failed(_)))
        && matches!(in_record, Some(AssertionResult::Held))
}

/// Gives the run's own outcome. What was `found` in the record only provides the details to show.
fn as_recorded(outcome: Option<AssertionOutcome>, found: AssertionResult) -> AssertionResult {
    match (outcome, found) {
        (Some(AssertionOutcome::Held), _) => AssertionResult::Held,
        (Some(AssertionOutcome::Failed(kind)), AssertionResult::Failed(mut mismatch)) => {
            mismatch.kind = kind;
            AssertionResult::Failed(mismatch)
        }
        (Some(AssertionOutcome::Failed(kind)), _) => {
            let words = "the difference is in what the record lacks";
            AssertionResult::Failed(Mismatch::in_words(kind, words))
        }
        (Some(AssertionOutcome::Undecided) | None, _) => AssertionResult::Undecided,
    }
}
