//! Careful access to the machine that launches a run: its files, its programs, and whether its log
//! is public.

use std::fs::File;
use std::io;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted_path;
use rustix::fs::{Mode, OFlags};

/// The most that [`read_file`] reads. It leaves room for the largest plan, sealed as text.
const MAX_FILE_BYTES: u64 = 96 << 20;

/// Tells whether this process runs in GitHub Actions, where its log must be treated as public.
pub(crate) fn is_in_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some()
}

/// Resolves each `.` and `..` by the text of the path alone, without following links.
pub(crate) fn without_parent_components(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            Component::CurDir => {}
            _ => resolved.push(component),
        }
    }
    resolved
}

/// Reads a whole regular file. `what` names the file in the error, as a noun such as "plan" or
/// "key".
pub(crate) fn read_file(path: &Path, what: &str) -> Result<Vec<u8>, RunError> {
    read_within_limit(path).map_err(|error| {
        RunError::new(
            Reason::ManifestInvalid,
            format!("The {what} {} cannot be read: {error}.", quoted_path(path)),
            format!("Give the path of the {what}'s file, which this user must be able to read."),
        )
    })
}

/// Opens a file for reading, and refuses a folder, a pipe or a device.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    // Without NONBLOCK, opening a pipe would wait for a writer.
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Refuses a `path` inside the git repository at `repository`, where a pull request's author could
/// read it. The file need not exist yet. `what` names it in the error.
pub(crate) fn check_outside(path: &Path, what: &str, repository: &Path) -> Result<(), RunError> {
    let Some(real_path) = nearest_existing(path) else {
        return Ok(());
    };
    let Ok(root) = repository.canonicalize() else {
        return Ok(());
    };
    if real_path.starts_with(&root) && root.join(".git").exists() {
        return Err(RunError::new(
            Reason::ManifestInvalid,
            format!(
                "The {what} {} is inside the candidate's repository, where its author can read it.",
                quoted_path(path)
            ),
            format!("Keep the {what} in a folder beside the checkout."),
        ));
    }
    Ok(())
}

/// Finds a program on the `PATH`. Relative folders are skipped, because they may lead into a
/// checkout.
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

fn read_within_limit(path: &Path) -> io::Result<Vec<u8>> {
    let file = open_regular(path)?;
    let size = file.metadata()?.len();
    if size > MAX_FILE_BYTES {
        return Err(io::Error::other(
            "it is larger than the limit of 64 MiB, or 96 MiB sealed",
        ));
    }
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Gives the real path of `path`, or of its nearest existing folder if the file is yet to be made.
fn nearest_existing(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(path).ok()?;
    absolute
        .ancestors()
        .find_map(|ancestor| ancestor.canonicalize().ok())
}
