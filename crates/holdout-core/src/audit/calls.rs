//! Checks that the host could have seen the tool calls of one case as they are told.

use std::collections::{BTreeSet, HashMap};

use holdout_protocol::answer::{Exchange, Observation};
use holdout_protocol::question::Question;
use holdout_protocol::tools::{Call, Calls, Moment, ToolScript, tools_in};

use crate::evidence::EvidenceFlaw;

type Audited = Result<(), EvidenceFlaw>;

/// Audits the calls of an observation. It must have a list of calls exactly if its question has
/// tools and was sent.
pub(super) fn audit_calls(question: &Question, observation: &Observation) -> Audited {
    let (Some(script), Some(exchange)) = (&question.script, &observation.exchange) else {
        return match observation.calls {
            Some(_) => Err(EvidenceFlaw::Malformed),
            None => Ok(()),
        };
    };
    let Some(calls) = &observation.calls else {
        return Err(EvidenceFlaw::Malformed);
    };
    // The list of calls has an end exactly if the case has an answer.
    if calls.end.is_some() != observation.result.is_ok() {
        return Err(EvidenceFlaw::Malformed);
    }
    check_each_call(question, script, calls)?;
    check_moments(calls, exchange)
}

/// Each call must use a tool that it had been handed, have an identity of its own, and end only
/// after it has started and with a reply of the script.
fn check_each_call(question: &Question, script: &ToolScript, calls: &Calls) -> Audited {
    let tools_of_case = question.input.tools();
    let mut earlier = HashMap::<u64, EarlierCall<'_>>::new();
    for call in &calls.list {
        let is_handed_out = match call.parent {
            None => tools_of_case.contains(&call.tool),
            Some(parent) => earlier
                .get_mut(&parent)
                .is_some_and(|parent| parent.has_handed_out(call, script)),
        };
        if !is_handed_out {
            return Err(EvidenceFlaw::ForeignParent);
        }
        let entry = EarlierCall { call, tools: None };
        if earlier.insert(call.id, entry).is_some() {
            return Err(EvidenceFlaw::RepeatedCall);
        }
        let claims_reply = call.reply.is_some() || call.end.is_some();
        if claims_reply && script.reply(call).is_none() {
            return Err(EvidenceFlaw::Malformed);
        }
        if call.end.is_some_and(|end| end.number <= call.start.number) {
            return Err(EvidenceFlaw::Reordered);
        }
    }
    Ok(())
}

/// The host numbers each start and end of a call from 1 with no gap, and the case's own end last.
/// Their times must follow those numbers, and lie within the case.
fn check_moments(calls: &Calls, exchange: &Exchange) -> Audited {
    let mut moments = Vec::<Moment>::new();
    for call in &calls.list {
        moments.push(call.start);
        moments.extend(call.end);
    }
    moments.sort_by_key(|moment| moment.number);

    if let Some(case_end) = calls.end
        && moments.iter().any(|moment| moment.number >= case_end)
    {
        return Err(EvidenceFlaw::LateCall);
    }
    let numbers = moments.iter().map(|moment| moment.number).chain(calls.end);
    if numbers.zip(1..).any(|(number, place)| number != place) {
        return Err(EvidenceFlaw::Reordered);
    }
    if !calls.list.is_sorted_by_key(|call| call.start.number) {
        return Err(EvidenceFlaw::Reordered);
    }
    let times = moments.iter().map(|moment| moment.after);
    let length_of_case = exchange.ended.saturating_sub(exchange.sent);
    if !times.chain([length_of_case]).is_sorted() {
        return Err(EvidenceFlaw::ImpossibleTime);
    }
    Ok(())
}

/// A call that later calls may name as their parent.
struct EarlierCall<'a> {
    call: &'a Call,
    /// The tools in its reply, which are looked for only once and only if they are needed.
    tools: Option<BTreeSet<String>>,
}

impl EarlierCall<'_> {
    /// Tells whether this call's reply held the tool of `child`, and came before `child` started.
    fn has_handed_out(&mut self, child: &Call, script: &ToolScript) -> bool {
        let tools = self.tools.get_or_insert_with(|| {
            let value = script.reply(self.call).and_then(|reply| reply.value());
            value.map(tools_in).unwrap_or_default()
        });
        let ended_before = |end: Moment| end.number < child.start.number;
        tools.contains(&child.tool) && self.call.end.is_some_and(ended_before)
    }
}
