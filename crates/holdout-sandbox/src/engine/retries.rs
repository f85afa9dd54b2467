//! Repeats a step that the engine failed. Only a step that has sent no question and run no build
//! may use this, because those get one attempt.

use std::time::Duration;

use holdout_protocol::error::{Reason, RunError};

const MAX_ATTEMPTS: u32 = 3;
/// The pause after the first failure. Each further failure adds as much again.
const PAUSE: Duration = Duration::from_millis(100);

/// Runs `step` until it succeeds, fails for a reason other than the engine, or has had its
/// attempts.
pub async fn retried<T, F: Future<Output = Result<T, RunError>>>(
    step: impl Fn() -> F,
) -> Result<T, RunError> {
    let mut retries = Retries::default();
    loop {
        match step().await {
            Ok(result) => return Ok(result),
            Err(error) => retries.after(error).await?,
        }
    }
}

/// Counts the attempts at one step, for a caller that has its own loop.
#[derive(Default)]
pub struct Retries {
    failures: u32,
}

impl Retries {
    /// Pauses if the step is to be tried again after this error, and otherwise gives the error
    /// back.
    pub async fn after(&mut self, error: RunError) -> Result<(), RunError> {
        if error.reason == Reason::InfrastructureFailed && self.wait_for_another().await {
            Ok(())
        } else {
            Err(error)
        }
    }

    /// Counts a failure. If the step has another attempt, pauses and gives true.
    pub(super) async fn wait_for_another(&mut self) -> bool {
        self.failures += 1;
        if self.failures >= MAX_ATTEMPTS {
            return false;
        }
        tokio::time::sleep(PAUSE * self.failures).await;
        true
    }
}
