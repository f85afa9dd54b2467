//! The reasons for which a question can end without an answer.

use serde::{Deserialize, Serialize};

use crate::tools::Breach;

/// Why a question has no answer. The list is fixed and holds no text, so that a candidate can leak
/// only a few bits through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoAnswer {
    /// The process or its container ended before it answered.
    Crashed,
    OutOfMemory,
    TimedOut,
    /// The module or the export is missing, or fails to load.
    NotLoaded,
    /// The code threw under `node-json-rpc-v1`, which has no answer for a throw.
    Threw,
    /// The code returned something that JSON cannot hold under `node-json-rpc-v1`, which has no
    /// answer for that.
    NotJson,
    /// The container sent something that is not a well-formed answer.
    Invalid(Malformed),
    /// A tool call had no scripted reply. The host ends the case there, so that no container learns
    /// that it failed.
    Unscripted,
    /// The code passed the limit on the tool calls of one case.
    TooManyCalls,
    /// The container sent a tool call that honest code could not have made.
    Breach(Breach),
    /// A container that runs beside the service ended while the case ran.
    SideContainerFailed,
    /// The run stopped, or lost its stream, while the case ran.
    CutShort,
}

/// What is wrong with the bytes that a container sent as its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Malformed {
    /// The container sent nothing.
    Missing,
    /// The answer is past the size limit.
    TooLarge,
    /// The answer is not exactly one JSON text.
    Syntax,
    /// The answer has other keys, another nonce or another protocol than it should.
    Envelope,
}
