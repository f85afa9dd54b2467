//! The events that a runner's container sends, each as one line of JSON.

use holdout_protocol::split::TestOutcome;
use serde::Deserialize;

/// The most bytes of one event.
const LINE_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum RunnerEvent {
    Collecting {
        file: String,
    },
    Uncollected {
        file: String,
        outcome: ClaimedOutcome,
        reason: Option<String>,
        text: Option<String>,
    },
    Test {
        id: String,
        file: String,
        line: Option<u32>,
        is_excluded: bool,
    },
    /// A file has hooks for the tests of all files.
    RootHooks {
        file: String,
    },
    Collected,
    /// Only the hooks of the whole run are left.
    Finishing,
    Start {
        id: String,
    },
    End {
        id: String,
        outcome: ClaimedOutcome,
        reason: Option<String>,
        text: Option<String>,
        line: Option<u32>,
        #[serde(default)]
        round_trips: u64,
        #[serde(default)]
        was_written_to: bool,
    },
    Permits {
        permits: Vec<String>,
    },
    Fatal {
        cause: FatalCause,
        text: Option<String>,
    },
    Done,
}

/// The outcomes that a container can report. The others are for the host to find.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ClaimedOutcome {
    Passed,
    Failed,
    Skipped,
    Crashed,
}

/// Why nothing more of a suite can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FatalCause {
    /// The image lacks the runner.
    NoRunner,
    /// The runner refused its arguments or its configuration, or failed itself.
    Runner,
    /// The code's container could not be locked down further.
    Sandbox,
    /// A process ended or broke the protocol, while no test ran.
    Crashed,
    /// The host's deadline passed, while no test ran.
    #[serde(skip_deserializing)]
    TimedOut,
}

/// A line that is too long, lacks the key, or is no event.
pub(super) struct BadLine;

/// Cuts a stream into events.
pub(super) struct EventReader {
    /// The random text that each line starts with. The code may get a test to write to the stream,
    /// but it never learns this.
    pub(super) key: String,
    unread: bytes::BytesMut,
}

impl EventReader {
    pub(super) fn new(key: String) -> Self {
        Self {
            key,
            unread: bytes::BytesMut::new(),
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    /// Gives the next event, or `None` if its line has not come whole yet.
    pub(super) fn next(&mut self) -> Result<Option<RunnerEvent>, BadLine> {
        let end = memchr::memchr(b'\n', &self.unread);
        if end.unwrap_or(self.unread.len()) > LINE_BYTES {
            return Err(BadLine);
        }
        let Some(end) = end else {
            return Ok(None);
        };
        let line = self.unread.split_to(end + 1);
        let json = line.strip_prefix(self.key.as_bytes()).ok_or(BadLine)?;
        serde_json::from_slice(json).map(Some).map_err(|_| BadLine)
    }
}

impl From<ClaimedOutcome> for TestOutcome {
    fn from(claimed: ClaimedOutcome) -> Self {
        match claimed {
            ClaimedOutcome::Passed => Self::Passed,
            ClaimedOutcome::Failed => Self::Failed,
            ClaimedOutcome::Skipped => Self::Skipped,
            ClaimedOutcome::Crashed => Self::Crashed,
        }
    }
}
