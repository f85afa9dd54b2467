//! Works out a group of split tests for a Python project: its runner, its code and its arguments.

use std::collections::BTreeSet;

use holdout_protocol::split::Runner;

use super::description::SplitSuite;
use super::files::{Files, matches};
use super::python::project_name;
use super::python_config::pytest_setting;
use crate::authoring::mutants::is_auxiliary;

/// pytest finds the files that have these names by itself.
const USUAL_NAMES: &str = r"(^|/)(test_[^/]*|[^/]*_test)\.py$";
/// A file with such a name holds tests only if it defines some. `testing.py` often does not.
const OTHER_NAMES: &str = r"(^|/)(test[^/]*|[^/]*_tests)\.py$";
/// The names of the folders and modules that hold tests or their helpers.
const TEST_SUPPORT: &str =
    r"^((\w+_)?tests?|unittests?|testing|test_?(utils?|helpers?|support|suite|data))$";
/// The folders and modules at the top of a checkout that are seldom part of the project's code.
const SIDE_NAMES: [&str; 15] = [
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "build",
    "doc",
    "docs",
    "example",
    "examples",
    "fabfile",
    "hatch_build",
    "scripts",
    "tasks",
    "tools",
    "versioneer",
];

/// Gives `None` if the project has no tests, or no code that they could import.
pub(super) fn describe(files: &Files) -> Option<SplitSuite> {
    let tests = test_files(files);
    let code = code_paths(files, &tests);
    if tests.is_empty() || code.is_empty() {
        return None;
    }
    // Inside `code`, a file counts as a test only by its usual name or by its folder's.
    let unusual_tests = tests.iter().filter(|path| {
        let is_in_test_folder = path.contains("/tests/") || path.contains("/test/");
        let is_in_code = code.iter().any(|folder| folder == top_of(path));
        is_in_code && !is_in_test_folder && !matches(USUAL_NAMES, path)
    });
    Some(SplitSuite {
        runner: Runner::Pytest,
        args: pytest_args(files, &tests),
        unittest_args: unittest_args(files, &tests),
        files: unusual_tests.cloned().collect(),
        data: Vec::new(),
        env: Vec::new(),
        is_partial: false,
        code,
    })
}

/// Lists the files that hold tests. Those of examples and tools count only if there are no others.
fn test_files(files: &Files) -> Vec<String> {
    let defines_tests = |path: &String| matches(r"(?m)^\s*(async )?def test", files.text(path));
    let mut tests = BTreeSet::from_iter(files.matching(USUAL_NAMES));
    tests.extend(
        files
            .matching(OTHER_NAMES)
            .into_iter()
            .filter(defines_tests),
    );
    let (of_side_folders, of_project): (Vec<_>, Vec<_>) = tests
        .into_iter()
        .filter(|path| !matches(r"(^|/)(\.\w+|venv|_?vendor|third_party)/", path))
        .partition(|path| SIDE_NAMES.contains(&top_of(path)));
    if of_project.is_empty() {
        of_side_folders
    } else {
        of_project
    }
}

