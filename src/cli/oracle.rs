//! `holdout oracle`: runs a pinned plan against a checkout. It prints exactly one JSON report on
//! stdout, whatever happens. `holdout shard merge` goes through here too.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use holdout_core::changes::ApprovalDigest;
use holdout_core::plan::{Plan, Protocol};
use holdout_core::report::{Owner, terminal};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use tokio_util::sync::CancellationToken;

use super::attest::{Signing, SigningFlags};
use super::flags::SourceFlags;
use super::judge::JudgeFlags;
use super::progress::Progress;
use super::report::RunResult;
use super::signals::until_cancelled;
use super::{console, owner, report};
use crate::api::Oracle;
use crate::run::{
    CompletedRun, Destination, GivenApproval, Readers, Refusal, Shards, clear_outputs,
    offer_approval_here,
};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 VERIFIED, 1 ORACLE_RED, 2 CANNOT_VERIFY. The report is on stdout.

Example:
  holdout oracle --manifest ../plan.yaml --sha256 PIN --cwd . --base main"
)]
pub(super) struct Flags {
    #[command(flatten)]
    pub(super) source: SourceFlags,
    /// The report's version [default: 1 for node-json-rpc-v1 plans, 3 for holdout-v1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=3))]
    schema_version: Option<u8>,
    /// How many containers to use at once [default: from the engine's processors]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Trust the changed files that this digest, from an earlier report, names; may be repeated
    #[arg(long, value_name = "DIGEST")]
    approve: Vec<ApprovalDigest>,
    /// Also ask the generated cases that the tree with this digest was asked; may be repeated
    #[arg(long, value_name = "DIGEST", value_parser = tree_digest)]
    also_tree: Vec<Digest>,
    /// Stop at the first case that does not pass
    #[arg(long)]
    fail_fast: bool,
    /// Show failing hidden cases on stderr, for the plan's owner; refused inside GitHub Actions
    #[arg(long)]
    reveal: bool,
    /// The time for cutting failing generated cases down to counterexamples; 0 leaves them as they
    /// are [default: 20, or 60 for a service]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(..=3600))]
    shrink_secs: Option<u16>,
    /// Also write the public results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the run's evidence record, for holdout explain. In clear, it gives the hidden cases
    /// away
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// Seal the record to this age public key (age1…), and pad it; may be repeated
    #[arg(long, value_name = "KEY", requires = "evidence")]
    evidence_recipient: Vec<String>,
    /// The most that the record may take
    #[arg(
        long,
        value_name = "MIB",
        default_value_t = Destination::DEFAULT_LIMIT_MIB,
        value_parser = clap::value_parser!(u64).range(1..=65_536)
    )]
    pub(super) evidence_limit_mib: u64,
    #[command(flatten)]
    signing: SigningFlags,
    #[command(flatten)]
    judge: JudgeFlags,
}

impl Flags {
    /// Gives an oracle with every flag that affects how cases are asked, which is all that a
    /// shard's run needs.
    pub(super) fn oracle(&self) -> Oracle {
        let mut oracle = self.source.oracle();
        oracle.other_keys.extend(self.signing.key_text());
        oracle.options.jobs = self.jobs.map(usize::from);
        oracle.also_trees = self.also_tree.clone();
        oracle.options.approvals = self
            .approve
            .iter()
            .map(|&it| GivenApproval::from(it))
            .collect();
        oracle.options.fail_fast = self.fail_fast;
        oracle.options.keeps_hidden_output = self.reveal || self.evidence.is_some();
        oracle
    }
}

fn tree_digest(text: &str) -> Result<Digest, &'static str> {
    Digest::from_hex(&text.to_ascii_lowercase()).ok_or("a digest has 64 hexadecimal digits")
}

/// Runs the plan on the checkout, prints the report, and gives the exit code.
pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> u8 {
    run_and_report(flags, Ok(None), cancel).await
}

/// Does what [`run`] does, but takes the candidate's answers from the records of `shards`. An error
/// in `shards` is reported once the plan is read, because the plan chooses the report's version.
pub(super) async fn merge(
    flags: Flags,
    shards: Result<Shards, RunError>,
    cancel: &CancellationToken,
) -> u8 {
    run_and_report(flags, shards.map(Some), cancel).await
}

