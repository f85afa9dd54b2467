//! How much an evidence record keeps of something that the host saw. Both answers and tool calls
//! need to say so.

use serde::{Deserialize, Serialize};

/// How much a record has of one thing that the host saw, such as the arguments of a tool call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Availability {
    /// The record has all of it.
    Available,
    /// The record has it with the secrets taken out.
    Redacted,
    /// The record leaves it out, because it did not matter or there was no room.
    Omitted,
    /// It never reached the host.
    Unsupported,
}
