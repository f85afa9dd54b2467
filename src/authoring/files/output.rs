//! Saves the plan that a command writes, which is a new file or an existing one with more groups.

use std::path::{Path, PathBuf};

use holdout_core::plan::{Plan, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, quoted_path};
use holdout_protocol::value::Value;

use super::plan_file::PlanFile;
use super::staged::commit_all;
use super::workflow_pin;
use crate::atomic::AtomicFile;
use crate::authoring::editor::{Editor, plan_text, with_groups};

pub(crate) struct Output {
    pub(crate) path: PathBuf,
    /// The plan that is at `path` already, if there is one.
    pub(crate) existing: Option<PlanFile>,
    /// The workflows that get the new pin.
    pub(crate) workflows: Vec<PathBuf>,
    /// Whether a new group may take the place of an old one with the same name.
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

    /// Gives the plan's text with `groups` in it. Only a new plan takes `settings`: an existing one
    /// keeps its own.
    pub(crate) fn bytes(&self, settings: &Value, groups: &[Value]) -> Result<Vec<u8>, RunError> {
        let names: Vec<_> = groups.iter().filter_map(group_name).collect();
        self.check_names(&names)?;
        match &self.existing {
            None => Ok(plan_text(settings, groups, self.is_yaml()).into_bytes()),
            Some(file) => with_groups(file.text(), groups),
        }
    }

    /// Refuses the name of a group that the plan has already, unless groups may be replaced.
    pub(crate) fn check_names(&self, names: &[&str]) -> Result<(), RunError> {
        if self.replaces {
            return Ok(());
        }
        let Some(file) = &self.existing else {
            return Ok(());
        };
        let editor = Editor::open(file.text())?;
        let Some(old_groups) = editor.root().get("groups") else {
            return Ok(());
        };
        for name in old_groups.children().filter_map(group_name) {
            if names.contains(&name) {
                let path = quoted_path(&self.path);
                return Err(RunError::launcher(
                    format!("{path} has a group {} already.", quoted(name)),
                    "Pass --replace to put the new one in its place, or --group to give it another \
                     name.",
                ));
            }
        }
        Ok(())
    }

    /// Parses and validates `bytes` as this plan's new text.
    pub(crate) fn read(&self, bytes: Vec<u8>) -> Result<Plan, RunError> {
        let pin = Digest::of(&bytes).into();
        Plan::read(self.text(bytes), &pin)
    }

    /// Writes the plan, puts its pin into the workflows, and gives that pin. Everything is checked
    /// before anything is changed.
    pub(crate) fn save(&self, bytes: &[u8]) -> Result<Digest, RunError> {
        let new_pin = self.read(bytes.to_vec())?.digest();
        let old_pin = self
            .existing
            .as_ref()
            .map(|file| Digest::of(&file.text().bytes));
        let mut workflows = Vec::new();
        for path in &self.workflows {
            if let Some(workflow) = workflow_pin::stage(path, old_pin, new_pin)? {
                workflows.push(workflow);
            }
        }
        match &self.existing {
            // The plan goes first. If the command is killed before the workflows follow, the pin
            // history lets the next command finish the change.
            Some(file) => {
                file.stage(bytes)?.commit()?;
                commit_all(workflows)?;
            }
            // A new plan has no pin history, so it goes last. If the command is killed before
            // that, the same command can run again.
            None => {
                let plan = stage_new(&self.path, bytes, 0o600)?;
                commit_all(workflows)?;
                plan.commit_new()
                    .map_err(|error| not_made(&self.path, &error))?;
            }
        }
        Ok(new_pin)
    }

    /// Gives `bytes` the format and the keys of this plan.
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

/// Creates a file, and its folder if need be. It fails rather than overwrite anything.
pub(crate) fn create(path: &Path, bytes: &[u8], mode: u32) -> Result<(), RunError> {
    stage_new(path, bytes, mode)?
        .commit_new()
        .map_err(|error| not_made(path, &error))
}

fn stage_new(path: &Path, bytes: &[u8], mode: u32) -> Result<AtomicFile, RunError> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(|error| not_made(path, &error))?;
    }
    AtomicFile::create(path, mode)
        .and_then(|file| file.holding(bytes))
        .map_err(|error| not_made(path, &error))
}

fn group_name(group: &Value) -> Option<&str> {
    group.get("name")?.as_str()
}

fn not_made(path: &Path, error: &std::io::Error) -> RunError {
    RunError::launcher(
        format!("{} was not made: {error}.", quoted_path(path)),
        "Name a file that this user may make.",
    )
}
