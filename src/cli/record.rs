//! `holdout plan record`: cases from a trusted checkout's own tests, or from a list of inputs.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{anyhow, bail, ensure};
use futures_util::FutureExt;
use holdout_core::evidence::Event;
use holdout_core::plan::{Plan, PlanText};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{counted, one_line, quoted, quoted_path, shortened};
use holdout_protocol::value::Value;
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::console::Steps;
use super::flags::CheckoutFlags;
use super::writing::WritingFlags;
use super::{console, owner, writing};
use crate::authoring::editor::Editor;
use crate::authoring::import::read_table;
use crate::authoring::output::Output;
use crate::authoring::project::Project;
use crate::authoring::record;
use crate::authoring::record::Recording;
use crate::host::{check_outside, read_file};
use crate::run::{Observer, Run};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  holdout plan record --image REFERENCE --module slug --out ../plan.yaml -- python3 -m pytest
  holdout plan record --module slug --export slugify --inputs ../inputs.jsonl --out ../plan.yaml")]
pub(super) struct Flags {
    #[command(flatten)]
    writing: WritingFlags,
    /// A module whose calls are to be recorded; may be repeated [default: the project's entry point]
    #[arg(long, value_name = "NAME")]
    module: Vec<String>,
    /// Record the answers to these inputs, as hidden cases: lists of arguments, or {export, args, kwargs}
    #[arg(long, value_name = "FILE", conflicts_with = "command")]
    inputs: Option<PathBuf>,
    /// The function that gets the inputs
    #[arg(long, value_name = "NAME", requires = "inputs")]
    export: Option<String>,
    /// How many new cases each module is to meet on every commit
    #[arg(long, value_name = "COUNT", default_value_t = 200)]
    generate: u32,
    /// Write the plan even if it checks next to nothing of the tests or of the module
    #[arg(long)]
    allow_weak: bool,
    #[command(flatten)]
    checkout: CheckoutFlags,
    /// The command that runs the tests [default: the plan's suite, or the project's]
    #[arg(last = true, value_name = "TEST COMMAND")]
    command: Vec<String>,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    let output = flags.writing.open(flags.checkout.plan_key.as_deref())?;
    if !output.is_sealed() {
        check_outside(&output.path, "plan", &flags.checkout.cwd)?;
    }
    let old = output
        .existing
        .as_ref()
        .map(|file| file.plan())
        .transpose()?;
    let by_ending = flags
        .module
        .first()
        .and_then(|module| crate::authoring::mutants::Grammar::of(module));
    let by_ending = by_ending.map(|language| {
        if language == crate::authoring::mutants::Grammar::Python {
            Runtime::Python
        } else {
            Runtime::Node
        }
    });
    let runtime = old.as_ref().map(|plan| plan.setting.runtime).or(by_ending);
    ensure!(
        !runtime.is_some_and(Runtime::runs_commands),
        "only a plan with the runtime node or python can be recorded."
    );
    let project = Project::of(&Checkout::open(&flags.checkout.cwd)?, runtime)?;
    let tidy = |module: &String| {
        Some(module.trim_start_matches("./").trim_end_matches('/'))
            .filter(|rest| !rest.is_empty())
            .unwrap_or(".")
            .to_owned()
    };
    let modules: Vec<_> = if flags.module.is_empty() {
        project.module.clone().into_iter().collect()
    } else {
        flags.module.iter().map(tidy).collect()
    };
    ensure!(
        !modules.is_empty(),
        "the project's entry point was not found. Name it with --module."
    );
    ensure!(
        modules.len() == 1 || (flags.inputs.is_none() && flags.writing.group.is_none()),
        "--inputs and --group take one --module."
    );
    let name = |module: &str| {
        let own = if module == "." { "package" } else { module };
        flags
            .writing
            .group
            .clone()
            .unwrap_or(if flags.inputs.is_some() {
                format!("{own} inputs")
            } else {
                own.to_owned()
            })
    };
    output.check_names(
        &modules
            .iter()
            .map(|module| name(module))
            .collect::<Vec<_>>()
            .iter()
            .map(String::as_str)
            .collect::<Vec<_>>(),
    )?;

