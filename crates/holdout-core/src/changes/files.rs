//! Describes the files in which the candidate differs from the base, and the approvals in force.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::digest::Scope;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Changes {
    /// The files are in the order of their paths.
    pub files: Vec<ChangedFile>,
    pub approvals: Vec<Approved>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChangedFile {
    /// The path is for showing. It is not escaped.
    pub path: String,
    pub edit: Edit,
    /// The SHA-256 of the path's bytes, and of the file's old and new mode and content.
    pub state: String,
    pub roles: BTreeSet<FileRole>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Added,
    Changed,
    Removed,
}

/// What a file is to the plan. A file may have several roles, and ordinary code has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileRole {
    /// A test, or a test's data.
    Test,
    /// The change affects how the suite runs, as any to a `conftest.py` does.
    Setting,
    /// No test, but the test container needs the new version: for its doctests, or because it is a
    /// new top-level module.
    TestInput,
    /// The plan's image is built from it.
    Context,
    /// It lists dependencies, and the candidate's list is not the base's.
    Dependencies,
    /// Documentation, or a workflow.
    Prose,
}

/// An approval whose digest matches some of the changed files.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approved {
    pub digest: String,
    /// Who gave it, if the launcher knows.
    pub by: Option<String>,
    pub scope: Scope,
    /// Positions in [`Changes::files`].
    pub covers: Vec<usize>,
}

impl ChangedFile {
    pub fn has(&self, role: FileRole) -> bool {
        self.roles.contains(&role)
    }

    /// Tells whether the file belongs to the pull request's own version of the suite.
    pub fn changes_suite(&self) -> bool {
        let roles = [
            FileRole::Test,
            FileRole::Setting,
            FileRole::TestInput,
            FileRole::Dependencies,
        ];
        roles.into_iter().any(|role| self.has(role))
    }
}

impl Changes {
    /// Lists the changed files, each with how far it is approved.
    pub fn scopes(&self) -> impl Iterator<Item = (&ChangedFile, Option<Scope>)> {
        let mut scopes = vec![None; self.files.len()];
        for approved in &self.approvals {
            for &position in &approved.covers {
                if let Some(scope) = scopes.get_mut(position) {
                    *scope = Some(approved.scope).max(*scope);
                }
            }
        }
        self.files.iter().zip(scopes)
    }
}
