//! `holdout plan check` and `holdout plan pin`.

use std::path::PathBuf;

use holdout_core::plan::{PROBLEMS, Plan};
use holdout_protocol::question::Visibility;
use holdout_protocol::text::{counted, one_line, quoted_path};

use super::console;
use crate::authoring::plan_file::PlanFile;
use crate::authoring::workflow_pin;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 the plan is valid, 1 it has problems, 2 it cannot be read.\n\nExample:\n  holdout plan check ../plan.yaml"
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
#[command(
    after_help = "Example:\n  holdout plan pin ../plan.yaml --workflow .github/workflows/holdout.yml"
)]
pub(super) struct PinFlags {
    #[command(flatten)]
    plan: Flags,
    /// Update the pin in this workflow; may be repeated
    #[arg(long, value_name = "FILE")]
    workflow: Vec<PathBuf>,
}

impl Flags {
    fn open(&self) -> anyhow::Result<PlanFile> {
        Ok(PlanFile::open(
            &self
                .plan
                .clone()
                .or(self.manifest.clone())
                .unwrap_or_default(),
            self.plan_key.as_deref(),
            &[],
        )?)
    }
}

pub(super) fn run(flags: &Flags) -> anyhow::Result<u8> {
    let file = flags.open()?;
    let Ok(plan) = file.plan() else {
        let problems = Plan::problems(file.text());
        for problem in &problems {
            console::output(&one_line(
                problem.cause.trim_start_matches("The plan is refused at "),
            ))?;
        }
        let more = if problems.len() == PROBLEMS {
            " or more"
        } else {
            ""
        };
        console::say(&format!(
            "The plan has {}{more}. docs/plans.md describes the format.\n",
            counted(problems.len(), "problem")
        ));
        return Ok(1);
    };
    let written: Vec<_> = plan.groups.iter().flat_map(|group| &group.cases).collect();
    let public = written
        .iter()
        .filter(|case| case.question.visibility == Visibility::Public)
        .count();
    console::output(&format!(
        "The plan is valid: {}, with {public} public, {} hidden and {} generated cases{}.",
        counted(plan.groups.len(), "group"),
        written.len() - public,
        plan.case_count() - written.len(),
        if plan.suite.is_some() {
            ", and a suite"
        } else {
            ""
        },
    ))?;
    Ok(0)
}

pub(super) fn pin(flags: &PinFlags) -> anyhow::Result<u8> {
    let pin = flags.plan.open()?.plan()?.digest();
    let staged = flags
        .workflow
        .iter()
        .map(|path| workflow_pin::stage(path, None, pin))
        .collect::<Result<Vec<_>, _>>()?;
    for (path, staged) in flags.workflow.iter().zip(staged) {
        let done = staged
            .map(|staged| staged.commit())
            .transpose()?
            .map_or("It is there already", |()| "Updated the pin");
        console::say(&format!("{done} in {}.\n", quoted_path(path)));
    }
    Ok(console::output(&pin.to_string()).map(|()| 0)?)
}
