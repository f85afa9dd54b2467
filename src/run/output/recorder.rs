//! Streams a run's record into a file, sealed or not, that appears whole when the run is over.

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
use crate::seal::{Sealing, ShardKey};

/// A sealed record has this size, or a power of four times it, so that its size tells few bits.
const SMALLEST_PADDED: u64 = 256 << 10;

#[derive(Clone)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    pub(crate) readers: Readers,
    pub(crate) limit_mib: u64,
}

#[derive(Clone)]
pub(crate) enum Readers {
    /// As age public keys. With none, the record is in clear.
    Recipients(Vec<String>),
    /// The merge, for a run that asks only this share of the cases.
    Merge(ShardIndex, ShardKey),
}

pub(crate) struct Recorder {
    pub(crate) writer: Writer<Sink>,
    destination: Destination,
}

pub(crate) enum Sink {
    Clear(AtomicFile),
    Sealed(Box<Sealing<AtomicFile>>),
}

impl Destination {
    pub(crate) const DEFAULT_LIMIT_MIB: u64 = 256;

    /// The record holds every answer, so the candidate must not be able to read it, now or in a later run.
    pub(crate) fn check(&self, plan: &Plan, checkout: &Path) -> Result<(), RunError> {
        let is_clear = matches!(&self.readers, Readers::Recipients(keys) if keys.is_empty());
        if is_clear && plan.has_hidden_cases() && is_in_actions() {
            return Err(RunError::launcher(
                "An evidence record in clear is refused inside GitHub Actions, as it holds the hidden cases.",
                "Seal it: pass --evidence-recipient, or set the input evidence-recipient.",
            ));
        }
        let folder = std::path::absolute(&self.path)
            .ok()
            .and_then(|path| path.parent()?.canonicalize().ok());
        if folder
            .zip(checkout.canonicalize().ok())
            .is_some_and(|(folder, checkout)| folder.starts_with(checkout))
        {
            let cause = format!(
                "The evidence record {} would be inside the checkout.",
                quoted_path(&self.path)
            );
            return Err(RunError::launcher(
                cause,
                "Name a file in a folder beside it.",
            ));
        }
        Ok(())
    }

    fn unwritable(&self, error: &io::Error) -> RunError {
        RunError::new(
            Reason::InfrastructureFailed,
            format!(
                "The evidence record {} cannot be written: {error}.",
                quoted_path(&self.path)
            ),
            "Check that its folder exists and that the disk has room. --evidence-limit-mib sets its limit.",
        )
    }
}

impl Recorder {
    /// `at` is no later than any event's time.
    pub(crate) fn open(
        destination: &Destination,
        plan: &Plan,
        at: Duration,
    ) -> Result<Self, RunError> {
        let failed = |error| destination.unwritable(&error);
        let create = |mode| AtomicFile::create(&destination.path, mode).map_err(failed);
        let sealed = |sealing: io::Result<_>| {
            sealing
                .map(|sealing| Sink::Sealed(Box::new(sealing)))
                .map_err(failed)
        };
        let sink = match &destination.readers {
            Readers::Recipients(keys) if keys.is_empty() => Sink::Clear(create(0o600)?),
            Readers::Recipients(keys) => sealed(Sealing::new(create(0o644)?, keys)?)?,
            Readers::Merge(share, key) => sealed(key.sealing(&share.to_string(), create(0o644)?))?,
        };
        let header = Header {
            plan: plan.digest().to_string(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            tool_sha256: tool_digest()?.to_string(),
            workers_sha256: workers_digest(&plan.setting).to_string(),
            started: jiff::Timestamp::now().to_string(),
        };
        let writer = Writer::new(sink, destination.limit_mib << 20, &header, at).map_err(failed)?;
        Ok(Self {
            writer,
            destination: destination.clone(),
        })
    }

    pub(crate) fn unwritable(&self, error: &io::Error) -> RunError {
        self.destination.unwritable(error)
    }

    /// Gives the digest that the record's last line states.
    pub(crate) fn close(self, ending: &Ending) -> Result<Digest, RunError> {
        let Self {
            writer,
            destination,
        } = self;
        let close = || {
            let (sink, length, digest) = writer.end(ending, clock::now())?;
            match sink {
                Sink::Clear(file) => file.commit()?,
                Sink::Sealed(mut sealing) => {
                    let mut sizes =
                        std::iter::successors(Some(SMALLEST_PADDED), |size| size.checked_mul(4));
                    let size = sizes
                        .find(|&size| size >= length)
                        .unwrap_or(length)
                        .min(destination.limit_mib << 20);
                    io::copy(&mut io::repeat(b'\n').take(size - length), sealing.stream())?;
                    sealing.finish()?.commit()?;
                }
            }
            Ok(digest)
        };
        close().map_err(|error| destination.unwritable(&error))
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

/// Of the program that is running.
pub(crate) fn tool_digest() -> Result<Digest, RunError> {
    let file = std::fs::File::open("/proc/self/exe")
        .or_else(|_| std::fs::File::open(std::env::current_exe()?));
    file.and_then(Digest::of_reader)
        .map(|(digest, _)| digest)
        .map_err(|error| {
            RunError::new(
                Reason::InfrastructureFailed,
                format!("holdout cannot read its own program: {error}."),
                "Make it readable.",
            )
        })
}
