//! Canaries: probes that check, from inside a container, that the lock-down holds. They run before
//! any of the candidate's code, and a run has no verdict without their proof.
//!
//! Only `container.rs` touches the engine.
//!
//! | file | its job |
//! |---|---|
//! | `container.rs` | runs `workers/canary.sh`, which probes the container |
//! | `probes.rs` | splits what the script printed into each probe's result |
//! | `rules.rs` | judges those results, one rule for each canary |
//! | `mounts.rs` | says which mounts a locked-down container may have |

mod container;
mod mounts;
mod probes;
mod rules;

pub use self::container::CanaryContainer;
pub(crate) use self::container::SCRIPT;
