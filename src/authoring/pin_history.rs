//! Remembers the pins that a plan had before holdout rewrote it.
//!
//! A plan and its workflows cannot be written in one step. After a kill between the two, a workflow holds a pin that
//! the plan no longer has, which is also how tampering looks. The history tells the two apart. It is kept in the user's
//! state folder, where no commit can change it, and holds only digests.

use std::path::{Path, PathBuf};

use holdout_protocol::digest::Digest;

use crate::atomic::AtomicFile;

/// How many earlier pins of one plan are kept.
const KEPT: usize = 16;

/// Notes that holdout is about to turn the plan with the pin `old` into one with the pin `new`.
pub(super) fn record(plan: &Path, old: Digest, new: Digest) {
    let Some(path) = file_for(plan) else { return };
    let mut pins = earlier_pins(plan, old);
    pins.extend([old, new]);
    let text: String = pins[pins.len().saturating_sub(KEPT + 1)..]
        .iter()
        .map(|pin| format!("{pin}\n"))
        .collect();
    // Without a history, a pin that was left behind is refused with advice. That is no reason to refuse the change.
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    let _ = folder.and_then(|()| {
        AtomicFile::create(&path, 0o600)?
            .holding(text.as_bytes())?
            .commit()
    });
}

/// The pins from which holdout's own changes alone have led to `present`.
pub(super) fn earlier_pins(plan: &Path, present: Digest) -> Vec<Digest> {
    let text = file_for(plan)
        .and_then(|path| std::fs::read_to_string(path).ok())
        .unwrap_or_default();
    let mut pins: Vec<_> = text.lines().filter_map(Digest::from_hex).collect();
    pins.truncate(pins.iter().rposition(|pin| *pin == present).unwrap_or(0));
    pins
}

fn file_for(plan: &Path) -> Option<PathBuf> {
    let folder_in = |variable| {
        std::env::var_os(variable)
            .map(PathBuf::from)
            .filter(|folder| folder.is_absolute())
    };
    let state =
        folder_in("XDG_STATE_HOME").or_else(|| Some(folder_in("HOME")?.join(".local/state")))?;
    let name = Digest::of(plan.canonicalize().ok()?.as_os_str().as_encoded_bytes());
    Some(state.join("holdout/pins").join(name.to_string()))
}
