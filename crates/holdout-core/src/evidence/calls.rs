//! A case's calls as a record has them, and whether a run could have seen them so.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use holdout_protocol::answer::{Availability, NoAnswer, Observation};
use holdout_protocol::question::{Arguments, Question};
use holdout_protocol::tools::{Call, Calls, MAX_CALLS, Moment, tools_in};
use holdout_protocol::value::{Secrets, Value};
use serde::Serialize;

use super::EvidenceStatus;
use super::audit::{EvidenceFlaw, ensure};
use super::fields::{Fields, Read, micros, typed};

/// How far the host saw each thing that a case with tools might be asked about.
#[derive(Serialize)]
struct Boundaries {
    answer: EvidenceStatus,
    tool_calls: EvidenceStatus,
    /// Those of the candidate to its own functions.
    inner_calls: EvidenceStatus,
    use_of_replies: EvidenceStatus,
}

pub(super) fn boundaries(observation: &Observation) -> Value {
    let seen = match observation.result {
        Ok(_) => EvidenceStatus::Complete,
        Err(NoAnswer::Breach(_)) => EvidenceStatus::Invalid,
        Err(_) => EvidenceStatus::Incomplete,
    };
    let unseen = EvidenceStatus::Unsupported;
    typed(&Boundaries {
        answer: seen,
        tool_calls: seen,
        inner_calls: unseen,
        use_of_replies: unseen,
    })
}

/// The case's own call has the line's nonce as its identity, and starts at 0.
pub(super) fn written(calls: &Calls, secrets: &Secrets) -> Value {
    let known = calls.end.map(|end| {
        [
            ("count", typed(&calls.list.len())),
            ("case_end", typed(&end)),
        ]
    });
    let list = calls
        .list
        .iter()
        .map(|call| written_call(&call.redacted(secrets)))
        .collect();
    Value::object(known.into_iter().flatten().chain([("list", list)]))
}

/// For a record that has little room left.
pub(super) fn omit_arguments(calls: &mut Value) {
    let list = calls
        .as_object()
        .and_then(|fields| fields.len().checked_sub(1));
    let Some(Value::List(list)) = list.and_then(|last| calls.child_mut(last)) else {
        return;
    };
    for call in list.iter_mut().filter(|call| call.get("args").is_some()) {
        let fields = call.as_object().unwrap_or_default().iter().cloned();
        let kept = fields
            .filter(|(key, _)| !matches!(key.as_str(), Some("args" | "kwargs" | "arguments")));
        *call = Value::Object(
            kept.chain([("arguments".into(), typed(&Availability::Omitted))])
                .collect(),
        );
    }
}

fn written_call(call: &Call) -> Value {
    let moment = |moment: Moment| {
        Value::object([
            ("number", typed(&moment.number)),
            ("after", micros(moment.after)),
        ])
    };
    let fields = [
        Some(("id", (call.id as i64).into())),
        Some(("tool", call.tool.as_str().into())),
        Some((
            "parent",
            call.parent
                .map_or("case".into(), |parent| (parent as i64).into()),
        )),
        Some(("start", moment(call.start))),
        call.end.map(|end| ("end", moment(end))),
        call.reply.map(|reply| ("reply", (reply as i64).into())),
        Some(("arguments", typed(&call.field))),
    ];
    Value::object(
        fields
            .into_iter()
            .flatten()
            .chain(call.arguments.iter().flat_map(Arguments::fields)),
    )
}

pub(super) fn read(value: Value) -> Read<Calls> {
    Fields::read(value, |fields| {
        let calls = Calls {
            list: fields.list("list", read_call)?,
            end: fields.typed("case_end")?,
        };
        let count: Option<usize> = fields.typed("count")?;
        ensure(
            count == calls.end.map(|_| calls.list.len()) && calls.list.len() <= MAX_CALLS,
            EvidenceFlaw::Malformed,
        )?;
        Ok(calls)
    })
}

