//! Describes which of a change's lines the public cases and tests have run.

use serde::{Deserialize, Serialize};

/// It is the candidate's own word, because the code reports what it has run. No verdict rests on it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ChangedLines {
    /// How many added or changed lines belong to a statement.
    pub measured: usize,
    /// How many of those did not run.
    pub not_run: usize,
    /// Where the first of them are.
    pub ranges: Vec<LineRange>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LineRange {
    pub path: String,
    pub first: u32,
    pub last: u32,
}
