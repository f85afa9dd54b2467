//! Reads CSV and TSV as spreadsheets save them. Every cell is text here.

use holdout_core::plan::syntax::line_ends;
use holdout_protocol::text::quoted;

/// A spreadsheet's "CSV" has semicolons wherever a comma is the decimal mark.
const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header is looked for.
const MOST_ROWS_ABOVE: usize = 100;

pub(crate) struct Sheet {
    pub(crate) delimiter: u8,
    /// The names of the columns, without white space around them.
    pub(crate) header: Vec<String>,
    /// Whether the header had such white space, as in a file that was typed with a space after each comma.
    pub(crate) is_padded: bool,
    pub(crate) rows: Vec<SheetRow>,
    /// How many rows stand above the header, such as a title.
    pub(crate) rows_above: usize,
    /// How many rows below the header have only empty cells. They are not in `rows`.
    pub(crate) empty_rows: usize,
}

pub(crate) struct SheetRow {
    /// The line on which it starts.
    pub(crate) line: usize,
    /// There may be fewer than the header has.
    pub(crate) cells: Vec<String>,
    has_sound_quotes: bool,
    /// A spreadsheet writes an empty row with none, so quotes around nothing are a case of empty texts.
    has_quotes: bool,
}

impl Sheet {
    /// Whether a file is for [`Self::read`]. A spreadsheet's "Unicode text" is TSV in a file that ends in `.txt`.
    pub(crate) fn is_one(name: &str, text: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let is_json = text.trim_start().starts_with(['[', '{']);
        let is_named_sheet = [".csv", ".tsv", ".tab"]
            .iter()
            .any(|ending| name.ends_with(ending));
        (name.ends_with(".txt") && !is_json)
            || (is_named_sheet && !(is_json && super::table::parse_table(&name, text).is_ok()))
    }

    /// The header is the first row that names all the `needed` columns, which also settles the delimiter.
    pub(crate) fn read(text: &str, needed: &[String]) -> Result<Self, String> {
        let (delimiter, rows_above) = find_header(text, needed).ok_or("it is empty")?;
        let mut rows: Vec<_> = split(text, delimiter).collect();
        let header = &rows[rows_above];
        if let Some(missing) = needed.iter().find(|name| !header.names(name)) {
            let advice = "name the columns with --args and --expected";
            return Err(format!(
                "it has no header with a column {}; {advice}",
                quoted(missing)
            ));
        }
        if let Some(row) = rows[rows_above..].iter().find(|row| !row.has_sound_quotes) {
            return Err(format!(
                "at line {}, a cell starts with a quote and does not end with it; put such a cell in quotes as a \
                 whole, and double each quote in it",
                row.line
            ));
        }
        let mut rows = rows.split_off(rows_above);
        let written_header = rows.remove(0).cells;
        let row_count = rows.len();
        rows.retain(|row| row.has_quotes || row.cells.iter().any(|cell| !cell.trim().is_empty()));
        rows.iter()
            .try_for_each(|row| row.check_against(&written_header, delimiter))?;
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
}

impl SheetRow {
    fn names(&self, column: &str) -> bool {
        self.cells
            .iter()
            .any(|cell| cell.trim().eq_ignore_ascii_case(column))
    }

    fn check_against(&self, header: &[String], delimiter: u8) -> Result<(), String> {
        if self.cells == header {
            return Err(format!("line {} repeats the header; remove it", self.line));
        }
        let named_columns = header
            .iter()
            .rposition(|name| !name.trim().is_empty())
            .map_or(0, |last| last + 1);
        if self
            .cells
            .iter()
            .skip(named_columns)
            .any(|cell| !cell.trim().is_empty())
        {
            return Err(format!(
                "line {} has {} cells, and the header {}; name each column, and put quotes around a cell that holds {}",
                self.line,
                self.cells.len(),
                named_columns,
                quoted([delimiter])
            ));
        }
        Ok(())
    }
}

/// Gives the delimiter and the position of the first row that names the most of the `needed` columns.
fn find_header(text: &str, needed: &[String]) -> Option<(u8, usize)> {
    let mut best = None;
    let mut most_found = 0;
    for delimiter in DELIMITERS {
        for (position, row) in split(text, delimiter).enumerate().take(MOST_ROWS_ABOVE + 1) {
            let found = needed.iter().filter(|name| row.names(name)).count();
            if best.is_none() || found > most_found {
                best = Some((delimiter, position));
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
        // The library's position is before any empty lines, and its own count of lines ignores a CR alone.
        let rest = &text[reader.position().byte() as usize..];
        let start = text.len() - rest.trim_start_matches(['\r', '\n']).len();
        // Reading cannot fail: the text is in memory and valid UTF-8, and rows may have any length.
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

/// The library reads any text somehow: it drops a stray quote, and lets an open one swallow the rest of the file.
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
        source = rest.get(1..).unwrap_or_default();
    }
    true
}
