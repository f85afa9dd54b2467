//! Finds unsealed plans with hidden cases in a tree. They would be mounted with the tree, where the
//! code under test could read its answers.

use holdout_core::plan::{PLAN_BYTES, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::Tree;

/// The largest file that is searched for a key. It has room for an identity file, or for a `.env`
/// that holds one.
const KEY_FILE_BYTES: u64 = 16 * 1024;

/// Gives the tree without the copies of the plan and of its key.
pub(crate) fn remove(plan: &Plan, mut tree: Tree) -> Tree {
    let copies: Vec<_> = find(plan, &tree).map(<[u8]>::to_vec).collect();
    tree.retain(|path| copies.iter().all(|copy| copy != path));
    tree
}

/// Fails if the tree holds a copy of the plan or of its key.
pub(crate) fn refuse(plan: &Plan, tree: &Tree) -> Result<(), RunError> {
    let Some(path) = find(plan, tree).next() else {
        return Ok(());
    };
    Err(RunError::new(
        Reason::CheckoutRefused,
        format!(
            "{} in the checkout is a plan with hidden cases in clear, or its key, so the code \
             could read its answers.",
            quoted(path)
        ),
        "Remove it, seal it, or mark its cases public. Replace any hidden case or key that it gave \
         away.",
    ))
}

/// Gives the paths that hold the plan's own bytes under any name, another version of the plan under
/// a plan's file ending, or its key. A plan without hidden cases has nothing to give away.
fn find<'a>(plan: &'a Plan, tree: &'a Tree) -> impl Iterator<Item = &'a [u8]> {
    let has_hidden_cases = plan.has_hidden_cases();
    let may_be_plan = move |path: &[u8], size| {
        has_hidden_cases && has_plan_ending(path) && size <= PLAN_BYTES as u64
    };
    let may_hold_key =
        move |_: &[u8], size| has_hidden_cases && !plan.keys().is_empty() && size <= KEY_FILE_BYTES;

    let exact_copies = tree
        .find_content(plan.digest())
        .filter(move |_| has_hidden_cases);
    let other_versions = tree.contents(may_be_plan).filter_map(|(path, bytes)| {
        let is_copy = plan.has_copy_in(&String::from_utf8_lossy(path), bytes);
        is_copy.then_some(path)
    });
    let key_files = tree
        .contents(may_hold_key)
        .filter(|(_, bytes)| holds_key(plan, bytes))
        .map(|(path, _)| path);
    exact_copies.chain(other_versions).chain(key_files)
}

fn has_plan_ending(path: &[u8]) -> bool {
    let path = path.to_ascii_lowercase();
    path.ends_with(b".json") || path.ends_with(b".yaml") || path.ends_with(b".yml")
}

fn holds_key(plan: &Plan, bytes: &[u8]) -> bool {
    plan.keys()
        .iter()
        .any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some())
}
