//! Makes a case of each row of a table.
//!
//! An error about one row completes a sentence that starts with the row's label, as in "row 3 has
//! no field …".

use std::collections::{HashMap, HashSet};

use holdout_protocol::text::quoted;
use holdout_protocol::value;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Text, Value, tagged};

use super::fields::{Row, field, repeats_a_key};
use super::mapping::{Argument, Mapping, UNREAD_CASE_KEYS};
use super::table::Table;

const MAX_NAME_CHARS: usize = 200;
const MAX_DEFAULT_DEPTH: usize = 16;

/// For each field that is spread, the keys of the first object that it held. The values become
/// arguments by position, so every later object must have the same keys and is read in this order.
#[derive(Default)]
pub(crate) struct SpreadKeys(HashMap<String, Vec<Text>>);

impl Mapping {
    /// Gives the cases of a table, and the number of rows that the flags left out. The error says
    /// what is wrong, and in which row.
    pub(crate) fn cases(
        &self,
        table: &Table,
        spread_keys: &mut SpreadKeys,
    ) -> Result<(Vec<Value>, usize), String> {
        let mut rows = self.rows_of(&table.root)?;
        for (row, line) in rows.iter_mut().zip(&table.lines) {
            row.label = format!("line {line}");
        }
        let superseded = self.superseded_ids(&rows);
        let mut cases = Vec::new();
        for row in &rows {
            let with_label = |why| format!("{} {why}", row.label);
            if self.is_taken(row, &superseded).map_err(with_label)? {
                cases.push(self.case(row, spread_keys).map_err(with_label)?);
            }
        }
        let left_out = rows.len() - cases.len();
        Ok((cases, left_out))
    }

