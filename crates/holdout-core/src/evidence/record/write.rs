//! Writes a record line by line, and keeps it within its size. Nothing else builds records.

use std::io;
use std::io::Write;
use std::time::Duration;

use holdout_protocol::digest::{Digest, Hasher};
use holdout_protocol::value::Value;

use super::envelope::{Ending, Header, VERSION};
use super::fields::{Written, micros, typed};
use super::unwritten::{Outcomes, Unwritten, all_held};

pub struct Writer<W> {
    out: W,
    /// The digest of the lines so far.
    hasher: Hasher,
    written: u64,
    limit: u64,
}

impl<W: Write> Writer<W> {
    /// Starts a record with its header. The record will have at most `limit` bytes.
    pub fn new(out: W, limit: u64, header: &Header, at: Duration) -> io::Result<Self> {
        let mut writer = Self {
            out,
            hasher: Hasher::default(),
            written: 0,
            limit,
        };
        let fields = vec![("holdout_evidence", VERSION.into()), ("run", typed(header))];
        writer.put(&line(fields, at))?;
        Ok(writer)
    }

    /// Writes the line of an event, with the `outcomes` of its case if it has one.
    ///
    /// Past half of the limit, what failed is only noted, so that what a candidate sends cannot
    /// crowd out the rest. An answer that passed is always kept, because a green rests on it.
    pub fn event(
        &mut self,
        mut event: Unwritten,
        outcomes: Option<&Outcomes>,
        at: Duration,
    ) -> io::Result<()> {
        if outcomes.is_some_and(all_held) {
            event.omit_output();
        }
        let whole = line(event.to_fields(outcomes), at);
        if self.written + whole.len() as u64 <= self.limit / 2 {
            return self.put(&whole);
        }
        if event.is_dispensable() {
            return Ok(());
        }
        event.omit_output();
        if let Some(outcomes) = outcomes {
            event.omit_failures(outcomes);
        }
        self.put(&line(event.to_fields(outcomes), at))
    }

    /// Copies a line of a shard's record as it is, so that it keeps its notes on what is redacted
    /// or omitted.
    pub fn copy(&mut self, line: &[u8]) -> io::Result<()> {
        self.put(&String::from_utf8_lossy(line))
    }

    /// Writes the ending. Gives the stream, the number of bytes, and the digest that the ending
    /// states.
    pub fn end(mut self, ending: &Ending, at: Duration) -> io::Result<(W, u64, Digest)> {
        let (digest, _) = std::mem::take(&mut self.hasher).finish();
        let fields = vec![
            ("event", "end".into()),
            ("result", typed(ending)),
            ("sha256", digest.to_string().into()),
        ];
        self.put(&line(fields, at))?;
        Ok((self.out, self.written, digest))
    }

    fn put(&mut self, line: &str) -> io::Result<()> {
        self.written += line.len() as u64;
        if self.written > self.limit {
            let cause = format!("it would pass its limit of {} MiB", self.limit >> 20);
            return Err(io::Error::other(cause));
        }
        self.hasher.write_all(line.as_bytes())?;
        self.out.write_all(line.as_bytes())
    }
}

/// Gives the text of a line. Its first field says what it is, and its time comes second.
fn line(mut fields: Written, at: Duration) -> String {
    fields.insert(1, ("at", micros(at)));
    Value::object(fields).to_json() + "\n"
}
