//! Reads a record's lines back into events. Whether they make a run is for the audit to say.

use std::io::Write as _;
use std::time::Duration;

use holdout_protocol::digest::{Digest, Hasher, is_commit_id};
use holdout_protocol::error::RunError;
use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::split::TestResult;
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::envelope::{Ending, Header, VERSION};
use super::fields::{Fields, Read};
use super::forms;
use super::recorded::Recorded;
use crate::cases::CaseId;
use crate::evidence::event::{Binding, Event, Gaps, Log, Role, TestEvent};
use crate::evidence::flaw::EvidenceFlaw;
use crate::plan::Plan;

/// The deepest line is an event around the deepest answer that a worker may send.
const DEPTH: usize = 4 * VALUE_DEPTH + 8;
/// No run lasts this long, so a later time cannot be true.
const LONGEST_RUN: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Reader<'a> {
    plan: &'a Plan,
    /// The digest of the lines so far, as they were written.
    hasher: Hasher,
    /// The time of the header, by the host's clock.
    started: Duration,
    pub header: Header,
}

#[expect(
    clippy::large_enum_variant,
    reason = "nearly every line is an event, and none is stored"
)]
pub enum Line {
    Event(Event, Recorded),
    /// The ending, and whether the lines before it have the digest that it states.
    End(Ending, bool),
}

impl<'a> Reader<'a> {
    /// Reads the header, and refuses a record of another version or of another plan.
    pub fn new(plan: &'a Plan, first_line: &[u8]) -> Result<Self, EvidenceFlaw> {
        let mut hasher = Hasher::default();
        let object = hash_and_parse(first_line, &mut hasher)?;
        let reader = Fields::read(object, |fields| {
            if fields.typed::<i64>("holdout_evidence")? != VERSION {
                return Err(EvidenceFlaw::UnknownVersion);
            }
            Ok(Self {
                plan,
                hasher,
                header: fields.typed("run")?,
                started: fields.time("at")?,
            })
        })?;
        let header = &reader.header;
        if header.plan != plan.digest().to_string()
            || header.earlier_trees() != plan.earlier_trees()
        {
            return Err(EvidenceFlaw::OtherPlan);
        }
        Ok(reader)
    }

    /// Reads the next line. Gives it with its time by the host's clock, and with how long the run
    /// had lasted by then.
    pub fn line(&mut self, bytes: &[u8]) -> Result<(Line, Duration, Duration), EvidenceFlaw> {
        let earlier_lines = self.hasher.clone();
        let object = hash_and_parse(bytes, &mut self.hasher)?;
        Fields::read(object, |fields| {
            let at = fields.time("at")?;
            let elapsed = match at.checked_sub(self.started) {
                Some(elapsed) if elapsed < LONGEST_RUN => elapsed,
                _ => return Err(EvidenceFlaw::ImpossibleTime),
            };
            let name: String = fields.typed("event")?;
            let line = match name.as_str() {
                "end" => read_ending(fields, earlier_lines)?,
                "case" => read_case(Role::Candidate, fields, self.plan)?,
                "base_case" => read_case(Role::Base, fields, self.plan)?,
                "shrunk" => read_shrunk(fields, self.plan)?,
                name => {
                    let event = read_other_event(name, fields, self.plan)?;
                    Line::Event(event, Recorded::NOTHING)
                }
            };
            Ok((line, at, elapsed))
        })
    }
}

/// Gives the earlier trees that a record's first line names. The plan must be told of them before
/// it can read that record.
pub fn earlier_trees_of(first_line: &[u8]) -> Vec<Digest> {
    let header = hash_and_parse(first_line, &mut Hasher::default())
        .ok()
        .and_then(|line| serde_json::from_str::<Header>(&line.get("run")?.to_json()).ok());
    header
        .map(|header| header.earlier_trees())
        .unwrap_or_default()
}

/// Adds a line to the digest, and parses it. A byte order mark and CRLF are what an editor or a
/// download adds, so they change nothing.
fn hash_and_parse(line: &[u8], hasher: &mut Hasher) -> Read<Value> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    // A cut inside `true`, an escape or a character looks to the parser like any other mistake.
    let lacks_end = line.starts_with(b"{") && !line.ends_with(b"\n");
    let line = line.trim_ascii_end();
    // Writing to a hasher cannot fail.
    let _ = hasher.write_all(line);
    let _ = hasher.write_all(b"\n");
    match value::parse(line, DEPTH) {
        Ok(value) => Ok(value),
        Err(error) if lacks_end || error.syntax == value::Syntax::Cut => Err(EvidenceFlaw::Cut),
        Err(_) => Err(EvidenceFlaw::Malformed),
    }
}

fn read_ending(fields: &mut Fields, earlier_lines: Hasher) -> Read<Line> {
    let ending = fields.typed("result")?;
    let stated = read_digest(fields, "sha256")?;
    let (actual, _) = earlier_lines.finish();
    Ok(Line::End(ending, stated == actual))
}

