//! Holds a file's new content beside it, ready to take its place. A command stages all its files
//! before it commits any, so that a refusal leaves every one as it was.

use std::path::{Path, PathBuf};

use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;

use crate::atomic::AtomicFile;

#[must_use = "nothing is changed until it is committed"]
pub(crate) struct StagedFile {
    file: AtomicFile,
    path: PathBuf,
}

impl StagedFile {
    /// Writes `bytes` beside the existing file at `path`.
    pub(super) fn new(path: &Path, bytes: &[u8]) -> Result<Self, RunError> {
        let file = AtomicFile::replacing(path)
            .and_then(|file| file.holding(bytes))
            .map_err(|error| unwritable(path, &error))?;
        Ok(Self {
            file,
            path: path.to_owned(),
        })
    }

    pub(crate) fn commit(self) -> Result<(), RunError> {
        self.file
            .commit()
            .map_err(|error| unwritable(&self.path, &error))
    }
}

/// Commits the files in order, and stops at the first that fails.
pub(in crate::authoring) fn commit_all(files: Vec<StagedFile>) -> Result<(), RunError> {
    files.into_iter().try_for_each(StagedFile::commit)
}

fn unwritable(path: &Path, error: &std::io::Error) -> RunError {
    RunError::launcher(
        format!("{} cannot be written: {error}.", quoted_path(path)),
        "Check that this user may write in its folder, and that the disk has room.",
    )
}
