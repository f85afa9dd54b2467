//! The command line: read flags, call the library, choose the exit code.

mod action;
mod console;
mod image;
mod oracle;
mod plan;
mod protect;
mod signals;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tokio_util::sync::CancellationToken;

use crate::fault::Fault;
use crate::sandbox::EngineAddress;
use crate::text::one_line;

/// The exit code of everything that is neither a pass nor a wrong answer.
const FAILURE: u8 = 2;

/// A green check that a pull request's author cannot fake.
#[derive(Parser)]
#[command(name = "holdout", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a pinned plan against a checkout
    Oracle(oracle::Flags),
    /// Run as a GitHub Action, with inputs from the environment
    Action,
    /// Get an image, and print its pinned reference
    #[command(subcommand)]
    Image(image::Command),
    /// Make and keep plans
    #[command(subcommand)]
    Plan(plan::Command),
    /// Say whether a pull request could get round the check in a GitHub repository, or require the check there
    Protect(protect::Flags),
}

#[derive(clap::Args)]
struct EngineFlag {
    /// The Docker engine, as unix:///PATH or tcp://HOST:PORT [default: $HOLDOUT_ENGINE, or the standard socket]
    #[arg(long, value_name = "URL")]
    engine: Option<String>,
}

impl EngineFlag {
    fn address(&self) -> EngineAddress {
        EngineAddress(
            self.engine.clone().or_else(|| std::env::var("HOLDOUT_ENGINE").ok()).filter(|url| !url.is_empty()),
        )
    }
}

/// Runs the `holdout` command.
pub fn main() -> ExitCode {
    // A panic's message could hold a value, so only its place is printed.
    std::panic::set_hook(Box::new(|panic| {
        console::say(&format!(
            "holdout panicked at {}.\n",
            panic.location().map(ToString::to_string).unwrap_or_default()
        ));
    }));
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let outcome = match Cli::try_parse() {
        Ok(cli) => catch_unwind(AssertUnwindSafe(|| run(cli.command)))
            .unwrap_or_else(|_| Err(Fault::bug("it panicked").into())),
        Err(error) => return usage(&error, &words).into(),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if is_oracle(&words) {
            return oracle::refuse(&words, &Fault::bug(&format!("{error:#}")));
        }
        console::say(&format!("error: {}\n", one_line(&format!("{error:#}"))));
        FAILURE
    }))
}

fn run(command: Command) -> anyhow::Result<u8> {
    // Values are walked by recursion, on these threads too.
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(16 << 20).enable_all().build()?;
    let code = runtime.block_on(async {
        let cancel = signals::listen()?;
        match command {
            Command::Oracle(flags) => Ok(oracle::run(flags, &cancel).await),
            Command::Action => Ok(action::run(&cancel).await),
            Command::Image(command) => until_cancelled(&cancel, image::run(command)).await,
            Command::Plan(command) => plan::run(command),
            Command::Protect(flags) => until_cancelled(&cancel, protect::run(flags)).await,
        }
    });
    // A thread may still be reading a checkout that nobody waits for.
    runtime.shutdown_background();
    code
}

async fn until_cancelled(
    cancel: &CancellationToken,
    command: impl Future<Output = anyhow::Result<u8>>,
) -> anyhow::Result<u8> {
    cancel.run_until_cancelled(command).await.ok_or_else(crate::oracle::interrupted)?
}

fn usage(error: &clap::Error, words: &[String]) -> u8 {
    // Exit 0 from `oracle` means VERIFIED, so a stray --help among real flags must not give it.
    if is_oracle(words) && (error.use_stderr() || words.len() > 3) {
        console::say(&error.to_string());
        let fault = Fault::launcher("The command line does not describe a run.", "See holdout oracle --help.");
        return oracle::refuse(words, &fault);
    }
    let _ = error.print();
    if error.use_stderr() { FAILURE } else { 0 }
}

fn is_oracle(words: &[String]) -> bool {
    words.get(1).is_some_and(|word| word == "oracle")
}
