//! `holdout plan import`: cases from tables that people already have.

use std::path::{Path, PathBuf};

use anyhow::{anyhow, bail, ensure};

use super::console;
use super::writing::{self, Language, WritingFlags};
use crate::authoring::import::{Mapping, is_json_rpc_plan, json_rpc_cases};
use crate::authoring::plan_file::PlanFile;
use crate::host::{check_outside, read_file};
use crate::plan::{Editor, read_table};
use crate::question::Runtime;
use crate::text::{counted, quoted, quoted_path};
use crate::value::Value;

#[derive(clap::Args)]
#[command(after_help = "A FIELD is a key of a row, or a JSON Pointer into it.

Examples:
  holdout plan import spec.json --out ../plan.yaml --image REFERENCE --runtime python \\
    --module commonmark --export commonmark --args markdown --expected html --name example
  holdout plan import old-plan.json --out ../plan.yaml")]
pub(super) struct Flags {
    /// Files of rows in JSON, JSON Lines or YAML, or one node-json-rpc-v1 plan
    #[arg(required = true)]
    tables: Vec<PathBuf>,
    #[command(flatten)]
    writing: WritingFlags,
    /// The age identity that opens a sealed plan
    #[arg(long, value_name = "FILE")]
    plan_key: Option<PathBuf>,
    /// The runtime of a new plan [default: node where the module is . or a JavaScript file, else python]
    #[arg(long)]
    runtime: Option<Language>,
    /// The module to call
    #[arg(long, value_name = "NAME")]
    module: Option<String>,
    /// The function to call
    #[arg(long, value_name = "NAME")]
    export: Option<String>,
    /// The fields that are the arguments, in order; FIELD=JSON for one that a row may lack [default: the list in args]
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
    /// Make the cases public, so that a failure is shown in full
    #[arg(long)]
    public: bool,
}

pub(super) fn run(flags: &Flags) -> anyhow::Result<u8> {
    let output = flags.writing.open(flags.plan_key.as_deref())?;
    let refused = |path: &PathBuf, why| anyhow!("{} cannot be imported: {why}.", quoted_path(path));
    let mut tables = Vec::new();
    for path in &flags.tables {
        tables.push(read_table(&path.to_string_lossy(), read_file(path, "table")?).map_err(|why| refused(path, why))?);
    }
    let public = Vec::from_iter(flags.public.then_some(("public", Value::Bool(true))));
    let (settings, groups): (Vec<_>, Vec<_>) = match (&tables[..], &flags.module, &flags.export) {
        ([plan], ..) if is_json_rpc_plan(plan) => {
            PlanFile::open(&flags.tables[0], None, &[])?.plan()?;
            let kept = ["image", "budget_secs"].map(|key| (key, plan.get(key).cloned().unwrap_or(Value::Null)));
            let timeout = ("case_timeout_secs", kept[1].1.clone());
            let settings = [("runtime", "node".into()), ("isolation", "container".into())]
                .into_iter()
                .chain(kept)
                .chain([timeout]);
            let groups = json_rpc_cases(plan)
                .into_iter()
                .map(|(module, cases)| writing::group(module, module, public.clone(), cases));
            (settings.collect(), groups.collect())
        }
        (_, Some(module), Some(export)) => {
            let [throws, name, skip_if, rows] =
                [&flags.throws, &flags.name, &flags.skip_if, &flags.rows].map(Clone::clone);
            let mapping =
                Mapping { rows, args: flags.args.clone(), expected: flags.expected.clone(), throws, name, skip_if };
            let mut cases = Vec::new();
            for (path, table) in flags.tables.iter().zip(&tables) {
                let (found, skipped) = mapping.cases(table).map_err(|why| refused(path, why))?;
                console::say(&format!("{}: {}, {skipped} left out\n", quoted_path(path), counted(found.len(), "case")));
                cases.extend(found);
            }
            ensure!(!cases.is_empty(), "the tables have no row to import.");
            if let Some(field) = mapping.unused_field(&tables) {
                bail!("no row has the field {}. Correct its name, or leave it out.", quoted(field));
            }
            let old = output.existing.as_ref().map(PlanFile::plan).transpose()?.map(|plan| plan.setting.runtime);
            let looks_like_node =
                module == "." || crate::mutants::Language::of(module).is_some_and(|_| !module.ends_with(".py"));
            let is_node = flags.runtime.map(Runtime::from).or(old).map_or(looks_like_node, |one| one == Runtime::Node);
            let runtime = if is_node { "node" } else { "python" };
            let keys = [("export", export.as_str().into())].into_iter().chain(public).collect();
            (
                vec![("runtime", runtime.into())],
                vec![writing::group(flags.writing.group.as_ref().unwrap_or(export), module, keys, cases)],
            )
        }
        _ => bail!("a table needs --module and --export."),
    };
    if let Some(file) = &output.existing {
        let runtime = Editor::open(file.text())?.root().get("runtime").cloned();
        ensure!(
            settings.iter().any(|(key, wanted)| *key == "runtime" && Some(wanted) == runtime.as_ref()),
            "{} has another runtime than these cases. Name another plan with --out.",
            quoted_path(&output.path)
        );
    }
    if !flags.public && !output.is_sealed() && check_outside(&output.path, "plan", Path::new(".")).is_err() {
        console::say(
            "Note: these hidden cases are in clear, in this repository. Move or seal the plan if pull requests' authors can read it.\n",
        );
    }
    let settings = if output.existing.is_some() { Value::Null } else { flags.writing.settings(settings)? };
    writing::save(&output, &output.bytes(&settings, &groups)?)
}
