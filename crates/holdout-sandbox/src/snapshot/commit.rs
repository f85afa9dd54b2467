//! Reads a commit's tree from git's objects, and holds a work tree against it.

use std::collections::HashSet;
use std::io::Read;

use gix::objs::tree::EntryKind;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::text::quoted;

use super::beneath::Beneath;
use super::checkout::{Checkout, object_id};
use super::work_tree::{LFS_POINTER, unreadable};
use super::{Entry, File, Source, Tree, check_path, check_size, refusal};

struct Item {
    path: Vec<u8>,
    kind: EntryKind,
    id: gix::ObjectId,
}

impl Checkout {
    /// Without its submodules, whose objects are elsewhere. No attribute applies, so `export-ignore` hides nothing.
    pub fn commit_tree(&self, commit: &str) -> Result<Tree, RunError> {
        let repository = self.repository()?;
        let (mut tree, mut bytes) = (Tree::default(), 0);
        for Item { path, kind, id } in self.items(&repository, commit)? {
            if kind == EntryKind::Commit {
                continue;
            }
            let content = blob(&repository, id, &path)?;
            bytes += content.len() as u64;
            check_size(0, bytes)?;
            tree.insert(
                path,
                File {
                    entry: entry(kind, content),
                    source: Source::Blob(self.clone(), id),
                },
            );
        }
        Ok(tree)
    }

    /// Refuses a work tree in which a file of the commit is changed or missing. Gives the number of other files.
    pub fn untracked_beside(&self, commit: &str, tree: &Tree) -> Result<usize, RunError> {
        Ok(tree.files.len() - self.count_unchanged(commit, b"", self, tree)?)
    }

    fn count_unchanged(
        &self,
        commit: &str,
        prefix: &[u8],
        top: &Self,
        tree: &Tree,
    ) -> Result<usize, RunError> {
        let repository = self.repository()?;
        let mut root = Beneath::new(top.root()).map_err(|error| unreadable(b".", &error))?;
        let mut count = 0;
        for item in self.items(&repository, commit)? {
            let path = [prefix, &item.path].concat();
            if item.kind == EntryKind::Commit {
                if matches!(root.stat(&[&path[..], b"/.git"].concat()), Ok(Some(_))) {
                    let prefix = [&path[..], b"/"].concat();
                    count += self.nested(&item.path).count_unchanged(
                        &item.id.to_string(),
                        &prefix,
                        top,
                        tree,
                    )?;
                }
                continue;
            }
            let content = blob(&repository, item.id, &path)?;
            let on_disk = tree.files.get(&path).map(|file| &file.entry);
            if !on_disk.is_some_and(|on_disk| {
                is_checkout_of(on_disk, item.kind, content, || root.open_file(&path).ok())
            }) {
                return Err(refusal(
                    format!(
                        "The tracked file {} differs from the commit, or is missing.",
                        quoted(&path)
                    ),
                    "Give holdout a job of its own, with a full checkout that no step changes.",
                ));
            }
            count += 1;
        }
        Ok(count)
    }

    /// Bounded, as a few small trees can name each other into billions of paths.
    fn items(&self, repository: &gix::Repository, commit: &str) -> Result<Vec<Item>, RunError> {
        let commit = repository
            .find_commit(object_id(commit)?)
            .map_err(|error| self.unreadable("commit", &error))?;
        check_id(commit.id, gix::objs::Kind::Commit, &commit.data)?;
        let top = commit
            .tree_id()
            .map_err(|error| self.unreadable("commit", &error))?
            .detach();
        let (mut folders, mut items, mut folder_count) = (vec![(Vec::new(), top)], Vec::new(), 0);
        while let Some((prefix, id)) = folders.pop() {
            let tree = repository
                .find_tree(id)
                .map_err(|error| missing_object(&prefix, &error))?;
            check_id(id, gix::objs::Kind::Tree, &tree.data)?;
            let mut names = HashSet::new();
            for entry in tree.iter() {
                let entry = entry.map_err(|error| self.unreadable("commit", &error))?;
                let path = [&prefix[..], entry.filename()].concat();
                check_path(&path)?;
                if !names.insert(entry.filename().to_vec()) {
                    return Err(refusal(
                        format!("The commit names {} twice.", quoted(&path)),
                        "Run git fsck.",
                    ));
                }
                match entry.kind() {
                    EntryKind::Tree => {
                        folder_count += 1;
                        folders.push(([&path[..], b"/"].concat(), entry.object_id()));
                    }
                    kind => items.push(Item {
                        path,
                        kind,
                        id: entry.object_id(),
                    }),
                }
                check_size(items.len().max(folder_count), 0)?;
            }
        }
        items.sort_by(|left, right| left.path.cmp(&right.path));
        Ok(items)
    }
}

impl Tree {
    /// A path at which this work tree is not a checkout of a commit's files.
    pub fn difference_from_committed(&self, committed: &Self) -> Option<Vec<u8>> {
        self.differences_from_committed(committed)
            .next()
            .map(<[u8]>::to_vec)
    }

