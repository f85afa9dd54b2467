//! Gives the cells of a CSV or TSV file their types.
//!
//! A file does not say whether `5` is a number or a text. So a whole column has one type, which is told to the user,
//! and a column that could be read in two ways is refused until a flag decides.

use std::sync::LazyLock;

use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::text::{counted, quoted, shell_word};
use holdout_protocol::value;
use holdout_protocol::value::{Syntax, Value};
use regex::Regex;

use super::rows::segments;
use super::sheet::{Sheet, SheetRow};
use super::{Argument, Mapping, Table};

#[derive(Clone, Copy, PartialEq)]
enum ColumnType {
    Text,
    Json,
}

/// What one cell that is not empty looks like.
enum Look {
    Text,
    Json,
    /// Reading it either way could be wrong. The words say what it seems to be.
    Doubtful(&'static str),
}

struct Column<'a> {
    name: &'a str,
    position: usize,
}

impl Mapping {
    /// Only the columns that the flags name are read, so the others may hold anything.
    pub(crate) fn read_sheet(&self, text: &str) -> Result<Table, String> {
        let mut sheet = Sheet::read(text, &self.needed_columns())?;
        self.respell_header(&mut sheet.header);
        if let Some(name) = self
            .text_columns
            .iter()
            .chain(&self.json_columns)
            .find(|name| !sheet.header.contains(name))
        {
            return Err(format!("it has no column {}", quoted(name)));
        }
        let mut notes = Vec::new();
        if sheet.rows_above > 0 {
            notes.push(format!(
                "Passed over {} above the header.",
                counted(sheet.rows_above, "row")
            ));
        }
        if sheet.empty_rows > 0 {
            notes.push(format!(
                "Passed over {}.",
                counted(sheet.empty_rows, "empty row")
            ));
        }
        let mut rows = vec![Vec::new(); sheet.rows.len()];
        for column in self.used_columns(&sheet)? {
            let cells: Vec<_> = sheet
                .rows
                .iter()
                .map(|row| self.cell(&sheet, row, &column))
                .collect();
            let values = if self.is_marker(column.name) {
                cells
                    .into_iter()
                    .map(|cell| cell.and_then(marker))
                    .collect()
            } else if self.is_label(column.name) {
                cells
                    .into_iter()
                    .map(|cell| {
                        cell.map(str::trim)
                            .filter(|cell| !cell.is_empty())
                            .map(Value::from)
                    })
                    .collect()
            } else {
                self.typed(&sheet, &column, &cells, &mut notes)?
            };
            for (row, value) in rows.iter_mut().zip(values) {
                row.extend(value.map(|value| (column.name, value)));
            }
        }
        let lines = sheet.rows.iter().map(|row| row.line).collect();
        Ok(Table {
            root: rows.into_iter().map(Value::object).collect(),
            lines: Some(lines),
            columns: sheet.header.clone(),
            notes,
        })
    }

    fn needed_columns(&self) -> Vec<String> {
        let arguments = self
            .arguments()
            .into_iter()
            .filter(|argument| argument.default.is_none());
        arguments
            .map(|argument| argument.field)
            .chain([self.expected.as_str()])
            .map(column_of)
            .collect()
    }

    fn named_columns(&self) -> Vec<String> {
        let mut names = self.needed_columns();
        names.extend(self.optional_fields().into_iter().map(column_of));
        if self.args.is_empty() {
            names.extend(super::CASE_KEYS.map(str::to_owned));
        }
        names
    }

    /// People capitalise headers, so a column may be named in another case unless one has exactly that name.
    fn respell_header(&self, header: &mut [String]) {
        let names = self.named_columns();
        for name in &names {
            if header.contains(name) {
                continue;
            }
            let unclaimed = header.iter_mut().filter(|column| !names.contains(column));
            unclaimed
                .filter(|column| column.eq_ignore_ascii_case(name))
                .for_each(|column| column.clone_from(name));
        }
    }

