//! The seed of a run, and the two things that follow from it: the order of the cases, and the
//! generators of new inputs.

use std::collections::BTreeMap;

use holdout_protocol::digest::Digest;
use holdout_protocol::setting::Isolation;

use super::case_id::{CaseId, all};
use super::shard_index::ShardIndex;
use crate::inputs::{Generator, SeedCase};
use crate::plan::{Case, GroupKind, Plan, Protocol};

/// Derives the seed of a run from the plan and the candidate's tree. So the same code always meets
/// the same cases in the same order, and any edit meets others.
pub fn seed(plan: &Plan, tree: Digest) -> Digest {
    // The plan's bytes come last and whole, so that the seed does not follow from the public pin.
    Digest::of_parts([b"holdout-v1 seed\0", &tree.0[..], plan.bytes()])
}

/// Makes the generator of one group from the run's seed. Gives `None` for a group that generates
/// nothing.
pub fn generator(plan: &Plan, group: usize, seed: Digest) -> Option<Generator<'_>> {
    let group_seed = Digest::of_parts([b"group", &seed.0[..], &(group as u64).to_be_bytes()]);
    let group = &plan.groups[group];
    let generate = group.generate.as_ref()?;
    let mut families = BTreeMap::new();
    let mut seed_cases = Vec::new();
    for (number, case) in generate.seed_cases(&group.cases) {
        seed_cases.push(SeedCase {
            number,
            input: &case.question.input,
            family: number_in_order_seen(&mut families, family_key(case)),
            may_be_mutated: generate.varies(case),
            may_be_filled: generate.fills(case),
        });
    }
    let template = &generate.template.question.input;
    Some(Generator::new(
        generate.rules(),
        group_seed,
        template,
        seed_cases,
    ))
}

/// Lists the cases of one shard in the order in which they run on this tree. Under `holdout-v1` the
/// seed shuffles them, so that code cannot answer by counting its calls.
pub fn ordered(plan: &Plan, tree: Digest, shard: ShardIndex) -> Vec<CaseId> {
    let mut ids: Vec<_> = all(plan).filter(|&id| shard.owns(id)).collect();
    if plan.protocol == Protocol::HoldoutV1 {
        let seed = seed(plan, tree);
        ids.sort_by_cached_key(|id| {
            let group = (id.group as u64).to_be_bytes();
            let index = (id.index as u64).to_be_bytes();
            Digest::of_parts([b"order", &seed.0[..], &group, &index])
        });
    }
    ids
}

/// Lists the cases of one kind in the order in which workers take them. A worker that reuses its
/// container has one module loaded at a time, so the cases of a module are then kept together.
pub fn queue(plan: &Plan, ordered: &[CaseId], kind: GroupKind) -> Vec<CaseId> {
    let mut cases: Vec<_> = ordered
        .iter()
        .copied()
        .filter(|id| id.kind(plan) == kind)
        .collect();
    if plan.setting.isolation != Isolation::Container {
        let mut modules = BTreeMap::new();
        cases.sort_by_cached_key(|id| {
            let module = id.planned(plan).question.target.module();
            number_in_order_seen(&mut modules, module)
        });
    }
    cases
}

/// Gives what the cases of one family have in common: their target and their way of comparing.
fn family_key(case: &Case) -> impl Ord {
    let comparison = &*case.comparison;
    (
        &case.question.target,
        comparison.absolute.to_bits(),
        comparison.relative.to_bits(),
        comparison.unordered,
        comparison.trim,
        &comparison.ignore,
    )
}

/// Gives a key's number. Keys are numbered from 0, in the order in which they are first seen.
fn number_in_order_seen<K: Ord>(seen: &mut BTreeMap<K, usize>, key: K) -> usize {
    let next = seen.len();
    *seen.entry(key).or_insert(next)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::testing::with_cases;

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
