//! Collects files of this machine, with the shared libraries that they need.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use holdout_protocol::error::RunError;
use holdout_sandbox::snapshot::Tree;

use super::errors::{failure, unusable};
use crate::host::without_parent_components;

/// The folders of an image that a container cannot see, because the sandbox mounts something there.
const COVERED_FOLDERS: [&str; 3] = ["/tmp", "/workspace", "/dev"];

/// The files of an image, as far as they have been collected.
#[derive(Default)]
pub(super) struct Files {
    pub(super) tree: Tree,
    /// The shared libraries among them, by their paths on this machine.
    pub(super) libraries: BTreeSet<PathBuf>,
}

impl Files {
    /// Adds a program with its libraries, and links to it under each of `names` in `/usr/bin` and
    /// `/bin`.
    pub(super) fn add_program(&mut self, path: &Path, names: &[&str]) -> Result<(), RunError> {
        let real_path = path
            .canonicalize()
            .map_err(|error| unusable(path, &error))?;
        self.add_with_libraries(&[&real_path])?;
        let program = path_in_image(&real_path);
        for name in names {
            for link in [format!("usr/bin/{name}"), format!("bin/{name}")] {
                if link != program {
                    self.tree.add_link(&link, &format!("/{program}"));
                }
            }
        }
        Ok(())
    }

    /// Adds programs or native modules, with the libraries that `ldd` lists for them.
    pub(super) fn add_with_libraries(
        &mut self,
        paths: &[impl AsRef<Path>],
    ) -> Result<(), RunError> {
        for path in paths {
            self.add(path.as_ref())?;
        }
        self.add_libraries(libraries_of(paths)?)
    }

    /// Adds all that is in `folder` under `path` in the image.
    pub(super) fn add_folder_as(&mut self, folder: &Path, path: &str) -> Result<(), RunError> {
        for file in files_in(folder)? {
            let relative_path = file.strip_prefix(folder).unwrap_or(&file);
            self.add_as(
                &file,
                &format!("{path}/{}", relative_path.to_string_lossy()),
            )?;
        }
        Ok(())
    }

    fn add_libraries(&mut self, libraries: Vec<PathBuf>) -> Result<(), RunError> {
        for library in libraries {
            let is_new = self.libraries.insert(library.clone());
            if is_new {
                self.add(&library)?;
            }
        }
        Ok(())
    }

    /// Adds a file or a whole folder, if it is there. Links are followed.
    pub(super) fn add_if_present(&mut self, path: &Path) -> Result<(), RunError> {
        if let Ok(entries) = std::fs::read_dir(path) {
            for entry in entries.flatten() {
                self.add_if_present(&entry.path())?;
            }
        } else if path.is_file() {
            self.add(path)?;
        }
        Ok(())
    }

    /// Adds one file, without any library.
    pub(super) fn add(&mut self, path: &Path) -> Result<(), RunError> {
        self.add_as(path, &path_in_image(path))
    }

    fn add_as(&mut self, path: &Path, name: &str) -> Result<(), RunError> {
        let content = std::fs::read(path).map_err(|error| unusable(path, &error))?;
        let metadata = path.metadata().map_err(|error| unusable(path, &error))?;
        let owner_may_execute = metadata.permissions().mode() & 0o100 != 0;
        self.tree.add_content(name, content, owner_may_execute);
        Ok(())
    }

    /// Gives the value of `LD_LIBRARY_PATH`. The image has no cache for the loader, so it finds a
    /// library outside the system's folders only through that.
    pub(super) fn library_path(&self) -> String {
        let mut folders = BTreeSet::new();
        for folder in self.libraries.iter().filter_map(|library| library.parent()) {
            let folder = path_in_image(folder);
            let is_system_folder = folder.trim_start_matches("usr/").starts_with("lib");
            if !is_system_folder {
                folders.insert(format!("/{folder}"));
            }
        }
        Vec::from_iter(folders).join(":")
    }
}

/// Gives a file's path in the image, without the leading slash. That is its path on this machine,
/// unless the sandbox would cover it there.
pub(super) fn path_in_image(path: &Path) -> String {
    let is_covered = COVERED_FOLDERS
        .iter()
        .any(|folder| path.starts_with(folder));
    let path = path.to_string_lossy();
    if is_covered {
        format!("opt/host{path}")
    } else {
        path.trim_start_matches('/').to_owned()
    }
}

/// Lists the files in a folder, and in every folder below it.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>, RunError> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).map_err(|error| unusable(folder, &error))? {
        let path = entry.map_err(|error| unusable(folder, &error))?.path();
        if path.is_dir() {
            files.extend(files_in(&path)?);
        } else {
            files.push(path);
        }
    }
    Ok(files)
}

/// Gives the libraries that `ldd` lists for programs or native modules.
fn libraries_of(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, RunError> {
    // The exit code is ignored, because ldd fails on a static program, which needs nothing.
    let output = Command::new("ldd")
        .args(paths.iter().map(AsRef::as_ref))
        .env_remove("LD_PRELOAD")
        .output()
        .map_err(|error| failure(format!("ldd could not be run: {error}.")))?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.lines().filter_map(library_in_ldd_line).collect())
}

/// Gives the path in a line such as `libc.so.6 => /lib/libc.so.6 (0x7f00)`, or in one without the
/// part up to the arrow.
fn library_in_ldd_line(line: &str) -> Option<PathBuf> {
    let (before_address, _) = line.rsplit_once(" (0x")?;
    let library = before_address.rsplit("=> ").next()?.trim();
    // A library that the kernel provides has a name but no file.
    if !library.starts_with('/') {
        return None;
    }
    Some(without_parent_components(Path::new(library)))
}
