//! Reads a work tree: what `git ls-files --cached --others --exclude-standard` lists, as it is on disk.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::io::Read;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicBool;

use gix::dir::entry::{Kind, Status};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{counted, quoted};
use rustix::fs::{FileType, Stat};

use super::beneath::Beneath;
use super::checkout::Checkout;
use super::{Entry, File, MAX_FILES, Source, Tree, check_path, check_size, refusal};

pub(super) const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";
const MAX_NESTING: usize = 16;

impl Checkout {
    pub fn work_tree(&self) -> Result<Tree, RunError> {
        let mut root = Beneath::new(self.root()).map_err(|error| unreadable(b".", &error))?;
        let mut found = Found::default();
        self.list(b"", &mut root, &mut found, 0)?;
        // The sizes are known before any file is read, so a tree past the limit is refused at once.
        check_size(
            found.files.len(),
            found
                .files
                .iter()
                .map(|(_, stat)| stat.st_size.unsigned_abs())
                .sum(),
        )?;
        check_folding(
            found
                .files
                .iter()
                .map(|(path, stat)| (&path[..], (stat.st_dev, stat.st_ino), stat.st_nlink == 1)),
        )?;

        let (mut tree, mut pointers) = (Tree::default(), Vec::new());
        let entries = self.read_all(&found.files)?;
        for ((path, _), (entry, is_pointer)) in found.files.into_iter().zip(entries) {
            pointers.extend(is_pointer.then(|| path.clone()));
            tree.files.insert(
                path,
                File {
                    entry,
                    source: Source::WorkTree(self.clone()),
                },
            );
        }
        tree.notes.extend(note(
            &pointers,
            "Git LFS pointer",
            "copied in place of the content; check out with LFS",
        ));
        tree.notes.extend(note(
            &found.absent_submodules,
            "submodule",
            "not checked out, so the cases ran without",
        ));
        Ok(tree)
    }

    /// On all processors, and in the files' order.
    fn read_all(&self, files: &[(Vec<u8>, Stat)]) -> Result<Vec<(Entry, bool)>, RunError> {
        let read_part = |part: &[(Vec<u8>, Stat)]| {
            let mut root = Beneath::new(self.root()).map_err(|error| unreadable(b".", &error))?;
            let entries = part.iter().map(|(path, stat)| {
                read(&mut root, path, stat).map_err(|error| unreadable(path, &error))
            });
            entries.collect::<Result<Vec<_>, _>>()
        };
        let threads = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(8);
        let parts = std::thread::scope(|scope| {
            let parts = files
                .chunks(files.len().div_ceil(threads).max(1))
                .map(|part| scope.spawn(move || read_part(part)));
            let joined = parts
                .collect::<Vec<_>>()
                .into_iter()
                .map(|thread| thread.join());
            joined
                .map(|part| part.unwrap_or_else(|_| Err(RunError::bug("a thread panicked"))))
                .collect::<Result<Vec<_>, _>>()
        });
        parts.map(|parts| parts.concat())
    }

    /// Adds this repository's files, with `prefix` before each. Submodules and nested repositories add their own.
    fn list(
        &self,
        prefix: &[u8],
        root: &mut Beneath,
        found: &mut Found,
        nesting: usize,
    ) -> Result<(), RunError> {
        let Paths { all, repositories } = self.paths()?;
        for own_path in &all {
            let path = [prefix, own_path].concat();
            check_path(&path)?;
            let Some(stat) = root
                .stat(&path)
                .map_err(|error| unreadable(&path, &error))?
            else {
                continue;
            };
            match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile | FileType::Symlink => found.files.push((path, stat)),
                FileType::Directory if !repositories.contains(own_path) => {}
                FileType::Directory
                    if !matches!(root.stat(&[&path[..], b"/.git"].concat()), Ok(Some(_))) =>
                {
                    found.absent_submodules.push(path);
                }
                FileType::Directory if nesting < MAX_NESTING => {
                    self.nested(own_path).list(
                        &[&path[..], b"/"].concat(),
                        root,
                        found,
                        nesting + 1,
                    )?;
                }
                _ => {
                    return Err(refusal(
                        format!(
                            "{} is a pipe, a socket, a device or a repository nested too deeply.",
                            quoted(&path)
                        ),
                        "A snapshot holds only files and symbolic links. Restore or remove it.",
                    ));
                }
            }
            check_size(found.files.len(), 0)?;
        }
        Ok(())
    }

    fn paths(&self) -> Result<Paths, RunError> {
        let repository = self.repository()?;
        let index = repository
            .index_or_empty()
            .map_err(|error| self.unreadable("index", &error))?;
        if index.is_sparse() {
            return Err(refusal(
                "The checkout has a sparse index.",
                "Run git sparse-checkout disable there.",
            ));
        }
        let mut paths = Paths::default();
        for entry in index.entries() {
            paths.add(entry.path(&index), entry.mode.is_submodule());
        }
        check_size(paths.all.len(), 0)?;
        let options = repository
            .dirwalk_options()
            .map_err(|error| self.unreadable("configuration", &error))?;
        repository
            .dirwalk(
                &index,
                None::<&str>,
                &AtomicBool::new(false),
                options,
                &mut paths,
            )
            .map_err(|error| self.unreadable("work tree", &error))?;
        check_size(paths.all.len(), 0)?;
        Ok(paths)
    }
}

