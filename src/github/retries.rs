//! Decides whether a failed request to GitHub is tried again, and how long to wait first.
//!
//! octocrab's own retries are off, because they repeat a POST at once and ignore `Retry-After`.

use std::time::Duration;

use super::request_error::{Cause, RequestError};

const MAX_ATTEMPTS: u32 = 4;
/// The most that one request waits in all. A longer wait for a rate limit would hold the merge up
/// more than running the job again does.
const MAX_TOTAL_WAIT: Duration = Duration::from_secs(180);

/// The failures and the waiting that one request has cost so far.
#[derive(Default)]
pub(super) struct Retries {
    failures: u32,
    waited: Duration,
}

impl Retries {
    /// Waits until the request may be tried again, or gives the error back at once if it is final.
    pub(super) async fn wait_after(&mut self, error: RequestError) -> Result<(), RequestError> {
        self.failures += 1;
        let wait = match error.cause() {
            Cause::RateLimit { wait } => wait,
            _ if error.is_uncertain() => Duration::from_millis(250 << self.failures),
            _ => return Err(error),
        };
        if self.failures >= MAX_ATTEMPTS || wait > MAX_TOTAL_WAIT.saturating_sub(self.waited) {
            return Err(error);
        }
        self.waited += wait;
        tokio::time::sleep(wait).await;
        Ok(())
    }
}
