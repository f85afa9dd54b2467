//! Finds the rows of a table, also where they are nested in other rows.

use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;

use super::fields::{Row, field, first_segment, repeats_a_key};
use super::mapping::Mapping;
use super::table::Table;

impl Mapping {
    /// Gives the fields that some row takes from a parent or from the top of the file.
    pub(crate) fn inherited_fields(&self, table: &Table) -> Vec<&str> {
        let rows = self.rows_of(&table.root).unwrap_or_default();
        let mut fields: Vec<_> = self
            .arguments()
            .iter()
            .map(|argument| argument.field)
            .collect();
        fields.extend(self.throws.as_deref());
        fields.extend(self.skip_if.as_deref());
        fields.push(&self.expected);
        fields.retain(|name| rows.iter().any(|row| inherits(row, name)));
        fields
    }

    /// Gives an optional field that no row of any table has. Such a name is taken for a slip,
    /// which would otherwise go unnoticed.
    pub(crate) fn unused_field(&self, tables: &[Table]) -> Option<&str> {
        let rows: Vec<_> = tables
            .iter()
            .flat_map(|table| self.rows_of(&table.root).unwrap_or_default())
            .collect();
        self.optional_fields().into_iter().find(|name| {
            let mut columns = tables.iter().flat_map(|table| &table.columns);
            let is_column = columns.any(|column| column == name);
            !is_column && rows.iter().all(|row| matches!(row.field(name), Ok(None)))
        })
    }

    /// Gives the rows that hold no other rows, in the order of the file.
    pub(super) fn rows_of<'a>(&self, root: &'a Value) -> Result<Vec<Row<'a>>, String> {
        let top = Row::top(root);
        let mut rows = Vec::new();
        for (index, value) in self.top_rows(root)?.children().enumerate() {
            self.collect_rows(top.child(index, value), &mut rows)?;
        }
        Ok(rows)
    }

    /// Finds the list, or the object, whose values are the outermost rows.
    fn top_rows<'a>(&self, root: &'a Value) -> Result<&'a Value, String> {
        if repeats_a_key(root) {
            return Err("it repeats a key at its top".to_owned());
        }
        if let Some(name) = &self.rows {
            return match field(root, name)? {
                Some(rows) if rows.as_list().is_some() || has_only_objects(rows) => Ok(rows),
                _ => Err(format!("it has no list at {}", quoted(name))),
            };
        }
        if root.as_list().is_some() {
            return Ok(root);
        }
        if let Some(rows) = self.list_named_by_nested(root) {
            return Ok(rows);
        }
        if let Some(rows) = exactly_one(lists_of_objects(root)) {
            return Ok(rows);
        }
        if has_only_objects(root) {
            return Ok(root);
        }
        Err("it is not a list of rows; say where they are with --rows".to_owned())
    }

    /// Adds `row` to `rows`, or if it is a parent, the rows that it holds.
    fn collect_rows<'a>(&self, row: Row<'a>, rows: &mut Vec<Row<'a>>) -> Result<(), String> {
        let Some(children) = self.children_of(row.value()) else {
            if self.nested.is_empty() && self.has_unused_rows(row.value()) {
                return Err(format!(
                    "{} has an expectation and also a list of rows; name that with --nested",
                    row.label
                ));
            }
            rows.push(row);
            return Ok(());
        };
        if repeats_a_key(row.value()) {
            return Err(format!("{} repeats a key", row.label));
        }
        for (index, child) in children.children().enumerate() {
            self.collect_rows(row.child(index, child), rows)?;
        }
        Ok(())
    }

    /// Gives the list of rows that a parent holds. Without `--nested`, a row is a parent if it has
    /// no expectation itself, and exactly one of its lists leads to expectations.
    fn children_of<'a>(&self, row: &'a Value) -> Option<&'a Value> {
        if !self.nested.is_empty() {
            return self.list_named_by_nested(row);
        }
        if self.has_expectation(row) {
            return None;
        }
        let leads_to_expectation = |list: &&Value| list.holds(&|part| self.has_expectation(part));
        exactly_one(lists_of_objects(row).filter(leads_to_expectation))
    }

    fn list_named_by_nested<'a>(&self, row: &'a Value) -> Option<&'a Value> {
        self.nested
            .iter()
            .filter_map(|key| row.get(key))
            .find(|rows| rows.as_list().is_some())
    }

    /// Tells whether a list that no flag names holds what look like cases, which would be lost.
    fn has_unused_rows(&self, row: &Value) -> bool {
        let argument_fields: Vec<_> = self
            .arguments()
            .iter()
            .map(|argument| argument.field)
            .collect();
        let mut used_keys: Vec<_> = argument_fields.iter().copied().map(first_segment).collect();
        used_keys.push(first_segment(&self.expected));

        for (key, value) in row.as_object().unwrap_or_default() {
            if used_keys.iter().any(|used| key.as_str() == Some(used)) {
                continue;
            }
            let items = value.as_list().unwrap_or_default();
            if items
                .iter()
                .any(|item| self.looks_like_case(item, &argument_fields))
            {
                return true;
            }
        }
        false
    }

    fn looks_like_case(&self, item: &Value, argument_fields: &[&str]) -> bool {
        let has_field = |name: &&str| matches!(field(item, name), Ok(Some(_)));
        self.has_expectation(item) && argument_fields.iter().any(has_field)
    }

    /// Tells whether an object has the field of `--expected` or `--throws`. A misspelled key counts
    /// too, so that the row is read and its error is reported.
    fn has_expectation(&self, row: &Value) -> bool {
        let has_field = |name: &str| !matches!(field(row, name), Ok(None));
        row.as_object().is_some()
            && (has_field(&self.expected) || self.throws.as_deref().is_some_and(has_field))
    }
}

fn inherits(row: &Row<'_>, name: &str) -> bool {
    matches!(row.find(name), Ok(Some(found)) if found.level > 0)
}

fn lists_of_objects(parent: &Value) -> impl Iterator<Item = &Value> {
    parent.children().filter(|child| {
        let first_item = child.as_list().and_then(<[Value]>::first);
        first_item.is_some_and(|item| item.as_object().is_some())
    })
}

fn has_only_objects(value: &Value) -> bool {
    value.children().next().is_some() && value.children().all(|child| child.as_object().is_some())
}

fn exactly_one<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
