//! The one builder of records: a header, a line for each event, and an ending with the digest of all before it.

use std::io::{self, Write};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::fields::{micros, typed};
use super::forms::{self, Written};
use super::{Event, Role, Standing, VERSION};
use crate::digest::{Digest, Hasher};
use crate::question::{Answer, Wrong};
use crate::value::Value;

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Header {
    /// The plan's pin.
    pub(crate) plan: String,
    pub(crate) tool_version: String,
    pub(crate) tool_sha256: String,
    pub(crate) workers_sha256: String,
    /// In RFC 3339.
    pub(crate) started: String,
}

/// What the run itself made of its events. A reader decides again.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ending {
    pub(crate) status: Standing,
    pub(crate) verdict: String,
    pub(crate) planned: usize,
    /// Absent where the run did not get as far as its cases, or broke off in them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) completed: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) passed: Option<usize>,
}

/// An event's line, made before its answer is compared and dropped.
pub(crate) struct Unwritten(Written);

pub(crate) struct Writer<W> {
    out: W,
    hasher: Hasher,
    written: u64,
    limit: u64,
}

impl Unwritten {
    /// `None` for an event that is only for the progress bar, or for `holdout verify`, which keeps no record.
    pub(crate) fn of(event: &Event) -> Option<Self> {
        let (name, fields): (&str, Written) = match event {
            Event::Stage(_) | Event::SuiteExited(_) => return None,
            Event::Bound(binding) => {
                let known = [("head", &binding.head), ("tree", &binding.tree.to_string()), ("image", &binding.image)]
                    .map(|(key, text)| (key, text.as_str().into()));
                let base = binding.base.as_deref().map(|base| ("base", base.into()));
                let is_head = binding.is_head.map(|is_head| ("tree_is_head", Value::Bool(is_head)));
                ("bound", known.into_iter().chain(base).chain(is_head).collect())
            }
            Event::Proved(proof) => ("proved", vec![("proof", typed(proof))]),
            Event::Note(note) => ("note", vec![("text", note.as_str().into())]),
            Event::Log(log) => ("log", vec![("title", log.title.as_str().into()), ("output", forms::text(&log.text))]),
            Event::Supplied(supplied) => ("supplied", forms::supplied(supplied)),
            Event::Shrunk { supplied, observation } => {
                ("shrunk", [forms::supplied(supplied), forms::observation(observation)].concat())
            }
            Event::Asked { subject, id, taken, observation } => {
                let own = [("case", id.to_string().into()), ("taken", micros(*taken))];
                let name = if *subject == Role::Base { "base_case" } else { "case" };
                (name, own.into_iter().chain(forms::observation(observation)).collect())
            }

            Event::Failed(fault) => {
                let words = [("cause", fault.cause.as_str().into()), ("advice", fault.advice.as_str().into())];
                ("failed", [("reason", typed(&fault.reason))].into_iter().chain(words).collect())
            }
            Event::BuildFailed => ("build_failed", Vec::new()),
            Event::LoadFailed => ("load_failed", Vec::new()),
            Event::BudgetSpent => ("budget_spent", Vec::new()),
            Event::StoppedEarly => ("stopped_early", Vec::new()),
            Event::BaseCompared => ("base_compared", Vec::new()),
            Event::SourceUnchanged => ("source_unchanged", Vec::new()),
            Event::CleanedUp => ("cleaned_up", Vec::new()),
        };
        Some(Self([("event", name.into())].into_iter().chain(fields).collect()))
    }

    /// For a case that passed.
    pub(crate) fn drop_output(&mut self) {
        self.0.retain(|(key, _)| *key != "output");
    }
}

impl<W: Write> Writer<W> {
    /// The record will have at most `limit` bytes.
    pub(crate) fn new(out: W, limit: u64, header: &Header, at: Duration) -> io::Result<Self> {
        let mut writer = Self { out, hasher: Hasher::default(), written: 0, limit };
        writer.put(&line(vec![("holdout_evidence", VERSION.into()), ("run", typed(header))], at))?;
        Ok(writer)
    }

    /// `wrong` is for an answer that failed. Past half of the limit such a one is only noted, so that what a
    /// candidate sends cannot crowd out the rest. A passing answer is always kept: it is what a green rests on.
    pub(crate) fn event(&mut self, mut event: Unwritten, wrong: Option<Wrong>, at: Duration) -> io::Result<()> {
        let whole = line(event.0.clone(), at);
        if self.written + whole.len() as u64 <= self.limit / 2 {
            return self.put(&whole);
        }
        match event.0[0].1.as_str() {
            Some("shrunk") => return Ok(()),
            Some("case" | "base_case") => event.drop_output(),
            _ => {}
        }
        if let (Some((_, answer)), Some(wrong)) = (event.0.iter_mut().find(|(key, _)| *key == "answer"), wrong) {
            *answer = forms::answer(&Answer::Dropped(wrong));
        }
        self.put(&line(event.0, at))
    }

    /// Gives the stream, the number of bytes, and the digest that the ending states.
    pub(crate) fn end(mut self, ending: &Ending, at: Duration) -> io::Result<(W, u64, Digest)> {
        let (digest, _) = std::mem::take(&mut self.hasher).finish();
        self.put(&line(
            vec![("event", "end".into()), ("result", typed(ending)), ("sha256", digest.to_string().into())],
            at,
        ))?;
        Ok((self.out, self.written, digest))
    }

    fn put(&mut self, line: &str) -> io::Result<()> {
        self.written += line.len() as u64;
        if self.written > self.limit {
            return Err(io::Error::other(format!("it would pass its limit of {} MiB", self.limit >> 20)));
        }
        self.hasher.write_all(line.as_bytes())?;
        self.out.write_all(line.as_bytes())
    }
}

fn line(mut fields: Written, at: Duration) -> String {
    fields.insert(1, ("at", micros(at)));
    Value::object(fields).to_json() + "\n"
}
