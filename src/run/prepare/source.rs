//! Reads the candidate's checkout, and sees that it is fit to run and stays as it was.

use std::sync::Arc;

use holdout_core::evidence::Event;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{counted, quoted};
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::{SourceChange, SourceUnchanged, Tree};

use super::plan_copies;
use crate::run::journal::Journal;
use crate::run::{Run, bounded};

impl Run {
    pub(crate) async fn read_source(&self) -> Result<(String, Arc<Tree>), RunError> {
        let checkout = self.checkout.clone();
        bounded(
            "Reading the checkout",
            blocking(move || Ok((checkout.head()?, Arc::new(checkout.work_tree()?)))),
        )
        .await
    }

    pub(crate) async fn check_source(
        &self,
        head: &str,
        tree: &Arc<Tree>,
        events: &Journal<'_>,
    ) -> Result<(), RunError> {
        let (plan, files) = (Arc::clone(&self.plan), Arc::clone(tree));
        blocking(move || plan_copies::refuse(&plan, &files)).await?;
        tree.notes
            .iter()
            .for_each(|note| events.emit(Event::Note(note.clone())));
        if let Some(commit) = self.required_commit.clone() {
            if commit != head {
                return Err(changed("Its head moved"));
            }
            let (checkout, tree) = (self.checkout.clone(), Arc::clone(tree));
            let untracked = blocking(move || checkout.untracked_beside(&commit, &tree)).await?;
            if untracked > 0 {
                let files = counted(untracked, "untracked file");
                events.emit(Event::Note(format!(
                    "The snapshot holds {files} beside the commit."
                )));
            }
        }
        Ok(())
    }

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
