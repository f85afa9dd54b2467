//! Streams a run's record into a file, sealed or not, that appears whole when the run is over.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::atomic::AtomicFile;
use crate::clock;
use crate::digest::Digest;
use crate::evidence::{Ending, Header, Writer};
use crate::fault::{Fault, Reason};
use crate::plan::Plan;
use crate::runtime::workers_digest;
use crate::seal::Sealing;
use crate::text::quoted_path;

/// A sealed record has this size, or a power of four times it, so that its size tells few bits.
const SMALLEST_PADDED: u64 = 256 << 10;

#[derive(Clone)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    /// Empty for a record in clear.
    pub(crate) recipients: Vec<String>,
    pub(crate) limit_mib: u64,
}

pub(super) struct Recorder {
    pub(super) writer: Writer<Sink>,
    destination: Destination,
}

pub(super) enum Sink {
    Clear(AtomicFile),
    Sealed(Box<Sealing<AtomicFile>>),
}

impl Destination {
    pub(crate) const DEFAULT_LIMIT_MIB: u64 = 256;

    /// The record holds every answer, so the candidate must not be able to read it, now or in a later run.
    pub(crate) fn check(&self, plan: &Plan, checkout: &Path) -> Result<(), Fault> {
        if self.recipients.is_empty() && plan.has_hidden_cases() && std::env::var_os("GITHUB_ACTIONS").is_some() {
            return Err(Fault::launcher(
                "An evidence record in clear is refused inside GitHub Actions, as it holds the hidden cases.",
                "Seal it: pass --evidence-recipient, or set the input evidence-recipient.",
            ));
        }
        let folder = std::path::absolute(&self.path).ok().and_then(|path| path.parent()?.canonicalize().ok());
        if folder.zip(checkout.canonicalize().ok()).is_some_and(|(folder, checkout)| folder.starts_with(checkout)) {
            let cause = format!("The evidence record {} would be inside the checkout.", quoted_path(&self.path));
            return Err(Fault::launcher(cause, "Name a file in a folder beside it."));
        }
        Ok(())
    }

    fn unwritable(&self, error: &io::Error) -> Fault {
        Fault::new(
            Reason::InfrastructureFailed,
            format!("The evidence record {} cannot be written: {error}.", quoted_path(&self.path)),
            "Check that its folder exists and that the disk has room. --evidence-limit-mib sets its limit.",
        )
    }
}

impl Recorder {
    pub(super) fn open(destination: &Destination, plan: &Plan) -> Result<Self, Fault> {
        let failed = |error| destination.unwritable(&error);
        let sink = match &destination.recipients[..] {
            [] => Sink::Clear(AtomicFile::create(&destination.path, 0o600).map_err(failed)?),
            recipients => {
                let file = AtomicFile::create(&destination.path, 0o644).map_err(failed)?;
                Sink::Sealed(Box::new(Sealing::new(file, recipients)?.map_err(failed)?))
            }
        };
        let header = Header {
            plan: plan.digest().to_string(),
            tool_version: env!("CARGO_PKG_VERSION").to_owned(),
            tool_sha256: tool_digest()?.to_string(),
            workers_sha256: workers_digest(&plan.setting).to_string(),
            started: jiff::Timestamp::now().to_string(),
        };
        let writer = Writer::new(sink, destination.limit_mib << 20, &header, clock::now()).map_err(failed)?;
        Ok(Self { writer, destination: destination.clone() })
    }

    pub(super) fn unwritable(&self, error: &io::Error) -> Fault {
        self.destination.unwritable(error)
    }

    /// Gives the digest that the record's last line states.
    pub(super) fn close(self, ending: &Ending) -> Result<Digest, Fault> {
        let Self { writer, destination } = self;
        let close = || {
            let (sink, length, digest) = writer.end(ending, clock::now())?;
            match sink {
                Sink::Clear(file) => file.commit()?,
                Sink::Sealed(mut sealing) => {
                    let mut sizes = std::iter::successors(Some(SMALLEST_PADDED), |size| size.checked_mul(4));
                    let size = sizes.find(|&size| size >= length).unwrap_or(length).min(destination.limit_mib << 20);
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
pub(crate) fn tool_digest() -> Result<Digest, Fault> {
    let file = std::fs::File::open("/proc/self/exe").or_else(|_| std::fs::File::open(std::env::current_exe()?));
    file.and_then(Digest::of_reader).map(|(digest, _)| digest).map_err(|error| {
        Fault::new(
            Reason::InfrastructureFailed,
            format!("holdout cannot read its own program: {error}."),
            "Make it readable.",
        )
    })
}
