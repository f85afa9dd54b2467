//! `holdout oracle` and `holdout verify`: exactly one JSON report on stdout, whatever happens.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use holdout_core::plan::{Mode, Protocol};
use holdout_core::report::{PublicView, json, junit, terminal};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use tokio_util::sync::CancellationToken;

use super::attest::SigningFlags;
use super::console::Progress;
use super::flags::SourceFlags;
use super::judge::JudgeFlags;
use super::{FAILURE, console};
use crate::api::Oracle;
use crate::attest::Signer;
use crate::run::{
    CompletedRun, Destination, Readers, Refusal, Shards, clear_outputs, interrupted,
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
    /// Stop at the first case that does not pass
    #[arg(long)]
    fail_fast: bool,
    /// Show failing hidden cases on stderr, for the plan's owner; refused inside GitHub Actions
    #[arg(long)]
    reveal: bool,
    /// The time for cutting failing generated cases down to counterexamples; 0 leaves them as they are [default: 20]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(..=3600))]
    shrink_secs: Option<u16>,
    /// Also write the public results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the run's evidence record, for holdout explain. In clear, it gives the hidden cases away
    #[arg(long, value_name = "FILE")]
    evidence: Option<PathBuf>,
    /// Seal the record to this age public key (age1…), and pad it; may be repeated
    #[arg(long, value_name = "KEY", requires = "evidence")]
    evidence_recipient: Vec<String>,
    /// The most that the record may take
    #[arg(long, value_name = "MIB", default_value_t = Destination::DEFAULT_LIMIT_MIB, value_parser = clap::value_parser!(u64).range(1..=65_536))]
    pub(super) evidence_limit_mib: u64,
    #[command(flatten)]
    signing: SigningFlags,
    #[command(flatten)]
    judge: JudgeFlags,
}

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 SUITE_PASSED, 1 SUITE_FAILED, 2 CANNOT_VERIFY. The report is on stdout.
Code under test can make a suite exit 0, so this result is never signed.

