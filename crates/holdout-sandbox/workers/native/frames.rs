//! The frames that pass between the host and the native worker. Both are compiled with this file.
//!
//! A frame is its kind (1 byte), an ID (4), the payload's length (4) and the payload. Numbers in a
//! payload are decimal text, and several words are separated by NUL.

const HEADER_BYTES: usize = 9;
const MAX_PAYLOAD_BYTES: usize = 16 << 20;

/// The file in which a test client that opens no connection has its requests noted.
pub(crate) const CLIENT_NOTES: &str = "/tmp/holdout-requests.jsonl";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    // The host gives these orders. Each is answered by `Exited`, with the same ID.
    /// Starts a process. The words are its folder and its command.
    Run,
    /// Kills every process, and empties the folders that the words name.
    Clear,
    /// Copies the folder that the first word names into the second.
    Copy,
    /// Listens on a port. Each connection to it is announced by `Accepted`.
    Listen,
    /// Tries whether a port is open.
    Knock,

    // These concern the connection that has the frame's ID.
    /// Connects to a port. If that fails, the answer is `Refused`.
    Connect,
    Refused,
    /// The payload is the port.
    Accepted,
    Data,
    Closed,

    /// The worker has started.
    Hello,
    /// The payload is something that a process printed.
    Output,
    /// The payload is an exit code.
    Exited,

    // These are the notes of `plan record`. The ID is that of a run of the program.
    /// The words are the folder and the command.
    Started,
    /// The words are the variables that the test command did not have.
    Variables,
    Stdin,
    Stdout,
    Stderr,
    /// A path, a NUL, and the content of a file that was there before the tests began.
    OldFile,
    /// The same for a file that the tests made.
    NewFile,
    /// The same for a file that the program changed, once it has ended.
    Written,
    /// The payload is the path of a file that the program removed.
    Removed,
    /// A file or a stream was too large to note.
    TooLarge,

    // These are the notes on a connection that the tests made, after its `Connect`.
    Sent,
    Received,
    /// The payload is one line of [`CLIENT_NOTES`].
    ClientNote,
}

const KINDS: [Kind; 26] = [
    Kind::Run,
    Kind::Clear,
    Kind::Copy,
    Kind::Listen,
    Kind::Knock,
    Kind::Connect,
    Kind::Refused,
    Kind::Accepted,
    Kind::Data,
    Kind::Closed,
    Kind::Hello,
    Kind::Output,
    Kind::Exited,
    Kind::Started,
    Kind::Variables,
    Kind::Stdin,
    Kind::Stdout,
    Kind::Stderr,
    Kind::OldFile,
    Kind::NewFile,
    Kind::Written,
    Kind::Removed,
    Kind::TooLarge,
    Kind::Sent,
    Kind::Received,
    Kind::ClientNote,
];

pub(crate) struct Frame {
    pub(crate) kind: Kind,
    pub(crate) id: u32,
    pub(crate) payload: Vec<u8>,
}

/// The bytes are no frame.
pub(crate) struct Broken;

/// Cuts a stream into frames.
#[derive(Default)]
pub(crate) struct Decoder {
    buffer: Vec<u8>,
    /// Where the next frame starts in the buffer.
    start: usize,
}

pub(crate) fn encode(kind: Kind, id: u32, payload: &[u8]) -> Vec<u8> {
    let length = payload.len() as u32;
    [
        &[kind as u8][..],
        &id.to_be_bytes(),
        &length.to_be_bytes(),
        payload,
    ]
    .concat()
}

impl Frame {
    pub(crate) fn words(&self) -> Vec<String> {
        let words = self.payload.split(|&byte| byte == 0);
        words
            .map(|word| String::from_utf8_lossy(word).into_owned())
            .collect()
    }

    pub(crate) fn number<T: std::str::FromStr>(&self) -> Option<T> {
        str::from_utf8(&self.payload).ok()?.parse().ok()
    }
}

impl Decoder {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        self.start = 0;
        self.buffer.extend_from_slice(bytes);
    }

    /// Gives the next frame, or `None` until all of it has come.
    pub(crate) fn take(&mut self) -> Result<Option<Frame>, Broken> {
        let unread = &self.buffer[self.start..];
        let Some((header, rest)) = unread.split_first_chunk::<HEADER_BYTES>() else {
            return Ok(None);
        };
        let number_at = |at: usize| u32::from_be_bytes(std::array::from_fn(|i| header[at + i]));
        let kind = KINDS.into_iter().find(|&kind| kind as u8 == header[0]);
        let length = number_at(5) as usize;
        let Some(kind) = kind.filter(|_| length <= MAX_PAYLOAD_BYTES) else {
            return Err(Broken);
        };
        let Some(payload) = rest.get(..length) else {
            return Ok(None);
        };
        let frame = Frame {
            kind,
            id: number_at(1),
            payload: payload.to_vec(),
        };
        self.start += HEADER_BYTES + length;
        Ok(Some(frame))
    }
}
