//! Reads one file of a work tree or a folder into an [`Entry`]. Whatever cannot be read refuses the
//! checkout.

use std::io;
use std::io::{BufReader, Read};
use std::path::Path;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use rustix::fs::{FileType, Stat};

use super::beneath::Beneath;
use super::entry::Entry;
use super::errors::unreadable;

/// The first line of a Git LFS pointer, which is a small file that stands in for a large one.
pub(super) const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
const MAX_BUFFER_BYTES: u64 = 256 << 10;

pub(super) struct DiskEntry {
    pub(super) entry: Entry,
    pub(super) is_lfs_pointer: bool,
}

pub(super) fn open_root(root: &Path) -> Result<Beneath, RunError> {
    Beneath::new(root).map_err(|error| unreadable(b".", &error))
}

/// Gives the status of a path, or `None` if nothing is there.
pub(super) fn stat(root: &mut Beneath, path: &[u8]) -> Result<Option<Stat>, RunError> {
    root.stat(path).map_err(|error| unreadable(path, &error))
}

/// Whether a folder has a `.git` of its own, as a submodule has once it is checked out.
pub(super) fn has_repository(root: &mut Beneath, folder: &[u8]) -> bool {
    matches!(root.stat(&[folder, b"/.git"].concat()), Ok(Some(_)))
}

/// Reads the file or the link that `stat` describes.
pub(super) fn read_entry(
    root: &mut Beneath,
    path: &[u8],
    stat: &Stat,
) -> Result<DiskEntry, RunError> {
    let entry = match FileType::from_raw_mode(stat.st_mode) {
        FileType::Symlink => read_link(root, path),
        _ => read_file(root, path, stat),
    };
    entry.map_err(|error| unreadable(path, &error))
}

fn read_link(root: &mut Beneath, path: &[u8]) -> io::Result<DiskEntry> {
    Ok(DiskEntry {
        entry: Entry::Link(root.read_link(path)?),
        is_lfs_pointer: false,
    })
}

fn read_file(root: &mut Beneath, path: &[u8], stat: &Stat) -> io::Result<DiskEntry> {
    let listed_size = stat.st_size.unsigned_abs();
    let file = root.open_file(path)?.take(listed_size);
    // With a buffer of the file's own size, most files take one read.
    let mut file = BufReader::with_capacity(listed_size.min(MAX_BUFFER_BYTES) as usize, file);

    let mut start = Vec::new();
    file.by_ref()
        .take(LFS_POINTER.len() as u64)
        .read_to_end(&mut start)?;
    let (digest, size) = Digest::of_reader(start.as_slice().chain(file))?;
    let owner_may_execute = stat.st_mode & 0o100 != 0;
    Ok(DiskEntry {
        entry: Entry::File {
            executable: owner_may_execute,
            size,
            digest,
        },
        is_lfs_pointer: start == LFS_POINTER,
    })
}
