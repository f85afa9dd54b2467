//! Repeats a step that the engine failed. Only a step that has sent no question and run no build may use this.

use std::time::Duration;

use holdout_protocol::error::{Reason, RunError};

const ATTEMPTS: u32 = 3;

#[derive(Default)]
pub struct Retries(u32);

impl Retries {
    /// Gives the fault back, unless the step is to be tried again.
    pub async fn after(&mut self, error: RunError) -> Result<(), RunError> {
        if error.reason == Reason::InfrastructureFailed && self.has_another().await {
            Ok(())
        } else {
            Err(error)
        }
    }

    pub(super) async fn has_another(&mut self) -> bool {
        self.0 += 1;
        if self.0 < ATTEMPTS {
            tokio::time::sleep(Duration::from_millis(100) * self.0).await;
        }
        self.0 < ATTEMPTS
    }
}

pub async fn retried<T, F: Future<Output = Result<T, RunError>>>(
    step: impl Fn() -> F,
) -> Result<T, RunError> {
    let mut retries = Retries::default();
    loop {
        match step().await {
            Err(error) => retries.after(error).await?,
            done => return done,
        }
    }
}
