//! A plan's file, in clear or sealed, that is opened to be changed.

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
    /// In clear, which a sealed plan is only in memory.
    text: PlanText,
    readers: Option<Readers>,
}

/// Who can open a sealed plan.
struct Readers {
    /// The file does not say who they are.
    old_count: usize,
    new: Vec<String>,
}

impl PlanFile {
    /// A sealed plan will be sealed again to the key and to `recipients`. The plan need not be valid yet.
    pub(crate) fn open(
        path: &Path,
        key: Option<&Path>,
        recipients: &[String],
    ) -> Result<Self, RunError> {
        let (name, bytes) = (path.to_string_lossy(), read_file(path, "plan")?);
        if !seal::is_sealed(&bytes) {
            if !recipients.is_empty() {
                let cause = format!(
                    "{} is not sealed, so it has no recipients.",
                    quoted_path(path)
                );
                return Err(RunError::launcher(
                    cause,
                    "Leave out --recipient, or seal it with holdout plan seal.",
                ));
            }
            return Ok(Self {
                path: path.to_owned(),
                text: PlanText::new(&name, bytes),
                readers: None,
            });
        }
        let no_key = || {
            RunError::launcher(
                format!("{} is sealed.", quoted_path(path)),
                "Pass --plan-key FILE.",
            )
        };
        let key = read_key(key.ok_or_else(no_key)?)?;
        let text = PlanText {
            keys: key.secrets(),
            ..PlanText::unsealed(&name, key.open(&bytes, PLAN_BYTES)?)
        };
        let mut new = key.recipients();
        new.extend(
            recipients
                .iter()
                .map(|recipient| recipient.to_ascii_lowercase()),
        );
        new.sort();
        new.dedup();
        Ok(Self {
            path: path.to_owned(),
            text,
            readers: Some(Readers {
                old_count: seal::recipient_count(&bytes),
                new,
            }),
        })
    }

    /// As it was when it was opened.
    pub(crate) fn text(&self) -> PlanText {
        self.text_of(self.text.bytes.clone())
    }

    /// As it was when it was opened.
    pub(crate) fn plan(&self) -> Result<Plan, RunError> {
        self.read(&self.text.bytes)
    }

    /// Checks the new plan, seals it if the old one was, and writes it beside the file. Committing that saves it.
    pub(crate) fn stage(&self, bytes: &[u8]) -> Result<StagedFile, RunError> {
        let new_pin = self.read(bytes)?.digest();
        pin_history::record(&self.path, Digest::of(&self.text.bytes), new_pin);
        match &self.readers {
            None => StagedFile::new(&self.path, bytes),
            Some(Readers { old_count, new }) if *old_count > new.len() => Err(RunError::launcher(
                format!(
                    "{} is sealed to {}, and would be sealed again to only {}: the others would be locked out.",
                    quoted_path(&self.path),
                    counted(*old_count, "recipient"),
                    new.len(),
                ),
                "Name each of them with --recipient. To drop one on purpose, use holdout plan seal.",
            )),
            Some(readers) => StagedFile::new(&self.path, &seal::seal(bytes, &readers.new)?),
        }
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
