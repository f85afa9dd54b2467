//! Holds the helpers for paths and source files that the rules of both interpreters use.

use holdout_sandbox::snapshot::{Listing, Tree};

/// The largest file that is searched for its imports.
const SOURCE_BYTES: u64 = 4 << 20;

pub(super) struct SourceFile {
    pub(super) path: String,
    pub(super) text: String,
}

impl SourceFile {
    pub(super) fn is_python(&self) -> bool {
        self.path.ends_with(".py")
    }
}

/// Reads the files whose paths have one of these endings.
pub(super) fn sources(tree: &Tree, endings: &[&str]) -> Vec<SourceFile> {
    let is_wanted = |path: &[u8], size| {
        size <= SOURCE_BYTES && endings.iter().any(|end| path.ends_with(end.as_bytes()))
    };
    tree.contents(is_wanted)
        .map(|(path, content)| SourceFile {
            path: String::from_utf8_lossy(path).into_owned(),
            text: String::from_utf8_lossy(&content).into_owned(),
        })
        .collect()
}

/// Gives all paths that are valid UTF-8. No import can name any other.
pub(super) fn paths(listing: &Listing) -> impl Iterator<Item = &str> {
    listing
        .after(b"")
        .filter_map(|path| std::str::from_utf8(path).ok())
}

/// Gives the folder of a path with its slash, or the empty string for the top of the tree.
pub(super) fn folder_of(path: &str) -> &str {
    match path.rfind('/') {
        Some(slash) => &path[..=slash],
        None => "",
    }
}

/// Gives the folders above a path, outermost first and without their slash: `a` and `a/b` for
/// `a/b/c`.
pub(super) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}
