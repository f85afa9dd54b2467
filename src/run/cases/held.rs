//! Holds back a service's answer whose only difference from a reference may be noise.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::inspect::scenarios::scenario_to_ask_again;
use holdout_protocol::answer::{Answer, Observation};
use holdout_protocol::error::RunError;
use holdout_protocol::http::Scenario;
use holdout_sandbox::engine::blocking;

/// Once the held answers are this large, any further one counts as it is.
const HELD_BYTES: usize = 256 << 20;

/// An answer of the candidate's that has not been entered yet.
pub(crate) struct HeldAnswer {
    pub(crate) id: CaseId,
    /// When the case left the queue.
    pub(crate) taken: Duration,
    pub(crate) observation: Observation,
    /// The case's scenario, with pauses where the references were too quick to show their noise.
    pub(crate) slowed: Scenario,
}

#[derive(Default)]
pub(super) struct HeldAnswers(Mutex<Vec<HeldAnswer>>);

impl HeldAnswers {
    /// Keeps the observation if the references are to be asked again, and otherwise gives it back.
    pub(super) async fn hold_or_return(
        &self,
        case_set: Arc<CaseSet>,
        id: CaseId,
        taken: Duration,
        observation: Observation,
    ) -> Result<Option<Observation>, RunError> {
        if self.weight() > HELD_BYTES {
            return Ok(Some(observation));
        }
        let examine = move || {
            let slowed = match &observation.result {
                Ok(Answer::Scenario(seen)) => scenario_to_ask_again(case_set.case(id), seen),
                _ => None,
            };
            Ok((observation, slowed))
        };
        let (observation, slowed) = blocking(examine).await?;
        let Some(slowed) = slowed else {
            return Ok(Some(observation));
        };
        self.lock().push(HeldAnswer {
            id,
            taken,
            observation,
            slowed,
        });
        Ok(None)
    }

    pub(super) fn take(&self) -> Vec<HeldAnswer> {
        std::mem::take(&mut self.lock())
    }

    fn weight(&self) -> usize {
        let held = self.lock();
        let answers = held.iter().flat_map(|it| &it.observation.result);
        answers.map(Answer::weight).sum()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<HeldAnswer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
