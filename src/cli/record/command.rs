//! The steps of `holdout plan record`, from opening the plan to saving it.

use anyhow::{anyhow, bail, ensure};
use holdout_core::evidence::Event;
use holdout_core::plan::{Plan, PlanText};
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::quoted;
use holdout_protocol::value::Value;
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::boundary;
use super::flags::Flags;
use super::source::Source;
use super::summary::summary;
use super::trial::{ThrownErrors, Trials};
use crate::authoring::editor::Editor;
use crate::authoring::mutants::Grammar;
use crate::authoring::plan_file::PlanFile;
use crate::authoring::project::Project;
use crate::authoring::record::Recording;
use crate::cli::progress::Steps;
use crate::cli::writing::Fields;
use crate::cli::{console, writing};
use crate::host::check_outside;

pub(in crate::cli) async fn run(
    mut flags: Flags,
    cancel: &CancellationToken,
) -> anyhow::Result<u8> {
    flags.boundary = flags.checkout.engine.take_boundary().or(flags.boundary);
    let output = flags.writing.open(flags.checkout.plan_key.as_deref())?;
    if !output.is_sealed() {
        check_outside(&output.path, "plan", &flags.checkout.cwd)?;
    }
    let old_plan = output.existing.as_ref().map(PlanFile::plan).transpose()?;
    if let Some(runtime) = boundary_runtime(&flags, old_plan.as_ref())? {
        return Box::pin(boundary::run(&flags, runtime, &output, old_plan, cancel)).await;
    }
    let project = open_project(&flags, old_plan.as_ref())?;
    let modules = flags.modules(&project)?;
    let group_names: Vec<_> = modules
        .iter()
        .map(|module| flags.group_name(module))
        .collect();
    let group_names: Vec<_> = group_names.iter().map(String::as_str).collect();
    output.check_names(&group_names)?;
    let mut settings = match &output.existing {
        Some(file) => Editor::open(file.text())?.root().clone(),
        None => flags.writing.settings(project.settings())?,
    };

    let steps = Steps::new();
    let trials = Trials {
        checkout: &flags.checkout,
        cancel,
        observer: &|event: &Event| steps.observe(event),
    };
    let source = Source::of(&flags, &project, old_plan)?;
    let is_yaml = output.is_yaml();
    let mut recording = source.record(&trials, &settings, &modules, is_yaml).await?;
    let adds_workspace = recording.needs_writable_workspace && settings.get("workspace").is_none();
    if adds_workspace {
        console::say(
            "The code writes beside itself, so it is recorded again, and the plan gets workspace: \
             writable.\n",
        );
        settings = with_writable_workspace(&settings);
        recording = source.record(&trials, &settings, &modules, is_yaml).await?;
    }

    // A weak recording is refused below, after its summary, so its groups are not worth building.
    let weakness = refusable_weakness(&flags, &recording);
    let groups = match weakness {
        None => build_groups(&flags, &trials, &settings, &recording).await?,
        Some(_) => Vec::new(),
    };
    drop(steps);
    console::say(&summary(&flags, &recording, &project));
    if recording.cases.is_empty() {
        return Err(nothing_recorded(&recording, &modules));
    }
    if let Some(why) = weakness {
        bail!(
            "the plan would check next to nothing, as {why}. Nothing was written; pass \
             --allow-weak to go on."
        );
    }

    let mut bytes = output.bytes(&settings, &groups)?;
    // An existing plan keeps its own settings, so it needs an edit to get the new one.
    if adds_workspace && let Some(file) = &output.existing {
        let mut editor = Editor::open(PlanText {
            bytes,
            ..file.text()
        })?;
        editor.set(&[], with_writable_workspace(editor.root()))?;
        bytes = editor.finish()?;
    }
    writing::save(&output, &bytes)?;
    Ok(0)
}

/// Gives the runtime, if it is a program or a service that is to be recorded.
fn boundary_runtime(flags: &Flags, old_plan: Option<&Plan>) -> anyhow::Result<Option<Runtime>> {
    let of_program = flags.program.as_ref().map(|_| Runtime::Command);
    let wanted = flags.boundary.map(Runtime::from).or(of_program);
    let of_plan = old_plan.map(|plan| plan.setting.runtime);
    ensure!(
        wanted.is_none() || of_plan.is_none() || wanted == of_plan,
        "the plan has another runtime. Name another plan with --out."
    );
    Ok(wanted.or(of_plan).filter(|it| it.starts_programs()))
}

/// Examines the checkout. Its runtime is that of the existing plan, or else follows from the first
/// module's file ending, or else from the checkout's files.
fn open_project(flags: &Flags, old_plan: Option<&Plan>) -> anyhow::Result<Project> {
    let runtime = match old_plan {
        Some(plan) => Some(plan.setting.runtime),
        None => flags
            .module
            .first()
            .and_then(|module| runtime_of_file(module)),
    };
    ensure!(
        runtime.is_none_or(|runtime| runtime.capabilities().can_record),
        "only a holdout-v1 plan can be recorded."
    );
    let checkout = Checkout::open(&flags.checkout.cwd)?;
    Ok(Project::of(&checkout, runtime)?)
}

fn runtime_of_file(name: &str) -> Option<Runtime> {
    match Grammar::of(name)? {
        Grammar::Python => Some(Runtime::Python),
        Grammar::JavaScript | Grammar::TypeScript | Grammar::Tsx => Some(Runtime::Node),
    }
}

/// Says why the recording checks too little of the tests to be saved, unless the flags allow that.
fn refusable_weakness(flags: &Flags, recording: &Recording) -> Option<String> {
    if !flags.is_from_tests() || flags.allow_weak {
        return None;
    }
    recording.coverage.weakness(recording.calls_left_out())
}

/// Builds one group for each recorded module, with generated cases where those work.
async fn build_groups(
    flags: &Flags,
    trials: &Trials<'_>,
    settings: &Value,
    recording: &Recording,
) -> Result<Vec<Value>, RunError> {
    let mut options = Fields::new();
    // The tests are in the repository, so the cases that come from them are no secret.
    if flags.is_from_tests() {
        options.push(("public", Value::Bool(true)));
    }
    options.push(("compare", Value::object([("strict", Value::Bool(true))])));

    let mut groups = Vec::new();
    for (module, cases) in &recording.cases {
        let name = flags.group_name(module);
        let group_with = |generation: Fields| {
            let options = [options.clone(), generation].concat();
            writing::group(&name, module, options, cases.clone())
        };
        let ways = [ThrownErrors::LeftOut, ThrownErrors::Compared];
        groups.push(
            trials
                .choose_generation(settings, flags.generated_count(), &ways, group_with)
                .await?,
        );
    }
    Ok(groups)
}

fn nothing_recorded(recording: &Recording, modules: &[String]) -> anyhow::Error {
    let modules = modules.iter().map(quoted).collect::<Vec<_>>().join(" or ");
    if recording.calls_left_out() == 0 {
        anyhow!(
            "no case was recorded. Check that the tests run in this image and import {modules} \
             from the checkout."
        )
    } else {
        anyhow!(
            "no case was recorded, as every call to {modules} was left out. Write the cases by \
             hand."
        )
    }
}

/// Copies a plan or its settings, and adds `workspace: writable` before the groups.
fn with_writable_workspace(plan: &Value) -> Value {
    let mut fields = plan.as_object().unwrap_or_default().to_vec();
    let place = fields
        .iter()
        .position(|(key, _)| key.as_bytes() == b"groups")
        .unwrap_or(fields.len());
    fields.insert(place, ("workspace".into(), "writable".into()));
    Value::Object(fields.into())
}
