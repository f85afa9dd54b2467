//! Clears the way for a run's record and attestation, so that an earlier run's green cannot pass
//! for this one's.

use std::io;
use std::io::Read;
use std::path::{Path, absolute};

use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;

use crate::host::open_regular;
use crate::seal::SHARD_START;

/// The first bytes of what a run writes: a shard's record, a record in clear, a sealed record and
/// an attestation.
const KNOWN_STARTS: [&[u8]; 4] = [
    SHARD_START.as_bytes(),
    b"{\"holdout_evidence\"",
    b"age-encryption.org/",
    b"{\"payload",
];
/// How much of a file is read to compare it with [`KNOWN_STARTS`].
const START_BYTES: u64 = 32;

/// Removes the files at the paths that this run will write. It fails on a file that no earlier run
/// can have written, and on the plan at `manifest`.
pub(crate) fn clear_outputs(outputs: [Option<&Path>; 2], manifest: &Path) -> Result<(), RunError> {
    if let [Some(first), Some(second)] = outputs
        && absolute(first).ok() == absolute(second).ok()
    {
        return Err(refusal(first, "it is named twice"));
    }
    for path in outputs.into_iter().flatten() {
        let exists = path.symlink_metadata().is_ok();
        if exists {
            remove_earlier_output(path, manifest)?;
        }
    }
    Ok(())
}

fn remove_earlier_output(path: &Path, manifest: &Path) -> Result<(), RunError> {
    let start = read_start(path).map_err(|error| refusal(path, &error.to_string()))?;
    let is_ours = start.is_empty() || KNOWN_STARTS.iter().any(|known| start.starts_with(known));
    // A sealed plan starts as a sealed record does.
    let is_the_plan = path.canonicalize().ok() == manifest.canonicalize().ok();
    if !is_ours || path.is_symlink() || is_the_plan {
        let why = "it exists, and is neither a record nor an attestation";
        return Err(refusal(path, why));
    }
    std::fs::remove_file(path).map_err(|error| refusal(path, &error.to_string()))
}

fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    open_regular(path)?
        .take(START_BYTES)
        .read_to_end(&mut start)?;
    Ok(start)
}

fn refusal(path: &Path, why: &str) -> RunError {
    RunError::launcher(
        format!("{} cannot be this run's output: {why}.", quoted_path(path)),
        "Name another file.",
    )
}
