//! Why a run is not green: a reason for programs, and a cause with advice for people.

use serde::{Deserialize, Serialize};

/// The `reason` of a report. Older report versions know only some of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Reason {
    AssertionFailed,
    ExecutionFailed,
    InvalidResponse,
    BudgetExceeded,
    ManifestInvalid,
    BackendUnavailable,
    SnapshotChanged,
    CleanupFailed,
    InfrastructureFailed,
    CaseTimedOut,
    BuildFailed,
    LoadFailed,
    CheckoutRefused,
    BaseUnavailable,
    ContextChanged,
    ImageBuildFailed,
    LauncherInvalid,
    Interrupted,
    ReferenceUnavailable,
    ReferenceChanged,
    ReferenceUnusable,
    EvidenceInvalid,
    JudgeBlocked,
    JudgeBorderline,
    ShardsInvalid,
}

/// Who has to act on a reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Blame {
    Candidate,
    Plan,
    Machine,
}

impl Reason {
    pub fn is_about_reference(self) -> bool {
        matches!(
            self,
            Self::ReferenceUnavailable | Self::ReferenceChanged | Self::ReferenceUnusable
        )
    }

    pub fn blame(self) -> Blame {
        match self {
            Self::AssertionFailed
            | Self::ExecutionFailed
            | Self::InvalidResponse
            | Self::BudgetExceeded
            | Self::CaseTimedOut
            | Self::BuildFailed
            | Self::LoadFailed
            | Self::CheckoutRefused
            | Self::JudgeBorderline
            | Self::ContextChanged => Blame::Candidate,
            Self::ManifestInvalid
            | Self::BaseUnavailable
            | Self::ImageBuildFailed
            | Self::LauncherInvalid
            | Self::ReferenceUnavailable
            | Self::ReferenceChanged
            | Self::ReferenceUnusable => Blame::Plan,
            Self::BackendUnavailable
            | Self::SnapshotChanged
            | Self::CleanupFailed
            | Self::InfrastructureFailed
            | Self::EvidenceInvalid
            | Self::JudgeBlocked
            | Self::ShardsInvalid
            | Self::Interrupted => Blame::Machine,
        }
    }
}

/// Something that stops a whole run. It is shown in public, so it never holds any part of a hidden case, nor
/// anything that a container said.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} {advice}")]
pub struct RunError {
    pub reason: Reason,
    pub cause: String,
    pub advice: String,
}

impl RunError {
    pub fn new(reason: Reason, cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self {
            reason,
            cause: cause.into(),
            advice: advice.into(),
        }
    }

    /// A fault in how holdout was started: flags, inputs or the workflow.
    pub fn launcher(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(Reason::LauncherInvalid, cause, advice)
    }

    pub fn shards(cause: impl Into<String>) -> Self {
        let advice = "Run all the shards and the merge again, with one key, run ID, plan, commit, base and pinned image.";
        Self::new(Reason::ShardsInvalid, cause, advice)
    }

    pub fn bug(what: &str) -> Self {
        Self::new(
            Reason::InfrastructureFailed,
            format!("holdout failed inside: {what}."),
            "This is a bug in holdout. Run the check again, and report it.",
        )
    }
}

/// An error with all its sources, which is where libraries put the useful part.
pub fn with_sources(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = String::new();
    for part in std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string)
    {
        if !text.contains(&part) {
            text += if text.is_empty() { "" } else { ": " };
            text += &part;
        }
    }
    text.trim_end_matches(['.', '\n']).to_owned()
}
