//! A set of files with their digests. The content of a checkout's files is not kept, only where to
//! read it again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use gix::ObjectId;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;

use super::checkout::Checkout;
use super::entry::Entry;
use super::listing::Listing;
use super::paths::{check_path, folders_above, with_slash};

// The modes of files, as git writes them.
const REGULAR_MODE: &str = "100644";
const EXECUTABLE_MODE: &str = "100755";
const LINK_MODE: &str = "120000";

/// Files with their digests, and where to read each again.
#[derive(Clone, Default)]
pub struct Tree {
    /// The files are sorted by the bytes of their paths, which is the order that the digest needs.
    pub(super) files: BTreeMap<Vec<u8>, File>,
    /// What a reviewer should know about the tree, such as that a submodule is absent.
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub(super) struct File {
    pub(super) entry: Entry,
    pub(super) source: Source,
}

/// Where a file's content can be read.
#[derive(Clone)]
pub(super) enum Source {
    WorkTree(Checkout),
    Blob(Checkout, ObjectId),
    Memory(Arc<[u8]>),
}

/// How the file at one path differs between two trees.
pub struct FileChange {
    pub path: Vec<u8>,
    pub was_there: bool,
    pub is_there: bool,
    /// The digest of the path, and of the old and the new mode and content.
    pub digest: Digest,
}

impl Tree {
    /// Gives the digest of every file's mode, content and path. `docs/sandbox.md` shows how to
    /// recompute it.
    pub fn digest(&self) -> Digest {
        let records = self
            .files
            .iter()
            .map(|(path, file)| digest_record(path, &file.entry));
        Digest::of_parts(records)
    }

    /// Lists each path at which this tree differs from `older`, in order.
    pub fn changes_from(&self, older: &Self) -> Vec<FileChange> {
        let paths: BTreeSet<_> = self.files.keys().chain(older.files.keys()).collect();
        let mut changes = Vec::new();
        for path in paths {
            let entries = [older.entry(path), self.entry(path)];
            if entries[0] == entries[1] {
                continue;
            }
            let records = entries.map(|entry| match entry {
                Some(entry) => digest_record(path, entry),
                None => b"absent\0".to_vec(),
            });
            changes.push(FileChange {
                path: path.clone(),
                was_there: entries[0].is_some(),
                is_there: entries[1].is_some(),
                digest: Digest::of_parts(records),
            });
        }
        changes
    }

    /// Makes this tree like `other` at each path that `is_taken` accepts. Where `other` has no
    /// file, this tree's is removed.
    pub fn take_from(&mut self, other: &Self, is_taken: impl Fn(&[u8]) -> bool) {
        let mut taken = other.clone();
        taken.retain(&is_taken);
        self.retain(|path| !is_taken(path));
        self.overlay(taken);
    }

    pub fn listing(&self) -> Listing {
        let entries = self
            .files
            .iter()
            .map(|(path, file)| (path.clone(), file.entry.clone()))
            .collect();
        Listing { entries }
    }

    /// Gives the paths of the files whose content has this digest.
    pub fn find_content(&self, wanted: Digest) -> impl Iterator<Item = &[u8]> {
        self.files
            .iter()
            .filter(move |(_, file)| file.entry.file_digest() == Some(wanted))
            .map(|(path, _)| path.as_slice())
    }

    /// Keeps only the files whose path `keep` accepts.
    pub fn retain(&mut self, keep: impl Fn(&[u8]) -> bool) {
        self.files.retain(|path, _| keep(path));
    }

    /// Adds another tree's files, in place of whatever stands in their way.
    pub fn overlay(&mut self, other: Self) {
        for (path, file) in other.files {
            self.insert(path, file);
        }
    }

    /// Adds a file or a link as git lists it, with its mode in octal. The path is checked, because
    /// it comes from a repository.
    pub fn add_listed(&mut self, path: &str, mode: &str, content: Vec<u8>) -> Result<(), RunError> {
        check_path(path.as_bytes())?;
        if mode == LINK_MODE {
            self.add_link(path, &String::from_utf8_lossy(&content));
        } else {
            self.add_content(path, content, mode == EXECUTABLE_MODE);
        }
        Ok(())
    }

    pub fn add_link(&mut self, path: &str, target: &str) {
        let file = File {
            entry: Entry::Link(target.into()),
            source: Source::Memory([].into()),
        };
        self.insert(path.into(), file);
    }

    /// Adds a file that is not executable.
    pub fn add_file(&mut self, path: &str, content: &[u8]) {
        self.add_content(path, content.to_vec(), false);
    }

    pub fn add_content(&mut self, path: &str, content: Vec<u8>, executable: bool) {
        let file = File {
            entry: Entry::of_content(&content, executable),
            source: Source::Memory(content.into()),
        };
        self.insert(path.into(), file);
    }

    pub(super) fn entry(&self, path: &[u8]) -> Option<&Entry> {
        self.files.get(path).map(|file| &file.entry)
    }

    /// Adds a file, and removes what stands in its way: a file or a link in the place of one of its
    /// folders, and a folder in its own place. A link that stayed would send the file somewhere
    /// else.
    pub(super) fn insert(&mut self, path: Vec<u8>, file: File) {
        for folder in folders_above(&path) {
            self.files.remove(folder);
        }
        // `0` is the byte after `/`, so this range holds exactly the paths that start with `PATH/`.
        let inside = with_slash(&path)..[&path[..], b"0"].concat();
        self.files.extract_if(inside, |_, _| true).for_each(drop);
        self.files.insert(path, file);
    }
}

/// Gives one file's part of the tree's digest: `MODE DIGEST PATH`, and a NUL.
fn digest_record(path: &[u8], entry: &Entry) -> Vec<u8> {
    let (mode, digest) = match *entry {
        Entry::File {
            executable: true,
            digest,
            ..
        } => (EXECUTABLE_MODE, digest),
        Entry::File { digest, .. } => (REGULAR_MODE, digest),
        Entry::Link(ref target) => (LINK_MODE, Digest::of(target)),
    };
    [format!("{mode} {digest} ").as_bytes(), path, b"\0"].concat()
}
