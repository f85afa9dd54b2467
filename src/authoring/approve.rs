//! Approves a change of behaviour, by listing its commit among those whose answers a group accepts.

use std::path::PathBuf;

use holdout_core::plan::MAX_REVISIONS;
use holdout_protocol::digest::{Digest, is_commit_id};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;

use super::editor::{Editor, Step};
use super::plan_file::PlanFile;
use super::workflow_pin;

/// A full ID, in lower case.
pub(crate) struct CommitId(String);

pub(crate) struct Approval {
    pub(crate) commit: CommitId,
    /// If it is empty, every group that has a `rev` is meant.
    pub(crate) groups: Vec<String>,
    pub(crate) remove: bool,
}

/// What was changed.
pub(crate) struct Changes {
    pub(crate) groups: Vec<String>,
    pub(crate) workflows: Vec<PathBuf>,
    pub(crate) pin: Digest,
}

/// A group whose reference is one or more commits.
struct Target {
    index: usize,
    name: String,
    revisions: Vec<Value>,
}

impl CommitId {
    pub(crate) fn parse(text: &str) -> Result<Self, RunError> {
        if is_commit_id(text) {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        Err(RunError::launcher(
            "The commit must be a full ID of 40 or 64 hexadecimal digits, as a name or a short ID can come to mean \
             another commit.",
            "Give what git rev-parse prints for the commit that you reviewed.",
        ))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    fn is(&self, revision: &Value) -> bool {
        revision
            .as_str()
            .is_some_and(|revision| revision.eq_ignore_ascii_case(&self.0))
    }
}

impl Approval {
    /// Writes nothing until all has been checked.
    pub(crate) fn apply(
        &self,
        file: &PlanFile,
        workflows: &[PathBuf],
    ) -> Result<Changes, RunError> {
        let old_pin = file.plan()?.digest();
        let (mut editor, mut groups) = (Editor::open(file.text())?, Vec::new());
        for target in self.targets(editor.root())? {
            if let Some(revisions) = self.new_revisions(&target)? {
                let path = [
                    Step::Key("groups"),
                    Step::Index(target.index),
                    Step::Key("reference"),
                    Step::Key("rev"),
                ];
                editor.set(&path, Value::List(revisions.into()))?;
                groups.push(target.name);
            }
        }
        let bytes = editor.finish()?;
        let mut changes = Changes {
            groups,
            workflows: Vec::new(),
            pin: Digest::of(&bytes),
        };
        let mut staged = if changes.pin == old_pin {
            Vec::new()
        } else {
            vec![file.stage(&bytes)?]
        };
        for path in workflows {
            if let Some(workflow) = workflow_pin::stage(path, Some(old_pin), changes.pin)? {
                staged.push(workflow);
                changes.workflows.push(path.clone());
            }
        }
        staged
            .into_iter()
            .try_for_each(|file| file.commit())
            .map(|()| changes)
    }

    fn targets(&self, root: &Value) -> Result<Vec<Target>, RunError> {
        let groups = root
            .get("groups")
            .and_then(Value::as_list)
            .unwrap_or_default();
        let mut targets: Vec<_> = groups.iter().enumerate().filter_map(Target::of).collect();
        let advice = "Only a group with reference: {rev: …} takes approvals.";
        if let Some(name) = self
            .groups
            .iter()
            .find(|name| targets.iter().all(|target| target.name != **name))
        {
            return Err(
                match groups.iter().any(|group| name_of(group) == Some(name)) {
                    true => RunError::launcher(
                        format!("The group {} is not compared with a commit.", quoted(name)),
                        advice,
                    ),
                    false => RunError::launcher(
                        format!("The plan has no group {}.", quoted(name)),
                        "Check its spelling.",
                    ),
                },
            );
        }
        if targets.is_empty() {
            return Err(RunError::launcher(
                "No group of the plan is compared with a commit.",
                advice,
            ));
        }
        targets.retain(|target| self.groups.is_empty() || self.groups.contains(&target.name));
        Ok(targets)
    }

    /// `None` where the group is as it should be.
    fn new_revisions(
        &self,
        Target {
            name, revisions, ..
        }: &Target,
    ) -> Result<Option<Vec<Value>>, RunError> {
        let mut others: Vec<_> = revisions
            .iter()
            .filter(|revision| !self.commit.is(revision))
            .cloned()
            .collect();
        let is_listed = others.len() < revisions.len();
        match (self.remove, is_listed) {
            (false, true) | (true, false) => return Ok(None),
            (true, true) if others.is_empty() => {
                return Err(RunError::launcher(
                    format!(
                        "The commit is the only reference of the group {}.",
                        quoted(name)
                    ),
                    "Put base or another commit in its rev first, or choose other groups with --group.",
                ));
            }
            (false, false) if others.len() >= MAX_REVISIONS => {
                return Err(RunError::launcher(
                    format!(
                        "The group {} has {MAX_REVISIONS} revisions already, which is the limit.",
                        quoted(name)
                    ),
                    "Take out the approvals of merged changes first, with --remove.",
                ));
            }
            (true, true) => {}
            (false, false) => others.push(self.commit.as_str().into()),
        }
        Ok(Some(others))
    }
}

impl Target {
    fn of((index, group): (usize, &Value)) -> Option<Self> {
        let rev = group.get("reference")?.get("rev")?;
        let revisions = rev.as_list().unwrap_or(std::slice::from_ref(rev)).to_vec();
        Some(Self {
            index,
            name: name_of(group)?.to_owned(),
            revisions,
        })
    }
}

fn name_of(group: &Value) -> Option<&str> {
    group.get("name")?.as_str()
}
