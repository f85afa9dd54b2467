//! Finds the rows of a table, also where they are nested, and looks their fields up.

use holdout_protocol::text::quoted;
use holdout_protocol::value::{Text, Value, repeated_key};

use super::{Mapping, Table};

/// One row, with the objects that hold it. A field that the row lacks is taken from the nearest of those that has it.
#[derive(Clone)]
pub(super) struct Row<'a> {
    /// Such as `row 2.1` or `line 7`.
    pub(super) label: String,
    /// The row itself, then its parents, and last the top of the file.
    pub(super) levels: Vec<&'a Value>,
}

impl<'a> Row<'a> {
    pub(super) fn field(&self, name: &str) -> Result<Option<&'a Value>, String> {
        Ok(self.field_with_level(name)?.map(|(_, value)| value))
    }

    /// Also gives how far up the field was found, where 0 is the row itself.
    pub(super) fn field_with_level(
        &self,
        name: &str,
    ) -> Result<Option<(usize, &'a Value)>, String> {
        if let Some(value) = field(self.levels[0], name)? {
            return Ok(Some((0, value)));
        }
        // A list holds rows, and has no fields of its own.
        let mut parents = self
            .levels
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, parent)| parent.as_object().is_some());
        // A parent's key in another case is likely to be about the parent, such as a file's own `Name`.
        Ok(parents.find_map(|(level, parent)| Some((level, field(parent, name).ok()??))))
    }

    fn child(&self, position: usize, value: &'a Value) -> Self {
        let separator = if self.levels.len() == 1 { " " } else { "." };
        let levels = [value]
            .into_iter()
            .chain(self.levels.iter().copied())
            .collect();
        Self {
            label: format!("{}{separator}{}", self.label, position + 1),
            levels,
        }
    }
}

