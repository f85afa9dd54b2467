//! Makes cases of the rows of a table, and groups of a `node-json-rpc-v1` plan.

mod cells;
mod json_rpc;
mod rows;
mod sheet;
mod table;

use std::collections::{HashMap, HashSet};

use holdout_protocol::text::quoted;
use holdout_protocol::value;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Text, Value, repeated_key, tagged};

pub(crate) use self::json_rpc::{is_json_rpc_plan, json_rpc_cases};
use self::rows::Row;
pub(crate) use self::sheet::Sheet;
pub(crate) use self::table::{parse_table, read_table};

/// Keys of a case that a row in the form of a case may have, and that an import would lose.
const CASE_KEYS: [&str; 3] = ["export", "kwargs", "throws"];

/// Which field of a row is what. A field is a key, or a JSON Pointer into the row.
pub(crate) struct Mapping {
    /// Where the rows are, if not at the top or in the only list of objects there.
    pub(crate) rows: Option<String>,
    /// The keys under which a row holds further rows.
    pub(crate) nested: Vec<String>,
    /// Each is `FIELD` or `...FIELD`, perhaps followed by `=JSON` with a value for rows that lack the field.
    pub(crate) args: Vec<String>,
    pub(crate) expected: String,
    /// A row that has this field must throw.
    pub(crate) throws: Option<String>,
    pub(crate) name: Option<String>,
    /// A row in which this field is true is left out.
    pub(crate) skip_if: Option<String>,
    /// Fields, and the value that each must have for a row to be taken.
    pub(crate) only: Vec<(String, String)>,
    /// A field in which a row names the row that it replaces, and the field that holds such a name.
    pub(crate) supersedes: Option<(String, String)>,
    /// The columns of a CSV or TSV file whose types are given.
    pub(crate) text_columns: Vec<String>,
    pub(crate) json_columns: Vec<String>,
}

pub(crate) struct Table {
    pub(crate) root: Value,
    /// The line of each row, in a CSV or TSV file.
    lines: Option<Vec<usize>>,
    /// The header of a CSV or TSV file. A column can be there though all its cells are empty.
    columns: Vec<String>,
    /// What the user should know about how the file was read.
    pub(crate) notes: Vec<String>,
}

/// One item of `--args`.
struct Argument<'a> {
    field: &'a str,
    /// Whether the field holds several arguments.
    is_spread: bool,
    default: Option<&'a str>,
}

/// The keys of the first object that each argument has spread. The arguments have no names, so later ones must agree.
#[derive(Default)]
pub(crate) struct SpreadKeys(HashMap<String, Vec<Text>>);

impl From<Value> for Table {
    fn from(root: Value) -> Self {
        Self {
            root,
            lines: None,
            columns: Vec::new(),
            notes: Vec::new(),
        }
    }
}

impl Mapping {
    /// Also gives the number of rows that were left out. The error says what is wrong, and in which row.
    pub(crate) fn cases(
        &self,
        table: &Table,
        spread_keys: &mut SpreadKeys,
    ) -> Result<(Vec<Value>, usize), String> {
        let mut rows = self.rows_of(&table.root)?;
        for (row, line) in rows.iter_mut().zip(table.lines.iter().flatten()) {
            row.label = format!("line {line}");
        }
        let superseded = self.superseded(&rows);
        let mut cases = Vec::new();
        for row in &rows {
            let located = |why| format!("{} {why}", row.label);
            if self.is_taken(row, &superseded).map_err(located)? {
                cases.push(self.case(row, spread_keys).map_err(located)?);
            }
        }
        let left_out = rows.len() - cases.len();
        Ok((cases, left_out))
    }

    /// An optional field that no row has is taken for a slip, since it would go unnoticed.
    pub(crate) fn unused_field(&self, tables: &[Table]) -> Option<&str> {
        let rows: Vec<_> = tables
            .iter()
            .flat_map(|table| self.rows_of(&table.root).unwrap_or_default())
            .collect();
        let is_column = |name: &str| {
            tables
                .iter()
                .any(|table| table.columns.iter().any(|column| column == name))
        };
        let is_unused = |name: &&str| {
            !is_column(name) && rows.iter().all(|row| matches!(row.field(name), Ok(None)))
        };
        self.optional_fields().into_iter().find(is_unused)
    }

