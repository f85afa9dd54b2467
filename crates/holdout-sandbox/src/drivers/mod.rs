//! TODO-HEADER

mod command;
pub mod functions;
pub mod json_rpc;
mod sources;
pub mod tracer;

pub use self::command::{WRAPPER, script};
