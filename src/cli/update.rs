//! `holdout plan update`: shows the expectations that new code would change, and rewrites those
//! that the owner accepts.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{bail, ensure};
use futures_util::FutureExt;
use holdout_core::evidence::Event;
use holdout_core::plan::Plan;
use holdout_core::report::{call, label};
use holdout_protocol::text::{counted, defuse, one_line, shortened};
use holdout_protocol::value::Value;
use tokio_util::sync::CancellationToken;

use super::owner::OwnerFlags;
use super::progress::Steps;
use super::signals::until_cancelled;
use super::{console, owner, writing};
use crate::authoring::editor::{Editor, flow};
use crate::authoring::output::Output;
use crate::authoring::plan_file::PlanFile;
use crate::authoring::update::{Change, Edit};
use crate::authoring::{update, workflow_pin};

/// The length to which a call or a value is shortened in a diff.
const SHOWN_LENGTH: usize = 2000;

#[derive(clap::Args)]
#[command(
    after_help = "On a terminal it asks about each change. Elsewhere it only shows them, unless \
        --yes or --accept is given.
Exit codes: 0 every case passes now, 1 some still do not, 2 an error.

Example:
  holdout plan update ../plan.yaml --cwd . --either --workflow .github/workflows/holdout.yml"
)]
pub(super) struct Flags {
    #[command(flatten)]
    owner: OwnerFlags,
    /// Accept every change
    #[arg(long)]
    yes: bool,
    /// Accept the change that is shown with this ID; may be repeated
    #[arg(long, value_name = "GROUP:INDEX", conflicts_with = "yes")]
    accept: Vec<String>,
    /// Keep the old answer right too, so that other open pull requests stay green
    #[arg(long)]
    either: bool,
    /// Seal a sealed plan again to this public key (age1…) as well as to its own; may be repeated
    #[arg(long, value_name = "KEY")]
    recipient: Vec<String>,
    /// Update the pin in this workflow; may be repeated
    #[arg(long, value_name = "FILE")]
    workflow: Vec<PathBuf>,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    owner::confirm("holdout plan update")?;
    let mut run = flags.owner.prepare().await?;
    writing::finish_interrupted_change(&flags.owner.path(), run.plan.digest(), &flags.workflow)?;
    // The new code may be a pull request's, and must not stand in for the base.
    run.options.is_trusted = false;

    let steps = Steps::new();
    let observer = |event: &Event| steps.observe(event);
    let changes = owner::run_job(&run, cancel, &observer, |session| {
        update::changes(session, flags.either).boxed()
    })
    .await?;
    drop(steps);

    check_named_changes(&flags.accept, &changes)?;
    let accepted = review(&flags, &run.plan, &changes, cancel).await?;
    console::say(&summary(changes.len(), accepted.len()));
    if changes.is_empty() {
        // Without this check, exit code 0 would suggest that the workflows have the plan's pin.
        for workflow in &flags.workflow {
            workflow_pin::check(workflow, run.plan.digest())?;
        }
    }
    if !accepted.is_empty() {
        save(flags, &run.plan, &accepted)?;
    }
    Ok(if accepted.len() == changes.len() {
        0
    } else {
        1
    })
}

/// Refuses an ID from `--accept` that names no change which can be made.
fn check_named_changes(ids: &[String], changes: &[Change]) -> anyhow::Result<()> {
    let acceptable: HashSet<_> = changes
        .iter()
        .filter(|change| change.edits.is_ok())
        .map(|change| change.id.to_string())
        .collect();
    if let Some(unknown) = ids.iter().find(|id| !acceptable.contains(*id)) {
        bail!(
            "there is no change {} to accept, so nothing was changed.",
            one_line(unknown)
        );
    }
    Ok(())
}

/// Shows each change, and gives those that are accepted, by a flag or by an answer on the terminal.
async fn review<'a>(
    flags: &Flags,
    plan: &Plan,
    changes: &'a [Change],
    cancel: &CancellationToken,
) -> anyhow::Result<Vec<&'a Change>> {
    let named: HashSet<_> = flags.accept.iter().collect();
    let mut accepts_all = flags.yes;
    let mut accepted = Vec::new();
    for change in changes {
        console::say(&diff(plan, change));
        if change.edits.is_err() {
            continue;
        }
        let is_accepted = if accepts_all {
            true
        } else if named.is_empty() && console::can_ask() {
            let question = console::ask("Accept it? [y]es, [N]o, [a]ll: ");
            let answer = until_cancelled(cancel, question).await?.to_lowercase();
            accepts_all = matches!(&*answer, "a" | "all");
            accepts_all || matches!(&*answer, "y" | "yes")
        } else {
            named.contains(&change.id.to_string())
        };
        if is_accepted {
            accepted.push(change);
        }
    }
    Ok(accepted)
}

fn summary(failing: usize, accepted: usize) -> String {
    if failing == 0 {
        "The code passes every written case, so there is nothing to change.\n".to_owned()
    } else if accepted == 0 {
        format!(
            "The code fails {}. The plan is as it was; --yes or --accept changes it.\n",
            counted(failing, "case")
        )
    } else {
        format!(
            "Accepted {}; {} still failing.\n",
            counted(accepted, "change"),
            failing - accepted
        )
    }
}

/// Writes the accepted changes into the plan's file, unless that is no longer the `plan` that ran.
fn save(flags: Flags, plan: &Plan, accepted: &[&Change]) -> anyhow::Result<()> {
    let path = flags.owner.path();
    let plan_key = flags.owner.checkout.plan_key.as_deref();
    let file = PlanFile::open(&path, plan_key, &flags.recipient)?;
    ensure!(
        file.text().bytes == plan.bytes(),
        "the plan was changed meanwhile, and is left as it is. Run this again."
    );
    let mut editor = Editor::open(file.text())?;
    for change in accepted {
        change.apply(plan, &mut editor)?;
    }
    let output = Output {
        path,
        existing: Some(file),
        workflows: flags.workflow,
        replaces: false,
    };
    writing::save(&output, &editor.finish()?)
}

/// Describes one change: the case, its call, and the old and new expectations.
fn diff(plan: &Plan, change: &Change) -> String {
    let id = change.id;
    let group = one_line(&plan.groups[id.group].name);
    let mut lines = vec![format!("[{id}] {group}, {}", label(plan, id))];
    let call = call(&id.planned(plan).question, &plan.secrets);
    for line in shortened(&call, SHOWN_LENGTH).lines() {
        lines.push(format!("  {line}"));
    }
    match &change.edits {
        Ok(edits) => lines.extend(edits.iter().flat_map(|edit| edit_lines(plan, edit))),
        Err(why) => lines.push(format!("  It is left as it is: {why}.")),
    }
    defuse(&lines.join("\n")) + "\n\n"
}

/// Gives a "-" line for the old expectation, if there was one, and a "+" line for the new one.
fn edit_lines(plan: &Plan, edit: &Edit) -> Vec<String> {
    let step = match edit.step {
        Some(index) => format!("step {}, ", index + 1),
        None => String::new(),
    };
    let line = |sign: char, (key, value): &(&str, Value)| {
        let redacted = flow(&plan.secrets.value(value));
        format!("{sign} {step}{key}: {}", shortened(&redacted, SHOWN_LENGTH))
    };
    match &edit.old {
        Some(old) => vec![line('-', old), line('+', &edit.new)],
        None => vec![line('+', &edit.new)],
    }
}
