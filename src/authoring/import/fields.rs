//! Looks up a field by its key or its JSON Pointer, in a row and then in the row's parents.

use holdout_protocol::text::quoted;
use holdout_protocol::value::{Value, repeated_key};

/// One row, with the values that hold it.
#[derive(Clone)]
pub(super) struct Row<'a> {
    /// How a message names the row, such as `row 2.1` or `line 7`.
    pub(super) label: String,
    /// The row itself, then its parents, and last the top of the file.
    pub(super) levels: Vec<&'a Value>,
}

/// A field's value, and where it was found.
#[derive(Clone, Copy)]
pub(super) struct Found<'a> {
    pub(super) value: &'a Value,
    /// How many levels above the row it lies. It is 0 for a field of the row itself.
    pub(super) level: usize,
}

impl<'a> Row<'a> {
    /// Makes the parent of a file's outermost rows.
    pub(super) fn top(root: &'a Value) -> Self {
        Self {
            label: "row".to_owned(),
            levels: vec![root],
        }
    }

    pub(super) fn child(&self, index: usize, value: &'a Value) -> Self {
        let separator = if self.levels.len() == 1 { " " } else { "." };
        let mut levels = vec![value];
        levels.extend(&self.levels);
        Self {
            label: format!("{}{separator}{}", self.label, index + 1),
            levels,
        }
    }

    /// Gives the row's own value, without anything that it inherits.
    pub(super) fn value(&self) -> &'a Value {
        self.levels[0]
    }

    /// Gives the value of the field that [`Self::find`] finds.
    pub(super) fn field(&self, name: &str) -> Result<Option<&'a Value>, String> {
        Ok(self.find(name)?.map(|found| found.value))
    }

    /// Finds a field in the row, or else in the nearest parent that has it.
    pub(super) fn find(&self, name: &str) -> Result<Option<Found<'a>>, String> {
        if let Some(value) = field(self.value(), name)? {
            return Ok(Some(Found { value, level: 0 }));
        }
        for (level, parent) in self.levels.iter().enumerate().skip(1) {
            // A list holds rows, and has no fields of its own.
            if parent.as_object().is_none() {
                continue;
            }
            // A parent's key in another letter case is no error. It is likely to be about the
            // parent, such as a file's own `Name`.
            if let Ok(Some(value)) = field(parent, name) {
                return Ok(Some(Found { value, level }));
            }
        }
        Ok(None)
    }
}

/// Gives the field `name` of `row` alone. A key that differs only in letter case or padding is an
/// error, because reading it as absent would change the meaning of a row with an optional field.
pub(super) fn field<'a>(row: &'a Value, name: &str) -> Result<Option<&'a Value>, String> {
    let mut value = row;
    for segment in segments(name) {
        let Some(inner) = child(value, &segment) else {
            refuse_misspelled_key(value, &segment)?;
            return Ok(None);
        };
        value = inner;
    }
    Ok(Some(value))
}

/// Gives the steps of a JSON Pointer, or the one step of a plain key.
pub(super) fn segments(name: &str) -> Vec<String> {
    match name.strip_prefix('/') {
        Some(pointer) => pointer
            .split('/')
            .map(|segment| segment.replace("~1", "/").replace("~0", "~"))
            .collect(),
        None => vec![name.to_owned()],
    }
}

/// Gives the key of the row under which a field lies, which in a sheet is its column.
pub(super) fn first_segment(name: &str) -> String {
    segments(name).swap_remove(0)
}

/// Tells whether `value` itself is an object that has some key twice.
pub(super) fn repeats_a_key(value: &Value) -> bool {
    repeated_key(value.as_object().unwrap_or_default()).is_some()
}

fn child<'a>(parent: &'a Value, segment: &str) -> Option<&'a Value> {
    match parent.as_list() {
        Some(items) => items.get(segment.parse::<usize>().ok()?),
        None => parent.get(segment),
    }
}

fn refuse_misspelled_key(object: &Value, wanted: &str) -> Result<(), String> {
    for (key, _) in object.as_object().unwrap_or_default() {
        let key = key.lossy();
        if key.trim().eq_ignore_ascii_case(wanted) {
            return Err(format!(
                "has the field {} where {} is meant",
                quoted(&*key),
                quoted(wanted)
            ));
        }
    }
    Ok(())
}