    fn used_columns<'a>(&self, sheet: &'a Sheet) -> Result<Vec<Column<'a>>, String> {
        let names = self.named_columns();
        let mut columns = Vec::<Column<'_>>::new();
        for (position, name) in sheet.header.iter().enumerate() {
            if columns.iter().any(|column| column.name == name) {
                return Err(format!("it has two columns named {}", quoted(name)));
            }
            if names.contains(name) {
                columns.push(Column { name, position });
            }
        }
        Ok(columns)
    }

    /// `None` for a cell that the row lacks, or that will not be looked at and so must not decide its column's type.
    fn cell<'a>(&self, sheet: &Sheet, row: &'a SheetRow, column: &Column<'_>) -> Option<&'a str> {
        let cell_in = |name: &str| {
            row.cells
                .get(sheet.header.iter().position(|other| other == name)?)
        };
        let is_marked = |field: &Option<String>| {
            let mark = field
                .as_deref()
                .and_then(cell_in)
                .and_then(|cell| marker(cell));
            mark.is_some_and(|mark| !matches!(mark, Value::Null | Value::Bool(false)))
        };
        let is_filtered_out = self
            .only
            .iter()
            .any(|(name, wanted)| cell_in(name).is_some_and(|cell| cell.trim() != wanted));
        let is_left_out = is_filtered_out || is_marked(&self.skip_if);
        let is_unused_result = column.name == self.expected && is_marked(&self.throws);
        let is_data = !self.is_marker(column.name) && !self.is_label(column.name);
        let cell = row.cells.get(column.position)?;
        (!(is_data && (is_left_out || is_unused_result))).then_some(cell)
    }

    /// Whether the column only says yes or no.
    fn is_marker(&self, column: &str) -> bool {
        [&self.throws, &self.skip_if]
            .into_iter()
            .flatten()
            .any(|field| field == column)
    }

    /// Whether the column only names or selects rows, for which its text will do.
    fn is_label(&self, column: &str) -> bool {
        let is_argument = self
            .arguments()
            .iter()
            .any(|argument| column_of(argument.field) == column);
        !is_argument
            && column_of(&self.expected) != column
            && self.optional_fields().contains(&column)
    }

    fn typed(
        &self,
        sheet: &Sheet,
        column: &Column<'_>,
        cells: &[Option<&str>],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Option<Value>>, String> {
        let name = quoted(column.name);
        let word = shell_word(column.name);
        let is_named_in = |columns: &[String]| columns.iter().any(|named| named == column.name);
        let column_type = if is_named_in(&self.text_columns) {
            ColumnType::Text
        } else if is_named_in(&self.json_columns) {
            ColumnType::Json
        } else {
            let found = type_of(sheet, cells).map_err(|why| {
                format!("in the column {name}, {why}, or pass --text {word} to read it all as text")
            })?;
            if found == ColumnType::Json {
                notes.push(format!(
                    "The column {name} is read as JSON values; --text {word} would keep it as text."
                ));
            } else if let Some(line) = first_padded_line(sheet, cells) {
                notes
                    .push(format!("In the column {name}, line {line} has white space around its text, which is kept."));
            }
            found
        };
        let has_default =
            |argument: &Argument<'_>| argument.field == column.name && argument.default.is_some();
        let may_be_absent = self.arguments().iter().any(has_default);
        let value = |(row, cell): (&SheetRow, &Option<&str>)| match (column_type, *cell) {
            (_, None) => Ok(None),
            (ColumnType::Text, Some("")) if may_be_absent => Ok(None),
            (ColumnType::Text, Some(text)) => Ok(Some(text.into())),
            (ColumnType::Json, Some(text)) if text.trim().is_empty() => Ok(None),
            (ColumnType::Json, Some(text)) => json(text).map(Some).map_err(|why| {
                format!(
                    "in the column {name}, line {} has {}, which is not JSON: {why}",
                    row.line,
                    quoted(text)
                )
            }),
        };
        sheet.rows.iter().zip(cells).map(value).collect()
    }
}

