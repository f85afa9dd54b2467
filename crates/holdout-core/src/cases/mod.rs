//! From a plan and a seed to the cases in the order in which they run.

mod case_set;
mod reference_answers;
mod shard_index;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Visibility;
use holdout_protocol::setting::Isolation;

pub use self::case_set::{CaseSet, ResolvedCase};
pub use self::reference_answers::{ReferenceAnswers, expectation_of};
pub use self::shard_index::ShardIndex;
use crate::inputs::{Generator, SeedCase};
use crate::plan::{Case, Comparison, Expectation, GroupKind, Plan, Protocol};

/// A case's place in its plan. It does not depend on the order of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CaseId {
    pub group: usize,
    pub index: usize,
}

impl CaseId {
    /// The case as the plan has it, which for a generated one is a blank. A [`CaseSet`] has it whole.
    pub fn planned(self, plan: &Plan) -> &Case {
        let group = &plan.groups[self.group];
        match &group.generate {
            Some(generate) if self.is_generated(plan) => &generate.blank,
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
        (id.index < plan.groups.get(id.group)?.size() && id.to_string() == text).then_some(id)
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

    /// Whether a reference gives its expectation.
    pub fn needs_reference(self, plan: &Plan) -> bool {
        matches!(self.planned(plan).expectation, Expectation::Awaited)
    }
}

impl std::fmt::Display for CaseId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.group, self.index)
    }
}

/// Every case, in the plan's order.
pub fn all(plan: &Plan) -> impl Iterator<Item = CaseId> + Clone {
    (0..plan.groups.len()).flat_map(|group| of_group(plan, group))
}

pub fn of_kind(plan: &Plan, kind: GroupKind) -> impl Iterator<Item = CaseId> + Clone {
    all(plan).filter(move |id| id.kind(plan) == kind)
}

pub fn of_group(plan: &Plan, group: usize) -> impl Iterator<Item = CaseId> + Clone + use<> {
    (0..plan.groups[group].size()).map(move |index| CaseId { group, index })
}

/// The same code always meets the same cases in the same order, and any edit meets others.
pub fn seed(plan: &Plan, tree: Digest) -> Digest {
    // The plan's bytes come last and whole, so that the seed does not follow from the public pin.
    Digest::of_parts([b"holdout-v1 seed\0", &tree.0[..], plan.bytes()])
}

/// `None` for a group that generates nothing.
pub fn generator(plan: &Plan, group: usize, seed: Digest) -> Option<Generator<'_>> {
    let seed = Digest::of_parts([b"group", &seed.0[..], &(group as u64).to_be_bytes()]);
    let group = &plan.groups[group];
    let generate = group.generate.as_ref()?;
    let mut families = std::collections::BTreeMap::new();
    let seed_cases = generate.seed_cases(&group.cases).map(|(number, case)| {
        let Comparison {
            absolute,
            relative,
            unordered,
            trim,
            ignore,
            ..
        } = &*case.comparison;
        let (kind, next) = (
            (
                &case.question.target,
                absolute.to_bits(),
                relative.to_bits(),
                unordered,
                trim,
                ignore,
            ),
            families.len(),
        );
        let family = *families.entry(kind).or_insert(next);
        SeedCase {
            number,
            input: &case.question.input,
            family,
            is_parent: generate.varies(case),
            is_model: generate.fills(case),
        }
    });
    Some(Generator::new(
        generate.rules(),
        seed,
        &generate.blank.question.input,
        seed_cases.collect(),
    ))
}

/// The order for one tree, so that code cannot answer by call number.
pub fn ordered(plan: &Plan, tree: Digest, share: ShardIndex) -> Vec<CaseId> {
    let mut ids: Vec<_> = all(plan).filter(|&id| share.owns(id)).collect();
    if plan.protocol == Protocol::HoldoutV1 {
        let seed = seed(plan, tree);
        ids.sort_by_cached_key(|id| {
            Digest::of_parts([
                b"order",
                &seed.0[..],
                &(id.group as u64).to_be_bytes(),
                &(id.index as u64).to_be_bytes(),
            ])
        });
    }
    ids
}

/// The order in which lanes take cases. A warm one has one module loaded at a time, so a module's cases stay together.
pub fn queue(plan: &Plan, ordered: &[CaseId], kind: GroupKind) -> Vec<CaseId> {
    let mut cases: Vec<_> = ordered
        .iter()
        .copied()
        .filter(|id| id.kind(plan) == kind)
        .collect();
    if plan.setting.isolation != Isolation::Container {
        let mut ranks = std::collections::BTreeMap::new();
        cases.sort_by_cached_key(|id| {
            let next = ranks.len();
            *ranks
                .entry(id.planned(plan).question.target.module())
                .or_insert(next)
        });
    }
    cases
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::with_cases;

    #[test]
    fn the_order_is_a_shuffle_that_only_the_tree_and_the_plan_decide() {
        let plan = with_cases(&["{expected: 1}"; 20].join(","));
        let mut order = ordered(&plan, Digest::of(b"a"), ShardIndex::WHOLE);
        assert_eq!(order, ordered(&plan, Digest::of(b"a"), ShardIndex::WHOLE));
        assert_ne!(order, ordered(&plan, Digest::of(b"b"), ShardIndex::WHOLE));
        order.sort();
        assert_eq!(order, all(&plan).collect::<Vec<_>>());
    }
}

#[cfg(test)]
mod reference_answers_tests;
