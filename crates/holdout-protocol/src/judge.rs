//! What a judge may be told, and what came back from it. Nothing here says whose an output is.

use serde::{Deserialize, Serialize};

use crate::value::Value;

/// The most that is read of one transcript.
pub const TRANSCRIPT_BYTES: usize = 256 << 10;

pub struct JudgeRequest {
    pub model: String,
    pub instructions: &'static str,
    /// The rubric, the input and the labelled outputs, as JSON.
    pub bundle: String,
    /// The JSON Schema of the answer.
    pub schema: Value,
}

/// The configuration of a provider.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeSetup {
    pub provider: ProviderKind,
    /// Of an endpoint's address, or of a command's program and arguments.
    pub sha256: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProviderKind {
    Endpoint,
    Codex,
}

/// One request to a judge, unaudited.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeResponse {
    pub setup: JudgeSetup,
    /// Where there was a mishap, this is only for the plan's owner to read.
    pub transcript: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mishap: Option<JudgeFailure>,
    /// What could not be cleaned up, in the host's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leftovers: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum JudgeFailure {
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

impl JudgeResponse {
    pub fn new(setup: &JudgeSetup, transcript: &[u8], mishap: Option<JudgeFailure>) -> Self {
        let kept = &transcript[..transcript.len().min(TRANSCRIPT_BYTES)];
        let is_readable = kept.len() == transcript.len() && str::from_utf8(kept).is_ok();
        Self {
            setup: setup.clone(),
            transcript: String::from_utf8_lossy(kept).into_owned(),
            mishap: mishap.or((!is_readable).then_some(JudgeFailure::Unreadable)),
            leftovers: None,
        }
    }
}
