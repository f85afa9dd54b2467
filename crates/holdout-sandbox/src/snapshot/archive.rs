//! Streams a tree as a tar archive. Headers are made by hand, so that nothing but content, type and mode is copied.

use std::collections::{HashMap, HashSet};
use std::io;
use std::io::{Read, Write};

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use tar::{Builder, EntryType, Header};

use super::beneath::Beneath;
use super::checkout::Checkout;
use super::{Entry, Source, Tree, commit, folders, os_path};

/// The user and group ID of every entry.
#[derive(Clone, Copy)]
pub struct Uid(pub u64);

impl Tree {
    /// Reads the files that are wanted by path and size. One that has gone is left out; copying it will fail.
    pub fn contents(
        &self,
        is_wanted: impl Fn(&[u8], u64) -> bool,
    ) -> impl Iterator<Item = (&[u8], Vec<u8>)> {
        let mut sources = Sources::default();
        self.files
            .iter()
            .filter_map(move |(path, file)| match file.entry {
                Entry::File { size, .. } if is_wanted(path, size) => {
                    let mut content = Vec::new();
                    sources
                        .open(&file.source, path)
                        .ok()?
                        .take(size)
                        .read_to_end(&mut content)
                        .ok()?;
                    Some((path.as_slice(), content))
                }
                _ => None,
            })
    }

    /// `prefix` is empty, or a folder's name and a slash.
    pub fn write_tar(&self, out: impl Write, prefix: &str, owner: Uid) -> Result<(), RunError> {
        let mut writer = Writer {
            builder: Builder::new(out),
            owner,
            folders: HashSet::new(),
        };
        let mut sources = Sources::default();
        writer
            .add_folders(prefix.as_bytes())
            .map_err(|error| failure(b".", &error))?;
        for (path, file) in &self.files {
            let written = match file.entry {
                Entry::Link(_) => Ok(Box::new(io::empty()) as Box<dyn Read>),
                Entry::File { .. } => sources.open(&file.source, path),
            }
            .and_then(|content| {
                writer.add(&[prefix.as_bytes(), path].concat(), &file.entry, content)
            });
            written.map_err(|error| failure(path, &error))?;
        }
        writer
            .builder
            .into_inner()
            .and_then(|mut out| out.flush())
            .map_err(|error| failure(b".", &error))
    }
}

struct Writer<W: Write> {
    builder: Builder<W>,
    owner: Uid,
    folders: HashSet<Vec<u8>>,
}

impl<W: Write> Writer<W> {
    fn add(&mut self, path: &[u8], entry: &Entry, content: impl Read) -> io::Result<()> {
        self.add_folders(path)?;
        match entry {
            &Entry::File {
                executable, size, ..
            } => {
                let mut header = self.header(
                    EntryType::Regular,
                    if executable { 0o755 } else { 0o644 },
                    size,
                );
                // A file that has changed size must not break the archive. Reading the copy back will find it.
                self.builder.append_data(
                    &mut header,
                    os_path(path),
                    content.chain(io::repeat(0)).take(size),
                )
            }
            Entry::Link(target) => {
                // The builder would tidy the target, and `a//b` must stay as it is.
                let mut long_name =
                    self.header(EntryType::GNULongLink, 0o644, target.len() as u64 + 1);
                self.builder.append_data(
                    &mut long_name,
                    "LongLink",
                    target.as_slice().chain(&b"\0"[..]),
                )?;
                self.builder.append_data(
                    &mut self.header(EntryType::Symlink, 0o777, 0),
                    os_path(path),
                    io::empty(),
                )
            }
        }
    }

    fn add_folders(&mut self, path: &[u8]) -> io::Result<()> {
        for folder in folders(path) {
            if !self.folders.contains(folder) {
                self.folders.insert(folder.to_vec());
                self.builder.append_data(
                    &mut self.header(EntryType::Directory, 0o755, 0),
                    os_path(folder),
                    io::empty(),
                )?;
            }
        }
        Ok(())
    }

    fn header(&self, kind: EntryType, mode: u32, size: u64) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_uid(self.owner.0);
        header.set_gid(self.owner.0);
        // 2000-01-01. Tools that write ZIP files refuse times before 1980.
        header.set_mtime(946_684_800);
        header
    }
}

#[derive(Default)]
struct Sources {
    folders: HashMap<Checkout, Beneath>,
    repositories: HashMap<Checkout, gix::Repository>,
}

impl Sources {
    fn open(&mut self, source: &Source, path: &[u8]) -> io::Result<Box<dyn Read>> {
        Ok(match source {
            Source::WorkTree(checkout) => Box::new(
                opened(&mut self.folders, checkout, || {
                    Beneath::new(checkout.root())
                })?
                .open_file(path)?,
            ),
            Source::Blob(checkout, id) => {
                let repository = opened(&mut self.repositories, checkout, || {
                    checkout.repository().map_err(io::Error::other)
                })?;
                Box::new(io::Cursor::new(
                    commit::blob(repository, *id, path).map_err(io::Error::other)?,
                ))
            }
            Source::Memory(bytes) => Box::new(io::Cursor::new(bytes.clone())),
        })
    }
}

fn opened<'a, T>(
    cache: &'a mut HashMap<Checkout, T>,
    checkout: &Checkout,
    open: impl FnOnce() -> io::Result<T>,
) -> io::Result<&'a mut T> {
    Ok(match cache.entry(checkout.clone()) {
        std::collections::hash_map::Entry::Occupied(entry) => entry.into_mut(),
        std::collections::hash_map::Entry::Vacant(entry) => entry.insert(open()?),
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
