//! What surrounds an answer, and ties it to its question by a nonce.

use crate::answer::Malformed;
use crate::question::VALUE_DEPTH;
use crate::value;
use crate::value::Value;

/// The name of the protocol in which a container prints one JSON object and exits.
pub const JSON_RPC: &str = "node-json-rpc-v1";

/// What a reply says about the container that sent it.
pub enum ContainerState {
    /// `more`: the container can take more cases.
    Ready,
    /// `anew`: it can take more cases, but the process that had the module loaded has ended.
    ModuleUnloaded,
    /// `last`: it must be replaced.
    Spent,
}

/// Splits the line `ID STATE BODY` into its state and its body, if it has this ID.
pub fn open_frame<'a>(line: &'a [u8], id: &str) -> Result<(ContainerState, &'a [u8]), Malformed> {
    let line = line.strip_suffix(b"\n").ok_or(Malformed::Syntax)?;
    if line.contains(&b'\n') {
        return Err(Malformed::Syntax);
    }
    let after_id = line
        .strip_prefix(id.as_bytes())
        .ok_or(Malformed::Envelope)?;
    match after_id.split_at_checked(" more ".len()) {
        Some((b" more ", body)) => Ok((ContainerState::Ready, body)),
        Some((b" anew ", body)) => Ok((ContainerState::ModuleUnloaded, body)),
        Some((b" last ", body)) => Ok((ContainerState::Spent, body)),
        _ => Err(Malformed::Envelope),
    }
}

/// Takes the result out of all that a `node-json-rpc-v1` container printed. That must be one object
/// with exactly the keys `protocol`, `nonce` and `value`.
pub fn json_rpc_value(stdout: &[u8], nonce: &str) -> Result<Value, Malformed> {
    if stdout.is_empty() {
        return Err(Malformed::Missing);
    }
    // The protocol forbids other bytes on stdout. That includes white space around the object,
    // except for one line end after it.
    let object = stdout.strip_suffix(b"\n").unwrap_or(stdout);
    let mut answer = value::parse(object, 4 * VALUE_DEPTH).map_err(|_| Malformed::Syntax)?;
    if object.trim_ascii() != object || answer.overflows_double() {
        return Err(Malformed::Syntax);
    }
    let is_ours = answer.children().count() == 3
        && answer.get("protocol").and_then(Value::as_str) == Some(JSON_RPC)
        && answer.get("nonce").and_then(Value::as_str) == Some(nonce);
    if !is_ours {
        return Err(Malformed::Envelope);
    }
    answer.take("value").ok_or(Malformed::Envelope)
}
