//! What a judge may be told, and what came back from it.
//!
//! A judge is a language model that reads outputs and rates them by a rubric. Nothing here says
//! which output is the candidate's, so a request cannot tell the judge.

use serde::{Deserialize, Serialize};

use crate::value::Value;

/// The most bytes that are read of one transcript.
pub const TRANSCRIPT_BYTES: usize = 256 << 10;

/// All that a judge is sent in one request.
pub struct JudgeRequest {
    /// The name of the model that is to answer.
    pub model: String,
    /// The fixed text that tells the judge its task.
    pub instructions: &'static str,
    /// The rubric, the input and the labelled outputs, as JSON.
    pub bundle: String,
    /// The JSON Schema that the judge's answer must keep.
    pub schema: Value,
    /// A looser form of `schema`, for a provider that refuses that one.
    pub small_schema: Value,
}

/// Identifies the provider through which a judge was asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeSetup {
    pub provider: ProviderKind,
    /// The digest of an endpoint's address, or of a command's program and arguments.
    pub sha256: String,
}

/// A way of reaching a judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProviderKind {
    /// An HTTP API.
    Endpoint,
    /// The `codex` program, run on the host.
    Codex,
}

/// What came of one request to a judge. Nothing has checked the transcript yet.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeResponse {
    pub setup: JudgeSetup,
    /// All that the provider sent back. If the request failed, only the plan's owner may read it.
    pub transcript: String,
    /// Why the request failed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mishap: Option<JudgeFailure>,
    /// What could not be cleaned up after the request, in the host's words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leftovers: Option<String>,
}

/// Why a request to a judge gave no transcript that can be used.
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
    /// Keeps a transcript up to the size limit. One that is longer, or is not UTF-8, makes the
    /// response a failure, unless `mishap` already names another.
    pub fn new(setup: &JudgeSetup, transcript: &[u8], mishap: Option<JudgeFailure>) -> Self {
        let kept = &transcript[..transcript.len().min(TRANSCRIPT_BYTES)];
        let is_readable = kept.len() == transcript.len() && str::from_utf8(kept).is_ok();
        let mishap = match mishap {
            None if !is_readable => Some(JudgeFailure::Unreadable),
            given => given,
        };
        Self {
            setup: setup.clone(),
            transcript: String::from_utf8_lossy(kept).into_owned(),
            mishap,
            leftovers: None,
        }
    }
}
