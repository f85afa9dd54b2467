//! Finds the files that a project's code names but git ignores, because the sandbox will lack them.

use std::collections::BTreeSet;
use std::fs::DirEntry;

use holdout_protocol::runtime::Language;
use holdout_sandbox::snapshot::Checkout;
use serde_json::Value as Json;

use super::description::Project;
use super::files::{Files, MAX_FILE_BYTES, matches};
use super::python_config::toml_file;
use crate::authoring::mutants::{is_auxiliary, source_grammar};

/// Matches the files that a packaging tool writes, which may go into a plan. Any other ignored file
/// could be a secret, so it is only named.
const GENERATED: &str = r"(^|/)_*(version|about)_*\.(py|[cm]?js|ts|json)$";

/// The settings in `pyproject.toml` that name a file for the build to write the version into.
const VERSION_FILE_SETTINGS: [&str; 4] = [
    "/tool/hatch/build/hooks/vcs/version-file",
    "/tool/setuptools_scm/version_file",
    "/tool/setuptools_scm/write_to",
    "/tool/versioningit/write/file",
];
/// What those tools write, for a project with no release.
const VERSION_FILE: &str =
    "__version__ = version = \"0.0.0\"\n__version_tuple__ = version_tuple = (0, 0, 0)\n";

impl Project {
    /// Fills in `generated` and `ignored`. It looks only in folders that have source files, and
    /// only for names that a source file mentions.
    pub(super) fn find_ignored(&mut self, checkout: &Checkout, files: &Files) {
        let mut folders = BTreeSet::new();
        let mut sources = Vec::new();
        for (path, text) in &files.0 {
            if self.is_source(path) && !is_auxiliary(path) {
                folders.insert(folder_of(path));
                sources.push(text.as_str());
            }
        }
        for folder in folders {
            let Ok(entries) = std::fs::read_dir(checkout.root().join(folder)) else {
                continue;
            };
            for entry in entries.flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                let path = format!("{folder}{name}");
                let is_ignored_code =
                    is_small_file(&entry) && self.is_importable(&path) && !files.has(&path);
                if !is_ignored_code || !is_mentioned(&name, &sources) {
                    continue;
                }
                match std::fs::read_to_string(entry.path()) {
                    Ok(text) if matches(GENERATED, &path) => self.generated.push((path, text)),
                    _ => self.ignored.push(path),
                }
            }
        }
        self.add_unbuilt_version_files(files);
        self.generated.sort();
        self.ignored.sort();
    }

    /// A fresh clone lacks the version file that a build would write, and the code cannot be
    /// imported without it.
    fn add_unbuilt_version_files(&mut self, files: &Files) {
        let pyproject = toml_file(files, "pyproject.toml");
        for setting in VERSION_FILE_SETTINGS {
            let Some(path) = pyproject.pointer(setting).and_then(Json::as_str) else {
                continue;
            };
            let path = path.trim_start_matches("./");
            let is_known = files.has(path) || self.generated.iter().any(|(it, _)| it == path);
            let is_beside_code = files.has(&format!("{}__init__.py", folder_of(path)));
            if self.is_source(path) && is_beside_code && !is_known {
                self.ignored.retain(|it| it != path);
                self.generated
                    .push((path.to_owned(), VERSION_FILE.to_owned()));
            }
        }
    }

    fn is_source(&self, path: &str) -> bool {
        source_grammar(path, self.runtime).is_some()
    }

    fn is_importable(&self, path: &str) -> bool {
        self.is_source(path)
            || (self.runtime.loads(Language::JavaScript) && path.ends_with(".json"))
    }
}

/// Gives a path up to and including its last slash.
fn folder_of(path: &str) -> &str {
    match path.rfind('/') {
        Some(slash) => &path[..=slash],
        None => "",
    }
}

fn is_small_file(entry: &DirEntry) -> bool {
    entry
        .metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)
}

/// Tells whether a file's name, up to its first dot, is a word in one of the `sources`.
fn is_mentioned(name: &str, sources: &[&str]) -> bool {
    let stem = name.split('.').next().unwrap_or_default();
    let word = format!(r"\b{}\b", regex::escape(stem));
    sources.iter().any(|text| matches(&word, text))
}
