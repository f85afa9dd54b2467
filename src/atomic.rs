//! Files that appear whole or not at all, so that a kill or a full disk cannot leave half of a
//! plan, a key or a record.

use std::fs::Permissions;
use std::io;
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// A file that is written under a temporary name in its destination's folder, and renamed when it
/// is committed. Dropping it leaves the destination as it was.
pub(crate) struct AtomicFile {
    temporary: BufWriter<NamedTempFile>,
    path: PathBuf,
}

impl AtomicFile {
    /// Starts a file that will appear at `path`. The umask applies to `mode`, as for any new file.
    pub(crate) fn create(path: &Path, mode: u32) -> io::Result<Self> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let temporary = tempfile::Builder::new()
            .prefix(".holdout-")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        Ok(Self {
            temporary: BufWriter::new(temporary),
            path: path.to_owned(),
        })
    }

    /// Starts a replacement for the existing file at `path`. The file keeps its mode, and a
    /// symbolic link to it stays a link.
    pub(crate) fn replacing(path: &Path) -> io::Result<Self> {
        let target = path.canonicalize()?;
        let file = Self::create(&target, 0o600)?;
        let permissions = target.metadata()?.permissions();
        file.temporary
            .get_ref()
            .as_file()
            .set_permissions(permissions)?;
        Ok(file)
    }

    /// Writes `bytes` and flushes them, so that a full disk shows before anything is committed.
    pub(crate) fn holding(mut self, bytes: &[u8]) -> io::Result<Self> {
        self.write_all(bytes)?;
        self.flush()?;
        Ok(self)
    }

    /// Moves the file to its destination, and replaces whatever is there.
    pub(crate) fn commit(self) -> io::Result<()> {
        let file = sync_to_disk(self.temporary)?;
        file.persist(self.path)?;
        Ok(())
    }

    /// Moves the file to its destination, and fails if anything is there already.
    pub(crate) fn commit_new(self) -> io::Result<()> {
        let file = sync_to_disk(self.temporary)?;
        file.persist_noclobber(self.path)?;
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.temporary.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.temporary.flush()
    }
}

fn sync_to_disk(writer: BufWriter<NamedTempFile>) -> io::Result<NamedTempFile> {
    let file = writer
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?;
    file.as_file().sync_all()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_commit_changes_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let holding = |text: &str| {
            AtomicFile::create(&path, 0o600)
                .unwrap()
                .holding(text.as_bytes())
                .unwrap()
        };
        holding("first").commit_new().unwrap();
        drop(holding("dropped"));
        assert_eq!(
            holding("second").commit_new().unwrap_err().kind(),
            io::ErrorKind::AlreadyExists
        );
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "first");
        holding("third").commit().unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "third");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
