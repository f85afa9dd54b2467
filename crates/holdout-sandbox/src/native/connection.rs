//! One connection inside a pod, as a stream on the host.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::mpsc;

use super::frames::Kind;
use super::link::Link;

/// The most bytes that go into one frame.
const PIECE_BYTES: usize = 256 * 1024;

pub(super) type Incoming = mpsc::UnboundedReceiver<io::Result<Bytes>>;

/// Dropping it closes the connection, once all that was written has been sent.
pub(crate) struct Connection {
    link: Link,
    id: u32,
    incoming: Incoming,
    unread: Bytes,
}

impl Connection {
    pub(super) fn new(link: Link, id: u32, incoming: Incoming) -> Self {
        Self {
            link,
            id,
            incoming,
            unread: Bytes::new(),
        }
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.unread.is_empty()
            && let Some(bytes) = ready!(self.incoming.poll_recv(context))
        {
            self.unread = bytes?;
        }
        let length = self.unread.len().min(buffer.remaining());
        buffer.put_slice(&self.unread.split_to(length));
        Poll::Ready(Ok(()))
    }
}

/// Writing never waits, because the host writes only messages of a limited size.
impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let piece = &bytes[..bytes.len().min(PIECE_BYTES)];
        self.link.send(Kind::Data, self.id, piece);
        Poll::Ready(Ok(piece.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.link.close(self.id);
    }
}
