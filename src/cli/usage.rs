//! What can be told from the raw words of a command line, without parsing it.
//!
//! Scripts take the exit code of some commands for a verdict, and read a report from their stdout.
//! Such a command must print a report and exit 2 when its flags are wrong. Clap gives no parsed
//! command then, so this file recognises it from its words.

use holdout_core::plan::Protocol;
use holdout_core::report::PublicView;
use holdout_protocol::error::RunError;

use super::exit_code::FAILURE;
use super::{console, report};

/// The words that started the process, beginning with the program's name.
pub(super) struct CommandLine {
    words: Vec<String>,
}

/// A command whose exit code is a verdict, and which always prints a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum VerdictCommand {
    Oracle,
    Verify,
    Explain,
    ShardMerge,
}

impl VerdictCommand {
    const ALL: [Self; 4] = [Self::Oracle, Self::Verify, Self::Explain, Self::ShardMerge];

    fn words(self) -> &'static [&'static str] {
        match self {
            Self::Oracle => &["oracle"],
            Self::Verify => &["verify"],
            Self::Explain => &["explain"],
            Self::ShardMerge => &["shard", "merge"],
        }
    }
}

impl CommandLine {
    pub(super) fn of_process() -> Self {
        let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        Self {
            words: words.collect(),
        }
    }

    pub(super) fn has_no_arguments(&self) -> bool {
        self.words.len() == 1
    }

    pub(super) fn verdict_command(&self) -> Option<VerdictCommand> {
        VerdictCommand::ALL
            .into_iter()
            .find(|command| self.names(command.words()))
    }

    /// Prints what clap has to say, and gives the exit code. Clap treats `--help` as an error too.
    ///
    /// Exit 0 from `oracle`, `check` or `attest verify` means VERIFIED, so a stray `--help` among real flags
    /// must not give it.
    pub(super) fn handle_usage_error(&self, error: &clap::Error) -> u8 {
        let is_mistake = error.use_stderr();
        if let Some(command) = self.verdict_command()
            && (is_mistake || self.has_several_arguments(command.words()))
        {
            console::say(&error.to_string());
            let refusal = RunError::launcher(
                "The command line does not describe a run.",
                format!("See holdout {} --help.", command.words().join(" ")),
            );
            return self.refuse(command, &refusal);
        }
        let _ = error.print();
        let could_pass_for_valid = [&["attest", "verify"][..], &["check"]]
            .iter()
            .any(|words| self.names(words) && self.has_several_arguments(words));
        if is_mistake || could_pass_for_valid {
            FAILURE
        } else {
            0
        }
    }

    /// Prints the report of a verdict command that could not run, in the version that the command
    /// line asks for. Gives the exit code.
    pub(super) fn refuse(&self, command: VerdictCommand, error: &RunError) -> u8 {
        let view = PublicView::refused(Protocol::JsonRpc, error);
        match command {
            VerdictCommand::Verify => report::print(&view.without_cases(), None),
            VerdictCommand::Explain => report::print(&view, Some(report::EXPLAIN_VERSION)),
            VerdictCommand::Oracle | VerdictCommand::ShardMerge => {
                report::print(&view, self.schema_version())
            }
        }
    }

    /// Tells whether the command line starts with the words of `subcommand`. `--verbose` is
    /// skipped, because it may stand before or between them.
    fn names(&self, subcommand: &[&str]) -> bool {
        let is_verbose = |word: &str| word == "--verbose" || word.starts_with("--verbose=");
        self.words
            .iter()
            .skip(1)
            .filter(|word| !is_verbose(word))
            .take(subcommand.len())
            .eq(subcommand)
    }

    /// Tells whether there is more than one word besides the program's name and `subcommand`, and
    /// so more than a lone `--help`.
    fn has_several_arguments(&self, subcommand: &[&str]) -> bool {
        self.words.len() > subcommand.len() + 2
    }

    fn schema_version(&self) -> Option<u8> {
        // Joining with "=" makes `--schema-version 2` and `--schema-version=2` look alike.
        let line = self.words.join("=");
        (1..=3).find(|version| line.contains(&format!("=--schema-version={version}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict_command(line: &str) -> Option<VerdictCommand> {
        let words = line.split(' ').map(str::to_owned).collect();
        CommandLine { words }.verdict_command()
    }

    #[test]
    fn verbose_does_not_hide_a_verdict_command() {
        for (line, command) in [
            ("holdout oracle --verbose", VerdictCommand::Oracle),
            ("holdout --verbose oracle", VerdictCommand::Oracle),
            ("holdout --verbose=yes verify", VerdictCommand::Verify),
            (
                "holdout --verbose --verbose explain",
                VerdictCommand::Explain,
            ),
            ("holdout shard --verbose merge", VerdictCommand::ShardMerge),
        ] {
            assert_eq!(verdict_command(line), Some(command), "{line}");
        }
    }

    #[test]
    fn other_commands_have_no_verdict() {
        for line in [
            "holdout --verbose",
            "holdout --verbose shard",
            "holdout --verbose shard run",
            "holdout --verbose attest verify",
            "holdout help oracle",
        ] {
            assert_eq!(verdict_command(line), None, "{line}");
        }
    }
}
