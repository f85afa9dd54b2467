//! The input and output of a process in a container.

use std::io;
use std::pin::Pin;

use bollard::container::LogOutput;
use bollard::errors::Error;
use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt};
use holdout_protocol::error::RunError;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

use super::errors::failure;

type Writer = Pin<Box<dyn AsyncWrite + Send>>;
type Reader = Pin<Box<dyn Stream<Item = Result<LogOutput, Error>> + Send>>;

/// The standard streams of one process.
///
/// The mutex is never locked. It only makes the type `Sync`, so that tasks can share whatever holds
/// the streams.
pub struct Streams(Mutex<Ends>);

struct Ends {
    input: Input,
    output: Reader,
}

struct Input {
    writer: Writer,
    unsent: BytesMut,
    /// Whether the input is to be closed once all has been sent.
    then_close: bool,
}

/// A piece of output. It may end anywhere, also inside a character.
pub enum Chunk {
    Stdout(Bytes),
    Stderr(Bytes),
}

impl Streams {
    pub(super) fn new(writer: Writer, output: Reader) -> Self {
        let input = Input {
            writer,
            unsent: BytesMut::new(),
            then_close: false,
        };
        Self(Mutex::new(Ends { input, output }))
    }

    /// Queues bytes for the process. They go out during [`Self::receive`], so that neither side can
    /// block the other.
    pub fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().input.unsent.extend_from_slice(bytes);
    }

    /// Gives the next piece of output, or `None` when the output has ended, and sends the queued
    /// input meanwhile. Cancelling this loses nothing.
    pub async fn receive(&mut self) -> Result<Option<Chunk>, RunError> {
        let Ends { input, output } = self.0.get_mut();
        // Writing never finishes, so that only output ends the wait.
        let writing = async {
            input.write_unsent().await;
            std::future::pending().await
        };
        let item = tokio::select! {
            biased;
            never = writing => never,
            item = output.next() => item,
        };
        match item {
            None => Ok(None),
            Some(Ok(LogOutput::StdOut { message })) => Ok(Some(Chunk::Stdout(message))),
            Some(Ok(LogOutput::StdErr { message })) => Ok(Some(Chunk::Stderr(message))),
            // The engine resets the connection when the process ends with input still unread.
            Some(Err(Error::IOError { err })) if err.kind() == io::ErrorKind::ConnectionReset => {
                Ok(None)
            }
            _ => Err(failure(
                "pass on a container's output",
                &io::Error::other("the stream was cut"),
            )),
        }
    }

    /// Sends `input`, and passes each piece of output to `take` until that gives a result. Gives
    /// `None` if the output ends first.
    pub async fn exchange<T>(
        &mut self,
        input: &[u8],
        then_close: bool,
        mut take: impl FnMut(Chunk) -> Option<T>,
    ) -> Result<Option<T>, RunError> {
        self.send(input);
        self.0.get_mut().input.then_close = then_close;
        while let Some(chunk) = self.receive().await? {
            if let Some(result) = take(chunk) {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }
}

impl Input {
    /// Writes what is queued. If this is cancelled, the rest stays in the queue.
    ///
    /// Errors are ignored: a process need not read its input, and if the engine is gone, reading
    /// says so.
    async fn write_unsent(&mut self) {
        let _ = self.writer.write_all_buf(&mut self.unsent).await;
        if self.then_close {
            let _ = self.writer.shutdown().await;
        } else {
            let _ = self.writer.flush().await;
        }
        self.unsent.clear();
        self.then_close = false;
    }
}
