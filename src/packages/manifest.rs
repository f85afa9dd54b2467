//! Reads a project's manifest, such as `package.json` or `pyproject.toml`, from a tree.

use holdout_sandbox::snapshot::Tree;

/// A manifest that is larger than this is treated as missing.
pub(super) const MANIFEST_BYTES: u64 = 1 << 20;

/// Gives the text of the manifest at this path, if the tree has one.
pub(crate) fn read_manifest(tree: &Tree, wanted: &str) -> Option<String> {
    let (_, content) = tree
        .contents(|path, size| path == wanted.as_bytes() && size <= MANIFEST_BYTES)
        .next()?;
    Some(decode(&content))
}

/// Decodes a manifest as UTF-8, without its byte order mark.
pub(super) fn decode(content: &[u8]) -> String {
    String::from_utf8_lossy(content)
        .trim_start_matches('\u{feff}')
        .to_owned()
}
