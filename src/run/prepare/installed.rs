//! Adds to a tree what installing the project would add, and git does not hold: a Python project's metadata, and the
//! links by which the packages of a Node monorepo find each other.

use std::collections::BTreeSet;

use globset::{GlobBuilder, GlobMatcher};
use holdout_core::plan::{Plan, read_yaml};
use holdout_protocol::question::{Target, WORKSPACE};
use holdout_protocol::runtime::Language;
use holdout_sandbox::snapshot::{Found, Tree};
use regex::Regex;

use super::locate::import_roots;

const MANIFEST_BYTES: u64 = 1 << 20;
/// The Python worker puts this folder last on its path, so that metadata in the image comes first.
const FALLBACK_FOLDER: &str = ".holdout-metadata/";
/// For a project whose version a packaging tool computes.
const UNKNOWN_VERSION: &str = "0.0.0";

#[derive(Default)]
struct Distribution {
    name: String,
    version: Option<String>,
    summary: String,
    /// As `entry_points.txt` has them.
    entry_points: String,
}

pub(crate) fn add_to(tree: &mut Tree, plan: &Plan) {
    if !plan
        .setting
        .runtime
        .capabilities()
        .expects_installed_project
    {
        return;
    }
    if plan.setting.runtime.may_run(Language::Python) {
        project_folders(plan)
            .iter()
            .for_each(|folder| add_metadata(tree, folder));
    }
    if plan.setting.runtime.may_run(Language::JavaScript) {
        add_workspace_links(tree);
    }
}

/// The folders above the plan's Python code, each of which may be a project's.
fn project_folders(plan: &Plan) -> BTreeSet<String> {
    let modules: BTreeSet<_> = plan
        .cases()
        .map(|case| Target::module(&case.question.target))
        .collect();
    let paths = import_roots(&plan.setting)
        .into_iter()
        .chain(modules.into_iter().map(str::to_owned));
    let above = |path: String| {
        path.match_indices('/')
            .map(|(slash, _)| path[..=slash].to_owned())
            .collect::<Vec<_>>()
    };
    paths.flat_map(above).chain([String::new()]).collect()
}

/// Code that asks `importlib.metadata` for its own version fails to load without this.
fn add_metadata(tree: &mut Tree, folder: &str) {
    let text = |name: &str| text_of(tree, &format!("{folder}{name}"));
    let from_setup = || {
        ["setup.cfg", "setup.py"]
            .into_iter()
            .find_map(|name| from_setup(&text(name)?))
    };
    let Some(project) = text("pyproject.toml")
        .and_then(|text| from_pyproject(&text))
        .or_else(from_setup)
    else {
        return;
    };
    let is_plain = |text: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "._-+!".contains(it))
    };
    let version = project
        .version
        .as_deref()
        .filter(|version| is_plain(version));
    if !is_plain(&project.name) || project.name.len() + version.map_or(0, str::len) > 200 {
        return;
    }
    let place = if version.is_some() {
        ""
    } else {
        FALLBACK_FOLDER
    };
    let version = version.unwrap_or(UNKNOWN_VERSION);
    let name = project.name.to_ascii_lowercase().replace(['-', '.'], "_");
    let folder = format!("{place}{name}-{}.dist-info", version.replace('-', "_"));
    let summary = project.summary.lines().next().unwrap_or_default();
    let metadata = format!(
        "Metadata-Version: 2.1\nName: {}\nVersion: {version}\nSummary: {summary}\n",
        project.name
    );
    tree.add_file(&format!("{folder}/METADATA"), metadata.as_bytes());
    tree.add_file(
        &format!("{folder}/entry_points.txt"),
        project.entry_points.as_bytes(),
    );
}

