//! From all that the host saw of one case to how that case ended.

use std::collections::BTreeMap;

use holdout_protocol::answer::{
    Assertion, AssertionOutcome, Availability, Malformed, MismatchKind, NoAnswer, Observation, Recorded,
};
use holdout_protocol::text::ForeignText;
use holdout_protocol::tools::Calls;
use holdout_protocol::value::Secrets;

use super::Status;
use crate::compare::{Mismatch, Review, Timeline, answer};
use crate::plan::{Case, Plan};

pub struct Assessment {
    pub status: Status,
    pub failure: Option<Failure>,
    pub outcomes: BTreeMap<Assertion, AssertionOutcome>,
    /// Those that need what a record has lost, and for which the run's own outcome stands.
    pub on_trust: Vec<Assertion>,
    /// What a judge is to read, with no secret in it.
    pub to_judge: Option<String>,
}

/// A case that did not pass, with all that there is to say about it. It holds no secret.
pub struct Failure {
    /// `None` where nothing was seen to be wrong, and the case has no answer.
    pub mismatch: Option<Box<Mismatch>>,
    pub output: ForeignText,
    pub timeline: Option<Timeline>,
}

pub enum AssertionResult {
    Held,
    Failed(Box<Mismatch>),
    Undecided,
}

pub fn assess(case: &Case, plan: &Plan, observation: Observation) -> Assessment {
    let Observation { result, output, calls, other_calls, recorded, .. } = observation;
    let (runtime, secrets, no_answer) = (plan.setting.runtime, &plan.secrets, result.as_ref().err().copied());
    let calls = calls.unwrap_or(Calls { list: Vec::new(), end: None });
    let review = case.expected_calls.as_deref().zip(case.question.script.as_deref());
    let review_of =
        |calls| review.map(|(expected_calls, script)| Review { expected_calls, script, calls, runtime, secrets });
    // Both entry points of a package must make the right calls, so the second's count where they are at fault.
    let is_at_fault = |review: &Review<'_>| {
        review.lacks_arguments()
            || review.findings().0.iter().any(|(_, finding)| !matches!(finding, AssertionResult::Held))
    };
    let own = review_of(&calls);
    let other = other_calls.as_ref().filter(|_| !own.as_ref().is_some_and(is_at_fault)).and_then(review_of);
    let review = other.filter(is_at_fault).or(own);
    let (mut findings, pairs) = review.as_ref().map(Review::findings).unwrap_or_default();

    let to_judge = case.expectation.exemplars().zip(result.as_ref().ok());
    let to_judge = to_judge.and_then(|(exemplars, answer)| exemplars.output_in(answer));
    // With the secret redacted, a judge would read a leak as careful masking.
    let leaks = to_judge.as_ref().is_some_and(|output| secrets.string(output) != *output);
    let is_redacted = recorded.as_ref().is_some_and(|recorded| recorded.answer == Availability::Redacted);
    let blurred = if is_redacted { secrets } else { &Secrets::default() };
    let answer = result.map(|answer| match leaks {
        true => Err(Mismatch::lost(MismatchKind::Result, "an output that holds a secret, which no judge is shown")),
        false => answer::check(case, runtime, answer, blurred),
    });
    findings.push((
        Assertion::Answer,
        answer.map_or(AssertionResult::Undecided, |it| {
            it.map_or_else(AssertionResult::Failed, |()| AssertionResult::Held)
        }),
    ));

    // A reference's answer is recorded redacted too, so a wrong answer that spells the redaction out would now fit it.
    let was_wrong = matches!(
        recorded.as_ref().and_then(|it| it.outcomes.get(&Assertion::Answer)),
        Some(AssertionOutcome::Failed(_))
    );
    let is_overturned = was_wrong && matches!(findings.last(), Some((_, AssertionResult::Held)));
    let lacks_arguments = review.as_ref().is_some_and(Review::lacks_arguments);
    let lost = [(Assertion::Calls, lacks_arguments), (Assertion::Answer, is_redacted || is_overturned)];
    let on_trust: Vec<_> = lost.into_iter().filter_map(|(assertion, is_lost)| is_lost.then_some(assertion)).collect();
    let findings = findings.into_iter().map(|(assertion, finding)| match no_answer {
        // Evidence that is invalid bears neither a pass nor a failure.
        Some(NoAnswer::Breach(_)) => (assertion, AssertionResult::Undecided),
        _ if on_trust.contains(&assertion) => (assertion, finding.or_recorded(assertion, recorded.as_ref())),
        _ => (assertion, finding),
    });
    let findings: Vec<_> = findings.collect();
    let outcomes: BTreeMap<_, _> =
        findings.iter().map(|(assertion, finding)| (*assertion, finding.outcome())).collect();
    let mismatch = findings
        .into_iter()
        .find_map(|(_, it)| if let AssertionResult::Failed(mismatch) = it { Some(mismatch) } else { None });
    let status = match (&mismatch, no_answer) {
        (Some(mismatch), _) => Status::Failed(mismatch.wrong),
        (_, Some(NoAnswer::CutShort)) => Status::NotRun,
        (_, Some(no_answer)) => Status::Incomplete(no_answer),
        _ if outcomes.values().all(|&outcome| outcome == AssertionOutcome::Held) => Status::Passed,
        _ => Status::Incomplete(NoAnswer::Invalid(Malformed::Missing)),
    };
    let failure = (!matches!(status, Status::Passed | Status::NotRun)).then(|| Failure {
        mismatch: mismatch.map(|mismatch| mismatch.redacted(secrets)),
        output: secrets.text(&output),
        timeline: review.map(|review| review.timeline(&pairs)),
    });
    Assessment { status, failure, outcomes, on_trust, to_judge: to_judge.filter(|_| status == Status::Passed) }
}

impl AssertionResult {
    fn outcome(&self) -> AssertionOutcome {
        match self {
            Self::Held => AssertionOutcome::Held,
            Self::Failed(mismatch) => AssertionOutcome::Failed(mismatch.wrong),
            Self::Undecided => AssertionOutcome::Undecided,
        }
    }

    /// This one then only says what to show.
    fn or_recorded(self, assertion: Assertion, recorded: Option<&Recorded>) -> Self {
        match (recorded.and_then(|recorded| recorded.outcomes.get(&assertion)), self) {
            (Some(AssertionOutcome::Held), _) => Self::Held,
            (Some(&AssertionOutcome::Failed(wrong)), Self::Failed(mismatch)) => {
                Self::Failed(Box::new(Mismatch { wrong, ..*mismatch }))
            }
            (Some(&AssertionOutcome::Failed(wrong)), _) => {
                Self::Failed(Mismatch::lost(wrong, "the difference is in what the record lacks"))
            }
            _ => Self::Undecided,
        }
    }
}
