//! A case's calls as a record has them, and whether a run could have seen them so.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use serde::Serialize;

use super::Flaw;
use super::Standing;
use super::audit::ensure;
use super::fields::{Fields, Read, micros, typed};
use crate::question::{Arguments, Call, Calls, Field, Lapse, MAX_CALLS, Moment, Observation, Question, tools_in};
use crate::value::{Secrets, Value};

/// How far the host saw each thing that a case with tools might be asked about.
#[derive(Serialize)]
struct Boundaries {
    answer: Standing,
    tool_calls: Standing,
    /// Those of the candidate to its own functions.
    inner_calls: Standing,
    use_of_replies: Standing,
}

pub(super) fn boundaries(observation: &Observation) -> Value {
    let seen = match observation.result {
        Ok(_) => Standing::Complete,
        Err(Lapse::Breach(_)) => Standing::Invalid,
        Err(_) => Standing::Incomplete,
    };
    let unseen = Standing::Unsupported;
    typed(&Boundaries { answer: seen, tool_calls: seen, inner_calls: unseen, use_of_replies: unseen })
}

/// The case's own call has the line's nonce as its identity, and starts at 0.
pub(super) fn written(calls: &Calls, secrets: &Secrets) -> Value {
    let known = calls.end.map(|end| [("count", typed(&calls.list.len())), ("case_end", typed(&end))]);
    let list = calls.list.iter().map(|call| written_call(&call.redacted(secrets))).collect();
    Value::object(known.into_iter().flatten().chain([("list", list)]))
}

/// For a record that has little room left.
pub(super) fn omit_arguments(calls: &mut Value) {
    let list = calls.as_object().and_then(|fields| fields.len().checked_sub(1));
    let Some(Value::List(list)) = list.and_then(|last| calls.child_mut(last)) else { return };
    for call in list.iter_mut().filter(|call| call.get("args").is_some()) {
        let fields = call.as_object().unwrap_or_default().iter().cloned();
        let kept = fields.filter(|(key, _)| !matches!(key.as_str(), Some("args" | "kwargs" | "arguments")));
        *call = Value::Object(kept.chain([("arguments".into(), typed(&Field::Omitted))]).collect());
    }
}

fn written_call(call: &Call) -> Value {
    let moment = |moment: Moment| Value::object([("number", typed(&moment.number)), ("after", micros(moment.after))]);
    let fields = [
        Some(("id", (call.id as i64).into())),
        Some(("tool", call.tool.as_str().into())),
        Some(("parent", call.parent.map_or("case".into(), |parent| (parent as i64).into()))),
        Some(("start", moment(call.start))),
        call.end.map(|end| ("end", moment(end))),
        call.reply.map(|reply| ("reply", (reply as i64).into())),
        Some(("arguments", typed(&call.field))),
    ];
    Value::object(fields.into_iter().flatten().chain(call.arguments.iter().flat_map(Arguments::fields)))
}

pub(super) fn read(value: Value) -> Read<Calls> {
    Fields::read(value, |fields| {
        let calls = Calls { list: fields.list("list", read_call)?, end: fields.typed("case_end")? };
        let count: Option<usize> = fields.typed("count")?;
        ensure(count == calls.end.map(|_| calls.list.len()) && calls.list.len() <= MAX_CALLS, Flaw::Malformed)?;
        Ok(calls)
    })
}

fn read_call(value: Value) -> Read<Call> {
    let moment = |value| {
        Fields::read(value, |fields| Ok(Moment { number: fields.typed("number")?, after: fields.time("after")? }))
    };
    let has_parent = value.get("parent").and_then(Value::as_str) != Some("case");
    let call = Fields::read(value, |fields| {
        Ok(Call {
            id: fields.typed("id")?,
            tool: fields.typed("tool")?,
            parent: if has_parent { Some(fields.typed("parent")?) } else { fields.take("parent").map(|_| None)? },
            start: moment(fields.take("start")?)?,
            end: fields.optional("end").map(moment).transpose()?,
            reply: fields.typed("reply")?,
            field: fields.typed("arguments")?,
            arguments: fields.optional("args").map(|args| Arguments { args, kwargs: fields.optional("kwargs") }),
        })
    })?;
    ensure(call.arguments.is_some() == matches!(call.field, Field::Available | Field::Redacted), Flaw::Malformed)?;
    Ok(call)
}

/// A live run passes here too.
pub(super) fn audit(question: &Question, observation: &Observation) -> Result<(), Flaw> {
    let (Some(script), Some(exchange), Some(calls)) = (&question.script, &observation.exchange, &observation.calls)
    else {
        let needs_calls = question.script.is_some() && observation.exchange.is_some();
        return ensure(!needs_calls && observation.calls.is_none(), Flaw::Malformed);
    };
    ensure(calls.end.is_some() == observation.result.is_ok(), Flaw::Malformed)?;
    let of_case = question.input.tools();
    let mut earlier = HashMap::<u64, (&Call, Option<BTreeSet<String>>)>::new();
    for call in &calls.list {
        let is_handed_out = match call.parent.map(|parent| earlier.get_mut(&parent)) {
            None => of_case.contains(&call.tool),
            Some(None) => false,
            Some(Some((parent, held))) => {
                let in_reply =
                    || script.reply(parent).and_then(|reply| reply.value()).map(tools_in).unwrap_or_default();
                held.get_or_insert_with(in_reply).contains(&call.tool)
                    && parent.end.is_some_and(|end| end.number < call.start.number)
            }
        };
        ensure(is_handed_out, Flaw::ForeignParent)?;
        ensure(earlier.insert(call.id, (call, None)).is_none(), Flaw::RepeatedCall)?;
        ensure(script.reply(call).is_some() || (call.reply.is_none() && call.end.is_none()), Flaw::Malformed)?;
        ensure(call.end.is_none_or(|end| end.number > call.start.number), Flaw::Reordered)?;
    }
    let mut moments: Vec<_> = calls.list.iter().flat_map(|call| [call.start].into_iter().chain(call.end)).collect();
    moments.sort_by_key(|moment| moment.number);
    ensure(calls.end.is_none_or(|end| moments.iter().all(|moment| moment.number < end)), Flaw::LateCall)?;
    let numbers = moments.iter().map(|moment| moment.number).chain(calls.end);
    ensure(numbers.zip(1..).all(|(number, place)| number == place), Flaw::Reordered)?;
    ensure(calls.list.is_sorted_by_key(|call| call.start.number), Flaw::Reordered)?;
    let times = moments.iter().map(|moment| moment.after);
    let length: Duration = exchange.ended.saturating_sub(exchange.sent);
    ensure(times.chain([length]).is_sorted(), Flaw::ImpossibleTime)
}
