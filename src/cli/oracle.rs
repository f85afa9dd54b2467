//! `holdout oracle`: exactly one JSON report on stdout, whatever happens.

use std::path::PathBuf;
use std::time::Instant;

use tokio_util::sync::CancellationToken;

use super::console::{self, Progress};
use super::{EngineFlag, FAILURE};
use crate::evidence::Event;
use crate::fault::Fault;
use crate::oracle::{Options, Oracle, Refusal, interrupted};
use crate::plan::Protocol;
use crate::report::{Owner, PublicView, json, junit, terminal};
use crate::text::quoted_path;
use crate::verdict::Tally;

#[derive(clap::Args)]
#[command(after_help = "Exit codes: 0 VERIFIED, 1 ORACLE_RED, 2 CANNOT_VERIFY. The report is on stdout.")]
pub(super) struct Flags {
    #[command(flatten)]
    source: SourceFlags,
    /// The report's version [default: 1 for node-json-rpc-v1 plans, 3 for holdout-v1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=3))]
    schema_version: Option<u8>,
    /// How many containers to use at once [default: from the engine's processors]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Stop at the first case that does not pass
    #[arg(long)]
    fail_fast: bool,
    /// Show failing hidden cases on stderr, for the plan's owner; refused inside GitHub Actions
    #[arg(long)]
    reveal: bool,
    /// Also write the public results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

/// What `image build` needs as well.
#[derive(clap::Args)]
pub(super) struct SourceFlags {
    /// The plan, outside the candidate's repository
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,
    /// The SHA-256 that the plan must have
    #[arg(long, value_name = "PIN")]
    sha256: String,
    /// The age identity that opens a sealed plan
    #[arg(long, value_name = "FILE")]
    plan_key: Option<PathBuf>,
    /// The top of the candidate's checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub(super) cwd: PathBuf,
    /// The trusted base commit
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The repository that has the base commit [default: the candidate's]
    #[arg(long, value_name = "DIR")]
    base_dir: Option<PathBuf>,
    /// Pull the plan's images, by digest, if they are missing
    #[arg(long)]
    pull: bool,
    #[command(flatten)]
    engine: EngineFlag,
}

impl SourceFlags {
    pub(super) fn oracle(&self) -> Oracle {
        let mut oracle = Oracle::new(&self.manifest, &self.sha256, &self.cwd);
        oracle.plan_key = self.plan_key.clone();
        oracle.base = self.base.clone();
        oracle.base_dir = self.base_dir.clone();
        oracle.options = Options { engine: self.engine.address(), pull: self.pull, ..Options::default() };
        oracle
    }
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> u8 {
    let started = Instant::now();
    let mut outcome = check(&flags, cancel).await;
    if let Some(path) = &flags.junit
        && let Err(error) = std::fs::write(path, junit::render(&Refusal::view(&outcome, started.elapsed())))
        && let Ok(tally) = &mut outcome
    {
        let cause = format!("The JUnit file {} cannot be written: {error}.", quoted_path(path));
        tally.observe(Event::Failed(Fault::launcher(cause, "Name a file in a folder that exists.")));
    }
    finish(&Refusal::view(&outcome, started.elapsed()), flags.schema_version)
}

/// For a command line that could not be used. It still gets a report, in the version that it asks for.
pub(super) fn refuse(words: &[String], fault: &Fault) -> u8 {
    let line = words.join("=");
    let version = (1..=3).find(|version| line.contains(&format!("=--schema-version={version}")));
    finish(&PublicView::refused(Protocol::JsonRpc, fault), version)
}

async fn check(flags: &Flags, cancel: &CancellationToken) -> Result<Tally, Refusal> {
    let mut oracle = flags.source.oracle();
    let plan = cancel.run_until_cancelled(oracle.plan()).await.ok_or_else(interrupted)??;
    let refusal = |fault| Refusal { protocol: plan.protocol, fault };
    let owner = flags.reveal.then(Owner::confirm).transpose().map_err(refusal)?;
    if plan.protocol == Protocol::HoldoutV1 && flags.schema_version.is_some_and(|version| version < 3) {
        let cause = "Report versions 1 and 2 cannot describe a run of a holdout-v1 plan.";
        return Err(refusal(Fault::launcher(cause, "Leave --schema-version out, or pass 3.")));
    }
    oracle.options.jobs = flags.jobs.map(usize::from);
    oracle.options.fail_fast = flags.fail_fast;
    oracle.options.keeps_hidden_output = owner.is_some();

    let progress = Progress::new(plan.cases().count());
    let tally = oracle.execute(plan, cancel, &|event| progress.observe(event)).await;
    drop(progress);
    if let Some(owner) = owner {
        console::say(&terminal::render_hidden(&owner.hidden_failures(&tally)));
    }
    Ok(tally)
}

fn finish(view: &PublicView, version: Option<u8>) -> u8 {
    let written = console::output(&json::render(view, version.unwrap_or(view.protocol.default_report_version())));
    console::show(view);
    written.map(|()| view.verdict.exit_code()).unwrap_or_else(|error| {
        console::say(&format!("error: the report could not be written to stdout: {error}\n"));
        FAILURE
    })
}
