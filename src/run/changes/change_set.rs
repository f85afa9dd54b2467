//! Matches the given approvals to the changed files, and makes the trees that follow from them.

use std::collections::HashSet;
use std::sync::Arc;

use holdout_core::changes::{
    ApprovalDigest, Approved, ChangedFile, Changes, Edit, FileRole, Scope,
};
use holdout_core::evidence::Event;
use holdout_core::plan::Plan;
use holdout_protocol::error::RunError;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Tree;

use super::roles::Roles;
use crate::run::definition::Run;
use crate::run::journal::Journal;

/// An approval that the launcher vouches for.
#[derive(Clone)]
pub(crate) struct GivenApproval {
    pub(crate) digest: ApprovalDigest,
    /// Who gave it, if the launcher knows.
    pub(crate) by: Option<String>,
    /// The only paths that it may cover, where the candidate holds several pull requests.
    pub(crate) within: Option<Arc<HashSet<String>>>,
}

/// Makes the approval that a command line gives.
impl From<ApprovalDigest> for GivenApproval {
    fn from(digest: ApprovalDigest) -> Self {
        Self {
            digest,
            by: None,
            within: None,
        }
    }
}

/// How the candidate differs from the base. It is empty for a run that has no use for that.
#[derive(Default)]
pub(crate) struct ChangeSet {
    base: Tree,
    head: Arc<Tree>,
    /// The exact path of each of `changes.files`.
    paths: Vec<Vec<u8>>,
    pub(in crate::run) changes: Changes,
}

impl Run {
    /// Compares the candidate with the base, and emits what the reports need of that.
    pub(in crate::run) async fn read_changes(
        &self,
        journal: &Journal<'_>,
        head: &str,
        tree: &Arc<Tree>,
        base: Option<&Tree>,
    ) -> Result<ChangeSet, RunError> {
        let given = self.options.approvals.clone();
        if self.plan.approvals.is_none() && !given.is_empty() {
            return Err(RunError::launcher(
                "An approval is given, but the plan allows none.",
                "Add approvals: true to the plan, or leave --approve out.",
            ));
        }
        let is_wanted = self.plan.approvals.is_some() || self.plan.has_split_tests();
        let Some(mut base) = base
            .filter(|_| is_wanted && !self.options.is_trusted)
            .cloned()
        else {
            return Ok(ChangeSet::default());
        };
        let plan = Arc::clone(&self.plan);
        let checkout = self.checkout.clone();
        let head = head.to_owned();
        let tree = Arc::clone(tree);
        let (set, unmatched) = blocking(move || {
            base.convert_like(&tree, || checkout.commit_tree(&head).ok());
            let mut set = ChangeSet::new(&plan, base, tree);
            let unmatched = set.approve(&plan, given);
            Ok((set, unmatched))
        })
        .await?;
        if self.plan.approvals.is_some() {
            journal.emit(Event::Changes(set.changes.clone()));
        }
        for GivenApproval { digest, by, .. } in unmatched {
            let by = by.map(|by| format!(" by {by}")).unwrap_or_default();
            journal.emit(Event::Note(format!(
                "The approval {digest}{by} does not count. It is for another change or plan, or a \
                 file that it covers has changed since."
            )));
        }
        Ok(set)
    }
}

impl ChangeSet {
    fn new(plan: &Plan, base: Tree, head: Arc<Tree>) -> Self {
        let differences = head.changes_from(&base);
        let roles = Roles::new(plan, &base, &head, &differences);
        let files = differences.iter().map(|change| ChangedFile {
            path: String::from_utf8_lossy(&change.path).into_owned(),
            edit: match (change.was_there, change.is_there) {
                (false, _) => Edit::Added,
                (_, false) => Edit::Removed,
                _ => Edit::Changed,
            },
            state: change.digest.to_string(),
            roles: roles.of(change),
        });
        let changes = Changes {
            files: files.collect(),
            approvals: Vec::new(),
        };
        Self {
            paths: differences.into_iter().map(|change| change.path).collect(),
            changes,
            base,
            head,
        }
    }

    /// Puts each approval in force that matches some of the files. Gives the others back.
    fn approve(&mut self, plan: &Plan, mut given: Vec<GivenApproval>) -> Vec<GivenApproval> {
        given.sort_by_key(|approval| approval.digest.to_string());
        given.dedup_by(|a, b| a.digest == b.digest && a.within == b.within);
        let mut unmatched = Vec::new();
        for approval in given {
            let files = &self.changes.files;
            let may_cover = |&at: &usize| {
                approval
                    .within
                    .as_ref()
                    .is_none_or(|paths| paths.contains(&files[at].path))
            };
            let found = approval.digest.find(plan.digest(), files);
            match found.filter(|(_, covers)| covers.iter().all(may_cover)) {
                Some((scope, covers)) => self.changes.approvals.push(Approved {
                    digest: approval.digest.to_string(),
                    by: approval.by,
                    scope,
                    covers,
                }),
                None => unmatched.push(approval),
            }
        }
        unmatched
    }

    /// Lists the digests of the approvals that are in force.
    pub(in crate::run) fn digests(&self) -> Vec<String> {
        let approvals = self.changes.approvals.iter();
        approvals.map(|approved| approved.digest.clone()).collect()
    }

    /// Lists the changed files, each with how far it is approved.
    pub(in crate::run) fn files(&self) -> impl Iterator<Item = (&ChangedFile, Option<Scope>)> {
        self.changes.scopes()
    }

    /// Gives the base, with those changes that `is_taken` accepts.
    pub(in crate::run) fn base_with(
        &self,
        is_taken: impl Fn(&ChangedFile, Option<Scope>) -> bool,
    ) -> Tree {
        let taken: HashSet<_> = std::iter::zip(&self.paths, self.files())
            .filter(|(_, (file, scope))| is_taken(file, *scope))
            .map(|(path, _)| path.as_slice())
            .collect();
        let mut tree = self.base.clone();
        tree.take_from(&self.head, |path| taken.contains(path));
        tree
    }

    pub(in crate::run) fn has_approved_code(&self) -> bool {
        let mut approvals = self.changes.approvals.iter();
        approvals.any(|approved| approved.scope == Scope::Code)
    }

    /// Gives the base, with exactly the files that are approved as code.
    pub(in crate::run) fn approved_code(&self) -> Tree {
        self.base_with(|_, scope| scope == Some(Scope::Code))
    }

    /// Tells whether the image's context has changed, and all of those changes are approved.
    pub(in crate::run) fn has_approved_context(&self) -> bool {
        let context = self.files().filter(|(file, _)| file.has(FileRole::Context));
        let scopes: Vec<_> = context.map(|(_, scope)| scope).collect();
        !scopes.is_empty() && scopes.iter().all(Option::is_some)
    }
}
