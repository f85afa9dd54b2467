//! The tool calls of a case, as a record has them. Their arguments are redacted.
//!
//! The case's own call is not in the list: it has the line's nonce as its identity, and starts at
//! moment 0.

use holdout_protocol::answer::Availability;
use holdout_protocol::tools::{Call, Calls, MAX_CALLS, Moment};
use holdout_protocol::value::{Secrets, Value};

use super::input::read_arguments;
use crate::evidence::flaw::EvidenceFlaw;
use crate::evidence::record::fields::{Fields, Read, Written, micros, typed};

pub(super) fn calls(calls: &Calls, secrets: &Secrets) -> Value {
    let mut fields = Written::new();
    // Only a case that has ended is known to have made no more calls than these.
    if let Some(end) = &calls.end {
        fields.push(("count", typed(&calls.list.len())));
        fields.push(("case_end", typed(end)));
    }
    let list = calls.list.iter().map(|one| call(&one.redacted(secrets)));
    // The list must come last, where `omit_arguments` looks for it.
    fields.push(("list", list.collect()));
    Value::object(fields)
}

pub(super) fn read_calls(value: Value) -> Read<Calls> {
    Fields::read(value, |fields| {
        let list = fields.list("list", read_call)?;
        let end: Option<usize> = fields.typed("case_end")?;
        let count: Option<usize> = fields.typed("count")?;
        let due_count = end.is_some().then_some(list.len());
        if count != due_count || list.len() > MAX_CALLS {
            return Err(EvidenceFlaw::Malformed);
        }
        Ok(Calls { list, end })
    })
}

/// Takes the arguments out of calls that [`calls`] has written, for a record with little room left.
pub(crate) fn omit_arguments(calls: &mut Value) {
    let field_count = calls.as_object().unwrap_or_default().len();
    let Some(last) = field_count.checked_sub(1) else {
        return;
    };
    let Some(Value::List(list)) = calls.child_mut(last) else {
        return;
    };
    for call in list {
        if call.get("args").is_none() {
            continue;
        }
        let mut fields = call.as_object().unwrap_or_default().to_vec();
        fields.retain(|(key, _)| !matches!(key.as_str(), Some("args" | "kwargs" | "arguments")));
        fields.push(("arguments".into(), typed(&Availability::Omitted)));
        *call = Value::Object(fields.into());
    }
}

fn call(call: &Call) -> Value {
    let parent = match call.parent {
        Some(parent) => (parent as i64).into(),
        None => "case".into(),
    };
    let mut fields = vec![
        ("id", (call.id as i64).into()),
        ("tool", call.tool.as_str().into()),
        ("parent", parent),
        ("start", moment(call.start)),
    ];
    if let Some(end) = call.end {
        fields.push(("end", moment(end)));
    }
    if let Some(reply) = call.reply {
        fields.push(("reply", (reply as i64).into()));
    }
    fields.push(("arguments", typed(&call.field)));
    if let Some(arguments) = &call.arguments {
        fields.extend(arguments.fields());
    }
    Value::object(fields)
}

/// Reads a call, which must have arguments exactly if it says that the record kept them.
fn read_call(value: Value) -> Read<Call> {
    let parent_is_case = value.get("parent").and_then(Value::as_str) == Some("case");
    let call = Fields::read(value, |fields| {
        Ok(Call {
            id: fields.typed("id")?,
            tool: fields.typed("tool")?,
            parent: if parent_is_case {
                fields.take("parent")?;
                None
            } else {
                Some(fields.typed("parent")?)
            },
            start: read_moment(fields.take("start")?)?,
            end: fields.if_present("end", read_moment)?,
            reply: fields.typed("reply")?,
            field: fields.typed("arguments")?,
            arguments: read_arguments(fields),
        })
    })?;
    let claims_arguments = matches!(call.field, Availability::Available | Availability::Redacted);
    if call.arguments.is_some() != claims_arguments {
        return Err(EvidenceFlaw::Malformed);
    }
    Ok(call)
}

fn moment(moment: Moment) -> Value {
    Value::object([
        ("number", typed(&moment.number)),
        ("after", micros(moment.after)),
    ])
}

fn read_moment(value: Value) -> Read<Moment> {
    Fields::read(value, |fields| {
        Ok(Moment {
            number: fields.typed("number")?,
            after: fields.time("after")?,
        })
    })
}
