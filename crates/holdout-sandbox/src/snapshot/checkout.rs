//! A git checkout, opened with reduced trust whoever owns it, so that a laptop and the action agree.

use std::collections::{HashSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::text::{quoted, quoted_path};

use super::beneath::Beneath;
use super::refusal;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Checkout {
    root: Arc<Path>,
}

impl Checkout {
    /// The folder must be the top of the checkout: looking upwards could find another repository than was meant.
    pub fn open(folder: &Path) -> Result<Self, RunError> {
        const ADVICE: &str = "Name the top folder of a git checkout.";
        let name = quoted_path(folder);
        let root = folder.canonicalize().map_err(|error| {
            refusal(
                format!("The checkout {name} cannot be opened: {error}."),
                ADVICE,
            )
        })?;
        match root.ancestors().find(|folder| folder.join(".git").exists()) {
            Some(top) if top == root => Ok(Self { root: root.into() }),
            Some(top) => Err(refusal(
                format!(
                    "{name} is inside the checkout {}, and not its top.",
                    quoted_path(top)
                ),
                ADVICE,
            )),
            None => Err(refusal(
                format!("{name} is not a git checkout: it has no .git."),
                ADVICE,
            )),
        }
    }

    pub(super) fn at(root: &Path) -> Self {
        Self { root: root.into() }
    }

    pub fn has_commit(&self, id: &str) -> bool {
        object_id(id).is_ok_and(|id| {
            self.repository().is_ok_and(|repository| {
                id.kind() == repository.object_hash() && repository.find_commit(id).is_ok()
            })
        })
    }

    /// A blob's content, if this repository has it.
    pub fn blobs(&self) -> impl Fn(&str) -> Option<Vec<u8>> + use<> {
        let repository = self.repository().ok();
        move |id| {
            let (repository, id) = (repository.as_ref()?, object_id(id).ok()?);
            (id.kind() == repository.object_hash())
                .then(|| super::commit::blob(repository, id, b"").ok())?
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn head(&self) -> Result<String, RunError> {
        let repository = self.repository()?;
        let head = repository
            .head()
            .map_err(|error| self.unreadable("head", &error))?;
        if head.is_unborn() {
            return Err(refusal(
                format!("The checkout {} has no commit.", quoted_path(&self.root)),
                "Make one.",
            ));
        }
        Ok(repository
            .head_commit()
            .map_err(|error| self.unreadable("head", &error))?
            .id
            .to_string())
    }

    /// The ID of the commit that a revision names.
    pub fn resolve(&self, revision: &str) -> Result<String, RunError> {
        let repository = self.repository()?;
        let object = repository
            .rev_parse_single(revision)
            .ok()
            .and_then(|id| id.object().ok());
        object.and_then(|object| object.peel_to_commit().ok()).map(|commit| commit.id.to_string()).ok_or_else(|| {
            RunError::new(
                Reason::BaseUnavailable,
                format!("{} names no commit in {}.", quoted(revision), quoted_path(&self.root)),
                "Fetch it (a checkout of depth 1 has only its head), or give a checkout of the base.",
            )
        })
    }

    /// Whether `ancestor` is in the history of `commit`. `None` where the history is too shallow to tell.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<Option<bool>, RunError> {
        let repository = self.repository()?;
        let ancestor = object_id(ancestor)?;
        let (mut queue, mut seen) = (VecDeque::from([object_id(commit)?]), HashSet::new());
        let mut answer = Some(false);
        while let Some(id) = queue.pop_front() {
            if id == ancestor {
                return Ok(Some(true));
            }
            // A commit names its parents even where a shallow clone lacks them.
            match repository.find_commit(id) {
                Ok(commit) => queue.extend(
                    commit
                        .parent_ids()
                        .map(gix::Id::detach)
                        .filter(|id| seen.insert(*id)),
                ),
                Err(_) => answer = None,
            }
        }
        Ok(answer)
    }

    pub fn parents(&self, commit: &str) -> Result<Vec<String>, RunError> {
        let repository = self.repository()?;
        let commit = repository
            .find_commit(object_id(commit)?)
            .map_err(|error| self.unreadable("head", &error))?;
        Ok(commit.parent_ids().map(|id| id.to_string()).collect())
    }

    /// Whether the work tree has something at this path, ignored or not.
    pub fn has_on_disk(&self, path: &str) -> bool {
        Beneath::new(&self.root)
            .and_then(|mut root| root.stat(path.as_bytes()))
            .is_ok_and(|stat| stat.is_some())
    }

    pub(super) fn nested(&self, path: &[u8]) -> Self {
        Self {
            root: self.root.join(super::os_path(path)).into(),
        }
    }

    pub(super) fn repository(&self) -> Result<gix::Repository, RunError> {
        let git = self.root.join(".git");
        let mut repository =
            options(true)
                .open(&git)
                .map_err(|_| match options(false).open(&git) {
                    Err(error) if !git.join("reftable").exists() => {
                        self.unreadable("repository", &error)
                    }
                    Err(_) => reftable(),
                    // The parser would quote the included file, and that could be the plan.
                    Ok(_) => refusal(
                        "The checkout's git configuration includes a file that cannot be parsed.",
                        "Remove the include.",
                    ),
                })?;
        if repository
            .config_snapshot()
            .string("extensions.refStorage")
            .is_some_and(|storage| storage != "files")
        {
            return Err(reftable());
        }
        // `core.worktree` could point at any folder of the host.
        repository
            .set_workdir(self.root.to_path_buf())
            .map_err(|error| self.unreadable("work tree", &error))?;
        Ok(repository)
    }

    pub(super) fn unreadable(
        &self,
        what: &str,
        error: &(dyn std::error::Error + 'static),
    ) -> RunError {
        refusal(
            format!(
                "The {what} of {} cannot be read: {}.",
                quoted_path(&self.root),
                with_sources(error)
            ),
            "Check that git status works there, or clone the repository again.",
        )
    }
}

pub(super) fn object_id(hex: &str) -> Result<gix::ObjectId, RunError> {
    gix::ObjectId::from_hex(hex.as_bytes()).map_err(|_| {
        RunError::launcher(
            format!("{} is not a commit ID.", quoted(hex)),
            "Give all 40 or 64 digits.",
        )
    })
}

/// The user's own configuration is read, for a file that they ignore everywhere (`.env`) must not be copied.
fn options(follow_includes: bool) -> gix::open::Options {
    let mut permissions = gix::open::Permissions::secure();
    permissions.config.includes = follow_includes;
    permissions.env.git_prefix = gix::sec::Permission::Deny;
    permissions.env.objects = gix::sec::Permission::Deny;
    gix::open::Options::default()
        .permissions(permissions)
        .with_enforced_trust(gix::sec::Trust::Reduced)
        // Trust guards the programs that a configuration names. We run none, and need its `core.excludesFile`.
        .filter_config_section(|_| true)
        .config_overrides([
            "core.useReplaceRefs=false",
            "gitoxide.objects.allocLimit=1g",
            "gitoxide.objects.allocLimitIfReducedTrust=1g",
        ])
}

fn reftable() -> RunError {
    refusal(
        "The checkout keeps its references in a reftable, which holdout cannot read.",
        "Run git refs migrate --ref-format=files there, or clone with --ref-format=files.",
    )
}
