//! The failures of the engine that a caller treats differently from the rest.
//!
//! Docker reports these with a general status code and a message. The message is read here, once,
//! so that callers can tell the failures apart by type.

use bollard::errors::Error;
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::text::quoted;

/// Why a container did not start.
#[derive(Debug)]
pub enum StartError {
    /// The container's program is missing, or its user may not run it.
    NoSuchProgram(String),
    Other(RunError),
}

/// Why files were not copied into a volume.
#[derive(Debug)]
pub enum UploadError {
    /// The volume, or the disk under it, is full.
    NoSpace(RunError),
    Other(RunError),
}

impl StartError {
    pub(super) fn of(error: &Error, program: &str) -> Self {
        if with_sources(error).contains("exec: \"") {
            return Self::NoSuchProgram(program.to_owned());
        }
        Self::Other(failure("start a container", error))
    }
}

impl UploadError {
    pub(super) fn of(error: &Error) -> Self {
        let described = failure("take the snapshot", error);
        if with_sources(error).contains("no space left") {
            return Self::NoSpace(described);
        }
        Self::Other(described)
    }
}

impl From<RunError> for StartError {
    fn from(error: RunError) -> Self {
        Self::Other(error)
    }
}

impl From<RunError> for UploadError {
    fn from(error: RunError) -> Self {
        Self::Other(error)
    }
}

impl From<StartError> for RunError {
    fn from(error: StartError) -> Self {
        match error {
            StartError::NoSuchProgram(program) => Self::new(
                Reason::BackendUnavailable,
                format!(
                    "The image has no program {} that a user other than root can run.",
                    quoted(program)
                ),
                "Pin an image that has it on its PATH.",
            ),
            StartError::Other(error) => error,
        }
    }
}

/// Describes any other failure. `action` completes the sentence "The engine failed to".
pub(super) fn failure(action: &str, error: &(dyn std::error::Error + 'static)) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        format!("The engine failed to {action}: {}.", with_sources(error)),
        "Check that the engine is running and has free disk space, then run again.",
    )
}
