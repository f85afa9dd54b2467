//! Checks that a checkout is still what a run copied from it.

use holdout_protocol::error::RunError;

use super::checkout::Checkout;
use super::tree::Tree;

/// Proof that the checkout and its head are as they were when the run began. Only
/// [`Checkout::confirm_unchanged`] can make one, and a run has no verdict without it.
pub struct SourceUnchanged(());

/// How a checkout differs from what the run copied.
pub enum SourceChange {
    /// The checkout cannot be read any more.
    Unreadable(RunError),
    /// The file with this path was added, removed or changed.
    File(Vec<u8>),
    HeadMoved,
}

impl Checkout {
    /// Reads the checkout again, and compares it with the `head` and the `tree` that were read
    /// before the run.
    pub fn confirm_unchanged(
        &self,
        head: &str,
        tree: &Tree,
    ) -> Result<SourceUnchanged, SourceChange> {
        let head_now = self.head().map_err(SourceChange::Unreadable)?;
        let tree_now = self.work_tree().map_err(SourceChange::Unreadable)?;
        if let Some(path) = tree.listing().difference(&tree_now.listing()) {
            return Err(SourceChange::File(path.to_vec()));
        }
        if head_now != head {
            return Err(SourceChange::HeadMoved);
        }
        Ok(SourceUnchanged(()))
    }
}
