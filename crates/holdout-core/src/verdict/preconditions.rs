//! What a verdict needs besides right answers: a proved sandbox, a source tree that did not change,
//! and an engine in which nothing is left.

use holdout_protocol::error::RunError;
use holdout_protocol::proof::{CanaryResult, Proof};

use crate::evidence::Binding;

#[derive(Default)]
pub(super) struct Preconditions {
    pub binding: Option<Binding>,
    pub proof: Option<Box<Proof>>,
    pub source_unchanged: bool,
    pub cleaned_up: bool,
}

impl Preconditions {
    /// Gives what the run is about, but only if the source did not change and the engine is clean.
    pub(super) fn confirmed_binding(&self) -> Option<&Binding> {
        if self.source_unchanged && self.cleaned_up {
            self.binding.as_ref()
        } else {
            None
        }
    }

    /// Gives the reason why no verdict may rest on this run, if there is one.
    pub(super) fn objection(&self, requires_canaries: bool) -> Option<RunError> {
        let Some(proof) = &self.proof else {
            return Some(unchecked());
        };
        if let Some(objection) = proof.objection(requires_canaries) {
            return Some(objection);
        }
        if self.confirmed_binding().is_none() {
            return Some(unchecked());
        }
        None
    }

    /// Joins the preconditions of two shards, neither of which has an objection. The weaker sandbox
    /// proof stands for both, because a verdict is only as strong as its weakest shard.
    pub(super) fn joined(self, other: Self) -> Result<Self, RunError> {
        let (Some(ours), Some(theirs)) = (self.shared_facts(), other.shared_facts()) else {
            return Err(unchecked());
        };
        for ((what, ours), (_, theirs)) in ours.iter().zip(&theirs) {
            if ours != theirs {
                let cause = format!("The shards do not all have the same {what}.");
                return Err(RunError::shards(cause));
            }
        }
        if self.unsupported_canaries() > other.unsupported_canaries() {
            Ok(self)
        } else {
            Ok(other)
        }
    }

    /// Gives the facts on which all shards must agree, each with its name.
    fn shared_facts(&self) -> Option<[(&'static str, String); 7]> {
        let binding = self.binding.as_ref()?;
        let proof = self.proof.as_ref()?;
        Some([
            ("commit", binding.head.clone()),
            ("tree", binding.tree.to_string()),
            ("base", binding.base.clone().unwrap_or_default()),
            ("approvals", binding.approvals.join(" ")),
            ("packages", binding.packages.clone().unwrap_or_default()),
            ("image", binding.image.clone()),
            ("container runtime", proof.engine.runtime.clone()),
        ])
    }

    fn unsupported_canaries(&self) -> Option<usize> {
        let proof = self.proof.as_ref()?;
        Some(proof.with(CanaryResult::Unsupported).count())
    }
}

/// Makes the error for a run that skipped one of its checks, which only a bug can cause.
pub(super) fn unchecked() -> RunError {
    RunError::bug("the run ended without checking its sandbox, its snapshot and its clean-up")
}
