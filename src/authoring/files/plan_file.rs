//! Opens a plan's file for a change, so that commands can treat clear and sealed plans alike.

use std::path::{Path, PathBuf};

use holdout_core::plan::{PLAN_BYTES, Plan, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{counted, quoted_path};

use super::pin_history;
use super::staged::StagedFile;
use crate::host::read_file;
use crate::run::read_key;
use crate::seal;

pub(crate) struct PlanFile {
    path: PathBuf,
    /// The text in clear. The clear text of a sealed plan exists only in memory.
    text: PlanText,
    /// Who can open the plan, if it is sealed.
    recipients: Option<Recipients>,
}

struct Recipients {
    /// How many the file is sealed to. A sealed file does not say who they are.
    old_count: usize,
    /// The public keys to which the changed plan will be sealed.
    new: Vec<String>,
}

impl PlanFile {
    /// Reads the plan at `path`, which need not be valid yet. A sealed plan is opened with `key`,
    /// and will be sealed again to that key and to `recipients`.
    pub(crate) fn open(
        path: &Path,
        key: Option<&Path>,
        recipients: &[String],
    ) -> Result<Self, RunError> {
        let bytes = read_file(path, "plan")?;
        if seal::is_sealed(&bytes) {
            return Self::unseal(path, &bytes, key, recipients);
        }
        if !recipients.is_empty() {
            return Err(RunError::launcher(
                format!(
                    "{} is not sealed, so it has no recipients.",
                    quoted_path(path)
                ),
                "Leave out --recipient, or seal it with holdout plan seal.",
            ));
        }
        Ok(Self {
            path: path.to_owned(),
            text: PlanText::new(&path.to_string_lossy(), bytes),
            recipients: None,
        })
    }

    /// Gives the text as it was when the file was opened.
    pub(crate) fn text(&self) -> PlanText {
        self.text_of(self.text.bytes.clone())
    }

    /// Parses and validates the plan as it was when the file was opened.
    pub(crate) fn plan(&self) -> Result<Plan, RunError> {
        self.read(&self.text.bytes)
    }

    /// Validates the new text, seals it if the old one was sealed, and writes it beside the file.
    /// Committing the result saves the plan.
    pub(crate) fn stage(&self, bytes: &[u8]) -> Result<StagedFile, RunError> {
        let new_pin = self.read(bytes)?.digest();
        pin_history::record(&self.path, Digest::of(&self.text.bytes), new_pin);
        let Some(recipients) = &self.recipients else {
            return StagedFile::new(&self.path, bytes);
        };
        if recipients.old_count > recipients.new.len() {
            return Err(RunError::launcher(
                format!(
                    "{} is sealed to {}, and would be sealed again to only {}: the others would be \
                     locked out.",
                    quoted_path(&self.path),
                    counted(recipients.old_count, "recipient"),
                    recipients.new.len(),
                ),
                "Name each of them with --recipient. To drop one on purpose, use holdout plan \
                 seal.",
            ));
        }
        StagedFile::new(&self.path, &seal::seal(bytes, &recipients.new)?)
    }

    fn unseal(
        path: &Path,
        sealed: &[u8],
        key_path: Option<&Path>,
        other_recipients: &[String],
    ) -> Result<Self, RunError> {
        let Some(key_path) = key_path else {
            return Err(RunError::launcher(
                format!("{} is sealed.", quoted_path(path)),
                "Pass --plan-key FILE.",
            ));
        };
        let key = read_key(key_path)?;
        let text = PlanText {
            keys: key.secrets(),
            ..PlanText::unsealed(&path.to_string_lossy(), key.open(sealed, PLAN_BYTES)?)
        };
        let mut new = key.recipients();
        for recipient in other_recipients {
            new.push(recipient.to_ascii_lowercase());
        }
        new.sort();
        new.dedup();
        Ok(Self {
            path: path.to_owned(),
            text,
            recipients: Some(Recipients {
                old_count: seal::recipient_count(sealed),
                new,
            }),
        })
    }

    fn read(&self, bytes: &[u8]) -> Result<Plan, RunError> {
        Plan::read(self.text_of(bytes.to_vec()), &Digest::of(bytes).into())
    }

    fn text_of(&self, bytes: Vec<u8>) -> PlanText {
        PlanText {
            bytes,
            is_yaml: self.text.is_yaml,
            keys: self.text.keys.clone(),
        }
    }
}
