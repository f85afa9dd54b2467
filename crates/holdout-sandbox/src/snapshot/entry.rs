//! What a snapshot knows of one file, which is all that a copy of it must agree in.

use holdout_protocol::digest::Digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    File {
        executable: bool,
        size: u64,
        digest: Digest,
    },
    /// A symbolic link, with its target.
    Link(Vec<u8>),
}

impl Entry {
    pub(super) fn of_content(content: &[u8], executable: bool) -> Self {
        Self::File {
            executable,
            size: content.len() as u64,
            digest: Digest::of(content),
        }
    }

    /// Gives the digest of a file's content, and `None` for a link.
    pub(super) fn file_digest(&self) -> Option<Digest> {
        match self {
            Self::File { digest, .. } => Some(*digest),
            Self::Link(_) => None,
        }
    }
}
