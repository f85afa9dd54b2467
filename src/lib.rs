//! holdout gives a pull request a green check that its author cannot fake.
//!
//! A plan of cases lives outside the repository and is pinned by SHA-256. The pull request's code
//! runs in locked-down containers and is only asked questions. The host holds the expected answers,
//! compares and counts.
//!
//! [`Oracle`] runs a plan against a checkout, and gives a [`Report`] with a [`Verdict`].
//! `docs/design.md` describes how it works.
#![forbid(unsafe_code)]
#![warn(missing_docs)]

// A map for maintainers. This package joins the three crates in `crates/`: `holdout-protocol`
// (values, questions and answers), `holdout-core` (plans, comparison and verdicts, with no I/O) and
// `holdout-sandbox` (the engine and the containers).
//
//   cli/          the `holdout` command: flags, printing and exit codes
//   api.rs        the public API
//   run/          the steps of a run, which the command, the action and the API share
//   authoring/    the owner's work on a plan: init, record, import, update and calibrate
//   github/       the action, and the set-up and the audit of a repository's rules
//   packages/     a project's dependencies: its locks and manifests, and the downloads
//   attest/       signed verdicts
//   judge/        requests to the model that grades judged groups
//   seal/         encryption of plans, records and shards
//   host_image/   images that are packed from this machine's own interpreters
//   host.rs       this machine's files and programs
//   release.rs    the release that this program is, or that a workflow names
//   atomic.rs     files that appear whole or not at all
//   https.rs      the settings that every HTTP client shares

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
mod packages;
mod release;
mod run;
mod seal;

pub use holdout_core::verdict::Verdict;

pub use self::api::{Oracle, Report};
#[doc(hidden)]
pub use self::cli::main;
