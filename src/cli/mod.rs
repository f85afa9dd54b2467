//! The command line: read flags, call the library, choose the exit code.

mod action;
mod approve;
mod attest;
mod calibrate;
mod check;
mod console;
mod doctor;
mod explain;
mod flags;
mod image;
mod import;
mod init;
mod judge;
mod oracle;
mod owner;
mod plan;
mod protect;
mod record;
mod sample;
mod seal;
mod shard;
mod signals;
mod update;
mod writing;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use holdout_protocol::error::RunError;
use holdout_protocol::text::one_line;
use tokio_util::sync::CancellationToken;

/// The exit code of everything that is neither a pass nor a wrong answer.
const FAILURE: u8 = 2;

/// A green check that a pull request's author cannot fake.
#[derive(Parser)]
#[command(
    name = "holdout",
    version,
    after_help = "To start, in a repository:
  holdout init
docs/tutorial.md goes on from there."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a starter plan and a workflow for a Node or Python repository
    Init(init::Flags),
    /// Run a pinned plan against a checkout
    Oracle(oracle::Flags),
    /// Run the base commit's own test suite on a checkout, in the same sandbox
    Verify(oracle::VerifyFlags),
    /// Run one plan over several machines
    #[command(subcommand)]
    Shard(shard::Command),
    /// Decide again from an evidence record, with no engine, and show the plan's owner what failed
    Explain(explain::Flags),
    /// Make keys for signed verdicts, and check those
    #[command(subcommand)]
    Attest(attest::Command),
    /// Prove this machine's sandbox, and remove what killed runs left
    Doctor(doctor::Flags),
    /// Run as a GitHub Action, with inputs from the environment
    Action,
    #[command(skip)]
    AfterAction,
    /// Get an image, and print its pinned reference
    #[command(subcommand)]
    Image(image::Command),
    /// Make and keep plans
    #[command(subcommand)]
    Plan(plan::Command),
    /// Say whether a pull request could get round the check in a GitHub repository, or require the check there
    Protect(protect::Flags),
    /// Print a script that completes holdout's commands in a shell
    #[command(
        after_help = "Example:\n  holdout completions bash > ~/.local/share/bash-completion/completions/holdout"
    )]
    Completions { shell: clap_complete::Shell },
}

/// Runs the `holdout` command.
pub fn main() -> ExitCode {
    // A panic's message could hold a value, so only its place is printed.
    std::panic::set_hook(Box::new(|panic| {
        console::say(&format!(
            "holdout panicked at {}.\n",
            panic
                .location()
                .map(ToString::to_string)
                .unwrap_or_default()
        ));
    }));
    let words: Vec<_> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    // The runner starts the action's post step with no arguments.
    let is_post_step = words.len() == 1
        && ["GITHUB_ACTIONS", "INPUT_MANIFEST"]
            .iter()
            .all(|name| std::env::var_os(name).is_some());
    let outcome = match if is_post_step {
        Ok(Cli {
            command: Command::AfterAction,
        })
    } else {
        Cli::try_parse()
    } {
        Ok(cli) => catch_unwind(AssertUnwindSafe(|| run(cli.command)))
            .unwrap_or_else(|_| Err(RunError::bug("it panicked").into())),
        Err(error) => return usage(&error, &words).into(),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        if verdict_command(&words).is_some() {
            return oracle::refuse(&words, &RunError::bug(&format!("{error:#}")));
        }
        // A reader that has had enough, such as `head`, needs no message.
        if error
            .downcast_ref::<std::io::Error>()
            .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
        {
            return FAILURE;
        }
        console::say(&format!("error: {}\n", one_line(&format!("{error:#}"))));
        FAILURE
    }))
}

fn run(command: Command) -> anyhow::Result<u8> {
    // One thread serves all streams, as waking another costs more than a case does. Values are walked by recursion, on
    // the blocking threads too.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_stack_size(16 << 20)
        .enable_all()
        .build()?;
    let code = runtime.block_on(async {
        let cancel = signals::listen()?;
        match command {
            Command::Oracle(flags) => Ok(oracle::run(flags, Ok(None), &cancel).await),
            Command::Shard(command) => Ok(shard::run(command, &cancel).await),
            Command::Action => Ok(action::run(&cancel).await),
            Command::AfterAction => until_cancelled(&cancel, action::after()).await,
            Command::Verify(flags) => Ok(oracle::verify(flags, &cancel).await),
            Command::Explain(flags) => explain::run(flags, &cancel).await,
            Command::Init(flags) => until_cancelled(&cancel, init::run(flags)).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(
                    shell,
                    &mut <Cli as clap::CommandFactory>::command(),
                    "holdout",
                    &mut script,
                );
                Ok(console::output(String::from_utf8_lossy(&script).trim_end()).map(|()| 0)?)
            }
            Command::Attest(command) => attest::run(command),
            Command::Doctor(flags) => doctor::run(flags, &cancel).await,
            Command::Image(command) => until_cancelled(&cancel, image::run(command)).await,
            Command::Plan(command) => plan::run(command, &cancel).await,
            Command::Protect(flags) => until_cancelled(&cancel, protect::run(flags)).await,
        }
    });
    // A thread may still be reading a checkout that nobody waits for.
    runtime.shutdown_background();
    code
}

async fn until_cancelled<T>(
    cancel: &CancellationToken,
    command: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    cancel
        .run_until_cancelled(command)
        .await
        .ok_or_else(crate::run::interrupted)?
}

fn usage(error: &clap::Error, words: &[String]) -> u8 {
    // Exit 0 from `oracle` means VERIFIED, so a stray --help among real flags must not give it.
    if let Some(command) = verdict_command(words)
        .filter(|command| error.use_stderr() || words.len() > command.len() + 2)
    {
        console::say(&error.to_string());
        let refusal = RunError::launcher(
            "The command line does not describe a run.",
            format!("See holdout {} --help.", command.join(" ")),
        );
        return oracle::refuse(words, &refusal);
    }
    let _ = error.print();
    let could_pass_for_valid = words.len() > 4 && words[1..3] == ["attest", "verify"];
    if error.use_stderr() || could_pass_for_valid {
        FAILURE
    } else {
        0
    }
}

/// The subcommand's words, if its exit code is a verdict.
fn verdict_command(words: &[String]) -> Option<&'static [&'static str]> {
    let commands: [&[&str]; 4] = [&["oracle"], &["verify"], &["explain"], &["shard", "merge"]];
    commands.into_iter().find(|command| {
        words
            .get(1..=command.len())
            .is_some_and(|given| given == *command)
    })
}
