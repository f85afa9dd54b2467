//! From a plan and a seed to the cases in the order in which they run.

use crate::digest::Digest;
use crate::plan::{Case, Plan, Protocol};

/// A case's place in its plan. It does not depend on the order of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CaseId {
    pub(crate) group: usize,
    pub(crate) index: usize,
}

impl CaseId {
    pub(crate) fn case(self, plan: &Plan) -> &Case {
        &plan.groups[self.group].cases[self.index]
    }
}

/// Every case, as written.
pub(crate) fn written(plan: &Plan) -> impl Iterator<Item = CaseId> {
    let groups = plan.groups.iter().enumerate();
    groups.flat_map(|(group, cases)| (0..cases.cases.len()).map(move |index| CaseId { group, index }))
}

/// The order for one tree. Any edit draws a new one, so code cannot answer by call number.
pub(crate) fn ordered(plan: &Plan, tree: Digest) -> Vec<CaseId> {
    let mut ids: Vec<_> = written(plan).collect();
    if plan.protocol == Protocol::HoldoutV1 {
        // The plan's bytes come last and whole, so that the seed does not follow from the public pin.
        let seed = Digest::of_parts([b"holdout-v1 seed\0", &tree.0[..], plan.bytes()]);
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::tests::with_cases;

    #[test]
    fn the_order_is_a_shuffle_that_only_the_tree_and_the_plan_decide() {
        let plan = with_cases(&["{expected: 1}"; 20].join(","));
        let mut order = ordered(&plan, Digest::of(b"a"));
        assert_eq!(order, ordered(&plan, Digest::of(b"a")));
        assert_ne!(order, ordered(&plan, Digest::of(b"b")));
        order.sort();
        assert_eq!(order, written(&plan).collect::<Vec<_>>());
    }
}