impl Mapping {
    /// The rows that hold no others, in the order of the file.
    pub(super) fn rows_of<'a>(&self, table: &'a Value) -> Result<Vec<Row<'a>>, String> {
        let top = Row {
            label: "row".to_owned(),
            levels: vec![table],
        };
        let mut rows = Vec::new();
        for (position, value) in self.top_rows(table)?.children().enumerate() {
            self.collect(top.child(position, value), &mut rows)?;
        }
        Ok(rows)
    }

    /// A list of rows, or an object whose values are rows.
    fn top_rows<'a>(&self, table: &'a Value) -> Result<&'a Value, String> {
        if repeated_key(table.as_object().unwrap_or_default()).is_some() {
            return Err("it repeats a key at its top".to_owned());
        }
        if let Some(place) = &self.rows {
            let rows = field(table, place)?
                .filter(|rows| rows.as_list().is_some() || has_only_objects(rows));
            return rows.ok_or(format!("it has no list at {}", quoted(place)));
        }
        if table.as_list().is_some() {
            return Ok(table);
        }
        let named = self
            .nested
            .iter()
            .find_map(|key| table.get(key).filter(|rows| rows.as_list().is_some()));
        let rows = named
            .or_else(|| only(lists_of_objects(table)))
            .or(has_only_objects(table).then_some(table));
        rows.ok_or_else(|| "it is not a list of rows; say where they are with --rows".to_owned())
    }

    fn collect<'a>(&self, row: Row<'a>, rows: &mut Vec<Row<'a>>) -> Result<(), String> {
        let Some(children) = self.children_of(row.levels[0]) else {
            if self.nested.is_empty() && self.has_unused_rows(row.levels[0]) {
                return Err(format!(
                    "{} has an expectation and also a list of rows; name that with --nested",
                    row.label
                ));
            }
            rows.push(row);
            return Ok(());
        };
        if repeated_key(row.levels[0].as_object().unwrap_or_default()).is_some() {
            return Err(format!("{} repeats a key", row.label));
        }
        children
            .children()
            .enumerate()
            .try_for_each(|(position, child)| self.collect(row.child(position, child), rows))
    }

    /// Without `--nested`, a row is a parent if it has no expectation, and just one of its lists leads to some.
    fn children_of<'a>(&self, row: &'a Value) -> Option<&'a Value> {
        if !self.nested.is_empty() {
            return self
                .nested
                .iter()
                .find_map(|key| row.get(key).filter(|rows| rows.as_list().is_some()));
        }
        if self.has_expectation(row) {
            return None;
        }
        only(lists_of_objects(row).filter(|list| list.holds(&|part| self.has_expectation(part))))
    }

    /// Whether a list that no flag names holds what look like cases, which would be lost.
    fn has_unused_rows(&self, row: &Value) -> bool {
        let arguments = self.arguments();
        let mut named: Vec<_> = arguments.iter().map(|argument| argument.field).collect();
        named.push(&self.expected);
        let is_named = |key: &Text| {
            named
                .iter()
                .any(|name| segments(name).first().map(String::as_str) == key.as_str())
        };
        let is_case = |item: &Value| {
            self.has_expectation(item)
                && arguments
                    .iter()
                    .any(|argument| matches!(field(item, argument.field), Ok(Some(_))))
        };
        let mut others = row
            .as_object()
            .unwrap_or_default()
            .iter()
            .filter(|(key, _)| !is_named(key));
        others.any(|(_, value)| {
            value
                .as_list()
                .is_some_and(|items| items.iter().any(is_case))
        })
    }

    /// The fields that some row takes from a parent or from the top of the file.
    pub(crate) fn inherited_fields(&self, table: &Table) -> Vec<&str> {
        let rows = self.rows_of(&table.root).unwrap_or_default();
        let is_inherited = |name: &&str| {
            rows.iter()
                .any(|row| matches!(row.field_with_level(name), Ok(Some((1.., _)))))
        };
        let marks = [&self.throws, &self.skip_if]
            .into_iter()
            .flatten()
            .chain([&self.expected])
            .map(String::as_str);
        self.arguments()
            .into_iter()
            .map(|argument| argument.field)
            .chain(marks)
            .filter(is_inherited)
            .collect()
    }

    fn has_expectation(&self, row: &Value) -> bool {
        let mut names = [&self.expected].into_iter().chain(&self.throws);
        row.as_object().is_some() && names.any(|name| !matches!(field(row, name), Ok(None)))
    }
}

/// A key in another case is an error: read as absent, it would change what an optional field means.
pub(super) fn field<'a>(row: &'a Value, name: &str) -> Result<Option<&'a Value>, String> {
    let mut part = row;
    for segment in segments(name) {
        let mut keys = part
            .as_object()
            .unwrap_or_default()
            .iter()
            .map(|(key, _)| key.lossy());
        part = match part
            .get(&segment)
            .or_else(|| part.as_list()?.get(segment.parse::<usize>().ok()?))
        {
            Some(inner) => inner,
            None if let Some(other) =
                keys.find(|key| key.trim().eq_ignore_ascii_case(&segment)) =>
            {
                return Err(format!(
                    "has the field {} where {} is meant",
                    quoted(&*other),
                    quoted(segment)
                ));
            }
            None => return Ok(None),
        };
    }
    Ok(Some(part))
}

/// The steps of a JSON Pointer, or the one step of a plain key.
pub(super) fn segments(name: &str) -> Vec<String> {
    match name.strip_prefix('/') {
        Some(pointer) => pointer
            .split('/')
            .map(|segment| segment.replace("~1", "/").replace("~0", "~"))
            .collect(),
        None => vec![name.to_owned()],
    }
}

fn lists_of_objects(object: &Value) -> impl Iterator<Item = &Value> {
    let starts_with_object =
        |list: &[Value]| list.first().is_some_and(|row| row.as_object().is_some());
    object
        .children()
        .filter(move |value| value.as_list().is_some_and(starts_with_object))
}

fn has_only_objects(value: &Value) -> bool {
    value.children().next().is_some() && value.children().all(|child| child.as_object().is_some())
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}
