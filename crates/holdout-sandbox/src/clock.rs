//! The host's clock, which never goes back.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Gives the time since the first call. It is in whole microseconds, because a record keeps no
/// finer time.
pub fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    Duration::from_micros(START.elapsed().as_micros() as u64)
}
