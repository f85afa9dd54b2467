//! What a judge may be told, and what came back from it. Nothing here says whose an output is.

use serde::{Deserialize, Serialize};

use crate::value::Value;

/// The most that is read of one transcript.
pub(crate) const TRANSCRIPT_BYTES: usize = 256 << 10;

pub(crate) struct Brief {
    pub(crate) model: String,
    pub(crate) instructions: &'static str,
    /// The rubric, the input and the labelled outputs, as JSON.
    pub(crate) bundle: String,
    /// The JSON Schema of the answer.
    pub(crate) schema: Value,
}

/// The configuration of a provider.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Setup {
    pub(crate) provider: ProviderKind,
    /// Of an endpoint's address, or of a command's program and arguments.
    pub(crate) sha256: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProviderKind {
    Endpoint,
    Codex,
}

/// One request to a judge, unaudited.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hearing {
    pub(crate) setup: Setup,
    /// Where there was a mishap, this is only for the plan's owner to read.
    pub(crate) transcript: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mishap: Option<Mishap>,
    /// What could not be cleaned up, in the host's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) leftovers: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mishap {
    #[error("it could not be reached or started")]
    Unreachable,
    #[error("it answered with HTTP status {0}")]
    Status(u16),
    #[error("its command failed")]
    Failed,
    #[error("it did not answer in time")]
    TimedOut,
    #[error("its transcript is past the limit of 256 KiB, or is not UTF-8")]
    Unreadable,
}

impl Hearing {
    pub(crate) fn new(setup: &Setup, transcript: &[u8], mishap: Option<Mishap>) -> Self {
        let kept = &transcript[..transcript.len().min(TRANSCRIPT_BYTES)];
        let is_readable = kept.len() == transcript.len() && str::from_utf8(kept).is_ok();
        Self {
            setup: setup.clone(),
            transcript: String::from_utf8_lossy(kept).into_owned(),
            mishap: mishap.or((!is_readable).then_some(Mishap::Unreadable)),
            leftovers: None,
        }
    }
}
