//! `holdout plan record` for a command-line program or a service.

use std::collections::BTreeSet;

use anyhow::{anyhow, bail, ensure};
use futures_util::FutureExt;
use holdout_core::evidence::Event;
use holdout_core::plan::Plan;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{counted, one_line, quoted};
use holdout_protocol::value::Value;
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::flags::Flags;
use super::source::test_command;
use super::trial::{ThrownErrors, Trials};
use crate::authoring::editor::Editor;
use crate::authoring::output::Output;
use crate::authoring::project::Project;
use crate::authoring::record::{self, BoundaryRecording};
use crate::cli::progress::Steps;
use crate::cli::writing::Fields;
use crate::cli::{console, owner, writing};

/// A program's run and a scenario take far longer than a call, so fewer are generated.
const GENERATED_RUNS: u32 = 50;
const GENERATED_SCENARIOS: u32 = 20;
/// How many of the things that were left out are named for each reason.
const LISTED: usize = 8;

pub(super) async fn run(
    flags: &Flags,
    runtime: Runtime,
    output: &Output,
    old_plan: Option<Plan>,
    cancel: &CancellationToken,
) -> anyhow::Result<u8> {
    ensure!(
        flags.module.is_empty() && flags.is_from_tests(),
        "--module and --inputs are for the runtimes node and python."
    );
    let checkout = Checkout::open(&flags.checkout.cwd)?;
    let project = Project::at_boundary(&checkout, runtime, flags.program.as_deref())?;
    let settings = match &output.existing {
        Some(file) => Editor::open(file.text())?.root().clone(),
        None => flags.writing.settings(project.settings_of_new_plan()?)?,
    };
    let program = match &project.program {
        _ if runtime.sends_requests() => None,
        Some(program) => Some(program.path.clone()),
        None => bail!("the program was not found. Name its path in the built tree with --program."),
    };
    let command = test_command(flags, &project, old_plan)?;
    let name = flags.writing.group.clone();
    let name =
        name.unwrap_or_else(|| format!("tests of {}", program.as_deref().unwrap_or("the service")));
    output.check_names(&[&name])?;

    let steps = Steps::new();
    let trials = Trials {
        checkout: &flags.checkout,
        cancel,
        observer: &|event: &Event| steps.observe(event),
    };
    let group = |options: Fields, cases: Vec<Value>| {
        let mut fields = vec![("name", name.as_str().into())];
        if let Some(program) = &program {
            fields.push(("command", Value::from_iter([format!("./{program}").into()])));
        }
        // The tests are in the repository, so the cases that come from them are no secret.
        fields.push(("public", Value::Bool(true)));
        fields.push(("reference", Value::object([("rev", "base".into())])));
        fields.extend(options.into_iter().filter(|(key, _)| *key != "reference"));
        fields.push(("cases", Value::from_iter(cases)));
        Value::object(fields)
    };
    let run = trials.prepare(
        &settings,
        &[group(Fields::new(), vec![unasked_case(runtime)])],
    )?;
    let recorded = program.clone();
    let recording = owner::run_job(&run, cancel, trials.observer, |session| match recorded {
        Some(program) => record::program_cases(session, program, command).boxed(),
        None => record::service_cases(session, command).boxed(),
    })
    .await?;
    console::say(&summary(
        &recording,
        if program.is_some() { "run" } else { "request" },
    ));
    refuse_if_weak(&recording, flags, program.as_deref())?;

    let count = match flags.generate {
        Some(count) => count,
        None if program.is_some() => GENERATED_RUNS,
        None => GENERATED_SCENARIOS,
    };
    // An exit code or an error status is part of what users of a program or a service rely on.
    let ways = [ThrownErrors::Compared];
    let with_options = |options| group(options, recording.cases.clone());
    let group = trials
        .choose_generation(&settings, count, &ways, with_options)
        .await?;
    drop(steps);
    writing::save(output, &output.bytes(&settings, &[group])?)?;
    Ok(0)
}

/// Builds a case that is never asked, because a plan needs one.
fn unasked_case(runtime: Runtime) -> Value {
    if !runtime.sends_requests() {
        return Value::object([]);
    }
    let step = Value::object([("request", Value::object([("path", "/".into())]))]);
    Value::object([("steps", Value::from_iter([step]))])
}

/// `noun` is the word for one thing that the tests did.
fn summary(recording: &BoundaryRecording, noun: &str) -> String {
    let mut lines = vec![format!(
        "The tests made {}. Recorded {} of them in {}.",
        counted(recording.seen, noun),
        recording.kept,
        counted(recording.cases.len(), "case")
    )];
    if recording.repeats > 0 {
        lines.push(format!(
            "{} repeated earlier ones.",
            counted(recording.repeats, noun)
        ));
    }
    for (why, names) in &recording.left_out {
        lines.push(format!(
            "Left out {}, as {why}:",
            counted(names.len(), noun)
        ));
        let distinct: BTreeSet<_> = names.iter().collect();
        let listed = distinct.iter().take(LISTED);
        lines.extend(listed.map(|name| format!("  {}", quoted(name))));
        if distinct.len() > LISTED {
            lines.push("  and more".to_owned());
        }
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

fn refuse_if_weak(
    recording: &BoundaryRecording,
    flags: &Flags,
    program: Option<&str>,
) -> anyhow::Result<()> {
    if recording.seen == 0 {
        return Err(match program {
            Some(program) => anyhow!(
                "the tests never started {}. Check that they run in this image, and test the \
                 program and not only its functions. If they start another file, have the plan's \
                 build make that one, and name it with --program.",
                quoted(program)
            ),
            None => anyhow!(
                "the tests made no request that holdout can see. It sees plain HTTP on any \
                 connection, and the test clients of Flask, Django, Starlette and httpx."
            ),
        });
    }
    ensure!(
        !recording.cases.is_empty(),
        "no case was recorded, as all was left out. Mend the causes above, or write the cases by hand."
    );
    // What a service's tests lose first is their logins, and with those all that needs one.
    let (share, words) = if program.is_some() {
        (10, "a tenth")
    } else {
        (2, "half")
    };
    ensure!(
        flags.allow_weak || share * (recording.kept + recording.repeats) >= recording.seen,
        "the plan would check under {words} of what the tests do. Nothing was written. Mend the \
         causes above, or pass --allow-weak to go on."
    );
    Ok(())
}
