//! Writes a scenario as a plan would have it.

use holdout_protocol::http::{
    Body, Capture, HttpStep, Pairs, Part, Request, Scenario, Source, StubReply,
};
use holdout_protocol::value::{Value, tagged};
use itertools::Itertools as _;

use super::model::StepCheck;

type Field = (&'static str, Value);

/// Gives the keys of a case with this scenario. `checks` has what is expected of its first steps.
pub fn written_scenario(scenario: &Scenario, checks: &[StepCheck]) -> Vec<Field> {
    let mut fields = Vec::new();
    if !scenario.variables.is_empty() {
        let variables = scenario.variables.iter();
        let variables = variables.map(|(name, value)| (name.as_str(), value.clone()));
        fields.push(("variables", Value::object(variables)));
    }
    if !scenario.stub_replies.is_empty() {
        let replies = scenario.stub_replies.iter();
        let replies = replies.map(|reply| (reply.stub.as_str(), stub_reply(reply)));
        fields.push(("stubs", by_name(replies, Value::from_iter)));
    }
    let steps = scenario.steps.iter().enumerate().map(|(index, step)| {
        let mut fields = written_step(step);
        fields.extend(
            checks
                .get(index)
                .into_iter()
                .flat_map(|it| it.written.clone()),
        );
        Value::object(fields)
    });
    fields.push(("steps", steps.collect()));
    fields
}

/// Gives the keys of a step, without what is expected of it.
pub fn written_step(step: &HttpStep) -> Vec<Field> {
    let mut fields = vec![("request", request(&step.request))];
    if !step.captures.is_empty() {
        let captures = step.captures.iter();
        let captures = captures.map(|it| (it.name.as_str(), capture(it)));
        fields.push(("capture", Value::object(captures)));
    }
    if !step.delay.is_zero() {
        fields.push(("delay_ms", (step.delay.as_millis() as i64).into()));
    }
    fields
}

/// Writes names with their values. A name that is repeated gets a list.
pub fn written_pairs(pairs: &Pairs) -> Value {
    let entries = pairs
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str().into()));
    by_name(entries, |values| match <[Value; 1]>::try_from(values) {
        Ok([value]) => value,
        Err(values) => Value::from_iter(values),
    })
}

fn request(request: &Request) -> Value {
    let mut fields = vec![
        ("method", request.method.as_str().into()),
        ("path", request.path.as_str().into()),
    ];
    for (key, pairs) in [("query", &request.query), ("headers", &request.headers)] {
        if !pairs.is_empty() {
            fields.push((key, written_pairs(pairs)));
        }
    }
    fields.extend(request.body.iter().map(body));
    if request.follows_redirects {
        fields.push(("follow", Value::Bool(true)));
    }
    Value::object(fields)
}

fn body(body: &Body) -> Field {
    match body {
        Body::Json(json) => ("json", json.clone()),
        Body::Text(text) => ("text", text.as_str().into()),
        Body::Bytes(bytes) => ("bytes", tagged::text_or_bytes(bytes)),
        Body::Form(fields) => ("form", written_pairs(fields)),
        Body::Multipart(parts) => ("multipart", parts.iter().map(part).collect()),
    }
}

fn part(part: &Part) -> Value {
    let mut fields = vec![("name", part.name.as_str().into())];
    fields.extend(optional("filename", part.filename.as_deref()));
    fields.extend(optional("type", part.content_type.as_deref()));
    fields.push(body(&part.content));
    Value::object(fields)
}

fn capture(capture: &Capture) -> Value {
    if let Source::Json(path, _) = &capture.query.source
        && capture.query.filters.is_empty()
        && capture.default.is_none()
    {
        return path.as_str().into();
    }
    let mut fields = capture.query.written();
    fields.extend(optional("default", capture.default.clone()));
    Value::object(fields)
}

fn stub_reply(reply: &StubReply) -> Value {
    let message = &reply.response.message;
    let mut fields = Vec::from_iter(optional("method", reply.method.as_deref()));
    fields.extend(optional("path", reply.path.as_deref()));
    fields.extend(optional("times", reply.times.map(|times| times as i64)));
    fields.push(("status", i64::from(reply.response.status).into()));
    fields.push(("headers", written_pairs(&message.headers)));
    fields.push(("bytes", tagged::text_or_bytes(&message.body)));
    Value::object(fields)
}

fn optional(key: &'static str, value: Option<impl Into<Value>>) -> Option<Field> {
    Some((key, value?.into()))
}

/// Makes an object with what `join` makes of each name's values. The names keep their order.
fn by_name<'a>(
    entries: impl Iterator<Item = (&'a str, Value)> + Clone,
    join: impl Fn(Vec<Value>) -> Value,
) -> Value {
    let mut values = entries.clone().into_group_map();
    let names = entries.map(|(name, _)| name);
    Value::object(names.filter_map(|name| Some((name, join(values.remove(name)?)))))
}
