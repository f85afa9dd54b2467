//! The log of `--verbose`: which events reach stderr, and how they look there.
//!
//! `run::verbose` emits the events, and sees to it that they show nothing of a hidden case.
//! Libraries such as bollard, hyper and octocrab log too, and their events hold request bodies. So
//! only one exact target is let through, and no variable such as `RUST_LOG` can widen that.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};

use holdout_protocol::text::one_line;
use tracing_subscriber::filter::{LevelFilter, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use super::console;

const TARGET: &str = "holdout::verbose";

static IS_ON: AtomicBool = AtomicBool::new(false);

/// Sends the log to stderr for the rest of the process.
pub(super) fn turn_on() -> anyhow::Result<()> {
    // The library's own `Targets` filter would not do, because it matches by prefix.
    let only_our_events = filter_fn(|metadata| {
        metadata.is_event()
            && metadata.target() == TARGET
            && *metadata.level() <= LevelFilter::DEBUG
    });
    let plain_lines = tracing_subscriber::fmt::layer()
        .with_ansi(false)
        .without_time()
        .with_level(false)
        .with_target(false)
        .with_writer(|| LogWriter);
    tracing_subscriber::registry()
        .with(plain_lines)
        .with(only_our_events.with_max_level_hint(LevelFilter::DEBUG))
        .try_init()?;
    IS_ON.store(true, Ordering::Relaxed);
    Ok(())
}

pub(super) fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

/// Gets each event in one write, and prints it as one line. The line is escaped like all other
/// output, so that no name in it can pass for a command to GitHub's runner.
struct LogWriter;

impl io::Write for LogWriter {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event);
        console::say(&format!("holdout: {}\n", one_line(text.trim())));
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
