//! What a pull request changes, and what an approval of those changes means.
//!
//! An approval makes some changed files trusted, for one pull request. This folder only computes:
//! `holdout` reads the trees and runs the tests.
//!
//! | file | its job |
//! |---|---|
//! | `files.rs` | describes the changed files, and the approvals that are in force |
//! | `digest.rs` | makes the digest of a set of changed files, and finds the set of a digest |
//! | `approved_tests.rs` | says which tests count once an approval has changed the suite or the code |
//! | `made_tests.rs`, `script_tests.rs` | tell whether a file may have tests that its text does not show |
//! | `lines.rs` | describes which changed lines have run |
//! | `packages.rs` | describes how the candidate's packages differ from the base's |
//! | `renumbering.rs` | tells a test whose ID has a new number from one that is removed |
//! | `review.rs` | weighs the pull request's own tests, and finds out what needs an approval |

mod approved_tests;
mod digest;
mod files;
mod lines;
mod made_tests;
mod packages;
mod renumbering;
mod review;
mod script_tests;

pub use self::approved_tests::ApprovedTests;
pub use self::digest::{ApprovalDigest, Scope};
pub use self::files::{Approved, ChangedFile, Changes, Edit, FileRole};
pub use self::lines::{ChangedLines, LineRange};
pub use self::packages::{PackageChanges, PackageVersions};
pub use self::review::{
    Effect, EffectKind, Objection, OwnFailure, OwnRun, OwnTest, OwnTestKind, Reviewer, TestReview,
};

#[cfg(test)]
mod tests;
