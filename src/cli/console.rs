//! The process's own streams.

use std::io;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use holdout_core::evidence::{Event, Role};
use holdout_core::report::{PublicView, terminal};
use indicatif::{ProgressBar, ProgressStyle};

/// To stderr. If that is closed, there is nowhere to say so.
pub(super) fn say(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// One line to stdout.
pub(super) fn output(line: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    writeln!(stdout, "{line}").and_then(|()| stdout.flush())
}

pub(super) fn show(view: &PublicView) {
    let in_colour = io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    say(&terminal::render(view, in_colour));
}

/// Drawn only on a terminal: in a log, the moments at which it moves would give the time of each hidden case.
pub(super) struct Progress(ProgressBar);

impl Progress {
    pub(super) fn new(cases: usize) -> Self {
        let style =
            ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::new(cases as u64)
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub(super) fn observe(&self, event: &Event) {
        match event {
            Event::Stage(stage) => self.0.set_message(*stage),
            Event::Asked {
                role: Role::Candidate,
                ..
            } => self.0.inc(1),
            _ => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Progress of an owner's long command. In a log, it is a line for each step, and one every ten seconds.
pub(super) struct Steps {
    progress: Progress,
    /// The last line in the log, and its time.
    logged: Mutex<(&'static str, Instant)>,
}

impl Steps {
    pub(super) fn new() -> Self {
        Self {
            progress: Progress::new(0),
            logged: Mutex::new(("", Instant::now())),
        }
    }

    pub(super) fn observe(&self, event: &Event) {
        if let Event::Stage(step) = event {
            self.show(step, 0, 0);
        }
    }

    pub(super) fn show(&self, step: &'static str, done: usize, total: usize) {
        let bar = &self.progress.0;
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(step);
        let mut logged = self.logged.lock().unwrap_or_else(PoisonError::into_inner);
        if bar.is_hidden() && (logged.0 != step || logged.1.elapsed() > Duration::from_secs(10)) {
            *logged = (step, Instant::now());
            say(&if total == 0 {
                format!("{step}\n")
            } else {
                format!("{step}: {done} of {total}\n")
            });
        }
    }
}

pub(super) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Gives the answer, trimmed. The end of the input is an error, so that it is never taken for a yes.
pub(super) async fn ask(question: &str) -> anyhow::Result<String> {
    say(question);
    let read = || {
        let mut line = String::new();
        io::stdin()
            .read_line(&mut line)
            .map(|size| (size > 0).then(|| line.trim().to_owned()))
    };
    tokio::task::spawn_blocking(read)
        .await??
        .ok_or_else(|| anyhow::anyhow!("the input ended, and nothing was changed"))
}