    fn arguments(&self) -> Vec<Argument<'_>> {
        if self.args.is_empty() {
            return vec![Argument {
                field: "args",
                is_spread: true,
                default: None,
            }];
        }
        self.args.iter().map(|spec| Argument::parse(spec)).collect()
    }

    fn optional_fields(&self) -> Vec<&str> {
        let mut fields: Vec<_> = [&self.throws, &self.name, &self.skip_if]
            .into_iter()
            .flatten()
            .collect();
        fields.extend(self.only.iter().map(|(field, _)| field));
        fields.extend(
            self.supersedes
                .iter()
                .flat_map(|(reference, identity)| [reference, identity]),
        );
        let defaulted = self
            .arguments()
            .into_iter()
            .filter(|argument| argument.default.is_some());
        fields
            .into_iter()
            .map(String::as_str)
            .chain(defaulted.map(|argument| argument.field))
            .collect()
    }

    /// The identities of the rows that others replace.
    fn superseded(&self, rows: &[Row<'_>]) -> HashSet<String> {
        let Some((reference, _)) = &self.supersedes else {
            return HashSet::new();
        };
        rows.iter()
            .filter_map(|row| row.field(reference).ok()?)
            .map(as_words)
            .collect()
    }

    fn is_taken(&self, row: &Row<'_>, superseded: &HashSet<String>) -> Result<bool, String> {
        for (field, wanted) in &self.only {
            if row.field(field)?.map(as_words).as_ref() != Some(wanted) {
                return Ok(false);
            }
        }
        if let Some((_, identity)) = &self.supersedes
            && row
                .field(identity)?
                .is_some_and(|identity| superseded.contains(&as_words(identity)))
        {
            return Ok(false);
        }
        match self
            .skip_if
            .as_ref()
            .map(|name| row.field(name))
            .transpose()?
            .flatten()
        {
            None | Some(Value::Null | Value::Bool(false)) => Ok(true),
            Some(Value::Bool(true)) => Ok(false),
            Some(_) => Err("has neither true nor false in the field of --skip-if".to_owned()),
        }
    }

    fn case(&self, row: &Row<'_>, spread_keys: &mut SpreadKeys) -> Result<Value, String> {
        if row.levels[0].holds(&|part| repeated_key(part.as_object().unwrap_or_default()).is_some())
        {
            return Err("repeats a key".to_owned());
        }
        let is_unread =
            |key: &&str| row.levels[0].get(key).is_some() && !self.optional_fields().contains(key);
        if let Some(key) = CASE_KEYS
            .into_iter()
            .find(is_unread)
            .filter(|_| self.args.is_empty())
        {
            return Err(format!(
                "has the field {key}, which would be lost; a row that is a case can go in the plan as it is"
            ));
        }
        let mut args = Vec::new();
        for argument in self.arguments() {
            let value = argument.value_in(row)?;
            match value {
                _ if !argument.is_spread => args.push(value),
                Value::List(items) => args.extend(items),
                _ if self.args.is_empty() => {
                    return Err(
                        "has args that are not a list; name the fields with --args".to_owned()
                    );
                }
                _ if let Ok(Some(Tagged::Tuple(items))) = Tagged::of(&value) => {
                    args.extend_from_slice(items)
                }
                _ if value.get(tagged::KEY).is_some() => {
                    return Err(format!(
                        "has a tagged value in {}, which cannot be spread",
                        quoted(argument.field)
                    ));
                }
                _ => args.extend(spread_keys.values_of(&value, argument.field)?),
            }
        }
        let name = self.name_of(row)?.map(|name| ("name", name.into()));
        Ok(Value::object(name.into_iter().chain([
            ("args", Value::List(args.into())),
            self.expectation(row)?,
        ])))
    }

    fn expectation(&self, row: &Row<'_>) -> Result<(&'static str, Value), String> {
        let mark = self
            .throws
            .as_ref()
            .map(|name| row.field_with_level(name))
            .transpose()?
            .flatten();
        let expected = row.field_with_level(&self.expected);
        // A row's own result counts for more than a throw that it would inherit.
        let is_overridden =
            |level| matches!(expected, Ok(Some((expected_level, _))) if expected_level < level);
        match mark
            .filter(|&(level, _)| !is_overridden(level))
            .map(|(_, mark)| mark)
        {
            None | Some(Value::Null | Value::Bool(false)) => {
                let (_, expected) = expected?.ok_or_else(|| missing(&self.expected))?;
                Ok(("expected", expected.clone()))
            }
            Some(mark) if [r#""""#, "0", r#""false""#].contains(&mark.to_json().as_str()) => {
                Err(format!(
                    "has {} in the field of --throws; write null or false for no throw",
                    mark.to_json()
                ))
            }
            Some(_) => Ok(("throws", Value::object([]))),
        }
    }

    /// The names of the row's parents come before its own.
    fn name_of(&self, row: &Row<'_>) -> Result<Option<String>, String> {
        let Some(field) = &self.name else {
            return Ok(None);
        };
        let mut parts = Vec::new();
        for level in row.levels.iter().rev().skip(1) {
            parts.extend(
                rows::field(level, field)?
                    .map(as_words)
                    .filter(|part| !part.is_empty()),
            );
        }
        let name: String = parts
            .join(" / ")
            .replace('\0', "")
            .chars()
            .take(200)
            .collect();
        Ok(Some(name).filter(|name| !name.is_empty()))
    }
}

impl<'a> Argument<'a> {
    fn parse(spec: &'a str) -> Self {
        let (name, default) = spec
            .split_once('=')
            .map_or((spec, None), |(name, default)| (name, Some(default)));
        let spread = name.strip_prefix("...");
        Self {
            field: spread.unwrap_or(name),
            is_spread: spread.is_some(),
            default,
        }
    }

    fn value_in(&self, row: &Row<'_>) -> Result<Value, String> {
        let parse = |default: &str| {
            value::parse(default.as_bytes(), 16)
                .map_err(|_| format!("cannot have {}: it is not JSON", quoted(default)))
        };
        let default = self.default.map(parse).transpose()?;
        row.field(self.field)?
            .cloned()
            .or(default)
            .ok_or_else(|| missing(self.field))
    }
}

impl SpreadKeys {
    fn values_of(&mut self, object: &Value, field: &str) -> Result<Vec<Value>, String> {
        let fields = object.as_object().ok_or_else(|| {
            format!(
                "has neither a list nor an object to spread in {}",
                quoted(field)
            )
        })?;
        let keys = self
            .0
            .entry(field.to_owned())
            .or_insert_with(|| fields.iter().map(|(key, _)| key.clone()).collect());
        let values: Option<Vec<_>> = keys
            .iter()
            .map(|key| object.get(key.as_str()?).cloned())
            .collect();
        values.filter(|values| values.len() == fields.len()).ok_or_else(|| {
            format!(
                "has other keys in {} than the first row; name each argument in --args, or choose rows with --only",
                quoted(field)
            )
        })
    }
}

fn missing(field: &str) -> String {
    format!("has no field {}", quoted(field))
}

/// A string as it is, and anything else as JSON.
fn as_words(value: &Value) -> String {
    value
        .as_text()
        .map_or_else(|| value.to_json(), |text| text.lossy().into_owned())
}
