//! Reads the candidate's checkout, and checks that it is fit to run and stays as it was.

use std::sync::Arc;

use holdout_core::evidence::Event;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{counted, quoted};
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::{SourceChange, SourceUnchanged, Tree};

use crate::run::definition::Run;
use crate::run::errors::bounded;
use crate::run::journal::Journal;
use crate::run::trees::plan_copies;

impl Run {
    /// Reads the ID of the checkout's head commit, and the files of its work tree.
    pub(crate) async fn read_source(&self) -> Result<(String, Arc<Tree>), RunError> {
        let checkout = self.checkout.clone();
        let read = move || {
            let head = checkout.head()?;
            let tree = checkout.work_tree()?;
            Ok((head, Arc::new(tree)))
        };
        bounded("Reading the checkout", blocking(read)).await
    }

    /// Refuses a tree that holds the plan, or that is not the commit which the launcher requires.
    /// Emits what a reviewer should know of the tree.
    pub(crate) async fn check_source(
        &self,
        head: &str,
        tree: &Arc<Tree>,
        journal: &Journal<'_>,
    ) -> Result<(), RunError> {
        let plan = Arc::clone(&self.plan);
        let files = Arc::clone(tree);
        blocking(move || plan_copies::refuse(&plan, &files)).await?;
        journal.emit_notes(&tree.notes);

        let Some(commit) = self.required_commit.clone() else {
            return Ok(());
        };
        if commit != head {
            return Err(changed("Its head moved"));
        }
        let checkout = self.checkout.clone();
        let tree = Arc::clone(tree);
        let untracked = blocking(move || checkout.count_untracked(&commit, &tree)).await?;
        if untracked > 0 {
            let files = counted(untracked, "untracked file");
            let note = format!("The snapshot holds {files} beside the commit.");
            journal.emit(Event::Note(note));
        }
        Ok(())
    }

    /// Reads the checkout again, and gives the token that says it still has this head and tree. A
    /// checkout that cannot be read counts as changed.
    pub(crate) async fn check_unchanged(
        &self,
        head: &str,
        tree: &Arc<Tree>,
    ) -> Result<SourceUnchanged, RunError> {
        let checkout = self.checkout.clone();
        let head = head.to_owned();
        let tree = Arc::clone(tree);
        let reading = blocking(move || Ok(checkout.confirm_unchanged(&head, &tree)));
        match bounded("Reading the checkout", reading).await {
            Ok(Ok(checked)) => Ok(checked),
            Ok(Err(SourceChange::File(path))) => {
                Err(changed(&format!("{} is not as it was", quoted(path))))
            }
            Ok(Err(SourceChange::HeadMoved)) => Err(changed("Its head moved")),
            Ok(Err(SourceChange::Unreadable(error))) | Err(error) => {
                Err(changed(error.cause.trim_end_matches('.')))
            }
        }
    }
}

fn changed(how: &str) -> RunError {
    RunError::new(
        Reason::SnapshotChanged,
        format!("The checkout changed during the run. {how}."),
        "Stop whatever writes to it, keep reports and logs out of it, and run again.",
    )
}
