//! Turns a response and the calls before it into one value. The pointers under `compare.ignore`
//! point into that value.

use holdout_protocol::digest::Digest;
use holdout_protocol::http::{Message, OutgoingCall, Response, RoundTrip, grouped};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Value;
use itertools::Itertools as _;

use super::words;
use crate::compare::equal::equal;
use crate::plan::Comparison;

/// The headers that describe the connection or the software, and not the answer.
const UNCOMPARED_HEADERS: [&str; 9] = [
    "accept-encoding",
    "connection",
    "content-length",
    "date",
    "keep-alive",
    "server",
    "set-cookie",
    "transfer-encoding",
    "user-agent",
];
/// The headers of which only the presence is compared. They follow a body's exact bytes, the time
/// at which a file was copied, or how long a response took.
const VARYING_HEADERS: [&str; 6] = [
    "etag",
    "last-modified",
    "server-timing",
    "x-process-time",
    "x-response-time",
    "x-runtime",
];

/// Gives all that is compared with a reference.
pub(crate) fn view(trip: &RoundTrip, response: &Response, comparison: &Comparison) -> Value {
    let head = |response: &Response| {
        vec![
            ("status", i64::from(response.status).into()),
            ("headers", compared_headers(&response.message)),
            ("cookies", cookies(&response.message)),
        ]
    };
    let mut fields = head(response);
    let redirects = trip.redirects.iter().map(|it| Value::object(head(it)));
    fields.push(("redirects", redirects.collect()));
    fields.push(("calls", trip.calls.iter().map(compared_call).collect()));
    fields.push(shown_body(&response.message));
    prepared(Value::object(fields), comparison)
}

/// Gives a body as JSON if it is that, or else as text, or else by its digest.
pub(crate) fn shown_body(message: &Message) -> (&'static str, Value) {
    if let Some(json) = message.json() {
        return ("json", json);
    }
    match message.text() {
        Some(text) => ("text", (*text).into()),
        None => {
            let digest = Digest::of(&message.body);
            (
                "bytes",
                format!("{} with the SHA-256 {digest}", message.body.len()).into(),
            )
        }
    }
}

/// Gives where a call goes, without its headers and its body.
pub(super) fn call_head(call: &OutgoingCall) -> Vec<(&'static str, Value)> {
    let request = &call.request;
    vec![
        ("stub", call.stub.as_str().into()),
        ("method", request.method.as_str().into()),
        ("path", request.path().into()),
        ("query", grouped(&request.query())),
    ]
}

/// Takes out what is ignored, and sorts all keys. Under `unordered`, it sorts each list too.
pub(super) fn prepared(mut view: Value, comparison: &Comparison) -> Value {
    for pointer in &comparison.ignore {
        remove(&mut view, pointer);
    }
    sort(&mut view, comparison.unordered);
    view
}

/// Compares two prepared values, with the comparison's tolerances.
pub(crate) fn same(expected: &Value, actual: &Value, comparison: &Comparison) -> bool {
    let tolerances = Comparison {
        unordered: false,
        ignore: Vec::new(),
        ..*comparison
    };
    // A tolerance is for the numbers in a body, and must not make one status pass for another.
    expected.get("status") == actual.get("status")
        && equal(expected, actual, &tolerances, Runtime::Http)
}

fn compared_call(call: &OutgoingCall) -> Value {
    let message = &call.request.message;
    let mut fields = call_head(call);
    fields.push(("headers", compared_headers(message)));
    fields.push(match message.form() {
        Some(form) => ("form", grouped(&form)),
        None => shown_body(message),
    });
    Value::object(fields)
}

fn compared_headers(message: &Message) -> Value {
    let mut headers = message.headers.clone();
    headers.retain(|(name, _)| !UNCOMPARED_HEADERS.contains(&name.as_str()));
    for (name, value) in &mut headers {
        if VARYING_HEADERS.contains(&name.as_str()) {
            *value = "any".to_owned();
        }
    }
    grouped(&headers)
}

/// Gives each cookie by its name. One that is set more than once gets a list.
fn cookies(message: &Message) -> Value {
    let by_name = message.values_of("set-cookie").map(cookie).into_group_map();
    Value::object(by_name.into_iter().map(|(name, all)| {
        let one = all.into_iter().exactly_one();
        (name, one.unwrap_or_else(Iterator::collect))
    }))
}

/// Reads a `Set-Cookie` header into the cookie's name, and an object of its value and attributes.
fn cookie(line: &str) -> (&str, Value) {
    let mut parts = line.split(';').map(|part| {
        let part = part.trim();
        part.split_once('=').unwrap_or((part, ""))
    });
    let (name, value) = parts.next().unwrap_or_default();
    let mut pairs = vec![("value".to_owned(), value.to_owned())];
    pairs.extend(parts.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())));
    (name, grouped(&pairs))
}

/// Drops the part that a pointer names. In a list, `*` names every item.
fn remove(value: &mut Value, pointer: &[String]) {
    let Some((segment, rest)) = pointer.split_first() else {
        *value = Value::Null;
        return;
    };
    match value {
        Value::Object(fields) if rest.is_empty() => {
            let others = fields
                .iter()
                .filter(|(key, _)| key.as_bytes() != segment.as_bytes());
            *fields = others.cloned().collect();
        }
        Value::Object(fields) => {
            let mut fields = fields.iter_mut();
            if let Some((_, field)) = fields.find(|(key, _)| key.as_bytes() == segment.as_bytes()) {
                remove(field, rest);
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                if segment == "*" || segment.parse() == Ok(index) {
                    remove(item, rest);
                }
            }
        }
        _ => {}
    }
}

pub(super) fn sort(value: &mut Value, sorts_lists: bool) {
    let mut position = 0;
    while let Some(child) = value.child_mut(position) {
        sort(child, sorts_lists);
        position += 1;
    }
    match value {
        Value::Object(fields) => fields.sort_by(|(left, _), (right, _)| left.cmp(right)),
        Value::List(items) if sorts_lists => {
            items.sort_by_cached_key(|item| (words::masked(item), item.to_json()));
        }
        _ => {}
    }
}
