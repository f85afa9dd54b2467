//! `holdout verify`: runs the base commit's own test suite on a checkout. It prints exactly one
//! JSON report on stdout, whatever happens.

use std::path::PathBuf;
use std::time::Instant;

use holdout_core::plan::Mode;
use tokio_util::sync::CancellationToken;

use super::flags::SourceFlags;
use super::progress::Progress;
use super::report;
use super::report::RunResult;
use super::signals::until_cancelled;
use crate::run::Refusal;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 SUITE_PASSED, 1 SUITE_FAILED, 2 CANNOT_VERIFY. The report is on \
        stdout.
Code under test can make a suite exit 0, so this result is never signed.

Example:
  holdout verify --manifest ../plan.yaml --sha256 PIN --cwd . --base main"
)]
pub(super) struct Flags {
    #[command(flatten)]
    source: SourceFlags,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> u8 {
    let started = Instant::now();
    let mut result = run_suite(&flags, cancel).await;
    let view_of = |result: &RunResult| Refusal::view(result, started.elapsed()).without_cases();
    report::write_junit(flags.junit.as_deref(), &mut result, view_of);
    report::print(&view_of(&result), None)
}

async fn run_suite(flags: &Flags, cancel: &CancellationToken) -> RunResult {
    let mut oracle = flags.source.oracle();
    oracle.options.mode = Mode::Suite;
    let plan = until_cancelled(cancel, oracle.plan()).await?;
    let progress = Progress::new(0);
    let run = oracle
        .execute(plan, cancel, &|event| progress.observe(event))
        .await;
    Ok(run)
}
