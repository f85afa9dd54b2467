//! Guesses a Node project's entry point, tests, dependencies and build, mostly from `package.json`.

use std::collections::BTreeSet;

use holdout_protocol::runtime::Runtime;
use serde_json::Value as Json;

use super::description::{Build, Install, Project};
use super::files::{Files, words};
use crate::authoring::mutants::is_auxiliary;

/// Each lock file, with the command that installs from it. The first one that a project has wins.
const INSTALLERS: [(&str, &str); 4] = [
    ("package-lock.json", "npm ci --ignore-scripts"),
    (
        "pnpm-lock.yaml",
        "npm install --global pnpm && pnpm install --frozen-lockfile --ignore-scripts",
    ),
    (
        "yarn.lock",
        "yarn install --frozen-lockfile --ignore-scripts",
    ),
    ("package.json", "npm install --ignore-scripts"),
];

pub(super) fn describe(files: &Files) -> Project {
    let package: Json = serde_json::from_str(files.text("package.json")).unwrap_or_default();
    Project {
        module: entry_point(files),
        test_command: test_command(files, &package),
        install: install(files, &package),
        build: build(files, &package),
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

fn install(files: &Files, package: &Json) -> Option<Install> {
    let lists_any = |key: &str| package[key].as_object().is_some_and(|all| !all.is_empty());
    if !lists_any("dependencies") && !lists_any("devDependencies") {
        return None;
    }
    let (lock_file, installer) = INSTALLERS
        .into_iter()
        .find(|(lock_file, _)| files.has(lock_file))?;
    let context = BTreeSet::from(["package.json", lock_file].map(str::to_owned));
    let command = format!("{installer} && ln -s /deps/node_modules /node_modules");
    Some((context.into_iter().collect(), command))
}

/// Gives the `build` script, if the package's main file lies in a folder that the checkout lacks.
fn build(files: &Files, package: &Json) -> Option<Build> {
    let main = package["main"]
        .as_str()
        .or(package["exports"].as_str())
        .unwrap_or("index.js")
        .trim_start_matches("./");
    let (folder, _) = main.split_once('/')?;
    if files.has_match(&format!("^{}/", regex::escape(folder))) {
        return None;
    }
    Some(Build {
        command: script_command(package, "build")?,
        output_folder: folder.to_owned(),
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
