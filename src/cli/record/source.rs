//! Where the recorded calls come from: a run of the project's tests, or a list of inputs.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use futures_util::FutureExt;
use holdout_core::plan::Plan;
use holdout_protocol::text::quoted_path;
use holdout_protocol::value::Value;

use super::flags::Flags;
use super::trial::Trials;
use crate::authoring::import::read_table;
use crate::authoring::project::Project;
use crate::authoring::record;
use crate::authoring::record::Recording;
use crate::cli::{owner, writing};
use crate::host::read_file;

pub(super) enum Source {
    Tests {
        command: Vec<String>,
    },
    Inputs {
        path: PathBuf,
        list: Value,
        export: Option<String>,
    },
}

impl Source {
    /// Reads the list of `--inputs`, or else finds the command that runs the tests.
    pub(super) fn of(
        flags: &Flags,
        project: &Project,
        old_plan: Option<Plan>,
    ) -> anyhow::Result<Self> {
        if let Some(path) = &flags.inputs {
            let bytes = read_file(path, "list of inputs")?;
            let list =
                read_table(&path.to_string_lossy(), bytes).map_err(|why| unusable(path, &why))?;
            return Ok(Self::Inputs {
                path: path.clone(),
                list,
                export: flags.export.clone(),
            });
        }
        let command = test_command(flags, project, old_plan)?;
        Ok(Self::Tests { command })
    }

    /// Makes the calls to `modules` under a plan's `settings`, and records the checkout's answers.
    /// `is_yaml` gives the format in which the cases will be written.
    pub(super) async fn record(
        &self,
        trials: &Trials<'_>,
        settings: &Value,
        modules: &[String],
        is_yaml: bool,
    ) -> anyhow::Result<Recording> {
        let groups: Vec<_> = modules
            .iter()
            .map(|module| placeholder_group(module))
            .collect();
        let run = trials.prepare(settings, &groups)?;
        let recording = match self {
            Self::Inputs { path, list, export } => {
                let runtime = run.plan.setting.runtime;
                let calls = record::listed_calls(list, &modules[0], export.as_deref(), runtime)
                    .map_err(|why| unusable(path, &why))?;
                owner::run_job(&run, trials.cancel, trials.observer, |session| {
                    record::replay(session, calls, Recording::default(), is_yaml).boxed()
                })
                .await?
            }
            Self::Tests { command } => {
                owner::run_job(&run, trials.cancel, trials.observer, |session| {
                    record::from_tests(session, modules.to_vec(), command.clone(), is_yaml).boxed()
                })
                .await?
            }
        };
        Ok(recording)
    }
}

/// Gives the command after `--`, or else the existing plan's suite, or else the project's own.
pub(super) fn test_command(
    flags: &Flags,
    project: &Project,
    old_plan: Option<Plan>,
) -> anyhow::Result<Vec<String>> {
    if !flags.command.is_empty() {
        return Ok(flags.command.clone());
    }
    let of_plan = old_plan
        .and_then(|plan| plan.suite)
        .map(|suite| suite.command);
    let command = of_plan.or(project.test_command.clone());
    command.ok_or_else(|| anyhow!("no tests were found. Give their command after --."))
}

/// Builds a group with one case that is never asked, because a plan needs a case. Reading the plan
/// then also refuses a module's name that no plan could have.
fn placeholder_group(module: &str) -> Value {
    let case = Value::object([("export", "f".into()), ("expected", Value::Null)]);
    writing::group(module, module, Vec::new(), vec![case])
}

fn unusable(path: &Path, why: &str) -> anyhow::Error {
    anyhow!("{} cannot be used: {why}.", quoted_path(path))
}
