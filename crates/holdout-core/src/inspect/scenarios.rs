//! Answers questions about a scenario's baseline, for the steps of a run. No result of these
//! functions is entered into a tally.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::answer::Answer;
use holdout_protocol::http::{Scenario, Transcript};
use holdout_protocol::question::Input;
use holdout_protocol::value::Value;

use crate::cases::ReferenceAnswers;
use crate::compare::scenario::{Baseline, Fitting, Unusable, same, type_of, view};
use crate::failure::scenario::summary;
use crate::plan::{Case, Expectation, Plan, ScenarioExpectation, StepCheck};

/// After this long, a clock that counts seconds reads another time.
pub const PAUSE: Duration = Duration::from_millis(1050);
const MOST_PAUSES: usize = 20;

/// How far a transcript is from what a reference answered, from nearest to farthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    None,
    /// It has two values where the reference had one, or the reverse.
    Ties,
    /// It has another value, where more noise could explain that.
    Values,
    /// It has another status, type, set of keys or length, which no noise explains.
    Form,
}

/// Tells how far a transcript is from the nearest of its case's references.
pub fn difference(case: &Case, transcript: &Transcript) -> Difference {
    let each = expectations(&case.expectation).map(|it| examine(it, transcript).0);
    each.min().unwrap_or(Difference::Form)
}

/// Lists the places at which the case's references have noise.
pub fn noisy_places(case: &Case) -> BTreeSet<String> {
    let baselines = expectations(&case.expectation).filter_map(|it| it.baseline.as_ref());
    baselines.flat_map(|it| it.noisy_places.clone()).collect()
}

/// Tells whether the answer fails its case, but would pass if a reference turned out to have more
/// noise. If so, gives the scenario to ask the references again.
///
/// Values that were equal for a reference may have been so only because it was quick, as with two
/// tokens of one second. So that scenario pauses wherever such a value may have been made.
pub fn scenario_to_ask_again(case: &Case, transcript: &Transcript) -> Option<Scenario> {
    let Input::Scenario(scenario) = &case.question.input else {
        return None;
    };
    let each = expectations(&case.expectation).map(|it| examine(it, transcript));
    let (Difference::Ties | Difference::Values, broken) = each.min()? else {
        return None;
    };
    let mut slowed = Scenario::clone(scenario);
    let last = broken.last().copied().unwrap_or(0);
    let steps = slowed.steps.iter_mut().enumerate().take(last + 1).skip(1);
    let makers = steps.filter(|(at, step)| step.request.method != "GET" || broken.contains(at));
    for (_, step) in makers.rev().take(MOST_PAUSES) {
        step.delay += PAUSE;
    }
    Some(slowed)
}

/// Gives the first step of a written scenario at which a reference failed, if the plan does not expect
/// that. A service without its tables fails alike whatever the candidate does, and so checks nothing.
pub fn unexpected_server_error(
    plan: &Plan,
    input: &ReferenceAnswers,
    seen: &Transcript,
) -> Option<usize> {
    let (Input::Scenario(scenario), None) = (input.question(plan).input, &input.draft) else {
        return None;
    };
    let checks = input.step_checks(plan, &scenario);
    let mut steps = seen.statuses().zip(&*checks);
    steps.position(|(status, check)| status >= 500 && !has_status(check))
}

fn has_status(check: &StepCheck) -> bool {
    check
        .response
        .as_ref()
        .is_some_and(|it| !it.statuses.is_empty())
}

/// Tells whether the answers show that the scenario reaches none of the service's own code: each of
/// its steps is turned away as malformed or unknown, and the plan expects that of none.
pub(crate) fn is_turned_away(plan: &Plan, input: &ReferenceAnswers) -> bool {
    let Input::Scenario(scenario) = input.question(plan).input else {
        return false;
    };
    let transcripts = input.answers.iter().flat_map(Answer::transcripts);
    input
        .step_checks(plan, &scenario)
        .iter()
        .all(|it| !has_status(it))
        && transcripts
            .flat_map(Transcript::statuses)
            .all(|it| matches!(it, 400 | 404 | 421 | 500..))
}

