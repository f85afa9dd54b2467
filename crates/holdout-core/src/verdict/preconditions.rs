//! What a verdict stands on besides the answers: a proved sandbox, a tree that stood still, and a clean engine.

use holdout_protocol::error::RunError;
use holdout_protocol::proof::{CanaryResult, Proof};

use crate::evidence::Binding;

#[derive(Default)]
pub(crate) struct Preconditions {
    pub binding: Option<Binding>,
    pub proof: Option<Box<Proof>>,
    pub source_unchanged: bool,
    pub cleaned_up: bool,
}

impl Preconditions {
    /// Only where the source stood still and nothing is left in the engine.
    pub(crate) fn binding(&self) -> Option<&Binding> {
        self.binding
            .as_ref()
            .filter(|_| self.source_unchanged && self.cleaned_up)
    }

    /// Why no verdict may rest on these, if there is a reason.
    pub(crate) fn objection(&self, requires_canaries: bool) -> Option<RunError> {
        let objection = self
            .proof
            .as_ref()
            .and_then(|proof| proof.objection(requires_canaries));
        objection.or_else(|| (self.proof.is_none() || self.binding().is_none()).then(unchecked))
    }

    /// Those of two shards, each of which has no objection. The weaker proof stands for both.
    pub(crate) fn joined(self, other: Self) -> Result<Self, RunError> {
        let facts = |preconditions: &Self| {
            let (binding, engine) = (
                preconditions.binding.as_ref()?,
                &preconditions.proof.as_ref()?.engine,
            );
            Some([
                ("commit", binding.head.clone()),
                ("tree", binding.tree.to_string()),
                ("base", binding.base.clone().unwrap_or_default()),
                ("image", binding.image.clone()),
                ("container runtime", engine.runtime.clone()),
            ])
        };
        let (ours, theirs) = facts(&self).zip(facts(&other)).ok_or_else(unchecked)?;
        if let Some(((what, _), _)) = ours
            .iter()
            .zip(&theirs)
            .find(|(ours, theirs)| ours != theirs)
        {
            return Err(RunError::shards(format!(
                "The shards do not all have the same {what}."
            )));
        }
        let unsupported = |preconditions: &Self| {
            preconditions
                .proof
                .as_ref()
                .map(|proof| proof.with(CanaryResult::Unsupported).count())
        };
        Ok(std::cmp::max_by_key(self, other, unsupported))
    }
}

pub(crate) fn unchecked() -> RunError {
    RunError::bug("the run ended without checking its sandbox, its snapshot and its clean-up")
}
