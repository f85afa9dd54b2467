//! Sorts what a container sends during one request into its reply, its tool frames and what the
//! code printed.

use std::time::Duration;

use holdout_protocol::answer::{Malformed, NoAnswer};
use holdout_protocol::question::VALUE_BYTES;
use holdout_protocol::text::ForeignText;
use holdout_protocol::tools::Breach;
use memchr::{memchr, memchr_iter};

use super::marked_stream::MarkedStream;
use super::tool_calls::ToolCallRecorder;
use super::tool_frames::ToolFrame;
use crate::engine::Chunk;

/// The largest frame, which has room for a result, the arguments afterwards and the steps between.
/// The workers have the same number.
const FRAME_BYTES: usize = 4 * VALUE_BYTES;
const LATE_CALL: NoAnswer = NoAnswer::Breach(Breach::AfterTheAnswer);

pub(super) struct ReplyReader<'a> {
    /// The ID of the request, with which its reply starts.
    id: &'a str,
    /// What has come on stdout, less the tool frames that have been handled.
    stdout: Vec<u8>,
    stderr: MarkedStream,
    output: &'a mut ForeignText,
}

impl<'a> ReplyReader<'a> {
    pub(super) fn new(id: &'a str, has_output_marker: bool, output: &'a mut ForeignText) -> Self {
        let marker = has_output_marker.then(|| format!("\0{id}\0"));
        Self {
            id,
            stdout: Vec::new(),
            stderr: MarkedStream::new(marker),
            output,
        }
    }

    /// Takes a chunk that arrived at `now`, and passes the tool frames that it completes to the
    /// recorder. Any error ends the case.
    pub(super) fn take(
        &mut self,
        chunk: Chunk,
        recorder: Option<&mut ToolCallRecorder>,
        now: Duration,
    ) -> Result<(), NoAnswer> {
        match chunk {
            Chunk::Stdout(bytes) => {
                self.stdout.extend_from_slice(&bytes);
                if memchr(b'\n', &bytes).is_some() {
                    self.take_tool_frames(recorder, now)?;
                }
            }
            Chunk::Stderr(bytes) => self.output.push(&self.stderr.pass(&bytes)),
        }
        if self.stdout.len() > FRAME_BYTES {
            return Err(NoAnswer::Invalid(Malformed::TooLarge));
        }
        Ok(())
    }

    /// Whether the reply has begun to arrive.
    pub(super) fn has_answer(&self) -> bool {
        self.stdout.starts_with(self.id.as_bytes())
    }

    /// Whether there is nothing more to wait for. The supervisor's reply needs the marker on stderr
    /// too, but no marker will follow any other line.
    pub(super) fn is_complete(&self) -> bool {
        let awaits_marker = self.has_answer() && !self.stderr.has_ended();
        self.stdout.ends_with(b"\n") && !awaits_marker
    }

    /// Appends the last of stderr to the output, and gives the line that should be the reply.
    pub(super) fn finish(self) -> Vec<u8> {
        self.output.push(self.stderr.held());
        self.stdout
    }

    /// Handles the whole lines at the start of stdout that are tool frames, and removes them.
    fn take_tool_frames(
        &mut self,
        mut recorder: Option<&mut ToolCallRecorder>,
        now: Duration,
    ) -> Result<(), NoAnswer> {
        let mut start = 0;
        for end in memchr_iter(b'\n', &self.stdout) {
            let Some(frame) = ToolFrame::parse(&self.stdout[start..end]) else {
                // This line should be the reply, and no tool frame may follow that.
                if ToolFrame::parse(&self.stdout[end + 1..]).is_some() {
                    return Err(LATE_CALL);
                }
                break;
            };
            let Some(recorder) = &mut recorder else {
                // This case has no tools, so the frame can only be an earlier case's.
                return Err(LATE_CALL);
            };
            recorder.receive(frame, now)?;
            start = end + 1;
        }
        self.stdout.drain(..start);
        Ok(())
    }
}
