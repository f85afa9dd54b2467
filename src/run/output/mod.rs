//! TODO-HEADER

mod clear;
mod plan_files;
mod recorder;

pub(crate) use self::clear::clear_outputs;
pub(crate) use self::plan_files::{offer_approval_elsewhere, offer_approval_here};
pub(crate) use self::recorder::{Destination, Readers, Recorder, tool_digest};
