//! Shows on stderr how far a long command has got.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use holdout_core::evidence::{Event, Role};
use holdout_protocol::text::counted;
use indicatif::{ProgressBar, ProgressStyle};

use super::{console, verbose};
use crate::run::HIDDEN_STAGE;

const BAR: &str = "{spinner} {bar:30} {pos}/{len} {elapsed} {wide_msg}";
const SPINNER: &str = "{spinner} {elapsed} {wide_msg}";
const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
const REPEAT_INTERVAL: Duration = Duration::from_secs(10);

/// The progress of a run: a bar on a terminal, and otherwise a line at fixed times. Dropping it ends
/// both.
pub(super) struct Progress {
    bar: ProgressBar,
    public: Arc<Mutex<PublicProgress>>,
    /// The thread that prints the lines ends when this is dropped.
    _log: Option<Sender<()>>,
}

/// What a log may tell. It stands still once hidden work has begun, because the moments at which it
/// moved would give away how each hidden case went.
#[derive(Default)]
struct PublicProgress {
    stage: &'static str,
    answered: usize,
}

impl Progress {
    pub(super) fn new(cases: usize) -> Self {
        let mut progress = Self::without_log(cases);
        if progress.bar.is_hidden() && !verbose::is_on() {
            progress._log = Some(start_log(Arc::clone(&progress.public)));
        }
        progress
    }

    /// Shows that one long step, which has nothing to count, is under way.
    pub(super) fn of_step(step: &'static str) -> Self {
        let progress = Self::new(0);
        progress.observe(&Event::Stage(step));
        progress
    }

    fn without_log(cases: usize) -> Self {
        // The log of `--verbose` takes the bar's place, because the two would overwrite each other.
        let bar = if verbose::is_on() {
            ProgressBar::hidden()
        } else {
            let style = ProgressStyle::with_template(if cases == 0 { SPINNER } else { BAR });
            ProgressBar::new(cases as u64)
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        };
        if !bar.is_hidden() {
            bar.enable_steady_tick(REDRAW_INTERVAL);
        }
        Self {
            bar,
            public: Arc::default(),
            _log: None,
        }
    }

    pub(super) fn observe(&self, event: &Event) {
        match event {
            Event::Stage(stage) => {
                self.bar.set_message(*stage);
                lock(&self.public).begin(stage);
            }
            Event::Asked {
                role: Role::Candidate,
                ..
            } => {
                self.bar.inc(1);
                lock(&self.public).answered += 1;
            }
            _ => {}
        }
    }
}

impl PublicProgress {
    fn begin(&mut self, stage: &'static str) {
        if self.stage != HIDDEN_STAGE {
            self.stage = stage;
        }
    }

    fn line(&self, seconds: u64) -> String {
        match (self.stage, self.answered) {
            ("", _) => format!("{seconds} s: starting\n"),
            (stage @ HIDDEN_STAGE, _) | (stage, 0) => format!("{seconds} s: {stage}\n"),
            (stage, count) => format!(
                "{seconds} s: {stage} ({} so far)\n",
                counted(count, "answer")
            ),
        }
    }
}

fn start_log(progress: Arc<Mutex<PublicProgress>>) -> Sender<()> {
    let (running, ended) = mpsc::channel();
    std::thread::spawn(move || {
        let mut seconds = 0;
        while ended.recv_timeout(REPEAT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            seconds += REPEAT_INTERVAL.as_secs();
            console::say(&lock(&progress).line(seconds));
        }
    });
    running
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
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
            progress: Progress::without_log(1),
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

        let mut last_line = lock(&self.last_line);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_tells_nothing_more_once_hidden_work_has_begun() {
        let mut progress = PublicProgress::default();
        progress.begin("running the cases");
        progress.answered = 2;
        assert_eq!(
            progress.line(10),
            "10 s: running the cases (2 answers so far)\n"
        );
        progress.begin(HIDDEN_STAGE);
        let first = progress.line(20);
        progress.answered = 3;
        progress.begin("shrinking");
        assert_eq!(progress.line(20), first);
        assert_eq!(first, format!("20 s: {HIDDEN_STAGE}\n"));
    }
}