Example:
  holdout verify --manifest ../plan.yaml --sha256 PIN --cwd . --base main"
)]
pub(super) struct VerifyFlags {
    #[command(flatten)]
    source: SourceFlags,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Flags {
    /// With all that bears on how cases are asked.
    pub(super) fn oracle(&self) -> Oracle {
        let mut oracle = self.source.oracle();
        oracle.other_keys.extend(self.signing.key_text());
        oracle.options.jobs = self.jobs.map(usize::from);
        oracle.options.fail_fast = self.fail_fast;
        oracle.options.keeps_hidden_output = self.reveal || self.evidence.is_some();
        oracle
    }
}

/// With `shards`, it is their merge.
pub(super) async fn run(
    flags: Flags,
    shards: Result<Option<Shards>, RunError>,
    cancel: &CancellationToken,
) -> u8 {
    let started = Instant::now();
    let (mut outcome, signer) = match check(&flags, shards, cancel).await {
        Ok((run, signer)) => (Ok(run), signer),
        Err(refusal) => (Err(refusal), None),
    };
    let view = |outcome: &_| Refusal::view(outcome, started.elapsed());
    write_junit(flags.junit.as_deref(), &mut outcome, view);
    if let (Ok(run), Some((signer, path))) = (&mut outcome, &signer)
        && let Err(error) = signer.write(run, path)
    {
        run.tally.fail(error);
        write_junit(flags.junit.as_deref(), &mut outcome, view);
    }
    let mut view = view(&outcome);
    let checkout = &flags.source.checkout;
    offer_approval_here(
        &mut view,
        &flags.source.manifest,
        checkout.plan_key.as_deref(),
        &checkout.cwd,
    );
    let exit = finish(&view, flags.schema_version);
    match signer.map(|(_, path)| path).filter(|path| path.exists()) {
        // A run that could not give its report must not leave a signed green.
        Some(path) if exit != view.verdict.exit_code() => drop(std::fs::remove_file(path)),
        Some(path) => console::say(&format!(
            "The signed verdict is in {}.\n",
            quoted_path(&path)
        )),
        None => {}
    }
    exit
}

pub(super) async fn verify(flags: VerifyFlags, cancel: &CancellationToken) -> u8 {
    let (started, mut oracle) = (Instant::now(), flags.source.oracle());
    oracle.options.mode = Mode::Suite;
    let mut outcome = async {
        let plan = cancel
            .run_until_cancelled(oracle.plan())
            .await
            .ok_or_else(interrupted)??;
        let progress = Progress::new(0);
        Ok(oracle
            .execute(plan, cancel, &|event| progress.observe(event))
            .await)
    }
    .await;
    let view = |outcome: &_| Refusal::view(outcome, started.elapsed()).without_cases();
    write_junit(flags.junit.as_deref(), &mut outcome, view);
    finish(&view(&outcome), None)
}

type RunResult = Result<CompletedRun, Refusal>;

fn write_junit(
    path: Option<&Path>,
    outcome: &mut RunResult,
    view: impl Fn(&RunResult) -> PublicView,
) {
    if let Some(path) = path
        && let Err(error) = std::fs::write(path, junit::render(&view(outcome)))
        && let Ok(run) = outcome
    {
        let cause = format!(
            "The JUnit file {} cannot be written: {error}.",
            quoted_path(path)
        );
        run.tally.fail(RunError::launcher(
            cause,
            "Name a file in a folder that exists.",
        ));
    }
}

/// For a command line that could not be used. It still gets a report, in the version that it asks for.
pub(super) fn refuse(words: &[String], error: &RunError) -> u8 {
    let line = words.join("=");
    let version = (1..=3).find(|version| line.contains(&format!("=--schema-version={version}")));
    let view = PublicView::refused(Protocol::JsonRpc, error);
    match words.get(1).map(String::as_str) {
        Some("verify") => finish(&view.without_cases(), None),
        Some("explain") => finish(&view, Some(3)),
        _ => finish(&view, version),
    }
}

async fn check(
    flags: &Flags,
    shards: Result<Option<Shards>, RunError>,
    cancel: &CancellationToken,
) -> Result<(CompletedRun, Option<(Signer, PathBuf)>), Refusal> {
    let outputs = [
        flags.evidence.as_deref(),
        flags.signing.attestation.as_deref(),
    ];
    clear_outputs(outputs, &flags.source.manifest)
        .map_err(|error| Refusal::of_name(&flags.source.manifest.to_string_lossy(), error))?;
    let mut oracle = flags.oracle();
    let plan = cancel
        .run_until_cancelled(oracle.plan())
        .await
        .ok_or_else(interrupted)??;
    let refusal = |error| Refusal {
        protocol: plan.protocol,
        error,
    };
    let owner = flags
        .reveal
        .then(|| super::owner::confirm("--reveal"))
        .transpose()
        .map_err(refusal)?;
    if plan.protocol == Protocol::HoldoutV1
        && flags.schema_version.is_some_and(|version| version < 3)
    {
        let cause = "Report versions 1 and 2 cannot describe a run of a holdout-v1 plan.";
        return Err(refusal(RunError::launcher(
            cause,
            "Leave --schema-version out, or pass 3.",
        )));
    }
    oracle.options.shards = shards.map_err(refusal)?;
    let signer = flags
        .signing
        .signer(&flags.source.checkout.cwd)
        .map_err(refusal)?;
    let evidence = flags.evidence.clone().map(|path| Destination {
        path,
        readers: Readers::Recipients(flags.evidence_recipient.clone()),
        limit_mib: flags.evidence_limit_mib,
    });
    evidence
        .as_ref()
        .map_or(Ok(()), |evidence| {
            evidence.check(&plan, &flags.source.checkout.cwd)
        })
        .map_err(refusal)?;
    oracle.options.compares_with_head = signer.is_some();
    oracle.options.evidence = evidence;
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
        console::say(&terminal::render_hidden(
            &owner.hidden_failures(&run.tally),
            |_| None,
        ));
        console::say(&terminal::render_blocks(&owner.judges_words(&run.tally)));
    }
    Ok((run, signer))
}

pub(super) fn finish(view: &PublicView, version: Option<u8>) -> u8 {
    let written = console::output(&json::render(
        view,
        version.unwrap_or(view.protocol.default_report_version()),
    ));
    console::show(view);
    written
        .map(|()| view.verdict.exit_code())
        .unwrap_or_else(|error| {
            console::say(&format!(
                "error: the report could not be written to stdout: {error}\n"
            ));
            FAILURE
        })
}
