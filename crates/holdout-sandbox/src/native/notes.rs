//! Reads what the native worker noted while it followed a test suite, for `plan record`.

use std::collections::BTreeMap;

use super::frames::{Decoder, Frame, Kind};

/// One start of the recorded program, as the tests saw it. All paths are absolute.
#[derive(Default)]
pub struct ProgramRun {
    pub folder: String,
    /// The command, from the program's name on.
    pub command: Vec<String>,
    /// The variables that the tests set for it, each as `NAME=VALUE`.
    pub variables: Vec<String>,
    pub stdin: Vec<u8>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub exit: i64,
    /// The files that the program named and that were there.
    pub found: Vec<FoundFile>,
    /// The files that it changed, with their new content, or `None` if it removed them.
    pub changed: Vec<(String, Option<Vec<u8>>)>,
    pub is_too_large: bool,
    /// Whether an argument, a variable or a path is not UTF-8, which a plan cannot hold.
    pub has_broken_text: bool,
}

pub struct FoundFile {
    pub path: String,
    pub content: Vec<u8>,
    /// Whether the file was there before the tests began.
    pub is_old: bool,
}

/// All that the tests sent and received.
#[derive(Default)]
pub struct Traffic {
    pub connections: Vec<NotedConnection>,
    /// A line of JSON for each request that a test client made without a connection.
    pub client_notes: Vec<Vec<u8>>,
}

#[derive(Default)]
pub struct NotedConnection {
    pub port: u16,
    pub sent: Vec<u8>,
    pub received: Vec<u8>,
    /// For each write, its offset in `sent` and its place among all notes.
    pub writes: BTreeMap<usize, usize>,
}

/// Reads the runs that were noted whole.
pub fn program_runs(notes: &[u8]) -> Vec<ProgramRun> {
    let mut runs = Vec::new();
    let mut run = ProgramRun::default();
    for frame in frames(notes) {
        run.add(&frame);
        if frame.kind == Kind::Exited {
            runs.push(std::mem::take(&mut run));
        }
    }
    runs
}

pub(crate) fn traffic(notes: &[u8]) -> Traffic {
    let mut connections = BTreeMap::<u32, NotedConnection>::new();
    let mut client_notes = Vec::new();
    for (place, frame) in frames(notes).enumerate() {
        if frame.kind == Kind::ClientNote {
            client_notes.push(frame.payload);
            continue;
        }
        let connection = connections.entry(frame.id).or_default();
        match frame.kind {
            Kind::Connect => connection.port = frame.number().unwrap_or(0),
            Kind::Sent => {
                connection.writes.insert(connection.sent.len(), place);
                connection.sent.extend(frame.payload);
            }
            _ => connection.received.extend(frame.payload),
        }
    }
    Traffic {
        connections: connections.into_values().collect(),
        client_notes,
    }
}

impl ProgramRun {
    fn add(&mut self, frame: &Frame) {
        let payload = &frame.payload;
        match frame.kind {
            Kind::Started => {
                let text = self.text(payload);
                let mut words = text.split('\0').map(str::to_owned);
                self.folder = words.next().unwrap_or_default();
                self.command = words.collect();
            }
            Kind::Variables => {
                let text = self.text(payload);
                self.variables = text.split_terminator('\0').map(str::to_owned).collect();
            }
            Kind::Stdin => self.stdin.extend(payload),
            Kind::Stdout => self.stdout.extend(payload),
            Kind::Stderr => self.stderr.extend(payload),
            Kind::OldFile | Kind::NewFile => {
                let (path, content) = self.file(payload);
                self.found.push(FoundFile {
                    path,
                    content,
                    is_old: frame.kind == Kind::OldFile,
                });
            }
            Kind::Written => {
                let (path, content) = self.file(payload);
                self.changed.push((path, Some(content)));
            }
            Kind::Removed => {
                let path = self.text(payload);
                self.changed.push((path, None));
            }
            Kind::TooLarge => self.is_too_large = true,
            Kind::Exited => self.exit = frame.number().unwrap_or(-1),
            _ => {}
        }
    }

    fn file(&mut self, payload: &[u8]) -> (String, Vec<u8>) {
        let mut parts = payload.splitn(2, |&byte| byte == 0);
        let path = self.text(parts.next().unwrap_or_default());
        (path, parts.next().unwrap_or_default().to_vec())
    }

    fn text(&mut self, bytes: &[u8]) -> String {
        self.has_broken_text |= str::from_utf8(bytes).is_err();
        String::from_utf8_lossy(bytes).into_owned()
    }
}

fn frames(notes: &[u8]) -> impl Iterator<Item = Frame> {
    let mut decoder = Decoder::default();
    decoder.push(notes);
    std::iter::from_fn(move || decoder.take().ok().flatten())
}
