//! Finds the trusted code that a plan's references name.

use std::sync::Arc;

use holdout_core::evidence::{Event, Log};
use holdout_core::plan::Origin;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Tree;

use crate::run::no_base;
use crate::run::prepare::plan_copies;
use crate::run::session::Session;

impl Session<'_> {
    pub(crate) async fn reference_tree(&self, origin: &Origin) -> Result<Tree, RunError> {
        let tree = match origin {
            Origin::Base => {
                let error = || RunError {
                    reason: Reason::ReferenceUnavailable,
                    ..no_base("has the base as a reference")
                };
                return self
                    .as_checked_out(self.base_tree.clone().ok_or_else(error)?)
                    .await;
            }
            Origin::Commit(id) => self.as_checked_out(self.commit(id).await?).await?,
            Origin::Folder { path, digest } => self.folder(path, *digest).await?,
        };
        let plan = Arc::clone(&self.run.plan);
        blocking(move || Ok(plan_copies::removed(&plan, tree))).await
    }

    /// A checkout may have CRLF, or what an LFS pointer stands for. Unchanged code must meet the same bytes in a commit.
    pub(crate) async fn as_checked_out(&self, mut committed: Tree) -> Result<Tree, RunError> {
        let (checkout, head, work_tree) = (
            self.run.checkout.clone(),
            self.head.clone(),
            Arc::clone(&self.tree),
        );
        blocking(move || {
            committed.convert_like(&work_tree, || checkout.commit_tree(&head).ok());
            Ok(committed)
        })
        .await
    }

    /// Its objects are checked against their IDs, so it may come from the candidate's repository.
    async fn commit(&self, id: &str) -> Result<Tree, RunError> {
        if let Some(tree) = self.run.fetched.get(id) {
            return Ok(tree.clone());
        }
        let mut checkouts = self
            .run
            .base
            .iter()
            .map(|base| &base.checkout)
            .chain([&self.run.checkout]);
        let Some(checkout) = checkouts.find(|checkout| checkout.has_commit(id)).cloned() else {
            return Err(RunError::new(
                Reason::ReferenceUnavailable,
                format!(
                    "The reference's commit {id} is neither in the candidate's repository nor in the base's."
                ),
                "Fetch it. If it approved a change that has been merged, run its approval again with the flag --remove.",
            ));
        };
        let id = id.to_owned();
        blocking(move || checkout.commit_tree(&id))
            .await
            .map_err(|error| match error.reason {
                Reason::SnapshotChanged => RunError {
                    reason: Reason::ReferenceChanged,
                    ..error
                },
                _ => RunError {
                    reason: Reason::ReferenceUnavailable,
                    ..error
                },
            })
    }

    async fn folder(&self, path: &str, pinned: Digest) -> Result<Tree, RunError> {
        let unavailable = |cause: String| {
            let advice = "Put the folder beside the plan, and check both out on the machine that runs holdout.";
            RunError::new(
                Reason::ReferenceUnavailable,
                format!("The reference {} {cause}", quoted(path)),
                advice,
            )
        };
        let folder = self
            .run
            .plan_folder
            .as_ref()
            .map(|folder| folder.join(path));
        let folder = folder.ok_or_else(|| {
            unavailable("is a folder, but only the plan's file was fetched.".to_owned())
        })?;
        let tree = blocking(move || Tree::of_folder(&folder)).await;
        let tree = tree
            .map_err(|error| unavailable(format!("is missing or unreadable. {}", error.cause)))?;
        match tree.digest() {
            digest if digest == pinned => Ok(tree),
            digest => Err(RunError::new(
                Reason::ReferenceChanged,
                format!(
                    "The reference {} has the digest {digest}, and the plan pins {pinned}.",
                    quoted(path)
                ),
                "If you changed it, review the change and update its sha256. Otherwise, find out who did.",
            )),
        }
    }

    /// A folder may hold a solution that is as secret as the plan, and a log would quote it.
    pub(crate) fn broken(&self, origin: &Origin, how: &str, logs: Vec<Log>) -> RunError {
        let name = name(origin);
        let is_shown = self.run.options.is_private || !matches!(origin, Origin::Folder { .. });
        for Log { title, text } in logs.into_iter().filter(|_| is_shown) {
            self.emit(Event::Log(Log {
                title: format!("In the reference {name}: {title}"),
                text,
            }));
        }
        let advice = match is_shown {
            true => {
                "Mend it, or name a reference that has the code. Mark the group pending until the base has it."
            }
            false => "The plan's owner can see the error with the flag --reveal.",
        };
        RunError::new(
            Reason::ReferenceUnavailable,
            format!("The reference {name} {how}."),
            advice,
        )
    }
}

pub(crate) fn name(origin: &Origin) -> String {
    match origin {
        Origin::Base => "base".to_owned(),
        Origin::Commit(id) => id.clone(),
        Origin::Folder { path, .. } => quoted(path),
    }
}
