//! Asks code the same cases many times, and says how many times are enough.
//!
//! A trial loads the module in a new process and asks it a fixed list of cases. If the candidate is
//! the same code as the reference, a trial of one is as likely to differ from the expectations as a
//! trial of the other, whatever the jitter and however rare. So the chance that all the differences
//! fall to the candidate can be worked out, and the reference is given enough trials to make that
//! chance small.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use holdout_core::cases::{CaseId, CaseSet, expectation_of};
use holdout_core::inspect;
use holdout_core::inspect::scenarios::{Difference, difference};
use holdout_core::plan::Expectation;
use holdout_protocol::answer::Answer;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Question;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::worker::Worker;
use tokio::time::{Instant, sleep_until};

use super::outcomes::is_unwritable;
use crate::run::cases::WorkerPool;
use crate::run::parallel::in_parallel;

/// The accepted chance that both sides are the same code, and all its differences fell to the
/// candidate.
const ACCEPTED_CHANCE: f64 = 1e-5;
const FEWEST_REFERENCE_TRIALS: usize = 12;
const MOST_REFERENCE_TRIALS: usize = 128;
/// Trials are spread over this many new containers, because a host name or an address can be fixed
/// for a whole container.
const CONTAINERS: usize = 4;
/// The reference's containers start at least this far apart, so that its trials see more than one
/// second of the clock.
const REFERENCE_SPACING: Duration = Duration::from_millis(400);

/// How hard the candidate is tried on one input.
pub(super) struct Stage {
    pub(super) trials: usize,
    /// How often each trial asks the input.
    pub(super) repeats: usize,
}

/// The stages of a recheck, in order. The first settles a candidate that is wrong every time, and
/// the others are for one that is wrong only at times.
pub(super) const STAGES: [Stage; 4] = [
    Stage {
        trials: 8,
        repeats: 1,
    },
    Stage {
        trials: 16,
        repeats: 8,
    },
    Stage {
        trials: 32,
        repeats: 32,
    },
    Stage {
        trials: 16,
        repeats: 256,
    },
];

/// The cases that each trial asks, in order.
pub(super) struct Trials {
    pub(super) case_set: Arc<CaseSet>,
    pub(super) cases: Vec<CaseId>,
    /// The least by which a service of the candidate's has differed. A reference that differs by
    /// less, as when its clock ticks, does not explain that.
    least_difference: Mutex<Difference>,
}

/// How a trial ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trial {
    /// Every answer was an accepted one.
    Same,
    /// The code crashed, hung or did not load.
    NoAnswer,
    /// An answer could not have served as an expectation: it was unwritable, say.
    Unusable,
    /// An answer was usable, and was not an accepted one.
    Differs,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Candidate,
    Reference,
}

impl Trials {
    pub(super) fn new(case_set: Arc<CaseSet>, cases: Vec<CaseId>) -> Self {
        Self {
            case_set,
            cases,
            least_difference: Mutex::new(Difference::Form),
        }
    }

    /// Runs `count` trials of the candidate, and gives the number that had a wrong answer.
    pub(super) async fn of_candidate(
        &self,
        pool: &WorkerPool,
        count: usize,
    ) -> Result<usize, RunError> {
        let trials = self.run_all(pool, Side::Candidate, count).await?;
        Ok(trials
            .into_iter()
            .filter(|trial| matches!(trial, Trial::Unusable | Trial::Differs))
            .count())
    }

    /// Runs up to `count` trials of a reference, and gives the worst ending. The trials stop at the
    /// first that is not [`Trial::Same`].
    pub(super) async fn of_reference(
        &self,
        pool: &WorkerPool,
        count: usize,
    ) -> Result<Trial, RunError> {
        let trials = self.run_all(pool, Side::Reference, count).await?;
        Ok(trials.into_iter().max().unwrap_or(Trial::NoAnswer))
    }

    /// Runs `count` trials, dealt out in turn to [`CONTAINERS`] containers.
    async fn run_all(
        &self,
        pool: &WorkerPool,
        side: Side,
        count: usize,
    ) -> Result<Vec<Trial>, RunError> {
        let start = Instant::now();
        let is_over = &AtomicBool::new(false);
        let in_container = |container: usize| async move {
            if side == Side::Reference && !is_over.load(Ordering::Relaxed) {
                sleep_until(start + REFERENCE_SPACING * container as u32).await;
            }
            let mut worker = None;
            let mut trials = Vec::new();
            for _ in (container..count).step_by(CONTAINERS) {
                if is_over.load(Ordering::Relaxed) {
                    break;
                }
                let trial = self.run_one(pool, side, &mut worker).await?;
                if side == Side::Reference && trial != Trial::Same {
                    is_over.store(true, Ordering::Relaxed);
                }
                trials.push(trial);
            }
            Ok(trials)
        };
        let by_container = in_parallel(CONTAINERS, pool.workers, in_container).await?;
        Ok(by_container.concat())
    }

