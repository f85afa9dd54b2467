//! Sends one request to a pod's supervisor, and waits for its reply.
//!
//! A request is a line, and its reply is the line `ID STATE BODY`. STATE is one of:
//!
//! - `more`: the supervisor is ready for another request.
//! - `anew`: the process that had the module loaded has ended.
//! - `last`: the container must be replaced.
//!
//! What the candidate prints arrives on stderr. The engine does not keep that in order with stdout,
//! so the supervisor ends each case's output with `\0ID\0`. Between a request and its reply come
//! the frames that `tool_calls.rs` describes.

use std::time::Duration;

use holdout_protocol::answer::NoAnswer;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::frame::envelope::{ContainerState, open_frame};
use holdout_protocol::text::{ForeignText, shortened};
use tokio::time::{Instant, sleep, timeout_at};

use super::reply_reader::ReplyReader;
use super::state::Channel;
use super::tool_calls::ToolCallRecorder;
use crate::clock;
use crate::engine::Streams;

/// How the wait for a reply ended.
enum WaitEnd {
    /// The reader has a whole line, which should be the reply.
    Line,
    /// The container's output ended first.
    OutputEnded,
    /// The time is up, or the container sent something that ends the case.
    NoAnswer(NoAnswer),
}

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
            // A worker that fails says why, so silence is blamed on the engine.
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
                self.workspace.setting.runtime.capabilities().image_needs,
            )),
        }
    }

    /// Sends the line that `request` makes for a new ID, and gives the body of the reply. What the
    /// code prints meanwhile is appended to `output`.
    ///
    /// Without a reply, the pod is spent.
    pub(crate) async fn round_trip(
        &mut self,
        request: impl FnOnce(&str) -> Vec<u8>,
        timeout: Duration,
        output: &mut ForeignText,
    ) -> Result<Result<Vec<u8>, NoAnswer>, RunError> {
        let id = self.take_nonce()?;
        self.pod.main.streams.send(&request(&id));

        let mut reader = ReplyReader::new(&id, self.has_output_marker, output);
        let wait_end = self.listen_within(timeout, &mut reader).await;
        let line = reader.finish();
        let reply = match wait_end? {
            WaitEnd::Line => open_frame(&line, &id).map_err(NoAnswer::Invalid),
            WaitEnd::OutputEnded => Err(self.why_output_ended().await?),
            WaitEnd::NoAnswer(no_answer) => Err(no_answer),
        };

        match reply {
            Ok((ContainerState::Ready, _)) => {}
            Ok((ContainerState::ModuleUnloaded, _)) => self.loaded = None,
            Ok((ContainerState::Spent, _)) | Err(_) => self.mark_spent(),
        }
        Ok(reply.map(|(_, body)| body.to_vec()))
    }

    /// Listens until the time is up. Holding a tool's replies earns the case extra time, so the
    /// deadline may have moved by the time that it is reached.
    async fn listen_within(
        &mut self,
        timeout: Duration,
        reader: &mut ReplyReader<'_>,
    ) -> Result<WaitEnd, RunError> {
        let started = Instant::now();
        loop {
            let extra_time = self.extra_time();
            let deadline = started + timeout + extra_time;
            if let Ok(wait_end) = timeout_at(deadline, self.listen(reader)).await {
                return wait_end;
            }
            if self.extra_time() == extra_time {
                return Ok(WaitEnd::NoAnswer(NoAnswer::TimedOut));
            }
        }
    }

    /// Reads the pod's output and serves its tool calls, until the reader has the reply.
    ///
    /// Cancelling this loses nothing, because all that it has read or queued is kept in the reader,
    /// the recorder and the streams.
    async fn listen(&mut self, reader: &mut ReplyReader<'_>) -> Result<WaitEnd, RunError> {
        let streams = &mut self.pod.main.streams;
        let (case_start, mut recorder) = match &mut self.pending_answer {
            Some(case) => (case.sent, case.call_recorder.as_mut()),
            None => (Duration::ZERO, None),
        };
        loop {
            let mut next_due = None;
            // Once the answer is on its way, the case is over for the calls that are still in
            // flight.
            if let Some(recorder) = &mut recorder
                && !reader.has_answer()
            {
                if let Err(no_answer) = send_due_frames(recorder, streams, case_start) {
                    return Ok(WaitEnd::NoAnswer(no_answer));
                }
                next_due = recorder.next_due();
            }

            let chunk = tokio::select! {
                biased;
                chunk = streams.receive() => chunk?,
                () = sleep_until_due(case_start, next_due) => continue,
            };
            let Some(chunk) = chunk else {
                return Ok(WaitEnd::OutputEnded);
            };
            let now = clock::now() - case_start;
            if let Err(no_answer) = reader.take(chunk, recorder.as_deref_mut(), now) {
                return Ok(WaitEnd::NoAnswer(no_answer));
            }
            if reader.is_complete() {
                return Ok(WaitEnd::Line);
            }
        }
    }

    /// Waits for the container to end, once its output has, and tells running out of memory from a
    /// crash.
    async fn why_output_ended(&mut self) -> Result<NoAnswer, RunError> {
        self.mark_spent();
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
}

/// Queues every frame that the recorder has for the container by now.
fn send_due_frames(
    recorder: &mut ToolCallRecorder,
    streams: &mut Streams,
    case_start: Duration,
) -> Result<(), NoAnswer> {
    while let Some(frame) = recorder.next_frame(clock::now() - case_start)? {
        streams.send(frame.as_bytes());
    }
    Ok(())
}

/// Sleeps until `due` after the case's start, or for ever if nothing is due.
async fn sleep_until_due(case_start: Duration, due: Option<Duration>) {
    match due {
        Some(due) => sleep((case_start + due).saturating_sub(clock::now())).await,
        None => std::future::pending().await,
    }
}
