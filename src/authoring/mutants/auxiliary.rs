//! Tells the files that are not a project's own code, such as tests, by their paths.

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

/// Tells whether a path looks like a test, a vendored or generated file, or a build script.
pub(crate) fn is_auxiliary(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    folders
        .split('/')
        .any(|folder| AUXILIARY_FOLDERS.contains(&folder))
        || matches!(stem, "test" | "tests")
        || has_auxiliary_infix(stem)
        || (extension == "py" && is_auxiliary_python(stem))
}

/// Recognises names such as `a.spec.ts` and `a.min.js`.
fn has_auxiliary_infix(stem: &str) -> bool {
    let mut infixes = stem.split('.').skip(1);
    infixes.any(|infix| matches!(infix, "test" | "spec" | "min" | "config"))
}

fn is_auxiliary_python(stem: &str) -> bool {
    matches!(stem, "conftest" | "setup" | "noxfile")
        || stem.starts_with("test_")
        || stem.ends_with("_test")
        || stem.ends_with("_pb2")
}
