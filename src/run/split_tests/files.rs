//! Decides which files each container of a group gets. The tests always come from the trusted
//! side, and the code never gets their source.

use std::collections::{BTreeSet, HashMap};

use holdout_core::cases::ShardIndex;
use holdout_core::plan::SplitTests;
use holdout_protocol::digest::Digest;
use holdout_sandbox::snapshot::{Found, Listing, Tree};

pub(super) struct TestFiles<'a> {
    tests: &'a SplitTests,
    /// The tree of the test container.
    pub(super) tree: Tree,
    /// The paths that the folder of hidden tests has.
    hidden_paths: BTreeSet<Vec<u8>>,
    /// The turn of each file when they are dealt out to the shards.
    turns: HashMap<String, usize>,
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
            turns: HashMap::new(),
        };
        if let Some(hidden) = hidden {
            files.hidden_paths = hidden.listing().after(b"").map(<[u8]>::to_vec).collect();
            files.tree.overlay(hidden);
        }
        // The runner learns from its own tree which modules are under test. So a module that only
        // the reference has is there too, but empty, because the reference may be secret.
        let listing = files.tree.listing();
        for path in paths(&trusted.listing(), |path| files.is_code(path)) {
            let is_module = tests.conventions().is_module(path.as_bytes());
            if is_module && listing.find(&path) == Found::Nothing {
                files.tree.add_file(&path, b"");
            }
        }
        // Any file may hold a doctest, so all are dealt out. The tests go first, to spread evenly.
        let mut dealt = paths(&files.tree.listing(), |path| !files.is_replaced(path));
        dealt.sort_by_key(|path| !files.is_withheld(path.as_bytes()));
        files.turns = dealt.into_iter().zip(0..).collect();
        files
    }

    /// Gives the files of another version of these public tests. Each file stays with its shard.
    pub(super) fn with_tree(&self, tree: Tree, trusted: &Tree) -> Self {
        Self {
            turns: self.turns.clone(),
            ..Self::new(self.tests, tree, None, trusted)
        }
    }

    pub(super) fn is_test(&self, path: &[u8]) -> bool {
        self.hidden_paths.contains(path) || self.tests.is_test(path)
    }

    pub(super) fn is_code(&self, path: &[u8]) -> bool {
        self.tests.code.matches(path) && !self.is_test(path)
    }

    /// Tells whether a file is one of the tests' that the code must not read.
    pub(super) fn is_withheld(&self, path: &[u8]) -> bool {
        let is_source = self.tests.conventions().is_telling(path);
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
        let turn_of = |path: &str| match self.turns.get(path) {
            Some(&turn) => turn,
            None => Digest::of(path.as_bytes()).0[0].into(),
        };
        let mut skipped = paths(&self.tree.listing(), |_| true);
        skipped.retain(|path| self.is_replaced(path.as_bytes()) || !share.owns_turn(turn_of(path)));
        skipped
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

/// Gives the text of a file, which is empty if the tree has none at that path.
pub(super) fn text_in(tree: &Tree, wanted: &str) -> String {
    let mut found = tree.contents(|path, _| path == wanted.as_bytes());
    let content = found.next().map(|(_, content)| content).unwrap_or_default();
    encoding_rs::UTF_8.decode(&content).0.into_owned()
}

#[cfg(test)]
mod tests {
    use holdout_core::plan::{Pin, Plan, PlanText};

    use super::*;

    const BASE: [&str; 4] = [
        "pkg/a.py",
        "tests/data.txt",
        "tests/test_a.py",
        "tests/test_b.py",
    ];

    fn plan(keys: &str) -> Plan {
        let digest = "a".repeat(64);
        let keys = keys.replace("FROM", &format!("from: {{path: h, sha256: {digest}}}"));
        let text = format!(
            "{{protocol: holdout-v1, image: i@sha256:{digest}, runtime: python, \
             groups: [{{name: a, tests: {{runner: pytest, code: [pkg], {keys}}}}}]}}"
        );
        let pin = Pin::from(Digest::of(text.as_bytes()));
        Plan::read(PlanText::new("plan.yaml", text.into_bytes()), &pin).unwrap()
    }

    /// Makes a tree in which every file holds the name of its owner.
    fn tree(owner: &str, paths: &[&str]) -> Tree {
        let mut tree = Tree::default();
        for path in paths {
            tree.add_file(path, owner.as_bytes());
        }
        tree
    }

    fn owners(tree: &Tree) -> String {
        let files = tree.contents(|_, _| true);
        let words: Vec<_> = files
            .map(|(path, owner)| [path, &owner].join(&b'='))
            .collect();
        String::from_utf8(words.join(&b' ')).unwrap()
    }

    #[test]
    fn the_candidate_brings_its_code_and_the_base_its_tests() {
        let plan = plan("");
        let tests = plan.groups[0].tests.as_ref().unwrap();
        let base = tree("base", &BASE);
        let files = TestFiles::new(tests, base.clone(), None, &base);
        let changed = [
            "conftest.py",
            "pkg/a.py",
            "pkg/test_new.py",
            "tests/data.txt",
        ];
        let candidate = tree("new", &changed);
        assert_eq!(files.tree.digest(), base.digest());
        assert_eq!(
            owners(&files.for_code(&candidate)),
            "pkg/a.py=new tests/data.txt=base"
        );
        assert_eq!(
            owners(&files.for_plain_run(&candidate)),
            "pkg/a.py=new tests/data.txt=base tests/test_a.py=base tests/test_b.py=base"
        );
    }

    #[test]
    fn the_code_gets_only_those_hidden_files_that_data_names() {
        let plan = plan("FROM, data: [exam/input.txt]");
        let tests = plan.groups[0].tests.as_ref().unwrap();
        let hidden = tree(
            "hidden",
            &["exam/input.txt", "exam/answers.txt", "tests/test_a.py"],
        );
        let solution = tree("solution", &["pkg/a.py", "pkg/b.py"]);
        let files = TestFiles::new(tests, tree("base", &BASE), Some(hidden), &solution);
        assert_eq!(
            owners(&files.for_code(&tree("new", &["pkg/a.py"]))),
            "exam/input.txt=hidden pkg/a.py=new tests/data.txt=base"
        );
        assert!(owners(&files.tree).contains("pkg/a.py=base pkg/b.py= tests/"));
        assert_eq!(
            files.files_to_skip(ShardIndex::WHOLE),
            ["tests/data.txt", "tests/test_b.py"]
        );
    }

    #[test]
    fn exactly_one_shard_collects_each_file() {
        let plan = plan("");
        let tests = plan.groups[0].tests.as_ref().unwrap();
        let base = tree("base", &BASE);
        let files = TestFiles::new(tests, base.clone(), None, &base);
        let skipped = |share: &str| files.files_to_skip(share.parse().unwrap());
        assert!(skipped("1/1").is_empty());
        assert_eq!(skipped("1/2"), ["tests/data.txt", "tests/test_b.py"]);
        assert_eq!(skipped("2/2"), ["pkg/a.py", "tests/test_a.py"]);
    }
}
