//! TODO-HEADER

mod schedule;
mod worker_pool;

pub(crate) use self::schedule::Schedules;
pub(crate) use self::worker_pool::{WorkerPool, WorkerQueue};
