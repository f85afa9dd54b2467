//! Signed verdicts: an in-toto statement in a DSSE envelope. A signature shows who vouches, not that a run took place.

mod envelope;
mod keys;
mod statement;
mod verify;

use std::path::Path;
use std::time::Duration;

use holdout_core::plan::Mode;
use holdout_core::report::PublicView;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted_path;

pub(crate) use self::keys::{PublicKey, SigningKey};
use self::statement::Statement;
pub(crate) use self::verify::{Expected, verify};
use crate::atomic::AtomicFile;
use crate::run::{CompletedRun, tool_digest};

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

    /// A run that is bound to no tree has no subject, and gets no file.
    pub(crate) fn write(&self, run: &CompletedRun, path: &Path) -> Result<(), RunError> {
        let Some(envelope) = self.attest(run)? else {
            return Ok(());
        };
        AtomicFile::create(path, 0o644)
            .and_then(|file| file.holding((envelope + "\n").as_bytes())?.commit())
            .map_err(|error| {
                let cause = format!(
                    "The attestation {} cannot be written: {error}.",
                    quoted_path(path)
                );
                RunError::new(
                    Reason::InfrastructureFailed,
                    cause,
                    "Check that its folder exists, and that the disk has room.",
                )
            })
    }

    fn attest(&self, run: &CompletedRun) -> Result<Option<String>, RunError> {
        if run.tally.mode != Mode::Oracle {
            return Err(RunError::bug("a suite's exit code was about to be signed"));
        }
        // An attestation is public, so it says no more than the report.
        let view = PublicView::of(&run.tally, Duration::ZERO);
        let statement = Statement::of(
            &view,
            self,
            tool_digest()?,
            run.record(),
            jiff::Timestamp::now(),
        );
        let payload = statement
            .map(|statement| serde_json::to_vec(&statement))
            .transpose();
        Ok(payload
            .map_err(|_| RunError::bug("a statement could not be written"))?
            .map(|payload| envelope::seal(&payload, &self.key)))
    }
}
