//! holdout gives a pull request a green check that its author cannot fake.
//!
//! A plan of cases lives outside the repository and is pinned by SHA-256. The pull request's code runs in locked-down
//! containers and is only asked questions; the host holds the answers, compares and counts. [`Oracle`] runs a plan,
//! and `docs/design.md` describes how.
#![forbid(unsafe_code)]

mod atomic;
mod attest;
mod authoring;
mod blind;
mod cases;
mod cli;
mod clock;
mod digest;
mod evidence;
mod fault;
mod github;
mod host;
mod host_image;
mod https;
mod inputs;
mod judge;
mod mutants;
mod oracle;
mod plan;
mod question;
mod report;
mod runtime;
mod sandbox;
mod seal;
mod snapshot;
mod text;
mod value;
mod verdict;

#[doc(hidden)]
pub use cli::main;
pub use oracle::{Oracle, Report};
pub use verdict::Verdict;
