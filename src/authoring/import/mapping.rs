//! Says which field of a row is what, as the flags of `plan import` give it.

/// The keys of a case that an import does not read. A row that has the form of a case may have
/// them, and would lose them.
pub(super) const UNREAD_CASE_KEYS: [&str; 3] = ["export", "kwargs", "throws"];

/// The names of a row's fields. Each is a key, or a JSON Pointer into the row.
pub(crate) struct Mapping {
    /// Where the rows are, if they are neither at the top nor in the only list of objects there.
    pub(crate) rows: Option<String>,
    /// The keys under which a row holds further rows.
    pub(crate) nested: Vec<String>,
    /// The arguments. Each is `FIELD` or `...FIELD`, and may end in `=JSON` to give a value for the
    /// rows that lack the field.
    pub(crate) args: Vec<String>,
    pub(crate) expected: String,
    /// A row that has this field must throw.
    pub(crate) throws: Option<String>,
    pub(crate) name: Option<String>,
    /// A row in which this field is true is left out.
    pub(crate) skip_if: Option<String>,
    /// Fields, each with the value that it must have for a row to be taken.
    pub(crate) only: Vec<(String, String)>,
    /// The field in which a row names the row that it replaces, and the field with a row's own ID.
    pub(crate) supersedes: Option<(String, String)>,
    /// The columns of a CSV or TSV file that are read as text, whatever they look like.
    pub(crate) text_columns: Vec<String>,
    /// The columns of a CSV or TSV file that are read as JSON, whatever they look like.
    pub(crate) json_columns: Vec<String>,
}

/// One item of `--args`.
pub(super) struct Argument<'a> {
    pub(super) field: &'a str,
    /// Whether the field holds several arguments.
    pub(super) is_spread: bool,
    /// The JSON of the value for rows that lack the field.
    pub(super) default: Option<&'a str>,
}

impl Mapping {
    /// Parses `--args`, whose default is `...args`.
    pub(super) fn arguments(&self) -> Vec<Argument<'_>> {
        if self.args.is_empty() {
            return vec![Argument::parse("...args")];
        }
        self.args.iter().map(|spec| Argument::parse(spec)).collect()
    }

    /// Gives the fields that a flag names but that a row may lack.
    pub(super) fn optional_fields(&self) -> Vec<&str> {
        let mut fields = Vec::new();
        fields.extend(self.throws.as_deref());
        fields.extend(self.name.as_deref());
        fields.extend(self.skip_if.as_deref());
        fields.extend(self.only.iter().map(|(field, _)| field.as_str()));
        if let Some((replaced_id, own_id)) = &self.supersedes {
            fields.extend([replaced_id.as_str(), own_id.as_str()]);
        }
        for argument in self.arguments() {
            if argument.default.is_some() {
                fields.push(argument.field);
            }
        }
        fields
    }
}

impl<'a> Argument<'a> {
    fn parse(spec: &'a str) -> Self {
        let (name, default) = match spec.split_once('=') {
            Some((name, default)) => (name, Some(default)),
            None => (spec, None),
        };
        let spread_field = name.strip_prefix("...");
        Self {
            field: spread_field.unwrap_or(name),
            is_spread: spread_field.is_some(),
            default,
        }
    }
}
