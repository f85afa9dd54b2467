//! `holdout check`: runs the repository's plan on the work tree, as a pull request would have it run.

use std::path::{Path, PathBuf};
use std::time::Instant;

use holdout_core::changes::ApprovalDigest;
use holdout_core::report::PublicView;
use holdout_core::verdict::Decision;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{defuse, quoted};
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::check_base::{Base, BaseFinder};
use super::flags::CheckoutFlags;
use super::progress::Progress;
use super::signals::until_cancelled;
use super::{console, report};
use crate::api::Oracle;
use crate::github::PinnedPlan;
use crate::host::read_file;
use crate::run::{CompletedRun, GivenApproval, Refusal};
use crate::seal;

const REPORT_VERSION: u8 = 3;

#[derive(clap::Args)]
#[command(
    after_help = "The base is the default branch as it was last fetched, and the plan and its pin are \
        the base's. A missing image is pulled.
Exit codes: 0 VERIFIED, 1 ORACLE_RED, 2 CANNOT_VERIFY.

Example:
  holdout check"
)]
pub(super) struct Flags {
    /// Also print the JSON report, on stdout
    #[arg(long)]
    json: bool,
    /// Stop at the first test or case that does not pass
    #[arg(long)]
    fail_fast: bool,
    /// Trust the changed files that this digest, from an earlier report, names; may be repeated
    #[arg(long, value_name = "DIGEST")]
    approve: Vec<ApprovalDigest>,
    /// The plan's file, if another repository has it
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// The workflow whose plan is to run, if there are several
    #[arg(long, value_name = "FILE")]
    workflow: Option<String>,
    #[command(flatten)]
    checkout: CheckoutFlags,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> u8 {
    let started = Instant::now();
    let view = Refusal::view(&execute(&flags, cancel).await, started.elapsed());
    let exit_code = print(&view, flags.json);
    if view.binding.is_some() {
        console::say(
            "A local run proves nothing to others. Only the check on the pull request does.\n",
        );
    }
    exit_code
}

fn print(view: &PublicView, as_json: bool) -> u8 {
    if as_json {
        return report::print(view, Some(REPORT_VERSION));
    }
    console::show(view);
    view.verdict.exit_code()
}

async fn execute(flags: &Flags, cancel: &CancellationToken) -> Result<CompletedRun, Refusal> {
    let (oracle, objection) = describe_run(flags)?;
    let plan = until_cancelled(cancel, oracle.plan()).await?;
    let uses_base = plan.cases_use_base();
    let progress = Progress::new(plan.case_count());
    let run = oracle
        .execute(plan, cancel, &|event| progress.observe(event))
        .await;
    let has_passed = run.tally.decide() == Decision::Verified;
    match objection {
        Some(error) if uses_base && has_passed => Err(error.into()),
        _ => Ok(run),
    }
}

/// Finds the base and the plan, and says which they are. Gives the run, and the reason why a pull
/// request could not use that base.
fn describe_run(flags: &Flags) -> Result<(Oracle, Option<RunError>), RunError> {
    let checkout = Checkout::open(&flags.checkout.cwd)?;
    let of_base = match &flags.checkout.base_dir {
        Some(folder) => Checkout::open(folder)?,
        None => checkout.clone(),
    };
    let workflow = flags.workflow.as_deref();
    let finder = BaseFinder {
        repository: &of_base,
        workflow,
    };
    let Base {
        name,
        tip,
        plan: in_base,
    } = match &flags.checkout.base {
        Some(revision) => finder.at(revision)?,
        None => finder.protected(&checkout)?,
    };
    let branch = quoted(&name);
    let say = |sentence: String| console::say(&defuse(&(sentence + "\n")));

    let is_of_base = in_base.is_some();
    let pinned = match in_base {
        Some(pinned) => pinned,
        None => PinnedPlan::in_work_tree(&checkout, workflow)?.ok_or_else(no_plan)?,
    };
    let name = quoted(&pinned.path);
    say(if is_of_base {
        format!("The base is {branch}, and the plan is its {name}.")
    } else {
        format!("The base is {branch}. It has no plan yet, so the plan is the work tree's {name}.")
    });

    let path = flags
        .manifest
        .clone()
        .unwrap_or(flags.checkout.cwd.join(&pinned.path));
    let mut oracle = flags.checkout.oracle(&path, &pinned.pin);
    let bytes = match (&flags.manifest, &pinned.repository) {
        (None, Some(repository)) => return Err(plan_is_elsewhere(repository)),
        (None, None) if is_of_base => {
            let bytes = committed_plan(&of_base, &tip, &pinned.path)?;
            if differs_on_disk(&path, &bytes) {
                say(
                    "The work tree's version of the plan counts only once it is merged.".to_owned(),
                );
            }
            oracle.manifest_bytes.insert(bytes).clone()
        }
        _ => read_file(&path, "plan")?,
    };
    if seal::is_sealed(&bytes) && oracle.plan_key.is_none() {
        return Err(RunError::launcher(
            "The plan is sealed, and holdout check never looks for its key.",
            "Open a pull request to have it run. The plan's owner can pass --plan-key.",
        ));
    }

    // The tip's tests may need code that an older branch lacks.
    let head = checkout.head()?;
    let base = checkout.merge_base(&head, &tip).unwrap_or(tip.clone());
    if base != tip {
        say(format!(
            "This branch is behind {branch}, so it is compared with the commit that it left from."
        ));
    }
    let objection = (checkout.contains(&head, &tip)? != Some(true)).then(|| {
        RunError::new(
            Reason::BaseUnavailable,
            format!(
                "The plan passes, but this branch was not seen to contain the tip of {branch}."
            ),
            "Merge that branch into this one, or rebase.",
        )
    });
    oracle.base = Some(base);
    oracle.options.pull = true;
    oracle.options.fail_fast = flags.fail_fast;
    oracle.options.approvals = flags
        .approve
        .iter()
        .map(|&it| GivenApproval::from(it))
        .collect();
    Ok((oracle, objection))
}

fn committed_plan(checkout: &Checkout, commit: &str, path: &str) -> Result<Vec<u8>, RunError> {
    let file = checkout.commit_files(commit, |it| it == path)?.pop();
    file.map(|(_, bytes)| bytes).ok_or_else(|| {
        RunError::new(
            Reason::ManifestInvalid,
            format!(
                "The base's workflow names the plan {}, and the base has no such file.",
                quoted(path)
            ),
            "Merge the plan, or name its file with --manifest.",
        )
    })
}

fn differs_on_disk(path: &Path, committed: &[u8]) -> bool {
    let lines = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    read_file(path, "plan").is_ok_and(|on_disk| lines(&on_disk) != lines(committed))
}

fn no_plan() -> RunError {
    RunError::launcher(
        "No workflow of the base or of the work tree runs holdout.",
        "Run holdout init. To check a plan's file, use holdout plan check.",
    )
}

fn plan_is_elsewhere(repository: &str) -> RunError {
    RunError::launcher(
        format!("The plan is in the repository {}.", quoted(repository)),
        "If you have a copy of it, name its file with --manifest.",
    )
}
