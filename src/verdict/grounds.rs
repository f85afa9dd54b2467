//! What a verdict stands on besides the answers: a proved sandbox, a tree that stood still, and a clean engine.

use crate::evidence::Binding;
use crate::fault::Fault;
use crate::question::{Finding, Proof};

#[derive(Default)]
pub(super) struct Grounds {
    pub(super) binding: Option<Binding>,
    pub(super) proof: Option<Box<Proof>>,
    pub(super) source_unchanged: bool,
    pub(super) cleaned_up: bool,
}

impl Grounds {
    /// Only where the source stood still and nothing is left in the engine.
    pub(super) fn binding(&self) -> Option<&Binding> {
        self.binding.as_ref().filter(|_| self.source_unchanged && self.cleaned_up)
    }

    /// Why no verdict may rest on these, if there is a reason.
    pub(super) fn objection(&self, requires_canaries: bool) -> Option<Fault> {
        let objection = self.proof.as_ref().and_then(|proof| proof.objection(requires_canaries));
        objection.or_else(|| (self.proof.is_none() || self.binding().is_none()).then(unchecked))
    }

    /// Those of two shards, each of which has no objection. The weaker proof stands for both.
    pub(super) fn joined(self, other: Self) -> Result<Self, Fault> {
        let facts = |grounds: &Self| {
            let (binding, engine) = (grounds.binding.as_ref()?, &grounds.proof.as_ref()?.engine);
            Some([
                ("commit", binding.head.clone()),
                ("tree", binding.tree.to_string()),
                ("base", binding.base.clone().unwrap_or_default()),
                ("image", binding.image.clone()),
                ("container runtime", engine.runtime.clone()),
            ])
        };
        let (ours, theirs) = facts(&self).zip(facts(&other)).ok_or_else(unchecked)?;
        if let Some(((what, _), _)) = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs) {
            return Err(Fault::shards(format!("The shards do not all have the same {what}.")));
        }
        let unsupported = |grounds: &Self| grounds.proof.as_ref().map(|proof| proof.with(Finding::Unsupported).count());
        Ok(std::cmp::max_by_key(self, other, unsupported))
    }
}

pub(super) fn unchecked() -> Fault {
    Fault::bug("the run ended without checking its sandbox, its snapshot and its clean-up")
}
