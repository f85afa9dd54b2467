//! The owner's work on a plan: starting, recording, importing, calibrating and changing it, and keeping its pins.

pub(crate) mod approve;
pub(crate) mod calibrate;
pub(crate) mod editor;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod mutants;
pub(crate) mod output;
mod pin_history;
pub(crate) mod plan_file;
pub(crate) mod project;
pub(crate) mod record;
pub(crate) mod rerun;
mod staged;
mod twice;
pub(crate) mod update;
pub(crate) mod workflow_pin;
