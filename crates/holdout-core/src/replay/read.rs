//! Decides again from a record, with the same audit and the same comparisons as the run.

use std::io;
use std::io::{BufRead, Read};
use std::sync::Arc;
use std::time::Duration;

use super::reassess::reassess;
use crate::evidence::{Ending, EvidenceFlaw, Header, Line, Reader};
use crate::plan::{Mode, Plan};
use crate::verdict::{Entry, Tally};

/// Room for eight references' answers to one case.
const LINE_BYTES: u64 = 256 << 20;

pub struct Replayed {
    pub tally: Tally,
    pub header: Option<Header>,
    /// What the run itself concluded.
    pub ending: Option<Ending>,
    pub elapsed: Duration,
    /// The last line that was read, which is where a flaw showed.
    pub line: usize,
}

/// Gets the line of each event, as it was written.
type Copier<'a> = &'a mut dyn FnMut(&[u8]) -> io::Result<()>;

/// `now` bounds when the run can have been.
pub fn replay(
    plan: &Arc<Plan>,
    record: impl BufRead,
    now: jiff::Timestamp,
) -> io::Result<Replayed> {
    Replayed::read(
        Tally::new(Arc::clone(plan), Mode::Oracle),
        record,
        now,
        None,
    )
}

/// Adds a shard's record to the tally, and leaves that open for the next.
pub fn absorb(
    tally: Tally,
    record: impl BufRead,
    now: jiff::Timestamp,
    copy: Copier<'_>,
) -> io::Result<Replayed> {
    Replayed::read(tally, record, now, Some(copy))
}

impl Replayed {
    fn read(
        tally: Tally,
        mut record: impl BufRead,
        now: jiff::Timestamp,
        mut copy: Option<Copier<'_>>,
    ) -> io::Result<Self> {
        let plan = Arc::clone(tally.case_set().shared_plan());
        let mut replayed = Self {
            tally,
            header: None,
            ending: None,
            elapsed: Duration::ZERO,
            line: 0,
        };
        let (mut reader, mut bytes) = (None, Vec::new());
        let read = loop {
            bytes.clear();
            if record
                .by_ref()
                .take(LINE_BYTES)
                .read_until(b'\n', &mut bytes)?
                == 0
            {
                break replayed.ending.as_ref().map(drop).ok_or(EvidenceFlaw::Cut);
            }
            // Empty lines are padding.
            if bytes.trim_ascii().is_empty() {
                continue;
            }
            replayed.line += 1;
            if let Err(flaw) = replayed.enter(&plan, &mut reader, &bytes, now, copy.is_none()) {
                break Err(flaw);
            }
            if let Some(copy) = copy
                .as_mut()
                .filter(|_| replayed.line > 1 && replayed.ending.is_none())
            {
                copy(&bytes)?;
            }
        };
        read.unwrap_or_else(|flaw| replayed.tally.reject(flaw));
        Ok(replayed)
    }

    fn enter<'a>(
        &mut self,
        plan: &'a Plan,
        reader: &mut Option<Reader<'a>>,
        bytes: &[u8],
        now: jiff::Timestamp,
        is_whole_run: bool,
    ) -> Result<(), EvidenceFlaw> {
        let Some(reader) = reader else {
            let header = self
                .header
                .insert(reader.insert(Reader::new(plan, bytes)?).header.clone());
            let started: jiff::Timestamp = header
                .started
                .parse()
                .map_err(|_| EvidenceFlaw::Malformed)?;
            // Clocks differ, but not by a day.
            return if started.duration_since(now).as_hours() < 24 {
                Ok(())
            } else {
                Err(EvidenceFlaw::ImpossibleTime)
            };
        };
        let (line, at, elapsed) = reader.line(bytes)?;
        self.elapsed = elapsed;
        match line {
            _ if self.ending.is_some() => return Err(EvidenceFlaw::Reordered),
            Line::Event(event, recorded) => {
                let entry =
                    Entry::assessed_by(self.tally.case_set(), event, |case, plan, observation| {
                        reassess(case, plan, observation, &recorded)
                    });
                self.tally.enter(entry, at);
            }
            Line::End(ending, is_intact) => {
                self.ending = Some(ending);
                if is_whole_run {
                    self.tally.close();
                }
                if !is_intact {
                    self.tally.reject(EvidenceFlaw::Altered);
                }
            }
        }
        self.tally.flaw().map_or(Ok(()), Err)
    }
}
