//! Decides whether the cells of a CSV or TSV column hold text or JSON.
//!
//! A file does not say whether `5` is a number or a text. So a whole column has one type, which the
//! user is told, and a column that could be read in two ways is refused until a flag decides.

use std::sync::LazyLock;

use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::text::{quoted, shell_word};
use holdout_protocol::value;
use holdout_protocol::value::{Syntax, Value};
use regex::Regex;

use super::sheet::Sheet;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColumnType {
    Text,
    Json,
}

pub(super) struct Cell<'a> {
    /// The index of its row among the sheet's rows.
    pub(super) row_index: usize,
    /// The line of the file on which its row starts.
    pub(super) line: usize,
    pub(super) text: &'a str,
}

impl Cell<'_> {
    /// Says where the cell is and what it holds, for a message.
    pub(super) fn describe(&self) -> String {
        format!("line {} has {}", self.line, quoted(self.text))
    }
}

/// Gives the type that a column's cells suggest, and adds to `notes` what the user should know of
/// it. The error names the cells that leave it in doubt.
pub(super) fn infer_type(
    sheet: &Sheet,
    column: &str,
    cells: &[Cell<'_>],
    notes: &mut Vec<String>,
) -> Result<ColumnType, String> {
    let name = quoted(column);
    let word = shell_word(column);
    let column_type = common_type(sheet, cells).map_err(|why| {
        format!("in the column {name}, {why}, or pass --text {word} to read it all as text")
    })?;
    if column_type == ColumnType::Json {
        notes.push(format!(
            "The column {name} is read as JSON values; --text {word} would keep it as text."
        ));
    } else if let Some(line) = first_padded_line(cells) {
        notes.push(format!(
            "In the column {name}, line {line} has white space around its text, which is kept."
        ));
    }
    Ok(column_type)
}

/// Parses a cell as JSON. It also takes `TRUE`, as spreadsheets write it, and Python's `True`.
pub(super) fn parse_json(cell: &str) -> Result<Value, Syntax> {
    match cell.trim() {
        "TRUE" | "True" => Ok(Value::Bool(true)),
        "FALSE" | "False" => Ok(Value::Bool(false)),
        text => value::parse(text.as_bytes(), VALUE_DEPTH).map_err(|error| error.syntax),
    }
}

/// Gives the value of a cell in the column of `--throws` or `--skip-if`.
pub(super) fn marker(cell: &str) -> Option<Value> {
    match cell.trim().to_ascii_lowercase().as_str() {
        "" | "null" => None,
        "true" | "yes" | "y" | "1" => Some(Value::Bool(true)),
        "false" | "no" | "n" | "0" | "none" | "-" | "n/a" => Some(Value::Bool(false)),
        _ => Some(cell.into()),
    }
}

/// Gives the type that all cells with any content share. The error says which cells disagree, and
/// one way to fix them.
fn common_type(sheet: &Sheet, cells: &[Cell<'_>]) -> Result<ColumnType, String> {
    let mut first_text = None;
    let mut first_json = None;
    for cell in cells {
        let content = cell.text.trim();
        if content.is_empty() {
            continue;
        }
        let cell_type = apparent_type(content, sheet.delimiter)
            .map_err(|doubt| format!("{}, {doubt}", cell.describe()))?;
        match cell_type {
            ColumnType::Text => first_text = first_text.or(Some(cell)),
            ColumnType::Json => first_json = first_json.or(Some(cell)),
        }
    }
    match (first_json, first_text) {
        (Some(json), Some(text)) => Err(format!(
            "{}, which is a JSON value, and {}, which is not; write every cell as JSON",
            json.describe(),
            text.describe()
        )),
        (Some(_), None) => Ok(ColumnType::Json),
        (None, _) => match first_padded_line(cells) {
            Some(line) if sheet.is_padded => Err(format!(
                "line {line} has white space around its text, as the header has; remove that"
            )),
            _ => Ok(ColumnType::Text),
        },
    }
}

fn first_padded_line(cells: &[Cell<'_>]) -> Option<usize> {
    let padded = cells.iter().find(|cell| cell.text.trim() != cell.text)?;
    Some(padded.line)
}

/// Gives the type that one trimmed cell seems to have. If either reading could be wrong, the error
/// says what the cell looks like.
fn apparent_type(cell: &str, delimiter: u8) -> Result<ColumnType, &'static str> {
    if parse_json(cell).is_ok() {
        check_json_is_meant(cell, delimiter)?;
        Ok(ColumnType::Json)
    } else {
        check_text_is_meant(cell)?;
        Ok(ColumnType::Text)
    }
}

fn check_json_is_meant(cell: &str, delimiter: u8) -> Result<(), &'static str> {
    let doubt = if matches(&SHORTENED_NUMBER, cell) {
        "which is how a spreadsheet shortens a long number; save all its digits, or pass --json"
    } else if delimiter == b';' && matches(&DOTTED_THOUSANDS, cell) {
        "whose dot may mark thousands in a file with semicolons; pass --json if it marks decimals"
    } else {
        return Ok(());
    };
    Err(doubt)
}

fn check_text_is_meant(cell: &str) -> Result<(), &'static str> {
    let doubt = if matches(&NOT_FINITE, cell) {
        "and JSON has no NaN or Infinity; write {\"$holdout\": \"float\", \"value\": \"nan\"}, \
         with inf or -inf for an infinity"
    } else if matches(&SPREADSHEET_ERROR, cell) {
        "which is a spreadsheet's error; correct the cell"
    } else if matches(&FORMATTED_NUMBER, cell) {
        "which looks like a number in a form that JSON lacks; write it like 1234.5"
    } else {
        return Ok(());
    };
    Err(doubt)
}

fn matches(pattern: &LazyLock<Option<Regex>>, cell: &str) -> bool {
    pattern
        .as_ref()
        .is_some_and(|pattern| pattern.is_match(cell))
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
/// Matches numbers such as `007`, `+5`, `1,5`, `1 234.50`, `$5`, `(5)`, `50%` and `="007"`.
static FORMATTED_NUMBER: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let digits = r"(\d{1,3}([.,'’\s]\d{3})+|\d+)([.,]\d*)?|[.,]\d+";
    Regex::new(&format!(
        r#"^(="|')?[-+−(\p{{Sc}}\s]*({digits})([eE][-+]?\d+)?[-%)\p{{Sc}}\s]*"?$"#
    ))
    .ok()
});