    async fn run_one(
        &self,
        pool: &WorkerPool,
        side: Side,
        worker: &mut Option<Worker>,
    ) -> Result<Trial, RunError> {
        // The module is loaded anew, because forks of one process would share a clock or a random
        // number that it read while it loaded.
        if let Some(worker) = worker.as_mut() {
            worker.unload().await?;
        }
        for &id in &self.cases {
            let observation = pool.ask(worker, &self.question(id, side)).await?;
            // A case with a written expectation is here only for the state that it leaves behind.
            if !id.needs_reference(self.case_set.plan()) {
                continue;
            }
            let Ok(answer) = observation.result else {
                return Ok(Trial::NoAnswer);
            };
            let case_set = Arc::clone(&self.case_set);
            // Comparing can be made to take long, and deadlines and signals must not wait for that.
            let trial = if let Answer::Scenario(seen) = answer {
                let found = blocking(move || Ok(difference(case_set.case(id), &seen))).await?;
                self.weigh(found, side)
            } else {
                blocking(move || Ok(compare(&case_set, id, answer))).await?
            };
            if trial != Trial::Same {
                return Ok(trial);
            }
        }
        Ok(Trial::Same)
    }

    /// Says whether a service's difference counts. The candidate's trials must come first.
    fn weigh(&self, found: Difference, side: Side) -> Trial {
        let mut least = self
            .least_difference
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if side == Side::Candidate && found != Difference::None {
            *least = found.min(*least);
        }
        if found < *least {
            Trial::Same
        } else {
            Trial::Differs
        }
    }

    /// Gives a case's question, with the target that this side has for it.
    fn question(&self, id: CaseId, side: Side) -> Question {
        let mut question = self.case_set.case(id).question.clone();
        if side == Side::Reference
            && let Some(reference) = &self.case_set.plan().groups[id.group].reference
        {
            question.target = reference.target(&question.target);
        }
        question
    }
}

fn compare(case_set: &CaseSet, id: CaseId, answer: Answer) -> Trial {
    let case = case_set.case(id);
    let is_usable = expectation_of(&case.question.input, &answer, |_| true).is_some()
        && !hides_a_checked_step(&case.expectation, &answer);
    if inspect::passes(case, case_set.plan().setting.runtime, answer) {
        Trial::Same
    } else if is_usable {
        Trial::Differs
    } else {
        Trial::Unusable
    }
}

/// Tells whether the answer has an unwritable result at a step that the expectation checks.
fn hides_a_checked_step(expectation: &Expectation, answer: &Answer) -> bool {
    match (expectation, answer) {
        (Expectation::Either(accepted), _) => {
            accepted.iter().all(|one| hides_a_checked_step(one, answer))
        }
        (_, Answer::Entries(answers)) => answers
            .iter()
            .any(|one| hides_a_checked_step(expectation, one)),
        (Expectation::Steps(checks), Answer::Steps(replies)) => checks
            .iter()
            .zip(replies)
            .any(|(check, reply)| check.is_some() && is_unwritable(reply)),
        _ => false,
    }
}

/// Tells how many trials the reference must pass, once the candidate has differed in `differed` of
/// its own `trials`. Gives `None` if it differed too seldom for any reasonable number to settle it.
pub(super) fn reference_trials_needed(trials: usize, differed: usize) -> Option<usize> {
    let is_enough =
        |&count: &usize| chance_of_coincidence(trials, differed, count) <= ACCEPTED_CHANCE;
    (FEWEST_REFERENCE_TRIALS..=MOST_REFERENCE_TRIALS).find(is_enough)
}

/// Gives the chance that differences which fall at random all miss the reference's trials. This is
/// Fisher's exact test.
fn chance_of_coincidence(trials: usize, differed: usize, reference_trials: usize) -> f64 {
    (0..differed)
        .map(|placed| (trials - placed) as f64 / (trials + reference_trials - placed) as f64)
        .product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_candidate_that_differs_less_often_needs_more_trials_of_the_reference() {
        let needed = [8, 7, 6, 5, 3, 0].map(|differed| reference_trials_needed(8, differed));
        assert_eq!(needed, [Some(12), Some(19), Some(31), Some(53), None, None]);
    }

    /// Gives the chance of a red at one stage, if trials differ at this rate on both sides.
    fn chance_of_red(trials: usize, rate: f64) -> f64 {
        let ways = |differed| {
            (0..differed)
                .map(|at| (trials - at) as f64 / (at + 1) as f64)
                .product::<f64>()
        };
        let red_after = |differed| {
            let agreeing = trials - differed + reference_trials_needed(trials, differed)?;
            Some(ways(differed) * rate.powi(differed as i32) * (1.0 - rate).powi(agreeing as i32))
        };
        (0..=trials).filter_map(red_after).sum()
    }

    #[test]
    fn unchanged_code_is_red_under_once_in_ten_thousand_whatever_its_jitter() {
        for jitter in (0..100).map(|step| 0.9_f64.powi(step)) {
            let at_stages = STAGES.iter().map(|stage| {
                let rate = 1.0 - (1.0 - jitter).powi(stage.repeats as i32);
                chance_of_red(stage.trials, rate)
            });
            let chance: f64 = at_stages.sum();
            assert!(chance < 1e-4, "{chance} at a jitter of {jitter}");
        }
    }
}
