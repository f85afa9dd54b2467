//! Opens a git checkout, and answers questions about its history.
//!
//! A checkout is opened with reduced trust whoever owns it, so that a run on a laptop and a run in
//! the action read it alike.

use std::collections::{HashSet, VecDeque};
use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use gix::open::{Options, Permissions};
use gix::sec::{Permission, Trust};
use gix::{ObjectId, Repository};
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::text::{quoted, quoted_path};

use super::beneath::Beneath;
use super::errors::refusal;
use super::objects::{parse_id, read_blob};
use super::paths::os_path;

/// The top folder of a git checkout. The repository is opened anew for each use.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Checkout {
    root: Arc<Path>,
}

impl Checkout {
    /// Opens the checkout whose top is `folder`. A folder inside a checkout is refused, because
    /// looking upwards could find another repository than was meant.
    pub fn open(folder: &Path) -> Result<Self, RunError> {
        const ADVICE: &str = "Name the top folder of a git checkout.";
        let name = quoted_path(folder);
        let root = folder.canonicalize().map_err(|error| {
            refusal(
                format!("The checkout {name} cannot be opened: {error}."),
                ADVICE,
            )
        })?;
        let cause = match root.ancestors().find(|folder| folder.join(".git").exists()) {
            Some(top) if top == root => return Ok(Self::at(&root)),
            Some(top) => format!(
                "{name} is inside the checkout {}, and not its top.",
                quoted_path(top)
            ),
            None => format!("{name} is not a git checkout: it has no .git."),
        };
        Err(refusal(cause, ADVICE))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether the repository has the commit with this full ID.
    pub fn has_commit(&self, id: &str) -> bool {
        let Ok(id) = parse_id(id) else {
            return false;
        };
        let Ok(repository) = self.repository() else {
            return false;
        };
        id.kind() == repository.object_hash() && repository.find_commit(id).is_ok()
    }

    /// Gives a function that reads the blob with an ID, if this repository has it.
    pub fn blobs(&self) -> impl Fn(&str) -> Option<Vec<u8>> + use<> {
        let repository = self.repository().ok();
        move |id| {
            let repository = repository.as_ref()?;
            let id = parse_id(id).ok()?;
            if id.kind() != repository.object_hash() {
                return None;
            }
            read_blob(repository, id, b"").ok()
        }
    }

    /// Gives the ID of the commit that is checked out.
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
        let commit = repository
            .head_commit()
            .map_err(|error| self.unreadable("head", &error))?;
        Ok(commit.id.to_string())
    }

    /// Gives the ID of the commit that a revision names.
    pub fn resolve(&self, revision: &str) -> Result<String, RunError> {
        let repository = self.repository()?;
        match commit_named_by(&repository, revision) {
            Some(id) => Ok(id.to_string()),
            None => Err(RunError::new(
                Reason::BaseUnavailable,
                format!(
                    "{} names no commit in {}.",
                    quoted(revision),
                    quoted_path(&self.root)
                ),
                "Fetch it (a checkout of depth 1 has only its head), or give a checkout of the \
                 base.",
            )),
        }
    }

    /// Tells whether `ancestor` is in the history of `commit`. Gives `None` if the history is too
    /// shallow to tell.
    pub fn contains(&self, commit: &str, ancestor: &str) -> Result<Option<bool>, RunError> {
        let repository = self.repository()?;
        let ancestor = parse_id(ancestor)?;
        let mut queue = VecDeque::from([parse_id(commit)?]);
        let mut seen = HashSet::new();
        let mut is_shallow = false;
        while let Some(id) = queue.pop_front() {
            if id == ancestor {
                return Ok(Some(true));
            }
            // A commit names its parents even where a shallow clone lacks them.
            let Ok(commit) = repository.find_commit(id) else {
                is_shallow = true;
                continue;
            };
            for parent in commit.parent_ids() {
                let parent = parent.detach();
                if seen.insert(parent) {
                    queue.push_back(parent);
                }
            }
        }
        Ok(if is_shallow { None } else { Some(false) })
    }

