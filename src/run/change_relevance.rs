//! Whether a change touches anything that the plan's cases can load. It errs towards yes.
//!
//! A file counts as loadable if its name, or its folder's, is a word in a file that is. That needs no parser, and
//! covers imports, data files and compiled output in any language.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use holdout_core::evidence::Event;
use holdout_core::judge::results::Judgement;
use holdout_core::plan::Plan;
use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::text::counted;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Tree;

use super::Run;
use super::journal::Journal;

const TEXT_BYTES: u64 = 4 << 20;
/// A chain of imports longer than this is taken to reach everything.
const ROUNDS: usize = 16;

impl Run {
    /// Only informs, so a base that cannot be read is passed over.
    pub(crate) async fn note_if_out_of_reach(&self, tree: &Arc<Tree>, events: &Journal<'_>) {
        let counts = events.tally().counts();
        let is_green = counts.passed == counts.planned
            && events.tally().judgement(Visibility::Hidden) == Judgement::Pass;
        let Some(base) = self.base.clone().filter(|_| is_green) else {
            return;
        };
        let (plan, tree) = (Arc::clone(&self.plan), Arc::clone(tree));
        let changes = blocking(move || {
            Ok(unreached_changes(
                &plan,
                &tree,
                &base.checkout.commit_tree(&base.commit)?,
            ))
        });
        if let Ok(Some(count)) = changes.await {
            let files = counted(count, "file");
            events.emit(Event::Note(format!(
                "This change touches {files}, and none that the plan loads, so the green says little about it."
            )));
        }
    }
}

/// Whether the plan can load no file that differs from the base's.
pub(crate) fn is_untouched(plan: &Plan, tree: &Tree, base: &Tree) -> bool {
    tree.differences_from_committed(base).next().is_none()
        || unreached_changes(plan, tree, base).is_some()
}

/// The number of changed files, if there are any and the plan can load none of them.
fn unreached_changes(plan: &Plan, tree: &Tree, base: &Tree) -> Option<usize> {
    let changed: BTreeSet<_> = tree.differences_from_committed(base).collect();
    let is_prose = |path: &[u8]| {
        path.starts_with(b".github/")
            || [&b".md"[..], b".rst"].iter().any(|end| path.ends_with(end))
    };
    // A build may read any file without naming it.
    if changed.is_empty() || (plan.build.is_some() && !changed.iter().all(|path| is_prose(path))) {
        return None;
    }
    let mut words = HashSet::new();
    let targets: BTreeSet<&Target> = plan.cases().map(|case| &*case.question.target).collect();
    for target in targets {
        let name = if let Target::Command(_) = target {
            target.label()
        } else {
            target.module().to_owned()
        };
        add_words(
            &mut words,
            if name == "." {
                b"package index"
            } else {
                name.as_bytes()
            },
        );
    }
    let mut read = HashSet::new();
    for _ in 0..ROUNDS {
        let is_named = |path: &[u8]| {
            let mut names = path.rsplit(|&byte| byte == b'/').map(|name| {
                name.split(|byte| !is_word_byte(*byte))
                    .find(|word| !word.is_empty())
            });
            names
                .by_ref()
                .take(if is_prose(path) { 1 } else { 2 })
                .any(|word| word.is_none_or(|word| words.contains(word)))
        };
        if changed.iter().any(|path| is_named(path)) {
            return None;
        }
        let is_new = |path: &[u8], size| {
            size <= TEXT_BYTES && !is_prose(path) && !read.contains(path) && is_named(path)
        };
        let texts: Vec<_> = tree.contents(is_new).collect();
        if texts.is_empty() {
            return Some(changed.len());
        }
        for (path, text) in texts {
            read.insert(path);
            add_words(&mut words, &text);
        }
    }
    None
}

fn add_words(words: &mut HashSet<Vec<u8>>, text: &[u8]) {
    words.extend(text.split(|byte| !is_word_byte(*byte)).map(<[u8]>::to_vec));
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
