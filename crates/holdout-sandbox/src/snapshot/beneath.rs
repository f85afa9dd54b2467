//! Opens paths below a folder without following a symbolic link in any component.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;

pub(super) struct Beneath {
    /// The open folders from the root down, with their names. Sorted paths mostly share them.
    open: Vec<(Vec<u8>, OwnedFd)>,
}

const FOLDER: OFlags = OFlags::DIRECTORY
    .union(OFlags::NOFOLLOW)
    .union(OFlags::CLOEXEC);

impl Beneath {
    pub(super) fn new(root: &Path) -> io::Result<Self> {
        Ok(Self {
            open: vec![(Vec::new(), rustix::fs::open(root, FOLDER, Mode::empty())?)],
        })
    }

    /// `None` where the path is absent, or one of its folders is no longer a folder.
    pub(super) fn stat(&mut self, path: &[u8]) -> io::Result<Option<Stat>> {
        match self
            .parent(path)
            .and_then(|(folder, name)| rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW))
        {
            Ok(stat) => Ok(Some(stat)),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) fn open_file(&mut self, path: &[u8]) -> io::Result<File> {
        let (folder, name) = self.parent(path)?;
        // Without NONBLOCK, a pipe put in the file's place would stop the run here.
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::openat(folder, name, flags, Mode::empty())?);
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("it is no longer a regular file"))
        }
    }

    pub(super) fn read_link(&mut self, path: &[u8]) -> io::Result<Vec<u8>> {
        let (folder, name) = self.parent(path)?;
        Ok(rustix::fs::readlinkat(folder, name, Vec::new())?.into_bytes())
    }

    fn parent<'a>(&mut self, path: &'a [u8]) -> Result<(&OwnedFd, &'a [u8]), Errno> {
        let mut segments = path.split(|&byte| byte == b'/');
        let name = segments.next_back().unwrap_or_default();
        let mut depth = 0;
        for segment in segments {
            if self
                .open
                .get(depth + 1)
                .is_none_or(|(open, _)| open != segment)
            {
                self.open.truncate(depth + 1);
                let folder =
                    rustix::fs::openat(&self.open[depth].1, segment, FOLDER, Mode::empty())?;
                self.open.push((segment.to_vec(), folder));
            }
            depth += 1;
        }
        Ok((&self.open[depth].1, name))
    }
}
