//! Passes frames between each container of a pod and its [`Link`].
//!
//! Nothing is passed on between two requests of the host, so an idle pod costs the host nothing,
//! whatever it prints.

use std::convert::Infallible;

use futures_util::future::try_join_all;
use holdout_protocol::error::RunError;
use tokio::sync::mpsc;

use super::frames::{Broken, Decoder};
use super::link::Link;
use crate::engine::{Chunk, Streams};

pub(crate) struct Relay {
    pub(crate) link: Link,
    orders: mpsc::UnboundedReceiver<Vec<u8>>,
    decoder: Decoder,
}

/// Awaits `work`, and meanwhile serves each relay with its container's streams. Cancelling this
/// loses nothing.
pub(crate) async fn relaying<'a, T>(
    relays: impl Iterator<Item = (&'a mut Relay, &'a mut Streams)>,
    work: impl Future<Output = T>,
) -> Result<T, RunError> {
    let serving: Vec<_> = relays
        .map(|(relay, streams)| relay.serve(streams))
        .collect();
    tokio::select! {
        // The work comes first, so that no flood of output keeps it from its deadline.
        biased;
        result = work => Ok(result),
        Err(error) = try_join_all(serving) => Err(error),
    }
}

impl Relay {
    pub(crate) fn new() -> Self {
        let (sender, orders) = mpsc::unbounded_channel();
        Self {
            link: Link::new(sender),
            orders,
            decoder: Decoder::default(),
        }
    }

    async fn serve(&mut self, streams: &mut Streams) -> Result<Infallible, RunError> {
        while !self.link.is_gone() {
            while let Ok(order) = self.orders.try_recv() {
                streams.send(&order);
            }
            tokio::select! {
                Some(order) = self.orders.recv() => streams.send(&order),
                chunk = streams.receive() => self.take(chunk?),
            }
            tokio::task::coop::consume_budget().await;
        }
        std::future::pending().await
    }

    fn take(&mut self, chunk: Option<Chunk>) {
        match chunk {
            Some(Chunk::Stdout(bytes)) => self.decoder.push(&bytes),
            Some(Chunk::Stderr(bytes)) => self.link.add_to_log(&bytes),
            None => self.link.mark_gone(),
        }
        loop {
            match self.decoder.take() {
                Ok(Some(frame)) => self.link.receive(frame),
                Ok(None) => return,
                Err(Broken) => return self.link.mark_gone(),
            }
        }
    }
}
