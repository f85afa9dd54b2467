//! `holdout plan check` and `holdout plan pin`, which read a plan without running it.

use std::path::PathBuf;

use holdout_core::plan::{MAX_PROBLEMS, Plan};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::{counted, one_line, quoted_path};

use super::{console, writing};
use crate::authoring::plan_file::PlanFile;
use crate::authoring::workflow_pin;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 the plan is valid, 1 it has problems, 2 it cannot be \
        read.\n\nExample:\n  holdout plan check ../plan.yaml"
)]
pub(super) struct Flags {
    /// The plan, in clear or sealed
    #[arg(required_unless_present = "manifest")]
    plan: Option<PathBuf>,
    /// The plan, named as for holdout oracle
    #[arg(long, value_name = "FILE", conflicts_with = "plan")]
    manifest: Option<PathBuf>,
    /// The age identity that opens a sealed plan
    #[arg(long, value_name = "FILE")]
    plan_key: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  holdout plan pin ../plan.yaml --workflow \
        .github/workflows/holdout.yml")]
pub(super) struct PinFlags {
    #[command(flatten)]
    plan: Flags,
    /// Update the pin in this workflow; may be repeated
    #[arg(long, value_name = "FILE")]
    workflow: Vec<PathBuf>,
}

impl Flags {
    fn path(&self) -> PathBuf {
        self.plan
            .clone()
            .or(self.manifest.clone())
            .unwrap_or_default()
    }

    fn open(&self) -> anyhow::Result<PlanFile> {
        Ok(PlanFile::open(&self.path(), self.plan_key.as_deref(), &[])?)
    }
}

pub(super) fn run(flags: &Flags) -> anyhow::Result<u8> {
    let file = flags.open()?;
    let Ok(plan) = file.plan() else {
        print_problems(&file)?;
        return Ok(1);
    };
    console::output(&summary(&plan))?;
    Ok(0)
}

pub(super) fn pin(flags: &PinFlags) -> anyhow::Result<u8> {
    let pin = flags.plan.open()?.plan()?.digest();
    // Every workflow is edited before any is saved, so that a bad one leaves all as they were.
    let edits = flags
        .workflow
        .iter()
        .map(|path| workflow_pin::stage(path, None, pin))
        .collect::<Result<Vec<_>, _>>()?;
    for (path, edit) in flags.workflow.iter().zip(edits) {
        let name = quoted_path(path);
        if let Some(edit) = edit {
            edit.commit()?;
            console::say(&format!("Updated the pin in {name}.\n"));
        } else {
            console::say(&format!("It is there already in {name}.\n"));
        }
    }
    writing::follow_private_plan(&flags.plan.path(), pin, &flags.workflow)?;
    console::output(&pin.to_string())?;
    Ok(0)
}

fn print_problems(file: &PlanFile) -> anyhow::Result<()> {
    let problems = Plan::problems(file.text());
    for problem in &problems {
        let text = problem.cause.trim_start_matches("The plan is refused at ");
        console::output(&one_line(text))?;
    }
    let mut count = counted(problems.len(), "problem");
    // The search for problems stops at this number.
    if problems.len() == MAX_PROBLEMS {
        count += " or more";
    }
    console::say(&format!(
        "The plan has {count}. docs/plans.md describes the format.\n"
    ));
    Ok(())
}

fn summary(plan: &Plan) -> String {
    let written: Vec<_> = plan.groups.iter().flat_map(|group| &group.cases).collect();
    let public = written
        .iter()
        .filter(|case| case.question.visibility == Visibility::Public)
        .count();
    let hidden = written.len() - public;
    let generated = plan.case_count() - written.len();
    let groups = counted(plan.groups.len(), "group");
    let tests = match plan.split_tests().count() {
        0 => String::new(),
        count => format!(", and {} of split tests", counted(count, "group")),
    };
    let suite = if plan.suite.is_some() {
        ", and a suite"
    } else {
        ""
    };
    format!(
        "The plan is valid: {groups}, with {public} public, {hidden} hidden and {generated} \
         generated cases{tests}{suite}."
    )
}
