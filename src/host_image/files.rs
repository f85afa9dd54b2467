//! Collects files of this machine, with the shared libraries that they need.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use holdout_sandbox::snapshot::Tree;

use super::failure;
use crate::host::find_on_path;

#[derive(Default)]
pub(super) struct Files {
    pub(super) tree: Tree,
    pub(super) libraries: BTreeSet<PathBuf>,
}

impl Files {
    /// Adds a program, and makes it reachable under each of `names`.
    pub(super) fn add_program(&mut self, path: &Path, names: &[&str]) -> Result<(), RunError> {
        let real = path
            .canonicalize()
            .map_err(|error| unreadable(path, &error))?;
        self.add_linked(&[&real])?;
        let place = place(&real);
        for link in names
            .iter()
            .flat_map(|name| [format!("usr/bin/{name}"), format!("bin/{name}")])
        {
            if link != place {
                self.tree.add_link(&link, &format!("/{place}"));
            }
        }
        Ok(())
    }

    /// Adds programs or modules, with their libraries.
    pub(super) fn add_linked(&mut self, paths: &[impl AsRef<Path>]) -> Result<(), RunError> {
        paths.iter().try_for_each(|path| self.add(path.as_ref()))?;
        // ldd fails on a static program, which needs nothing.
        let listing = Command::new("ldd")
            .args(paths.iter().map(AsRef::as_ref))
            .env_remove("LD_PRELOAD")
            .output();
        let listing = listing
            .map_err(|error| failure(format!("ldd could not be run: {error}.")))?
            .stdout;
        for line in String::from_utf8_lossy(&listing).lines() {
            let found = line
                .rsplit_once(" (0x")
                .and_then(|(start, _)| start.rsplit("=> ").next())
                .map(str::trim);
            if let Some(library) = found
                .filter(|library| library.starts_with('/'))
                .map(|library| normalised(Path::new(library)))
                && self.libraries.insert(library.clone())
            {
                self.add(&library)?;
            }
        }
        Ok(())
    }

    /// Adds a file or a whole folder, if it is there. Links are followed.
    pub(super) fn add_if_present(&mut self, path: &Path) -> Result<(), RunError> {
        match std::fs::read_dir(path) {
            Ok(entries) => entries
                .flatten()
                .try_for_each(|entry| self.add_if_present(&entry.path())),
            Err(_) if path.is_file() => self.add(path),
            Err(_) => Ok(()),
        }
    }

    pub(super) fn add(&mut self, path: &Path) -> Result<(), RunError> {
        let read = std::fs::read(path)
            .and_then(|content| Ok((content, path.metadata()?.permissions().mode())));
        let (content, mode) = read.map_err(|error| unreadable(path, &error))?;
        self.tree
            .add_content(&place(path), content, mode & 0o100 != 0);
        Ok(())
    }

    /// The image has no cache for the loader, so folders other than the system's must be named.
    pub(super) fn library_path(&self) -> String {
        let folders = self
            .libraries
            .iter()
            .filter_map(|library| library.parent())
            .map(place);
        let own = folders.filter(|folder| !folder.trim_start_matches("usr/").starts_with("lib"));
        own.map(|folder| format!("/{folder}"))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(":")
    }
}

/// Where a file goes in the image: where it is here, unless the sandbox mounts something over that.
pub(super) fn place(path: &Path) -> String {
    let is_covered = ["/tmp", "/workspace", "/dev"]
        .iter()
        .any(|mount| path.starts_with(mount));
    let path = path.to_string_lossy();
    if is_covered {
        format!("opt/host{path}")
    } else {
        path.trim_start_matches('/').to_owned()
    }
}

/// What the interpreter prints. It runs at the root, where no project's files can be imported by mistake.
pub(super) fn ask(name: &str, arguments: &[impl AsRef<OsStr>]) -> Result<Vec<u8>, RunError> {
    let program =
        find_on_path(name).ok_or_else(|| failure(format!("There is no {name} on PATH.")))?;
    let mut command = Command::new(&program);
    command
        .args(arguments)
        .current_dir("/")
        .stdin(Stdio::null())
        .env("PYTHONHASHSEED", "0")
        .env_remove("PYTHONPATH");
    let output = command
        .output()
        .map_err(|error| unreadable(&program, &error))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(failure(format!(
            "{} failed: {}",
            quoted_path(&program),
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
    }
}

fn normalised(path: &Path) -> PathBuf {
    path.components()
        .fold(PathBuf::new(), |mut path, component| {
            if component == Component::ParentDir {
                path.pop();
            } else {
                path.push(component);
            }
            path
        })
}

fn unreadable(path: &Path, error: &std::io::Error) -> RunError {
    failure(format!("{} cannot be used: {error}.", quoted_path(path)))
}
