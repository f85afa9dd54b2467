//! The launcher's machine: its files, its programs, and whether its log is public.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted_path;
use rustix::fs::{Mode, OFlags};

/// Room for the largest plan, sealed as text.
const FILE_BYTES: u64 = 96 << 20;

pub(crate) fn is_in_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some()
}

/// `what` is a noun such as "plan" or "key".
pub(crate) fn read_file(path: &Path, what: &str) -> Result<Vec<u8>, RunError> {
    let read = || {
        let file = open_regular(path)?;
        let metadata = file.metadata()?;
        if metadata.len() > FILE_BYTES {
            return Err(std::io::Error::other(
                "it is larger than the limit of 64 MiB, or 96 MiB sealed",
            ));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        file.take(FILE_BYTES).read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(|error| {
        RunError::new(
            Reason::ManifestInvalid,
            format!("The {what} {} cannot be read: {error}.", quoted_path(path)),
            format!("Give the path of the {what}'s file, which this user must be able to read."),
        )
    })
}

pub(crate) fn open_regular(path: &Path) -> std::io::Result<std::fs::File> {
    // Without NONBLOCK, opening a pipe would wait for a writer.
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = std::fs::File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(std::io::Error::other("it is not a regular file"))
    }
}

pub(crate) fn check_outside(path: &Path, what: &str, repository: &Path) -> Result<(), RunError> {
    // For a file that is yet to be made, its nearest folder that exists.
    let real = std::path::absolute(path).and_then(|path| {
        path.ancestors()
            .find_map(|part| part.canonicalize().ok())
            .ok_or(std::io::ErrorKind::NotFound.into())
    });
    match (real, repository.canonicalize()) {
        (Ok(real), Ok(root)) if real.starts_with(&root) && root.join(".git").exists() => {
            Err(RunError::new(
                Reason::ManifestInvalid,
                format!(
                    "The {what} {} is inside the candidate's repository, where its author can read it.",
                    quoted_path(path)
                ),
                format!("Keep the {what} in a folder beside the checkout."),
            ))
        }
        _ => Ok(()),
    }
}

/// A relative folder on the `PATH` is passed over, as it may be a checkout's.
pub(crate) fn find_on_path(name: impl AsRef<Path>) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(&name))
        .find(|path| is_program(path))
}

pub(crate) fn is_program(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
