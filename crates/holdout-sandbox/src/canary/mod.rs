//! Canaries: probes that check, from inside a container, that the lock-down holds. They run before any of the
//! candidate's code, and a run has no verdict without their proof.
//!
//! `container.rs` runs `workers/canary.sh` on the engine. `rules.rs` judges what it printed, and touches nothing.

mod container;
mod rules;

pub use self::container::CanaryContainer;
pub(crate) use self::container::SCRIPT;
