//! Finds the files of the trusted code that a plan's references name.

use std::sync::Arc;

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::Origin;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::{Checkout, Tree};

use crate::run::errors::no_base;
use crate::run::session::Session;
use crate::run::trees::plan_copies;

impl Session<'_> {
    /// Reads the files of a reference, without any copy of the plan.
    pub(in crate::run) async fn reference_tree(&self, origin: &Origin) -> Result<Tree, RunError> {
        let tree = match origin {
            // The base's tree has no copy of the plan to begin with.
            Origin::Base => return self.base_as_reference().await,
            Origin::Commit(id) => {
                let committed = self.read_commit(id).await?;
                self.as_checked_out(committed).await?
            }
            Origin::Folder { path, digest } => self.read_folder(path, *digest).await?,
        };
        let plan = Arc::clone(&self.run.plan);
        blocking(move || Ok(plan_copies::remove(&plan, tree))).await
    }

    /// Converts a commit's files as git converted those of the candidate's checkout.
    ///
    /// A checkout may have CRLF, or the file that an LFS pointer stands for. Unchanged code must
    /// meet the same bytes on both sides.
    pub(crate) async fn as_checked_out(&self, mut committed: Tree) -> Result<Tree, RunError> {
        let checkout = self.run.checkout.clone();
        let head = self.head.clone();
        let work_tree = Arc::clone(&self.tree);
        blocking(move || {
            committed.convert_like(&work_tree, || checkout.commit_tree(&head).ok());
            Ok(committed)
        })
        .await
    }

    /// Makes the error for a reference that does not build or load, and emits its logs if they may
    /// be shown. A folder may hold a solution that is as secret as the plan, and a log would quote
    /// it.
    pub(in crate::run) fn broken_reference(
        &self,
        origin: &Origin,
        how: &str,
        logs: Vec<Log>,
    ) -> RunError {
        let name = name(origin);
        let may_show_logs = self.run.options.is_private || !matches!(origin, Origin::Folder { .. });
        let advice = if may_show_logs {
            for Log { title, text } in logs {
                let title = format!("In the reference {name}: {title}");
                self.emit(Event::Log(Log { title, text }));
            }
            if self.plan().setting.service.is_some() {
                "Its log is shown here. Check the plan's service, env and dependencies."
            } else {
                "Mend it, or name a reference that has the code. Mark the group pending until the \
                 base has it."
            }
        } else {
            "The plan's owner can see the error with the flag --reveal."
        };
        let cause = format!("The reference {name} {how}.");
        RunError::new(Reason::ReferenceUnavailable, cause, advice)
    }

    async fn base_as_reference(&self) -> Result<Tree, RunError> {
        let Some(tree) = self.base_tree.clone() else {
            return Err(RunError {
                reason: Reason::ReferenceUnavailable,
                ..no_base("has the base as a reference")
            });
        };
        self.as_checked_out(tree).await
    }

    async fn read_commit(&self, id: &str) -> Result<Tree, RunError> {
        if let Some(tree) = self.run.fetched.get(id) {
            return Ok(tree.clone());
        }
        let Some(checkout) = self.checkout_with_commit(id).cloned() else {
            return Err(RunError::new(
                Reason::ReferenceUnavailable,
                format!(
                    "The reference's commit {id} is neither in the candidate's repository nor in \
                     the base's."
                ),
                "Fetch it. If it approved a change that has been merged, run its approval again \
                 with the flag --remove.",
            ));
        };
        let id = id.to_owned();
        let read = blocking(move || checkout.commit_tree(&id)).await;
        read.map_err(|error| {
            let reason = match error.reason {
                Reason::SnapshotChanged => Reason::ReferenceChanged,
                _ => Reason::ReferenceUnavailable,
            };
            RunError { reason, ..error }
        })
    }

    /// Finds a repository that has the commit. The candidate's will do, because each object is
    /// checked against its ID as it is read.
    fn checkout_with_commit(&self, id: &str) -> Option<&Checkout> {
        if let Some(base) = &self.run.base
            && base.checkout.has_commit(id)
        {
            return Some(&base.checkout);
        }
        let candidate = &self.run.checkout;
        candidate.has_commit(id).then_some(candidate)
    }

    /// Reads a folder beside the plan, and checks it against the digest that the plan pins.
    async fn read_folder(&self, path: &str, pinned: Digest) -> Result<Tree, RunError> {
        let Some(plan_folder) = &self.run.plan_folder else {
            let why = "is a folder, but only the plan's file was fetched.";
            return Err(unavailable_folder(path, why));
        };
        let folder = plan_folder.join(path);
        let read = blocking(move || Tree::of_folder(&folder)).await;
        let tree = read.map_err(|error| {
            unavailable_folder(path, &format!("is missing or unreadable. {}", error.cause))
        })?;

        let digest = tree.digest();
        if digest != pinned {
            return Err(RunError::new(
                Reason::ReferenceChanged,
                format!(
                    "The reference {} has the digest {digest}, and the plan pins {pinned}.",
                    quoted(path)
                ),
                "If you changed it, review the change and update its sha256. Otherwise, find out \
                 who did.",
            ));
        }
        Ok(tree)
    }
}

/// Gives the name by which messages call a reference.
pub(super) fn name(origin: &Origin) -> String {
    match origin {
        Origin::Base => "base".to_owned(),
        Origin::Commit(id) => id.clone(),
        Origin::Folder { path, .. } => quoted(path),
    }
}

fn unavailable_folder(path: &str, why: &str) -> RunError {
    RunError::new(
        Reason::ReferenceUnavailable,
        format!("The reference {} {why}", quoted(path)),
        "Put the folder beside the plan, and check both out on the machine that runs holdout.",
    )
}