#[derive(Default)]
struct Found {
    files: Vec<(Vec<u8>, Stat)>,
    absent_submodules: Vec<Vec<u8>>,
}

#[derive(Default)]
struct Paths {
    all: BTreeSet<Vec<u8>>,
    repositories: BTreeSet<Vec<u8>>,
}

impl Paths {
    fn add(&mut self, path: &[u8], is_repository: bool) {
        self.all.insert(path.to_vec());
        self.repositories
            .extend(is_repository.then(|| path.to_vec()));
    }
}

impl gix::dir::walk::Delegate for Paths {
    fn emit(&mut self, entry: gix::dir::EntryRef<'_>, _: Option<Status>) -> ControlFlow<()> {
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

/// Also says whether the file is a Git LFS pointer.
pub(super) fn read(root: &mut Beneath, path: &[u8], stat: &Stat) -> io::Result<(Entry, bool)> {
    if FileType::from_raw_mode(stat.st_mode) == FileType::Symlink {
        return Ok((Entry::Link(root.read_link(path)?), false));
    }
    let size = stat.st_size.unsigned_abs();
    // Most files then take one read.
    let mut file = io::BufReader::with_capacity(
        size.min(256 << 10) as usize,
        root.open_file(path)?.take(size),
    );
    let mut start = Vec::new();
    file.by_ref()
        .take(LFS_POINTER.len() as u64)
        .read_to_end(&mut start)?;
    let (digest, size) = Digest::of_reader(start.as_slice().chain(file))?;
    Ok((
        Entry::File {
            executable: stat.st_mode & 0o100 != 0,
            size,
            digest,
        },
        start == LFS_POINTER,
    ))
}

/// Two paths that reach a file with only one name are two spellings that the file system takes for one.
fn check_folding<'a, I: Eq + std::hash::Hash>(
    files: impl Iterator<Item = (&'a [u8], I, bool)>,
) -> Result<(), RunError> {
    let mut seen = HashMap::new();
    for (path, identity, _) in files.filter(|(_, _, has_one_name)| *has_one_name) {
        if let Some(other) = seen.insert(identity, path) {
            return Err(refusal(
                format!(
                    "The checkout's file system folds {} and {} into one file.",
                    quoted(other),
                    quoted(path)
                ),
                "Check out on a case-sensitive file system, or rename one of them.",
            ));
        }
    }
    Ok(())
}

fn note(paths: &[Vec<u8>], noun: &str, what: &str) -> Option<String> {
    let more = if paths.len() > 1 { " and others" } else { "" };
    paths.first().map(|first| {
        format!(
            "{} ({}{more}): {what}.",
            counted(paths.len(), noun),
            quoted(first)
        )
    })
}

pub(super) fn unreadable(path: &[u8], error: &io::Error) -> RunError {
    refusal(
        format!("{} in the checkout cannot be read: {error}.", quoted(path)),
        "Make it readable to the user who runs holdout, or have git ignore it.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_spellings_of_one_file_are_refused_and_hard_links_are_not() {
        let files = |second, has_one_name| {
            [
                (&b"a"[..], 1, has_one_name),
                (&b"A"[..], second, has_one_name),
            ]
            .into_iter()
        };
        assert!(
            check_folding(files(1, true))
                .unwrap_err()
                .cause
                .contains(r#"folds "a" and "A""#)
        );
        assert!(check_folding(files(1, false)).is_ok());
        assert!(check_folding(files(2, true)).is_ok());
    }
}
