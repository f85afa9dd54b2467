//! Enters the lines of a record into a tally, and stops at the first flaw.

use std::io;
use std::io::{BufRead, Read};
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::Observation;
use jiff::Timestamp;

use super::reassess::reassess;
use crate::evidence::{Ending, EvidenceFlaw, Header, Line, Reader};
use crate::plan::{Case, Mode, Plan};
use crate::verdict::{Entry, Tally};

/// The longest line that is read. It has room for eight references' answers to one case.
const LINE_BYTES: u64 = 256 << 20;

/// A record that has been read, as far as it could be.
pub struct Replayed {
    pub tally: Tally,
    pub header: Option<Header>,
    /// What the run itself concluded.
    pub ending: Option<Ending>,
    pub elapsed: Duration,
    /// The number of the last line that was read, which is where a flaw showed.
    pub line: usize,
}

/// Is given the line of each event, as it was written.
type Copier<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// Reads the record of a whole run, and closes its tally. `now` bounds when the run can have been.
pub fn replay(plan: &Arc<Plan>, record: impl BufRead, now: Timestamp) -> io::Result<Replayed> {
    let tally = Tally::new(Arc::clone(plan), Mode::Oracle);
    Replayed::read(tally, record, now, Scope::WholeRun)
}

/// Takes a record's first line, which is its header, off the stream.
pub fn first_line_of(record: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    record.take(LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

/// Adds a shard's record to the tally, and leaves the tally open for the next.
pub fn absorb(
    tally: Tally,
    record: impl BufRead,
    now: Timestamp,
    copy: Copier<'_>,
) -> io::Result<Replayed> {
    Replayed::read(tally, record, now, Scope::Shard(copy))
}

/// How much of a run a record is taken to hold.
enum Scope<'a> {
    WholeRun,
    Shard(Copier<'a>),
}

impl Replayed {
    fn read(
        tally: Tally,
        mut record: impl BufRead,
        now: Timestamp,
        mut scope: Scope<'_>,
    ) -> io::Result<Self> {
        let plan = Arc::clone(tally.case_set().shared_plan());
        let mut replayed = Self {
            tally,
            header: None,
            ending: None,
            elapsed: Duration::ZERO,
            line: 0,
        };
        let mut bytes = Vec::new();
        if !replayed.next_line(&mut record, &mut bytes)? {
            return Ok(replayed.rejected(EvidenceFlaw::Cut));
        }
        let mut reader = match replayed.enter_header(&plan, &bytes, now) {
            Ok(reader) => reader,
            Err(flaw) => return Ok(replayed.rejected(flaw)),
        };
        while replayed.next_line(&mut record, &mut bytes)? {
            if let Err(flaw) = replayed.enter_line(&mut reader, &bytes, &scope) {
                return Ok(replayed.rejected(flaw));
            }
            if let Scope::Shard(copy) = &mut scope
                && replayed.ending.is_none()
            {
                copy(&bytes)?;
            }
        }
        if replayed.ending.is_none() {
            return Ok(replayed.rejected(EvidenceFlaw::Cut));
        }
        Ok(replayed)
    }

    /// Puts the next line into `bytes`, and tells whether there was one. Empty lines are padding.
    fn next_line(&mut self, record: &mut impl BufRead, bytes: &mut Vec<u8>) -> io::Result<bool> {
        loop {
            bytes.clear();
            let length = record.by_ref().take(LINE_BYTES).read_until(b'\n', bytes)?;
            if length == 0 {
                return Ok(false);
            }
            if !bytes.trim_ascii().is_empty() {
                self.line += 1;
                return Ok(true);
            }
        }
    }

    /// Reads the first line, and gives the reader for the others.
    fn enter_header<'a>(
        &mut self,
        plan: &'a Plan,
        bytes: &[u8],
        now: Timestamp,
    ) -> Result<Reader<'a>, EvidenceFlaw> {
        let reader = Reader::new(plan, bytes)?;
        self.header = Some(reader.header.clone());
        let Ok(started) = reader.header.started.parse::<Timestamp>() else {
            return Err(EvidenceFlaw::Malformed);
        };
        // Clocks differ, but not by a day.
        if started.duration_since(now).as_hours() >= 24 {
            return Err(EvidenceFlaw::ImpossibleTime);
        }
        Ok(reader)
    }

    /// Enters an event or the ending. Gives the flaw, if the line or the tally has one.
    fn enter_line(
        &mut self,
        reader: &mut Reader<'_>,
        bytes: &[u8],
        scope: &Scope<'_>,
    ) -> Result<(), EvidenceFlaw> {
        let (line, at, elapsed) = reader.line(bytes)?;
        self.elapsed = elapsed;
        if self.ending.is_some() {
            return Err(EvidenceFlaw::Reordered);
        }
        match line {
            Line::Event(event, recorded) => {
                let assess = |case: &Case, plan: &Plan, observation: Observation| {
                    reassess(case, plan, observation, &recorded)
                };
                let entry = Entry::assessed_by(self.tally.case_set(), event, assess);
                self.tally.enter(entry, at);
            }
            Line::End(ending, is_intact) => {
                self.ending = Some(ending);
                if matches!(scope, Scope::WholeRun) {
                    self.tally.close();
                }
                if !is_intact {
                    self.tally.reject(EvidenceFlaw::Altered);
                }
            }
        }
        match self.tally.flaw() {
            Some(flaw) => Err(flaw),
            None => Ok(()),
        }
    }

    fn rejected(mut self, flaw: EvidenceFlaw) -> Self {
        self.tally.reject(flaw);
        self
    }
}
