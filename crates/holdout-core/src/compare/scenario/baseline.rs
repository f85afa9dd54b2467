//! Finds the noise in a reference's answers to one scenario: the values in which they differ from
//! each other, such as IDs, times and tokens.
//!
//! As little as possible counts as noise. A status, a type, a set of keys and a list's length never
//! do: if one of those varies, the reference is unsteady. Of a text, only the words that vary do.

use std::collections::{BTreeSet, HashSet};

use holdout_protocol::http::{Scenario, Transcript};

use super::learner::Learner;
use super::pattern::Pattern;
use super::view::view;
use crate::inspect::OddNoise;
use crate::plan::StepCheck;

/// What a reference answers to each step that is compared with it.
pub struct Baseline {
    pub(super) steps: Vec<Option<Pattern>>,
    /// A JSON Pointer to each place that has noise. `*` stands for any position in a list.
    pub noisy_places: BTreeSet<String>,
    pub(crate) odd_noise: OddNoise,
    /// The ties of random values. The reference never gave two of them the same one.
    pub(super) unique_ties: HashSet<usize>,
}

/// Why a reference's answers make no baseline.
pub(crate) enum Unusable {
    /// The scenario could not go on from the step at this position.
    Stopped(usize),
    /// The answers to the step at this position differ, at this place, in what is never noise.
    Unsteady(usize, String),
}

impl Baseline {
    pub(crate) fn of(
        scenario: &Scenario,
        checks: &[StepCheck],
        transcripts: &[Transcript],
    ) -> Result<Self, Unusable> {
        let mut learner = Learner::new(transcripts);
        let mut variables = scenario.variables.clone();
        let mut steps = Vec::new();
        for (index, (step, check)) in scenario.steps.iter().zip(checks).enumerate() {
            learner.begin_step(index, &step.request.path, check.comparison.unordered);
            let mut views = Vec::new();
            for transcript in transcripts {
                if let Some(trip) = transcript.trips.get(index)
                    && let Some(response) = &trip.response
                    && step.capture(response, &mut variables).is_ok()
                {
                    views.push(view(trip, response, &check.comparison));
                    learner.times.push(trip.time);
                }
            }
            if views.is_empty() || views.len() < transcripts.len() {
                return Err(Unusable::Stopped(index));
            }
            let pattern = check.uses_reference.then(|| learner.response(&views));
            steps.push(
                pattern
                    .transpose()
                    .map_err(|place| Unusable::Unsteady(index, place))?,
            );
        }
        Ok(Self {
            steps,
            unique_ties: learner.unique_ties(),
            noisy_places: learner.noisy_places,
            odd_noise: learner.odd_noise,
        })
    }
}
