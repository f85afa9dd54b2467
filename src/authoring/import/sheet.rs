//! Splits CSV and TSV, as spreadsheets save them, into a header and rows. Every cell is text here.

use holdout_core::plan::syntax::line_ends;
use holdout_protocol::text::quoted;

use super::data_file::parse_table;

/// The delimiters that are tried. A spreadsheet's "CSV" has semicolons wherever a comma is the
/// decimal mark.
const DELIMITERS: [u8; 4] = *b",;\t|";
/// The most rows that may stand above the header.
const MOST_ROWS_ABOVE: usize = 100;

pub(crate) struct Sheet {
    pub(super) delimiter: u8,
    /// The names of the columns, without white space around them.
    pub(super) header: Vec<String>,
    /// Whether the header had white space around a name, as in a file that was typed with a space
    /// after each comma.
    pub(super) is_padded: bool,
    pub(super) rows: Vec<SheetRow>,
    /// How many rows stand above the header, such as a title.
    pub(super) rows_above: usize,
    /// How many rows below the header have only empty cells. They are not in `rows`.
    pub(super) empty_rows: usize,
}

pub(super) struct SheetRow {
    /// The line of the file on which the row starts.
    pub(super) line: usize,
    /// The row's cells, of which there may be fewer than the header has.
    pub(super) cells: Vec<String>,
    has_sound_quotes: bool,
    /// Whether the row's text has a quote. A spreadsheet writes an empty row without any, so a row
    /// of quoted empty cells is a case whose texts are empty.
    has_quotes: bool,
}

impl Sheet {
    /// Tells whether a file is CSV or TSV, and not JSON under such a name. That includes a file
    /// that ends in `.txt`, because a spreadsheet saves its "Unicode text" as TSV with that ending.
    pub(crate) fn is_sheet(name: &str, text: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let starts_like_json = text.trim_start().starts_with(['[', '{']);
        if name.ends_with(".txt") {
            return !starts_like_json;
        }
        if ![".csv", ".tsv", ".tab"]
            .iter()
            .any(|ending| name.ends_with(ending))
        {
            return false;
        }
        !starts_like_json || parse_table(&name, text).is_err()
    }

    /// Splits `text` into cells. The header is the first row that names all the `needed` columns,
    /// which also settles the delimiter.
    pub(super) fn read(text: &str, needed: &[String]) -> Result<Self, String> {
        let HeaderPlace {
            delimiter,
            rows_above,
        } = find_header(text, needed).ok_or("it is empty")?;
        let mut rows: Vec<_> = split(text, delimiter).skip(rows_above).collect();
        if let Some(missing) = needed.iter().find(|name| !rows[0].names(name)) {
            let advice = "name the columns with --args and --expected";
            return Err(format!(
                "it has no header with a column {}; {advice}",
                quoted(missing)
            ));
        }
        if let Some(row) = rows.iter().find(|row| !row.has_sound_quotes) {
            return Err(format!(
                "at line {}, a cell starts with a quote and does not end with it; put such a cell \
                 in quotes as a whole, and double each quote in it",
                row.line
            ));
        }
        let written_header = rows.remove(0).cells;
        let row_count = rows.len();
        rows.retain(|row| !row.is_empty());
        for row in &rows {
            row.check_against(&written_header, delimiter)?;
        }
        let header: Vec<_> = written_header
            .iter()
            .map(|name| name.trim().to_owned())
            .collect();
        let is_padded = header != written_header;
        Ok(Self {
            delimiter,
            header,
            is_padded,
            empty_rows: row_count - rows.len(),
            rows,
            rows_above,
        })
    }

    /// Gives a row's cell in the named column, if the sheet has that column and the row reaches it.
    pub(super) fn cell<'a>(&self, row: &'a SheetRow, column: &str) -> Option<&'a str> {
        let position = self.header.iter().position(|name| name == column)?;
        row.cells.get(position).map(String::as_str)
    }
}

impl SheetRow {
    fn is_empty(&self) -> bool {
        !self.has_quotes && self.cells.iter().all(|cell| cell.trim().is_empty())
    }

    fn names(&self, column: &str) -> bool {
        self.cells
            .iter()
            .any(|cell| cell.trim().eq_ignore_ascii_case(column))
    }

    /// Refuses a row that repeats the header, or that has content beyond the last named column.
    fn check_against(&self, header: &[String], delimiter: u8) -> Result<(), String> {
        if self.cells == header {
            return Err(format!("line {} repeats the header; remove it", self.line));
        }
        let named_columns = header
            .iter()
            .rposition(|name| !name.trim().is_empty())
            .map_or(0, |last| last + 1);
        let mut surplus_cells = self.cells.iter().skip(named_columns);
        if surplus_cells.any(|cell| !cell.trim().is_empty()) {
            return Err(format!(
                "line {} has {} cells, and the header {}; name each column, and put quotes around \
                 a cell that holds {}",
                self.line,
                self.cells.len(),
                named_columns,
                quoted([delimiter])
            ));
        }
        Ok(())
    }
}

struct HeaderPlace {
    delimiter: u8,
    rows_above: usize,
}

/// Tries each delimiter, and finds the first row that names the most of the `needed` columns.
fn find_header(text: &str, needed: &[String]) -> Option<HeaderPlace> {
    let mut best = None;
    let mut most_found = 0;
    for delimiter in DELIMITERS {
        for (rows_above, row) in split(text, delimiter).enumerate().take(MOST_ROWS_ABOVE + 1) {
            let found = needed.iter().filter(|name| row.names(name)).count();
            if best.is_none() || found > most_found {
                best = Some(HeaderPlace {
                    delimiter,
                    rows_above,
                });
                most_found = found;
            }
        }
    }
    best
}

fn split(text: &str, delimiter: u8) -> impl Iterator<Item = SheetRow> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut line = 1;
    let mut last_start = 0;
    std::iter::from_fn(move || {
        // Lines are counted here, because the library's count ignores a lone CR. Its position lies
        // before any empty lines, so those are stepped over to find where the row starts.
        let rest = &text[reader.position().byte() as usize..];
        let start = text.len() - rest.trim_start_matches(['\r', '\n']).len();
        // Reading cannot fail: the text is valid UTF-8 in memory, and rows may have any length.
        if !reader.read_record(&mut record).ok()? {
            return None;
        }
        line += line_ends(&text[last_start..start]);
        last_start = start;
        let cells: Vec<_> = record.iter().map(str::to_owned).collect();
        let has_quotes = text[start..reader.position().byte() as usize].contains('"');
        Some(SheetRow {
            line,
            has_quotes,
            has_sound_quotes: has_sound_quotes(&text[start..], &cells),
            cells,
        })
    })
}

/// Tells whether writing `cells` again gives the start of `source`. The library reads any text
/// somehow: it drops a stray quote, and lets an open one swallow the rest of the file.
fn has_sound_quotes(mut source: &str, cells: &[String]) -> bool {
    for cell in cells {
        let written = if source.starts_with('"') {
            format!("\"{}\"", cell.replace('"', "\"\""))
        } else {
            cell.clone()
        };
        let Some(rest) = source.strip_prefix(&written) else {
            return false;
        };
        // The next byte is the delimiter.
        source = rest.get(1..).unwrap_or_default();
    }
    true
}
