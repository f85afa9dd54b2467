//! `holdout protect`: reads a repository's rules and workflows, and says whether a pull request
//! could get round the check.
//!
//! This folder talks only to GitHub's API, and changes nothing there except holdout's own ruleset.
//! What the token cannot see is reported as unknown, never as fine. A *launcher* is a job that runs
//! holdout.
//!
//! | file | its job |
//! |---|---|
//! | `command.rs` | holds what the user asked for |
//! | `audit.rs` | runs the audit; start reading here |
//! | `ruleset.rs` | prints or applies holdout's own ruleset |
//! | `rules.rs` | reads a branch's rulesets and its classic protection |
//! | `workflows.rs`, `launcher.rs` | find the launchers, and read what each one does |
//! | `launcher_audit.rs` | looks for ways round the check in one launcher |
//! | `rerun_audit.rs` | audits the workflow that starts the check again after a comment |
//! | `organisation.rs` | lists an organisation's repositories |
//! | `review.rs`, `code_owners.rs` | tell whether changing a launcher takes a review |
//! | `secrets.rs` | tells whether other branches can read a launcher's secrets |
//! | `finding.rs`, `repository.rs`, `json.rs` | hold the types and the helper that the rest share |

mod audit;
mod code_owners;
mod command;
mod finding;
mod json;
mod launcher;
mod launcher_audit;
mod organisation;
mod repository;
mod rerun_audit;
mod review;
mod rules;
mod ruleset;
mod secrets;
pub(super) mod workflows;

pub(super) use self::code_owners::CodeOwners;
pub(crate) use self::command::Protect;
pub(crate) use self::finding::{Point, State};
pub(super) use self::launcher::{Launcher, REUSABLE_JOB};
pub(crate) use self::organisation::Presence;
