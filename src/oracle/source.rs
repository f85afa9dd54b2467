//! Reads the candidate's checkout, and sees that it is fit to run and stays as it was.

use std::sync::Arc;

use super::{Journal, Run, bounded, plan_copies};
use crate::evidence::Event;
use crate::fault::{Fault, Reason};
use crate::sandbox::blocking;
use crate::snapshot::Tree;
use crate::text::{counted, quoted};

impl Run {
    pub(super) async fn read_source(&self) -> Result<(String, Arc<Tree>), Fault> {
        let checkout = self.checkout.clone();
        bounded("Reading the checkout", blocking(move || Ok((checkout.head()?, Arc::new(checkout.work_tree()?))))).await
    }

    pub(super) async fn check_source(&self, head: &str, tree: &Arc<Tree>, events: &Journal<'_>) -> Result<(), Fault> {
        let (plan, files) = (Arc::clone(&self.plan), Arc::clone(tree));
        blocking(move || plan_copies::refuse(&plan, &files)).await?;
        tree.notes.iter().for_each(|note| events.emit(Event::Note(note.clone())));
        if let Some(commit) = self.required_commit.clone() {
            if commit != head {
                return Err(changed("Its head moved"));
            }
            let (checkout, tree) = (self.checkout.clone(), Arc::clone(tree));
            let untracked = blocking(move || checkout.untracked_beside(&commit, &tree)).await?;
            if untracked > 0 {
                let files = counted(untracked, "untracked file");
                events.emit(Event::Note(format!("The snapshot holds {files} beside the commit.")));
            }
        }
        Ok(())
    }

    pub(super) async fn check_unchanged(&self, head: &str, tree: &Tree) -> Result<(), Fault> {
        let (head_now, tree_now) =
            self.read_source().await.map_err(|fault| changed(fault.cause.trim_end_matches('.')))?;
        match tree.listing().difference(&tree_now.listing()) {
            Some(path) => Err(changed(&format!("{} is not as it was", quoted(path)))),
            None if head_now != head => Err(changed("Its head moved")),
            None => Ok(()),
        }
    }
}

fn changed(how: &str) -> Fault {
    Fault::new(
        Reason::SnapshotChanged,
        format!("The checkout changed during the run. {how}."),
        "Stop whatever writes to it, keep reports and logs out of it, and run again.",
    )
}
