//! Remembers the pins that a plan had before holdout rewrote it.
//!
//! A plan and its workflows cannot be written in one step. If a command is killed between the two,
//! a workflow holds a pin that the plan does not have, which is also how tampering looks. The
//! history tells the two apart. It holds only digests, and is kept in the user's state folder,
//! where no commit can change it.

use std::path::{Path, PathBuf};

use holdout_protocol::digest::Digest;

use crate::atomic::AtomicFile;

/// How many earlier pins of one plan are kept.
const MAX_EARLIER_PINS: usize = 16;

/// Notes that holdout is about to turn the plan with the pin `old` into one with the pin `new`.
pub(super) fn record(plan: &Path, old: Digest, new: Digest) {
    let Some(path) = history_file(plan) else {
        return;
    };
    let mut pins = earlier_pins(plan, old);
    pins.extend([old, new]);
    let first_kept = pins.len().saturating_sub(MAX_EARLIER_PINS + 1);
    // Without a history, a pin that was left behind is refused with advice. So a failure to write
    // the history is no reason to refuse the change.
    let _ = write(&path, &pins[first_kept..]);
}

/// Gives the pins from which holdout's own changes alone have led to `present`, oldest first.
pub(super) fn earlier_pins(plan: &Path, present: Digest) -> Vec<Digest> {
    let text = history_file(plan)
        .and_then(|path| std::fs::read_to_string(path).ok())
        .unwrap_or_default();
    let mut pins: Vec<_> = text.lines().filter_map(Digest::from_hex).collect();
    let Some(present_index) = pins.iter().rposition(|pin| *pin == present) else {
        return Vec::new();
    };
    pins.truncate(present_index);
    pins
}

fn write(path: &Path, pins: &[Digest]) -> std::io::Result<()> {
    let text: String = pins.iter().map(|pin| format!("{pin}\n")).collect();
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    AtomicFile::create(path, 0o600)?
        .holding(text.as_bytes())?
        .commit()
}

/// Gives the path of a plan's history, which is named after the digest of the plan's real path.
fn history_file(plan: &Path) -> Option<PathBuf> {
    let state_folder = match absolute_path_in("XDG_STATE_HOME") {
        Some(folder) => folder,
        None => absolute_path_in("HOME")?.join(".local/state"),
    };
    let real_path = plan.canonicalize().ok()?;
    let name = Digest::of(real_path.as_os_str().as_encoded_bytes());
    Some(state_folder.join("holdout/pins").join(name.to_string()))
}

fn absolute_path_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
}
