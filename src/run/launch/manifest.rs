//! From a plan's file, which is read once, to the plan.

use std::path::Path;
use std::time::Duration;

use holdout_core::plan::{PLAN_BYTES, Pin, Plan, PlanText, Protocol};
use holdout_core::report::PublicView;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};

use super::secrets;
use crate::host::{check_outside, read_file};
use crate::run::journal::CompletedRun;
use crate::seal;
use crate::seal::Key;

/// A plan's file, in clear or sealed.
pub(crate) struct Manifest {
    name: String,
    bytes: Vec<u8>,
}

/// A run that ended before it had a plan, with the protocol whose report the caller is likely to expect.
pub(crate) struct Refusal {
    pub(crate) protocol: Protocol,
    pub(crate) error: RunError,
}

impl Manifest {
    pub(crate) fn new(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            bytes,
        }
    }

    /// Only a sealed plan may lie in the candidate's repository.
    pub(crate) fn read(path: &Path, repository: &Path) -> Result<Self, Refusal> {
        let name = path.to_string_lossy();
        let manifest = Self::new(
            &name,
            read_file(path, "plan").map_err(|error| Refusal::of_name(&name, error))?,
        );
        match check_outside(path, "plan", repository) {
            Err(error) if !seal::is_sealed(&manifest.bytes) => Err(Refusal {
                protocol: PlanText::new(&name, manifest.bytes).likely_protocol(),
                error,
            }),
            _ => Ok(manifest),
        }
    }

    /// `key` is asked only for a sealed plan. The pin is of the plain bytes, which stay in memory.
    pub(crate) fn open(
        self,
        pin: &str,
        key: impl FnOnce() -> Result<Key, RunError>,
    ) -> Result<Plan, Refusal> {
        self.open_if(Some(pin), key, &[])
    }

    /// Without a pin, for the owner's own commands, which give no verdict. `other_keys` are to be redacted.
    pub(crate) fn open_if(
        self,
        pin: Option<&str>,
        key: impl FnOnce() -> Result<Key, RunError>,
        other_keys: &[String],
    ) -> Result<Plan, Refusal> {
        let text = if seal::is_sealed(&self.bytes) {
            self.unseal(pin.unwrap_or_default(), key)
                .map_err(|error| Refusal {
                    protocol: Protocol::HoldoutV1,
                    error,
                })?
        } else {
            PlanText::new(&self.name, self.bytes)
        };
        let protocol = text.likely_protocol();
        let pin = pin.map_or_else(|| Ok(Digest::of(&text.bytes).into()), Pin::parse);
        let mut plan = pin
            .and_then(|pin| Plan::read(text, &pin))
            .map_err(|error| Refusal { protocol, error })?;
        secrets::add(&mut plan, other_keys);
        Ok(plan)
    }

    fn unseal(
        self,
        pin: &str,
        key: impl FnOnce() -> Result<Key, RunError>,
    ) -> Result<PlanText, RunError> {
        if pin
            .to_ascii_lowercase()
            .contains(&Digest::of(&self.bytes).to_string())
        {
            let advice = "Pin the plan in clear: holdout plan seal prints that digest.";
            return Err(RunError::new(
                Reason::ManifestInvalid,
                "The pin is that of the sealed file.",
                advice,
            ));
        }
        let key = key()?;
        Ok(PlanText {
            keys: key.secrets(),
            ..PlanText::unsealed(&self.name, key.open(&self.bytes, PLAN_BYTES)?)
        })
    }
}

impl Refusal {
    /// For a plan of which only the name is known.
    pub(crate) fn of_name(name: &str, error: RunError) -> Self {
        Self {
            protocol: PlanText::new(name.trim_end_matches(".age"), Vec::new()).likely_protocol(),
            error,
        }
    }

    /// The view of a run that may have been refused.
    pub(crate) fn view(outcome: &Result<CompletedRun, Self>, elapsed: Duration) -> PublicView {
        match outcome {
            Ok(run) => PublicView::of(&run.tally, elapsed),
            Err(refusal) => PublicView::refused(refusal.protocol, &refusal.error),
        }
    }
}

impl From<RunError> for Refusal {
    fn from(error: RunError) -> Self {
        Self {
            protocol: Protocol::JsonRpc,
            error,
        }
    }
}

pub(crate) fn read_key(path: &Path) -> Result<Key, RunError> {
    // The error must not repeat a key that was given in place of its file.
    if path.to_string_lossy().contains("AGE-SECRET-KEY-") {
        return Err(RunError::launcher(
            "A key was given in place of its file's path.",
            "Put the key in a file.",
        ));
    }
    Key::parse(&String::from_utf8_lossy(&read_file(path, "key")?))
}