/// The error says which cells disagree, and one way to mend them.
fn type_of(sheet: &Sheet, cells: &[Option<&str>]) -> Result<ColumnType, String> {
    let mut first_text = None;
    let mut first_json = None;
    for (row, cell) in sheet.rows.iter().zip(cells) {
        let Some(cell) = cell.filter(|cell| !cell.trim().is_empty()) else {
            continue;
        };
        let place = || format!("line {} has {}", row.line, quoted(cell));
        match look_of(cell, sheet.delimiter) {
            Look::Text => drop(first_text.get_or_insert_with(place)),
            Look::Json => drop(first_json.get_or_insert_with(place)),
            Look::Doubtful(doubt) => return Err(format!("{}, {doubt}", place())),
        }
    }
    match (first_text, first_json) {
        (Some(text), Some(json)) => Err(format!(
            "{json}, which is a JSON value, and {text}, which is not; write every cell as JSON"
        )),
        (None, Some(_)) => Ok(ColumnType::Json),
        _ if let Some(line) = first_padded_line(sheet, cells).filter(|_| sheet.is_padded) => Err(
            format!("line {line} has white space around its text, as the header has; remove that"),
        ),
        _ => Ok(ColumnType::Text),
    }
}

fn first_padded_line(sheet: &Sheet, cells: &[Option<&str>]) -> Option<usize> {
    let position = cells
        .iter()
        .position(|cell| cell.is_some_and(|cell| cell.trim() != cell))?;
    Some(sheet.rows[position].line)
}

fn look_of(cell: &str, delimiter: u8) -> Look {
    let cell = cell.trim();
    let matches = |pattern: &LazyLock<Option<Regex>>| {
        pattern
            .as_ref()
            .is_some_and(|pattern| pattern.is_match(cell))
    };
    match json(cell) {
        Ok(_) if matches(&SHORTENED_NUMBER) => Look::Doubtful(
            "which is how a spreadsheet shortens a long number; save all its digits, or pass --json",
        ),
        Ok(_) if delimiter == b';' && matches(&DOTTED_THOUSANDS) => Look::Doubtful(
            "whose dot may mark thousands in a file with semicolons; pass --json if it marks decimals",
        ),
        Ok(_) => Look::Json,
        Err(_) if matches(&NOT_FINITE) => Look::Doubtful(
            "and JSON has no NaN or Infinity; write {\"$holdout\": \"float\", \"value\": \"nan\"}, with inf or -inf \
             for an infinity",
        ),
        Err(_) if matches(&SPREADSHEET_ERROR) => {
            Look::Doubtful("which is a spreadsheet's error; correct the cell")
        }
        Err(_) if matches(&FORMATTED_NUMBER) => Look::Doubtful(
            "which looks like a number in a form that JSON lacks; write it like 1234.5",
        ),
        Err(_) => Look::Text,
    }
}

/// Spreadsheets write `TRUE`, and Python `True`.
fn json(cell: &str) -> Result<Value, Syntax> {
    match cell.trim() {
        "TRUE" | "True" => Ok(Value::Bool(true)),
        "FALSE" | "False" => Ok(Value::Bool(false)),
        text => value::parse(text.as_bytes(), VALUE_DEPTH).map_err(|error| error.syntax),
    }
}

/// The value of a cell in the column of `--throws` or `--skip-if`.
fn marker(cell: &str) -> Option<Value> {
    match cell.trim().to_ascii_lowercase().as_str() {
        "" | "null" => None,
        "true" | "yes" | "y" | "1" => Some(Value::Bool(true)),
        "false" | "no" | "n" | "0" | "none" | "-" | "n/a" => Some(Value::Bool(false)),
        _ => Some(cell.into()),
    }
}

fn column_of(field: &str) -> String {
    segments(field).swap_remove(0)
}

/// A spreadsheet writes a number of twelve digits or more like `1.23457E+11`.
static SHORTENED_NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^-?\d(\.\d+)?E\+(1[1-9]|[2-9]\d)$").ok());
static DOTTED_THOUSANDS: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^-?[1-9]\d{0,2}\.\d{3}$").ok());
static NOT_FINITE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^[-+]?(NaN|nan|Infinity|inf|Inf)$").ok());
static SPREADSHEET_ERROR: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|VALUE)!)$").ok());
/// Such as `007`, `+5`, `1,5`, `1 234.50`, `$5`, `(5)`, `50%` and `="007"`.
static FORMATTED_NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let digits = r"(\d{1,3}([.,'’\s]\d{3})+|\d+)([.,]\d*)?|[.,]\d+";
    Regex::new(&format!(
        r#"^(="|')?[-+−(\p{{Sc}}\s]*({digits})([eE][-+]?\d+)?[-%)\p{{Sc}}\s]*"?$"#
    ))
    .ok()
});
