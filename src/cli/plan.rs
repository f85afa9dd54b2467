//! `holdout plan`: the list of subcommands that make a plan and keep it up to date.

use std::path::{Path, PathBuf};

use holdout_sandbox::snapshot::Tree;
use tokio_util::sync::CancellationToken;

use super::owner::OwnerFlags;
use super::{approve, calibrate, console, import, plan_check, record, sample, seal, update};
use crate::authoring::init::SCHEMA;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Turn the calls, runs or requests that a checkout's own tests make into cases, and print the
    /// plan's pin
    Record(record::Flags),
    /// Turn tables, Hurl or HAR files, or a node-json-rpc-v1 plan into cases, and print the plan's
    /// pin
    Import(import::Flags),
    /// List every problem of a plan; needs no engine
    Check(plan_check::Flags),
    /// Print a plan's pin, and put it into workflows
    Pin(plan_check::PinFlags),
    /// Show the expectations that new code would change, and rewrite those that you accept
    Update(update::Flags),
    /// Print the JSON Schema of plans, for editors
    Schema,
    /// Encrypt a plan into a standard age file that may be committed anywhere, and print its pin
    Seal(seal::Flags),
    /// Accept a commit's answers in groups that are compared with a reference, and print the new
    /// pin
    Approve(approve::Flags),
    /// Measure a plan against trusted code, controls and mutants
    Calibrate(calibrate::Flags),
    /// Print the generated cases that a checkout would meet, one to a line
    Sample(OwnerFlags),
    /// Print the digest that pins a folder as a reference
    Digest {
        /// The folder
        folder: PathBuf,
    },
}

pub(super) async fn run(command: Command, cancel: &CancellationToken) -> anyhow::Result<u8> {
    match command {
        Command::Record(flags) => record::run(flags, cancel).await,
        Command::Import(flags) => import::run(&flags),
        Command::Check(flags) => plan_check::run(&flags),
        Command::Pin(flags) => plan_check::pin(&flags),
        Command::Update(flags) => update::run(flags, cancel).await,
        Command::Schema => print_schema(),
        Command::Seal(flags) => seal::run(flags),
        Command::Approve(flags) => approve::run(&flags),
        Command::Calibrate(flags) => calibrate::run(flags, cancel).await,
        Command::Sample(flags) => sample::run(flags, cancel).await,
        Command::Digest { folder } => print_digest(&folder),
    }
}

fn print_schema() -> anyhow::Result<u8> {
    console::output(SCHEMA.trim_end())?;
    Ok(0)
}

fn print_digest(folder: &Path) -> anyhow::Result<u8> {
    let digest = Tree::of_folder(folder)?.digest();
    console::output(&digest.to_string())?;
    Ok(0)
}
