//! Repeats a step that the engine failed. Only a step that has sent no question and run no build may use this.

use std::time::Duration;

use crate::fault::{Fault, Reason};

const ATTEMPTS: u32 = 3;

#[derive(Default)]
pub(crate) struct Tries(u32);

impl Tries {
    /// Gives the fault back, unless the step is to be tried again.
    pub(crate) async fn after(&mut self, fault: Fault) -> Result<(), Fault> {
        if fault.reason == Reason::InfrastructureFailed && self.has_another().await { Ok(()) } else { Err(fault) }
    }

    pub(super) async fn has_another(&mut self) -> bool {
        self.0 += 1;
        if self.0 < ATTEMPTS {
            tokio::time::sleep(Duration::from_millis(100) * self.0).await;
        }
        self.0 < ATTEMPTS
    }
}

pub(crate) async fn retried<T, F: Future<Output = Result<T, Fault>>>(step: impl Fn() -> F) -> Result<T, Fault> {
    let mut tries = Tries::default();
    loop {
        match step().await {
            Err(fault) => tries.after(fault).await?,
            done => return done,
        }
    }
}