fn read_call(value: Value) -> Read<Call> {
    let moment = |value| {
        Fields::read(value, |fields| {
            Ok(Moment {
                number: fields.typed("number")?,
                after: fields.time("after")?,
            })
        })
    };
    let has_parent = value.get("parent").and_then(Value::as_str) != Some("case");
    let call = Fields::read(value, |fields| {
        Ok(Call {
            id: fields.typed("id")?,
            tool: fields.typed("tool")?,
            parent: if has_parent {
                Some(fields.typed("parent")?)
            } else {
                fields.take("parent").map(|_| None)?
            },
            start: moment(fields.take("start")?)?,
            end: fields.optional("end").map(moment).transpose()?,
            reply: fields.typed("reply")?,
            field: fields.typed("arguments")?,
            arguments: fields.optional("args").map(|args| Arguments {
                args,
                kwargs: fields.optional("kwargs"),
            }),
        })
    })?;
    ensure(
        call.arguments.is_some()
            == matches!(call.field, Availability::Available | Availability::Redacted),
        EvidenceFlaw::Malformed,
    )?;
    Ok(call)
}

/// A live run passes here too.
pub(super) fn audit(question: &Question, observation: &Observation) -> Result<(), EvidenceFlaw> {
    let (Some(script), Some(exchange), Some(calls)) =
        (&question.script, &observation.exchange, &observation.calls)
    else {
        let needs_calls = question.script.is_some() && observation.exchange.is_some();
        return ensure(
            !needs_calls && observation.calls.is_none(),
            EvidenceFlaw::Malformed,
        );
    };
    ensure(
        calls.end.is_some() == observation.result.is_ok(),
        EvidenceFlaw::Malformed,
    )?;
    let of_case = question.input.tools();
    let mut earlier = HashMap::<u64, (&Call, Option<BTreeSet<String>>)>::new();
    for call in &calls.list {
        let is_handed_out = match call.parent.map(|parent| earlier.get_mut(&parent)) {
            None => of_case.contains(&call.tool),
            Some(None) => false,
            Some(Some((parent, held))) => {
                let in_reply = || {
                    script
                        .reply(parent)
                        .and_then(|reply| reply.value())
                        .map(tools_in)
                        .unwrap_or_default()
                };
                held.get_or_insert_with(in_reply).contains(&call.tool)
                    && parent.end.is_some_and(|end| end.number < call.start.number)
            }
        };
        ensure(is_handed_out, EvidenceFlaw::ForeignParent)?;
        ensure(
            earlier.insert(call.id, (call, None)).is_none(),
            EvidenceFlaw::RepeatedCall,
        )?;
        ensure(
            script.reply(call).is_some() || (call.reply.is_none() && call.end.is_none()),
            EvidenceFlaw::Malformed,
        )?;
        ensure(
            call.end.is_none_or(|end| end.number > call.start.number),
            EvidenceFlaw::Reordered,
        )?;
    }
    let mut moments: Vec<_> = calls
        .list
        .iter()
        .flat_map(|call| [call.start].into_iter().chain(call.end))
        .collect();
    moments.sort_by_key(|moment| moment.number);
    ensure(
        calls
            .end
            .is_none_or(|end| moments.iter().all(|moment| moment.number < end)),
        EvidenceFlaw::LateCall,
    )?;
    let numbers = moments.iter().map(|moment| moment.number).chain(calls.end);
    ensure(
        numbers.zip(1..).all(|(number, place)| number == place),
        EvidenceFlaw::Reordered,
    )?;
    ensure(
        calls.list.is_sorted_by_key(|call| call.start.number),
        EvidenceFlaw::Reordered,
    )?;
    let times = moments.iter().map(|moment| moment.after);
    let length: Duration = exchange.ended.saturating_sub(exchange.sent);
    ensure(
        times.chain([length]).is_sorted(),
        EvidenceFlaw::ImpossibleTime,
    )
}