    /// Takes the work tree's form of each file that git has only converted in checking it out.
    ///
    /// `head` reads the work tree's commit. A file that was committed with other line ends is a change, and so is one
    /// that new attributes have converted.
    pub fn convert_like(&mut self, work_tree: &Self, head: impl FnOnce() -> Option<Self>) {
        let is_only_converted = |(path, file): &(&Vec<u8>, &File)| {
            let committed = self
                .files
                .get(*path)
                .filter(|committed| committed.entry != file.entry);
            committed.is_some_and(|committed| is_converted(path, file, committed) == Some(true))
        };
        let converted: Vec<_> = work_tree.files.iter().filter(is_only_converted).collect();
        let Some(head) = (!converted.is_empty()).then(head).flatten() else {
            return;
        };
        let entry = |tree: &Self, path: &[u8]| tree.files.get(path).map(|file| file.entry.clone());
        let mut attributes = self
            .files
            .keys()
            .chain(head.files.keys())
            .filter(|path| path.ends_with(b".gitattributes"));
        if attributes.any(|path| entry(self, path) != entry(&head, path)) {
            return;
        }
        for (path, file) in converted {
            if entry(self, path) == entry(&head, path) {
                self.files.insert(path.clone(), file.clone());
            }
        }
    }

    /// A path may come twice.
    pub fn differences_from_committed<'a>(
        &'a self,
        committed: &'a Self,
    ) -> impl Iterator<Item = &'a [u8]> {
        let is_same = |path: &[u8]| {
            let (ours, theirs) = (self.files.get(path)?, committed.files.get(path)?);
            Some(ours.entry == theirs.entry || is_converted(path, ours, theirs)?)
        };
        self.files
            .keys()
            .chain(committed.files.keys())
            .map(Vec::as_slice)
            .filter(move |path| is_same(path) != Some(true))
    }
}

fn is_converted(path: &[u8], ours: &File, theirs: &File) -> Option<bool> {
    let (Source::WorkTree(checkout), Source::Blob(origin, id), Entry::File { executable, .. }) =
        (&ours.source, &theirs.source, &theirs.entry)
    else {
        return None;
    };
    let kind = if *executable {
        EntryKind::BlobExecutable
    } else {
        EntryKind::Blob
    };
    let content = blob(&origin.repository().ok()?, *id, path).ok()?;
    Some(is_checkout_of(&ours.entry, kind, content, || {
        Beneath::new(checkout.root()).ok()?.open_file(path).ok()
    }))
}

pub(super) fn blob(
    repository: &gix::Repository,
    id: gix::ObjectId,
    path: &[u8],
) -> Result<Vec<u8>, RunError> {
    let content = repository
        .find_blob(id)
        .map_err(|error| missing_object(path, &error))?
        .take_data();
    check_id(id, gix::objs::Kind::Blob, &content).map(|()| content)
}

/// Whoever can write to a repository can store any content under any ID.
fn check_id(id: gix::ObjectId, kind: gix::objs::Kind, content: &[u8]) -> Result<(), RunError> {
    match gix::objs::compute_hash(id.kind(), kind, content) {
        Ok(computed) if computed == id => Ok(()),
        _ => Err(RunError::new(
            Reason::SnapshotChanged,
            format!("Git's object {id} does not have the content that its ID stands for."),
            "Run git fsck, and clone the repository again.",
        )),
    }
}

fn entry(kind: EntryKind, content: Vec<u8>) -> Entry {
    match kind {
        EntryKind::Link => Entry::Link(content),
        _ => Entry::File {
            executable: kind == EntryKind::BlobExecutable,
            size: content.len() as u64,
            digest: Digest::of(&content),
        },
    }
}

/// Besides the blob itself, git may write it with CRLF, or write the content that an LFS pointer names.
fn is_checkout_of(
    on_disk: &Entry,
    kind: EntryKind,
    content: Vec<u8>,
    open: impl FnOnce() -> Option<std::fs::File>,
) -> bool {
    let &Entry::File {
        executable,
        size,
        digest,
    } = on_disk
    else {
        return *on_disk == entry(kind, content);
    };
    if kind
        != if executable {
            EntryKind::BlobExecutable
        } else {
            EntryKind::Blob
        }
    {
        return false;
    }
    let is_lfs_content = || {
        let line = format!("\noid sha256:{digest}\n");
        content.starts_with(LFS_POINTER)
            && memchr::memmem::find(&content, line.as_bytes()).is_some()
    };
    let has_crlf = || {
        let mut bytes = Vec::new();
        let is_read = size <= 2 * content.len() as u64
            && open().is_some_and(|file| file.take(size).read_to_end(&mut bytes).is_ok());
        is_read
            && Digest::of(&bytes) == digest
            && gix::bstr::ByteSlice::replace(&bytes[..], "\r\n", "\n") == content
    };
    digest == Digest::of(&content) || is_lfs_content() || has_crlf()
}

fn missing_object(path: &[u8], error: &(dyn std::error::Error + 'static)) -> RunError {
    refusal(
        format!(
            "Git's object for {} cannot be read: {}.",
            quoted(path),
            with_sources(error)
        ),
        "A partial clone lacks objects: clone without --filter.",
    )
}
