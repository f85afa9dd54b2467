//! `holdout shard`: runs one plan over several machines, and merges their records into one verdict.

use std::path::{Path, PathBuf};

use holdout_core::cases;
use holdout_core::cases::ShardIndex;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use tokio_util::sync::CancellationToken;

use super::exit_code::FAILURE;
use super::progress::Progress;
use super::signals::until_cancelled;
use super::{console, oracle};
use crate::run::{Destination, Readers, Shards, clear_outputs};
use crate::seal::ShardKey;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run a fixed share of the cases, and write a sealed record. It gives no verdict
    #[command(
        after_help = "Exit codes: 0 the record is written, however the cases ended; 2 it is not, \
            or it holds a fault.
Give it the merge's flags. It writes only --out, but keeps hidden output only with --reveal or \
            --evidence.

Example:
  HOLDOUT_SHARD_KEY=… holdout shard run 1/4 --out ../1.shard --run-id 17 --manifest ../plan.yaml \
            --sha256 PIN"
    )]
    Run {
        /// This share, and how many there are
        #[arg(value_name = "K/N")]
        share: ShardIndex,
        /// Where to write the record, outside the checkout
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        #[command(flatten)]
        flags: Flags,
    },
    /// Give the one verdict from the records of all shards
    #[command(after_help = "Exit codes and report: as for holdout oracle.

Example:
  HOLDOUT_SHARD_KEY=… holdout shard merge ../*.shard --run-id 17 --manifest ../plan.yaml --sha256 \
        PIN")]
    Merge {
        /// The files that holdout shard run wrote
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        flags: Flags,
    },
}

#[derive(clap::Args)]
#[group(id = "sharded")]
pub(super) struct Flags {
    /// The same for a run's shards and its merge, and new for each run [default: $GITHUB_RUN_ID]
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    #[command(flatten)]
    oracle: oracle::Flags,
}

impl Flags {
    fn key(&self) -> Result<ShardKey, RunError> {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let secret = variable("HOLDOUT_SHARD_KEY");
        let run_id = self
            .run_id
            .clone()
            .unwrap_or_else(|| variable("GITHUB_RUN_ID"));
        ShardKey::new(&secret, &run_id)
    }
}

pub(super) async fn run(command: Command, cancel: &CancellationToken) -> u8 {
    match command {
        Command::Merge { files, flags } => {
            let shards = flags.key().map(|key| Shards { files, key });
            oracle::merge(flags.oracle, shards, cancel).await
        }
        Command::Run { share, out, flags } => {
            if let Err(error) = run_share(share, &out, &flags, cancel).await {
                console::say_error(&error.to_string());
                return FAILURE;
            }
            console::say(&format!(
                "The record of shard {share} is in {}. Only the merge has a verdict.\n",
                quoted_path(&out)
            ));
            0
        }
    }
}

/// Runs the cases of `share`, and writes their sealed record to `out`. Wrong answers are no error
/// here, so that the result shows nothing of how the cases ended.
async fn run_share(
    share: ShardIndex,
    out: &Path,
    flags: &Flags,
    cancel: &CancellationToken,
) -> Result<(), RunError> {
    let mut oracle = flags.oracle.oracle();
    let source = &flags.oracle.source;
    clear_outputs([Some(out), None], &source.manifest)?;
    let destination = Destination {
        path: out.to_owned(),
        readers: Readers::Merge(share, flags.key()?),
        limit_mib: flags.oracle.evidence_limit_mib,
    };
    let plan = until_cancelled(cancel, oracle.plan())
        .await
        .map_err(|refusal| refusal.error)?;
    destination.check(&plan, &source.checkout.cwd)?;
    oracle.options.evidence = Some(destination);

    let case_count = cases::all(&plan).filter(|&id| share.owns(id)).count();
    let progress = Progress::new(case_count);
    let run = oracle
        .execute(plan, cancel, &|event| progress.observe(event))
        .await;
    match run.shard_error() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}
