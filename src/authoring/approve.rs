//! Approves a change of behaviour, by listing its commit among those whose answers a group accepts.

use std::path::PathBuf;

use holdout_core::plan::MAX_REVISIONS;
use holdout_protocol::digest::{Digest, is_commit_id};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;

use super::editor::{Editor, Step};
use super::files::plan_file::PlanFile;
use super::files::{commit_all, workflow_pin};

/// A commit's full ID, in lower case.
pub(crate) struct CommitId(String);

/// A request to add a commit to the references of some groups, or to remove it from them.
pub(crate) struct Approval {
    pub(crate) commit: CommitId,
    /// The names of the groups to change. An empty list means every group that has a `rev`.
    pub(crate) groups: Vec<String>,
    pub(crate) remove: bool,
}

/// The groups and workflows that an approval changed, and the plan's pin afterwards.
pub(crate) struct Changes {
    pub(crate) groups: Vec<String>,
    pub(crate) workflows: Vec<PathBuf>,
    pub(crate) pin: Digest,
}

/// A group whose reference is one or more commits.
struct RevGroup {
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
            "The commit must be a full ID of 40 or 64 hexadecimal digits, as a name or a short ID \
             can come to mean another commit.",
            "Give what git rev-parse prints for the commit that you reviewed.",
        ))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    fn matches(&self, revision: &Value) -> bool {
        revision
            .as_str()
            .is_some_and(|revision| revision.eq_ignore_ascii_case(&self.0))
    }
}

impl Approval {
    /// Changes the plan and its pin in the `workflows`. Nothing is written until all is checked.
    pub(crate) fn apply(
        &self,
        file: &PlanFile,
        workflows: &[PathBuf],
    ) -> Result<Changes, RunError> {
        let old_pin = file.plan()?.digest();
        let mut editor = Editor::open(file.text())?;
        let changed_groups = self.edit_groups(&mut editor)?;
        let bytes = editor.finish()?;
        let new_pin = Digest::of(&bytes);

        let mut staged = Vec::new();
        if new_pin != old_pin {
            staged.push(file.stage(&bytes)?);
        }
        let mut changed_workflows = Vec::new();
        for path in workflows {
            if let Some(workflow) = workflow_pin::stage(path, Some(old_pin), new_pin)? {
                staged.push(workflow);
                changed_workflows.push(path.clone());
            }
        }
        commit_all(staged)?;
        Ok(Changes {
            groups: changed_groups,
            workflows: changed_workflows,
            pin: new_pin,
        })
    }

    /// Sets the `rev` of each chosen group that needs it, and gives the names of those groups.
    fn edit_groups(&self, editor: &mut Editor) -> Result<Vec<String>, RunError> {
        let mut changed = Vec::new();
        for group in self.chosen_groups(editor.root())? {
            let Some(revisions) = self.new_revisions(&group)? else {
                continue;
            };
            let path = [
                Step::Key("groups"),
                Step::Index(group.index),
                Step::Key("reference"),
                Step::Key("rev"),
            ];
            editor.set(&path, Value::List(revisions.into()))?;
            changed.push(group.name);
        }
        Ok(changed)
    }

    fn chosen_groups(&self, plan: &Value) -> Result<Vec<RevGroup>, RunError> {
        let groups = plan
            .get("groups")
            .and_then(Value::as_list)
            .unwrap_or_default();
        let mut rev_groups: Vec<_> = groups
            .iter()
            .enumerate()
            .filter_map(|(index, group)| RevGroup::of(index, group))
            .collect();
        let advice = "Only a group with reference: {rev: …} takes approvals.";
        for name in &self.groups {
            if rev_groups.iter().any(|group| group.name == *name) {
                continue;
            }
            if groups.iter().any(|group| name_of(group) == Some(name)) {
                let cause = format!("The group {} is not compared with a commit.", quoted(name));
                return Err(RunError::launcher(cause, advice));
            }
            let cause = format!("The plan has no group {}.", quoted(name));
            return Err(RunError::launcher(cause, "Check its spelling."));
        }
        if rev_groups.is_empty() {
            let cause = "No group of the plan is compared with a commit.";
            return Err(RunError::launcher(cause, advice));
        }
        if !self.groups.is_empty() {
            rev_groups.retain(|group| self.groups.contains(&group.name));
        }
        Ok(rev_groups)
    }

    /// Gives the revisions that the group should have, or `None` if it has them already.
    fn new_revisions(&self, group: &RevGroup) -> Result<Option<Vec<Value>>, RunError> {
        let is_listed = group
            .revisions
            .iter()
            .any(|revision| self.commit.matches(revision));
        if self.remove && is_listed {
            group.revisions_without(&self.commit).map(Some)
        } else if !self.remove && !is_listed {
            group.revisions_with(&self.commit).map(Some)
        } else {
            Ok(None)
        }
    }
}

impl RevGroup {
    fn of(index: usize, group: &Value) -> Option<Self> {
        // Tests are sorted on one revision, so a second one cannot be added.
        if group.get("tests").is_some() {
            return None;
        }
        let rev = group.get("reference")?.get("rev")?;
        let revisions = rev.as_list().unwrap_or(std::slice::from_ref(rev)).to_vec();
        Some(Self {
            index,
            name: name_of(group)?.to_owned(),
            revisions,
        })
    }

    fn revisions_with(&self, commit: &CommitId) -> Result<Vec<Value>, RunError> {
        if self.revisions.len() >= MAX_REVISIONS {
            return Err(RunError::launcher(
                format!(
                    "The group {} has {MAX_REVISIONS} revisions already, which is the limit.",
                    quoted(&self.name)
                ),
                "Take out the approvals of merged changes first, with --remove.",
            ));
        }
        let mut revisions = self.revisions.clone();
        revisions.push(commit.as_str().into());
        Ok(revisions)
    }

    fn revisions_without(&self, commit: &CommitId) -> Result<Vec<Value>, RunError> {
        let mut revisions = self.revisions.clone();
        revisions.retain(|revision| !commit.matches(revision));
        if revisions.is_empty() {
            return Err(RunError::launcher(
                format!(
                    "The commit is the only reference of the group {}.",
                    quoted(&self.name)
                ),
                "Put base or another commit in its rev first, or choose other groups with --group.",
            ));
        }
        Ok(revisions)
    }
}

fn name_of(group: &Value) -> Option<&str> {
    group.get("name")?.as_str()
}
