//! What a file's path says about it.

use super::Grammar;

const AUXILIARY_FOLDERS: [&str; 13] = [
    ".venv",
    "__mocks__",
    "__tests__",
    "_vendor",
    "node_modules",
    "site-packages",
    "spec",
    "specs",
    "test",
    "tests",
    "third_party",
    "vendor",
    "venv",
];

impl Grammar {
    pub(crate) fn of(path: &str) -> Option<Self> {
        let (stem, extension) = path.rsplit_once('.')?;
        match extension {
            "js" | "cjs" | "mjs" | "jsx" => Some(Self::JavaScript),
            "ts" | "cts" | "mts" if !stem.ends_with(".d") => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            "py" => Some(Self::Python),
            _ => None,
        }
    }
}

/// Whether a path looks like a test, a vendored or generated file, or a build script.
pub(crate) fn is_auxiliary(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_auxiliary_python = matches!(stem, "conftest" | "setup" | "noxfile")
        || stem.starts_with("test_")
        || stem.ends_with("_test")
        || stem.ends_with("_pb2");
    folders
        .split('/')
        .any(|folder| AUXILIARY_FOLDERS.contains(&folder))
        || matches!(stem, "test" | "tests")
        || stem
            .split('.')
            .skip(1)
            .any(|part| matches!(part, "test" | "spec" | "min" | "config"))
        || (extension == "py" && is_auxiliary_python)
}
