//! `holdout plan update`: bringing expectations up to new code.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::ensure;
use futures_util::FutureExt;
use holdout_core::evidence::Event;
use holdout_core::plan::Plan;
use holdout_core::report::{call, label};
use holdout_protocol::text::{counted, defuse, one_line, shortened};
use tokio_util::sync::CancellationToken;

use super::console::Steps;
use super::owner::OwnerFlags;
use super::{console, owner, until_cancelled, writing};
use crate::authoring::editor::{Editor, flow};
use crate::authoring::output::Output;
use crate::authoring::plan_file::PlanFile;
use crate::authoring::update::{Change, Edit};
use crate::authoring::{update, workflow_pin};

#[derive(clap::Args)]
#[command(
    after_help = "On a terminal it asks about each change. Elsewhere it only shows them, unless --yes or --accept is given.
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
    super::owner::confirm("holdout plan update")?;
    let (path, mut run) = (flags.owner.path(), flags.owner.prepare().await?);
    writing::finish_interrupted_change(&path, run.plan.digest(), &flags.workflow)?;
    // The new code may be a pull request's, and must not stand in for the base.
    run.options.is_trusted = false;
    let (steps, either) = (Steps::new(), flags.either);
    let changes = owner::work(
        &run,
        cancel,
        &|event: &Event| steps.observe(event),
        |session| update::changes(session, either).boxed(),
    )
    .await?;
    drop(steps);
    let acceptable = changes.iter().filter(|change| change.edits.is_ok());
    let acceptable: HashSet<_> = acceptable.map(|change| change.id.to_string()).collect();
    let named: HashSet<_> = flags.accept.iter().collect();
    let unknown = flags.accept.iter().find(|id| !acceptable.contains(*id));
    ensure!(
        unknown.is_none(),
        "there is no change {} to accept, so nothing was changed.",
        one_line(unknown.map_or("", String::as_str))
    );

    let (mut accepted, mut takes_all) = (Vec::new(), flags.yes);
    for change in &changes {
        console::say(&diff(&run.plan, change));
        let is_accepted = match change.edits {
            Err(_) => false,
            Ok(_) if takes_all || !flags.accept.is_empty() || !console::can_ask() => {
                takes_all || named.contains(&change.id.to_string())
            }
            Ok(_) => {
                let answer =
                    until_cancelled(cancel, console::ask("Accept it? [y]es, [N]o, [a]ll: "))
                        .await?
                        .to_lowercase();
                takes_all = matches!(&*answer, "a" | "all");
                takes_all || matches!(&*answer, "y" | "yes")
            }
        };
        accepted.extend(is_accepted.then_some(change));
    }
    let left = changes.len() - accepted.len();
    console::say(&match (changes.len(), accepted.len()) {
        (0, _) => "The code passes every written case, so there is nothing to change.\n".to_owned(),
        (all, 0) => {
            format!(
                "The code fails {}. The plan is as it was; --yes or --accept changes it.\n",
                counted(all, "case")
            )
        }
        (_, count) => format!(
            "Accepted {}; {left} still failing.\n",
            counted(count, "change")
        ),
    });
    if changes.is_empty() {
        // Exit code 0 would otherwise suggest that the workflows are in step with the plan.
        flags
            .workflow
            .iter()
            .try_for_each(|workflow| workflow_pin::check(workflow, run.plan.digest()))?;
    }
    if !accepted.is_empty() {
        let file = PlanFile::open(
            &path,
            flags.owner.checkout.plan_key.as_deref(),
            &flags.recipient,
        )?;
        ensure!(
            file.text().bytes == run.plan.bytes(),
            "the plan was changed meanwhile, and is left as it is. Run this again."
        );
        let mut editor = Editor::open(file.text())?;
        accepted
            .iter()
            .try_for_each(|change| change.apply(&run.plan, &mut editor))?;
        writing::save(
            &Output {
                path,
                existing: Some(file),
                workflows: flags.workflow,
                replaces: false,
            },
            &editor.finish()?,
        )?;
    }
    Ok(u8::from(left > 0))
}

fn diff(plan: &Plan, Change { id, edits }: &Change) -> String {
    let mut lines = vec![format!(
        "[{id}] {}, {}",
        one_line(&plan.groups[id.group].name),
        label(plan, *id)
    )];
    lines.extend(
        shortened(&call(&id.planned(plan).question, &plan.secrets), 2000)
            .lines()
            .map(|line| format!("  {line}")),
    );
    lines.extend(
        edits
            .as_ref()
            .err()
            .map(|why| format!("  It is left as it is: {why}.")),
    );
    for Edit { step, old, new } in edits.iter().flatten() {
        let step = step
            .map(|step| format!("step {}, ", step + 1))
            .unwrap_or_default();
        let sides = old.iter().map(|old| ('-', old)).chain([('+', new)]);
        lines.extend(sides.map(|(sign, (key, value))| {
            format!(
                "{sign} {step}{key}: {}",
                shortened(&flow(&plan.secrets.value(value)), 2000)
            )
        }));
    }
    defuse(&lines.join("\n")) + "\n\n"
}
