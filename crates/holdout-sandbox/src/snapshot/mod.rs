//! From a work tree or a commit to a digest and a tar stream.
//!
//! The checkout is the candidate's, so its git configuration is only data: no filter, hook or helper runs, `.git` is
//! never copied, and no path is opened through a symbolic link.

mod archive;
mod beneath;
mod checkout;
mod commit;
mod folder;
mod listing;
mod unchanged;
mod work_tree;

use std::collections::BTreeMap;
use std::path::PathBuf;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;

pub use self::archive::Uid;
pub use self::checkout::Checkout;
pub use self::listing::{Found, Listing};
pub use self::unchanged::{SourceChange, SourceUnchanged};

const MAX_FILES: usize = 500_000;
const MAX_BYTES: u64 = 4 << 30;

/// Files with their digests, and where to read each again.
#[derive(Clone, Default)]
pub struct Tree {
    /// Sorted by the bytes of the path, as the digest needs.
    files: BTreeMap<Vec<u8>, File>,
    /// What a reviewer should know, such as a submodule that is absent.
    pub notes: Vec<String>,
}

#[derive(Clone)]
struct File {
    entry: Entry,
    source: Source,
}

/// What a copy must agree in.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Entry {
    File {
        executable: bool,
        size: u64,
        digest: Digest,
    },
    Link(Vec<u8>),
}

#[derive(Clone)]
enum Source {
    WorkTree(Checkout),
    Blob(Checkout, gix::ObjectId),
    Memory(std::sync::Arc<[u8]>),
}

impl Tree {
    /// `docs/sandbox.md` shows how to recompute it.
    pub fn digest(&self) -> Digest {
        Digest::of_parts(self.files.iter().map(|(path, file)| {
            let (mode, content) = match &file.entry {
                Entry::File {
                    executable: false,
                    digest,
                    ..
                } => ("100644", *digest),
                Entry::File {
                    executable: true,
                    digest,
                    ..
                } => ("100755", *digest),
                Entry::Link(target) => ("120000", Digest::of(target)),
            };
            [format!("{mode} {content} ").as_bytes(), path, b"\0"].concat()
        }))
    }

    pub fn listing(&self) -> Listing {
        Listing(
            self.files
                .iter()
                .map(|(path, file)| (path.clone(), file.entry.clone()))
                .collect(),
        )
    }

    /// The paths of the files with exactly this content.
    pub fn find_content(&self, wanted: Digest) -> impl Iterator<Item = &[u8]> {
        let holds_it =
            move |file: &File| matches!(file.entry, Entry::File { digest, .. } if digest == wanted);
        self.files
            .iter()
            .filter(move |(_, file)| holds_it(file))
            .map(|(path, _)| path.as_slice())
    }

    pub fn retain(&mut self, keep: impl Fn(&[u8]) -> bool) {
        self.files.retain(|path, _| keep(path));
    }

    /// Adds another tree's files, in place of whatever stands in their way.
    pub fn overlay(&mut self, other: Self) {
        other
            .files
            .into_iter()
            .for_each(|(path, file)| self.insert(path, file));
    }

    /// Adds a file as git lists it, with its mode in octal.
    pub fn add_listed(&mut self, path: &str, mode: &str, content: Vec<u8>) -> Result<(), RunError> {
        check_path(path.as_bytes())?;
        match mode {
            "120000" => self.add_link(path, &String::from_utf8_lossy(&content)),
            _ => self.add_content(path, content, mode == "100755"),
        }
        Ok(())
    }

    pub fn add_link(&mut self, path: &str, target: &str) {
        let entry = Entry::Link(target.into());
        self.insert(
            path.into(),
            File {
                entry,
                source: Source::Memory([].into()),
            },
        );
    }

    pub fn add_file(&mut self, path: &str, content: &[u8]) {
        self.add_content(path, content.to_vec(), false);
    }

    pub fn add_content(&mut self, path: &str, content: Vec<u8>, executable: bool) {
        let entry = Entry::File {
            executable,
            size: content.len() as u64,
            digest: Digest::of(&content),
        };
        self.insert(
            path.into(),
            File {
                entry,
                source: Source::Memory(content.into()),
            },
        );
    }

    /// A link left in place of one of the path's folders would send the file somewhere else.
    fn insert(&mut self, path: Vec<u8>, file: File) {
        for folder in folders(&path) {
            self.files.remove(folder);
        }
        let inside = [&path[..], b"/"].concat()..[&path[..], b"0"].concat();
        self.files.extract_if(inside, |_, _| true).for_each(drop);
        self.files.insert(path, file);
    }
}

/// Every folder above a path, outermost first.
fn folders(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|end| &path[..end])
}

fn os_path(path: &[u8]) -> PathBuf {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into()
}

/// An index or a tree is only bytes, and can name what git itself never would.
fn check_path(path: &[u8]) -> Result<(), RunError> {
    let is_odd = |segment: &[u8]| {
        matches!(segment, b"" | b"." | b"..") || segment.eq_ignore_ascii_case(b".git")
    };
    if path.len() > 4000 || path.contains(&0) || path.split(|&byte| byte == b'/').any(is_odd) {
        return Err(refusal(
            format!(
                "The repository lists the path {}, which is too long or leaves the work tree.",
                quoted(path)
            ),
            "Remove it from the repository.",
        ));
    }
    Ok(())
}

fn check_size(files: usize, bytes: u64) -> Result<(), RunError> {
    let limit = match (files > MAX_FILES, bytes > MAX_BYTES) {
        (true, _) => "500,000 files",
        (_, true) => "4 GiB",
        _ => return Ok(()),
    };
    Err(refusal(
        format!("The snapshot is past the limit of {limit}."),
        "Have git ignore build output and data that the cases do not need.",
    ))
}

fn refusal(cause: impl Into<String>, advice: &str) -> RunError {
    RunError::new(Reason::CheckoutRefused, cause, advice)
}
