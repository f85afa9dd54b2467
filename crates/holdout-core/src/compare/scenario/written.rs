//! Checks a response against what the plan itself writes down for its step.

use holdout_protocol::http::template::{filled, filled_value};
use holdout_protocol::http::{OutgoingCall, Response, RoundTrip, Variables, grouped};
use holdout_protocol::value::{Value, tagged};

use super::assertion;
use super::view::{call_head, prepared, same, shown_body};
use crate::failure::{Mismatch, scenario as describe};
use crate::plan::{Comparison, ResponseCheck};

pub(super) fn check(
    wanted: &ResponseCheck,
    comparison: &Comparison,
    trip: &RoundTrip,
    response: &Response,
    variables: &Variables,
) -> Result<(), Box<Mismatch>> {
    let message = &response.message;
    if !wanted.statuses.is_empty() && !wanted.statuses.contains(&response.status) {
        return Err(describe::wrong_status(&wanted.statuses, response));
    }
    for (name, value) in &wanted.headers {
        let value = value.as_ref().map(|value| filled(value, variables));
        let holds = match &value {
            Some(value) => message.values_of(name).any(|actual| actual == value),
            None => message.values_of(name).next().is_none(),
        };
        if !holds {
            return Err(describe::wrong_header(name, value, response));
        }
    }

    let compare = |part: &str, expected: Value, actual: Value| {
        let expected = prepared(Value::object([(part, expected)]), comparison);
        let actual = prepared(Value::object([(part, actual)]), comparison);
        if same(&expected, &actual, comparison) {
            return Ok(());
        }
        Err(describe::wrong_part(part, &expected, &actual))
    };
    let json = || message.json().ok_or_else(|| describe::not_json(response));
    if let Some(expected) = &wanted.json {
        compare("json", filled_value(expected, variables), json()?)?;
    }
    if let Some(schema) = &wanted.schema
        && let Some(violation) = schema.violation(&json()?)
    {
        return Err(describe::invalid(schema, violation, json()?));
    }
    if let Some(expected) = &wanted.text {
        let expected = expected.with_strings(&mut |text| filled(text, variables).into());
        let actual = match message.text() {
            Some(text) if expected.as_text().is_some() => (*text).into(),
            None if expected.as_text().is_some() => Value::object([shown_body(message)]),
            _ => tagged::text_or_bytes(&message.body),
        };
        compare("text", expected, actual)?;
    }
    if let Some(expected) = &wanted.calls {
        let calls = trip.calls.iter().enumerate();
        let actual = calls.map(|(index, call)| parts_of(call, expected.get(index)));
        let expected = expected.iter().map(|call| filled_call(call, variables));
        compare("calls", expected.collect(), actual.collect())?;
    }
    for claim in &wanted.assertions {
        let found = claim.query.find(response);
        if !assertion::holds(claim, &found, variables) {
            let written = filled_value(&claim.written, variables);
            return Err(describe::false_assertion(&written, found, response));
        }
    }
    Ok(())
}

/// Fills an expected call in. Only in its JSON does a placeholder keep its value's type.
fn filled_call(call: &Value, variables: &Variables) -> Value {
    let fields = call.as_object().unwrap_or_default().iter();
    let fields = fields.map(|(key, part)| match key.as_bytes() {
        b"json" => (key.clone(), filled_value(part, variables)),
        _ => (
            key.clone(),
            part.with_strings(&mut |it| filled(it, variables).into()),
        ),
    });
    Value::Object(fields.collect())
}

/// Gives those parts of a call, and those of its headers, that the expected one has.
fn parts_of(call: &OutgoingCall, expected: Option<&Value>) -> Value {
    let message = &call.request.message;
    let mut fields = call_head(call);
    let Some(expected) = expected else {
        return Value::object(fields);
    };
    let is_named = |name: &str| {
        expected
            .get("headers")
            .is_some_and(|it| it.get(name).is_some())
    };
    let headers = message.headers.iter().filter(|(name, _)| is_named(name));
    fields.push(("headers", grouped(headers)));
    fields.extend(message.json().map(|json| ("json", json)));
    fields.extend(message.form().map(|form| ("form", grouped(&form))));
    fields.push(("text", tagged::text_or_bytes(&message.body)));
    fields.retain(|(key, _)| expected.get(key).is_some());
    Value::object(fields)
}
