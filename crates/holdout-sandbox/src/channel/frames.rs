//! The stream to a lane's supervisor. A request is a line, and its reply is the line `ID STATE BODY`.
//!
//! STATE is `more`, `anew` where the process that had the module has ended, or `last` where the container must be
//! replaced. What the candidate prints arrives on stderr, which the engine does not keep in order with stdout, so the
//! supervisor ends each case's output with `\0ID\0`. Between a request and its reply come the frames of `witness.rs`.

use std::time::Duration;

use holdout_protocol::answer::{Malformed, NoAnswer};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::frame::envelope::{State, open_frame};
use holdout_protocol::question::VALUE_BYTES;
use holdout_protocol::text::{ForeignText, shortened};
use holdout_protocol::tools::Breach;

use super::marked_stream::MarkedStream;
use super::state::Channel;
use super::tool_calls::{ToolCallRecorder, ToolFrame};
use crate::clock;
use crate::engine::Chunk;

/// Room for a result, the arguments afterwards and the steps between. The workers have the same number.
const FRAME_BYTES: usize = 4 * VALUE_BYTES;

impl Channel {
    /// Sends a request to which a working supervisor replies `true`, and waits for that reply.
    pub(crate) async fn greet(
        &mut self,
        request: impl FnOnce(&str) -> Vec<u8>,
    ) -> Result<(), RunError> {
        let mut output = ForeignText::default();
        let patience = self.workspace.sandbox.engine().patience();
        match self.round_trip(request, patience, &mut output).await? {
            Ok(body) if body == b"true" => Ok(()),
            // A worker that fails says why, so silence is the engine's.
            Err(NoAnswer::TimedOut | NoAnswer::Crashed) if output == ForeignText::default() => {
                Err(RunError::new(
                    Reason::InfrastructureFailed,
                    "A container started, but holdout's worker did not answer in it.",
                    "Check the engine, and that the plan's limits leave room for the interpreter.",
                ))
            }
            _ => Err(RunError::new(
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
    pub(crate) async fn round_trip(
        &mut self,
        request: impl FnOnce(&str) -> Vec<u8>,
        timeout: Duration,
        output: &mut ForeignText,
    ) -> Result<Result<Vec<u8>, NoAnswer>, RunError> {
        let id = self.take_nonce()?;
        self.pod.main.streams.send(&request(&id));

        let mut reader = Reader {
            id: &id,
            line: Vec::new(),
            printed: MarkedStream::new(self.has_output_marker.then(|| format!("\0{id}\0"))),
            output,
        };
        let started = tokio::time::Instant::now();
        let ended = loop {
            let extra_time = self.extra_time();
            let ended =
                tokio::time::timeout_at(started + timeout + extra_time, self.listen(&mut reader))
                    .await;
            if ended.is_ok() || self.extra_time() == extra_time {
                break ended;
            }
        };
        reader.output.push(reader.printed.held());
        let reply = match ended {
            Err(_) => Err(NoAnswer::TimedOut),
            Ok(ended) => match ended? {
                None => Err(self.why_output_ended().await?),
                Some(complete) => {
                    complete.and_then(|()| open_frame(&reader.line, &id).map_err(NoAnswer::Invalid))
                }
            },
        };
        self.is_spent |= matches!(reply, Err(_) | Ok((State::Last, _)));
        self.loaded
            .take_if(|_| matches!(reply, Ok((State::Anew, _))));
        Ok(reply.map(|(_, body)| body.to_vec()))
    }

    /// Waits for the container to end, once its output has, and tells running out of memory from a crash.
    async fn why_output_ended(&mut self) -> Result<NoAnswer, RunError> {
        self.is_spent = true;
        let exit = self.pod.main.container.wait().await?;
        Ok(if exit.out_of_memory {
            NoAnswer::OutOfMemory
        } else {
            NoAnswer::Crashed
        })
    }

    fn extra_time(&self) -> Duration {
        self.pending_answer
            .as_ref()
            .and_then(|case| case.call_recorder.as_ref())
            .map_or(Duration::ZERO, ToolCallRecorder::extra_time)
    }

    /// Serves calls until the reader has the reply. `None` where the output ends first. Cancelling it loses nothing.
    async fn listen(
        &mut self,
        reader: &mut Reader<'_>,
    ) -> Result<Option<Result<(), NoAnswer>>, RunError> {
        let sent = self
            .pending_answer
            .as_ref()
            .map_or(Duration::ZERO, |case| case.sent);
        let mut call_recorder = self
            .pending_answer
            .as_mut()
            .and_then(|case| case.call_recorder.as_mut());
        loop {
            // Once the answer is on its way, the case is over for the calls that are still in flight.
            let mut serving = call_recorder
                .as_deref_mut()
                .filter(|_| !reader.has_answer());
            while let Some(frame) = serving
                .as_mut()
                .and_then(|call_recorder| call_recorder.next_frame(clock::now() - sent).transpose())
            {
                match frame {
                    Ok(frame) => self.pod.main.streams.send(frame.as_bytes()),
                    Err(no_answer) => return Ok(Some(Err(no_answer))),
                }
            }
            let due = serving.and_then(|call_recorder| call_recorder.next_due());
            let pause = async {
                tokio::time::sleep((sent + due.unwrap_or_default()).saturating_sub(clock::now()))
                    .await
            };
            let chunk = tokio::select! {
                biased;
                chunk = self.pod.main.streams.receive() => chunk?,
                () = pause, if due.is_some() => continue,
            };
            match chunk
                .map(|chunk| reader.take(chunk, call_recorder.as_deref_mut(), clock::now() - sent))
            {
                Some(Ok(false)) => {}
                ended => return Ok(ended.map(|ended| ended.map(drop))),
            }
        }
    }
}

struct Reader<'a> {
    id: &'a str,
    line: Vec<u8>,
    printed: MarkedStream,
    output: &'a mut ForeignText,
}

impl Reader<'_> {
    /// Gives whether the reply is whole.
    fn take(
        &mut self,
        chunk: Chunk,
        call_recorder: Option<&mut ToolCallRecorder>,
        now: Duration,
    ) -> Result<bool, NoAnswer> {
        match chunk {
            Chunk::Stdout(bytes) => {
                self.line.extend_from_slice(&bytes);
                if memchr::memchr(b'\n', &bytes).is_some() {
                    self.take_calls(call_recorder, now)?;
                }
            }
            Chunk::Stderr(bytes) => self.output.push(&self.printed.pass(&bytes)),
        }
        if self.line.len() > FRAME_BYTES {
            return Err(NoAnswer::Invalid(Malformed::TooLarge));
        }
        // No marker will follow a line that is not the supervisor's.
        Ok(self.line.ends_with(b"\n") && (self.printed.has_ended() || !self.has_answer()))
    }

    fn take_calls(
        &mut self,
        mut call_recorder: Option<&mut ToolCallRecorder>,
        now: Duration,
    ) -> Result<(), NoAnswer> {
        const LATE: NoAnswer = NoAnswer::Breach(Breach::AfterTheAnswer);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &self.line) {
            match ToolFrame::of(&self.line[start..end]) {
                // With no tools in this case, it can only be an earlier one's.
                Some(frame) => call_recorder.as_mut().ok_or(LATE)?.receive(frame, now)?,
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
