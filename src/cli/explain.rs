//! `holdout explain`: decides a run's verdict again, from its record and its plan alone, and shows
//! the plan's owner what failed.

use std::io;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::FutureExt;
use holdout_core::cases::CaseId;
use holdout_core::evidence::earlier_trees_of;
use holdout_core::plan::{Mode, Plan, Protocol};
use holdout_core::replay::{Replayed, first_line_of, replay};
use holdout_core::report::{FailureView, PublicView, terminal};
use holdout_core::verdict::Tally;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{one_line, quoted_path, shell_word};
use holdout_sandbox::engine::blocking;
use jiff::Timestamp;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::exit_code::FAILURE;
use super::flags::SourceFlags;
use super::report::EXPLAIN_VERSION;
use super::signals::until_cancelled;
use super::{console, owner, report};
use crate::authoring::rerun;
use crate::host::open_regular;
use crate::run::{Refusal, offer_approval_here, read_key};
use crate::seal;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: as for holdout oracle. With --rerun: 0 the case passes now, 1 it \
        does not.

Example:
  holdout explain evidence.age --manifest plan.yaml --sha256 PIN --key ../plan.key"
)]
pub(super) struct Flags {
    /// The evidence record, in clear or sealed
    record: PathBuf,
    /// The age identity that opens the record, and the plan too if there is no --plan-key
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Run this one case of the record on the checkout at --cwd. It needs the engine, and gives no
    /// verdict
    #[arg(long, value_name = "GROUP:INDEX")]
    rerun: Option<String>,
    #[command(flatten)]
    source: SourceFlags,
}

impl Flags {
    /// Gives the key that opens the plan. Either key flag stands in for the other.
    fn key_for_plan(&self) -> Option<&Path> {
        self.source
            .checkout
            .plan_key
            .as_deref()
            .or(self.key.as_deref())
    }

    fn key_for_record(&self) -> Option<&Path> {
        self.key
            .as_deref()
            .or(self.source.checkout.plan_key.as_deref())
    }
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    let (plan, replayed) = match until_cancelled(cancel, read_and_replay(&flags)).await {
        Ok(read) => read,
        Err(refusal) => {
            let view = PublicView::refused(Protocol::HoldoutV1, &refusal.error);
            return Ok(report::print(&view, Some(EXPLAIN_VERSION)));
        }
    };
    // A flawed record gets the report of its flaw, even with `--rerun`.
    if let Some(case) = &flags.rerun
        && replayed.tally.flaw().is_none()
    {
        let result = rerun_case(&flags, case, plan, &replayed.tally, cancel).await;
        return print_rerun(result);
    }
    explain(&flags, &replayed)
}

/// Prints the verdict of a replayed record, and the state of its evidence. Gives the exit code.
fn explain(flags: &Flags, replayed: &Replayed) -> anyhow::Result<u8> {
    let tally = &replayed.tally;
    let mut view = PublicView {
        evidence: Some((tally.evidence_status(), tally.flaw())),
        ..PublicView::of(tally, replayed.elapsed)
    };
    offer_approval_here(
        &mut view,
        &flags.source.manifest,
        flags.key_for_plan(),
        &flags.source.checkout.cwd,
    );

    let mut status = format!("Evidence: {}", json_name(tally.evidence_status())?);
    if let Some(flaw) = tally.flaw() {
        status += &format!(", {} at line {}", json_name(flaw)?, replayed.line);
    } else if let Some(header) = &replayed.header {
        status += &format!(
            ", from holdout {} at {}",
            header.tool_version, header.started
        );
        show_hidden_failures(flags, tally, &mut view);
        if let Some(ending) = &replayed.ending
            && ending.verdict != view.verdict.name()
        {
            let note = format!("The run itself said {}.", ending.verdict);
            view.notes.push(one_line(&note));
        }
    }
    console::say(&format!("{}\n", one_line(&status)));
    Ok(report::print(&view, Some(EXPLAIN_VERSION)))
}

/// Prints what only the plan's owner may see. Inside GitHub Actions it prints nothing, and adds a
/// note to `view` that says so.
fn show_hidden_failures(flags: &Flags, tally: &Tally, view: &mut PublicView) {
    let Ok(owner) = owner::confirm("") else {
        let note = "Hidden failures, and what rests on redacted fields, are not shown inside \
            GitHub Actions.";
        view.notes.push(note.to_owned());
        return;
    };
    console::say(&terminal::render_blocks(&owner.hidden_logs(tally)));
    let failures = owner.hidden_failures(tally);
    let command_for = |id| Some(rerun_command(flags, id));
    console::say(&terminal::render_hidden(&failures, command_for));
    console::say(&terminal::render_blocks(&owner.judges_words(tally)));
    console::say(&owner.taken_on_trust(tally));
}

/// Gives the name that a report's JSON has for an enum's variant.
fn json_name(variant: impl Serialize) -> serde_json::Result<String> {
    let value = serde_json::to_value(variant)?;
    Ok(value.as_str().unwrap_or_default().to_owned())
}

