//! Deals with the files around a run: the record that it writes, the outputs of an earlier run, and
//! the files that its report names.
//!
//! This folder touches the host's files and never the engine. A record holds hidden cases and every
//! answer, so it is sealed wherever the public could read it.
//!
//! | file | its job |
//! |---|---|
//! | `recorder.rs` | streams a run's record into a file |
//! | `clear.rs` | removes an earlier run's record and attestation |
//! | `plan_files.rs` | works out the files that the command to approve a change must name |

mod clear;
mod plan_files;
mod recorder;

pub(crate) use self::clear::clear_outputs;
pub(crate) use self::plan_files::{offer_approval_elsewhere, offer_approval_here};
pub(super) use self::recorder::Recorder;
pub(crate) use self::recorder::{Destination, Readers, tool_digest};
