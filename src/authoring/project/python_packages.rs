//! Works out which packages a Python project's code and tests need, and how to install them.
//!
//! The project itself is never among them, because an installed copy could stand in for the
//! candidate.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value as Json;

use super::description::Install;
use super::files::Files;
use super::python::project_name;
use super::python_config::{ini_lines, pytest_setting, strings, toml_file};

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
const LISTS: &str = r"^([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.txt$";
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
    /// The lists of requirements to install.
    lists: Vec<String>,
    /// The requirements that the packaging files declare for the code.
    for_code: Vec<String>,
    /// The further requirements of the tests.
    for_tests: Vec<String>,
}

impl Packages {
    pub(super) fn of(files: &Files, needs_pytest: bool) -> Self {
        let pyproject = toml_file(files, "pyproject.toml");
        let mut for_tests = declared_for_tests(files, &pyproject);
        for_tests.retain(|requirement| !is_development_tool(requirement));
        if needs_pytest {
            for name in pytest_and_its_plugins(files) {
                if !for_tests
                    .iter()
                    .any(|known| name_of(known) == name_of(name))
                {
                    for_tests.push(name.to_owned());
                }
            }
        }
        Self {
            lists: lists_to_install(files),
            for_code: declared_for_code(files, &pyproject),
            for_tests,
        }
    }

    /// Gives the command that installs everything, and the files that it reads.
    pub(super) fn install(&self, files: &Files) -> Option<Install> {
        let for_tests = self.for_tests.iter().map(|text| shell_quoted(text));
        let locked = INSTALLERS.iter().find(|(path, _)| files.has(path));
        if let Some((lock_file, installer)) = locked {
            let context = vec!["pyproject.toml".to_owned(), (*lock_file).to_owned()];
            let mut commands = vec![(*installer).to_owned()];
            commands.extend(pip_install(for_tests.collect()));
            return Some((context, commands.join(" && ")));
        }
        let mut arguments: Vec<_> = self.lists.iter().map(|list| format!("-r {list}")).collect();
        arguments.extend(self.for_code.iter().map(|text| shell_quoted(text)));
        arguments.extend(for_tests);
        let command = pip_install(arguments)?;
        Some((with_included_lists(files, &self.lists), command))
    }

    /// Gives every requirement, with those in the lists.
    pub(super) fn requirements(&self, files: &Files) -> Vec<String> {
        let lists = with_included_lists(files, &self.lists);
        let listed = lists
            .iter()
            .flat_map(|list| files.text(list).lines())
            .filter_map(requirement_in_line)
            .filter(|requirement| !is_development_tool(requirement));
        let declared = self.for_code.iter().chain(&self.for_tests).cloned();
        declared.chain(listed).collect()
    }
}

/// Gives a requirement's name, spelled as a module's.
pub(super) fn name_of(requirement: &str) -> String {
    let is_in_name = |letter: &char| letter.is_ascii_alphanumeric() || "._-".contains(*letter);
    let name: String = requirement.chars().take_while(is_in_name).collect();
    name.replace(['-', '.'], "_").to_lowercase()
}

fn is_development_tool(requirement: &str) -> bool {
    DEVELOPMENT_TOOLS.contains(&name_of(requirement).as_str())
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

fn declared_for_code(files: &Files, pyproject: &Json) -> Vec<String> {
    let mut requirements = strings(&pyproject["project"]["dependencies"]);
    requirements.extend(list_in_setup_py(files, r"install_requires\s*="));
    let lines = ini_lines(files.text("setup.cfg"), "options", "install_requires");
    requirements.extend(lines.iter().filter_map(|line| requirement_in_line(line)));
    requirements
}

/// Takes what is declared for the tests. If nothing is, it takes what is declared for development.
fn declared_for_tests(files: &Files, pyproject: &Json) -> Vec<String> {
    let in_group = |name: &str| group(files, pyproject, name, &mut BTreeSet::new());
    let mut requirements: Vec<_> = TEST_GROUPS.into_iter().flat_map(in_group).collect();
    requirements.extend(list_in_setup_py(files, r"tests_require\s*="));
    if requirements.is_empty() {
        let lines = ini_lines(files.text("tox.ini"), "testenv", "deps");
        // A line with a colon or a brace holds only for some of tox's environments.
        let unconditional = lines.iter().filter(|line| !line.contains([':', '{']));
        requirements.extend(unconditional.filter_map(|line| requirement_in_line(line)));
    }
    if requirements.is_empty() {
        requirements = in_group("dev");
    }
    requirements
}

/// Gives the requirements of the dependency group or the extra that has this name. `seen` holds the
/// groups that were read already, because groups can include each other.
fn group(files: &Files, pyproject: &Json, name: &str, seen: &mut BTreeSet<String>) -> Vec<String> {
    if !seen.insert(name.to_owned()) {
        return Vec::new();
    }
    let entries = &pyproject["dependency-groups"][name];
    let mut declared = strings(entries);
    declared.extend(strings(
        &pyproject["project"]["optional-dependencies"][name],
    ));
    let lines = ini_lines(files.text("setup.cfg"), "options.extras_require", name);
    declared.extend(lines.iter().filter_map(|line| requirement_in_line(line)));
    let key_in_setup_py = format!(r#"["']{}["']\s*:"#, regex::escape(name));
    declared.extend(list_in_setup_py(files, &key_in_setup_py));

    let own_name = name_of(&project_name(files));
    let (of_itself, mut requirements): (Vec<_>, Vec<_>) = declared
        .into_iter()
        .partition(|requirement| name_of(requirement) == own_name);
    let entries = entries.as_array().into_iter().flatten();
    let included_groups = entries.filter_map(|entry| entry["include-group"].as_str());
    let own_extras = of_itself.iter().flat_map(|text| extras_of(text));
    for included in included_groups.chain(own_extras) {
        requirements.extend(group(files, pyproject, included, seen));
    }
    requirements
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

fn pip_install(arguments: Vec<String>) -> Option<String> {
    (!arguments.is_empty()).then(|| format!("pip install {}", arguments.join(" ")))
}

/// Quotes a requirement for one line of a shell. Its markers may use either kind of quote.
fn shell_quoted(requirement: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if requirement.bytes().all(is_plain) {
        return requirement.to_owned();
    }
    let text = requirement.replace('\'', "\"").replace(['\r', '\n'], " ");
    format!("'{text}'")
}
