//! Makes a table of a CSV or TSV file, from the columns that the flags name.

use holdout_protocol::text::{counted, quoted};
use holdout_protocol::value::Value;

use super::cells::{Cell, ColumnType, infer_type, marker, parse_json};
use super::fields::first_segment;
use super::mapping::{Mapping, UNREAD_CASE_KEYS};
use super::sheet::{Sheet, SheetRow};
use super::table::Table;

struct Column<'a> {
    name: &'a str,
    position: usize,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The column only says yes or no, for `--throws` or `--skip-if`.
    Marker,
    /// The column only names or selects rows, for which its text will do.
    Label,
    /// The column holds values for the cases, and so needs a type.
    Data,
}

impl Mapping {
    /// Reads CSV or TSV as a list of objects. Only the columns that the flags name are read, so the
    /// others may hold anything.
    pub(crate) fn read_sheet(&self, text: &str) -> Result<Table, String> {
        let mut sheet = Sheet::read(text, &self.needed_columns())?;
        self.respell_header(&mut sheet.header);
        for name in self.text_columns.iter().chain(&self.json_columns) {
            if !sheet.header.contains(name) {
                return Err(format!("it has no column {}", quoted(name)));
            }
        }
        let mut notes = notes_on_skipped_rows(&sheet);
        let mut rows = vec![Vec::new(); sheet.rows.len()];
        for column in self.used_columns(&sheet)? {
            let cells = self.cells_to_read(&sheet, &column);
            let column_type = match column.role {
                Role::Marker | Role::Label => ColumnType::Text,
                Role::Data => self.type_of(&sheet, column.name, &cells, &mut notes)?,
            };
            for cell in &cells {
                if let Some(value) = self.value_of(cell, &column, column_type)? {
                    rows[cell.row_index].push((column.name, value));
                }
            }
        }
        Ok(Table {
            root: rows.into_iter().map(Value::object).collect(),
            lines: sheet.rows.iter().map(|row| row.line).collect(),
            columns: sheet.header.clone(),
            notes,
        })
    }

    /// Gives the columns that the header must have.
    fn needed_columns(&self) -> Vec<String> {
        let mut names = Vec::new();
        for argument in self.arguments() {
            if argument.default.is_none() {
                names.push(first_segment(argument.field));
            }
        }
        names.push(first_segment(&self.expected));
        names
    }

    /// Gives every column that is read if the header has it.
    fn named_columns(&self) -> Vec<String> {
        let mut names = self.needed_columns();
        names.extend(self.optional_fields().into_iter().map(first_segment));
        // These are read only so that a row which would lose them is refused.
        if self.args.is_empty() {
            names.extend(UNREAD_CASE_KEYS.map(str::to_owned));
        }
        names
    }

    /// Spells the header's names as the flags do. People capitalise headers, so a flag may name a
    /// column in another letter case, unless some column has exactly that name.
    fn respell_header(&self, header: &mut [String]) {
        let names = self.named_columns();
        for name in &names {
            if header.contains(name) {
                continue;
            }
            for column in header.iter_mut() {
                if column.eq_ignore_ascii_case(name) && !names.contains(column) {
                    column.clone_from(name);
                }
            }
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
                columns.push(Column {
                    name,
                    position,
                    role: self.role_of(name),
                });
            }
        }
        Ok(columns)
    }

    fn role_of(&self, column: &str) -> Role {
        if self.throws.as_deref() == Some(column) || self.skip_if.as_deref() == Some(column) {
            return Role::Marker;
        }
        let is_argument = self
            .arguments()
            .iter()
            .any(|argument| first_segment(argument.field) == column);
        let is_result = first_segment(&self.expected) == column;
        if !is_argument && !is_result && self.optional_fields().contains(&column) {
            Role::Label
        } else {
            Role::Data
        }
    }

    /// Gives a column's cells, less any data that no case will use. Such data must not decide the
    /// column's type.
    fn cells_to_read<'a>(&self, sheet: &'a Sheet, column: &Column<'_>) -> Vec<Cell<'a>> {
        let mut cells = Vec::new();
        for (row_index, row) in sheet.rows.iter().enumerate() {
            if column.role == Role::Data && self.is_unused(sheet, row, column.name) {
                continue;
            }
            if let Some(text) = row.cells.get(column.position) {
                cells.push(Cell {
                    row_index,
                    line: row.line,
                    text,
                });
            }
        }
        cells
    }

    /// Tells whether a row is left out, or must throw and so has no use for its result.
    fn is_unused(&self, sheet: &Sheet, row: &SheetRow, column: &str) -> bool {
        let is_filtered_out = self.only.iter().any(|(name, wanted)| {
            sheet
                .cell(row, name)
                .is_some_and(|cell| cell.trim() != wanted)
        });
        is_filtered_out
            || is_marked(sheet, row, self.skip_if.as_deref())
            || (column == self.expected && is_marked(sheet, row, self.throws.as_deref()))
    }

    /// Gives the type that a flag sets for a column, or else the one that its cells suggest.
    fn type_of(
        &self,
        sheet: &Sheet,
        column: &str,
        cells: &[Cell<'_>],
        notes: &mut Vec<String>,
    ) -> Result<ColumnType, String> {
        if self.text_columns.iter().any(|name| name == column) {
            Ok(ColumnType::Text)
        } else if self.json_columns.iter().any(|name| name == column) {
            Ok(ColumnType::Json)
        } else {
            infer_type(sheet, column, cells, notes)
        }
    }

    /// Gives a cell's value, or `None` if its row is to lack the field.
    fn value_of(
        &self,
        cell: &Cell<'_>,
        column: &Column<'_>,
        column_type: ColumnType,
    ) -> Result<Option<Value>, String> {
        let trimmed = cell.text.trim();
        match (column.role, column_type) {
            (Role::Marker, _) => Ok(marker(cell.text)),
            (Role::Label, _) | (Role::Data, ColumnType::Json) if trimmed.is_empty() => Ok(None),
            (Role::Label, _) => Ok(Some(trimmed.into())),
            (Role::Data, ColumnType::Json) => json_value(cell, column.name).map(Some),
            (Role::Data, ColumnType::Text) => {
                let takes_default = cell.text.is_empty() && self.has_default(column.name);
                Ok(if takes_default {
                    None
                } else {
                    Some(cell.text.into())
                })
            }
        }
    }

    fn has_default(&self, column: &str) -> bool {
        self.arguments()
            .iter()
            .any(|argument| argument.field == column && argument.default.is_some())
    }
}

fn notes_on_skipped_rows(sheet: &Sheet) -> Vec<String> {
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
    notes
}

/// Tells whether a row's cell in a marker column says anything but no.
fn is_marked(sheet: &Sheet, row: &SheetRow, marker_column: Option<&str>) -> bool {
    let Some(cell) = marker_column.and_then(|name| sheet.cell(row, name)) else {
        return false;
    };
    !matches!(marker(cell), None | Some(Value::Null | Value::Bool(false)))
}

fn json_value(cell: &Cell<'_>, column: &str) -> Result<Value, String> {
    parse_json(cell.text).map_err(|why| {
        let name = quoted(column);
        format!(
            "in the column {name}, {}, which is not JSON: {why}",
            cell.describe()
        )
    })
}
