//! Joins blocking readers and writers to the engine's streams, with bounded memory.

use std::io;
use std::io::{BufWriter, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use holdout_protocol::error::RunError;
use tokio::sync::{Notify, mpsc};
use tokio::time::timeout;

/// How many chunks may wait between a blocking thread and the engine's stream.
pub(super) const QUEUED_CHUNKS: usize = 8;
/// The size of the buffer on the blocking thread's side.
pub(super) const BUFFER_BYTES: usize = 256 * 1024;

/// Runs `work` on a thread where it may block. A panic there becomes an error.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RunError> + Send + 'static,
) -> Result<T, RunError> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(RunError::bug("a thread panicked")))
}

/// Runs `request` with a body that `write` fills, on a blocking thread, as the engine reads it.
pub(super) async fn upload<T, F: Future<Output = Result<T, RunError>>>(
    write: impl FnOnce(&mut dyn Write) -> Result<(), RunError> + Send + 'static,
    request: impl FnOnce(Body) -> F,
) -> Result<T, RunError> {
    let (sender, receiver) = mpsc::channel(QUEUED_CHUNKS);
    let writing = blocking(move || fill_body(BodyWriter { sender }, write));
    let body = Body {
        receiver,
        chunk_taken: Arc::default(),
    };
    let (written, response) = tokio::join!(writing, request(body));
    written?;
    response
}

fn fill_body(
    writer: BodyWriter,
    write: impl FnOnce(&mut dyn Write) -> Result<(), RunError>,
) -> Result<(), RunError> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, writer);
    let written = write(&mut out);
    if written.is_ok() {
        // A flush can fail only if the engine has stopped reading.
        let _ = out.flush();
    }
    // Once the engine has stopped reading, its response says why, and a write error would hide
    // that.
    if out.get_ref().sender.is_closed() {
        return Ok(());
    }
    written
}

/// The body of a request, which a [`BodyWriter`] fills.
pub(super) struct Body {
    receiver: mpsc::Receiver<Bytes>,
    /// Is notified of each chunk that the engine takes, so that a stall can be noticed.
    chunk_taken: Arc<Notify>,
}

impl Body {
    /// Gives a future that ends once the engine has taken nothing for as long as `patience`.
    pub(super) fn stalled(&self, patience: Duration) -> impl Future<Output = ()> + use<> {
        let chunk_taken = Arc::clone(&self.chunk_taken);
        async move { while timeout(patience, chunk_taken.notified()).await.is_ok() {} }
    }
}

impl Stream for Body {
    type Item = Bytes;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let chunk = ready!(self.receiver.poll_recv(context));
        if chunk.is_some() {
            self.chunk_taken.notify_one();
        }
        Poll::Ready(chunk)
    }
}

/// The writing end of a [`Body`]. It blocks while the queue is full.
struct BodyWriter {
    sender: mpsc::Sender<Bytes>,
}

impl Write for BodyWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sender
            .blocking_send(Bytes::copy_from_slice(bytes))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
