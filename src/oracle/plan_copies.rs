//! Finds plans with hidden cases that lie in a tree in clear, and would be mounted with it.

use crate::fault::{Fault, Reason};
use crate::plan::{PLAN_BYTES, Plan};
use crate::snapshot::Tree;
use crate::text::quoted;

/// The plan's own bytes under any name, and other versions of it in files that are named like plans.
pub(super) fn find<'a>(plan: &'a Plan, tree: &'a Tree) -> impl Iterator<Item = &'a [u8]> {
    let has_secrets = plan.has_hidden_cases();
    let may_be_plan = move |path: &[u8], size| {
        let has_ending = [&b".json"[..], b".yaml", b".yml"].iter().any(|end| path.to_ascii_lowercase().ends_with(end));
        has_secrets && has_ending && size <= PLAN_BYTES as u64
    };
    let is_twin = |(path, bytes)| plan.has_twin_in(&String::from_utf8_lossy(path), bytes).then_some(path);
    tree.find_content(plan.digest()).filter(move |_| has_secrets).chain(tree.contents(may_be_plan).filter_map(is_twin))
}

pub(super) fn refuse(plan: &Plan, tree: &Tree) -> Result<(), Fault> {
    find(plan, tree).next().map_or(Ok(()), |path| {
        Err(Fault::new(
            Reason::CheckoutRefused,
            format!(
                "{} in the checkout is a plan with hidden cases in clear, so the code could read its answers.",
                quoted(path)
            ),
            "Remove it, seal it, or mark its cases public. Replace any hidden case that it gave away.",
        ))
    })
}
