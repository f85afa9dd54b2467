//! Tells whether a change affects how a Python suite runs.

use holdout_core::plan::SplitTests;

use super::{file_name, option_values};

/// These hold pytest's settings, and nothing else.
const OWN_FILES: [&str; 4] = [".pytest.ini", ".pytest.toml", "pytest.ini", "pytest.toml"];
/// These hold pytest's settings in one section, beside those of other tools.
const SHARED_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];
/// The runner or Python loads these before any test.
const HOOK_FILES: [&str; 3] = ["conftest.py", "sitecustomize.py", "usercustomize.py"];

pub(super) fn may_hold_settings(path: &[u8]) -> bool {
    let name = file_name(path);
    OWN_FILES.contains(&name) || SHARED_FILES.contains(&name)
}

pub(super) fn changes_suite(
    tests: &SplitTests,
    path: &[u8],
    old: Option<&[u8]>,
    new: Option<&[u8]>,
) -> bool {
    let name = file_name(path);
    if SHARED_FILES.contains(&name) {
        return section(name, old) != section(name, new);
    }
    let is_named_in_args = option_values(&tests.args, "-c")
        .chain(option_values(&tests.args, "--config-file"))
        .any(|file| file.trim_start_matches("./").as_bytes() == path)
        || option_values(&tests.args, "-p")
            .any(|module| module.rsplit('.').next() == name.strip_suffix(".py"));
    is_named_in_args || OWN_FILES.contains(&name) || HOOK_FILES.contains(&name)
}

/// Gives pytest's part of a file, in a form that ignores comments. A file that cannot be read so
/// counts whole.
fn section(name: &str, content: Option<&[u8]>) -> Option<String> {
    let (text, ..) = encoding_rs::UTF_8.decode(content?);
    if name.ends_with(".toml") {
        return match text.parse::<toml::Table>() {
            Ok(file) => Some(format!("{:?}", file.get("tool")?.get("pytest")?)),
            Err(_) => Some(text.into_owned()),
        };
    }
    // Python ends and trims lines at more characters than Rust does.
    let is_unusual = |it: char| (it.is_control() || it.is_whitespace()) && !" \t\r\n".contains(it);
    if text.contains(is_unusual) {
        return Some(text.into_owned());
    }
    let mut is_inside = false;
    let mut lines = Vec::new();
    for line in text.split(['\n', '\r']).map(str::trim_end) {
        // A line that lacks the closing bracket continues a value.
        let header = line.split(['#', ';']).next().unwrap_or_default().trim_end();
        if header.starts_with('[') && header.ends_with(']') {
            is_inside = header.contains("pytest");
        }
        if is_inside && !line.is_empty() && !line.trim_start().starts_with(['#', ';']) {
            lines.push(line);
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pytests_own_section_counts() {
        let differs = |name, old: &str, new: &str| {
            section(name, Some(old.as_bytes())) != section(name, Some(new.as_bytes()))
        };
        let toml = "[project]\nversion = '1'\n[tool.pytest.ini_options]\naddopts = '-q'\n";
        let ini = "[flake8]\nignore = 1\n[tool:pytest]\naddopts = -q\n[mypy]\nstrict = 1\n";
        for (name, text) in [("pyproject.toml", toml), ("setup.cfg", ini)] {
            assert!(!differs(name, text, &text.replace('1', "2")));
            let as_saved = format!("\u{feff}# A comment\n{text}").replace('\n', "\r\n");
            assert!(!differs(name, text, &as_saved));
            assert!(differs(name, text, &text.replace("-q", "-k none")));
            assert!(differs(name, "", text));
        }
        assert!(differs("pyproject.toml", toml, "[broken"));
        assert!(differs("tox.ini", "", "[pytest]\x1f\naddopts = -k none"));
        for disguised in ["# A comment\x0caddopts = -k none", "[x\naddopts = -k none"] {
            assert!(differs(
                "tox.ini",
                "[pytest]",
                &format!("[pytest]\n{disguised}")
            ));
        }
    }
}
