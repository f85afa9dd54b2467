//! The list of subcommands, and the async runtime on which the chosen one runs.

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use super::signals::until_cancelled;
use super::{
    action, attest, check, console, doctor, explain, image, init, oracle, plan, protect, setup,
    shard, signals, verbose, verify,
};

/// Values are walked by recursion, on the blocking threads too, so those need a large stack.
const THREAD_STACK_BYTES: usize = 16 << 20;

/// A green check that a pull request's author cannot fake.
#[derive(Parser)]
#[command(
    name = "holdout",
    version,
    after_help = "To start, in a repository:
  holdout init
  holdout check
  holdout setup OWNER/REPO
docs/tutorial.md goes on from there."
)]
pub(super) struct Cli {
    #[command(subcommand)]
    command: Command,
    // A flag here may come before the subcommand, so `usage` must know to skip it. The display
    // order puts it after each subcommand's own options.
    /// Log a run's steps and public cases to stderr, until work on hidden cases begins
    #[arg(long, global = true, display_order = 900)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Write a starter plan and a workflow for a repository
    Init(init::Flags),
    /// Run the repository's plan on the work tree, as a pull request would have it run
    Check(check::Flags),
    /// Make the check a required one on GitHub, in a way that a pull request cannot get round
    Setup(setup::Flags),
    /// Run a pinned plan against a checkout
    Oracle(oracle::Flags),
    /// Run the base commit's own test suite on a checkout, in the same sandbox
    Verify(verify::Flags),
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
    /// Say whether a pull request could get round the check in a GitHub repository or in a whole
    /// organisation, or require the check there
    Protect(protect::Flags),
    /// Print a script that completes holdout's commands in a shell
    #[command(after_help = "Example:
  holdout completions bash > ~/.local/share/bash-completion/completions/holdout")]
    Completions { shell: Shell },
}

impl Cli {
    /// Gives the command of the action's post step, which no command line can name.
    pub(super) fn for_post_step() -> Self {
        Self {
            command: Command::AfterAction,
            verbose: false,
        }
    }

    /// Runs the chosen command to its end, and gives its exit code.
    pub(super) fn run(self) -> anyhow::Result<u8> {
        if self.verbose {
            verbose::turn_on()?;
        }
        // One thread serves all streams, because waking another costs more than a case does.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .thread_stack_size(THREAD_STACK_BYTES)
            .enable_all()
            .build()?;
        let code = runtime.block_on(dispatch(self.command));
        // A blocking thread may still be reading a checkout that nobody waits for.
        runtime.shutdown_background();
        code
    }
}

/// Starts `command`. One that has containers to remove gets the cancellation token, and ends by
/// itself. One that has none is dropped at a signal.
async fn dispatch(command: Command) -> anyhow::Result<u8> {
    let cancel = signals::listen()?;
    match command {
        Command::Init(flags) => until_cancelled(&cancel, init::run(flags)).await,
        Command::Check(flags) => Ok(check::run(flags, &cancel).await),
        Command::Setup(flags) => until_cancelled(&cancel, setup::run(flags)).await,
        Command::Oracle(flags) => Ok(oracle::run(flags, &cancel).await),
        Command::Verify(flags) => Ok(verify::run(flags, &cancel).await),
        Command::Shard(command) => Ok(shard::run(command, &cancel).await),
        Command::Explain(flags) => explain::run(flags, &cancel).await,
        Command::Attest(command) => attest::run(command),
        Command::Doctor(flags) => doctor::run(flags, &cancel).await,
        Command::Action => Ok(action::run(&cancel).await),
        Command::AfterAction => until_cancelled(&cancel, action::post_step()).await,
        Command::Image(command) => until_cancelled(&cancel, image::run(command)).await,
        Command::Plan(command) => plan::run(command, &cancel).await,
        Command::Protect(flags) => until_cancelled(&cancel, protect::run(flags)).await,
        Command::Completions { shell } => print_completions(shell),
    }
}

fn print_completions(shell: Shell) -> anyhow::Result<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "holdout", &mut script);
    console::output(String::from_utf8_lossy(&script).trim_end())?;
    Ok(0)
}
