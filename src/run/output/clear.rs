//! Clears the way for a run's record and attestation, so that an earlier run's green cannot pass for this one's.

use std::io::Read;
use std::path::Path;

use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;

use crate::host::open_regular;

/// How the files start that a run writes.
const STARTS: [&[u8]; 4] = [
    crate::seal::SHARD_START.as_bytes(),
    b"{\"holdout_evidence\"",
    b"age-encryption.org/",
    b"{\"payload",
];

/// It removes only what an earlier run may have written, and never the plan.
pub(crate) fn clear_outputs(outputs: [Option<&Path>; 2], manifest: &Path) -> Result<(), RunError> {
    let refusal = |path, why: &str| {
        RunError::launcher(
            format!("{} cannot be this run's output: {why}.", quoted_path(path)),
            "Name another file.",
        )
    };
    if let [Some(first), Some(second)] = outputs
        && std::path::absolute(first).ok() == std::path::absolute(second).ok()
    {
        return Err(refusal(first, "it is named twice"));
    }
    for path in outputs
        .into_iter()
        .flatten()
        .filter(|path| path.symlink_metadata().is_ok())
    {
        let mut start = Vec::new();
        open_regular(path)
            .and_then(|file| file.take(32).read_to_end(&mut start))
            .map_err(|error| refusal(path, &error.to_string()))?;
        let is_ours = start.is_empty() || STARTS.iter().any(|known| start.starts_with(known));
        if !is_ours || path.is_symlink() || path.canonicalize().ok() == manifest.canonicalize().ok()
        {
            return Err(refusal(
                path,
                "it exists, and is neither a record nor an attestation",
            ));
        }
        std::fs::remove_file(path).map_err(|error| refusal(path, &error.to_string()))?;
    }
    Ok(())
}
