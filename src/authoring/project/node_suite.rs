//! Works out a group of split tests for a Node project: its code, and which files are its tests.

use std::collections::BTreeSet;

use holdout_core::plan::Conventions;
use serde_json::Value as Json;

use super::description::SplitSuite;
use super::files::{Files, matches};
use super::node_runner::{self, Found, Invocation};

const SCRIPT: &str = r"\.([cm]?[jt]s|[jt]sx)$";
/// A plan knows these for tests, wherever they are.
const USUAL_TESTS: &str =
    r"(^|/)(tests?|__(fixtures|mocks|snapshots|tests)__)/|\.(spec|test)\.([cm]?[jt]s|[jt]sx)$";
/// A plan knows these for tests only outside `code`.
const OTHER_TESTS: &str = r"(^|/)(specs?/|(tests?|spec)[-_.][^/]*$|[^/]*[-_](tests?|spec)\.\w+$)";
const TEST_SUPPORT: &str =
    r"(?i)(^|/)(test[-_]?(utils?|helpers?|setup)|setup[-_]?tests|jest[-.]setup)[./]";
/// The folders and scripts at the top of a checkout that are seldom part of the project's code.
const SIDE_NAMES: &str = concat!(
    r"(?i)^(\.|(bench(es|marks?)?|coverage|demos?|docs?|examples?|node_modules|perf|scripts|tools",
    r"|typings|website|gruntfile|gulpfile)($|\.)|[^/]*\.(conf|config|d|test-d)\.)",
);

/// Gives `None` if the project has no tests, or no code that they could import. The error says why
/// its tests cannot be split. `output_folder` is what its build makes.
pub(super) fn describe(
    files: &Files,
    package: &Json,
    output_folder: Option<&str>,
) -> Result<Option<SplitSuite>, String> {
    let mut found = node_runner::find(files, package).into_iter();
    let invocation = match found.next() {
        Some(Found::Known(invocation)) => invocation,
        Some(Found::Other(name)) => return Err(format!("holdout cannot split {name}'s tests yet")),
        Some(Found::InAnotherFolder) => return Err("the tests start in another folder".to_owned()),
        None => return Ok(None),
    };
    check(&invocation, output_folder)?;

    let (usual_tests, others): (Vec<_>, Vec<_>) = files
        .matching(SCRIPT)
        .into_iter()
        .filter(|path| !matches("(^|/)node_modules/", path))
        .partition(|path| matches(USUAL_TESTS, path));
    let is_test = |path: &String| {
        let defines_tests = matches(OTHER_TESTS, path)
            && matches(Conventions::DEFINES_NODE_TESTS, files.text(path));
        defines_tests || matches(TEST_SUPPORT, path) || matches(r"^(specs?/|tests?\.)", path)
    };
    let (other_tests, sources): (Vec<_>, Vec<_>) = others.into_iter().partition(is_test);
    let mut code: BTreeSet<_> = sources.iter().map(|path| top_of(path)).collect();
    code.retain(|top| !matches(SIDE_NAMES, top));
    if code.is_empty() || (usual_tests.is_empty() && other_tests.is_empty()) {
        return Ok(None);
    }
    let needs_naming = |path: &&String| code.contains(top_of(path)) || !matches(OTHER_TESTS, path);
    Ok(Some(SplitSuite {
        runner: invocation.runner,
        args: invocation.args,
        unittest_args: None,
        files: other_tests.iter().filter(needs_naming).cloned().collect(),
        data: fixture_folders(usual_tests.iter().chain(&other_tests)),
        env: invocation.env,
        is_partial: found.next().is_some(),
        code: code.into_iter().map(str::to_owned).collect(),
    }))
}

fn check(invocation: &Invocation, output_folder: Option<&str>) -> Result<(), String> {
    let values = invocation.env.iter().map(|(_, value)| value);
    let mut flags = invocation.prefix.iter().chain(values);
    if flags.any(|word| word.contains("--experimental-vm-modules")) {
        return Err("holdout cannot split tests that Jest runs as ES modules".to_owned());
    }
    let is_built = |word: &String| Some(top_of(word.trim_start_matches("./"))) == output_folder;
    if invocation.args.iter().any(is_built) {
        return Err(
            "the tests are made by the build, which their container does not run".to_owned(),
        );
    }
    Ok(())
}

/// Lists the folders of fixtures that have scripts. The code gets no script of the tests' otherwise.
fn fixture_folders<'a>(tests: impl Iterator<Item = &'a String>) -> Vec<String> {
    let folder_of = |path: &'a String| {
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        folders.find(|folder| matches("(?i)(^|/)_*fixtures?[^/]*$", folder))
    };
    let folders: BTreeSet<_> = tests.filter_map(folder_of).collect();
    folders.into_iter().map(str::to_owned).collect()
}

fn top_of(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}
