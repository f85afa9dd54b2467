//! Works out which packages a Python project's code and tests need, and which files name them.
//!
//! The project itself is never among them, because an installed copy could stand in for the
//! candidate.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value as Json;

use super::description::Dependencies;
use super::files::Files;
use super::python::project_name;
use super::python_config::{ini_lines, pytest_setting, strings, toml_file};

/// The first of these that a project has wins.
const LOCKS: [&str; 3] = ["uv.lock", "poetry.lock", "pylock.toml"];
const LISTS: &str = r"^([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$";
const TEST_FILES: &str = r"(^|/)(test[^/]*|[^/]*_test|conftest)\.py$";
const IMPORT: &str = r#"(?m)(?:^\s*(?:import|from)\s+|importorskip\(\s*["'])(\w+)"#;
/// A list of requirements that has one of these words in its path is not for running the tests.
const OTHER_PURPOSES: [&str; 8] = [
    "build",
    "doc",
    "lint",
    "mypy",
    "packaging",
    "release",
    "typecheck",
    "typing",
];
/// The names of a group of dependencies, or of an extra, that is for the tests.
const TEST_GROUPS: [&str; 3] = ["test", "tests", "testing"];
/// Tools that projects list beside the tests' dependencies, and that tests do not import.
const DEVELOPMENT_TOOLS: [&str; 12] = [
    "black",
    "build",
    "flake8",
    "mypy",
    "nox",
    "pre_commit",
    "pyright",
    "ruff",
    "sphinx",
    "tox",
    "tox_uv",
    "twine",
];
/// pytest refuses an option in `addopts` unless the plugin that defines it is installed.
const PLUGINS_BY_OPTION: [(&str, &str); 5] = [
    ("--cov", "pytest-cov"),
    ("--benchmark", "pytest-benchmark"),
    ("--numprocesses", "pytest-xdist"),
    ("-n", "pytest-xdist"),
    ("--timeout", "pytest-timeout"),
];
const PLUGINS_BY_SETTING: [(&str, &str); 3] = [
    ("asyncio_mode", "pytest-asyncio"),
    ("timeout", "pytest-timeout"),
    ("DJANGO_SETTINGS_MODULE", "pytest-django"),
];

pub(super) struct Packages {
    pub(super) dependencies: Dependencies,
    /// The names of all that `dependencies` asks for itself.
    names: BTreeSet<String>,
}

impl Packages {
    pub(super) fn of(files: &Files, needs_pytest: bool) -> Self {
        let pyproject = toml_file(files, "pyproject.toml");
        let mut packages = Self {
            dependencies: Dependencies::default(),
            names: BTreeSet::new(),
        };
        let lock = LOCKS.into_iter().find(|path| files.has(path));
        let has_manifest = pyproject["project"].is_object()
            || pyproject["tool"]["poetry"].is_object()
            || pyproject["dependency-groups"].is_object();
        packages.take_manifest(
            files,
            &pyproject,
            lock.or(has_manifest.then_some("pyproject.toml")),
        );
        // Beside a lock, such lists are usually its exports.
        if lock.is_none() {
            packages.take_lists(files);
        }

        let mut undeclared = in_setup_files(files, "install_requires");
        let for_tests = for_tests_in_setup_files(files);
        let has_list_for_tests = packages
            .dependencies
            .files
            .iter()
            .any(|path| path.contains("test"));
        if for_tests.is_empty() && packages.dependencies.groups.is_empty() && !has_list_for_tests {
            undeclared.extend(in_tox(files));
        }
        undeclared.extend(for_tests);
        if needs_pytest {
            undeclared.extend(pytest_and_its_plugins(files).into_iter().map(str::to_owned));
        }
        let own_name = name_of(&project_name(files));
        for requirement in undeclared {
            let name = name_of(&requirement);
            let is_wanted = name != own_name && !DEVELOPMENT_TOOLS.contains(&name.as_str());
            if is_wanted && packages.names.insert(name) {
                packages.dependencies.add.push(requirement);
            }
        }
        if lock != Some("pylock.toml") {
            packages.take_extras_that_tests_import(files, &pyproject);
        }
        packages
    }

