//! What the containers of a split run are asked to do.

use std::collections::HashSet;

use holdout_protocol::split::Runner;
use serde::Serialize;
use serde_json::json;

use crate::workspace::Workspace;

/// The flags of Node that change which code is loaded, or what it can do.
const NODE_FLAGS: [&str; 6] = [
    "--conditions",
    "--experimental-sqlite",
    "--experimental-strip-types",
    "--experimental-transform-types",
    "--expose-gc",
    "--throw-deprecation",
];

/// How a suite is to be run.
#[derive(Clone, Serialize)]
pub struct Job {
    pub seed: u32,
    pub runner: Runner,
    pub args: Vec<String>,
    pub exclude: Vec<String>,
    /// The paths in the test container's tree that are under test.
    pub code_files: Vec<String>,
    /// The paths in the test container's tree that are tests, or their data.
    pub test_files: Vec<String>,
    /// Those of `test_files` that the code container lacks.
    pub withheld_files: Vec<String>,
    /// What the code may ask of the tests. It is `None` beside trusted code, which may ask freely.
    pub permits: Option<Vec<String>>,
    /// Whether a stand-in that agrees to everything takes the place of the code.
    pub is_control: bool,
    /// Whether a test that is not split can still run in one process. A hidden one cannot.
    pub can_run_plain: bool,
    pub max_round_trips: u64,
}

/// Which of a suite's tests are to be run.
#[derive(Clone, Default, Serialize)]
pub struct Selection {
    /// The IDs to run, or `None` for all.
    pub only: Option<Vec<String>>,
    /// The files that are not to be collected.
    pub skip_files: Vec<String>,
    /// Those of `skip_files` that have cost a pod. mocha loads the others, for their hooks.
    pub broken_files: Vec<String>,
    /// Those of `only` whose outcome nobody needs. They run because later tests may depend on them.
    pub uncounted: HashSet<String>,
}

/// The job of the container in which the runner runs.
#[derive(Serialize)]
pub(super) struct RunnerJob<'a> {
    pub(super) role: &'static str,
    pub(super) key: String,
    pub(super) copies_tree: bool,
    pub(super) node_flags: Vec<String>,
    /// The IDs that earlier pods have run.
    pub(super) skip: Vec<&'a str>,
    #[serde(flatten)]
    pub(super) job: &'a Job,
    #[serde(flatten)]
    pub(super) selection: &'a Selection,
}

impl Job {
    /// Gives the job of the code's container. It names no test, because tests may be hidden.
    pub(super) fn for_code(&self, code: &Workspace) -> impl Serialize + use<> {
        json!({
            "role": "code",
            "copies_tree": code.setting.is_writable,
            "seed": self.seed,
            "node_flags": self.node_flags(),
        })
    }

    /// Picks the arguments that the code's process has to start with too.
    pub(super) fn node_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if !matches!(self.runner, Runner::Mocha | Runner::Node) {
            return flags;
        }
        let mut words = self.args.iter();
        while let Some(word) = words.next() {
            if word == "--conditions" || (word == "-C" && self.runner == Runner::Node) {
                flags.extend(words.next().map(|name| format!("--conditions={name}")));
            } else if word
                .split('=')
                .next()
                .is_some_and(|it| NODE_FLAGS.contains(&it))
            {
                flags.push(word.clone());
            }
        }
        flags
    }
}
