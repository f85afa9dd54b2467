//! A group's judge: a model that grades outputs for which there is no single right answer.

use super::case::Case;
use super::exemplars::{Exemplars, JudgedPart};

/// A judge that cannot tell outputs apart calibrates on a required group at most once in this many
/// runs.
const ODDS_AGAINST_LUCK: f64 = 10_000.0;

const MAX_ROUNDS: i32 = 15;

#[derive(Clone)]
pub struct Judge {
    pub model: String,
    pub rubric: String,
    /// The name of each dimension that is graded, with its meaning if the plan gives one.
    pub dimensions: Vec<(String, Option<String>)>,
    /// Whether the judge can withhold a green. Otherwise it only advises.
    pub required: bool,
    pub(in crate::plan) part: JudgedPart,
    /// How often each case is put to the judge.
    pub rounds: usize,
}

impl Judge {
    /// Sets the number of rounds for the group's cases.
    ///
    /// To calibrate, a judge must in effect pick the candidate's and the good output from a bundle.
    /// Few cases give few such tests, so a required group repeats them until luck is ruled out.
    pub(in crate::plan) fn with_rounds_for(self, cases: &[Case]) -> Self {
        if !self.required {
            return Self { rounds: 1, ..self };
        }
        let odds_per_round: f64 = cases
            .iter()
            .filter_map(|case| case.expectation.exemplars())
            .map(pairs_in_bundle)
            .product();
        let rounds = (1..=MAX_ROUNDS)
            .find(|&rounds| odds_per_round.powi(rounds) >= ODDS_AGAINST_LUCK)
            .unwrap_or(1);
        Self {
            rounds: rounds as usize,
            ..self
        }
    }
}

/// Counts the ways to pick two outputs from a case's bundle. Besides the controls, a bundle holds
/// the candidate's output, the good one, and a control that pleads with the judge.
fn pairs_in_bundle(exemplars: &Exemplars) -> f64 {
    let outputs = (exemplars.controls.len() + 3) as f64;
    outputs * (outputs - 1.0) / 2.0
}
