//! `holdout shard`: one plan over several machines.

use std::path::PathBuf;

use holdout_core::cases::ShardIndex;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{one_line, quoted_path};
use tokio_util::sync::CancellationToken;

use super::console::Progress;
use super::{FAILURE, console, oracle};
use crate::run::{Destination, Readers, Shards, clear_outputs, interrupted};
use crate::seal::ShardKey;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run a fixed share of the cases, and write a sealed record. It gives no verdict
    #[command(
        after_help = "Exit codes: 0 the record is written, however the cases ended; 2 it is not, or it holds a fault.
Give it the merge's flags. It writes only --out, but keeps hidden output only with --reveal or --evidence.

Example:
  HOLDOUT_SHARD_KEY=… holdout shard run 1/4 --out ../1.shard --run-id 17 --manifest ../plan.yaml --sha256 PIN"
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
  HOLDOUT_SHARD_KEY=… holdout shard merge ../*.shard --run-id 17 --manifest ../plan.yaml --sha256 PIN")]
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
        ShardKey::new(
            &variable("HOLDOUT_SHARD_KEY"),
            &self
                .run_id
                .clone()
                .unwrap_or_else(|| variable("GITHUB_RUN_ID")),
        )
    }
}

pub(super) async fn run(command: Command, cancel: &CancellationToken) -> u8 {
    match command {
        Command::Merge { files, flags } => {
            let shards = flags.key().map(|key| Some(Shards { files, key }));
            oracle::run(flags.oracle, shards, cancel).await
        }
        Command::Run { share, out, flags } => {
            let (words, exit) = match run_share(share, out.clone(), &flags, cancel).await {
                Ok(()) => (
                    format!(
                        "The record of shard {share} is in {}. Only the merge has a verdict.",
                        quoted_path(&out)
                    ),
                    0,
                ),
                Err(error) => (format!("error: {}", one_line(&error.to_string())), FAILURE),
            };
            console::say(&(words + "\n"));
            exit
        }
    }
}

async fn run_share(
    share: ShardIndex,
    path: PathBuf,
    flags: &Flags,
    cancel: &CancellationToken,
) -> Result<(), RunError> {
    let (mut oracle, source) = (flags.oracle.oracle(), &flags.oracle.source);
    clear_outputs([Some(&path), None], &source.manifest)?;
    let record = Destination {
        path,
        readers: Readers::Merge(share, flags.key()?),
        limit_mib: flags.oracle.evidence_limit_mib,
    };
    let plan = cancel
        .run_until_cancelled(oracle.plan())
        .await
        .ok_or_else(interrupted)?
        .map_err(|refusal| refusal.error)?;
    record.check(&plan, &source.checkout.cwd)?;
    oracle.options.evidence = Some(record);
    let progress = Progress::new(
        holdout_core::cases::all(&plan)
            .filter(|&id| share.owns(id))
            .count(),
    );
    oracle
        .execute(plan, cancel, &|event| progress.observe(event))
        .await
        .trouble()
        .map_or(Ok(()), Err)
}
