//! What surrounds an answer, and ties it to its question by a nonce.

use crate::answer::Malformed;
use crate::question::VALUE_DEPTH;
use crate::value;
use crate::value::Value;

pub const JSON_RPC: &str = "node-json-rpc-v1";

/// `frames.rs` says what each means.
pub enum State {
    More,
    Anew,
    Last,
}

pub fn open_frame<'a>(line: &'a [u8], id: &str) -> Result<(State, &'a [u8]), Malformed> {
    let line = line
        .strip_suffix(b"\n")
        .filter(|line| !line.contains(&b'\n'))
        .ok_or(Malformed::Syntax)?;
    match line
        .strip_prefix(id.as_bytes())
        .and_then(|rest| rest.split_at_checked(6))
    {
        Some((b" more ", body)) => Ok((State::More, body)),
        Some((b" anew ", body)) => Ok((State::Anew, body)),
        Some((b" last ", body)) => Ok((State::Last, body)),
        _ => Err(Malformed::Envelope),
    }
}

pub fn json_rpc_value(stdout: &[u8], nonce: &str) -> Result<Value, Malformed> {
    if stdout.is_empty() {
        return Err(Malformed::Missing);
    }
    // White space around the object is "other bytes" too, but for one line end after it.
    let object = stdout.strip_suffix(b"\n").unwrap_or(stdout);
    let answer = value::parse(object, 4 * VALUE_DEPTH)
        .ok()
        .filter(|_| object.trim_ascii() == object);
    let mut answer = answer
        .filter(|answer| !answer.overflows_double())
        .ok_or(Malformed::Syntax)?;
    let is_ours = answer.children().count() == 3
        && answer.get("protocol").and_then(Value::as_str) == Some(JSON_RPC)
        && answer.get("nonce").and_then(Value::as_str) == Some(nonce);
    answer
        .take("value")
        .filter(|_| is_ours)
        .ok_or(Malformed::Envelope)
}
