//! The stream to a lane's supervisor. A request is a line, and its reply is the line `ID STATE BODY`.
//!
//! STATE is `more`, `anew` where the process that had the module has ended, or `last` where the container must be
//! replaced. What the candidate prints arrives on stderr, which the engine does not keep in order with stdout, so the
//! supervisor ends each case's output with `\0ID\0`. Between a request and its reply come the frames of `witness.rs`.

use std::time::Duration;

use super::Lane;
use super::envelope::{State, open_frame};
use super::marked::Marked;
use super::witness::{ToolFrame, Witness};
use crate::clock;
use crate::fault::{Fault, Reason};
use crate::question::{Breach, Lapse, Malformed, Runtime, VALUE_BYTES};
use crate::sandbox::Chunk;
use crate::text::{ForeignText, shortened};

/// Room for a result, the arguments afterwards and the steps between. The workers have the same number.
const FRAME_BYTES: usize = 4 * VALUE_BYTES;

impl Lane {
    /// Waits until the supervisor answers, so that no case pays for the container's start.
    pub(super) async fn greet(&mut self) -> Result<(), Fault> {
        let mut output = ForeignText::default();
        let runtime = self.subject.setting.runtime;
        let request = |id: &str| match runtime {
            Runtime::Command => super::command::script(id, "command -v rm && command -v mkdir && command -v cat"),
            _ => format!("{id} hello null\n").into_bytes(),
        };
        let patience = self.subject.sandbox.engine().patience();
        match self.round_trip(request, patience, &mut output).await? {
            Ok(body) if body == b"true" => Ok(()),
            // A worker that fails says why, so silence is the engine's.
            Err(Lapse::TimedOut | Lapse::Crashed) if output == ForeignText::default() => Err(Fault::new(
                Reason::InfrastructureFailed,
                "A container started, but holdout's worker did not answer in it.",
                "Check the engine, and that the plan's limits leave room for the interpreter.",
            )),
            _ => Err(Fault::new(
                Reason::BackendUnavailable,
                format!(
                    "holdout's worker does not start in the image. It printed: {}",
                    shortened(&output.escaped(), 2000)
                ),
                "The image needs node 18, python3 3.9, or sh with rm, mkdir and cat, as the runtime asks, and the \
                 plan's limits must leave room for it.",
            )),
        }
    }

    /// Sends the request that is made for a new ID, and gives the body of the reply.
    pub(super) async fn round_trip(
        &mut self,
        request: impl FnOnce(&str) -> Vec<u8>,
        timeout: Duration,
        output: &mut ForeignText,
    ) -> Result<Result<Vec<u8>, Lapse>, Fault> {
        let id = self.take_nonce()?;
        self.streams.send(&request(&id));
        let has_marker = self.keeps_output && self.subject.setting.runtime != Runtime::Command;
        let mut reader =
            Reader { id: &id, line: Vec::new(), printed: Marked::new(has_marker.then(|| format!("\0{id}\0"))), output };
        let started = tokio::time::Instant::now();
        let ended = loop {
            let extra_time = self.extra_time();
            let ended = tokio::time::timeout_at(started + timeout + extra_time, self.listen(&mut reader)).await;
            if ended.is_ok() || self.extra_time() == extra_time {
                break ended;
            }
        };
        reader.output.push(reader.printed.held());
        let reply = match ended {
            Err(_) => Err(Lapse::TimedOut),
            Ok(ended) => match ended? {
                None => Err(self.ending().await?),
                Some(complete) => complete.and_then(|()| open_frame(&reader.line, &id).map_err(Lapse::Invalid)),
            },
        };
        self.is_spent |= matches!(reply, Err(_) | Ok((State::Last, _)));
        self.loaded.take_if(|_| matches!(reply, Ok((State::Anew, _))));
        Ok(reply.map(|(_, body)| body.to_vec()))
    }

    fn extra_time(&self) -> Duration {
        self.in_hand.as_ref().and_then(|case| case.witness.as_ref()).map_or(Duration::ZERO, Witness::extra_time)
    }

    /// Serves calls until the reader has the reply. `None` where the output ends first. Cancelling it loses nothing.
    async fn listen(&mut self, reader: &mut Reader<'_>) -> Result<Option<Result<(), Lapse>>, Fault> {
        let sent = self.in_hand.as_ref().map_or(Duration::ZERO, |case| case.sent);
        let mut witness = self.in_hand.as_mut().and_then(|case| case.witness.as_mut());
        loop {
            // Once the answer is on its way, the case is over for the calls that are still in flight.
            let mut serving = witness.as_deref_mut().filter(|_| !reader.has_answer());
            while let Some(frame) =
                serving.as_mut().and_then(|witness| witness.next_frame(clock::now() - sent).transpose())
            {
                match frame {
                    Ok(frame) => self.streams.send(frame.as_bytes()),
                    Err(lapse) => return Ok(Some(Err(lapse))),
                }
            }
            let due = serving.and_then(|witness| witness.next_due());
            let pause =
                async { tokio::time::sleep((sent + due.unwrap_or_default()).saturating_sub(clock::now())).await };
            let chunk = tokio::select! {
                biased;
                chunk = self.streams.receive() => chunk?,
                () = pause, if due.is_some() => continue,
            };
            match chunk.map(|chunk| reader.take(chunk, witness.as_deref_mut(), clock::now() - sent)) {
                Some(Ok(false)) => {}
                ended => return Ok(ended.map(|ended| ended.map(drop))),
            }
        }
    }
}

struct Reader<'a> {
    id: &'a str,
    line: Vec<u8>,
    printed: Marked,
    output: &'a mut ForeignText,
}

impl Reader<'_> {
    /// Gives whether the reply is whole.
    fn take(&mut self, chunk: Chunk, witness: Option<&mut Witness>, now: Duration) -> Result<bool, Lapse> {
        match chunk {
            Chunk::Stdout(bytes) => {
                self.line.extend_from_slice(&bytes);
                if memchr::memchr(b'\n', &bytes).is_some() {
                    self.take_calls(witness, now)?;
                }
            }
            Chunk::Stderr(bytes) => self.output.push(&self.printed.pass(&bytes)),
        }
        if self.line.len() > FRAME_BYTES {
            return Err(Lapse::Invalid(Malformed::TooLarge));
        }
        // No marker will follow a line that is not the supervisor's.
        Ok(self.line.ends_with(b"\n") && (self.printed.has_ended() || !self.has_answer()))
    }

    fn take_calls(&mut self, mut witness: Option<&mut Witness>, now: Duration) -> Result<(), Lapse> {
        const LATE: Lapse = Lapse::Breach(Breach::AfterTheAnswer);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &self.line) {
            match ToolFrame::of(&self.line[start..end]) {
                // With no tools in this case, it can only be an earlier one's.
                Some(frame) => witness.as_mut().ok_or(LATE)?.receive(frame, now)?,
                None if ToolFrame::of(&self.line[end + 1..]).is_some() => return Err(LATE),
                None => break,
            }
            start = end + 1;
        }
        self.line.drain(..start);
        Ok(())
    }

    fn has_answer(&self) -> bool {
        self.line.starts_with(self.id.as_bytes())
    }
}
