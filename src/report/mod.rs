//! What is said about a run. [`PublicView`] decides what may be said; each renderer gets only that.

mod explain;
mod failure;
pub(crate) mod json;
pub(crate) mod junit;
pub(crate) mod markdown;
mod table;
pub(crate) mod terminal;
mod view;

pub(crate) use view::{Owner, PublicView};

/// What a green does not say. Every summary ends with it.
const LIMITS: &str = "A pass covers these cases only. It does not rule out hard-coded answers, and the report is \
                      unsigned, so it is worth what the job that made it is worth.";
