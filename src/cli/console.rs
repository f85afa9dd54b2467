//! The process's own streams.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::evidence::{Event, Role};
use crate::report::{PublicView, terminal};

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
    let in_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    say(&terminal::render(view, in_colour));
}

/// Drawn only on a terminal: in a log, the moments at which it moves would give the time of each hidden case.
pub(super) struct Progress(ProgressBar);

impl Progress {
    pub(super) fn new(cases: usize) -> Self {
        let style = ProgressStyle::with_template("{spinner} {bar:30} {pos}/{len} {elapsed} {wide_msg}");
        let bar = ProgressBar::new(cases as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub(super) fn observe(&self, event: &Event) {
        match event {
            Event::Stage(stage) => self.0.set_message(*stage),
            Event::Asked { subject: Role::Candidate, .. } => self.0.inc(1),
            _ => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