/// Lists the project's packages and modules, at the top of the checkout and in `src/`.
fn code_paths(files: &Files, tests: &[String]) -> Vec<String> {
    let own_name = project_name(files);
    let sources = files.matching(r"\.py$");
    let tops: BTreeSet<_> = sources
        .iter()
        .filter(|path| !tests.contains(path) && !is_auxiliary(path))
        .map(|path| top_of(path))
        .collect();
    let of_project = sources
        .iter()
        .filter(|path| !SIDE_NAMES.contains(&top_of(path).trim_end_matches(".py")));
    let (of_tests, of_code): (Vec<_>, Vec<_>) = of_project.partition(|path| is_auxiliary(path));
    let text_of_tests = joined_text(files, &of_tests);
    let text_of_code = joined_text(files, &of_code);

    let is_code = |top: &&str| {
        let name = top.trim_start_matches("src/").trim_end_matches(".py");
        if name == own_name {
            return true;
        }
        // The tests' helpers may hold assertions, so a pull request must not supply them.
        if matches(TEST_SUPPORT, name) || !matches(r"^\w+$", name) {
            return false;
        }
        let is_importable = top.ends_with(".py") || files.has(&format!("{top}/__init__.py"));
        let import = format!(r"(?m)^\s*(from|import)\s+{name}\b");
        if top.starts_with("src/") || matches(&import, &text_of_code) {
            return true;
        }
        // A tool that only the tests import may be what they compare the code with.
        !SIDE_NAMES.contains(&name) && (is_importable || matches(&import, &text_of_tests))
    };
    let mut code: Vec<_> = tops
        .into_iter()
        .filter(is_code)
        .map(str::to_owned)
        .collect();
    // With this file, `src` is itself the package.
    if files.has("src/__init__.py") {
        code.retain(|path| !path.starts_with("src/"));
        code.push("src".to_owned());
    }
    code
}

fn joined_text(files: &Files, paths: &[&String]) -> String {
    let texts: Vec<_> = paths.iter().map(|path| files.text(path)).collect();
    texts.join("\n")
}

/// Gives unittest's arguments, or `None` unless unittest would run all that pytest would.
fn unittest_args(files: &Files, tests: &[String]) -> Option<Vec<String>> {
    let needs_pytest = r"(?m)\bpytest\b|^(async )?def test|^class Test\w*(\((object)?\))?:";
    let texts = || tests.iter().map(|path| files.text(path));
    let is_configured = ["testpaths", "addopts", "python_files"]
        .iter()
        .any(|key| pytest_setting(files, key).is_some());
    if is_configured
        || files.has_match(r"(^|/)conftest\.py$|^\.?pytest\.(ini|toml)$")
        || texts().any(|text| matches(needs_pytest, text))
        || !texts().any(|text| text.contains("unittest"))
    {
        return None;
    }
    if tests.iter().all(|path| is_discovered(files, "", path)) {
        return Some(Vec::new());
    }
    let folder = top_of(tests.first()?);
    let start = format!("{folder}/");
    let finds_all = tests.iter().all(|path| is_discovered(files, &start, path));
    finds_all.then(|| ["discover", "-s", folder].map(str::to_owned).into())
}

/// Tells whether unittest finds a file from the folder `start`. It enters only packages.
fn is_discovered(files: &Files, start: &str, path: &str) -> bool {
    let Some(rest) = path.strip_prefix(start) else {
        return false;
    };
    let is_package = |end: usize| files.has(&format!("{start}{}/__init__.py", &rest[..end]));
    matches(r"(^|/)test\w*\.py$", rest) && rest.match_indices('/').all(|(end, _)| is_package(end))
}

/// Names the tests, unless the project's own settings tell pytest what to collect.
fn pytest_args(files: &Files, tests: &[String]) -> Vec<String> {
    let collects_doctests =
        pytest_setting(files, "addopts").is_some_and(|options| options.contains("--doctest-"));
    let says_where = ["testpaths", "python_files"]
        .iter()
        .any(|key| pytest_setting(files, key).is_some());
    if says_where || collects_doctests {
        return Vec::new();
    }
    let mut paths = BTreeSet::new();
    for path in tests {
        // pytest collects a file with an unusual name only if that file is an argument.
        let is_found_in_folder = matches(USUAL_NAMES, path);
        paths.insert(if is_found_in_folder {
            top_of(path)
        } else {
            path
        });
    }
    paths.into_iter().map(str::to_owned).collect()
}

/// Gives the file or folder at the top of the checkout, or directly in `src/`, that holds `path`.
fn top_of(path: &str) -> &str {
    let start = if path.starts_with("src/") {
        "src/".len()
    } else {
        0
    };
    match path[start..].find('/') {
        Some(slash) => &path[..start + slash],
        None => path,
    }
}
