//! Defines the choices that a launcher makes for a run, beside the plan and the checkout.

use std::path::PathBuf;
use std::time::Duration;

use holdout_core::cases::ShardIndex;
use holdout_core::plan::Mode;
use holdout_sandbox::engine::{EngineChoice, Login};

use super::changes::GivenApproval;
use super::output::{Destination, Readers};
use crate::judge;
use crate::packages::PackageAccess;
use crate::seal::ShardKey;

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) mode: Mode,
    pub(crate) engine: EngineChoice,
    /// Where to write the run's record, if one is wanted.
    pub(crate) evidence: Option<Destination>,
    pub(crate) judge: Option<judge::Choice>,
    /// If set, the run is a merge: it takes the candidate's answers from these shards' records.
    pub(crate) shards: Option<Shards>,
    /// Whether to find out if the tree equals the head commit, which costs a read of that commit.
    pub(crate) compares_with_head: bool,
    pub(crate) approvals: Vec<GivenApproval>,
    /// Notes that the launcher wants in the report.
    pub(crate) notes: Vec<String>,
    /// How many containers to use at once. By default it follows from the engine's processors.
    pub(crate) jobs: Option<usize>,
    pub(crate) fail_fast: bool,
    /// Whether the plan's owner will look at hidden cases. If so, their output is kept and their
    /// failures are shrunk.
    pub(crate) keeps_hidden_output: bool,
    /// Whether only the owner sees the report, which may then quote a reference that is not public.
    pub(crate) is_private: bool,
    /// Whether the checkout is itself the trusted code. It is then the base, unless one is named.
    pub(crate) is_trusted: bool,
    /// The time for shrinking public failures. Hidden failures get the same time again.
    pub(crate) shrink_time: Option<Duration>,
    /// Whether an image that the engine lacks may be pulled.
    pub(crate) pull: bool,
    pub(crate) login: Option<Login>,
    pub(crate) packages: PackageAccess,
}

/// The sealed records of a run's shards, with the key that opens them.
#[derive(Clone)]
pub(crate) struct Shards {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) key: ShardKey,
}

impl Options {
    /// Tells which shard this run is, if it is one.
    pub(super) fn shard(&self) -> Option<ShardIndex> {
        match self.evidence.as_ref()?.readers {
            Readers::Merge(shard, _) => Some(shard),
            Readers::Recipients(_) => None,
        }
    }

    pub(super) fn is_shard(&self) -> bool {
        self.shard().is_some()
    }

    /// Gives the share of the cases that this run asks, which is all of them unless it is a shard.
    pub(super) fn share_of_cases(&self) -> ShardIndex {
        self.shard().unwrap_or(ShardIndex::WHOLE)
    }
}
