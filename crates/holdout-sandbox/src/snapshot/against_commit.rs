//! Compares a work tree with a commit.
//!
//! Their bytes may differ although nothing was changed, because git converts files as it checks
//! them out. Two conversions are recognised: line ends to CRLF, and an LFS pointer to the content
//! that it names.

use std::fs;
use std::io::Read;

use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use memchr::memmem;

use super::beneath::Beneath;
use super::checkout::Checkout;
use super::commit::blob_entry;
use super::disk::{LFS_POINTER, has_repository, open_root};
use super::entry::Entry;
use super::errors::refusal;
use super::objects::read_blob;
use super::paths::with_slash;
use super::tree::{File, Source, Tree};

impl Checkout {
    /// Counts the files of a work tree that the commit does not have. Refuses the work tree if a
    /// file of the commit is changed or missing in it.
    pub fn count_untracked(&self, commit: &str, work_tree: &Tree) -> Result<usize, RunError> {
        let tracked = self.count_tracked(commit, b"", self, work_tree)?;
        Ok(work_tree.files.len() - tracked)
    }

    /// Counts the files of a commit and of its checked-out submodules, and checks that `work_tree`
    /// has each unchanged. This repository is at `prefix` in the checkout `top`.
    fn count_tracked(
        &self,
        commit: &str,
        prefix: &[u8],
        top: &Self,
        work_tree: &Tree,
    ) -> Result<usize, RunError> {
        let repository = self.repository()?;
        let mut root = open_root(top.root())?;
        let mut count = 0;
        for item in self.list_commit(&repository, commit)? {
            let path = [prefix, &item.path].concat();
            if item.is_submodule() {
                if has_repository(&mut root, &path) {
                    let submodule = self.nested(&item.path);
                    let commit = item.id.to_string();
                    count +=
                        submodule.count_tracked(&commit, &with_slash(&path), top, work_tree)?;
                }
                continue;
            }

            let blob = read_blob(&repository, item.id, &path)?;
            let open_file = || root.open_file(&path).ok();
            match work_tree.entry(&path) {
                Some(on_disk) if is_checkout_of(on_disk, item.kind, blob, open_file) => count += 1,
                _ => return Err(changed_or_missing(&path)),
            }
        }
        Ok(count)
    }
}

impl Tree {
    /// Gives the first path at which this work tree is not a checkout of a commit's files.
    pub fn difference_from_committed(&self, committed: &Self) -> Option<Vec<u8>> {
        self.differences_from_committed(committed)
            .next()
            .map(<[u8]>::to_vec)
    }

    /// Gives every path at which this work tree is not a checkout of a commit's files. A path that
    /// both trees have comes twice.
    pub fn differences_from_committed<'a>(
        &'a self,
        committed: &'a Self,
    ) -> impl Iterator<Item = &'a [u8]> {
        self.files
            .keys()
            .chain(committed.files.keys())
            .map(Vec::as_slice)
            .filter(move |path| !self.has_as_committed(path, committed))
    }

    /// Replaces each file of this commit's tree by the work tree's, where git has only converted it
    /// in checking it out. Unchanged code then meets the same bytes in both trees.
    ///
    /// `read_head` reads the work tree's own commit, which tells a conversion from a change. A file
    /// that was committed there with other line ends is a change, and so is one that new attributes
    /// have converted.
    pub fn convert_like(&mut self, work_tree: &Self, read_head: impl FnOnce() -> Option<Self>) {
        let mut converted = Vec::new();
        for (path, on_disk) in &work_tree.files {
            if let Some(committed) = self.files.get(path)
                && committed.entry != on_disk.entry
                && is_conversion_of(path, on_disk, committed)
            {
                converted.push((path, on_disk));
            }
        }
        if converted.is_empty() {
            return;
        }
        let Some(head) = read_head() else {
            return;
        };
        if !self.has_same_attributes_as(&head) {
            return;
        }
        for (path, on_disk) in converted {
            if self.entry(path) == head.entry(path) {
                self.files.insert(path.clone(), on_disk.clone());
            }
        }
    }

    fn has_as_committed(&self, path: &[u8], committed: &Self) -> bool {
        match (self.files.get(path), committed.files.get(path)) {
            (Some(on_disk), Some(committed)) => {
                on_disk.entry == committed.entry || is_conversion_of(path, on_disk, committed)
            }
            _ => false,
        }
    }

    fn has_same_attributes_as(&self, other: &Self) -> bool {
        self.files
            .keys()
            .chain(other.files.keys())
            .filter(|path| path.ends_with(b".gitattributes"))
            .all(|path| self.entry(path) == other.entry(path))
    }
}

/// Whether git could have written the work tree's file in checking out the committed one. A file
/// that cannot be read again is no conversion.
fn is_conversion_of(path: &[u8], on_disk: &File, committed: &File) -> bool {
    let Source::WorkTree(checkout) = &on_disk.source else {
        return false;
    };
    let Source::Blob(origin, id) = &committed.source else {
        return false;
    };
    let Entry::File { executable, .. } = committed.entry else {
        return false;
    };
    let Ok(blob) = origin
        .repository()
        .and_then(|repository| read_blob(&repository, *id, path))
    else {
        return false;
    };
    let open_file = || Beneath::new(checkout.root()).ok()?.open_file(path).ok();
    is_checkout_of(&on_disk.entry, file_kind(executable), blob, open_file)
}

/// Whether what is on disk is the blob itself, or a conversion of it. `open_file` is called only if
/// the line ends must be compared.
fn is_checkout_of(
    on_disk: &Entry,
    kind: EntryKind,
    blob: Vec<u8>,
    open_file: impl FnOnce() -> Option<fs::File>,
) -> bool {
    match *on_disk {
        Entry::Link(_) => *on_disk == blob_entry(kind, blob),
        Entry::File { executable, .. } if kind != file_kind(executable) => false,
        Entry::File { size, digest, .. } => {
            digest == Digest::of(&blob)
                || is_lfs_pointer_to(&blob, digest)
                || is_blob_with_crlf(&blob, size, digest, open_file)
        }
    }
}

fn is_lfs_pointer_to(blob: &[u8], digest: Digest) -> bool {
    let line = format!("\noid sha256:{digest}\n");
    blob.starts_with(LFS_POINTER) && memmem::find(blob, line.as_bytes()).is_some()
}

/// Whether the file with this size and digest is the blob with CRLF line ends.
fn is_blob_with_crlf(
    blob: &[u8],
    size: u64,
    digest: Digest,
    open_file: impl FnOnce() -> Option<fs::File>,
) -> bool {
    // Converting line ends at most doubles a file.
    if size > 2 * blob.len() as u64 {
        return false;
    }
    let Some(file) = open_file() else {
        return false;
    };
    let mut content = Vec::new();
    if file.take(size).read_to_end(&mut content).is_err() {
        return false;
    }
    // The digest shows that these are still the bytes of the snapshot.
    Digest::of(&content) == digest && content.replace("\r\n", "\n") == blob
}

fn file_kind(executable: bool) -> EntryKind {
    if executable {
        EntryKind::BlobExecutable
    } else {
        EntryKind::Blob
    }
}

fn changed_or_missing(path: &[u8]) -> RunError {
    refusal(
        format!(
            "The tracked file {} differs from the commit, or is missing.",
            quoted(path)
        ),
        "Give holdout a job of its own, with a full checkout that no step changes.",
    )
}