    pub(super) fn includes(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Takes the groups that are for the tests. If there are none, it takes the one for development,
    /// provided that this has the tests' runner.
    fn take_manifest(&mut self, files: &Files, pyproject: &Json, file: Option<&str>) {
        let Some(file) = file else { return };
        self.dependencies.files.push(file.to_owned());
        // This lock has only the groups that it was exported with.
        if file == "pylock.toml" {
            return;
        }
        let names_in = |group: &str| names_in_group(files, pyproject, group, &mut BTreeSet::new());
        let mut groups: Vec<_> = TEST_GROUPS
            .into_iter()
            .filter(|it| !names_in(it).is_empty())
            .collect();
        if groups.is_empty()
            && names_in("dev")
                .iter()
                .any(|name| name.starts_with("pytest"))
        {
            groups.push("dev");
        }
        self.names
            .extend(groups.iter().flat_map(|group| names_in(group)));
        self.names.extend(
            strings(&pyproject["project"]["dependencies"])
                .iter()
                .map(|it| name_of(it)),
        );
        self.dependencies.groups = groups.into_iter().map(str::to_owned).collect();
    }

    /// Tests skip themselves when an optional package is missing, so without its extra they would
    /// check nothing.
    fn take_extras_that_tests_import(&mut self, files: &Files, pyproject: &Json) {
        let Some(extras) = pyproject["project"]["optional-dependencies"].as_object() else {
            return;
        };
        let imported = imported_by_tests(files);
        let own_name = name_of(&project_name(files));
        for (extra, requirements) in extras {
            // A package from an address would be refused, and the whole list with it.
            let has_address = strings(requirements).iter().any(|it| it.contains('@'));
            if has_address || !is_for_a_feature(extra) {
                continue;
            }
            let names = names_in_group(files, pyproject, extra, &mut BTreeSet::new());
            let is_missing = |name: &String| imported.contains(name) && !self.names.contains(name);
            if names.iter().filter(|it| **it != own_name).any(is_missing) {
                self.names.extend(names);
                self.dependencies.groups.push(extra.clone());
            }
        }
    }

    fn take_lists(&mut self, files: &Files) {
        let lists = lists_to_install(files);
        for list in with_included_lists(files, &lists) {
            let requirements = files.text(&list).lines().filter_map(requirement_in_line);
            self.names.extend(requirements.map(|text| name_of(&text)));
        }
        self.dependencies.files.extend(lists);
    }
}

/// Gives a requirement's name, spelled as a module's.
pub(super) fn name_of(requirement: &str) -> String {
    let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || "._-".contains(*letter);
    let name: String = requirement.chars().take_while(is_in_name).collect();
    name.replace(['-', '.'], "_").to_lowercase()
}

fn is_for_a_feature(extra: &str) -> bool {
    let mut words = OTHER_PURPOSES.iter().chain(&["dev", "test"]);
    extra != "all" && !words.any(|word| extra.starts_with(word))
}

/// Gives the top-level modules that the tests import, in lower case.
fn imported_by_tests(files: &Files) -> BTreeSet<String> {
    let Ok(import) = Regex::new(IMPORT) else {
        return BTreeSet::new();
    };
    let mut modules = BTreeSet::new();
    for path in files.matching(TEST_FILES) {
        let imports = import.captures_iter(files.text(&path));
        modules.extend(imports.map(|found| found[1].to_lowercase()));
    }
    modules
}

fn pytest_and_its_plugins(files: &Files) -> Vec<&'static str> {
    let options = pytest_setting(files, "addopts").unwrap_or_default();
    let has_option = |option: &str| options.split(' ').any(|word| word.starts_with(option));
    let for_options = PLUGINS_BY_OPTION
        .into_iter()
        .filter(|(option, _)| has_option(option));
    let for_settings = PLUGINS_BY_SETTING
        .into_iter()
        .filter(|(key, _)| pytest_setting(files, key).is_some());
    let plugins = for_options.chain(for_settings).map(|(_, plugin)| plugin);
    std::iter::once("pytest").chain(plugins).collect()
}

/// Reads a list of requirements that `setup.py` or `setup.cfg` has under `key`. A plan cannot read
/// those files, so they go into `add`.
fn in_setup_files(files: &Files, key: &str) -> Vec<String> {
    let mut requirements = list_in_setup_py(files, &format!(r"{key}\s*="));
    let lines = ini_lines(files.text("setup.cfg"), "options", key);
    requirements.extend(lines.iter().filter_map(|line| requirement_in_line(line)));
    requirements
}

