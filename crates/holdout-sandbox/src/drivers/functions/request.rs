//! Sends one JSON request to a supervisor, and reads the JSON of its reply.

use std::time::Duration;

use holdout_protocol::answer::{Malformed, NoAnswer};
use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{self, Value};

use crate::channel::{Channel, EntryPoint};
use crate::drivers::driver::AskResult;

/// A reply nests deeper than the value in it, because a map takes three levels of JSON for one of
/// its own.
const REPLY_DEPTH: usize = 4 * VALUE_DEPTH;

/// Sends the request, and appends what the code prints meanwhile to `output`.
pub(super) async fn send(
    channel: &mut Channel,
    operation: &str,
    request: Value,
    timeout: Duration,
    output: &mut ForeignText,
) -> AskResult<Value> {
    let request = channel.mutant_selector.request(request);
    let frame = |id: &str| format!("{id} {operation} {}\n", request.to_json()).into_bytes();
    let body = match channel.round_trip(frame, timeout, output).await? {
        Ok(body) => body,
        Err(no_answer) => return Ok(Err(no_answer)),
    };
    let Ok(reply) = value::parse(&body, REPLY_DEPTH) else {
        channel.mark_spent();
        return Ok(Err(NoAnswer::Invalid(Malformed::Syntax)));
    };
    Ok(match channel.mutant_selector.reply(operation, reply) {
        // The supervisor replies with null for a process that ended, and with a text for a module
        // that did not load.
        Value::Null => Err(NoAnswer::Crashed),
        Value::String(error) => {
            output.push(error.as_bytes());
            Err(NoAnswer::NotLoaded)
        }
        reply => Ok(reply),
    })
}

/// Names the entry point in a request. A request that names none gets the first.
pub(super) fn with_entry_point(request: Value, entry_point: EntryPoint) -> Value {
    match (entry_point, request) {
        (EntryPoint::Second, Value::Object(fields)) => Value::Object(
            fields
                .into_iter()
                .chain([("entry".into(), 1.into())])
                .collect(),
        ),
        (_, request) => request,
    }
}
