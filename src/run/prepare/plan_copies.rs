//! Finds plans with hidden cases that lie in a tree in clear, and would be mounted with it.

use holdout_core::plan::{PLAN_BYTES, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::Tree;

/// Room for an identity file, or a `.env` that holds one.
const KEY_FILE_BYTES: u64 = 16 * 1024;

/// The plan's own bytes under any name, other versions of it in files that are named like plans, and its key.
fn find<'a>(plan: &'a Plan, tree: &'a Tree) -> impl Iterator<Item = &'a [u8]> {
    let has_secrets = plan.has_hidden_cases();
    let may_be_plan = move |path: &[u8], size| {
        let has_ending = [&b".json"[..], b".yaml", b".yml"]
            .iter()
            .any(|end| path.to_ascii_lowercase().ends_with(end));
        has_secrets && has_ending && size <= PLAN_BYTES as u64
    };
    let is_plan_copy = |(path, bytes)| {
        plan.has_copy_in(&String::from_utf8_lossy(path), bytes)
            .then_some(path)
    };
    let may_be_key =
        move |_: &[u8], size| has_secrets && !plan.keys().is_empty() && size <= KEY_FILE_BYTES;
    let is_key = |(path, bytes): (_, Vec<u8>)| {
        plan.keys()
            .iter()
            .any(|key| memchr::memmem::find(&bytes, key.as_bytes()).is_some())
            .then_some(path)
    };
    let exact = tree
        .find_content(plan.digest())
        .filter(move |_| has_secrets);
    exact
        .chain(tree.contents(may_be_plan).filter_map(is_plan_copy))
        .chain(tree.contents(may_be_key).filter_map(is_key))
}

pub(crate) fn removed(plan: &Plan, mut tree: Tree) -> Tree {
    let copies: Vec<_> = find(plan, &tree).map(<[u8]>::to_vec).collect();
    tree.retain(|path| copies.iter().all(|copy| copy != path));
    tree
}

pub(crate) fn refuse(plan: &Plan, tree: &Tree) -> Result<(), RunError> {
    find(plan, tree).next().map_or(Ok(()), |path| {
        Err(RunError::new(
            Reason::CheckoutRefused,
            format!(
                "{} in the checkout is a plan with hidden cases in clear, or its key, so the code could read its answers.",
                quoted(path)
            ),
            "Remove it, seal it, or mark its cases public. Replace any hidden case or key that it gave away.",
        ))
    })
}
