//! The first and the last line of a record, which are about the run as a whole.

use holdout_protocol::digest::Digest;
use serde::{Deserialize, Serialize};

use crate::evidence::flaw::EvidenceStatus;

/// The version of the record's format.
pub(super) const VERSION: i64 = 1;

/// What ran which plan, and when.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The plan's pin.
    pub plan: String,
    pub tool_version: String,
    pub tool_sha256: String,
    pub workers_sha256: String,
    /// When the run started, in RFC 3339.
    pub started: String,
    /// The digests of the earlier trees whose generated inputs the run asked too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_trees: Vec<String>,
}

impl Header {
    pub(super) fn earlier_trees(&self) -> Vec<Digest> {
        let digests = self.also_trees.iter();
        digests.filter_map(|hex| Digest::from_hex(hex)).collect()
    }
}

/// What the run itself made of its events. A reader does not believe it, and decides again.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    pub status: EvidenceStatus,
    pub verdict: String,
    pub planned: usize,
    /// Absent where the run did not get as far as its cases, or broke off in them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<usize>,
}
