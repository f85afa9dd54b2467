//! The surroundings in which questions are asked: the isolation, the environment, the limits and
//! the image.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::digest::Digest;
use crate::http::Service;
use crate::runtime::Runtime;

/// The part of a plan that says how its cases are run. It is the same for every case.
#[derive(Clone)]
pub struct Setting {
    pub runtime: Runtime,
    pub isolation: Isolation,
    /// The names and values of the environment variables that the plan gives the code.
    pub env: Vec<(String, String)>,
    pub limits: Limits,
    /// Whether each container that answers cases has a copy of the tree that it may write to.
    pub is_writable: bool,
    /// The service that the cases send requests to, if the runtime has one.
    pub service: Option<Arc<Service>>,
}

/// How far the cases of a run are kept apart. Public and hidden cases never share a container,
/// whichever is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    /// Each case gets a new container.
    Container,
    /// Each case gets a new process and an empty `/tmp`, in a container that serves many cases.
    Process,
    /// Each case is a call in a process that serves many cases.
    Shared,
}

impl Isolation {
    /// Gives the nearest isolation that reuses its containers. That is enough for trusted code, and
    /// for questions that decide nothing, because a new process keeps the cases of honest code
    /// apart.
    pub fn reusing_containers(self) -> Self {
        match self {
            Self::Container | Self::Process => Self::Process,
            Self::Shared => Self::Shared,
        }
    }
}

/// The resources that one container may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub memory_mib: i64,
    pub cpus: f64,
    /// The most processes and threads at one time.
    pub pids: i64,
    /// The size of `/tmp`.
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

/// A container image that is pinned by its digest, written `NAME@sha256:HEX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageRef {
    pub name: String,
    pub digest: Digest,
}

impl ImageRef {
    /// The rule that [`Self::parse`] applies, in words for an error message.
    pub const RULE: &str = "must be NAME@sha256:HEX, with 64 lower-case hexadecimal digits and a \
                            name that has no white space or @ and does not start with -";

    /// Reads an image reference. Gives `None` if the text breaks [`Self::RULE`].
    pub fn parse(text: &str) -> Option<Self> {
        let (name, hex) = text.split_once("@sha256:")?;
        let name_is_plain = !name.is_empty()
            && !name.starts_with('-')
            && !name.contains(|character: char| character.is_whitespace() || character == '@');
        let digest = Digest::from_hex(hex)?;
        let is_lower_case = digest.to_string() == hex;
        if !name_is_plain || !is_lower_case {
            return None;
        }
        Some(Self {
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
