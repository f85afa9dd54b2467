//! Describes a step of a scenario that fell short.

use holdout_protocol::answer::{MismatchKind, Reply};
use holdout_protocol::http::{Capture, Response, RoundTrip, SentRequest, Transcript, grouped};
use holdout_protocol::text::{ForeignText, shortened};
use holdout_protocol::value::{Schema, Secrets, Value};

use super::mismatch::{Mismatch, Wanted};
use crate::compare::scenario::shown_body;
use crate::plan::StepCheck;

/// How many of the steps before a failing one are listed.
const EARLIER_STEPS: usize = 8;

/// What led up to a failing step.
pub struct FailedStep {
    /// The number, the request and the status of each of the steps just before it.
    earlier: Vec<String>,
    number: usize,
    request: SentRequest,
    /// What the service printed during the step.
    pub log: ForeignText,
}

impl FailedStep {
    /// Lists the earlier steps, and then the failing request as a command.
    pub fn requests(&self) -> String {
        let earlier = self.earlier.iter().map(|line| shortened(line, 200) + "\n");
        let command = self.request.as_curl();
        format!("{}{}. {command}", earlier.collect::<String>(), self.number)
    }

    pub(super) fn redacted(&self, secrets: &Secrets) -> Self {
        Self {
            earlier: self.earlier.iter().map(|it| secrets.string(it)).collect(),
            number: self.number,
            request: self.request.redacted(secrets),
            log: secrets.text(&self.log),
        }
    }
}

/// Adds at which step a mismatch is, and what was sent and printed there.
pub(crate) fn at_step(
    mut mismatch: Box<Mismatch>,
    transcript: &Transcript,
    index: usize,
    check: &StepCheck,
) -> Box<Mismatch> {
    let trip = &transcript.trips[index];
    let numbered = (1..).zip(&transcript.trips[..index]);
    let earlier = numbered.skip(index.saturating_sub(EARLIER_STEPS));
    let line = |(number, trip): (usize, &RoundTrip)| {
        let status = trip.response.as_ref().map_or(0, |response| response.status);
        format!(
            "{number}. {} {} gave {status}",
            trip.request.method, trip.request.target
        )
    };
    mismatch.part = Some(match &check.name {
        Some(name) => format!("step {} ({name})", index + 1),
        None => format!("step {}", index + 1),
    });
    mismatch.step = Some(FailedStep {
        earlier: earlier.map(line).collect(),
        number: index + 1,
        request: trip.request.clone(),
        log: trip.log.clone(),
    });
    mismatch
}

pub(crate) fn unscripted_call(trip: &RoundTrip) -> Box<Mismatch> {
    let wanted = Wanted::Said("only calls that the stubs have a reply for".to_owned());
    let actual = trip.calls.last().map_or(Value::Null, |call| {
        Value::object([
            ("stub", call.stub.as_str().into()),
            ("method", call.request.method.as_str().into()),
            ("path", call.request.target.as_str().into()),
        ])
    });
    of_kind(MismatchKind::Calls, wanted, actual)
}

pub(crate) fn error_status(response: &Response) -> Box<Mismatch> {
    in_words("a status below 400".to_owned(), response)
}

pub(crate) fn wrong_status(accepted: &[u16], response: &Response) -> Box<Mismatch> {
    let statuses: Vec<_> = accepted.iter().map(u16::to_string).collect();
    in_words(format!("the status {}", statuses.join(" or ")), response)
}

pub(crate) fn not_json(response: &Response) -> Box<Mismatch> {
    in_words(
        "a body that is JSON, with no repeated key".to_owned(),
        response,
    )
}

pub(crate) fn wrong_header(
    name: &str,
    value: Option<String>,
    response: &Response,
) -> Box<Mismatch> {
    let wanted = match value {
        Some(value) => format!("the header {name}: {value}"),
        None => format!("no header {name}"),
    };
    let actual = grouped(&response.message.headers);
    of_kind(MismatchKind::Response, Wanted::Said(wanted), actual)
}

/// `expected` and `actual` are objects that have only `part`.
pub(crate) fn wrong_part(part: &str, expected: &Value, actual: &Value) -> Box<Mismatch> {
    let inner = |view: &Value| view.get(part).cloned().unwrap_or(Value::Null);
    let wanted = Wanted::OneOf(vec![inner(expected)]);
    of_kind(MismatchKind::Response, wanted, inner(actual))
}

pub(crate) fn invalid(schema: &Schema, violation: String, json: Value) -> Box<Mismatch> {
    let wanted = Wanted::Schema(schema.written.clone());
    let mut mismatch = of_kind(MismatchKind::Response, wanted, json);
    mismatch.violation = Some(violation);
    mismatch
}

pub(crate) fn false_assertion(
    written: &Value,
    found: Result<Option<Value>, &'static str>,
    response: &Response,
) -> Box<Mismatch> {
    let mut mismatch = in_words(written.to_json(), response);
    mismatch.violation = Some(match found {
        Ok(Some(value)) => format!("the query found {}", value.to_json()),
        Ok(None) => "the query found nothing".to_owned(),
        Err(why) => why.to_owned(),
    });
    mismatch
}

pub(crate) fn missing_capture(
    kind: MismatchKind,
    capture: &Capture,
    response: &Response,
) -> Box<Mismatch> {
    let query = Value::object(capture.query.written()).to_json();
    let wanted = format!("a value to capture as {}, at {query}", capture.name);
    of_kind(kind, Wanted::Said(wanted), summary(response))
}

/// Leaves out the parts of the two views that are the same, but for the status.
pub(crate) fn difference_from_reference(expected: Value, actual: Value) -> Box<Mismatch> {
    let only_differing = |view: &Value, other: &Value| {
        let parts = view.as_object().unwrap_or_default().iter();
        let is_shown = |name: &str, part| name == "status" || other.get(name) != Some(part);
        let mut shown: Vec<_> = parts
            .filter(|(key, it)| is_shown(&key.lossy(), it))
            .cloned()
            .collect();
        shown.sort_by_key(|(key, _)| key.as_bytes() != b"status");
        Value::Object(shown.into())
    };
    let mut wanted = only_differing(&expected, &actual);
    let mut found = only_differing(&actual, &expected);
    // A page is easier to compare line by line than as one string in an object.
    if wanted.get("status") == found.get("status")
        && let (Some(wanted_text), Some(found_text)) = (wanted.get("text"), found.get("text"))
    {
        (wanted, found) = (wanted_text.clone(), found_text.clone());
    }
    of_kind(MismatchKind::Result, Wanted::OneOf(vec![wanted]), found)
}

/// Gives a response's status and body.
pub(crate) fn summary(response: &Response) -> Value {
    let status = ("status", i64::from(response.status).into());
    Value::object([status, shown_body(&response.message)])
}

fn in_words(wanted: String, response: &Response) -> Box<Mismatch> {
    of_kind(
        MismatchKind::Response,
        Wanted::Said(wanted),
        summary(response),
    )
}

fn of_kind(kind: MismatchKind, wanted: Wanted, actual: Value) -> Box<Mismatch> {
    let mut mismatch = Mismatch::new(wanted, Reply::Returned(actual), None);
    mismatch.kind = kind;
    mismatch
}
