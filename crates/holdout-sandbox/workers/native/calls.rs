//! The system calls that a recording looks at, and the reading of their arguments.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::FileExt as _;
use std::path::{Component, Path, PathBuf};

/// The descriptor that stands for the current folder.
const CURRENT_FOLDER: i32 = -100;
const MSG_PEEK: u64 = 2;
const PATH_BYTES: usize = 4096;
const AF_INET: u8 = 2;
const AF_INET6: u8 = 10;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    In,
    Out,
}

#[derive(Clone, Copy)]
enum Action {
    Transfer(Direction, Buffers),
    /// The call takes this many paths.
    Paths(usize),
    /// The call takes this many paths, each after the descriptor of a folder.
    PathsAt(usize),
    Connect,
}

/// What the second argument of a transfer points to.
#[derive(Clone, Copy)]
enum Buffers {
    One,
    /// One buffer, and flags in the fourth argument.
    OneWithFlags,
    List,
    Message,
}

pub(crate) struct Call {
    pub(crate) thread: u32,
    action: Action,
    arguments: [u64; 6],
}

impl Call {
    /// Gives `None` for a call that is of no interest.
    pub(crate) fn new(thread: u32, number: u64, arguments: [u64; 6]) -> Option<Self> {
        Some(Self {
            thread,
            action: action_of(number)?,
            arguments,
        })
    }

    pub(crate) fn descriptor(&self) -> i32 {
        self.arguments[0] as i32
    }

    /// Gives what the call's descriptor is open on, such as `pipe:[1234]`.
    pub(crate) fn stream(&self) -> Option<PathBuf> {
        stream_of(self.thread, self.descriptor())
    }

    /// Gives the direction of a call that moves bytes. One that only peeks moves none.
    pub(crate) fn direction(&self) -> Option<Direction> {
        let Action::Transfer(direction, buffers) = self.action else {
            return None;
        };
        let flags = match buffers {
            Buffers::One | Buffers::List => 0,
            Buffers::OneWithFlags => self.arguments[3],
            Buffers::Message => self.arguments[2],
        };
        (flags & MSG_PEEK == 0).then_some(direction)
    }

    /// Gives the bytes that a finished transfer has moved.
    pub(crate) fn bytes(&self, count: usize) -> Vec<u8> {
        let [_, address, length, ..] = self.arguments;
        match self.action {
            Action::Transfer(_, Buffers::List) => self.gathered(address, length, count),
            Action::Transfer(_, Buffers::Message) => {
                self.gathered(self.word(address + 16), self.word(address + 24), count)
            }
            _ => self.memory(address, count),
        }
    }

    /// Gives the absolute paths that the call names.
    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let arguments = &self.arguments;
        match self.action {
            Action::Paths(count) => (0..count)
                .filter_map(|index| self.path(CURRENT_FOLDER, arguments[index]))
                .collect(),
            Action::PathsAt(count) => (0..count)
                .filter_map(|index| {
                    self.path(arguments[2 * index] as i32, arguments[2 * index + 1])
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Gives the port that the call connects to, if it is such a call.
    pub(crate) fn port(&self) -> Option<u16> {
        let Action::Connect = self.action else {
            return None;
        };
        match self.memory(self.arguments[1], 4)[..] {
            [AF_INET | AF_INET6, 0, high, low] => Some(u16::from_be_bytes([high, low])),
            _ => None,
        }
    }

    fn path(&self, folder: i32, address: u64) -> Option<PathBuf> {
        let memory = self.memory(address, PATH_BYTES);
        let written = memory.split(|&byte| byte == 0).next()?;
        // An empty path means the descriptor itself, whose file has been named before.
        if written.is_empty() {
            return None;
        }
        let folder = if folder == CURRENT_FOLDER {
            folder_of(self.thread)?
        } else {
            stream_of(self.thread, folder)?
        };
        Some(normalized(&folder.join(OsStr::from_bytes(written))))
    }

    /// Reads the first `count` bytes of a list of C's `struct iovec`.
    fn gathered(&self, list: u64, length: u64, count: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        for item in (0..length).map(|index| list + 16 * index) {
            let size = (self.word(item + 8) as usize).min(count - bytes.len());
            bytes.extend(self.memory(self.word(item), size));
        }
        bytes
    }

    fn word(&self, address: u64) -> u64 {
        let bytes = self.memory(address, 8).try_into();
        bytes.map_or(0, u64::from_ne_bytes)
    }

    /// Reads the thread's memory, as far as it is mapped.
    fn memory(&self, address: u64, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let read = File::open(format!("/proc/{}/mem", self.thread))
            .and_then(|memory| memory.read_at(&mut bytes, address));
        bytes.truncate(read.unwrap_or(0));
        bytes
    }
}

pub(crate) fn stream_of(thread: u32, descriptor: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{thread}/fd/{descriptor}")).ok()
}

pub(crate) fn folder_of(thread: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{thread}/cwd")).ok()
}

/// Resolves each `..` by the text alone, because the file need not exist.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}

#[cfg(target_arch = "x86_64")]
fn action_of(number: u64) -> Option<Action> {
    Some(match number {
        0 => Action::Transfer(Direction::In, Buffers::One), // read
        1 => Action::Transfer(Direction::Out, Buffers::One), // write
        19 => Action::Transfer(Direction::In, Buffers::List), // readv
        20 => Action::Transfer(Direction::Out, Buffers::List), // writev
        42 => Action::Connect,
        44 => Action::Transfer(Direction::Out, Buffers::OneWithFlags), // sendto
        45 => Action::Transfer(Direction::In, Buffers::OneWithFlags),  // recvfrom
        46 => Action::Transfer(Direction::Out, Buffers::Message),      // sendmsg
        47 => Action::Transfer(Direction::In, Buffers::Message),       // recvmsg
        // These are open, stat, lstat, access, creat and unlink, and then rename.
        2 | 4 | 6 | 21 | 85 | 87 => Action::Paths(1),
        82 => Action::Paths(2),
        // These are the forms of the same calls whose names end in "at".
        257 | 262 | 263 | 269 | 332 | 437 | 439 => Action::PathsAt(1),
        264 | 316 => Action::PathsAt(2),
        _ => return None,
    })
}

/// These are the numbers that arm64 shares with all newer architectures.
#[cfg(not(target_arch = "x86_64"))]
fn action_of(number: u64) -> Option<Action> {
    Some(match number {
        63 => Action::Transfer(Direction::In, Buffers::One), // read
        64 => Action::Transfer(Direction::Out, Buffers::One), // write
        65 => Action::Transfer(Direction::In, Buffers::List), // readv
        66 => Action::Transfer(Direction::Out, Buffers::List), // writev
        203 => Action::Connect,
        206 => Action::Transfer(Direction::Out, Buffers::OneWithFlags), // sendto
        207 => Action::Transfer(Direction::In, Buffers::OneWithFlags),  // recvfrom
        211 => Action::Transfer(Direction::Out, Buffers::Message),      // sendmsg
        212 => Action::Transfer(Direction::In, Buffers::Message),       // recvmsg
        // These remove, test, open and describe a file, and then rename one.
        35 | 48 | 56 | 79 | 291 | 437 | 439 => Action::PathsAt(1),
        38 | 276 => Action::PathsAt(2),
        _ => return None,
    })
}
