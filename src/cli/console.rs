//! The process's own streams. Stdout carries a command's result, and stderr what is said to a
//! person.

use std::io;
use std::io::{IsTerminal, Write};

use anyhow::anyhow;
use holdout_core::report::{PublicView, terminal};
use holdout_protocol::text::one_line;

/// Writes `text` to stderr as it is. A failure is ignored, because there is nowhere left to report
/// it.
pub(super) fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Writes `message` to stderr as one line that starts with "error:".
pub(super) fn say_error(message: &str) {
    say(&format!("error: {}\n", one_line(message)));
}

/// Writes `line` and a line end to stdout, and flushes it so that a failure shows at once.
pub(super) fn output(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{line}")?;
    stdout.flush()
}

/// Writes the summary of a run to stderr.
pub(super) fn show(view: &PublicView) {
    let in_colour = io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    say(&terminal::render(view, in_colour));
}

/// Tells whether a person is there to see a question and to answer it.
pub(super) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Asks `question`, and gives the answer, trimmed. The end of the input is an error, so that it is
/// never taken for a yes.
pub(super) async fn ask(question: &str) -> anyhow::Result<String> {
    say(question);
    let answer = tokio::task::spawn_blocking(read_line).await??;
    answer.ok_or_else(|| anyhow!("the input ended, and nothing was changed"))
}

/// Reads a line from stdin, trimmed. Gives `None` at the end of the input.
fn read_line() -> io::Result<Option<String>> {
    let mut line = String::new();
    if io::stdin().read_line(&mut line)? == 0 {
        return Ok(None);
    }
    Ok(Some(line.trim().to_owned()))
}
