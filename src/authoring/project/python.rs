//! Guesses a Python project's entry point, tests and dependencies.

use holdout_protocol::runtime::Runtime;
use regex::Regex;

use super::description::Project;
use super::files::{Files, words};
use super::python_packages::Packages;
use super::python_suite;
use crate::authoring::mutants::is_auxiliary;

pub(super) fn describe(files: &Files) -> Project {
    let tests = files.matching(r"(^|/)(test[^/]*|[^/]*_test)\.py$");
    let command_is_pytest = !tests.is_empty() && uses_pytest(files, &tests);
    let test_command = if command_is_pytest {
        Some(words("python3 -m pytest"))
    } else if tests.is_empty() {
        None
    } else {
        Some(unittest_command(files, &tests))
    };
    let split_suite = python_suite::describe(files);
    let runner_is_pytest = split_suite
        .as_ref()
        .is_some_and(|suite| suite.unittest_args.is_none());
    let packages = Packages::of(files, command_is_pytest || runner_is_pytest);
    Project {
        module: entry_point(files),
        test_command,
        split_suite,
        has_pytest: packages.includes("pytest"),
        dependencies: packages.dependencies,
        ..Project::blank(Runtime::Python)
    }
}

/// How likely a module is to be the entry point. The least is the likeliest, and each field breaks
/// the ties of those before it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    differs_from_project_name: bool,
    is_not_in_project_name: bool,
    is_single_file: bool,
    module: String,
}

fn entry_point(files: &Files) -> Option<String> {
    let project_name = project_name(files);
    let candidates = files.matching(r"^(src/)?\w+(/__init__)?\.py$");
    let best = candidates
        .iter()
        .filter(|path| !is_auxiliary(path))
        .map(|path| rank(path, &project_name))
        .min()?;
    Some(best.module)
}

fn rank(path: &str, project_name: &str) -> Rank {
    let module = path
        .trim_start_matches("src/")
        .trim_end_matches(".py")
        .trim_end_matches("/__init__");
    Rank {
        differs_from_project_name: module != project_name,
        is_not_in_project_name: !project_name.contains(module),
        is_single_file: !path.contains("__init__"),
        module: module.to_owned(),
    }
}

/// Gives the name that the packaging files declare, spelled as a module's. It may be empty.
pub(super) fn project_name(files: &Files) -> String {
    let settings = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini"]
        .map(|name| files.text(name))
        .join("\n");
    first_capture(
        r#"(?m)(?:^|setup\()\s*name\s*=\s*["']?([\w.-]+)"#,
        &settings,
    )
    .unwrap_or_default()
    .replace('-', "_")
    .to_lowercase()
}

/// Assumes pytest, unless the tests mention `unittest` and nothing points to pytest.
fn uses_pytest(files: &Files, tests: &[String]) -> bool {
    let tests_mention = |word: &str| tests.iter().any(|path| files.text(path).contains(word));
    !tests_mention("unittest")
        || tests_mention("pytest")
        || files.has_match(r"conftest\.py$|^pytest\.ini$")
}

fn unittest_command(files: &Files, tests: &[String]) -> Vec<String> {
    // unittest searches a folder by itself only if the folder is a package.
    if let Some((folder, _)) = tests.iter().find_map(|path| path.split_once('/'))
        && !files.has(&format!("{folder}/__init__.py"))
    {
        return words(&format!("python3 -m unittest discover -s {folder}"));
    }
    words("python3 -m unittest")
}

fn first_capture(pattern: &str, text: &str) -> Option<String> {
    let captures = Regex::new(pattern).ok()?.captures(text)?;
    Some(captures[1].to_owned())
}