fn for_tests_in_setup_files(files: &Files) -> Vec<String> {
    let mut requirements = in_setup_files(files, "tests_require");
    for name in TEST_GROUPS {
        let lines = ini_lines(files.text("setup.cfg"), "options.extras_require", name);
        requirements.extend(lines.iter().filter_map(|line| requirement_in_line(line)));
        requirements.extend(list_in_setup_py(files, &format!(r#"["']{name}["']\s*:"#)));
    }
    requirements
}

fn in_tox(files: &Files) -> Vec<String> {
    let lines = ini_lines(files.text("tox.ini"), "testenv", "deps");
    // A line with a colon or a brace holds only for some of tox's environments.
    let unconditional = lines.iter().filter(|line| !line.contains([':', '{']));
    unconditional
        .filter_map(|line| requirement_in_line(line))
        .collect()
}

/// Gives the names in the dependency group or the extra that has this name. `seen` holds the groups
/// that were read already, because groups can include each other.
fn names_in_group(
    files: &Files,
    pyproject: &Json,
    name: &str,
    seen: &mut BTreeSet<String>,
) -> Vec<String> {
    if !seen.insert(name.to_owned()) {
        return Vec::new();
    }
    let entries = &pyproject["dependency-groups"][name];
    let poetry = &pyproject["tool"]["poetry"];
    let mut declared = strings(entries);
    declared.extend(strings(
        &pyproject["project"]["optional-dependencies"][name],
    ));
    let mut tables = vec![&poetry["group"][name]["dependencies"]];
    if name == "dev" {
        declared.extend(strings(&pyproject["tool"]["uv"]["dev-dependencies"]));
        tables.push(&poetry["dev-dependencies"]);
    }
    declared.extend(
        tables
            .into_iter()
            .filter_map(Json::as_object)
            .flat_map(|it| it.keys().cloned()),
    );

    let own_name = name_of(&project_name(files));
    let mut names: Vec<_> = declared.iter().map(|text| name_of(text)).collect();
    let entries = entries.as_array().into_iter().flatten();
    let included_groups = entries.filter_map(|entry| entry["include-group"].as_str());
    let of_itself = declared.iter().filter(|text| name_of(text) == own_name);
    for included in included_groups.chain(of_itself.flat_map(|text| extras_of(text))) {
        names.extend(names_in_group(files, pyproject, included, seen));
    }
    names
}

/// Gives `a` and `b` for `name[a, b]`.
fn extras_of(requirement: &str) -> impl Iterator<Item = &str> {
    let between_brackets = requirement.split(['[', ']']).nth(1);
    between_brackets
        .into_iter()
        .flat_map(|extras| extras.split(','))
        .map(str::trim)
}

/// Gives the strings of a list that `setup.py` writes out after the pattern `key`.
fn list_in_setup_py(files: &Files, key: &str) -> Vec<String> {
    // Comments are matched too, so that a string inside one is not taken for a dependency.
    let token = r#"[#].*|"[^"\n]*"|'[^'\n]*'"#;
    let list_pattern = Regex::new(&format!(r"{key}\s*\[((?:{token}|[\s,])*)\]"));
    let (Ok(list_pattern), Ok(token)) = (list_pattern, Regex::new(token)) else {
        return Vec::new();
    };
    let Some(list) = list_pattern.captures(files.text("setup.py")) else {
        return Vec::new();
    };
    token
        .find_iter(&list[1])
        .map(|found| found.as_str())
        .filter(|text| !text.starts_with('#'))
        .filter_map(|text| requirement_in_line(&text[1..text.len() - 1]))
        .collect()
}

/// Chooses the lists for the code and for its tests. A list for development stands in for the
/// latter.
fn lists_to_install(files: &Files) -> Vec<String> {
    let mut lists = files.matching(LISTS);
    let has_list_for_tests = lists.iter().any(|path| path.contains("test"));
    // A list such as `tests37.txt` beside `tests.txt` pins other versions, for another Python.
    lists.retain(|path| {
        let without_digits = path.replace(|letter: char| letter.is_ascii_digit(), "");
        without_digits == *path || !files.has(&without_digits)
    });
    lists.retain(|path| {
        let has_other_purpose = OTHER_PURPOSES.iter().any(|word| path.contains(word));
        let is_superseded = has_list_for_tests && path.contains("dev");
        path.contains("test") || !(has_other_purpose || is_superseded)
    });
    lists
}

/// Adds the lists that `lists` name with `-r` or `-c`, because pip reads those too.
fn with_included_lists(files: &Files, lists: &[String]) -> Vec<String> {
    let mut found = BTreeSet::new();
    let mut unread = lists.to_vec();
    while let Some(list) = unread.pop() {
        if files.has(&list) && found.insert(list.clone()) {
            let lines = files.text(&list).lines();
            unread.extend(lines.filter_map(|line| included_list(&list, line)));
        }
    }
    found.into_iter().collect()
}

/// Gives the path, from the top of the checkout, of the list that a line of `list` includes.
fn included_list(list: &str, line: &str) -> Option<String> {
    let rest = ["--requirement", "--constraint", "-r", "-c"]
        .iter()
        .find_map(|option| line.strip_prefix(option))?;
    let relative_path = rest.trim_start_matches('=').split_whitespace().next()?;
    let mut parts: Vec<_> = list.split('/').collect();
    parts.pop();
    for part in relative_path.split('/') {
        match part {
            "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// Gives `None` for a line that holds only a comment, an option, a path or an address.
fn requirement_in_line(line: &str) -> Option<String> {
    let requirement = line.split(['#', '\\']).next()?.trim();
    let starts_with_name = requirement.starts_with(|first: char| first.is_ascii_alphanumeric());
    let first_word = requirement.split([' ', '@']).next()?;
    (starts_with_name && !first_word.contains('/')).then(|| requirement.to_owned())
}
