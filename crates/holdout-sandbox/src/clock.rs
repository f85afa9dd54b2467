//! The host's clock, which never goes back.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The time since the first call, in whole microseconds, as a record keeps it.
pub fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Duration::from_micros(START.elapsed().as_micros() as u64)
}
