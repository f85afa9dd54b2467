//! The rules for the relative paths that a plan names.

/// Tells whether a path stays inside the folder that it is relative to, and has only one spelling.
pub(super) fn is_plain_path(path: &str) -> bool {
    path.split('/')
        .all(|segment| !matches!(segment, "" | "." | ".."))
}

/// Drops a leading `./` and a trailing `/`, because `./lib/` and `lib` are one module.
pub(super) fn normalized_module(module: &str) -> &str {
    if module == "./" {
        "."
    } else {
        module.trim_start_matches("./").trim_end_matches('/')
    }
}
