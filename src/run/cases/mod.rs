//! Puts questions to the code in a prepared workspace.
//!
//! This folder starts and drops workers on the engine. It sends them questions, and hands what they
//! answer to the journal, which does the comparing.
//!
//! | file | its job |
//! |---|---|
//! | `schedule.rs` | deals a run's cases out to workers, within the budget |
//! | `held.rs` | holds back a service's answer until its reference has been asked again |
//! | `worker_queue.rs` | keeps idle workers for callers that have questions of their own |
//! | `worker_pool.rs` | finds and loads the code that questions need, and starts workers |
//! | `templates.rs` | tells what a group will ask, before its inputs have been drawn |

mod held;
mod schedule;
mod templates;
mod worker_pool;
mod worker_queue;

pub(super) use self::held::HeldAnswer;
pub(super) use self::schedule::Schedules;
pub(super) use self::templates::template_questions;
pub(crate) use self::worker_pool::WorkerPool;
pub(crate) use self::worker_queue::WorkerQueue;
