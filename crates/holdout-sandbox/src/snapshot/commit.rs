//! Reads a commit's files from git's objects.

use std::collections::HashSet;

use gix::objs::Kind;
use gix::objs::tree::EntryKind;
use gix::{ObjectId, Repository};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;

use super::checkout::Checkout;
use super::entry::Entry;
use super::errors::refusal;
use super::limits::{check_file_count, check_total_bytes};
use super::objects::{check_id, missing_object, parse_id, read_blob};
use super::paths::{check_path, with_slash};
use super::tree::{File, Source, Tree};

/// A file, a link or a submodule of a commit.
pub(super) struct CommitItem {
    pub(super) path: Vec<u8>,
    pub(super) kind: EntryKind,
    pub(super) id: ObjectId,
}

impl CommitItem {
    pub(super) fn is_submodule(&self) -> bool {
        self.kind == EntryKind::Commit
    }
}

impl Checkout {
    /// Reads a commit's files, without its submodules, whose objects are elsewhere. No attribute
    /// applies, so `export-ignore` hides nothing.
    pub fn commit_tree(&self, commit: &str) -> Result<Tree, RunError> {
        let repository = self.repository()?;
        let mut tree = Tree::default();
        let mut total_bytes = 0;
        for item in self.list_commit(&repository, commit)? {
            if item.is_submodule() {
                continue;
            }
            let content = read_blob(&repository, item.id, &item.path)?;
            total_bytes += content.len() as u64;
            check_total_bytes(total_bytes)?;
            let file = File {
                entry: blob_entry(item.kind, content),
                source: Source::Blob(self.clone(), item.id),
            };
            tree.insert(item.path, file);
        }
        Ok(tree)
    }

    /// Reads the regular files of a commit whose path `is_wanted` accepts.
    pub fn commit_files(
        &self,
        commit: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Vec<u8>)>, RunError> {
        let repository = self.repository()?;
        let mut files = Vec::new();
        for item in self.list_commit(&repository, commit)? {
            let path = String::from_utf8_lossy(&item.path).into_owned();
            if matches!(item.kind, EntryKind::Blob | EntryKind::BlobExecutable) && is_wanted(&path)
            {
                files.push((path, read_blob(&repository, item.id, &item.path)?));
            }
        }
        Ok(files)
    }

    /// Lists all that a commit holds, sorted by path.
    ///
    /// Folders count against the limit as files do, because a few small tree objects that name each
    /// other can make billions of paths.
    pub(super) fn list_commit(
        &self,
        repository: &Repository,
        commit: &str,
    ) -> Result<Vec<CommitItem>, RunError> {
        let mut unread_folders = vec![(Vec::new(), self.top_folder_id(repository, commit)?)];
        let mut folder_count = 0;
        let mut items = Vec::new();
        while let Some((prefix, folder_id)) = unread_folders.pop() {
            let folder = repository
                .find_tree(folder_id)
                .map_err(|error| missing_object(&prefix, &error))?;
            check_id(folder_id, Kind::Tree, &folder.data)?;

            let mut names = HashSet::new();
            for entry in folder.iter() {
                let entry = entry.map_err(|error| self.unreadable("commit", &error))?;
                let path = [&prefix[..], entry.filename()].concat();
                check_path(&path)?;
                if !names.insert(entry.filename().to_vec()) {
                    return Err(refusal(
                        format!("The commit names {} twice.", quoted(&path)),
                        "Run git fsck.",
                    ));
                }
                let id = entry.object_id();
                match entry.kind() {
                    EntryKind::Tree => {
                        folder_count += 1;
                        unread_folders.push((with_slash(&path), id));
                    }
                    kind => items.push(CommitItem { path, kind, id }),
                }
                check_file_count(items.len().max(folder_count))?;
            }
        }
        items.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(items)
    }

    fn top_folder_id(&self, repository: &Repository, commit: &str) -> Result<ObjectId, RunError> {
        let commit = repository
            .find_commit(parse_id(commit)?)
            .map_err(|error| self.unreadable("commit", &error))?;
        check_id(commit.id, Kind::Commit, &commit.data)?;
        let id = commit
            .tree_id()
            .map_err(|error| self.unreadable("commit", &error))?;
        Ok(id.detach())
    }
}

/// Gives the entry for a blob. The content of a link's blob is its target.
pub(super) fn blob_entry(kind: EntryKind, content: Vec<u8>) -> Entry {
    match kind {
        EntryKind::Link => Entry::Link(content),
        _ => Entry::of_content(&content, kind == EntryKind::BlobExecutable),
    }
}
