//! Lists the paths of one repository, as `git ls-files --cached --others --exclude-standard` does:
//! those in its index, and the untracked ones that it does not ignore.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use gix::dir::EntryRef;
use gix::dir::entry::{Kind, Status};
use gix::dir::walk::Delegate;
use holdout_protocol::error::RunError;

use super::checkout::Checkout;
use super::errors::refusal;
use super::limits::{MAX_FILES, check_file_count};

#[derive(Default)]
pub(super) struct GitPaths {
    pub(super) all: BTreeSet<Vec<u8>>,
    /// The paths among `all` that are submodules or nested repositories.
    pub(super) repositories: BTreeSet<Vec<u8>>,
}

impl GitPaths {
    pub(super) fn of(checkout: &Checkout) -> Result<Self, RunError> {
        let repository = checkout.repository()?;
        let index = repository
            .index_or_empty()
            .map_err(|error| checkout.unreadable("index", &error))?;
        if index.is_sparse() {
            return Err(refusal(
                "The checkout has a sparse index.",
                "Run git sparse-checkout disable there.",
            ));
        }
        let mut paths = Self::default();
        for entry in index.entries() {
            paths.add(entry.path(&index), entry.mode.is_submodule());
        }
        check_file_count(paths.all.len())?;

        // The walk adds the untracked paths, through `Delegate::emit`.
        let options = repository
            .dirwalk_options()
            .map_err(|error| checkout.unreadable("configuration", &error))?;
        let no_patterns = None::<&str>;
        let is_interrupted = AtomicBool::new(false);
        repository
            .dirwalk(&index, no_patterns, &is_interrupted, options, &mut paths)
            .map_err(|error| checkout.unreadable("work tree", &error))?;
        check_file_count(paths.all.len())?;
        Ok(paths)
    }

    fn add(&mut self, path: &[u8], is_repository: bool) {
        self.all.insert(path.to_vec());
        if is_repository {
            self.repositories.insert(path.to_vec());
        }
    }
}

impl Delegate for GitPaths {
    fn emit(&mut self, entry: EntryRef<'_>, _: Option<Status>) -> ControlFlow<()> {
        if entry.status == Status::Untracked && entry.disk_kind != Some(Kind::Untrackable) {
            self.add(&entry.rela_path, entry.disk_kind == Some(Kind::Repository));
        }
        if self.all.len() > MAX_FILES {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
