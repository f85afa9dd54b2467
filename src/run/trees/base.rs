//! Opens the trusted base commit, and reads its files.

use std::path::Path;
use std::sync::Arc;

use holdout_core::plan::Plan;
use holdout_protocol::error::{Reason, RunError};
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::{Checkout, Tree};

use super::plan_copies;
use crate::run::errors::bounded;

/// The trusted commit that a change is measured against, with a repository that has it.
#[derive(Clone)]
pub(crate) struct Base {
    pub(crate) checkout: Checkout,
    pub(crate) commit: String,
}

impl Base {
    /// Resolves `revision` in the repository at `folder`.
    pub(crate) fn open(folder: &Path, revision: &str) -> Result<Self, RunError> {
        let checkout = Checkout::open(folder).map_err(base_unavailable)?;
        let commit = checkout.resolve(revision).map_err(base_unavailable)?;
        Ok(Self { checkout, commit })
    }

    /// Reads the base's files. Any copy of the plan is left out, because a pattern in `restore` or
    /// `context` could hand it to the candidate.
    pub(crate) async fn tree(&self, plan: &Arc<Plan>) -> Result<Tree, RunError> {
        let base = self.clone();
        let plan = Arc::clone(plan);
        let read = move || {
            let tree = base.checkout.commit_tree(&base.commit)?;
            Ok(plan_copies::remove(&plan, tree))
        };
        bounded("Reading the base", blocking(read))
            .await
            .map_err(base_unavailable)
    }
}

fn base_unavailable(error: RunError) -> RunError {
    RunError {
        reason: Reason::BaseUnavailable,
        ..error
    }
}
