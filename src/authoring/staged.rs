//! A file's new content, ready to take its place. Staging every file first keeps a refusal from changing any.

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
    pub(crate) fn new(path: &Path, bytes: &[u8]) -> Result<Self, RunError> {
        let file = AtomicFile::replacing(path).and_then(|file| file.holding(bytes));
        Ok(Self {
            file: file.map_err(|error| unwritable(path, &error))?,
            path: path.to_owned(),
        })
    }

    pub(crate) fn commit(self) -> Result<(), RunError> {
        self.file
            .commit()
            .map_err(|error| unwritable(&self.path, &error))
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> RunError {
    RunError::launcher(
        format!("{} cannot be written: {error}.", quoted_path(path)),
        "Check that this user may write in its folder, and that the disk has room.",
    )
}