/// Runs the record's case with the ID `case` on the checkout. Gives its failure, or `None` if it
/// passes.
async fn rerun_case(
    flags: &Flags,
    case: &str,
    plan: Arc<Plan>,
    tally: &Tally,
    cancel: &CancellationToken,
) -> Result<Option<FailureView>, RunError> {
    let Some(id) = CaseId::parse(case, &plan).filter(|&id| tally.case_set().is_ready(id)) else {
        return Err(RunError::launcher(
            "The record has no such case.",
            "Copy the command that holdout explain prints.",
        ));
    };
    let owner = owner::confirm("--rerun")?;
    let mut oracle = flags.source.oracle();
    oracle.options.keeps_hidden_output = true;
    if oracle.base.is_none() && plan.need_for_base(Mode::Oracle).is_some() {
        oracle.base = tally.binding().and_then(|binding| binding.base.clone());
    }
    let case_set = Arc::clone(tally.case_set());
    let run = oracle.prepare(plan)?;
    owner::run_job(&run, cancel, &|_| {}, |session| {
        rerun::one(session, case_set, id, owner).boxed()
    })
    .await
}

/// Prints the result of `--rerun`, and gives the exit code.
fn print_rerun(result: Result<Option<FailureView>, RunError>) -> anyhow::Result<u8> {
    match result {
        Ok(None) => {
            console::output("The case passes on this checkout.")?;
            Ok(0)
        }
        Ok(Some(failure)) => {
            console::output(terminal::render_hidden(&[failure], |_| None).trim_end())?;
            Ok(1)
        }
        Err(error) => {
            console::say_error(&error.to_string());
            Ok(FAILURE)
        }
    }
}

/// Gives the command line that reruns the case `id`, with the same files and engine as this one.
fn rerun_command(flags: &Flags, id: CaseId) -> String {
    let path_word = |path: &Path| shell_word(&path.to_string_lossy());
    let checkout = &flags.source.checkout;
    let mut command = format!(
        "holdout explain {} --manifest {} --sha256 {}",
        path_word(&flags.record),
        path_word(&flags.source.manifest),
        shell_word(&flags.source.sha256)
    );
    for (flag, path) in [
        ("key", &flags.key),
        ("plan-key", &checkout.plan_key),
        ("base-dir", &checkout.base_dir),
    ] {
        if let Some(path) = path {
            command += &format!(" --{flag} {}", path_word(path));
        }
    }
    let engine = checkout.engine.choice();
    for (flag, value) in [("engine", engine.url), ("runtime", engine.runtime)] {
        if let Some(value) = value {
            command += &format!(" --{flag} {}", shell_word(&value));
        }
    }
    command + &format!(" --cwd {} --rerun {id}", path_word(&checkout.cwd))
}

/// Reads the pinned plan, and replays the record against it.
async fn read_and_replay(flags: &Flags) -> Result<(Arc<Plan>, Replayed), Refusal> {
    let mut oracle = flags.source.oracle();
    oracle.plan_key = flags.key_for_plan().map(Path::to_owned);
    let mut plan = oracle.without_checkout().plan().await?;

    let path = flags.record.clone();
    let key = flags.key_for_record().map(Path::to_owned);
    let replaying = blocking(move || {
        let mut record = open_record(&path, key.as_deref())?;
        let first_line =
            first_line_of(&mut record).map_err(|error| unreadable(&path, &error.to_string()))?;
        if let Some(plan) = Arc::get_mut(&mut plan) {
            plan.also_ask(&earlier_trees_of(&first_line))?;
        }
        let mut replayed = replay(&plan, first_line.as_slice().chain(record), Timestamp::now())
            .map_err(|error| unreadable(&path, &error.to_string()))?;
        replayed.check_claims();
        Ok((plan, replayed))
    });
    Ok(replaying.await?)
}

/// Opens the record at `path` as a stream in clear. The key is read only if the record is sealed.
fn open_record(path: &Path, key_path: Option<&Path>) -> Result<Box<dyn BufRead>, RunError> {
    let failed = |error: io::Error| unreadable(path, &error.to_string());
    let mut file = BufReader::new(open_regular(path).map_err(failed)?);
    let start = file.fill_buf().map_err(failed)?;
    if !seal::is_sealed(start) {
        return Ok(Box::new(file));
    }
    let Some(key_path) = key_path else {
        return Err(unreadable(path, "it is sealed, and there is no --key"));
    };
    let plain = read_key(key_path)?
        .opening(file)
        .map_err(|why| unreadable(path, &why))?;
    Ok(Box::new(BufReader::new(plain)))
}

fn unreadable(path: &Path, why: &str) -> RunError {
    let cause = format!("The record {} cannot be read: {why}.", quoted_path(path));
    RunError::new(
        Reason::EvidenceInvalid,
        cause,
        "Give the file that --evidence wrote, and its key if it was sealed.",
    )
}
