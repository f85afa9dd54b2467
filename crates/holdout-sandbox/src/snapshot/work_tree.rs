//! Reads a work tree: the paths that git lists in it and in its submodules, as they are on disk.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::Path;
use std::thread;

use holdout_protocol::error::RunError;
use holdout_protocol::text::{counted, quoted};
use rustix::fs::{FileType, Stat};

use super::beneath::Beneath;
use super::checkout::Checkout;
use super::disk::{DiskEntry, has_repository, open_root, read_entry, stat};
use super::errors::refusal;
use super::git_paths::GitPaths;
use super::limits::{check_file_count, check_total_bytes};
use super::paths::{check_path, with_slash};
use super::tree::{File, Source, Tree};

/// How deeply repositories may be nested in each other.
const MAX_NESTING: usize = 16;
const MAX_THREADS: usize = 8;

impl Checkout {
    /// Reads the tracked files, and the untracked ones that git does not ignore.
    pub fn work_tree(&self) -> Result<Tree, RunError> {
        let mut scan = Scan {
            root: open_root(self.root())?,
            files: Vec::new(),
            absent_submodules: Vec::new(),
        };
        scan.add_repository(self, b"", 0)?;
        // The sizes are known before any file is read, so a tree past the limit is refused at once.
        check_file_count(scan.files.len())?;
        check_total_bytes(scan.files.iter().map(ListedFile::size).sum())?;
        check_folding(scan.files.iter().map(ListedFile::spelling))?;

        let entries = read_in_parallel(self.root(), &scan.files)?;
        let mut tree = Tree::default();
        let mut lfs_pointers = Vec::new();
        for (listed, on_disk) in scan.files.into_iter().zip(entries) {
            if on_disk.is_lfs_pointer {
                lfs_pointers.push(listed.path.clone());
            }
            let file = File {
                entry: on_disk.entry,
                source: Source::WorkTree(self.clone()),
            };
            tree.files.insert(listed.path, file);
        }
        tree.notes.extend(note(
            &lfs_pointers,
            "Git LFS pointer",
            "copied in place of the content; check out with LFS",
        ));
        tree.notes.extend(note(
            &scan.absent_submodules,
            "submodule",
            "not checked out, and so missing in the sandbox",
        ));
        Ok(tree)
    }
}

/// Finds the files of a work tree, without reading them.
struct Scan {
    root: Beneath,
    files: Vec<ListedFile>,
    absent_submodules: Vec<Vec<u8>>,
}

/// A file or a link that has been found on disk.
struct ListedFile {
    path: Vec<u8>,
    stat: Stat,
}

impl Scan {
    /// Adds the files of the repository at `prefix`, and of the repositories inside it.
    fn add_repository(
        &mut self,
        checkout: &Checkout,
        prefix: &[u8],
        nesting: usize,
    ) -> Result<(), RunError> {
        let git_paths = GitPaths::of(checkout)?;
        for own_path in &git_paths.all {
            let path = [prefix, own_path].concat();
            check_path(&path)?;
            let Some(stat) = stat(&mut self.root, &path)? else {
                continue;
            };
            match FileType::from_raw_mode(stat.st_mode) {
                FileType::RegularFile | FileType::Symlink => {
                    self.files.push(ListedFile { path, stat });
                }
                // A tracked file has become a folder. Git lists the files in it by themselves.
                FileType::Directory if !git_paths.repositories.contains(own_path) => {}
                FileType::Directory if !has_repository(&mut self.root, &path) => {
                    self.absent_submodules.push(path);
                }
                FileType::Directory if nesting < MAX_NESTING => {
                    let nested = checkout.nested(own_path);
                    self.add_repository(&nested, &with_slash(&path), nesting + 1)?;
                }
                _ => return Err(cannot_be_copied(&path)),
            }
            check_file_count(self.files.len())?;
        }
        Ok(())
    }
}

impl ListedFile {
    fn size(&self) -> u64 {
        self.stat.st_size.unsigned_abs()
    }

    fn spelling(&self) -> Spelling<'_, impl Eq + Hash + use<>> {
        Spelling {
            path: &self.path,
            inode: (self.stat.st_dev, self.stat.st_ino),
            has_one_name: self.stat.st_nlink == 1,
        }
    }
}

/// Reads the files on several threads, and gives their entries in the same order.
fn read_in_parallel(root: &Path, files: &[ListedFile]) -> Result<Vec<DiskEntry>, RunError> {
    let processors = thread::available_parallelism().map_or(1, usize::from);
    let files_per_thread = files.len().div_ceil(processors.min(MAX_THREADS)).max(1);
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for share in files.chunks(files_per_thread) {
            threads.push(scope.spawn(move || read_in_order(root, share)));
        }
        let mut entries = Vec::with_capacity(files.len());
        for thread in threads {
            let share = thread
                .join()
                .map_err(|_| RunError::bug("a thread panicked"))??;
            entries.extend(share);
        }
        Ok(entries)
    })
}

fn read_in_order(root: &Path, files: &[ListedFile]) -> Result<Vec<DiskEntry>, RunError> {
    let mut root = open_root(root)?;
    files
        .iter()
        .map(|file| read_entry(&mut root, &file.path, &file.stat))
        .collect()
}

/// A path, and the file that it leads to.
struct Spelling<'a, Inode> {
    path: &'a [u8],
    inode: Inode,
    /// Whether the file has no other hard link.
    has_one_name: bool,
}

/// Refuses two paths that the file system takes for one, as it does if it ignores case. They show
/// as two paths that lead to a file with only one name.
fn check_folding<'a, Inode: Eq + Hash>(
    spellings: impl Iterator<Item = Spelling<'a, Inode>>,
) -> Result<(), RunError> {
    let mut paths_by_inode = HashMap::new();
    for spelling in spellings.filter(|spelling| spelling.has_one_name) {
        if let Some(other_path) = paths_by_inode.insert(spelling.inode, spelling.path) {
            return Err(refusal(
                format!(
                    "The checkout's file system folds {} and {} into one file.",
                    quoted(other_path),
                    quoted(spelling.path)
                ),
                "Check out on a case-sensitive file system, or rename one of them.",
            ));
        }
    }
    Ok(())
}

/// Gives a note that counts these paths and names the first, or `None` if there are none.
fn note(paths: &[Vec<u8>], noun: &str, what: &str) -> Option<String> {
    let first = quoted(paths.first()?);
    let count = counted(paths.len(), noun);
    let more = if paths.len() > 1 { " and others" } else { "" };
    Some(format!("{count} ({first}{more}): {what}."))
}

fn cannot_be_copied(path: &[u8]) -> RunError {
    refusal(
        format!(
            "{} is a pipe, a socket, a device or a repository nested too deeply.",
            quoted(path)
        ),
        "A snapshot holds only files and symbolic links. Restore or remove it.",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks the paths `a` and `A`, which lead to these inodes.
    fn check_a_and_capital_a(inodes: [u64; 2], has_one_name: bool) -> Result<(), RunError> {
        let spellings = [b"a", b"A"]
            .into_iter()
            .zip(inodes)
            .map(|(path, inode)| Spelling {
                path,
                inode,
                has_one_name,
            });
        check_folding(spellings)
    }

    #[test]
    fn two_spellings_of_one_file_are_refused_and_hard_links_are_not() {
        let error = check_a_and_capital_a([1, 1], true).unwrap_err();
        assert!(error.cause.contains(r#"folds "a" and "A""#));
        assert!(check_a_and_capital_a([1, 1], false).is_ok());
        assert!(check_a_and_capital_a([1, 2], true).is_ok());
    }
}