fn read_case(role: Role, fields: &mut Fields, plan: &Plan) -> Read<Line> {
    let id = forms::read_id(fields, plan)?;
    let taken = fields.time("taken")?;
    let (observation, recorded) = forms::read_observation(fields)?;
    let event = Event::Asked {
        role,
        id,
        taken,
        observation,
    };
    Ok(Line::Event(event, recorded))
}

fn read_shrunk(fields: &mut Fields, plan: &Plan) -> Read<Line> {
    let reference_answers = forms::read_reference_answers(fields, plan)?;
    let (observation, recorded) = forms::read_observation(fields)?;
    let event = Event::Shrunk {
        reference_answers,
        observation,
    };
    Ok(Line::Event(event, recorded))
}

/// Reads an event that has no observation.
fn read_other_event(name: &str, fields: &mut Fields, plan: &Plan) -> Read<Event> {
    Ok(match name {
        "bound" => Event::Bound(Binding {
            head: commit_id(fields.typed("head")?)?,
            tree: read_digest(fields, "tree")?,
            is_head: fields.typed("tree_is_head")?,
            image: fields.typed("image")?,
            base: read_base(fields)?,
            approvals: fields.typed::<Option<_>>("approvals")?.unwrap_or_default(),
            packages: fields.typed("packages")?,
        }),
        "packages" => Event::Packages(fields.typed("packages")?),
        "lines_run" => Event::LinesRun(fields.typed("lines")?),
        "changes" => Event::Changes(fields.typed("changes")?),
        "answer_approved" => Event::AnswerApproved(forms::read_id(fields, plan)?),
        "shard" => {
            let share: String = fields.typed("share")?;
            Event::Shard(share.parse().map_err(|_| EvidenceFlaw::Malformed)?)
        }
        "merged" => Event::Merged {
            base: read_base(fields)?,
        },
        "proved" => Event::Proved(fields.typed("proof")?),
        "note" => Event::Note(fields.typed("text")?),
        "log" => Event::Log(read_log(fields)?),
        "test_found" | "tests_sorted" | "test" | "base_test" | "tests_log" | "tests_reviewed" => {
            Event::Tests {
                group: fields.typed("group")?,
                event: read_test_event(name, fields)?,
            }
        }
        "supplied" => Event::ReferenceAnswered(forms::read_reference_answers(fields, plan)?),
        "gaps" => Event::Gaps(Gaps {
            first: forms::read_id(fields, plan)?,
            replaced: fields.typed("replaced")?,
            partly_answered: fields.typed("partly_answered")?,
        }),
        "rechecked" => Event::Rechecked {
            cases: fields.list("cases", |id| case_id(&id, plan))?,
            finding: fields.typed("finding")?,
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
    })
}

fn read_test_event(name: &str, fields: &mut Fields) -> Read<TestEvent> {
    let role = match name {
        "test_found" => return Ok(TestEvent::Found(fields.typed("test")?)),
        "tests_sorted" => {
            let fails_control = fields.typed("fails_control")?;
            return Ok(TestEvent::SortingEnded { fails_control });
        }
        "tests_log" => return Ok(TestEvent::Log(read_log(fields)?)),
        "tests_reviewed" => return Ok(TestEvent::Reviewed(fields.typed("review")?)),
        "base_test" => Role::Base,
        _ => Role::Candidate,
    };
    Ok(TestEvent::Ran {
        role,
        way: fields.typed("way")?,
        id: fields.typed("id")?,
        result: TestResult {
            outcome: fields.typed("outcome")?,
            reason: fields.typed("reason")?,
            text: forms::read_text(fields.take("output")?)?,
            line: fields.typed("line")?,
        },
    })
}

fn read_log(fields: &mut Fields) -> Read<Log> {
    Ok(Log {
        title: fields.typed("title")?,
        text: forms::read_text(fields.take("output")?)?,
    })
}

fn read_digest(fields: &mut Fields, key: &str) -> Read<Digest> {
    let hex: String = fields.typed(key)?;
    Digest::from_hex(&hex).ok_or(EvidenceFlaw::Malformed)
}

fn read_base(fields: &mut Fields) -> Read<Option<String>> {
    let base: Option<String> = fields.typed("base")?;
    base.map(commit_id).transpose()
}

fn commit_id(id: String) -> Read<String> {
    if !is_commit_id(&id) {
        return Err(EvidenceFlaw::Malformed);
    }
    Ok(id)
}

fn case_id(id: &Value, plan: &Plan) -> Read<CaseId> {
    let text = id.as_str().ok_or(EvidenceFlaw::ForeignCase)?;
    CaseId::parse(text, plan).ok_or(EvidenceFlaw::ForeignCase)
}
