//! Holds what a run has read, chosen and installed of the plan's dependencies, so that each list is
//! resolved once, and equal choices share one installation.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use holdout_core::evidence::Log;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_sandbox::packages::Installed;

use crate::packages::{Choice, Downloads, PackageList};

pub(super) struct Installs {
    pub(super) downloads: Downloads,
    /// The candidate's list, once its sources have been checked.
    pub(super) candidate: Arc<PackageList>,
    /// The base's list, with any change to it that is approved.
    pub(super) trusted: Arc<PackageList>,
    /// The base's own list.
    pub(super) base: Result<Arc<PackageList>, RunError>,
    /// The sources that the host may ask: those of the plan, and of the last two lists.
    pub(super) sources: BTreeSet<String>,
    /// Whether `trusted` stands in for the base's own list, because that cannot be fetched.
    pub(super) replaces_base: bool,
    /// The choices by the digest of their list, and the installations by that of their choice.
    pub(super) choices: HashMap<Digest, Arc<Choice>>,
    pub(super) installed: HashMap<Digest, Result<Arc<Installed>, Log>>,
}
