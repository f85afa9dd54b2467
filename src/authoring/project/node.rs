//! Guesses a Node project's entry point, tests, dependencies and build, mostly from `package.json`.

use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Runtime;
use serde_json::Value as Json;

use super::description::{Build, Dependencies, Project};
use super::files::{Files, matches, words};
use super::node_suite;
use crate::authoring::mutants::is_auxiliary;

/// The first of these that a project has says what to install. Yarn's lock is not read, so such a
/// project's ranges are resolved anew.
const LISTS: [&str; 4] = [
    "pnpm-lock.yaml",
    "npm-shrinkwrap.json",
    "package-lock.json",
    "package.json",
];

/// Refuses a `package.json` that does not parse, since nearly every guess would be wrong without it.
pub(super) fn check_package(files: &Files) -> Result<(), RunError> {
    let text = files.text("package.json");
    match serde_json::from_str::<Json>(text) {
        Err(error) if !text.is_empty() => Err(RunError::launcher(
            format!("package.json is not JSON: {error}."),
            "Mend it, and save it as UTF-8.",
        )),
        _ => Ok(()),
    }
}

pub(super) fn describe(files: &Files) -> Project {
    let package: Json = serde_json::from_str(files.text("package.json")).unwrap_or_default();
    let build = build(files, &package);
    let output_folder = build
        .as_ref()
        .and_then(|build| build.outputs.first())
        .map(String::as_str);
    let (split_suite, why_not_split) = match node_suite::describe(files, &package, output_folder) {
        Ok(suite) => (suite, None),
        Err(reason) => (None, Some(reason)),
    };
    Project {
        split_suite,
        why_not_split,
        module: entry_point(files),
        test_command: test_command(files, &package),
        dependencies: dependencies(files),
        build,
        ..Project::blank(Runtime::Node)
    }
}

fn entry_point(files: &Files) -> Option<String> {
    if files.has("package.json") || files.has("index.js") {
        return Some(".".to_owned());
    }
    let top_scripts = files.matching(r"^[^/]+\.[cm]?js$");
    top_scripts.into_iter().find(|path| !is_auxiliary(path))
}

fn test_command(files: &Files, package: &Json) -> Option<Vec<String>> {
    if let Some(command) = script_command(package, "test") {
        return Some(command);
    }
    let has_tests = files.has_match(r"(^test/.*|^test|\.test)\.[cm]?js$");
    has_tests.then(|| words("node --test"))
}

/// A project without any dependency gets the key too, so that a pull request can add the first.
fn dependencies(files: &Files) -> Dependencies {
    let list = LISTS.into_iter().find(|path| files.has(path));
    Dependencies {
        files: Vec::from_iter(list.map(str::to_owned)),
        ..Dependencies::default()
    }
}

/// Gives the `build` script, if the package's main file lies in a folder that the checkout lacks,
/// or that the project builds anew for its tests.
fn build(files: &Files, package: &Json) -> Option<Build> {
    let main = package["main"]
        .as_str()
        .or(package["exports"].as_str())
        .unwrap_or("index.js")
        .trim_start_matches("./");
    let (folder, _) = main.split_once('/')?;
    let builds_first = ["pretest", "test"].iter().any(|name| {
        let script = package["scripts"][name].as_str().unwrap_or_default();
        matches(r"\b(run|run-s|yarn|pnpm) build( |$)", script)
    });
    if !builds_first && files.has_match(&format!("^{}/", regex::escape(folder))) {
        return None;
    }
    Some(Build {
        command: script_command(package, "build")?,
        outputs: vec![folder.to_owned()],
        size_mib: None,
    })
}

/// Gives the command that runs one of the package's scripts, through a shell only if it needs one.
fn script_command(package: &Json, name: &str) -> Option<Vec<String>> {
    let script = package["scripts"][name].as_str()?;
    // `npm init` writes this placeholder.
    if script.contains("no test specified") {
        return None;
    }
    let is_plain = script
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b" ./_-".contains(&byte));
    if is_plain {
        Some(words(script))
    } else {
        Some(["sh", "-c", script].map(str::to_owned).into())
    }
}
