//! The start and the end of the process. A usage error, a failed command and a panic all end here,
//! as a message and an exit code.

use std::io;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};
use std::process::ExitCode;

use clap::Parser;
use holdout_protocol::error::RunError;

use super::commands::Cli;
use super::console;
use super::exit_code::FAILURE;
use super::usage::CommandLine;

/// Runs the `holdout` command.
pub fn main() -> ExitCode {
    std::panic::set_hook(Box::new(say_where_it_panicked));
    let command_line = CommandLine::of_process();
    let parsed = if is_post_step(&command_line) {
        Ok(Cli::for_post_step())
    } else {
        Cli::try_parse()
    };
    let code = match parsed {
        Ok(cli) => run(cli, &command_line),
        Err(error) => command_line.handle_usage_error(&error),
    };
    ExitCode::from(code)
}

/// Prints only the place of a panic, because its message could hold a hidden value.
fn say_where_it_panicked(panic: &PanicHookInfo<'_>) {
    let place = panic
        .location()
        .map(ToString::to_string)
        .unwrap_or_default();
    console::say(&format!("holdout panicked at {place}.\n"));
}

/// Tells whether this is the action's post step, which the runner starts with no arguments.
fn is_post_step(command_line: &CommandLine) -> bool {
    let is_set = |name| std::env::var_os(name).is_some();
    // act leaves out an input that has no value, as `manifest` under `mode: rerun`.
    let has_inputs = is_set("INPUT_MANIFEST") || is_set("INPUT_MODE");
    command_line.has_no_arguments() && is_set("GITHUB_ACTIONS") && has_inputs
}

/// Runs the command, and gives its exit code, also after an error or a panic.
fn run(cli: Cli, command_line: &CommandLine) -> u8 {
    let error = match catch_unwind(AssertUnwindSafe(|| cli.run())) {
        Ok(Ok(code)) => return code,
        Ok(Err(error)) => error,
        Err(_) => RunError::bug("it panicked").into(),
    };
    let message = format!("{error:#}");
    if let Some(command) = command_line.verdict_command() {
        return command_line.refuse(command, &RunError::bug(&message));
    }
    // A reader that has had enough, such as `head`, needs no message.
    if !is_broken_pipe(&error) {
        console::say_error(&message);
    }
    FAILURE
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