    /// Gives the newest commit that is in the history of both, if the repository has one.
    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        let repository = self.repository().ok()?;
        let base = repository.merge_base(parse_id(one).ok()?, parse_id(other).ok()?);
        Some(base.ok()??.to_string())
    }

    /// Gives the address of a remote, such as `origin`.
    pub fn remote_url(&self, remote: &str) -> Option<String> {
        let repository = self.repository().ok()?;
        let url = repository
            .config_snapshot()
            .string(format!("remote.{remote}.url").as_str())?
            .to_string();
        Some(url)
    }

    /// Gives the IDs of a commit's parents, in their order.
    pub fn parents(&self, commit: &str) -> Result<Vec<String>, RunError> {
        let repository = self.repository()?;
        let commit = repository
            .find_commit(parse_id(commit)?)
            .map_err(|error| self.unreadable("head", &error))?;
        Ok(commit.parent_ids().map(|id| id.to_string()).collect())
    }

    /// Whether the work tree has something at this path, ignored or not.
    pub fn has_on_disk(&self, path: &str) -> bool {
        let stat = Beneath::new(&self.root).and_then(|mut root| root.stat(path.as_bytes()));
        matches!(stat, Ok(Some(_)))
    }

    /// Takes a folder for a checkout, without checking that it is one.
    pub(super) fn at(root: &Path) -> Self {
        Self { root: root.into() }
    }

    /// Gives the checkout of a submodule or a nested repository.
    pub(super) fn nested(&self, path: &[u8]) -> Self {
        Self::at(&self.root.join(os_path(path)))
    }

    pub(super) fn repository(&self) -> Result<Repository, RunError> {
        let git_folder = self.root.join(".git");
        let Ok(mut repository) = open_options(Includes::Follow).open(&git_folder) else {
            return Err(self.why_it_does_not_open(&git_folder));
        };
        if repository
            .config_snapshot()
            .string("extensions.refStorage")
            .is_some_and(|storage| storage != "files")
        {
            return Err(uses_reftable());
        }
        // The work tree is set here because `core.worktree` could point at any folder of the host.
        repository
            .set_workdir(self.root.to_path_buf())
            .map_err(|error| self.unreadable("work tree", &error))?;
        Ok(repository)
    }

    /// Gives the error for a part of the repository, such as its "index", that cannot be read.
    pub(super) fn unreadable(&self, what: &str, error: &(dyn Error + 'static)) -> RunError {
        refusal(
            format!(
                "The {what} of {} cannot be read: {}.",
                quoted_path(&self.root),
                with_sources(error)
            ),
            "Check that git status works there, or clone the repository again.",
        )
    }

    /// Opens the repository again without its configuration's includes, to get an error that is
    /// safe to show. The first error may quote an included file, and that file could be the plan.
    fn why_it_does_not_open(&self, git_folder: &Path) -> RunError {
        match open_options(Includes::Ignore).open(git_folder) {
            Ok(_) => refusal(
                "The checkout's git configuration includes a file that cannot be parsed.",
                "Remove the include.",
            ),
            Err(_) if git_folder.join("reftable").exists() => uses_reftable(),
            Err(error) => self.unreadable("repository", &error),
        }
    }
}

/// Whether the files that a git configuration includes are read.
#[derive(PartialEq)]
enum Includes {
    Follow,
    Ignore,
}

/// Gives the options for opening a repository. They let the user's own configuration be read,
/// because a file that the user ignores everywhere, such as `.env`, must not be copied.
fn open_options(includes: Includes) -> Options {
    let mut permissions = Permissions::secure();
    permissions.config.includes = includes == Includes::Follow;
    permissions.env.git_prefix = Permission::Deny;
    permissions.env.objects = Permission::Deny;
    Options::default()
        .permissions(permissions)
        .with_enforced_trust(Trust::Reduced)
        // Reduced trust would hide the repository's own configuration, to guard against the
        // programs that it names. holdout runs none of them, and needs its `core.excludesFile`.
        .filter_config_section(|_| true)
        .config_overrides([
            "core.useReplaceRefs=false",
            "gitoxide.objects.allocLimit=1g",
            "gitoxide.objects.allocLimitIfReducedTrust=1g",
        ])
}

fn commit_named_by(repository: &Repository, revision: &str) -> Option<ObjectId> {
    let id = repository.rev_parse_single(revision).ok()?;
    let commit = id.object().ok()?.peel_to_commit().ok()?;
    Some(commit.id)
}

fn uses_reftable() -> RunError {
    refusal(
        "The checkout keeps its references in a reftable, which holdout cannot read.",
        "Run git refs migrate --ref-format=files there, or clone with --ref-format=files. In a \
         workflow, set the variable GIT_DEFAULT_REF_FORMAT to files.",
    )
}
