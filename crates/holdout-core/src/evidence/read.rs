//! Reads a record's lines back into events. Whether they make a run is for the audit to say.

use std::io::Write as _;
use std::time::Duration;

use holdout_protocol::digest::{Digest, Hasher, is_commit_id};
use holdout_protocol::error::RunError;
use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::audit::{EvidenceFlaw, ensure};
use super::fields::{Fields, Read};
use super::recorded::Recorded;
use super::write::{Ending, Header};
use super::{Binding, Event, Gaps, Log, Role, VERSION, forms};
use crate::cases::CaseId;
use crate::plan::Plan;

/// A record has no line deeper than an answer that a worker may send, inside an event.
const DEPTH: usize = 4 * VALUE_DEPTH + 8;
/// No run lasts as long.
const LONGEST_RUN: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub struct Reader<'a> {
    plan: &'a Plan,
    /// The digest of the lines so far, as they were written.
    hasher: Hasher,
    started: Duration,
    pub header: Header,
}

#[expect(
    clippy::large_enum_variant,
    reason = "nearly every line is an event, and none is stored"
)]
pub enum Line {
    Event(Event, Recorded),
    /// With whether the lines before it have the digest that it states.
    End(Ending, bool),
}

impl<'a> Reader<'a> {
    pub fn new(plan: &'a Plan, first_line: &[u8]) -> Result<Self, EvidenceFlaw> {
        let mut hasher = Hasher::default();
        let (header, started) = Fields::read(parse(first_line, &mut hasher)?, |fields| {
            ensure(
                fields.typed::<i64>("holdout_evidence")? == VERSION,
                EvidenceFlaw::UnknownVersion,
            )?;
            Ok((fields.typed::<Header>("run")?, fields.time("at")?))
        })?;
        ensure(
            header.plan == plan.digest().to_string(),
            EvidenceFlaw::OtherPlan,
        )?;
        Ok(Self {
            plan,
            hasher,
            started,
            header,
        })
    }

    /// Also gives the line's time, and that time from the run's start.
    pub fn line(&mut self, bytes: &[u8]) -> Result<(Line, Duration, Duration), EvidenceFlaw> {
        let before = self.hasher.clone();
        Fields::read(parse(bytes, &mut self.hasher)?, |fields| {
            let at = fields.time("at")?;
            let elapsed = at
                .checked_sub(self.started)
                .filter(|&elapsed| elapsed < LONGEST_RUN)
                .ok_or(EvidenceFlaw::ImpossibleTime)?;
            let line = match fields.typed::<String>("event")?.as_str() {
                "end" => Line::End(
                    fields.typed("result")?,
                    digest(fields, "sha256")? == before.finish().0,
                ),
                name => event(name, fields, self.plan)?,
            };
            Ok((line, at, elapsed))
        })
    }
}

/// A byte order mark and CRLF are what an editor or a download adds, and change nothing.
fn parse(line: &[u8], hasher: &mut Hasher) -> Read<Value> {
    let line = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    // A cut inside `true`, an escape or a character looks to the parser like any other mistake.
    let lacks_end = line.starts_with(b"{") && !line.ends_with(b"\n");
    let line = line.trim_ascii_end();
    let _ = hasher
        .write_all(line)
        .and_then(|()| hasher.write_all(b"\n"));
    value::parse(line, DEPTH).map_err(|error| {
        if lacks_end || error.syntax == value::Syntax::Cut {
            EvidenceFlaw::Cut
        } else {
            EvidenceFlaw::Malformed
        }
    })
}

fn event(name: &str, fields: &mut Fields, plan: &Plan) -> Read<Line> {
    let mut recorded = Recorded::NOTHING;
    let mut read_observation = |fields: &mut Fields| -> Read<_> {
        let observation;
        (observation, recorded) = forms::read_observation(fields)?;
        Ok(observation)
    };
    let event = match name {
        "bound" => Event::Bound(Binding {
            head: commit(fields.typed("head")?)?,
            tree: digest(fields, "tree")?,
            is_head: fields.typed("tree_is_head")?,
            image: fields.typed("image")?,
            base: fields.typed::<Option<_>>("base")?.map(commit).transpose()?,
        }),
        "shard" => Event::Shard(
            fields
                .typed::<String>("share")?
                .parse()
                .map_err(|_| EvidenceFlaw::Malformed)?,
        ),
        "merged" => Event::Merged {
            base: fields.typed::<Option<_>>("base")?.map(commit).transpose()?,
        },
        "proved" => Event::Proved(fields.typed("proof")?),
        "note" => Event::Note(fields.typed("text")?),
        "log" => Event::Log(Log {
            title: fields.typed("title")?,
            text: forms::read_text(fields.take("output")?)?,
        }),
        "supplied" => Event::ReferenceAnswered(forms::read_reference_answers(fields, plan)?),
        "gaps" => Event::Gaps(Gaps {
            first: forms::read_id(fields, plan)?,
            replaced: fields.typed("replaced")?,
            partly_answered: fields.typed("partly_answered")?,
        }),
        "rechecked" => Event::Rechecked {
            cases: fields.list("cases", |id| {
                id.as_str()
                    .and_then(|id| CaseId::parse(id, plan))
                    .ok_or(EvidenceFlaw::ForeignCase)
            })?,
            finding: fields.typed("finding")?,
        },
        "shrunk" => Event::Shrunk {
            reference_answers: forms::read_reference_answers(fields, plan)?,
            observation: read_observation(fields)?,
        },
        "case" | "base_case" => Event::Asked {
            role: if name == "case" {
                Role::Candidate
            } else {
                Role::Base
            },
            id: forms::read_id(fields, plan)?,
            taken: fields.time("taken")?,
            observation: read_observation(fields)?,
        },
        "heard" => Event::JudgeResponded {
            id: forms::read_id(fields, plan)?,
            round: fields.typed("round")?,
            salt: fields.typed("nonce")?,
            response: fields.typed("hearing")?,
        },
        "failed" => Event::Failed(RunError {
            reason: fields.typed("reason")?,
            cause: fields.typed("cause")?,
            advice: fields.typed("advice")?,
        }),
        "build_failed" => Event::BuildFailed,
        "load_failed" => Event::LoadFailed,
        "budget_spent" => Event::BudgetSpent,
        "stopped_early" => Event::StoppedEarly,
        "base_compared" => Event::BaseCompared,
        "source_unchanged" => Event::SourceUnchanged,
        "cleaned_up" => Event::CleanedUp,
        _ => return Err(EvidenceFlaw::UnknownKey),
    };
    Ok(Line::Event(event, recorded))
}

fn digest(fields: &mut Fields, key: &str) -> Read<Digest> {
    Digest::from_hex(&fields.typed::<String>(key)?).ok_or(EvidenceFlaw::Malformed)
}

fn commit(id: String) -> Read<String> {
    ensure(is_commit_id(&id), EvidenceFlaw::Malformed).map(|()| id)
}
