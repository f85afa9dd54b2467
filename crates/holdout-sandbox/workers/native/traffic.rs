//! Notes on stdout all that the tests send and receive on the connections that they make.

use std::collections::HashMap;
use std::io::{self, Write as _};
use std::path::PathBuf;

use crate::calls::{Call, Direction};
use crate::frames::{CLIENT_NOTES, Kind, encode};
use crate::tracer::Observer;

#[derive(Default)]
pub(crate) struct Traffic {
    /// The ID of each connection, by the kernel's name for its socket.
    connections: HashMap<PathBuf, u32>,
    latest_id: u32,
}

impl Traffic {
    /// Adds the requests that test clients made without a connection.
    pub(crate) fn finish(self) -> io::Result<()> {
        let notes = std::fs::read(CLIENT_NOTES).unwrap_or_default();
        for line in notes.split_inclusive(|&byte| byte == b'\n') {
            note(Kind::ClientNote, 0, line)?;
        }
        io::stdout().flush()
    }
}

impl Observer for Traffic {
    fn follows(&self, _thread: u32) -> bool {
        true
    }

    fn entered(&mut self, call: &Call) -> io::Result<()> {
        if let Some(port) = call.port()
            && let Some(socket) = call.stream()
        {
            self.latest_id += 1;
            self.connections.insert(socket, self.latest_id);
            note(Kind::Connect, self.latest_id, port.to_string().as_bytes())?;
        }
        Ok(())
    }

    fn transferred(&mut self, call: &Call, count: usize) -> io::Result<()> {
        let kind = match call.direction() {
            Some(Direction::In) => Kind::Received,
            Some(Direction::Out) => Kind::Sent,
            None => return Ok(()),
        };
        if let Some(&id) = call.stream().and_then(|it| self.connections.get(&it)) {
            for piece in call.bytes(count).chunks(1 << 20) {
                note(kind, id, piece)?;
            }
        }
        Ok(())
    }
}

fn note(kind: Kind, id: u32, payload: &[u8]) -> io::Result<()> {
    io::stdout().write_all(&encode(kind, id, payload))
}
