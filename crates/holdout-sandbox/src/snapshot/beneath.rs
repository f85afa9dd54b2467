//! Opens paths below a folder without following a symbolic link in any component, so that a
//! checkout cannot lead the host to a file outside it.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{AtFlags, Mode, OFlags, Stat, open, openat, readlinkat, statat};
use rustix::io::Errno;

const FOLDER_FLAGS: OFlags = OFlags::DIRECTORY
    .union(OFlags::NOFOLLOW)
    .union(OFlags::CLOEXEC);

/// A folder, and the way to what lies beneath it.
pub(super) struct Beneath {
    /// The root, and the folders from there down to the last path. They stay open because sorted
    /// paths mostly share them.
    open_folders: Vec<OpenFolder>,
}

struct OpenFolder {
    name: Vec<u8>,
    handle: OwnedFd,
}

impl Beneath {
    pub(super) fn new(root: &Path) -> io::Result<Self> {
        let root = OpenFolder {
            name: Vec::new(),
            handle: open(root, FOLDER_FLAGS, Mode::empty())?,
        };
        Ok(Self {
            open_folders: vec![root],
        })
    }

    /// Gives the status of a path. Gives `None` if it is absent, or if one of its folders is not a
    /// folder.
    pub(super) fn stat(&mut self, path: &[u8]) -> io::Result<Option<Stat>> {
        let stat = self
            .open_parent(path)
            .and_then(|(folder, name)| statat(folder, name, AtFlags::SYMLINK_NOFOLLOW));
        match stat {
            Ok(stat) => Ok(Some(stat)),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Opens a regular file for reading, and fails on anything else.
    pub(super) fn open_file(&mut self, path: &[u8]) -> io::Result<File> {
        let (folder, name) = self.open_parent(path)?;
        // Without NONBLOCK, a pipe put in the file's place would stop the run here.
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(openat(folder, name, flags, Mode::empty())?);
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("it is no longer a regular file"))
        }
    }

    pub(super) fn read_link(&mut self, path: &[u8]) -> io::Result<Vec<u8>> {
        let (folder, name) = self.open_parent(path)?;
        Ok(readlinkat(folder, name, Vec::new())?.into_bytes())
    }

    /// Opens the folders of a path one by one. Gives the innermost, and the path's name in it.
    fn open_parent<'a>(&mut self, path: &'a [u8]) -> Result<(&OwnedFd, &'a [u8]), Errno> {
        let mut segments = path.split(|&byte| byte == b'/');
        let name = segments.next_back().unwrap_or_default();
        let mut depth = 0;
        for segment in segments {
            let next = self.open_folders.get(depth + 1);
            let is_open = next.is_some_and(|folder| folder.name == segment);
            if !is_open {
                self.open_folders.truncate(depth + 1);
                let parent = &self.open_folders[depth].handle;
                let handle = openat(parent, segment, FOLDER_FLAGS, Mode::empty())?;
                self.open_folders.push(OpenFolder {
                    name: segment.to_vec(),
                    handle,
                });
            }
            depth += 1;
        }
        Ok((&self.open_folders[depth].handle, name))
    }
}
