//! The data of a file to import, in one form whatever the file's format was.

use holdout_protocol::value::Value;

pub(crate) struct Table {
    pub(crate) root: Value,
    /// The line on which each row starts. It is empty unless the file is CSV or TSV.
    pub(super) lines: Vec<usize>,
    /// The header of a CSV or TSV file. It is kept because a column whose cells are all empty may
    /// leave no trace in `root`.
    pub(super) columns: Vec<String>,
    /// What the user should know about how the file was read.
    pub(crate) notes: Vec<String>,
}

impl From<Value> for Table {
    fn from(root: Value) -> Self {
        Self {
            root,
            lines: Vec::new(),
            columns: Vec::new(),
            notes: Vec::new(),
        }
    }
}
