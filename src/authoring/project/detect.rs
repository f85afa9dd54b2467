//! Chooses a checkout's language, and puts the guesses about the project together.

use holdout_protocol::error::RunError;
use holdout_protocol::runtime::{Language, Runtime};
use holdout_sandbox::snapshot::Checkout;

use super::description::Project;
use super::files::Files;
use super::{node, python};

const TEST_FOLDERS: [&str; 4] = ["test", "tests", "spec", "__tests__"];
/// Each glob on the right is listed among the tests if some path matches the pattern on its left.
const TEST_GLOBS: [(&str, &str); 5] = [
    (r"(^|/)test_[^/]*\.py$", "**/test_*.py"),
    (r"_test\.py$", "**/*_test.py"),
    (r"\.py$", "**/conftest.py"),
    (r"\.test\.[cm]?[jt]sx?$", "**/*.test.*"),
    (r"\.spec\.[cm]?[jt]sx?$", "**/*.spec.*"),
];
/// Matches the files at the top of a checkout that hold tests or configure them.
const TOP_TEST_FILES: &str = concat!(
    r"^(tests?\.(py|[cm]?js)|pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml",
    r"|package\.json|\.mocharc.*)$",
);

impl Project {
    /// Describes the project in `checkout`. A given `runtime` overrides the guessed one, but a
    /// checkout with neither Node nor Python code is refused either way.
    pub(crate) fn of(checkout: &Checkout, runtime: Option<Runtime>) -> Result<Self, RunError> {
        let tree = checkout.work_tree()?;
        let files = Files::of(&tree);
        let guessed_runtime = guess_runtime(&files)?;
        let runtime = runtime.unwrap_or(guessed_runtime);
        let mut project = if runtime.loads(Language::Python) {
            python::describe(&files)
        } else {
            node::check_package(&files)?;
            node::describe(&files)
        };
        project.test_paths = test_paths(&files);
        project.find_ignored(checkout, &files);
        Ok(project)
    }
}

/// Goes by the packaging files. Where both languages have one, or neither, it counts source files.
fn guess_runtime(files: &Files) -> Result<Runtime, RunError> {
    let is_node_package = files.has("package.json");
    let is_python_package = ["pyproject.toml", "setup.py", "setup.cfg"]
        .iter()
        .any(|name| files.has(name));
    if is_node_package && !is_python_package {
        return Ok(Runtime::Node);
    }
    if is_python_package && !is_node_package {
        return Ok(Runtime::Python);
    }
    let python_files = files.count_ending_in(&[".py"]);
    let node_files = files.count_ending_in(&[".js", ".cjs", ".mjs", ".ts"]);
    if python_files > node_files {
        Ok(Runtime::Python)
    } else if node_files > 0 {
        Ok(Runtime::Node)
    } else {
        Err(RunError::launcher(
            "The checkout has no Node or Python code.",
            "Write a command plan: see docs/plans.md.",
        ))
    }
}

fn test_paths(files: &Files) -> Vec<String> {
    let mut paths = Vec::new();
    for folder in TEST_FOLDERS {
        if files.has_match(&format!("^{folder}/")) {
            paths.push(folder.to_owned());
        }
    }
    for (pattern, glob) in TEST_GLOBS {
        if files.has_match(pattern) {
            paths.push(glob.to_owned());
        }
    }
    paths.extend(files.matching(TOP_TEST_FILES));
    paths
}
