//! Signs the verdict of a completed run, and writes the attestation's file.

use std::io;
use std::path::Path;
use std::time::Duration;

use holdout_core::plan::Mode;
use holdout_core::report::PublicView;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted_path;
use jiff::Timestamp;

use super::envelope;
use super::keys::SigningKey;
use super::statement::{Issuance, Statement};
use crate::atomic::AtomicFile;
use crate::run::{CompletedRun, tool_digest};

/// A key, and what its holder adds to every statement that it signs.
pub(crate) struct Signer {
    pub(crate) key: SigningKey,
    pub(crate) repository: String,
    pub(crate) audience: Option<String>,
    pub(crate) nonce: Option<String>,
    pub(crate) lifetime: Duration,
}

impl Signer {
    pub(crate) const DEFAULT_LIFETIME_SECS: u32 = 3600;
    pub(crate) const MAX_LIFETIME_SECS: u32 = 366 * 24 * 3600;

    /// Writes a run's attestation to `path`. A run that is bound to no tree gets no file, because
    /// its statement would be about nothing.
    pub(crate) fn write(&self, run: &CompletedRun, path: &Path) -> Result<(), RunError> {
        let Some(envelope) = self.attest(run)? else {
            return Ok(());
        };
        write_line(path, envelope).map_err(|error| {
            let path = quoted_path(path);
            RunError::new(
                Reason::InfrastructureFailed,
                format!("The attestation {path} cannot be written: {error}."),
                "Check that its folder exists, and that the disk has room.",
            )
        })
    }

    /// Gives the signed envelope for a run, as JSON.
    fn attest(&self, run: &CompletedRun) -> Result<Option<String>, RunError> {
        if run.tally.details().mode != Mode::Oracle {
            return Err(RunError::bug("a suite's exit code was about to be signed"));
        }
        // An attestation is public, so it says no more than the report.
        let view = PublicView::of(&run.tally, Duration::ZERO);
        let issuance = Issuance {
            repository: &self.repository,
            audience: self.audience.as_deref(),
            nonce: self.nonce.as_deref(),
            tool: tool_digest()?,
            evidence: run.record(),
            issued: Timestamp::now(),
            lifetime: self.lifetime,
        };
        let Some(statement) = Statement::of(&view, &issuance) else {
            return Ok(None);
        };
        let payload = serde_json::to_vec(&statement)
            .map_err(|_| RunError::bug("a statement could not be written"))?;
        Ok(Some(envelope::seal(&payload, &self.key)))
    }
}

fn write_line(path: &Path, text: String) -> io::Result<()> {
    let line = text + "\n";
    let file = AtomicFile::create(path, 0o644)?;
    file.holding(line.as_bytes())?.commit()
}
