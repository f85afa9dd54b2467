//! A proposed change to one case, and how it is put into the plan's text.

use holdout_core::cases::CaseId;
use holdout_core::plan::{CHECK_KEYS, Plan, Protocol};
use holdout_protocol::error::RunError;
use holdout_protocol::value::Value;

use crate::authoring::editor::{Editor, Step};

/// A key of a case or of a step, with its value.
pub(super) type Field = (&'static str, Value);

/// A case that the new code fails.
pub(crate) struct Change {
    pub(crate) id: CaseId,
    /// The edits that make the case pass, or the reason why it cannot be rewritten.
    pub(crate) edits: Result<Vec<Edit>, &'static str>,
}

/// The replacement of one field.
pub(crate) struct Edit {
    /// The index of the step that holds the field, or `None` if the case itself holds it.
    pub(crate) step: Option<usize>,
    /// The field as it is. It is `None` for a step that has no expectation yet.
    pub(crate) old: Option<Field>,
    pub(crate) new: Field,
}

impl Change {
    /// Makes the edits in `editor`, which must hold the text of `plan`. A case that cannot be
    /// rewritten is left as it is.
    pub(crate) fn apply(&self, plan: &Plan, editor: &mut Editor) -> Result<(), RunError> {
        let Ok(edits) = &self.edits else {
            return Ok(());
        };
        for edit in edits {
            edit.apply(&self.path_to(edit, plan), editor)?;
        }
        Ok(())
    }

    /// Gives the path to the case or the step that holds the edit's field.
    fn path_to(&self, edit: &Edit, plan: &Plan) -> Vec<Step<'static>> {
        let mut path = Vec::new();
        // A `node-json-rpc-v1` plan has no groups: its cases are at the top.
        if plan.protocol != Protocol::JsonRpc {
            path.extend([Step::Key("groups"), Step::Index(self.id.group)]);
        }
        path.extend([Step::Key("cases"), Step::Index(self.id.index)]);
        if let Some(step) = edit.step {
            path.extend([Step::Key("steps"), Step::Index(step)]);
        }
        path
    }
}

impl Edit {
    fn apply(&self, path: &[Step<'_>], editor: &mut Editor) -> Result<(), RunError> {
        let holder = value_at(editor.root(), path)
            .ok_or_else(|| RunError::bug("a case is not where it was read"))?;
        let (new_key, new_value) = self.new.clone();
        if let Some(old_key) = self.key_to_replace(holder) {
            return editor.replace_field(path, old_key, new_key, new_value);
        }
        let mut fields = holder.as_object().unwrap_or_default().to_vec();
        fields.push((new_key.into(), new_value));
        editor.set(path, Value::Object(fields.into()))
    }

    /// Gives the key of the old field as the plan's text spells it, if the text has that field.
    fn key_to_replace(&self, holder: &Value) -> Option<&'static str> {
        let (old_key, _) = self.old.as_ref()?;
        if *old_key == "args_after" {
            return Some(old_key);
        }
        // A `one_of` with one item is read as `expected`, so `old_key` may not be the written one.
        CHECK_KEYS.into_iter().find(|key| holder.get(key).is_some())
    }
}

fn value_at<'a>(root: &'a Value, path: &[Step<'_>]) -> Option<&'a Value> {
    let mut value = root;
    for step in path {
        value = match *step {
            Step::Key(key) => value.get(key)?,
            Step::Index(index) => value.as_list()?.get(index)?,
        };
    }
    Some(value)
}
