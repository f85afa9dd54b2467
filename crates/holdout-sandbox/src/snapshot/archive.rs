//! Reads a tree's files again from their sources, to stream them as a tar archive or to give their
//! content.
//!
//! The archive's headers are made by hand, so that nothing but content, type and mode is copied.

use std::collections::{HashMap, HashSet, hash_map};
use std::io;
use std::io::{Cursor, Read, Write};
use std::sync::Arc;

use gix::Repository;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use tar::{Builder, EntryType, Header};

use super::beneath::Beneath;
use super::checkout::Checkout;
use super::entry::Entry;
use super::objects::read_blob;
use super::paths::{folders_above, os_path};
use super::tree::{File, Source, Tree};

/// The time of every entry, which is 2000-01-01. Zero would not do, because tools that write ZIP
/// files refuse times before 1980.
const MODIFIED_AT: u64 = 946_684_800;

/// The user and group ID of every entry of an archive.
#[derive(Clone, Copy)]
pub struct Uid(pub u64);

impl Tree {
    /// Reads the files that `is_wanted` accepts by their path and size, and gives each path with
    /// its content.
    ///
    /// A file that cannot be read any more is left out, because copying the tree will fail on it.
    pub fn contents(
        &self,
        is_wanted: impl Fn(&[u8], u64) -> bool,
    ) -> impl Iterator<Item = (&[u8], Vec<u8>)> {
        let mut sources = OpenSources::default();
        self.files.iter().filter_map(move |(path, file)| {
            let Entry::File { size, .. } = file.entry else {
                return None;
            };
            if !is_wanted(path, size) {
                return None;
            }
            let content = sources.read(&file.source, path, size).ok()?;
            Some((path.as_slice(), content))
        })
    }

    /// Writes the tree as a tar archive. `prefix` goes before every path, and is either empty or a
    /// folder's name and a slash.
    pub fn write_tar(&self, out: impl Write, prefix: &str, owner: Uid) -> Result<(), RunError> {
        let mut writer = TarWriter {
            builder: Builder::new(out),
            prefix: prefix.as_bytes(),
            owner,
            written_folders: HashSet::new(),
        };
        let mut sources = OpenSources::default();
        writer
            .add_folders_above(prefix.as_bytes())
            .map_err(|error| failure(b".", &error))?;
        for (path, file) in &self.files {
            writer
                .add(path, file, &mut sources)
                .map_err(|error| failure(path, &error))?;
        }
        writer.finish().map_err(|error| failure(b".", &error))
    }
}

struct TarWriter<'a, W: Write> {
    builder: Builder<W>,
    prefix: &'a [u8],
    owner: Uid,
    written_folders: HashSet<Vec<u8>>,
}

impl<W: Write> TarWriter<'_, W> {
    fn add(&mut self, path: &[u8], file: &File, sources: &mut OpenSources) -> io::Result<()> {
        let full_path = [self.prefix, path].concat();
        match &file.entry {
            Entry::File {
                executable, size, ..
            } => {
                let content = sources.open(&file.source, path)?;
                let mode = if *executable { 0o755 } else { 0o644 };
                self.add_file(&full_path, mode, *size, content)
            }
            Entry::Link(target) => self.add_link(&full_path, target),
        }
    }

    fn add_file(
        &mut self,
        path: &[u8],
        mode: u32,
        size: u64,
        content: impl Read,
    ) -> io::Result<()> {
        self.add_folders_above(path)?;
        let mut header = self.header(EntryType::Regular, mode, size);
        // A file whose size has changed is padded or cut, so that it cannot break the archive.
        // Reading the copy back finds the change.
        let content = content.chain(io::repeat(0)).take(size);
        self.builder
            .append_data(&mut header, os_path(path), content)
    }

    /// Writes the target in an entry of its own, because the builder would tidy it, and `a//b` must
    /// stay as it is.
    fn add_link(&mut self, path: &[u8], target: &[u8]) -> io::Result<()> {
        self.add_folders_above(path)?;
        let mut header = self.header(EntryType::GNULongLink, 0o644, target.len() as u64 + 1);
        let terminated_target = target.chain(&b"\0"[..]);
        self.builder
            .append_data(&mut header, "LongLink", terminated_target)?;

        let mut header = self.header(EntryType::Symlink, 0o777, 0);
        self.builder
            .append_data(&mut header, os_path(path), io::empty())
    }

    fn add_folders_above(&mut self, path: &[u8]) -> io::Result<()> {
        for folder in folders_above(path) {
            if self.written_folders.contains(folder) {
                continue;
            }
            self.written_folders.insert(folder.to_vec());
            let mut header = self.header(EntryType::Directory, 0o755, 0);
            self.builder
                .append_data(&mut header, os_path(folder), io::empty())?;
        }
        Ok(())
    }

    fn finish(self) -> io::Result<()> {
        self.builder.into_inner()?.flush()
    }

    fn header(&self, kind: EntryType, mode: u32, size: u64) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_uid(self.owner.0);
        header.set_gid(self.owner.0);
        header.set_mtime(MODIFIED_AT);
        header
    }
}

/// The work trees and repositories that have been opened so far, so that each is opened only once
/// for all its files.
#[derive(Default)]
struct OpenSources {
    work_trees: HashMap<Checkout, Beneath>,
    repositories: HashMap<Checkout, Repository>,
}

impl OpenSources {
    fn read(&mut self, source: &Source, path: &[u8], size: u64) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        self.open(source, path)?
            .take(size)
            .read_to_end(&mut content)?;
        Ok(content)
    }

    fn open(&mut self, source: &Source, path: &[u8]) -> io::Result<Box<dyn Read>> {
        match source {
            Source::WorkTree(checkout) => {
                let root = get_or_open(&mut self.work_trees, checkout, || {
                    Beneath::new(checkout.root())
                })?;
                Ok(Box::new(root.open_file(path)?))
            }
            Source::Blob(checkout, id) => {
                let repository = get_or_open(&mut self.repositories, checkout, || {
                    checkout.repository().map_err(io::Error::other)
                })?;
                let content = read_blob(repository, *id, path).map_err(io::Error::other)?;
                Ok(Box::new(Cursor::new(content)))
            }
            Source::Memory(content) => Ok(Box::new(Cursor::new(Arc::clone(content)))),
        }
    }
}

fn get_or_open<'a, T>(
    opened: &'a mut HashMap<Checkout, T>,
    checkout: &Checkout,
    open: impl FnOnce() -> io::Result<T>,
) -> io::Result<&'a mut T> {
    Ok(match opened.entry(checkout.clone()) {
        hash_map::Entry::Occupied(entry) => entry.into_mut(),
        hash_map::Entry::Vacant(entry) => entry.insert(open()?),
    })
}

fn failure(path: &[u8], error: &io::Error) -> RunError {
    RunError::new(
        Reason::SnapshotChanged,
        format!(
            "{} could not be read again for the copy: {error}.",
            quoted(path)
        ),
        "Stop whatever writes to the checkout, and run again.",
    )
}
