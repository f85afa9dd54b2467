//! `holdout plan approve`: accepts a commit's answers in the groups that are compared with a
//! reference.

use std::path::PathBuf;

use holdout_protocol::text::{counted, quoted, quoted_path};

use super::{console, writing};
use crate::authoring::approve::{Approval, Changes, CommitId};
use crate::authoring::plan_file::PlanFile;

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  holdout plan approve ../plan.yaml COMMIT_ID --workflow \
        .github/workflows/holdout.yml"
)]
pub(super) struct Flags {
    /// The plan, in clear or sealed
    plan: PathBuf,
    /// The full ID of the commit whose answers are to be accepted
    commit: String,
    /// Change only this group; may be repeated [default: every group whose reference has a rev]
    #[arg(long, value_name = "NAME")]
    group: Vec<String>,
    /// Take the approval out again
    #[arg(long)]
    remove: bool,
    /// The age identity that opens a sealed plan
    #[arg(long, value_name = "FILE")]
    plan_key: Option<PathBuf>,
    /// Seal it again to this public key (age1…) as well as to the plan's key; may be repeated
    #[arg(long, value_name = "KEY")]
    recipient: Vec<String>,
    /// Update the pin in this workflow; may be repeated
    #[arg(long, value_name = "FILE")]
    workflow: Vec<PathBuf>,
}

pub(super) fn run(flags: &Flags) -> anyhow::Result<u8> {
    let approval = Approval {
        commit: CommitId::parse(&flags.commit)?,
        groups: flags.group.clone(),
        remove: flags.remove,
    };
    let file = PlanFile::open(&flags.plan, flags.plan_key.as_deref(), &flags.recipient)?;
    writing::finish_interrupted_change(&flags.plan, file.plan()?.digest(), &flags.workflow)?;
    let changes = approval.apply(&file, &flags.workflow)?;
    writing::follow_private_plan(&flags.plan, changes.pin, &flags.workflow)?;
    console::say(&summary(flags, approval.commit.as_str(), &changes));
    console::output(&changes.pin.to_string())?;
    Ok(0)
}

/// Says what was changed and what to do next. The text ends by announcing the pin, which follows on
/// stdout.
fn summary(flags: &Flags, commit: &str, changes: &Changes) -> String {
    if changes.groups.is_empty() {
        let state = if flags.remove {
            "is not approved"
        } else {
            "is approved already"
        };
        return format!("Nothing was changed in the plan: {commit} {state}. The plan's pin:\n");
    }
    let action = if flags.remove {
        "Removed the approval of"
    } else {
        "Approved"
    };
    let names: Vec<_> = changes.groups.iter().map(quoted).collect();
    let mut text = format!(
        "{action} {commit} in {} of {}: {}.\n",
        counted(names.len(), "group"),
        quoted_path(&flags.plan),
        names.join(", "),
    );
    for path in &changes.workflows {
        text += &format!("Updated the pin in {}.\n", quoted_path(path));
    }
    if flags.workflow.is_empty() {
        text += "Put the new pin in each workflow that runs this plan, and commit them with it.\n";
    } else {
        text += "Commit these files together.\n";
    }
    if !flags.remove {
        text += "Once the change is merged, run this again with --remove.\n";
    }
    text + "The new pin:\n"
}
