//! The stream to a lane's supervisor. A request is a line, and its reply is the line `ID STATE BODY`.
//!
//! STATE is `more`, `anew` where the process that had the module has ended, or `last` where the container must be
//! replaced. What the candidate prints arrives on stderr, which the engine does not keep in order with stdout, so the
//! supervisor ends each case's output with `\0ID\0`.

use std::time::Duration;

use super::Lane;
use super::envelope::{State, open_frame};
use super::marked::Marked;
use crate::fault::{Fault, Reason};
use crate::question::{Lapse, Malformed, Runtime, VALUE_BYTES};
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
        let request = request(&id);
        let has_marker = self.keeps_output && self.subject.setting.runtime != Runtime::Command;
        let mut reader =
            Reader { id: &id, line: Vec::new(), printed: Marked::new(has_marker.then(|| format!("\0{id}\0"))), output };
        let exchange = self.streams.exchange(&request, false, |chunk| reader.take(chunk));
        let ended = tokio::time::timeout(timeout, exchange).await;
        reader.output.push(reader.printed.held());
        let reply = match ended {
            Err(_) => Err(Lapse::TimedOut),
            Ok(ended) => match ended? {
                None => Err(self.ending().await?),
                Some(complete) => complete.and_then(|()| open_frame(&reader.line, &id)).map_err(Lapse::Invalid),
            },
        };
        self.is_spent |= matches!(reply, Err(_) | Ok((State::Last, _)));
        self.loaded.take_if(|_| matches!(reply, Ok((State::Anew, _))));
        Ok(reply.map(|(_, body)| body.to_vec()))
    }
}

struct Reader<'a> {
    id: &'a str,
    line: Vec<u8>,
    printed: Marked,
    output: &'a mut ForeignText,
}

impl Reader<'_> {
    fn take(&mut self, chunk: Chunk) -> Option<Result<(), Malformed>> {
        match chunk {
            Chunk::Stdout(bytes) => self.line.extend_from_slice(&bytes),
            Chunk::Stderr(bytes) => self.output.push(&self.printed.pass(&bytes)),
        }
        if self.line.len() > FRAME_BYTES {
            return Some(Err(Malformed::TooLarge));
        }
        // No marker will follow a line that is not the supervisor's.
        let is_over = self.printed.has_ended() || !self.line.starts_with(self.id.as_bytes());
        (self.line.ends_with(b"\n") && is_over).then_some(Ok(()))
    }
}
