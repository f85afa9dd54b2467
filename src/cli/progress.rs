//! Shows on stderr how far a long command has got.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use holdout_core::evidence::{Event, Role};
use indicatif::{ProgressBar, ProgressStyle};

use super::{console, verbose};

const TEMPLATE: &str = "{spinner} {bar:30} {pos}/{len} {elapsed} {wide_msg}";
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const REPEAT_INTERVAL: Duration = Duration::from_secs(10);

/// The progress bar of a run. Dropping it clears it.
///
/// The bar is drawn only on a terminal. In a CI log, the moments at which it moves would give away
/// how long each hidden case took.
pub(super) struct Progress {
    bar: ProgressBar,
}

impl Progress {
    pub(super) fn new(cases: usize) -> Self {
        // The log of `--verbose` takes the bar's place, because the two would overwrite each other.
        if verbose::is_on() {
            return Self {
                bar: ProgressBar::hidden(),
            };
        }
        let style =
            ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(cases as u64).with_style(style);
        if !bar.is_hidden() {
            bar.enable_steady_tick(REDRAW_INTERVAL);
        }
        Self { bar }
    }

    pub(super) fn observe(&self, event: &Event) {
        match event {
            Event::Stage(stage) => self.bar.set_message(*stage),
            Event::Asked {
                role: Role::Candidate,
                ..
            } => self.bar.inc(1),
            _ => {}
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// The progress of a long command of the plan's owner. Where no bar is drawn, it prints a line for
/// each step, and repeats it at most every ten seconds.
pub(super) struct Steps {
    progress: Progress,
    last_line: Mutex<PrintedLine>,
}

struct PrintedLine {
    step: &'static str,
    at: Instant,
}

impl PrintedLine {
    fn now(step: &'static str) -> Self {
        Self {
            step,
            at: Instant::now(),
        }
    }
}

impl Steps {
    pub(super) fn new() -> Self {
        Self {
            progress: Progress::new(0),
            last_line: Mutex::new(PrintedLine::now("")),
        }
    }

    pub(super) fn observe(&self, event: &Event) {
        if let Event::Stage(step) = event {
            self.show(step, 0, 0);
        }
    }

    /// Shows that `step` has got through `done` of `total` items. A step with nothing to count has
    /// a `total` of 0.
    pub(super) fn show(&self, step: &'static str, done: usize, total: usize) {
        let bar = &self.progress.bar;
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.set_message(step);

        let mut last_line = self
            .last_line
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let is_due = last_line.step != step || last_line.at.elapsed() > REPEAT_INTERVAL;
        if bar.is_hidden() && is_due {
            *last_line = PrintedLine::now(step);
            if total == 0 {
                console::say(&format!("{step}\n"));
            } else {
                console::say(&format!("{step}: {done} of {total}\n"));
            }
        }
    }
}
