//! The limits on a snapshot's size. The candidate chooses what its tree holds, so the work of
//! reading it needs a bound.

use holdout_protocol::error::RunError;

use super::errors::refusal;

pub(super) const MAX_FILES: usize = 500_000;
const MAX_BYTES: u64 = 4 << 30;

pub(super) fn check_file_count(files: usize) -> Result<(), RunError> {
    if files > MAX_FILES {
        return Err(past_limit("500,000 files"));
    }
    Ok(())
}

pub(super) fn check_total_bytes(bytes: u64) -> Result<(), RunError> {
    if bytes > MAX_BYTES {
        return Err(past_limit("4 GiB"));
    }
    Ok(())
}

fn past_limit(limit: &str) -> RunError {
    refusal(
        format!("The snapshot is past the limit of {limit}."),
        "Have git ignore build output and data that the cases do not need.",
    )
}
