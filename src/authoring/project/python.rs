//! Guesses a Python project's entry point, tests and dependencies.

use holdout_protocol::runtime::Runtime;
use regex::Regex;

use super::description::{Install, Project};
use super::files::{Files, words};
use crate::authoring::mutants::is_auxiliary;

/// Each lock file, with the command that installs from it. The first one that a project has wins.
const INSTALLERS: [(&str, &str); 2] = [
    (
        "uv.lock",
        "pip install uv && uv export --frozen --no-emit-project -o r.txt && pip install -r r.txt",
    ),
    (
        "poetry.lock",
        "pip install poetry && POETRY_VIRTUALENVS_CREATE=false poetry install --no-root",
    ),
];

pub(super) fn describe(files: &Files) -> Project {
    let mut project = Project {
        module: entry_point(files),
        install: install(files),
        ..Project::blank(Runtime::Python)
    };
    let tests = files.matching(r"(^|/)(test[^/]*|[^/]*_test)\.py$");
    if tests.is_empty() {
        return project;
    }
    if uses_pytest(files, &tests) {
        project.test_command = Some(words("python3 -m pytest"));
        project.install = Some(with_pytest(project.install));
    } else {
        project.test_command = Some(unittest_command(files, &tests));
    }
    project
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
fn project_name(files: &Files) -> String {
    let settings = ["pyproject.toml", "setup.cfg", "setup.py", "tox.ini"]
        .map(|name| files.text(name))
        .join("\n");
    first_capture(r#"(?m)^\s*name\s*=\s*["']?([\w.-]+)"#, &settings)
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

fn with_pytest(install: Option<Install>) -> Install {
    match install {
        Some((context, command)) => (context, format!("{command} && pip install pytest")),
        None => (Vec::new(), "pip install pytest".to_owned()),
    }
}

/// Says how to install the dependencies without the project itself, because an installed copy of
/// the project could stand in for the candidate.
fn install(files: &Files) -> Option<Install> {
    for (lock_file, command) in INSTALLERS {
        if files.has(lock_file) {
            let context = vec!["pyproject.toml".to_owned(), lock_file.to_owned()];
            return Some((context, command.to_owned()));
        }
    }
    let lists = files.matching(r"^([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$");
    let mut pip_args: Vec<_> = lists.iter().map(|list| format!("-r {list}")).collect();
    pip_args.extend(declared_dependencies(files)?);
    if pip_args.is_empty() {
        return None;
    }
    Some((lists, format!("pip install {}", pip_args.join(" "))))
}

/// Gives each dependency that `pyproject.toml` or `setup.py` declares, quoted for a shell.
fn declared_dependencies(files: &Files) -> Option<Vec<String>> {
    let settings = [files.text("pyproject.toml"), files.text("setup.py")].join("\n");
    let list_pattern = r"(?ms)^\s*(?:dependencies|install_requires)\s*=\s*\[(.*?)\]\s*,?\s*$";
    let list = first_capture(list_pattern, &settings).unwrap_or_default();
    // Comments are matched too, so that a string inside one is not taken for a dependency.
    let comment_or_string = Regex::new(r#"[#].*|"\w[^"\n]*"|'\w[^'\n]*'"#).ok()?;
    let mut dependencies = Vec::new();
    for found in comment_or_string.find_iter(&list) {
        let token = found.as_str();
        if !token.starts_with('#') {
            let unquoted = &token[1..token.len() - 1];
            dependencies.push(format!("'{}'", unquoted.replace('\'', "\"")));
        }
    }
    Some(dependencies)
}

fn first_capture(pattern: &str, text: &str) -> Option<String> {
    let captures = Regex::new(pattern).ok()?.captures(text)?;
    Some(captures[1].to_owned())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_list_of_requirements_does_not_hide_the_declared_dependencies() {
        let declared =
            "dependencies = [\n  \"a>=1\", # not \"c\"\n  \"b; python_version < '3.11'\",\n]\n";
        let files = Files(BTreeMap::from([
            ("pyproject.toml".to_owned(), declared.to_owned()),
            ("dev.requirements.txt".to_owned(), String::new()),
        ]));
        let (context, command) = install(&files).unwrap();
        assert_eq!(context, ["dev.requirements.txt"]);
        assert_eq!(
            command,
            r#"pip install -r dev.requirements.txt 'a>=1' 'b; python_version < "3.11"'"#
        );
        assert_eq!(install(&Files(BTreeMap::new())), None);
    }
}
