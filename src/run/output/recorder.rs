//! Streams a run's record into a file, sealed or not, that appears whole when the run is over.

use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use holdout_core::cases::ShardIndex;
use holdout_core::evidence::{Ending, Header, Writer};
use holdout_core::plan::Plan;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted_path;
use holdout_sandbox::clock;
use holdout_sandbox::worker::workers_digest;

use crate::atomic::AtomicFile;
use crate::host::is_in_actions;
use crate::seal::{SealedWriter, ShardKey};

/// A sealed record is padded to this size times a power of four, so that its size tells few bits.
const SMALLEST_PADDED: u64 = 256 << 10;
/// A record in clear holds every answer, so only its owner may read the file.
const CLEAR_MODE: u32 = 0o600;
const READABLE_MODE: u32 = 0o644;

/// Where a record goes, and who can read it.
#[derive(Clone)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    pub(crate) readers: Readers,
    pub(crate) limit_mib: u64,
}

#[derive(Clone)]
pub(crate) enum Readers {
    /// The holders of these age public keys. With no keys, the record is in clear.
    Recipients(Vec<String>),
    /// The merge. The run is then a shard, and asks only this share of the cases.
    Merge(ShardIndex, ShardKey),
}

/// A record that is being written.
pub(crate) struct Recorder {
    pub(crate) writer: Writer<Sink>,
    destination: Destination,
}

/// The file under a record.
pub(crate) enum Sink {
    Clear(AtomicFile),
    Sealed(Box<SealedWriter<AtomicFile>>),
}

impl Destination {
    pub(crate) const DEFAULT_LIMIT_MIB: u64 = 256;

    /// Refuses a destination where the candidate could read the record, in this run or a later one.
    /// The record holds every answer.
    pub(crate) fn check(&self, plan: &Plan, checkout: &Path) -> Result<(), RunError> {
        let is_clear = matches!(&self.readers, Readers::Recipients(keys) if keys.is_empty());
        if is_clear && plan.has_hidden_cases() && is_in_actions() {
            return Err(RunError::launcher(
                "An evidence record in clear is refused inside GitHub Actions, as it holds the \
                 hidden cases.",
                "Seal it: pass --evidence-recipient, or set the input evidence-recipient.",
            ));
        }
        if let Some(folder) = self.real_folder()
            && let Ok(checkout) = checkout.canonicalize()
            && folder.starts_with(checkout)
        {
            let cause = format!(
                "The evidence record {} would be inside the checkout.",
                quoted_path(&self.path)
            );
            let advice = "Name a file in a folder beside it.";
            return Err(RunError::launcher(cause, advice));
        }
        Ok(())
    }

    /// Gives the record's folder with its links resolved, if that folder exists.
    fn real_folder(&self) -> Option<PathBuf> {
        let path = std::path::absolute(&self.path).ok()?;
        path.parent()?.canonicalize().ok()
    }

    fn limit_bytes(&self) -> u64 {
        self.limit_mib << 20
    }

    fn create_sink(&self) -> Result<Sink, RunError> {
        let unwritable = |error| self.unwritable(&error);
        let create = |mode| AtomicFile::create(&self.path, mode).map_err(unwritable);
        let sealing = match &self.readers {
            Readers::Recipients(keys) if keys.is_empty() => {
                // The action runs as root, and later steps do not. `check` lets no hidden case in there.
                let mode = if is_in_actions() {
                    READABLE_MODE
                } else {
                    CLEAR_MODE
                };
                return Ok(Sink::Clear(create(mode)?));
            }
            Readers::Recipients(keys) => SealedWriter::new(create(READABLE_MODE)?, keys)?,
            Readers::Merge(shard, key) => key.sealing(&shard.to_string(), create(READABLE_MODE)?),
        };
        Ok(Sink::Sealed(Box::new(sealing.map_err(unwritable)?)))
    }

    fn unwritable(&self, error: &io::Error) -> RunError {
        RunError::new(
            Reason::InfrastructureFailed,
            format!(
                "The evidence record {} cannot be written: {error}.",
                quoted_path(&self.path)
            ),
            "Check that its folder exists and that the disk has room. --evidence-limit-mib sets \
             its limit.",
        )
    }
}

impl Recorder {
    /// Starts a record and writes its header. `at` must be no later than the time of any event.
    pub(crate) fn open(
        destination: &Destination,
        plan: &Plan,
        at: Duration,
    ) -> Result<Self, RunError> {
        let sink = destination.create_sink()?;
        let header = Header {
            plan: plan.digest().to_string(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            tool_sha256: tool_digest()?.to_string(),
            workers_sha256: workers_digest(
                &plan.setting,
                plan.has_split_tests(),
                plan.language_of_packages(),
            )
            .to_string(),
            started: jiff::Timestamp::now().to_string(),
            also_trees: plan
                .earlier_trees()
                .iter()
                .map(ToString::to_string)
                .collect(),
        };
        let writer = Writer::new(sink, destination.limit_bytes(), &header, at)
            .map_err(|error| destination.unwritable(&error))?;
        Ok(Self {
            writer,
            destination: destination.clone(),
        })
    }

    /// Makes the run's error for a write to this record that failed.
    pub(crate) fn unwritable(&self, error: &io::Error) -> RunError {
        self.destination.unwritable(error)
    }

    /// Writes the last line and puts the file in place. Gives the digest that this line states.
    pub(crate) fn close(self, ending: &Ending) -> Result<Digest, RunError> {
        finish(self.writer, ending, self.destination.limit_bytes())
            .map_err(|error| self.destination.unwritable(&error))
    }
}

impl Sink {
    fn stream(&mut self) -> &mut dyn Write {
        match self {
            Self::Clear(file) => file,
            Self::Sealed(sealing) => sealing.stream(),
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream().flush()
    }
}

/// Gives the digest of the program that is running.
pub(crate) fn tool_digest() -> Result<Digest, RunError> {
    let program = File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?));
    match program.and_then(Digest::of_reader) {
        Ok((digest, _)) => Ok(digest),
        Err(error) => Err(RunError::new(
            Reason::InfrastructureFailed,
            format!("holdout cannot read its own program: {error}."),
            "Make it readable.",
        )),
    }
}

/// Ends a record, pads it if it is sealed, and commits its file.
fn finish(writer: Writer<Sink>, ending: &Ending, limit: u64) -> io::Result<Digest> {
    let (sink, length, digest) = writer.end(ending, clock::now())?;
    match sink {
        Sink::Clear(file) => file.commit()?,
        Sink::Sealed(mut sealing) => {
            let padding = padded_size(length).min(limit) - length;
            io::copy(&mut io::repeat(b'\n').take(padding), sealing.stream())?;
            sealing.finish()?.commit()?;
        }
    }
    Ok(digest)
}

fn padded_size(length: u64) -> u64 {
    std::iter::successors(Some(SMALLEST_PADDED), |size| size.checked_mul(4))
        .find(|&size| size >= length)
        .unwrap_or(length)
}
