//! The secret key that opens sealed plans and records.

use std::io::{BufRead, Read};

use age::armor::ArmoredReader;
use age::secrecy::ExposeSecret;
use age::{DecryptError, Decryptor, Identity, x25519};
use holdout_protocol::error::{Reason, RunError};

use super::header::without_preamble;

/// The age identities of one key file. The type has no `Debug`, so that it cannot be printed by
/// accident.
pub(crate) struct Key(Vec<x25519::Identity>);

impl Key {
    /// Makes a new key, and gives it as the text of an identity file.
    pub(crate) fn generate() -> String {
        let identity = x25519::Identity::generate();
        format!(
            "# public key: {}\n{}\n",
            identity.to_public(),
            identity.to_string().expose_secret()
        )
    }

    /// Reads an identity file as `age-keygen` writes it, or only its secret line. No error quotes
    /// the text, because the text is secret.
    pub(crate) fn parse(text: &str) -> Result<Self, RunError> {
        if text.trim().is_empty() {
            return Err(no_key());
        }
        // The text is split into words and not into lines, because pasting it into a secret may
        // have turned its line ends into spaces.
        let identities: Result<Vec<_>, _> = text
            .split(|character: char| !character.is_ascii_alphanumeric() && character != '-')
            .filter(|word| word.starts_with("AGE-SECRET-KEY-"))
            .map(str::parse)
            .collect();
        match identities {
            Ok(identities) if !identities.is_empty() => Ok(Self(identities)),
            _ => Err(RunError::launcher(
                "The plan's key is not an age identity of the X25519 kind.",
                "Give the line that starts with AGE-SECRET-KEY-1, or its whole file. The line \
                 that starts with age1 is the public half.",
            )),
        }
    }

    /// Gives the public half of each identity, for sealing to this key.
    pub(crate) fn recipients(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|identity| identity.to_public().to_string())
            .collect()
    }

    /// Gives the secret half of each identity, so that it can be redacted from output.
    pub(crate) fn secrets(&self) -> Vec<String> {
        self.0
            .iter()
            .map(|identity| identity.to_string().expose_secret().to_owned())
            .collect()
    }

    /// Opens a sealed file as a stream, for one that is too large to hold in memory. Damage after
    /// the header shows as an error when the stream is read.
    pub(crate) fn opening(&self, sealed: impl BufRead + 'static) -> Result<Box<dyn Read>, String> {
        match self.decrypt(sealed) {
            Ok(plain) => Ok(Box::new(plain)),
            Err(DecryptError::NoMatchingKeys) => Err("it was not sealed to this key".to_owned()),
            Err(_) => Err("it is damaged or cut".to_owned()),
        }
    }

    /// Opens a sealed plan in memory. It gives at most one byte more than `limit`, which is enough
    /// for the caller to see that the plan is too large.
    pub(crate) fn open(&self, sealed: &[u8], limit: usize) -> Result<Vec<u8>, RunError> {
        let reader = self
            .decrypt(without_preamble(sealed))
            .map_err(unopened_plan)?;
        let mut plain = Vec::new();
        reader
            .take(limit as u64 + 1)
            .read_to_end(&mut plain)
            .map_err(|error| unopened_plan(error.into()))?;
        Ok(plain)
    }

    fn decrypt<R: BufRead>(&self, sealed: R) -> Result<impl Read + use<R>, DecryptError> {
        let decryptor = Decryptor::new_buffered(ArmoredReader::new(sealed))?;
        decryptor.decrypt(self.0.iter().map(|identity| identity as &dyn Identity))
    }
}

/// Gives the error for a sealed plan that comes without its key.
pub(crate) fn no_key() -> RunError {
    RunError::launcher(
        "The plan is sealed, and its key is missing or empty.",
        "Pass --plan-key FILE, or set the input plan-key. On pull_request, forks and Dependabot \
         get no secrets, and a job gets an environment's only if it names that environment: see \
         docs/github.md.",
    )
}

fn unopened_plan(error: DecryptError) -> RunError {
    match error {
        DecryptError::NoMatchingKeys => RunError::launcher(
            "The plan was not sealed to this key.",
            "Give the key that it was sealed with, or seal it again. A passphrase is not \
             supported.",
        ),
        _ => RunError::new(
            Reason::ManifestInvalid,
            "The sealed plan is damaged or cut.",
            "Restore it, or seal the plan again. Git may have converted a binary age file: mark \
             it -text.",
        ),
    }
}
