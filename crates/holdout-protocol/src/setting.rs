//! The surroundings in which questions are asked.

use std::fmt;

use serde::Serialize;

use crate::digest::Digest;
use crate::runtime::Runtime;

#[derive(Clone)]
pub struct Setting {
    pub runtime: Runtime,
    pub isolation: Isolation,
    pub env: Vec<(String, String)>,
    pub limits: Limits,
    /// Whether each container that answers cases has a copy of the tree that it may write to.
    pub is_writable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    Container,
    Process,
    Shared,
}

impl Isolation {
    /// For trusted code, and for questions that decide nothing: a new process keeps honest code's cases apart.
    pub fn warm(self) -> Self {
        if self == Self::Container {
            Self::Process
        } else {
            self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub memory_mib: i64,
    pub cpus: f64,
    pub pids: i64,
    pub tmp_mib: i64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory_mib: 2048,
            cpus: 2.0,
            pids: 256,
            tmp_mib: 256,
        }
    }
}

/// `NAME@sha256:HEX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageRef {
    pub name: String,
    pub digest: Digest,
}

impl ImageRef {
    pub const RULE: &str = "must be NAME@sha256:HEX, with 64 lower-case hexadecimal digits and a name that has \
                                   no white space or @ and does not start with -";

    pub fn parse(text: &str) -> Option<Self> {
        let (name, hex) = text.split_once("@sha256:")?;
        let name_is_plain = !name.is_empty()
            && !name.starts_with('-')
            && !name.contains(|character: char| character.is_whitespace() || character == '@');
        let digest = Digest::from_hex(hex).filter(|digest| digest.to_string() == hex)?;
        name_is_plain.then(|| Self {
            name: name.to_owned(),
            digest,
        })
    }
}

impl fmt::Display for ImageRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@sha256:{}", self.name, self.digest)
    }
}