fn from_pyproject(text: &str) -> Option<Distribution> {
    let root: serde_json::Value = toml::from_str(text).ok()?;
    let project = [&root["project"], &root["tool"]["poetry"]]
        .into_iter()
        .find(|table| table["name"].is_string())?;
    let named_groups = [
        ("console_scripts", &project["scripts"]),
        ("gui_scripts", &project["gui-scripts"]),
    ];
    let other_groups = [&project["entry-points"], &project["plugins"]]
        .into_iter()
        .filter_map(|it| it.as_object());
    let other_groups = other_groups
        .flatten()
        .map(|(name, group)| (name.as_str(), group));
    let mut entry_points = String::new();
    for (name, group) in named_groups.into_iter().chain(other_groups) {
        entry_points += &format!("[{name}]\n");
        for (key, target) in group.as_object().into_iter().flatten() {
            entry_points.extend(target.as_str().map(|target| format!("{key} = {target}\n")));
        }
    }
    Some(Distribution {
        name: project["name"].as_str()?.to_owned(),
        version: project["version"].as_str().map(str::to_owned),
        summary: project["description"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        entry_points,
    })
}

/// Only a name and a version that are written out can be read, as `setup.py` is code.
fn from_setup(text: &str) -> Option<Distribution> {
    let field = |key: &str, start: &str| {
        let quoted_or_whole_line = format!(
            r#"(?m)\b{key}\s*=\s*["']({start}[\w.+!-]*)["']|^{key}\s*=\s*({start}[\w.+!-]*)\s*$"#
        );
        let found = Regex::new(&quoted_or_whole_line).ok()?.captures(text)?;
        Some(found.get(1).or(found.get(2))?.as_str().to_owned())
    };
    // Entry points cannot be read here, so an installed copy's metadata, which has them, must come first.
    let version = field("version", r"\d").filter(|_| !text.contains("entry_points"));
    Some(Distribution {
        name: field("name", r"\w")?,
        version,
        ..Distribution::default()
    })
}

/// Without these, a package would not find its neighbour, or would find an old copy of it in the image.
fn add_workspace_links(tree: &mut Tree) {
    let packages = workspace_packages(tree);
    if packages.is_empty() {
        return;
    }
    let listing = tree.listing();
    for (name, folder) in packages {
        let path = format!("node_modules/{name}");
        if listing.find(&path) == Found::Nothing {
            tree.add_link(&path, &format!("{WORKSPACE}/{folder}"));
        }
    }
}

/// The names and folders of the packages that `workspaces` in package.json, or pnpm's file, lists.
pub(crate) fn workspace_packages(tree: &Tree) -> Vec<(String, String)> {
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap_or_default();
    let root = json(&text_of(tree, "package.json").unwrap_or_default());
    let pnpm = text_of(tree, "pnpm-workspace.yaml")
        .and_then(|text| read_yaml(text.as_bytes()))
        .unwrap_or_default();
    let lists = [
        &root["workspaces"],
        &root["workspaces"]["packages"],
        &pnpm["packages"],
    ];
    let patterns = lists
        .into_iter()
        .filter_map(|list| list.as_array())
        .flatten()
        .filter_map(|it| it.as_str());
    let (excluded, included): (Vec<_>, Vec<_>) =
        patterns.partition(|pattern| pattern.starts_with('!'));
    let (excluded, included) = (manifest_globs(&excluded), manifest_globs(&included));
    let is_listed = |path: &[u8], size| {
        let path = String::from_utf8_lossy(path);
        let matches = |globs: &[GlobMatcher]| globs.iter().any(|glob| glob.is_match(&*path));
        size <= MANIFEST_BYTES
            && matches(&included)
            && !matches(&excluded)
            && !path.contains("node_modules/")
    };
    let package = |(path, content): (&[u8], Vec<u8>)| {
        let folder = std::str::from_utf8(path)
            .ok()?
            .strip_suffix("/package.json")?;
        let manifest = json(String::from_utf8_lossy(&content).trim_start_matches('\u{feff}'));
        Some((
            manifest["name"]
                .as_str()
                .filter(|name| is_package_name(name))?
                .to_owned(),
            folder.to_owned(),
        ))
    };
    if included.is_empty() {
        Vec::new()
    } else {
        tree.contents(is_listed).filter_map(package).collect()
    }
}

fn manifest_globs(patterns: &[&str]) -> Vec<GlobMatcher> {
    let glob = |pattern: &&str| {
        let folder = pattern
            .trim_start_matches('!')
            .trim_start_matches("./")
            .trim_end_matches('/');
        GlobBuilder::new(&format!("{folder}/package.json"))
            .literal_separator(true)
            .build()
            .ok()
    };
    patterns
        .iter()
        .take(1000)
        .filter_map(glob)
        .map(|glob| glob.compile_matcher())
        .collect()
}

/// It becomes a path, so it must be `NAME` or `@SCOPE/NAME` and nothing else.
fn is_package_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || "._-~".contains(it))
    };
    let is_scoped = |rest: &str| {
        rest.split_once('/')
            .is_some_and(|(scope, own)| is_part(scope) && is_part(own))
    };
    name.len() <= 214
        && name
            .strip_prefix('@')
            .map_or_else(|| is_part(name), is_scoped)
}

fn text_of(tree: &Tree, wanted: &str) -> Option<String> {
    let (_, content) = tree
        .contents(|path, size| path == wanted.as_bytes() && size <= MANIFEST_BYTES)
        .next()?;
    Some(
        String::from_utf8_lossy(&content)
            .trim_start_matches('\u{feff}')
            .to_owned(),
    )
}
