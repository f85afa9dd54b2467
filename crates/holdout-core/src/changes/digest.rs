//! Makes the digest that names a set of changed files, and finds the set that a digest names.
//!
//! An approval has to outlast changes to other files, such as those of the pull requests ahead in a
//! merge queue. So a digest may name any subset of the changed files. Its first 24 bytes are a hash,
//! which alone decides. The other 8 are a Bloom filter of the files, which narrows the search.

use std::fmt;
use std::str::FromStr;

use holdout_protocol::digest::Digest;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::files::ChangedFile;

const HASH_BYTES: usize = 24;
/// How many files are hashed in the search for one digest, before it counts as matching nothing.
const MAX_HASHED_FILES: usize = 1_000_000;

/// How far an approval trusts its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The files serve as tests, settings or the image's context. They excuse no failure.
    Files,
    /// The base with these files is also trusted code, so what it does may excuse the candidate.
    Code,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ApprovalDigest([u8; 32]);

impl ApprovalDigest {
    /// Makes the digest of `files`, which are in the order of their paths.
    pub fn of(pin: Digest, scope: Scope, files: &[&ChangedFile]) -> Self {
        let scope = match scope {
            Scope::Files => b"f",
            Scope::Code => b"c",
        };
        let header = [b"holdout approval\0", &pin.0[..], scope];
        let states = files.iter().map(|file| file.state.as_bytes());
        let Digest(mut bytes) = Digest::of_parts(header.into_iter().chain(states));
        let filter = files.iter().fold(0, |filter, file| filter | bits_of(file));
        bytes[HASH_BYTES..].copy_from_slice(&filter.to_be_bytes());
        Self(bytes)
    }

    /// Finds the scope and the positions of the files that have this digest.
    pub fn find(self, pin: Digest, files: &[ChangedFile]) -> Option<(Scope, Vec<usize>)> {
        let filter = u64::from_be_bytes(*self.0.last_chunk()?);
        let suspects: Vec<_> = files
            .iter()
            .positions(|file| bits_of(file) & !filter == 0)
            .collect();
        // Few files pass the filter by chance, so the largest sets are tried first.
        let sets = (1..=suspects.len())
            .rev()
            .flat_map(|size| suspects.iter().copied().combinations(size));
        for set in sets.take(MAX_HASHED_FILES / suspects.len().max(1)) {
            let chosen: Vec<_> = set.iter().map(|&position| &files[position]).collect();
            for scope in [Scope::Files, Scope::Code] {
                if Self::of(pin, scope, &chosen) == self {
                    return Some((scope, set));
                }
            }
        }
        None
    }
}

/// Gives the two bits that a file sets in the filter.
fn bits_of(file: &ChangedFile) -> u64 {
    let Digest([first, second, ..]) = Digest::of(file.state.as_bytes());
    1 << (first % 64) | 1 << (second % 64)
}

impl fmt::Display for ApprovalDigest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

impl FromStr for ApprovalDigest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digest = Digest::from_hex(&text.to_ascii_lowercase());
        digest
            .map(|Digest(bytes)| Self(bytes))
            .ok_or("a digest has 64 hexadecimal digits")
    }
}
