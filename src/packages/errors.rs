//! Makes the errors about a list of packages. Each blames the candidate at first, and the run
//! blames the plan instead where the list is the base's.

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{one_line, quoted, shortened};

pub(super) fn refused(cause: impl Into<String>, advice: impl Into<String>) -> RunError {
    RunError::new(Reason::DependencyRefused, cause, advice)
}

pub(super) fn unreadable(path: &str, why: impl ToString) -> RunError {
    let why = shortened(&one_line(why.to_string().trim()), 300);
    refused(
        format!("{} cannot be read: {why}.", quoted(path)),
        "Correct the file, or have the package manager write it again.",
    )
}

pub(super) fn from_address(package: &str) -> RunError {
    refused(
        format!(
            "The dependency {} comes from git, an address or a file, and not from a registry.",
            quoted(package)
        ),
        "Depend on a published release, or put the package into the plan's image.",
    )
}

pub(super) fn not_locked(lock: &str, package: &str) -> RunError {
    refused(
        format!(
            "{} disagrees with its manifest about {}.",
            quoted(lock),
            quoted(package)
        ),
        "Have the package manager update the lock, and commit it.",
    )
}

/// This one is the machine's fault.
pub(super) fn garbled(package: &str, source: &str) -> RunError {
    RunError::new(
        Reason::RegistryFailed,
        format!(
            "The page of {} at {} cannot be read.",
            quoted(package),
            quoted(source)
        ),
        "Check that source, and run again.",
    )
}
