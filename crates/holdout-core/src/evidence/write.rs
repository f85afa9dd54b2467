//! The one builder of records: a header, a line for each event, and an ending with the digest of all before it.

use std::collections::BTreeMap;
use std::io;
use std::io::Write;
use std::time::Duration;

use holdout_protocol::answer::{Answer, Assertion, AssertionOutcome, Availability};
use holdout_protocol::digest::{Digest, Hasher};
use holdout_protocol::value::{Secrets, Value};
use serde::{Deserialize, Serialize};

use super::fields::{micros, typed};
use super::forms::{Kept, Written};
use super::{Event, EvidenceStatus, Role, VERSION, calls, forms};

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The plan's pin.
    pub plan: String,
    pub tool_version: String,
    pub tool_sha256: String,
    pub workers_sha256: String,
    /// In RFC 3339.
    pub started: String,
}

/// What the run itself made of its events. A reader decides again.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    pub status: EvidenceStatus,
    pub verdict: String,
    pub planned: usize,
    /// Absent where the run did not get as far as its cases, or broke off in them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub completed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<usize>,
}

/// An event's line, made before its answer is compared and dropped.
pub struct Unwritten {
    fields: Written,
    /// For a line that has an observation.
    kept: Option<Kept>,
}

type Outcomes = BTreeMap<Assertion, AssertionOutcome>;

pub struct Writer<W> {
    out: W,
    hasher: Hasher,
    written: u64,
    limit: u64,
}

impl Unwritten {
    /// `None` for an event that is only for the progress bar, or for `holdout verify`, which keeps no record.
    pub fn of(event: &Event, secrets: &Secrets) -> Option<Self> {
        let mut kept = None;
        let mut observed = |observation| {
            let (fields, how_much) = forms::observation(observation, secrets);
            kept = Some(how_much);
            fields
        };
        let (name, fields): (&str, Written) = match event {
            Event::Stage(_) | Event::SuiteExited(_) => return None,
            Event::Bound(binding) => {
                let known = [
                    ("head", &binding.head),
                    ("tree", &binding.tree.to_string()),
                    ("image", &binding.image),
                ]
                .map(|(key, text)| (key, text.as_str().into()));
                let base = binding.base.as_deref().map(|base| ("base", base.into()));
                let is_head = binding
                    .is_head
                    .map(|is_head| ("tree_is_head", Value::Bool(is_head)));
                (
                    "bound",
                    known.into_iter().chain(base).chain(is_head).collect(),
                )
            }
            Event::Shard(share) => ("shard", vec![("share", share.to_string().into())]),
            Event::Merged { base } => (
                "merged",
                base.iter()
                    .map(|base| ("base", base.as_str().into()))
                    .collect(),
            ),
            Event::Proved(proof) => ("proved", vec![("proof", typed(proof))]),
            Event::Note(note) => ("note", vec![("text", note.as_str().into())]),
            Event::Log(log) => (
                "log",
                vec![
                    ("title", log.title.as_str().into()),
                    ("output", forms::text(&log.text)),
                ],
            ),
            Event::ReferenceAnswered(reference_answers) => (
                "supplied",
                forms::reference_answers(reference_answers, secrets),
            ),
            Event::Gaps(gaps) => {
                let counts = [
                    ("replaced", typed(&gaps.replaced)),
                    ("partly_answered", typed(&gaps.partly_answered)),
                ];
                (
                    "gaps",
                    [("case", gaps.first.to_string().into())]
                        .into_iter()
                        .chain(counts)
                        .collect(),
                )
            }
            Event::Rechecked { cases, finding } => {
                let cases = cases.iter().map(|id| id.to_string().into()).collect();
                (
                    "rechecked",
                    vec![("cases", cases), ("finding", typed(finding))],
                )
            }
            Event::Shrunk {
                reference_answers,
                observation,
            } => (
                "shrunk",
                [
                    forms::reference_answers(reference_answers, secrets),
                    observed(observation),
                ]
                .concat(),
            ),
            Event::Asked {
                role,
                id,
                taken,
                observation,
            } => {
                let own = [("case", id.to_string().into()), ("taken", micros(*taken))];
                let name = if *role == Role::Base {
                    "base_case"
                } else {
                    "case"
                };
                (name, own.into_iter().chain(observed(observation)).collect())
            }
            Event::JudgeResponded {
                id,
                round,
                salt,
                response,
            } => {
                let place = [("case", id.to_string().into()), ("round", typed(round))];
                (
                    "heard",
                    place
                        .into_iter()
                        .chain([
                            ("nonce", salt.as_str().into()),
                            ("hearing", typed(response)),
                        ])
                        .collect(),
                )
            }
            Event::Failed(error) => {
                let words = [
                    ("cause", error.cause.as_str().into()),
                    ("advice", error.advice.as_str().into()),
                ];
                (
                    "failed",
                    [("reason", typed(&error.reason))]
                        .into_iter()
                        .chain(words)
                        .collect(),
                )
            }
            Event::BuildFailed => ("build_failed", Vec::new()),
            Event::LoadFailed => ("load_failed", Vec::new()),
            Event::BudgetSpent => ("budget_spent", Vec::new()),
            Event::StoppedEarly => ("stopped_early", Vec::new()),
            Event::BaseCompared => ("base_compared", Vec::new()),
            Event::SourceUnchanged => ("source_unchanged", Vec::new()),
            Event::CleanedUp => ("cleaned_up", Vec::new()),
        };
        Some(Self {
            fields: [("event", name.into())].into_iter().chain(fields).collect(),
            kept,
        })
    }

