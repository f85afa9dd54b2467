//! From all that the host saw of one case to how that case ended.

use std::collections::BTreeMap;

use super::calls::Review;
use super::{Miss, Status, Timeline, Wrong, check};
use crate::plan::{Case, Plan};
use crate::question::{Assertion, Calls, Field, Lapse, Malformed, Observation, Outcome, Recorded};
use crate::text::ForeignText;
use crate::value::Secrets;

pub(crate) struct Assessment {
    pub(crate) status: Status,
    pub(crate) failure: Option<Failure>,
    pub(crate) outcomes: BTreeMap<Assertion, Outcome>,
    /// Those that need what a record has lost, and for which the run's own outcome stands.
    pub(crate) on_trust: Vec<Assertion>,
    /// What a judge is to read, with no secret in it.
    pub(crate) to_judge: Option<String>,
}

/// A case that did not pass, with all that there is to say about it. It holds no secret.
pub(crate) struct Failure {
    /// `None` where nothing was seen to be wrong, and the case has no answer.
    pub(crate) miss: Option<Box<Miss>>,
    pub(crate) output: ForeignText,
    pub(crate) timeline: Option<Timeline>,
}

pub(super) enum Finding {
    Held,
    Failed(Box<Miss>),
    Undecided,
}

pub(crate) fn assess(case: &Case, plan: &Plan, observation: Observation) -> Assessment {
    let Observation { result, output, calls, other_calls, recorded, .. } = observation;
    let (runtime, secrets, lapse) = (plan.setting.runtime, &plan.secrets, result.as_ref().err().copied());
    let calls = calls.unwrap_or(Calls { list: Vec::new(), end: None });
    let review = case.conduct.as_deref().zip(case.question.script.as_deref());
    let review_of = |calls| review.map(|(conduct, script)| Review { conduct, script, calls, runtime, secrets });
    // Both entry points of a package must make the right calls, so the second's count where they are at fault.
    let is_at_fault = |review: &Review<'_>| {
        review.lacks_arguments() || review.findings().0.iter().any(|(_, finding)| !matches!(finding, Finding::Held))
    };
    let own = review_of(&calls);
    let other = other_calls.as_ref().filter(|_| !own.as_ref().is_some_and(is_at_fault)).and_then(review_of);
    let review = other.filter(is_at_fault).or(own);
    let (mut findings, pairs) = review.as_ref().map(Review::findings).unwrap_or_default();

    let to_judge = case.expectation.exemplars().zip(result.as_ref().ok());
    let to_judge = to_judge.and_then(|(exemplars, answer)| exemplars.output_in(answer));
    // With the secret redacted, a judge would read a leak as careful masking.
    let leaks = to_judge.as_ref().is_some_and(|output| secrets.string(output) != *output);
    let is_redacted = recorded.as_ref().is_some_and(|recorded| recorded.answer == Field::Redacted);
    let blurred = if is_redacted { secrets } else { &Secrets::default() };
    let answer = result.map(|answer| match leaks {
        true => Err(Miss::lost(Wrong::Result, "an output that holds a secret, which no judge is shown")),
        false => check::check(case, runtime, answer, blurred),
    });
    findings.push((
        Assertion::Answer,
        answer.map_or(Finding::Undecided, |it| it.map_or_else(Finding::Failed, |()| Finding::Held)),
    ));

    // A reference's answer is recorded redacted too, so a wrong answer that spells the redaction out would now fit it.
    let was_wrong =
        matches!(recorded.as_ref().and_then(|it| it.outcomes.get(&Assertion::Answer)), Some(Outcome::Failed(_)));
    let is_overturned = was_wrong && matches!(findings.last(), Some((_, Finding::Held)));
    let lacks_arguments = review.as_ref().is_some_and(Review::lacks_arguments);
    let lost = [(Assertion::Calls, lacks_arguments), (Assertion::Answer, is_redacted || is_overturned)];
    let on_trust: Vec<_> = lost.into_iter().filter_map(|(assertion, is_lost)| is_lost.then_some(assertion)).collect();
    let findings = findings.into_iter().map(|(assertion, finding)| match lapse {
        // Evidence that is invalid bears neither a pass nor a failure.
        Some(Lapse::Breach(_)) => (assertion, Finding::Undecided),
        _ if on_trust.contains(&assertion) => (assertion, finding.or_recorded(assertion, recorded.as_ref())),
        _ => (assertion, finding),
    });
    let findings: Vec<_> = findings.collect();
    let outcomes: BTreeMap<_, _> =
        findings.iter().map(|(assertion, finding)| (*assertion, finding.outcome())).collect();
    let miss = findings.into_iter().find_map(|(_, it)| if let Finding::Failed(miss) = it { Some(miss) } else { None });
    let status = match (&miss, lapse) {
        (Some(miss), _) => Status::Failed(miss.wrong),
        (_, Some(Lapse::CutShort)) => Status::NotRun,
        (_, Some(lapse)) => Status::Incomplete(lapse),
        _ if outcomes.values().all(|&outcome| outcome == Outcome::Held) => Status::Passed,
        _ => Status::Incomplete(Lapse::Invalid(Malformed::Missing)),
    };
    let failure = (!matches!(status, Status::Passed | Status::NotRun)).then(|| Failure {
        miss: miss.map(|miss| miss.redacted(secrets)),
        output: secrets.text(&output),
        timeline: review.map(|review| review.timeline(&pairs)),
    });
    Assessment { status, failure, outcomes, on_trust, to_judge: to_judge.filter(|_| status == Status::Passed) }
}

impl Finding {
    fn outcome(&self) -> Outcome {
        match self {
            Self::Held => Outcome::Held,
            Self::Failed(miss) => Outcome::Failed(miss.wrong),
            Self::Undecided => Outcome::Undecided,
        }
    }

    /// This one then only says what to show.
    fn or_recorded(self, assertion: Assertion, recorded: Option<&Recorded>) -> Self {
        match (recorded.and_then(|recorded| recorded.outcomes.get(&assertion)), self) {
            (Some(Outcome::Held), _) => Self::Held,
            (Some(&Outcome::Failed(wrong)), Self::Failed(miss)) => Self::Failed(Box::new(Miss { wrong, ..*miss })),
            (Some(&Outcome::Failed(wrong)), _) => {
                Self::Failed(Miss::lost(wrong, "the difference is in what the record lacks"))
            }
            _ => Self::Undecided,
        }
    }
}