    let mut settings = match &output.existing {
        Some(file) => Editor::open(file.text())?.root().clone(),
        None => flags.writing.settings(project.settings())?,
    };
    // A plan needs a case, and this one is never asked. Reading it refuses a module's name that no plan could have.
    let blank = |module: &String| {
        writing::group(
            module,
            module,
            Vec::new(),
            vec![Value::object([
                ("export", "f".into()),
                ("expected", Value::Null),
            ])],
        )
    };
    let blanks: Vec<_> = modules.iter().map(blank).collect();
    let steps = Steps::new();
    let observer = |event: &Event| steps.observe(event);
    let source = Source::of(&flags, &project, old)?;
    let is_yaml = output.is_yaml();
    let record = async |settings: &Value| {
        let run = trusted_run(&flags.checkout, settings, &blanks)?;
        source
            .record(&run, &modules, is_yaml, cancel, &observer)
            .await
    };
    let mut recording = record(&settings).await?;
    let adds_workspace = recording.needs_writable_workspace && settings.get("workspace").is_none();
    if adds_workspace {
        console::say(
            "The code writes beside itself, so it is recorded again, and the plan gets workspace: writable.\n",
        );
        settings = with_writable_workspace(&settings);
        recording = record(&settings).await?;
    }

    let is_from_tests = flags.inputs.is_none();
    let weakness = recording.coverage.weakness(recording.calls_left_out());
    let weakness = weakness.filter(|_| is_from_tests && !flags.allow_weak);
    let mut groups = Vec::new();
    for (module, cases) in recording.cases.iter().filter(|_| weakness.is_none()) {
        let mut keys = Vec::from_iter(is_from_tests.then_some(("public", Value::Bool(true))));
        keys.push(("compare", Value::object([("strict", Value::Bool(true))])));
        let group = |fresh: Vec<_>| {
            writing::group(
                &name(module),
                module,
                [keys.clone(), fresh].concat(),
                cases.clone(),
            )
        };
        let prepare = |groups: &[Value]| trusted_run(&flags.checkout, &settings, groups);
        groups.push(with_generation(flags.generate, group, prepare, cancel, &observer).await?);
    }
    drop(steps);
    console::say(&summary(&recording, &project, is_from_tests));
    if recording.cases.is_empty() {
        let modules = modules.iter().map(quoted).collect::<Vec<_>>().join(" or ");
        match recording.calls_left_out() {
            0 => bail!(
                "no case was recorded. Check that the tests run in this image and import {modules} from the checkout."
            ),
            _ => bail!(
                "no case was recorded, as every call to {modules} was left out. Write the cases by hand."
            ),
        }
    }
    if let Some(why) = weakness {
        bail!(
            "the plan would check next to nothing, as {why}. Nothing was written; pass --allow-weak to go on."
        );
    }
    let mut bytes = output.bytes(&settings, &groups)?;
    if let Some(file) = output.existing.as_ref().filter(|_| adds_workspace) {
        let mut editor = Editor::open(PlanText {
            bytes,
            ..file.text()
        })?;
        editor.set(&[], with_writable_workspace(editor.root()))?;
        bytes = editor.finish()?;
    }
    writing::save(&output, &bytes)
}

/// Where the calls come from.
enum Source {
    /// The command that runs them.
    Tests(Vec<String>),
    Inputs {
        path: PathBuf,
        list: Value,
        export: Option<String>,
    },
}

impl Source {
    fn of(flags: &Flags, project: &Project, old: Option<Plan>) -> anyhow::Result<Self> {
        if let Some(path) = &flags.inputs {
            let list = read_table(&path.to_string_lossy(), read_file(path, "list of inputs")?);
            let list = list.map_err(|why| unusable(path, &why))?;
            return Ok(Self::Inputs {
                path: path.clone(),
                list,
                export: flags.export.clone(),
            });
        }
        let known = old
            .and_then(|plan| plan.suite)
            .map(|suite| suite.command)
            .or(project.test_command.clone());
        let command = Some(flags.command.clone())
            .filter(|command| !command.is_empty())
            .or(known);
        command
            .map(Self::Tests)
            .ok_or_else(|| anyhow!("no tests were found. Give their command after --."))
    }

    async fn record(
        &self,
        run: &Run,
        modules: &[String],
        is_yaml: bool,
        cancel: &CancellationToken,
        observer: Observer<'_>,
    ) -> anyhow::Result<Recording> {
        let recording = match self {
            Self::Inputs { path, list, export } => {
                let calls = record::listed_calls(
                    list,
                    &modules[0],
                    export.as_deref(),
                    run.plan.setting.runtime,
                );
                let calls = calls.map_err(|why| unusable(path, &why))?;
                owner::work(run, cancel, observer, |session| {
                    record::replay(session, calls, Recording::default(), is_yaml).boxed()
                })
                .await
            }
            Self::Tests(command) => {
                let (modules, command) = (modules.to_vec(), command.clone());
                owner::work(run, cancel, observer, |session| {
                    record::from_tests(session, modules, command, is_yaml).boxed()
                })
                .await
            }
        };
        Ok(recording?)
    }
}

