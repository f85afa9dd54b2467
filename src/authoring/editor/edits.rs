//! Collects edits to a tree of values, and gives the new text only if it reads back as that tree.

use std::collections::HashSet;

use holdout_core::plan::PlanText;
use holdout_core::plan::syntax::{Document, encoding};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::value::{Text, Value};

use super::flow::Format;
use super::identical::is_identical;
use super::{rewrite, spans, tokens};

/// One step of the path to a value.
#[derive(Clone, Copy)]
pub(crate) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

pub(crate) struct Editor {
    original: PlanText,
    old: Value,
    new: Value,
    /// The old and the new key of each replaced field. Without them, a replaced field could not be
    /// told from a removed one beside it.
    renamed: HashSet<(Text, Text)>,
}

impl Editor {
    pub(crate) fn open(text: PlanText) -> Result<Self, RunError> {
        let old = Document::parse(&text)?.root;
        Ok(Self {
            original: text,
            new: old.clone(),
            old,
            renamed: HashSet::new(),
        })
    }

    /// Gives the tree of values, with the edits so far.
    pub(crate) fn root(&self) -> &Value {
        &self.new
    }

    /// Replaces the value at `path`. Whatever the old and the new value share keeps its text, so an
    /// item can be added to a list that has comments.
    pub(crate) fn set(&mut self, path: &[Step<'_>], value: Value) -> Result<(), RunError> {
        *self.value_at(path)? = value;
        Ok(())
    }

    /// Puts a new field in the place of the field `old_key`, in the object at the path `object`.
    /// The two keys may be the same.
    pub(crate) fn replace_field(
        &mut self,
        object: &[Step<'_>],
        old_key: &str,
        new_key: &str,
        value: Value,
    ) -> Result<(), RunError> {
        let Value::Object(fields) = self.value_at(object)? else {
            return Err(no_such_value());
        };
        if old_key != new_key && position(fields, new_key).is_ok() {
            return Err(RunError::bug("an edit would repeat a key"));
        }
        let index = position(fields, old_key)?;
        fields[index] = (new_key.into(), value);
        self.renamed.insert((old_key.into(), new_key.into()));
        Ok(())
    }

    pub(crate) fn remove_field(&mut self, object: &[Step<'_>], key: &str) -> Result<(), RunError> {
        let Value::Object(fields) = self.value_at(object)? else {
            return Err(no_such_value());
        };
        let index = position(fields, key)?;
        let mut remaining = std::mem::take(fields).into_vec();
        remaining.remove(index);
        *fields = remaining.into();
        Ok(())
    }

    /// Gives the new text in the old encoding, but only if it reads back as exactly [`Self::root`].
    pub(crate) fn finish(self) -> Result<Vec<u8>, RunError> {
        if is_identical(&self.old, &self.new) {
            return Ok(self.original.bytes);
        }
        let text = PlanText {
            bytes: self.rewritten().ok_or_else(not_editable)?,
            ..self.original
        };
        match Document::parse(&text) {
            Ok(document) if is_identical(&document.root, &self.new) => Ok(text.bytes),
            _ => Err(not_editable()),
        }
    }

    /// Gives the new text without checking that it reads back.
    pub(super) fn rewritten(&self) -> Option<Vec<u8>> {
        let text = &encoding::decode(&self.original.bytes, None).ok()?;
        let format = Format::of(self.original.is_yaml);
        let tokens = match format {
            Format::Yaml => tokens::of_yaml(text)?,
            Format::Json => tokens::of_json(&self.old),
        };
        let root = spans::locate(text, tokens)?;
        let edited = rewrite::rewrite(text, format, &self.renamed, &root, &self.old, &self.new)?;
        Some(encoding::encode_like(&self.original.bytes, &edited))
    }

    fn value_at(&mut self, path: &[Step<'_>]) -> Result<&mut Value, RunError> {
        let mut value = &mut self.new;
        for step in path {
            value = match (value, *step) {
                (Value::List(items), Step::Index(index)) => {
                    items.get_mut(index).ok_or_else(no_such_value)?
                }
                (Value::Object(fields), Step::Key(key)) => {
                    let index = position(fields, key)?;
                    &mut fields[index].1
                }
                _ => return Err(no_such_value()),
            };
        }
        Ok(value)
    }
}

fn position(fields: &[(Text, Value)], key: &str) -> Result<usize, RunError> {
    fields
        .iter()
        .position(|(name, _)| name.as_bytes() == key.as_bytes())
        .ok_or_else(no_such_value)
}

fn no_such_value() -> RunError {
    RunError::bug("an edit names a value that the plan does not have")
}

fn not_editable() -> RunError {
    RunError::new(
        Reason::ManifestInvalid,
        "The file cannot be edited in place: its new text would not read back as intended.",
        "Make the change by hand. A value that holds half a surrogate pair needs a JSON plan.",
    )
}
