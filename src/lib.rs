//! holdout gives a pull request a green check that its author cannot fake.
//!
//! A plan of cases lives outside the repository and is pinned by SHA-256. The pull request's code runs in locked-down
//! containers and is only asked questions; the host holds the answers, compares and counts. [`Oracle`] runs a plan,
//! and `docs/design.md` describes how.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod api;
mod atomic;
mod attest;
mod authoring;
mod cli;
mod github;
mod host;
mod host_image;
mod https;
mod judge;
mod run;
mod seal;

pub use holdout_core::verdict::Verdict;

pub use self::api::{Oracle, Report};
#[doc(hidden)]
pub use self::cli::main;
