//! The plan that a command writes: a new file, or one that exists and gets more groups.

use std::path::{Path, PathBuf};

use holdout_core::plan::{Plan, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, quoted_path};
use holdout_protocol::value::Value;

use super::editor::{Editor, plan_text, with_groups};
use super::plan_file::PlanFile;
use super::staged::StagedFile;
use super::workflow_pin;
use crate::atomic::AtomicFile;

pub(crate) struct Output {
    pub(crate) path: PathBuf,
    pub(crate) existing: Option<PlanFile>,
    pub(crate) workflows: Vec<PathBuf>,
    /// Whether a group may take the place of one with its name.
    pub(crate) replaces: bool,
}

impl Output {
    pub(crate) fn is_yaml(&self) -> bool {
        self.text(Vec::new()).is_yaml
    }

    pub(crate) fn is_sealed(&self) -> bool {
        self.existing
            .as_ref()
            .is_some_and(|file| !file.text().keys.is_empty())
    }

    /// `settings` are for a new plan. One that exists keeps its own.
    pub(crate) fn bytes(&self, settings: &Value, groups: &[Value]) -> Result<Vec<u8>, RunError> {
        self.check_names(
            &groups
                .iter()
                .filter_map(|group| group.get("name")?.as_str())
                .collect::<Vec<_>>(),
        )?;
        match &self.existing {
            None => Ok(plan_text(settings, groups, self.is_yaml()).into_bytes()),
            Some(file) => with_groups(file.text(), groups),
        }
    }

    pub(crate) fn check_names(&self, names: &[&str]) -> Result<(), RunError> {
        let Some(file) = self.existing.as_ref().filter(|_| !self.replaces) else {
            return Ok(());
        };
        let editor = Editor::open(file.text())?;
        let mut old = editor
            .root()
            .get("groups")
            .into_iter()
            .flat_map(Value::children)
            .filter_map(|group| group.get("name")?.as_str());
        old.find(|name| names.contains(name)).map_or(Ok(()), |name| {
            let cause = format!("{} has a group {} already.", quoted_path(&self.path), quoted(name));
            Err(RunError::launcher(
                cause,
                "Pass --replace to put the new one in its place, or --group to give it another name.",
            ))
        })
    }

    pub(crate) fn read(&self, bytes: Vec<u8>) -> Result<Plan, RunError> {
        let pin = Digest::of(&bytes).into();
        Plan::read(self.text(bytes), &pin)
    }

    /// Checks everything before it changes anything. Gives the pin.
    pub(crate) fn save(&self, bytes: &[u8]) -> Result<Digest, RunError> {
        let (new, old) = (
            self.read(bytes.to_vec())?.digest(),
            self.existing
                .as_ref()
                .map(|file| Digest::of(&file.text().bytes)),
        );
        let workflows = self
            .workflows
            .iter()
            .map(|path| workflow_pin::stage(path, old, new))
            .collect::<Result<Vec<_>, _>>()?;
        let commit_workflows = || {
            workflows
                .into_iter()
                .flatten()
                .try_for_each(StagedFile::commit)
        };
        match &self.existing {
            // After a kill between the two, the plan's history lets the next command finish the change.
            Some(file) => {
                file.stage(bytes)?.commit()?;
                commit_workflows()?;
            }
            // A new plan has no history. It comes last, so that after a kill the same command can run again.
            None => {
                let plan = stage_new(&self.path, bytes, 0o600)?;
                commit_workflows()?;
                plan.commit_new()
                    .map_err(|error| not_made(&self.path, &error))?;
            }
        }
        Ok(new)
    }

    fn text(&self, bytes: Vec<u8>) -> PlanText {
        match &self.existing {
            Some(file) => PlanText {
                bytes,
                ..file.text()
            },
            None => PlanText::new(&self.path.to_string_lossy(), bytes),
        }
    }
}

/// Makes its folder too, and overwrites nothing.
pub(crate) fn create(path: &Path, bytes: &[u8], mode: u32) -> Result<(), RunError> {
    stage_new(path, bytes, mode)?
        .commit_new()
        .map_err(|error| not_made(path, &error))
}

fn stage_new(path: &Path, bytes: &[u8], mode: u32) -> Result<AtomicFile, RunError> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| AtomicFile::create(path, mode)?.holding(bytes))
        .map_err(|error| not_made(path, &error))
}

fn not_made(path: &Path, error: &std::io::Error) -> RunError {
    RunError::launcher(
        format!("{} was not made: {error}.", quoted_path(path)),
        "Name a file that this user may make.",
    )
}