fn unusable(path: &std::path::Path, why: &str) -> anyhow::Error {
    anyhow!("{} cannot be used: {why}.", quoted_path(path))
}

fn with_writable_workspace(plan: &Value) -> Value {
    let mut fields = plan.as_object().unwrap_or_default().to_vec();
    let place = fields
        .iter()
        .position(|(key, _)| key.as_bytes() == b"groups")
        .unwrap_or(fields.len());
    fields.insert(place, ("workspace".into(), "writable".into()));
    Value::Object(fields.into())
}

/// For a plan with these settings, and with these groups in the place of its own.
fn trusted_run(
    checkout: &CheckoutFlags,
    settings: &Value,
    groups: &[Value],
) -> Result<Run, RunError> {
    let others = settings
        .as_object()
        .unwrap_or_default()
        .iter()
        .filter(|(key, _)| key.as_bytes() != b"groups");
    let alone = Output {
        path: "plan.json".into(),
        existing: None,
        workflows: Vec::new(),
        replaces: false,
    };
    let plan = alone.read(alone.bytes(&Value::Object(others.cloned().collect()), groups)?)?;
    let mut oracle = checkout.oracle(std::path::Path::new(""), "");
    (oracle.options.is_trusted, oracle.options.is_private) = (true, true);
    oracle.prepare(Arc::new(plan))
}

/// The first way of generating that the trusted code can serve: without its errors, with them, or none.
async fn with_generation(
    count: u32,
    group: impl Fn(Vec<(&'static str, Value)>) -> Value,
    prepare: impl Fn(&[Value]) -> Result<Run, RunError>,
    cancel: &CancellationToken,
    observer: Observer<'_>,
) -> Result<Value, RunError> {
    for errors in [None, Some(("errors", "compare".into()))]
        .into_iter()
        .filter(|_| count > 0)
    {
        let generate = Value::object(
            [
                ("count", i64::from(count).into()),
                ("mutate", Value::Bool(true)),
            ]
            .into_iter()
            .chain(errors),
        );
        let group = group(vec![
            ("reference", Value::object([("rev", "base".into())])),
            ("generate", generate),
        ]);
        let tried = async {
            owner::work(
                &prepare(std::slice::from_ref(&group))?,
                cancel,
                observer,
                |session| {
                    session
                        .collect_answers()
                        .map(|reference_answers| reference_answers.map(drop))
                        .boxed()
                },
            )
            .await
        };
        match tried.await {
            Ok(()) => return Ok(group),
            Err(error)
                if matches!(
                    error.reason,
                    Reason::ReferenceUnusable | Reason::ManifestInvalid
                ) =>
            {
                console::say(&format!(
                    "Note: one way of generating cases does not work. {}\n",
                    one_line(&error.cause)
                ));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(group(Vec::new()))
}

fn summary(recording: &Recording, project: &Project, is_from_tests: bool) -> String {
    let mut lines: Vec<_> = recording
        .cases
        .iter()
        .map(|(module, cases)| {
            format!(
                "Recorded {} of {}.",
                counted(cases.len(), "case"),
                quoted(module)
            )
        })
        .collect();
    lines.extend((recording.repeats > 0).then(|| {
        format!(
            "{} repeated an earlier one.",
            counted(recording.repeats, "call")
        )
    }));
    for (why, names) in &recording.left_out {
        let calls = counted(names.values().sum(), "call");
        let names: Vec<_> = names.keys().map(String::as_str).collect();
        lines.push(format!(
            "Left out {calls}, as {why}: {}.",
            shortened(&names.join(", "), 400)
        ));
    }
    if recording.unchecked_steps > 0 {
        let steps = counted(recording.unchecked_steps, "step");
        let names: Vec<_> = recording
            .unchecked_names
            .iter()
            .map(String::as_str)
            .collect();
        let names = shortened(&names.join(", "), 400);
        lines.push(format!(
            "For {steps}, the result cannot be written, and is not compared: {names}."
        ));
    }
    if is_from_tests {
        lines.extend(recording.coverage.lines());
    }
    lines.extend(project.ignored.iter().map(|path| {
        format!(
            "Git ignores {}. If the code needs it, put it under files in the plan.",
            quoted(path)
        )
    }));
    lines.iter().map(|line| one_line(line) + "\n").collect()
}
