//! Checks the steps of a scenario in order.

use holdout_protocol::answer::MismatchKind;
use holdout_protocol::http::{RoundTrip, Scenario, Transcript, Variables};

use super::fitting::Fitting;
use super::view::{same, view};
use super::written;
use crate::failure::{Mismatch, scenario as describe};
use crate::plan::{ScenarioExpectation, StepCheck};

type Checked = Result<(), Box<Mismatch>>;

/// Passes only if the transcript has every step, and each meets all that is expected of it.
pub(in crate::compare) fn check(
    expectation: &ScenarioExpectation,
    scenario: &Scenario,
    transcript: &Transcript,
) -> Checked {
    let mut walk = Walk {
        scenario,
        variables: scenario.variables.clone(),
        fitting: expectation.baseline.as_ref().map(Fitting::new),
    };
    if expectation.steps.is_empty() || expectation.steps.len() != scenario.steps.len() {
        return Err(Mismatch::missing_part());
    }
    for (index, check) in expectation.steps.iter().enumerate() {
        let trip = transcript
            .trips
            .get(index)
            .ok_or_else(Mismatch::missing_part)?;
        walk.step(index, check, trip)
            .map_err(|mismatch| describe::at_step(mismatch, transcript, index, check))?;
    }
    Ok(())
}

/// What the earlier steps hand on to the next.
struct Walk<'a> {
    scenario: &'a Scenario,
    variables: Variables,
    fitting: Option<Fitting<'a>>,
}

impl Walk<'_> {
    fn step(&mut self, index: usize, check: &StepCheck, trip: &RoundTrip) -> Checked {
        let Some(response) = &trip.response else {
            return Err(describe::unscripted_call(trip));
        };
        // A wrong status explains a missing capture, so that is told last.
        let captured = self.scenario.steps[index].capture(response, &mut self.variables);

        match &check.response {
            Some(wanted) => {
                written::check(wanted, &check.comparison, trip, response, &self.variables)?
            }
            None if !check.uses_reference && response.status >= 400 => {
                return Err(describe::error_status(response));
            }
            None => {}
        }
        let mut kind = MismatchKind::Response;
        if check.uses_reference {
            kind = MismatchKind::Result;
            let actual = view(trip, response, &check.comparison);
            let fitted = self
                .fitting
                .as_mut()
                .and_then(|it| it.step(index, trip.time, actual));
            let (expected, actual) = fitted.ok_or_else(Mismatch::missing_part)?;
            if !same(&expected, &actual, &check.comparison) {
                return Err(describe::difference_from_reference(expected, actual));
            }
        }
        captured.map_err(|capture| describe::missing_capture(kind, capture, response))
    }
}
