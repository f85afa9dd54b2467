//! Defines what a launcher must gather before a run can start. `steps.rs` carries the run out.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use holdout_core::plan::Plan;
use holdout_sandbox::snapshot::{Checkout, Tree};

use super::options::Options;
use super::trees::Base;

/// One plan, to be run against one checkout.
pub(crate) struct Run {
    pub(crate) plan: Arc<Plan>,
    /// The candidate's checkout.
    pub(crate) checkout: Checkout,
    /// The commit that the checkout must equal, apart from untracked files.
    pub(crate) required_commit: Option<String>,
    pub(crate) base: Option<Base>,
    /// The folder that the paths of references are relative to. It is `None` if the plan is not a
    /// file on this machine.
    pub(crate) plan_folder: Option<PathBuf>,
    /// The trees of reference commits that the launcher got without a checkout, by commit ID.
    pub(crate) fetched: BTreeMap<String, Tree>,
    pub(crate) options: Options,
}

impl Run {
    /// Gives the ID of the base commit, if the run has a base.
    pub(super) fn base_commit(&self) -> Option<String> {
        self.base.as_ref().map(|base| base.commit.clone())
    }
}
