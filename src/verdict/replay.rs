//! Decides again from a record, with the same audit and the same comparisons as the run.

use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::time::Duration;

use super::{Entry, Tally};
use crate::evidence::{Ending, Flaw, Header, Line, Reader};
use crate::plan::{Mode, Plan};

/// Room for eight references' answers to one case.
const LINE_BYTES: u64 = 256 << 20;

pub(crate) struct Replayed {
    pub(crate) tally: Tally,
    pub(crate) header: Option<Header>,
    /// What the run itself concluded.
    pub(crate) ending: Option<Ending>,
    pub(crate) elapsed: Duration,
    /// The last line that was read, which is where a flaw showed.
    pub(crate) line: usize,
}

/// `now` bounds when the run can have been.
pub(crate) fn replay(plan: &Arc<Plan>, record: impl BufRead, now: jiff::Timestamp) -> io::Result<Replayed> {
    let tally = Tally::new(Arc::clone(plan), Mode::Oracle);
    let mut replayed = Replayed { tally, header: None, ending: None, elapsed: Duration::ZERO, line: 0 };
    if let Err(flaw) = replayed.read(plan, record, now)? {
        replayed.tally.reject(flaw);
    }
    Ok(replayed)
}

impl Replayed {
    fn read(&mut self, plan: &Plan, mut record: impl BufRead, now: jiff::Timestamp) -> io::Result<Result<(), Flaw>> {
        let (mut reader, mut bytes) = (None, Vec::new());
        loop {
            bytes.clear();
            if record.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
                return Ok(self.ending.as_ref().map(drop).ok_or(Flaw::Cut));
            }
            // Empty lines are padding.
            if !bytes.trim_ascii().is_empty() {
                self.line += 1;
                if let Err(flaw) = self.enter(plan, &mut reader, &bytes, now) {
                    return Ok(Err(flaw));
                }
            }
        }
    }

    fn enter<'a>(
        &mut self,
        plan: &'a Plan,
        reader: &mut Option<Reader<'a>>,
        bytes: &[u8],
        now: jiff::Timestamp,
    ) -> Result<(), Flaw> {
        let Some(reader) = reader else {
            let header = self.header.insert(reader.insert(Reader::new(plan, bytes)?).header.clone());
            let started: jiff::Timestamp = header.started.parse().map_err(|_| Flaw::Malformed)?;
            // Clocks differ, but not by a day.
            return if started.duration_since(now).as_hours() < 24 { Ok(()) } else { Err(Flaw::ImpossibleTime) };
        };
        let (line, at, elapsed) = reader.line(bytes)?;
        self.elapsed = elapsed;
        match line {
            _ if self.ending.is_some() => return Err(Flaw::Reordered),
            Line::Event(event) => self.tally.enter(Entry::of(self.tally.book(), event), at),
            Line::End(ending, is_intact) => {
                self.ending = Some(ending);
                self.tally.close();
                if !is_intact {
                    self.tally.reject(Flaw::Altered);
                }
            }
        }
        self.tally.flaw().map_or(Ok(()), Err)
    }
}
