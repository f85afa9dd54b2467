//! Finds what the candidate changes, and which of those changes are approved.
//!
//! This folder reads the base's and the candidate's files as data. It runs nothing.
//!
//! | file | its job |
//! |---|---|
//! | `change_set.rs` | matches the given approvals to the changed files, and makes the trees that follow |
//! | `roles.rs` | tells what each changed file is to the plan |
//! | `settings/` | tells whether a change affects how the suite runs |

mod change_set;
mod roles;
mod settings;

pub(super) use self::change_set::ChangeSet;
pub(crate) use self::change_set::GivenApproval;
