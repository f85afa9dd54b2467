//! `holdout plan import`: makes cases from tables that people already have, or from a
//! `node-json-rpc-v1` plan.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};
use encoding_rs::Encoding;
use holdout_core::plan::syntax::decode;
use holdout_protocol::runtime::{Runtime, ValueModel};
use holdout_protocol::text::{counted, one_line, quoted, quoted_path};
use holdout_protocol::value::Value;

use super::import_requests::{RequestFlags, are_requests};
use super::writing::{Fields, RuntimeFlag, WritingFlags};
use super::{console, writing};
use crate::authoring::editor::Editor;
use crate::authoring::import::{
    Mapping, Sheet, SpreadKeys, Table, is_json_rpc_plan, json_rpc_cases, parse_table,
};
use crate::authoring::mutants::Grammar;
use crate::authoring::output::Output;
use crate::authoring::plan_file::PlanFile;
use crate::host::{check_outside, read_file};

/// The first bytes of a ZIP archive, which both .xlsx and .ods files are.
const ZIP_START: &[u8] = b"PK\x03\x04";

#[derive(clap::Args)]
#[command(
    after_help = "A FIELD is a key of a row, or a JSON Pointer into it. A nested row inherits the \
        fields that it lacks.

Examples:
  holdout plan import spec.json --out ../plan.yaml --image REFERENCE --runtime python \\
    --module commonmark --export commonmark --args markdown --expected html --name example
  holdout plan import cases.csv --out ../plan.yaml --module slug --export slugify --args title \
        --text title
  holdout plan import canonical-data.json --out ../plan.yaml --module forth --export evaluate \\
    --args ...input --throws /expected/error --name description
  holdout plan import tests/*.hurl --out ../plan.yaml --variable user=ada
  holdout plan import old-plan.json --out ../plan.yaml"
)]
pub(super) struct Flags {
    /// Files of rows in JSON, JSON Lines, YAML, CSV or TSV; Hurl or HAR files; or one
    /// node-json-rpc-v1 plan
    #[arg(required = true)]
    tables: Vec<PathBuf>,
    #[command(flatten)]
    writing: WritingFlags,
    /// The age identity that opens a sealed plan
    #[arg(long, value_name = "FILE")]
    plan_key: Option<PathBuf>,
    /// The runtime of a new plan [default: node where the module is . or a JavaScript file, else
    /// python]
    #[arg(long)]
    runtime: Option<RuntimeFlag>,
    /// The module to call
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// The function to call
    #[arg(long, value_name = "NAME")]
    export: Option<String>,
    /// The fields that are the arguments, in order; FIELD=JSON for one that a row may lack, and
    /// ...FIELD for a list or an object that holds several [default: ...args]
    #[arg(long, value_name = "FIELD,…", value_delimiter = ',')]
    args: Vec<String>,
    /// The field with the result
    #[arg(long, value_name = "FIELD", default_value = "expected")]
    expected: String,
    /// A row that has this field must throw
    #[arg(long, value_name = "FIELD")]
    throws: Option<String>,
    /// The field with the case's name
    #[arg(long, value_name = "FIELD")]
    name: Option<String>,
    /// Leave out a row in which this field is true
    #[arg(long, value_name = "FIELD")]
    skip_if: Option<String>,
    /// Where the rows are [default: the file itself, or its only list of objects]
    #[arg(long, value_name = "FIELD")]
    rows: Option<String>,
    /// The keys under which a row holds further rows [default: its only list that leads to
    /// expectations]
    #[arg(long, value_name = "KEY,…", value_delimiter = ',')]
    nested: Vec<String>,
    /// Take only the rows in which this field has this value; may be repeated
    #[arg(long, value_name = "FIELD=VALUE", value_parser = pair)]
    only: Vec<(String, String)>,
    /// Leave out each row whose field ID is named in another row's FIELD
    #[arg(long, value_name = "FIELD=ID", value_parser = pair)]
    supersedes: Option<(String, String)>,
    /// Read these columns of a CSV or TSV file as text, also where they look like numbers
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    text: Vec<String>,
    /// Read these columns of a CSV or TSV file as JSON values
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',')]
    json: Vec<String>,
    /// The encoding of files with no byte order mark, such as windows-1252 [default: UTF-8 or
    /// UTF-16]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    encoding: Option<&'static Encoding>,
    /// Make the cases public, so that a failure is shown in full
    #[arg(long)]
    public: bool,

    #[command(flatten)]
    requests: RequestFlags,
}

impl Flags {
    fn mapping(&self) -> Mapping {
        Mapping {
            rows: self.rows.clone(),
            nested: self.nested.clone(),
            args: self.args.clone(),
            expected: self.expected.clone(),
            throws: self.throws.clone(),
            name: self.name.clone(),
            skip_if: self.skip_if.clone(),
            only: self.only.clone(),
            supersedes: self.supersedes.clone(),
            text_columns: self.text.clone(),
            json_columns: self.json.clone(),
        }
    }

    /// Gives the keys that the flags set on every new group.
    fn group_options(&self) -> Fields {
        if self.public {
            vec![("public", Value::Bool(true))]
        } else {
            Vec::new()
        }
    }
}

/// The new groups, and what they need of the plan that gets them.
struct Imported {
    /// The plan's `runtime`, which an existing plan must have already.
    runtime: &'static str,
    /// The further settings of a new plan.
    settings: Fields,
    groups: Vec<Value>,
}

pub(super) fn run(flags: &Flags) -> anyhow::Result<u8> {
    let output = flags.writing.open(flags.plan_key.as_deref())?;
    let imported = if are_requests(&flags.tables)? {
        from_requests(flags, &output)?
    } else {
        from_data(flags, &output)?
    };
    if let Some(file) = &output.existing {
        let runtime = Editor::open(file.text())?.root().get("runtime").cloned();
        ensure!(
            runtime == Some(imported.runtime.into()),
            "{} has another runtime than these cases. Name another plan with --out.",
            quoted_path(&output.path)
        );
    }
    if !flags.public {
        warn_if_readable(&output);
    }
    let settings = if output.existing.is_some() {
        // A plan that exists keeps its own settings.
        Value::Null
    } else {
        let mut settings = vec![("runtime", imported.runtime.into())];
        settings.extend(imported.settings);
        flags.writing.settings(settings)?
    };
    writing::save(&output, &output.bytes(&settings, &imported.groups)?)?;
    Ok(0)
}

fn from_data(flags: &Flags, output: &Output) -> anyhow::Result<Imported> {
    let mut tables = Vec::new();
    for path in &flags.tables {
        let bytes = read_file(path, "table")?;
        let table = read_table(flags, path, &bytes).map_err(|why| refused(path, &why))?;
        tables.push(table);
    }
    match &tables[..] {
        [table] if is_json_rpc_plan(&table.root) => from_json_rpc_plan(flags, &table.root),
        _ => from_tables(flags, &tables, output),
    }
}

/// Turns Hurl and HAR files into one group.
fn from_requests(flags: &Flags, output: &Output) -> anyhow::Result<Imported> {
    ensure!(
        output.existing.is_some(),
        "requests need a plan that says how the service starts. Write one with holdout init \
         --boundary http, and name it with --out."
    );
    let mut files = Vec::new();
    for path in &flags.tables {
        let text = text_of(flags, &read_file(path, "file of requests")?);
        files.push((path.as_path(), text.map_err(|why| refused(path, &why))?));
    }
    let name = flags
        .writing
        .group
        .as_deref()
        .unwrap_or("imported requests");
    let fields = [vec![("name", name.into())], flags.group_options()].concat();
    Ok(Imported {
        runtime: "http",
        settings: Vec::new(),
        groups: vec![Value::object(flags.requests.group(&files, fields)?)],
    })
}

fn text_of(flags: &Flags, bytes: &[u8]) -> Result<String, String> {
    let text = decode(bytes, flags.encoding).map_err(|why| {
        format!("{why}; save it as UTF-8, or name its encoding, as in --encoding windows-1252")
    })?;
    Ok(text.to_string())
}

fn read_table(flags: &Flags, path: &Path, bytes: &[u8]) -> Result<Table, String> {
    if bytes.starts_with(ZIP_START) {
        return Err("it is a workbook or another archive; save the sheet as CSV".to_owned());
    }
    let text = text_of(flags, bytes)?;
    let name = path.to_string_lossy();
    if Sheet::is_sheet(&name, &text) {
        return flags.mapping().read_sheet(&text);
    }
    parse_table(&name, &text).map(Table::from)
}

/// Turns a `node-json-rpc-v1` plan into one group for each of its modules.
fn from_json_rpc_plan(flags: &Flags, plan: &Value) -> anyhow::Result<Imported> {
    // Reading the file as a plan refuses one that is not valid.
    PlanFile::open(&flags.tables[0], None, &[])?.plan()?;
    let old_setting = |key| plan.get(key).cloned().unwrap_or(Value::Null);
    let settings = vec![
        ("isolation", "container".into()),
        ("image", old_setting("image")),
        ("budget_secs", old_setting("budget_secs")),
        ("case_timeout_secs", old_setting("budget_secs")),
    ];
    let groups = json_rpc_cases(plan)
        .into_iter()
        .map(|(module, cases)| writing::group(module, module, flags.group_options(), cases))
        .collect();
    Ok(Imported {
        runtime: "node",
        settings,
        groups,
    })
}

/// Turns the rows of all tables into one group.
fn from_tables(flags: &Flags, tables: &[Table], output: &Output) -> anyhow::Result<Imported> {
    let (Some(module), Some(export)) = (&flags.module, &flags.export) else {
        bail!("a table needs --module and --export.");
    };
    let cases = cases_of_tables(flags, tables)?;
    let runtime = choose_runtime(flags, module, output)?;
    let name = flags.writing.group.as_ref().unwrap_or(export);
    let mut options = vec![("export", export.as_str().into())];
    options.extend(flags.group_options());
    Ok(Imported {
        runtime,
        settings: Vec::new(),
        groups: vec![writing::group(name, module, options, cases)],
    })
}

/// Maps each row to a case, and says on stderr what each table gave.
fn cases_of_tables(flags: &Flags, tables: &[Table]) -> anyhow::Result<Vec<Value>> {
    let mapping = flags.mapping();
    let mut spread_keys = SpreadKeys::default();
    let mut cases = Vec::new();
    for (path, table) in flags.tables.iter().zip(tables) {
        let (found, skipped) = mapping
            .cases(table, &mut spread_keys)
            .map_err(|why| refused(path, &why))?;
        console::say(&format!(
            "{}: {}, {skipped} left out\n",
            quoted_path(path),
            counted(found.len(), "case")
        ));
        for note in &table.notes {
            console::say(&format!("  {}\n", one_line(note)));
        }
        for field in mapping.inherited_fields(table) {
            console::say(&format!(
                "  Rows that lack {} take it from what holds them.\n",
                quoted(field)
            ));
        }
        cases.extend(found);
    }
    ensure!(!cases.is_empty(), "the tables have no row to import.");
    if let Some(field) = mapping.unused_field(tables) {
        bail!(
            "no row has the field {}. Correct its name, or leave it out.",
            quoted(field)
        );
    }
    Ok(cases)
}

/// Names the runtime for a table's cases. It comes from `--runtime`, or else from the existing
/// plan, or else from the module's name.
fn choose_runtime(flags: &Flags, module: &str, output: &Output) -> anyhow::Result<&'static str> {
    let existing_runtime = match &output.existing {
        Some(file) => Some(file.plan()?.setting.runtime),
        None => None,
    };
    let is_node = match flags.runtime.map(Runtime::from).or(existing_runtime) {
        Some(runtime) => runtime.values() == ValueModel::JavaScript,
        None => module == "." || (Grammar::of(module).is_some() && !module.ends_with(".py")),
    };
    Ok(if is_node { "node" } else { "python" })
}

/// Warns that hidden cases are about to be written in clear into the current folder's repository.
fn warn_if_readable(output: &Output) {
    if !output.is_sealed() && check_outside(&output.path, "plan", Path::new(".")).is_err() {
        console::say(
            "Note: these hidden cases are in clear, in this repository. Move or seal the plan if \
             pull requests' authors can read it.\n",
        );
    }
}

pub(super) fn refused(path: &Path, why: &str) -> anyhow::Error {
    anyhow!("{} cannot be imported: {why}.", quoted_path(path))
}

/// Reads a flag's value of the form `LEFT=RIGHT`.
pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (left, right) = text
        .split_once('=')
        .ok_or("it needs an = between its two parts")?;
    Ok((left.to_owned(), right.to_owned()))
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("name one such as windows-1252, macintosh or shift_jis")
}
