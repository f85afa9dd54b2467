//! Names a case by its place in the plan, and lists the cases that a plan has.

use std::fmt;

use holdout_protocol::question::Visibility;

use crate::plan::{Case, GroupKind, Plan};

/// A case's place in its plan, written `GROUP:INDEX`. It does not depend on the order of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CaseId {
    /// The position of the case's group in the plan.
    pub group: usize,
    /// The position of the case in its group. The generated cases come after the written ones.
    pub index: usize,
}

impl CaseId {
    /// Gives the case as the plan has it. For a generated case that is only its group's template;
    /// a [`CaseSet`](super::CaseSet) has the real one.
    pub fn planned(self, plan: &Plan) -> &Case {
        let group = &plan.groups[self.group];
        match &group.generate {
            Some(generate) if self.is_generated(plan) => &generate.template,
            _ => &group.cases[self.index],
        }
    }

    /// Reads `GROUP:INDEX`, if the plan has such a case.
    pub fn parse(text: &str, plan: &Plan) -> Option<Self> {
        let (group, index) = text.split_once(':')?;
        let id = Self {
            group: group.parse().ok()?,
            index: index.parse().ok()?,
        };
        let exists = id.index < plan.groups.get(id.group)?.size();
        // Each case has one spelling, so `+1` and `01` are refused.
        let is_canonical = id.to_string() == text;
        (exists && is_canonical).then_some(id)
    }

    pub fn kind(self, plan: &Plan) -> GroupKind {
        plan.groups[self.group].kind()
    }

    pub fn visibility(self, plan: &Plan) -> Visibility {
        self.planned(plan).question.visibility
    }

    pub fn is_public(self, plan: &Plan) -> bool {
        self.visibility(plan) == Visibility::Public
    }

    pub fn is_generated(self, plan: &Plan) -> bool {
        self.index >= plan.groups[self.group].cases.len()
    }

    /// Tells whether the case gets its expectation from a reference.
    pub fn needs_reference(self, plan: &Plan) -> bool {
        self.planned(plan).expectation.awaits_reference()
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.group, self.index)
    }
}

/// Lists every case, in the plan's order.
pub fn all(plan: &Plan) -> impl Iterator<Item = CaseId> + Clone {
    (0..plan.groups.len()).flat_map(|group| of_group(plan, group))
}

/// Lists the cases of the groups of one kind, in the plan's order.
pub fn of_kind(plan: &Plan, kind: GroupKind) -> impl Iterator<Item = CaseId> + Clone {
    all(plan).filter(move |id| id.kind(plan) == kind)
}

/// Lists the cases of one group, both written and generated.
pub fn of_group(plan: &Plan, group: usize) -> impl Iterator<Item = CaseId> + Clone + use<> {
    (0..plan.groups[group].size()).map(move |index| CaseId { group, index })
}