    fn omit_output(&mut self) {
        if let Some(kept) = &mut self.kept {
            self.fields.retain(|(key, _)| *key != "output");
            kept.output = Availability::Omitted;
        }
    }

    /// Only notes that an answer was wrong, and leaves out the arguments of a case that did not pass.
    fn omit_failures(&mut self, outcomes: &Outcomes) {
        for (key, value) in &mut self.fields {
            match (*key, outcomes.get(&Assertion::Answer), &mut self.kept) {
                ("answer", Some(&AssertionOutcome::Failed(wrong)), Some(kept)) => {
                    (*value, kept.answer) = (
                        forms::answer(&Answer::Dropped(wrong)),
                        Availability::Omitted,
                    );
                }
                ("calls" | "other_calls", ..) if !all_held(outcomes) => {
                    calls::omit_arguments(value)
                }
                _ => {}
            }
        }
    }

    fn line(&self, outcomes: Option<&Outcomes>, at: Duration) -> String {
        let notes = [
            self.kept.map(|kept| ("fields", typed(&kept))),
            outcomes.map(|all| ("assertions", typed(all))),
        ];
        line(
            self.fields
                .iter()
                .cloned()
                .chain(notes.into_iter().flatten())
                .collect(),
            at,
        )
    }
}

impl<W: Write> Writer<W> {
    /// The record will have at most `limit` bytes.
    pub fn new(out: W, limit: u64, header: &Header, at: Duration) -> io::Result<Self> {
        let mut writer = Self {
            out,
            hasher: Hasher::default(),
            written: 0,
            limit,
        };
        writer.put(&line(
            vec![("holdout_evidence", VERSION.into()), ("run", typed(header))],
            at,
        ))?;
        Ok(writer)
    }

    /// `outcomes` are a case's. Past half of the limit what failed is only noted, so that what a candidate sends
    /// cannot crowd out the rest. What passed is always kept: it is what a green rests on.
    pub fn event(
        &mut self,
        mut event: Unwritten,
        outcomes: Option<&Outcomes>,
        at: Duration,
    ) -> io::Result<()> {
        if outcomes.is_some_and(all_held) {
            event.omit_output();
        }
        let whole = event.line(outcomes, at);
        if self.written + whole.len() as u64 <= self.limit / 2 {
            return self.put(&whole);
        }
        if event.fields[0].1.as_str() == Some("shrunk") {
            return Ok(());
        }
        event.omit_output();
        outcomes
            .into_iter()
            .for_each(|outcomes| event.omit_failures(outcomes));
        self.put(&event.line(outcomes, at))
    }

    /// For a line of a shard's record, which keeps its notes on what is redacted or omitted.
    pub fn copy(&mut self, line: &[u8]) -> io::Result<()> {
        self.put(&String::from_utf8_lossy(line))
    }

    /// Gives the stream, the number of bytes, and the digest that the ending states.
    pub fn end(mut self, ending: &Ending, at: Duration) -> io::Result<(W, u64, Digest)> {
        let (digest, _) = std::mem::take(&mut self.hasher).finish();
        self.put(&line(
            vec![
                ("event", "end".into()),
                ("result", typed(ending)),
                ("sha256", digest.to_string().into()),
            ],
            at,
        ))?;
        Ok((self.out, self.written, digest))
    }

    fn put(&mut self, line: &str) -> io::Result<()> {
        self.written += line.len() as u64;
        if self.written > self.limit {
            return Err(io::Error::other(format!(
                "it would pass its limit of {} MiB",
                self.limit >> 20
            )));
        }
        self.hasher.write_all(line.as_bytes())?;
        self.out.write_all(line.as_bytes())
    }
}

fn line(mut fields: Written, at: Duration) -> String {
    fields.insert(1, ("at", micros(at)));
    Value::object(fields).to_json() + "\n"
}

fn all_held(outcomes: &Outcomes) -> bool {
    outcomes
        .values()
        .all(|&outcome| outcome == AssertionOutcome::Held)
}
