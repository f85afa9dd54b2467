//! Why a run is not green: a reason for programs, and a cause with advice for people.

use serde::{Deserialize, Serialize};

/// Why a run is not green, as the `reason` of a report. Older report versions know only some of
/// these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Reason {
    /// The code gave a wrong answer.
    AssertionFailed,
    /// The code crashed or exited, or a hidden case has no answer for a cause that may not be
    /// shown.
    ExecutionFailed,
    /// An answer was malformed or too large, or a tool call was invalid.
    InvalidResponse,
    /// The time for the whole run ran out.
    BudgetExceeded,
    /// The plan or its pin was refused.
    ManifestInvalid,
    /// There is no usable engine or image, or the sandbox's proof failed.
    BackendUnavailable,
    /// The checkout changed during the run, or its copy differs from it.
    SnapshotChanged,
    /// Something that the run made is left in the engine.
    CleanupFailed,
    /// The engine, the disk or holdout itself failed.
    InfrastructureFailed,
    /// The time for one case ran out.
    CaseTimedOut,
    /// The plan's build failed on the candidate's tree.
    BuildFailed,
    /// The candidate's code could not be loaded.
    LoadFailed,
    /// The checkout cannot be copied, differs from its commit, holds the plan, or has a file that
    /// shadows another.
    CheckoutRefused,
    /// The plan needs a base commit that is missing or not acceptable.
    BaseUnavailable,
    /// The candidate changes a file from which the image is built.
    ContextChanged,
    /// The plan's image could not be built.
    ImageBuildFailed,
    /// A flag, an input of the action or the workflow is wrong.
    LauncherInvalid,
    /// The run was told to stop.
    Interrupted,
    /// A reference is missing, does not build, or lacks the code that the cases call.
    ReferenceUnavailable,
    /// A reference does not have the digest that the plan gives for it.
    ReferenceChanged,
    /// A reference gives too few answers, or gives answers that vary.
    ReferenceUnusable,
    /// An evidence record cannot support a verdict.
    EvidenceInvalid,
    /// A judge gave no usable assessment.
    JudgeBlocked,
    /// A judge found an output neither good enough to pass nor bad enough to fail.
    JudgeBorderline,
    /// The shards do not add up to one run.
    ShardsInvalid,
    /// The candidate changes its tests in a way that a maintainer has to approve.
    ApprovalNeeded,
    /// The candidate's dependencies cannot be fetched as its files name them.
    DependencyRefused,
    /// The candidate names a source of packages, or a copy of the project, that the base does not.
    DependencyUntrusted,
    /// The dependencies of trusted code cannot be fetched, or the image cannot install any.
    DependenciesUnusable,
    /// A source of packages failed, stalled or refused the login.
    RegistryFailed,
}

/// Who has to act on a reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Blame {
    /// The author of the code that is checked.
    Candidate,
    /// The owner of the plan and of the workflow.
    Plan,
    /// Whoever looks after the machine that ran the check.
    Machine,
}

impl Reason {
    pub fn is_about_reference(self) -> bool {
        matches!(
            self,
            Self::ReferenceUnavailable | Self::ReferenceChanged | Self::ReferenceUnusable
        )
    }

    /// Says who has to act on this reason.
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
            | Self::ApprovalNeeded
            | Self::DependencyRefused
            | Self::DependencyUntrusted
            | Self::ContextChanged => Blame::Candidate,
            Self::ManifestInvalid
            | Self::BaseUnavailable
            | Self::ImageBuildFailed
            | Self::DependenciesUnusable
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
            | Self::RegistryFailed
            | Self::Interrupted => Blame::Machine,
        }
    }
}

/// Something that stops a whole run. The error is shown in public, so it never holds any part of a
/// hidden case, nor anything that a container said.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause} {advice}")]
pub struct RunError {
    pub reason: Reason,
    /// What went wrong, in full sentences.
    pub cause: String,
    /// What the reader can do about it.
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

    /// Makes the error for a mistake in how holdout was started: in its flags, its inputs or the
    /// workflow.
    pub fn launcher(cause: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::new(Reason::LauncherInvalid, cause, advice)
    }

    /// Makes the error for shards that do not add up to one run.
    pub fn shards(cause: impl Into<String>) -> Self {
        let advice = "Run all the shards and the merge again, with one key, run ID, plan, commit, \
                      base and pinned image.";
        Self::new(Reason::ShardsInvalid, cause, advice)
    }

    /// Makes the error for something that can only be a bug in holdout.
    pub fn bug(what: &str) -> Self {
        Self::new(
            Reason::InfrastructureFailed,
            format!("holdout failed inside: {what}."),
            "This is a bug in holdout. Run the check again, and report it.",
        )
    }
}

/// Writes an error's message followed by those of its sources, which is where libraries put the
/// useful part.
pub fn with_sources(error: &(dyn std::error::Error + 'static)) -> String {
    let mut text = String::new();
    for source in std::iter::successors(Some(error), |error| error.source()) {
        let message = source.to_string();
        // Some errors already quote their source.
        if text.contains(&message) {
            continue;
        }
        if !text.is_empty() {
            text += ": ";
        }
        text += &message;
    }
    text.trim_end_matches(['.', '\n']).to_owned()
}
