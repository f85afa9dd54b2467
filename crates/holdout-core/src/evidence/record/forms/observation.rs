//! All that the host saw of one case, as a record has it. It is redacted, and says so.

use holdout_protocol::answer::{Availability, Exchange, NoAnswer, Observation};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{Secrets, Value};
use serde::{Deserialize, Serialize};

use super::answer::{answer, read_answer};
use super::calls::{calls, read_calls};
use super::content::{read_text, text};
use crate::evidence::flaw::{EvidenceFlaw, EvidenceStatus};
use crate::evidence::record::fields::{Fields, Read, Written, micros, typed};
use crate::evidence::record::recorded::Recorded;

/// How much a line has of the two things that a container says about a case.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Kept {
    pub(crate) answer: Availability,
    pub(crate) output: Availability,
}

/// Gives the fields of an observation, and how much of it they hold.
pub(crate) fn observation(seen: &Observation, secrets: &Secrets) -> (Written, Kept) {
    let mut kept = Kept {
        answer: Availability::Available,
        output: Availability::Available,
    };
    let is_hidden = seen.visibility == Visibility::Hidden;
    let mut fields = vec![("hidden", Value::Bool(is_hidden))];
    if let Some(exchange) = &seen.exchange {
        fields.push(("nonce", exchange.nonce.as_str().into()));
        fields.push(("sent", micros(exchange.sent)));
        fields.push(("ended", micros(exchange.ended)));
    }

    match &seen.result {
        Err(no_answer) => {
            kept.answer = Availability::Unsupported;
            fields.push(("lapse", typed(no_answer)));
        }
        // This arm only saves work, as redacting no secrets changes nothing.
        Ok(given) if secrets.is_empty() => fields.push(("answer", answer(given))),
        Ok(given) => {
            let redacted = answer(&given.redacted(secrets));
            if redacted != answer(given) {
                kept.answer = Availability::Redacted;
            }
            fields.push(("answer", redacted));
        }
    }

    if let Some(made) = &seen.calls {
        fields.push(("boundaries", boundaries(seen)));
        fields.push(("calls", calls(made, secrets)));
    }
    if let Some(made) = &seen.other_calls {
        fields.push(("other_calls", calls(made, secrets)));
    }

    let output = secrets.text(&seen.output);
    if output != seen.output {
        kept.output = Availability::Redacted;
    }
    if output != ForeignText::default() {
        fields.push(("output", text(&output)));
    }
    (fields, kept)
}

/// Reads an observation, and what its line says of how the run judged it.
pub(crate) fn read_observation(fields: &mut Fields) -> Read<(Observation, Recorded)> {
    let nonce: Option<String> = fields.typed("nonce")?;
    let outcomes: Option<_> = fields.typed("assertions")?;
    let mut exchange = None;
    if let Some(nonce) = nonce {
        let sent = fields.time("sent")?;
        let ended = fields.time("ended")?;
        exchange = Some(Exchange { nonce, sent, ended });
    }
    let visibility = if fields.typed("hidden")? {
        Visibility::Hidden
    } else {
        Visibility::Public
    };
    let result = match fields.optional("answer") {
        Some(answer) => Ok(read_answer(answer)?),
        None => Err(fields.typed("lapse")?),
    };
    let observation = Observation {
        exchange,
        visibility,
        result,
        output: fields.if_present("output", read_text)?.unwrap_or_default(),
        calls: fields.if_present("calls", read_calls)?,
        other_calls: fields.if_present("other_calls", read_calls)?,
    };
    let recorded = match fields.typed::<Option<Kept>>("fields")? {
        Some(kept) => Recorded {
            answer: kept.answer,
            outcomes: outcomes.unwrap_or_default(),
        },
        None => Recorded::NOTHING,
    };
    check_boundaries(fields.optional("boundaries"), &observation)?;
    Ok((observation, recorded))
}

/// How far the host saw each thing that a case with tools might be asked about.
#[derive(Serialize)]
struct Boundaries {
    answer: EvidenceStatus,
    tool_calls: EvidenceStatus,
    /// The calls that the candidate makes to its own functions.
    inner_calls: EvidenceStatus,
    use_of_replies: EvidenceStatus,
}

fn boundaries(observation: &Observation) -> Value {
    let seen = match observation.result {
        Ok(_) => EvidenceStatus::Complete,
        Err(NoAnswer::Breach(_)) => EvidenceStatus::Invalid,
        Err(_) => EvidenceStatus::Incomplete,
    };
    typed(&Boundaries {
        answer: seen,
        tool_calls: seen,
        inner_calls: EvidenceStatus::Unsupported,
        use_of_replies: EvidenceStatus::Unsupported,
    })
}

/// Refuses boundaries that do not follow from the observation. Their keys may be in any order.
fn check_boundaries(stated: Option<Value>, observation: &Observation) -> Read<()> {
    let unordered = |value: Value| serde_json::from_str::<serde_json::Value>(&value.to_json()).ok();
    let has_calls = observation.calls.is_some();
    let due = has_calls.then(|| boundaries(observation));
    if stated.map(unordered) != due.map(unordered) {
        return Err(EvidenceFlaw::Malformed);
    }
    Ok(())
}
