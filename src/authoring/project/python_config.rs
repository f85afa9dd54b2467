//! Reads a Python project's settings from `pyproject.toml` and from its INI files.

use serde_json::Value as Json;

use super::files::Files;

/// The INI files that may configure pytest, each with the name of its section.
const PYTEST_SECTIONS: [(&str, &str); 4] = [
    ("pytest.ini", "pytest"),
    (".pytest.ini", "pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
];

/// Gives the content of a TOML file, which is null if the file is missing or invalid.
pub(super) fn toml_file(files: &Files, path: &str) -> Json {
    toml::from_str(files.text(path)).unwrap_or_default()
}

/// Gives the strings in a list, and nothing for any other value.
pub(super) fn strings(list: &Json) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.filter_map(Json::as_str).map(str::to_owned).collect()
}

/// Gives the value of one of pytest's settings as text, from the first file that sets it.
pub(super) fn pytest_setting(files: &Files, key: &str) -> Option<String> {
    let pyproject = toml_file(files, "pyproject.toml");
    let tables = [
        &toml_file(files, "pytest.toml")["pytest"],
        &toml_file(files, ".pytest.toml")["pytest"],
        &pyproject["tool"]["pytest"],
        &pyproject["tool"]["pytest"]["ini_options"],
    ];
    for table in tables {
        match &table[key] {
            Json::Null => {}
            Json::String(text) => return Some(text.clone()),
            list @ Json::Array(_) => return Some(strings(list).join(" ")),
            other => return Some(other.to_string()),
        }
    }
    PYTEST_SECTIONS
        .into_iter()
        .map(|(path, section)| ini_lines(files.text(path), section, key))
        .find(|lines| !lines.is_empty())
        .map(|lines| lines.join(" "))
}

/// Gives the lines of a value in an INI file. A value goes on for as long as lines are indented.
pub(super) fn ini_lines(text: &str, section: &str, key: &str) -> Vec<String> {
    let header = format!("[{section}]");
    let mut lines = text
        .lines()
        .skip_while(|line| line.trim_end() != header)
        .skip(1)
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.trim_start().starts_with(['#', ';']));
    let first_line = lines.find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix('='));
    let further_lines = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    first_line
        .into_iter()
        .chain(further_lines)
        .map(|line| line.trim().to_owned())
        .filter(|line| !line.is_empty())
        .collect()
}
