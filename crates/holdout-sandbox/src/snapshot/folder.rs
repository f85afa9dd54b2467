//! Reads a plain folder, such as a reference that lies beside its plan.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, quoted_path};
use rustix::fs::FileType;

use super::beneath::Beneath;
use super::checkout::Checkout;
use super::disk::{open_root, read_entry, stat};
use super::errors::{refusal, unreadable};
use super::limits::{check_file_count, check_total_bytes};
use super::paths::{check_path, os_path, with_slash};
use super::tree::{File, Source, Tree};

impl Tree {
    /// Reads every file and link in a folder, except for `.git` and `__pycache__`. A folder that is
    /// the top of a checkout is read as a candidate's work tree is.
    pub fn of_folder(folder: &Path) -> Result<Self, RunError> {
        let root = folder.canonicalize().map_err(|error| {
            refusal(
                format!("{} cannot be opened: {error}.", quoted_path(folder)),
                "Name a folder that exists.",
            )
        })?;
        let source = Checkout::at(&root);
        if root.join(".git").exists() {
            return source.work_tree();
        }

        let mut walk = FolderWalk {
            root: open_root(&root)?,
            source,
            unread_folders: vec![Vec::new()],
            tree: Self::default(),
            total_bytes: 0,
        };
        while let Some(prefix) = walk.unread_folders.pop() {
            walk.read_folder(&prefix)?;
        }
        Ok(walk.tree)
    }
}

struct FolderWalk {
    root: Beneath,
    source: Checkout,
    /// The folders that are still to be read, each as the prefix of the paths in it.
    unread_folders: Vec<Vec<u8>>,
    tree: Tree,
    total_bytes: u64,
}

impl FolderWalk {
    fn read_folder(&mut self, prefix: &[u8]) -> Result<(), RunError> {
        let failed = |error| unreadable(prefix, &error);
        let folder = self.source.root().join(os_path(prefix));
        for item in std::fs::read_dir(folder).map_err(failed)? {
            let name = item.map_err(failed)?.file_name();
            if name != ".git" && name != "__pycache__" {
                self.add([prefix, name.as_bytes()].concat())?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: Vec<u8>) -> Result<(), RunError> {
        check_path(&path)?;
        let Some(stat) = stat(&mut self.root, &path)? else {
            return Ok(());
        };
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::Directory => self.unread_folders.push(with_slash(&path)),
            FileType::RegularFile | FileType::Symlink => {
                self.total_bytes += stat.st_size.unsigned_abs();
                check_file_count(self.tree.files.len() + 1)?;
                check_total_bytes(self.total_bytes)?;
                let file = File {
                    entry: read_entry(&mut self.root, &path, &stat)?.entry,
                    source: Source::WorkTree(self.source.clone()),
                };
                self.tree.files.insert(path, file);
            }
            _ => {
                return Err(refusal(
                    format!("{} is a pipe, a socket or a device.", quoted(&path)),
                    "Remove it.",
                ));
            }
        }
        Ok(())
    }
}
