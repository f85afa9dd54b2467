//! Reads a plain folder, such as a reference that lies beside its plan.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, quoted_path};

use super::beneath::Beneath;
use super::checkout::Checkout;
use super::work_tree::{read, unreadable};
use super::{File, Source, Tree, check_path, check_size, os_path, refusal};

impl Tree {
    /// Every file and link but `.git` and `__pycache__`. The top of a checkout is read as a candidate's is.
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
        let mut beneath = Beneath::new(&root).map_err(|error| unreadable(b".", &error))?;
        let (mut tree, mut folders, mut bytes) = (Self::default(), vec![Vec::new()], 0);
        while let Some(prefix) = folders.pop() {
            for item in std::fs::read_dir(root.join(os_path(&prefix)))
                .map_err(|error| unreadable(&prefix, &error))?
            {
                let name = item
                    .map_err(|error| unreadable(&prefix, &error))?
                    .file_name();
                if name == ".git" || name == "__pycache__" {
                    continue;
                }
                let path = [&prefix[..], name.as_bytes()].concat();
                check_path(&path)?;
                let Some(stat) = beneath
                    .stat(&path)
                    .map_err(|error| unreadable(&path, &error))?
                else {
                    continue;
                };
                match rustix::fs::FileType::from_raw_mode(stat.st_mode) {
                    kind if kind.is_dir() => folders.push([&path[..], b"/"].concat()),
                    kind if kind.is_file() || kind.is_symlink() => {
                        bytes += stat.st_size.unsigned_abs();
                        check_size(tree.files.len() + 1, bytes)?;
                        let (entry, _) = read(&mut beneath, &path, &stat)
                            .map_err(|error| unreadable(&path, &error))?;
                        tree.files.insert(
                            path,
                            File {
                                entry,
                                source: Source::WorkTree(source.clone()),
                            },
                        );
                    }
                    _ => {
                        return Err(refusal(
                            format!("{} is a pipe, a socket or a device.", quoted(&path)),
                            "Remove it.",
                        ));
                    }
                }
            }
        }
        Ok(tree)
    }
}
