//! Joins blocking readers and writers to the engine's streams, with bounded memory.

use std::io;
use std::io::{BufWriter, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::Stream;
use holdout_protocol::error::RunError;
use tokio::sync::{Notify, mpsc};

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RunError> + Send + 'static,
) -> Result<T, RunError> {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|_| Err(RunError::bug("a thread panicked")))
}

/// Runs `request` on a body that `write` fills as the engine reads it.
pub(super) async fn upload<T, F: Future<Output = Result<T, RunError>>>(
    write: impl FnOnce(&mut dyn Write) -> Result<(), RunError> + Send + 'static,
    request: impl FnOnce(Body) -> F,
) -> Result<T, RunError> {
    let (sender, receiver) = mpsc::channel(8);
    let writing = blocking(move || {
        let mut out = BufWriter::with_capacity(256 * 1024, Pipe(sender));
        let written = write(&mut out).map(|()| drop(out.flush()));
        // Once the engine has stopped reading, its own answer is the one that says why.
        if out.get_ref().0.is_closed() {
            Ok(())
        } else {
            written
        }
    });
    let (written, response) = tokio::join!(writing, request(Body(receiver, Arc::default())));
    written.and(response)
}

/// It tells of each piece that is taken.
pub(super) struct Body(mpsc::Receiver<Bytes>, Arc<Notify>);

impl Body {
    /// Ends once the engine has taken nothing for this long.
    pub(super) fn stalled(&self, patience: Duration) -> impl Future<Output = ()> + use<> {
        let taken = Arc::clone(&self.1);
        async move {
            while tokio::time::timeout(patience, taken.notified())
                .await
                .is_ok()
            {}
        }
    }
}

impl Stream for Body {
    type Item = Bytes;

    fn poll_next(
        mut self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> std::task::Poll<Option<Bytes>> {
        self.0
            .poll_recv(context)
            .map(|piece| piece.inspect(|_| self.1.notify_one()))
    }
}

struct Pipe(mpsc::Sender<Bytes>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .blocking_send(Bytes::copy_from_slice(bytes))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