    /// Gives the IDs of the rows that other rows replace.
    fn superseded_ids(&self, rows: &[Row<'_>]) -> HashSet<String> {
        let Some((replaced_id_field, _)) = &self.supersedes else {
            return HashSet::new();
        };
        let mut ids = HashSet::new();
        for row in rows {
            if let Ok(Some(id)) = row.field(replaced_id_field) {
                ids.insert(plain_text(id));
            }
        }
        ids
    }

    /// Tells whether a row gets past `--only`, `--supersedes` and `--skip-if`.
    fn is_taken(&self, row: &Row<'_>, superseded: &HashSet<String>) -> Result<bool, String> {
        for (name, wanted) in &self.only {
            let actual = row.field(name)?.map(plain_text);
            if actual.as_ref() != Some(wanted) {
                return Ok(false);
            }
        }
        if let Some((_, id_field)) = &self.supersedes
            && let Some(id) = row.field(id_field)?
            && superseded.contains(&plain_text(id))
        {
            return Ok(false);
        }
        let Some(skip_field) = &self.skip_if else {
            return Ok(true);
        };
        match row.field(skip_field)? {
            None | Some(Value::Null | Value::Bool(false)) => Ok(true),
            Some(Value::Bool(true)) => Ok(false),
            Some(_) => Err("has neither true nor false in the field of --skip-if".to_owned()),
        }
    }

    fn case(&self, row: &Row<'_>, spread_keys: &mut SpreadKeys) -> Result<Value, String> {
        if row.value().holds(&repeats_a_key) {
            return Err("repeats a key".to_owned());
        }
        self.check_nothing_is_lost(row)?;
        let mut args = Vec::new();
        for argument in self.arguments() {
            let value = argument_value(&argument, row)?;
            if argument.is_spread {
                args.extend(self.spread(value, argument.field, spread_keys)?);
            } else {
                args.push(value);
            }
        }
        let mut fields = Vec::new();
        if let Some(name) = self.name_of(row)? {
            fields.push(("name", name.into()));
        }
        fields.push(("args", Value::List(args.into())));
        fields.push(self.expectation(row)?);
        Ok(Value::object(fields))
    }

    /// Refuses a row that has the form of a case, with a key that the import would drop.
    fn check_nothing_is_lost(&self, row: &Row<'_>) -> Result<(), String> {
        if !self.args.is_empty() {
            return Ok(());
        }
        for key in UNREAD_CASE_KEYS {
            if row.value().get(key).is_some() && !self.optional_fields().contains(&key) {
                return Err(format!(
                    "has the field {key}, which would be lost; a row that is a case can go in the \
                     plan as it is"
                ));
            }
        }
        Ok(())
    }

    /// Gives the arguments in `value`, which is a list, a tuple or an object from the field `name`.
    fn spread(
        &self,
        value: Value,
        name: &str,
        spread_keys: &mut SpreadKeys,
    ) -> Result<Vec<Value>, String> {
        if let Value::List(items) = value {
            return Ok(items.into_vec());
        }
        if self.args.is_empty() {
            return Err("has args that are not a list; name the fields with --args".to_owned());
        }
        if let Ok(Some(Tagged::Tuple(items))) = Tagged::of(&value) {
            return Ok(items.to_vec());
        }
        if value.get(tagged::KEY).is_some() {
            return Err(format!(
                "has a tagged value in {}, which cannot be spread",
                quoted(name)
            ));
        }
        spread_keys.values_of(&value, name)
    }

    /// Gives the `expected` or the `throws` of a row's case.
    fn expectation(&self, row: &Row<'_>) -> Result<(&'static str, Value), String> {
        if self.must_throw(row)? {
            return Ok(("throws", Value::object([])));
        }
        let expected = row
            .field(&self.expected)?
            .ok_or_else(|| missing(&self.expected))?;
        Ok(("expected", expected.clone()))
    }

    fn must_throw(&self, row: &Row<'_>) -> Result<bool, String> {
        let Some(throws_field) = &self.throws else {
            return Ok(false);
        };
        let Some(mark) = row.find(throws_field)? else {
            return Ok(false);
        };
        // A result that lies nearer to the row overrides a throw that the row would inherit.
        if let Ok(Some(expected)) = row.find(&self.expected)
            && expected.level < mark.level
        {
            return Ok(false);
        }
        if matches!(mark.value, Value::Null | Value::Bool(false)) {
            return Ok(false);
        }
        // These values could be meant either way.
        let json = mark.value.to_json();
        if [r#""""#, "0", r#""false""#].contains(&json.as_str()) {
            return Err(format!(
                "has {json} in the field of --throws; write null or false for no throw"
            ));
        }
        Ok(true)
    }

    /// Gives a case's name, which joins the names of the row's parents and then its own.
    fn name_of(&self, row: &Row<'_>) -> Result<Option<String>, String> {
        let Some(name_field) = &self.name else {
            return Ok(None);
        };
        let mut parts = Vec::new();
        let below_top_of_file = row.levels.iter().rev().skip(1);
        for level in below_top_of_file {
            if let Some(part) = field(level, name_field)?.map(plain_text)
                && !part.is_empty()
            {
                parts.push(part);
            }
        }
        let joined = parts.join(" / ").replace('\0', "");
        if joined.is_empty() {
            return Ok(None);
        }
        Ok(Some(joined.chars().take(MAX_NAME_CHARS).collect()))
    }
}

impl SpreadKeys {
    /// Gives an object's values, in the order of the first object that the field `name` held.
    fn values_of(&mut self, object: &Value, name: &str) -> Result<Vec<Value>, String> {
        let Some(fields) = object.as_object() else {
            return Err(format!(
                "has neither a list nor an object to spread in {}",
                quoted(name)
            ));
        };
        let keys = self
            .0
            .entry(name.to_owned())
            .or_insert_with(|| fields.iter().map(|(key, _)| key.clone()).collect());
        let values: Option<Vec<_>> = keys
            .iter()
            .map(|key| object.get(key.as_str()?).cloned())
            .collect();
        match values {
            Some(values) if values.len() == fields.len() => Ok(values),
            _ => Err(format!(
                "has other keys in {} than the first row; name each argument in --args, or choose \
                 rows with --only",
                quoted(name)
            )),
        }
    }
}

/// Gives an argument's field in `row`, or else its default. A default that is not JSON is refused
/// even where it is not needed.
fn argument_value(argument: &Argument<'_>, row: &Row<'_>) -> Result<Value, String> {
    let default = argument.default.map(parse_default).transpose()?;
    match row.field(argument.field)? {
        Some(value) => Ok(value.clone()),
        None => default.ok_or_else(|| missing(argument.field)),
    }
}

fn parse_default(json: &str) -> Result<Value, String> {
    value::parse(json.as_bytes(), MAX_DEFAULT_DEPTH)
        .map_err(|_| format!("cannot have {}: it is not JSON", quoted(json)))
}

fn missing(name: &str) -> String {
    format!("has no field {}", quoted(name))
}

/// Gives a string as it is, and any other value as JSON.
fn plain_text(value: &Value) -> String {
    match value.as_text() {
        Some(text) => text.lossy().into_owned(),
        None => value.to_json(),
    }
}