/// Says why a reference's transcripts make no baseline, with its last response to that step.
pub fn why_no_baseline(
    plan: &Plan,
    input: &ReferenceAnswers,
    transcripts: &[Transcript],
) -> Option<String> {
    let Input::Scenario(scenario) = input.question(plan).input else {
        return None;
    };
    let checks = input.step_checks(plan, &scenario);
    let failed = transcripts
        .iter()
        .find_map(|it| unexpected_server_error(plan, input, it));
    let unusable = Baseline::of(&scenario, &checks, transcripts).err();
    let (index, how) = match (failed, unusable) {
        (Some(index), _) => (index, "the service failed".to_owned()),
        (None, None) => return None,
        (None, Some(Unusable::Stopped(index))) => (
            index,
            "a capture found nothing, or a stub had no reply to a call".to_owned(),
        ),
        (None, Some(Unusable::Unsteady(index, place))) => (
            index,
            format!("two answers differ at \"{place}\" in their status, type, keys or length"),
        ),
    };
    let mut text = format!("At step {}, {how}.", index + 1);
    for trip in transcripts.iter().filter_map(|it| it.trips.get(index)) {
        text += &format!("\n{}", trip.request.as_curl());
        match (&trip.response, trip.calls.last()) {
            (Some(response), _) => text += &format!("\n{}", summary(response).to_json()),
            (None, Some(call)) => text += &format!("\n{}", call.request.as_curl()),
            (None, None) => {}
        }
        text += &format!("\n{}", trip.log.stored().0);
    }
    Some(text)
}

/// Gives the first step at which these answers could not serve as a reference's, if there is one.
pub fn first_unsteady_step(scenario: &Scenario, transcripts: &[Transcript]) -> Option<usize> {
    let compared = |_| StepCheck {
        uses_reference: true,
        ..StepCheck::default()
    };
    let checks: Vec<_> = scenario.steps.iter().map(compared).collect();
    match Baseline::of(scenario, &checks, transcripts).err()? {
        Unusable::Stopped(index) | Unusable::Unsteady(index, _) => Some(index),
    }
}

/// Counts the steps that expect a value which the service itself gave.
pub fn steps_that_expect_captures(case: &Case) -> usize {
    let (Input::Scenario(scenario), Some(expectation)) =
        (&case.question.input, expectations(&case.expectation).next())
    else {
        return 0;
    };
    let captures = scenario.steps.iter().flat_map(|step| &step.captures);
    let captured: BTreeSet<_> = captures.map(|capture| capture.name.clone()).collect();
    let written = expectation.steps.iter().flat_map(|step| &step.response);
    written
        .filter(|it| !it.placeholders().is_disjoint(&captured))
        .count()
}

/// Gives the difference from one reference, and the steps that have a broken tie, in order.
fn examine(expectation: &ScenarioExpectation, transcript: &Transcript) -> (Difference, Vec<usize>) {
    let Some(baseline) = &expectation.baseline else {
        return (Difference::Form, Vec::new());
    };
    let mut fitting = Fitting::lenient(baseline);
    let mut worst = Difference::None;
    for (index, check) in expectation.steps.iter().enumerate() {
        let trip = transcript.trips.get(index);
        let Some((trip, response)) = trip.and_then(|it| Some((it, it.response.as_ref()?))) else {
            return (Difference::Form, Vec::new());
        };
        if let Some((expected, actual)) =
            fitting.step(index, trip.time, view(trip, response, &check.comparison))
            && !same(&expected, &actual, &check.comparison)
        {
            let is_alike =
                expected.get("status") == actual.get("status") && has_same_form(&expected, &actual);
            worst = worst.max(if is_alike {
                Difference::Values
            } else {
                Difference::Form
            });
        }
    }
    if !fitting.broken_ties.is_empty() {
        worst = worst.max(Difference::Ties);
    }
    (worst, fitting.broken_ties)
}

fn has_same_form(left: &Value, right: &Value) -> bool {
    let keys = |value: &'_ Value| {
        let fields = value.as_object().unwrap_or_default();
        fields
            .iter()
            .map(|(key, _)| key.clone())
            .collect::<Vec<_>>()
    };
    let mut children = left.children().zip(right.children());
    type_of(left) == type_of(right)
        && keys(left) == keys(right)
        && left.children().count() == right.children().count()
        && children.all(|(left, right)| has_same_form(left, right))
}

fn expectations(expectation: &Expectation) -> impl Iterator<Item = &ScenarioExpectation> {
    let all = match expectation {
        Expectation::Either(accepted) => &accepted[..],
        one => std::slice::from_ref(one),
    };
    all.iter().filter_map(|one| match one {
        Expectation::Scenario(scenario) => Some(&**scenario),
        _ => None,
    })
}
