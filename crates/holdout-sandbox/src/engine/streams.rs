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

/// The lock is never taken. It only lets tasks share what holds the streams.
pub struct Streams(Mutex<Ends>);

struct Ends {
    input: Writer,
    output: Reader,
    unsent: BytesMut,
    /// Whether the input is to be closed once all has been sent.
    closes: bool,
}

/// A piece of output. It may end anywhere, also inside a character.
pub enum Chunk {
    Stdout(Bytes),
    Stderr(Bytes),
}

impl Streams {
    pub(super) fn new(input: Writer, output: Reader) -> Self {
        Self(Mutex::new(Ends {
            input,
            output,
            unsent: BytesMut::new(),
            closes: false,
        }))
    }

    /// The bytes go out during [`Self::receive`], so that neither side can block the other.
    pub fn send(&mut self, bytes: &[u8]) {
        self.0.get_mut().unsent.extend_from_slice(bytes);
    }

    /// `None` when the output has ended. Cancelling it loses nothing.
    pub async fn receive(&mut self) -> Result<Option<Chunk>, RunError> {
        let Ends {
            input,
            output,
            unsent,
            closes,
        } = self.0.get_mut();
        let writing = async {
            // A process need not read its input. If the engine is gone, reading says so.
            let _ = input.write_all_buf(unsent).await;
            let _ = if *closes {
                input.shutdown().await
            } else {
                input.flush().await
            };
            unsent.clear();
            *closes = false;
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
            // The engine resets the connection when it ends with input still unread.
            Some(Err(Error::IOError { err })) if err.kind() == io::ErrorKind::ConnectionReset => {
                Ok(None)
            }
            _ => Err(failure(
                "pass on a container's output",
                &io::Error::other("the stream was cut"),
            )),
        }
    }

    /// Sends `input`, and reads until `take` gives a result, or with `None` until the output ends.
    pub async fn exchange<T>(
        &mut self,
        input: &[u8],
        then_close: bool,
        mut take: impl FnMut(Chunk) -> Option<T>,
    ) -> Result<Option<T>, RunError> {
        self.send(input);
        self.0.get_mut().closes = then_close;
        while let Some(chunk) = self.receive().await? {
            if let Some(result) = take(chunk) {
                return Ok(Some(result));
            }
        }
        Ok(None)
    }
}
