//! Carries a resolver's questions to the host, and the answers back.
//!
//! The resolver writes one line of JSON for each message. An answer is its length on a line, and
//! then that many bytes.

use holdout_protocol::error::RunError;
use holdout_protocol::text::ForeignText;
use memchr::memchr;
use serde::de::DeserializeOwned;

use crate::engine::{Chunk, Pod};

const MAX_LINE_BYTES: usize = 64 << 20;

pub struct Resolver {
    pod: Pod,
    unread: Vec<u8>,
    /// What the resolver has printed besides its messages.
    pub log: ForeignText,
}

impl Resolver {
    pub(super) fn new(pod: Pod) -> Self {
        Self {
            pod,
            unread: Vec::new(),
            log: ForeignText::default(),
        }
    }

    /// Waits for the next message. Gives `None` if the resolver ends, or sends something else.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, RunError> {
        let mut searched = 0;
        while self.unread.len() <= MAX_LINE_BYTES {
            if let Some(offset) = memchr(b'\n', &self.unread[searched..]) {
                let line: Vec<_> = self.unread.drain(..=searched + offset).collect();
                return Ok(serde_json::from_slice(&line).ok());
            }
            searched = self.unread.len();
            match self.pod.main.streams.receive().await? {
                Some(Chunk::Stdout(bytes)) => self.unread.extend_from_slice(&bytes),
                Some(Chunk::Stderr(bytes)) => self.log.push_keeping_end(&bytes),
                None => break,
            }
        }
        Ok(None)
    }

    pub fn answer(&mut self, bytes: &[u8]) {
        let streams = &mut self.pod.main.streams;
        streams.send(format!("{}\n", bytes.len()).as_bytes());
        streams.send(bytes);
    }
}
