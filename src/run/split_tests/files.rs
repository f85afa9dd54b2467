//! Decides which files each container of a group gets. The tests always come from the trusted
//! side, and the code never gets their source.

use std::collections::BTreeSet;

use holdout_core::cases::ShardIndex;
use holdout_core::plan::SplitTests;
use holdout_sandbox::snapshot::{Found, Listing, Tree};

const SOURCE_ENDINGS: [&[u8]; 3] = [b".py", b".pyc", b".pyi"];

pub(super) struct TestFiles<'a> {
    tests: &'a SplitTests,
    /// The tree of the test container.
    pub(super) tree: Tree,
    /// The paths that the folder of hidden tests has.
    hidden_paths: BTreeSet<Vec<u8>>,
}

impl<'a> TestFiles<'a> {
    /// `trusted` is the code on which the tests are sorted.
    pub(super) fn new(
        tests: &'a SplitTests,
        base: Tree,
        hidden: Option<Tree>,
        trusted: &Tree,
    ) -> Self {
        let mut files = Self {
            tests,
            tree: base,
            hidden_paths: BTreeSet::new(),
        };
        if let Some(hidden) = hidden {
            files.hidden_paths = hidden.listing().after(b"").map(<[u8]>::to_vec).collect();
            files.tree.overlay(hidden);
        }
        // The runner learns from its own tree which modules are under test. So a module that only
        // the reference has is there too, but empty, because the reference may be secret.
        let listing = files.tree.listing();
        for path in paths(&trusted.listing(), |path| files.is_code(path)) {
            if path.ends_with(".py") && listing.find(&path) == Found::Nothing {
                files.tree.add_file(&path, b"");
            }
        }
        files
    }

    pub(super) fn is_test(&self, path: &[u8]) -> bool {
        self.hidden_paths.contains(path) || self.tests.is_test(path)
    }

    pub(super) fn is_code(&self, path: &[u8]) -> bool {
        self.tests.code.matches(path) && !self.is_test(path)
    }

    /// Tells whether a file is one of the tests' that the code must not read.
    pub(super) fn is_withheld(&self, path: &[u8]) -> bool {
        let is_source = SOURCE_ENDINGS.iter().any(|ending| path.ends_with(ending));
        let is_secret = self.hidden_paths.contains(path) || (is_source && self.is_test(path));
        is_secret && !self.tests.data.matches(path)
    }

    /// Gives the tree of a code container: `code`, with only the data of the trusted tests.
    pub(super) fn for_code(&self, code: &Tree) -> Tree {
        self.with_trusted_tests(code, |path| !self.is_withheld(path))
    }

    /// Gives the tree of a plain container: `code`, with the trusted tests in place of its own.
    pub(super) fn for_plain_run(&self, code: &Tree) -> Tree {
        self.with_trusted_tests(code, |_| true)
    }

    /// Lists the files that the runner is not to collect: the base's tests where hidden ones take
    /// their place, and the files of other shards.
    pub(super) fn files_to_skip(&self, share: ShardIndex) -> Vec<String> {
        let listing = self.tree.listing();
        let (replaced, mut dealt): (Vec<_>, Vec<_>) = paths(&listing, |_| true)
            .into_iter()
            .partition(|path| self.is_replaced(path.as_bytes()));
        // Any file may hold a doctest, so all are dealt out. The tests go first, to spread evenly.
        dealt.sort_by_key(|path| !self.is_withheld(path.as_bytes()));
        let of_other_shards = dealt
            .into_iter()
            .enumerate()
            .filter(|(position, _)| !share.owns_turn(*position))
            .map(|(_, path)| path);
        replaced.into_iter().chain(of_other_shards).collect()
    }

    fn is_replaced(&self, path: &[u8]) -> bool {
        self.tests.hidden.is_some() && self.is_test(path) && !self.hidden_paths.contains(path)
    }

    fn with_trusted_tests(&self, code: &Tree, is_wanted: impl Fn(&[u8]) -> bool) -> Tree {
        let mut trusted_tests = self.tree.clone();
        trusted_tests.retain(|path| self.is_test(path) && is_wanted(path));
        let mut tree = code.clone();
        tree.retain(|path| !self.is_test(path));
        tree.overlay(trusted_tests);
        tree
    }
}

/// Lists the paths that `is_wanted` accepts. A path that is no UTF-8 names no module, and is left
/// out.
pub(super) fn paths(listing: &Listing, is_wanted: impl Fn(&[u8]) -> bool) -> Vec<String> {
    listing
        .after(b"")
        .filter(|path| is_wanted(path))
        .filter_map(|path| String::from_utf8(path.to_vec()).ok())
        .collect()
}
