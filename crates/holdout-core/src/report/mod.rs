//! What is said about a run. [`PublicView`] decides what may be said; each renderer gets only that.

mod approval;
mod base;
mod explain;
mod failure;
pub mod json;
mod judged;
pub mod junit;
pub mod markdown;
mod references;
mod reproduce;
mod table;
pub mod terminal;
mod timeline;
mod view;

pub use self::approval::PlanFiles;
pub use self::failure::{FailureView, call, label};
pub use self::reproduce::BASE_ALLOWS_SHADOW;
pub use self::view::{Owner, PublicView};

/// What a green does not say. Every summary ends with it.
const LIMITS: &str = "A pass covers these cases only. It does not rule out hard-coded answers, and the report is \
                      unsigned, so it is worth what the job that made it is worth.";
const SUITE_LIMITS: &str = "This is suite-exit-only: the code under test shares a process with the tests, and can make it \
                            exit 0. Only holdout oracle gives a result that cannot be forged.";

#[cfg(test)]
mod snapshot_tests;