async fn run_and_report(
    flags: Flags,
    shards: Result<Option<Shards>, RunError>,
    cancel: &CancellationToken,
) -> u8 {
    let started = Instant::now();
    let (mut result, signing) = match execute(&flags, shards, cancel).await {
        Ok((run, signing)) => (Ok(run), signing),
        Err(refusal) => (Err(refusal), None),
    };
    let view_of = |result: &RunResult| Refusal::view(result, started.elapsed());

    // A failure to write either file changes the verdict. So the JUnit file comes before the
    // signature, and is written again if signing fails.
    report::write_junit(flags.junit.as_deref(), &mut result, view_of);
    if let Ok(run) = &mut result
        && let Some(signing) = &signing
        && let Err(error) = signing.signer.write(run, &signing.path)
    {
        run.tally.fail(error);
        report::write_junit(flags.junit.as_deref(), &mut result, view_of);
    }

    let mut view = view_of(&result);
    let checkout = &flags.source.checkout;
    offer_approval_here(
        &mut view,
        &flags.source.manifest,
        checkout.plan_key.as_deref(),
        &checkout.cwd,
    );
    let exit_code = report::print(&view, flags.schema_version);

    if let Some(Signing { path, .. }) = signing
        && path.exists()
    {
        if exit_code == view.verdict.exit_code() {
            console::say(&format!(
                "The signed verdict is in {}.\n",
                quoted_path(&path)
            ));
        } else {
            // A run that could not give its report must not leave a signed green.
            let _ = std::fs::remove_file(path);
        }
    }
    exit_code
}

/// Reads the plan, checks the flags against it, and runs it. Gives the run, and how to sign its
/// verdict if that is wanted.
async fn execute(
    flags: &Flags,
    shards: Result<Option<Shards>, RunError>,
    cancel: &CancellationToken,
) -> Result<(CompletedRun, Option<Signing>), Refusal> {
    let manifest = &flags.source.manifest;
    let outputs = [
        flags.evidence.as_deref(),
        flags.signing.attestation.as_deref(),
    ];
    clear_outputs(outputs, manifest)
        .map_err(|error| Refusal::of_name(&manifest.to_string_lossy(), error))?;
    let mut oracle = flags.oracle();
    let plan = until_cancelled(cancel, oracle.plan()).await?;

    let refusal = |error| Refusal {
        protocol: plan.protocol,
        error,
    };
    let owner = owner_to_reveal_to(flags).map_err(refusal)?;
    check_report_version(flags, &plan).map_err(refusal)?;
    oracle.options.shards = shards.map_err(refusal)?;
    let signing = flags
        .signing
        .prepare(&flags.source.checkout.cwd)
        .map_err(refusal)?;
    oracle.options.evidence = evidence_destination(flags, &plan).map_err(refusal)?;
    oracle.options.compares_with_head = signing.is_some();
    oracle.options.judge = flags.judge.choice();
    oracle.options.is_private = owner.is_some();
    oracle.options.shrink_time = flags
        .shrink_secs
        .map(|seconds| Duration::from_secs(seconds.into()));

    let progress = Progress::new(plan.case_count());
    let run = oracle
        .execute(plan, cancel, &|event| progress.observe(event))
        .await;
    drop(progress);
    if let Some(owner) = owner {
        console::say(&terminal::render_blocks(&owner.hidden_logs(&run.tally)));
        let failures = owner.hidden_failures(&run.tally);
        console::say(&terminal::render_hidden(&failures, |_| None));
        console::say(&terminal::render_blocks(&owner.judges_words(&run.tally)));
    }
    Ok((run, signing))
}

/// Gives the permission to show hidden cases, if `--reveal` asks for it.
fn owner_to_reveal_to(flags: &Flags) -> Result<Option<Owner>, RunError> {
    if !flags.reveal {
        return Ok(None);
    }
    owner::confirm("--reveal").map(Some)
}

fn check_report_version(flags: &Flags, plan: &Plan) -> Result<(), RunError> {
    let is_old_version = flags.schema_version.is_some_and(|version| version < 3);
    if plan.protocol == Protocol::HoldoutV1 && is_old_version {
        return Err(RunError::launcher(
            "Report versions 1 and 2 cannot describe a run of a holdout-v1 plan.",
            "Leave --schema-version out, or pass 3.",
        ));
    }
    Ok(())
}

/// Gives the checked destination of the evidence record, if `--evidence` asks for one.
fn evidence_destination(flags: &Flags, plan: &Plan) -> Result<Option<Destination>, RunError> {
    let Some(path) = &flags.evidence else {
        return Ok(None);
    };
    let destination = Destination {
        path: path.clone(),
        readers: Readers::Recipients(flags.evidence_recipient.clone()),
        limit_mib: flags.evidence_limit_mib,
    };
    destination.check(plan, &flags.source.checkout.cwd)?;
    Ok(Some(destination))
}
