//! The errors of making an image from this machine. All of them give the same advice.

use std::io;
use std::path::Path;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted_path;

pub(super) fn failure(cause: String) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        cause,
        "from-host needs Linux, with ldd and the interpreter on PATH. Elsewhere, use holdout image \
         pull.",
    )
}

pub(super) fn not_on_path(name: &str) -> RunError {
    failure(format!("There is no {name} on PATH."))
}

pub(super) fn unusable(path: &Path, error: &io::Error) -> RunError {
    failure(format!("{} cannot be used: {error}.", quoted_path(path)))
}
