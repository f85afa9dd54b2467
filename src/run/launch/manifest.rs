//! Turns a plan's file into a plan. The file is read once, so the bytes that are checked against
//! the pin are the bytes that are used.

use std::path::Path;

use holdout_core::plan::{PLAN_BYTES, Pin, Plan, PlanText, Protocol};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};

use super::refusal::Refusal;
use super::secrets;
use crate::host::{check_outside, read_file};
use crate::seal;
use crate::seal::Key;

/// A plan's file, in clear or sealed.
///
/// It is named after the flag `--manifest`, which gives its path.
pub(crate) struct Manifest {
    name: String,
    bytes: Vec<u8>,
}

impl Manifest {
    pub(crate) fn new(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.to_owned(),
            bytes,
        }
    }

    /// Reads a plan's file. It may lie in the candidate's `repository` only if it is sealed, or
    /// holds no secret.
    pub(crate) fn read(path: &Path, repository: &Path) -> Result<Self, Refusal> {
        let name = path.to_string_lossy();
        let bytes = read_file(path, "plan").map_err(|error| Refusal::of_name(&name, error))?;
        if let Err(error) = check_outside(path, "plan", repository)
            && !seal::is_sealed(&bytes)
            && !holds_no_secret(&name, &bytes)
        {
            let protocol = PlanText::new(&name, bytes).likely_protocol();
            return Err(Refusal { protocol, error });
        }
        Ok(Self::new(&name, bytes))
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Checks the plan against its pin, and parses it. `key` is called only for a sealed plan. The
    /// pin is always that of the unsealed bytes, which stay in memory.
    pub(crate) fn open(
        self,
        pin: &str,
        key: impl FnOnce() -> Result<Key, RunError>,
    ) -> Result<Plan, Refusal> {
        self.open_with(Some(pin), key, &[])
    }

    /// Does what [`Self::open`] does, and has the plan redact `other_keys` too. The pin may be left
    /// out for the owner's own commands, which give no verdict.
    pub(crate) fn open_with(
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
        let refusal = |error| Refusal { protocol, error };
        let pin = match pin {
            Some(pin) => Pin::parse(pin).map_err(refusal)?,
            None => Pin::from(Digest::of(&text.bytes)),
        };
        let mut plan = Plan::read(text, &pin).map_err(refusal)?;
        secrets::add(&mut plan, other_keys);
        Ok(plan)
    }

    /// Decrypts a sealed plan. `pin` serves only to explain the mistake of pinning the sealed file.
    fn unseal(
        self,
        pin: &str,
        key: impl FnOnce() -> Result<Key, RunError>,
    ) -> Result<PlanText, RunError> {
        let sealed_digest = Digest::of(&self.bytes).to_string();
        if pin.to_ascii_lowercase().contains(&sealed_digest) {
            return Err(RunError::new(
                Reason::ManifestInvalid,
                "The pin is that of the sealed file.",
                "Pin the plan in clear: holdout plan seal prints that digest.",
            ));
        }
        let key = key()?;
        let unsealed = key.open(&self.bytes, PLAN_BYTES)?;
        Ok(PlanText {
            keys: key.secrets(),
            ..PlanText::unsealed(&self.name, unsealed)
        })
    }
}

/// Tells whether the bytes are a plan that anybody may read. The pin is checked later, and keeps
/// the author from changing such a plan.
fn holds_no_secret(name: &str, bytes: &[u8]) -> bool {
    let own_pin = Pin::from(Digest::of(bytes));
    Plan::read(PlanText::new(name, bytes.to_vec()), &own_pin)
        .is_ok_and(|plan| plan.holds_no_secret())
}

/// Reads the key of a sealed plan from a file.
pub(crate) fn read_key(path: &Path) -> Result<Key, RunError> {
    // The error for a missing file would repeat a key that was given in place of its path.
    if path.to_string_lossy().contains("AGE-SECRET-KEY-") {
        return Err(RunError::launcher(
            "A key was given in place of its file's path.",
            "Put the key in a file.",
        ));
    }
    let bytes = read_file(path, "key")?;
    Key::parse(&String::from_utf8_lossy(&bytes))
}
