//! Tells whether a change touches anything that the plan's cases can load. It errs towards yes.
//!
//! A file counts as loadable if its name, or its folder's, is a word in a loadable file. That needs
//! no parser, and covers imports, data files and compiled output in any language.

use std::collections::{BTreeSet, HashSet};

use holdout_core::plan::Plan;
use holdout_protocol::question::Target;
use holdout_sandbox::snapshot::Tree;

/// The largest file whose words are read.
const TEXT_BYTES: u64 = 4 << 20;
/// A chain of imports that is longer than this is taken to load everything.
const LONGEST_IMPORT_CHAIN: usize = 16;

type Words = HashSet<Vec<u8>>;

/// Tells whether every file that the plan can load is the same as in the base.
pub(crate) fn is_untouched(plan: &Plan, tree: &Tree, base: &Tree) -> bool {
    tree.differences_from_committed(base).next().is_none()
        || count_if_irrelevant(plan, tree, base).is_some()
}

/// Gives the number of changed files, if there are some and the plan can load none of them.
pub(crate) fn count_if_irrelevant(plan: &Plan, tree: &Tree, base: &Tree) -> Option<usize> {
    let changed: BTreeSet<_> = tree.differences_from_committed(base).collect();
    if changed.is_empty() {
        return None;
    }
    // A build, a test runner or a web framework may read any file without naming it.
    if (plan.build.is_some() || plan.has_split_tests() || plan.setting.service.is_some())
        && !changed.iter().all(|path| is_prose(path))
    {
        return None;
    }

    let mut words = words_of_targets(plan);
    let mut already_read = HashSet::new();
    for _ in 0..LONGEST_IMPORT_CHAIN {
        if changed.iter().any(|path| is_named(path, &words)) {
            return None;
        }
        let is_newly_loadable = |path: &[u8], size| {
            size <= TEXT_BYTES
                && !is_prose(path)
                && !already_read.contains(path)
                && is_named(path, &words)
        };
        let texts: Vec<_> = tree.contents(is_newly_loadable).collect();
        if texts.is_empty() {
            return Some(changed.len());
        }
        for (path, text) in texts {
            already_read.insert(path);
            add_words(&mut words, &text);
        }
    }
    None
}

/// Gives the words of the plan's modules and commands, from which the search starts.
fn words_of_targets(plan: &Plan) -> Words {
    let mut words = Words::new();
    let targets: BTreeSet<&Target> = plan.cases().map(|case| &*case.question.target).collect();
    for target in targets {
        let name = match target {
            Target::Command(_) => target.label(),
            Target::Export { .. } => target.module().to_owned(),
        };
        if name == "." {
            // The top folder is loaded through its `package.json` or its `index.js`.
            add_words(&mut words, b"package index");
        } else {
            add_words(&mut words, name.as_bytes());
        }
    }
    words
}

/// Tells whether `words` has the first word of the file's name or, unless the file is prose, of its
/// folder's name. A name without any word counts as named.
fn is_named(path: &[u8], words: &Words) -> bool {
    let names_to_try = if is_prose(path) { 1 } else { 2 };
    path.rsplit(|&byte| byte == b'/')
        .take(names_to_try)
        .any(|name| first_word(name).is_none_or(|word| words.contains(word)))
}

fn is_prose(path: &[u8]) -> bool {
    path.starts_with(b".github/") || path.ends_with(b".md") || path.ends_with(b".rst")
}

fn first_word(name: &[u8]) -> Option<&[u8]> {
    name.split(|byte| !is_word_byte(*byte))
        .find(|word| !word.is_empty())
}

fn add_words(words: &mut Words, text: &[u8]) {
    words.extend(text.split(|byte| !is_word_byte(*byte)).map(<[u8]>::to_vec));
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}
