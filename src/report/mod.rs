//! What is said about a run. [`PublicView`] decides what may be said; each renderer gets only that.

mod approval;
mod base;
mod explain;
mod failure;
pub(crate) mod json;
mod judged;
pub(crate) mod junit;
pub(crate) mod markdown;
mod references;
mod reproduce;
mod table;
pub(crate) mod terminal;
mod timeline;
mod view;

pub(crate) use approval::PlanFiles;
pub(crate) use failure::{FailureView, call, label};
pub(crate) use reproduce::BASE_ALLOWS_SHADOW;
pub(crate) use view::{Owner, PublicView};

/// What a green does not say. Every summary ends with it.
const LIMITS: &str = "A pass covers these cases only. It does not rule out hard-coded answers, and the report is \
                      unsigned, so it is worth what the job that made it is worth.";
const SUITE_LIMITS: &str = "This is suite-exit-only: the code under test shares a process with the tests, and can make it \
                            exit 0. Only holdout oracle gives a result that cannot be forged.";
