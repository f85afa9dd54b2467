//! Finds the packages of a Node monorepo.

use globset::{GlobBuilder, GlobMatcher};
use holdout_core::plan::read_yaml;
use holdout_sandbox::snapshot::Tree;
use serde_json::Value;

use crate::packages::manifest::{MANIFEST_BYTES, decode, read_manifest};

/// The most patterns that are read of those that include folders, and of those that exclude them.
const MOST_PATTERNS: usize = 1000;
/// The glob library panics on a pattern that is too large for it.
const LONGEST_PATTERN: usize = 1000;
/// npm allows no longer name.
const LONGEST_NAME: usize = 214;

/// One package of a monorepo.
pub(crate) struct WorkspacePackage {
    pub(crate) name: String,
    /// The path from the top of the tree, without a slash at its end.
    pub(crate) folder: String,
}

/// Finds the packages that `workspaces` in `package.json`, or pnpm's file, lists.
pub(crate) fn workspace_packages(tree: &Tree) -> Vec<WorkspacePackage> {
    let (excluded, included): (Vec<_>, Vec<_>) = workspace_patterns(tree)
        .into_iter()
        .partition(|pattern| pattern.starts_with('!'));
    let excluded = manifest_globs(&excluded);
    let included = manifest_globs(&included);
    if included.is_empty() {
        return Vec::new();
    }
    let is_listed = |path: &[u8], size| {
        let path = String::from_utf8_lossy(path);
        size <= MANIFEST_BYTES
            && matches_any(&included, &path)
            && !matches_any(&excluded, &path)
            && !path.contains("node_modules/")
    };
    tree.contents(is_listed)
        .filter_map(|(path, content)| read_package(path, &content))
        .collect()
}

/// Lists the patterns for the folders of packages. One that starts with `!` excludes folders.
fn workspace_patterns(tree: &Tree) -> Vec<String> {
    let root = parse_json(&read_manifest(tree, "package.json").unwrap_or_default());
    let pnpm = read_manifest(tree, "pnpm-workspace.yaml")
        .and_then(|text| read_yaml(text.as_bytes()))
        .unwrap_or_default();
    let lists = [
        &root["workspaces"],
        &root["workspaces"]["packages"],
        &pnpm["packages"],
    ];
    lists
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

/// Turns patterns for folders into globs for their `package.json`. An invalid one is left out.
fn manifest_globs(patterns: &[String]) -> Vec<GlobMatcher> {
    let mut globs = Vec::new();
    let short = patterns.iter().filter(|it| it.len() <= LONGEST_PATTERN);
    for pattern in short.take(MOST_PATTERNS) {
        let folder = pattern
            .trim_start_matches('!')
            .trim_start_matches("./")
            .trim_end_matches('/');
        let built = GlobBuilder::new(&format!("{folder}/package.json"))
            .literal_separator(true)
            .build();
        if let Ok(glob) = built {
            globs.push(glob.compile_matcher());
        }
    }
    globs
}

fn matches_any(globs: &[GlobMatcher], path: &str) -> bool {
    globs.iter().any(|glob| glob.is_match(path))
}

/// Reads the `package.json` at `path`. Gives `None` unless it has a valid name.
fn read_package(path: &[u8], content: &[u8]) -> Option<WorkspacePackage> {
    let path = std::str::from_utf8(path).ok()?;
    let folder = path.strip_suffix("/package.json")?;
    let manifest = parse_json(&decode(content));
    let name = manifest["name"].as_str()?;
    if !is_package_name(name) {
        return None;
    }
    Some(WorkspacePackage {
        name: name.to_owned(),
        folder: folder.to_owned(),
    })
}

/// Gives `null` for a text that is not JSON.
fn parse_json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// Accepts `NAME` or `@SCOPE/NAME` and nothing else, because the name becomes a path.
pub(super) fn is_package_name(name: &str) -> bool {
    if name.len() > LONGEST_NAME {
        return false;
    }
    match name.strip_prefix('@') {
        Some(scoped) => scoped
            .split_once('/')
            .is_some_and(|(scope, own)| is_name_part(scope) && is_name_part(own)),
        None => is_name_part(name),
    }
}

fn is_name_part(part: &str) -> bool {
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "._-~".contains(character);
    !part.is_empty() && !part.starts_with('.') && part.chars().all(is_safe)
}
