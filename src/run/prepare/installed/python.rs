//! Adds a `.dist-info` folder for each Python project in a tree. Code that asks
//! `importlib.metadata` for its own version fails to load without one.

use std::collections::BTreeSet;

use holdout_core::plan::Plan;
use holdout_sandbox::snapshot::Tree;
use regex::Regex;
use serde_json::Value;

use crate::packages::read_manifest;
use crate::run::prepare::locate::import_roots;

/// Where metadata without a known version goes. The Python worker puts this folder last on its
/// path, so that metadata in the image comes first.
const FALLBACK_FOLDER: &str = ".holdout-metadata/";
/// The version that is given to a project whose real one a packaging tool computes.
const UNKNOWN_VERSION: &str = "0.0.0";
/// The most bytes of a name and a version together, which become the name of a folder.
const LONGEST_NAME_AND_VERSION: usize = 200;

/// What a project's manifest says of it.
#[derive(Default)]
struct Distribution {
    name: String,
    version: Option<String>,
    summary: String,
    /// The text of `entry_points.txt`.
    entry_points: String,
}

/// Adds metadata for each project that is in a folder above the plan's code.
pub(crate) fn add_python_metadata(tree: &mut Tree, plan: &Plan) {
    for folder in project_folders(plan) {
        if let Some(project) = read_project(tree, &folder) {
            add_dist_info(tree, &project);
        }
    }
}

/// Lists the folders above the plan's Python code, each of which may be a project's. Each is empty,
/// for the top of the tree, or ends with a slash.
fn project_folders(plan: &Plan) -> BTreeSet<String> {
    let roots = import_roots(&plan.setting);
    let mut paths: BTreeSet<&str> = roots.iter().map(String::as_str).collect();
    paths.extend(plan.cases().map(|case| case.question.target.module()));
    paths.extend(
        plan.split_tests()
            .flat_map(|(_, tests)| tests.code.literals()),
    );

    let mut folders = BTreeSet::from([String::new()]);
    for path in paths {
        for (slash, _) in path.match_indices('/') {
            folders.insert(path[..=slash].to_owned());
        }
    }
    folders
}

/// Reads the first manifest in the folder that names a project.
fn read_project(tree: &Tree, folder: &str) -> Option<Distribution> {
    let read = |name: &str| read_manifest(tree, &format!("{folder}{name}"));
    read("pyproject.toml")
        .and_then(|text| from_pyproject(&text))
        .or_else(|| from_setup(&read("setup.cfg")?))
        .or_else(|| from_setup(&read("setup.py")?))
}

fn add_dist_info(tree: &mut Tree, project: &Distribution) {
    let known_version = project
        .version
        .as_deref()
        .filter(|version| is_safe_in_path(version));
    let length = project.name.len() + known_version.map_or(0, str::len);
    if !is_safe_in_path(&project.name) || length > LONGEST_NAME_AND_VERSION {
        return;
    }
    let (parent, version) = match known_version {
        Some(version) => ("", version),
        None => (FALLBACK_FOLDER, UNKNOWN_VERSION),
    };
    let name = project.name.to_ascii_lowercase().replace(['-', '.'], "_");
    let folder = format!("{parent}{name}-{}.dist-info", version.replace('-', "_"));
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

fn is_safe_in_path(text: &str) -> bool {
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || "._-+!".contains(character);
    !text.is_empty() && text.chars().all(is_safe)
}

/// Reads the standard `[project]` table, or else Poetry's.
fn from_pyproject(text: &str) -> Option<Distribution> {
    let root: Value = toml::from_str(text).ok()?;
    let project = [&root["project"], &root["tool"]["poetry"]]
        .into_iter()
        .find(|table| table["name"].is_string())?;
    let summary = project["description"].as_str().unwrap_or_default();
    Some(Distribution {
        name: project["name"].as_str()?.to_owned(),
        version: project["version"].as_str().map(str::to_owned),
        summary: summary.to_owned(),
        entry_points: entry_points_text(project),
    })
}

/// Writes the entry points of a project's table in the form of `entry_points.txt`.
fn entry_points_text(project: &Value) -> String {
    let mut groups = vec![
        ("console_scripts", &project["scripts"]),
        ("gui_scripts", &project["gui-scripts"]),
    ];
    for key in ["entry-points", "plugins"] {
        if let Some(table) = project[key].as_object() {
            groups.extend(table.iter().map(|(name, group)| (name.as_str(), group)));
        }
    }

    let mut text = String::new();
    for (name, group) in groups {
        text += &format!("[{name}]\n");
        let Some(entries) = group.as_object() else {
            continue;
        };
        for (key, target) in entries {
            if let Some(target) = target.as_str() {
                text += &format!("{key} = {target}\n");
            }
        }
    }
    text
}

/// Reads `setup.cfg` or `setup.py`. The latter is code, so only a name and a version that are
/// written out can be read.
fn from_setup(text: &str) -> Option<Distribution> {
    // Entry points cannot be read here, so an installed copy's metadata, which has them, must come
    // first. Leaving the version out sends ours to the fallback folder.
    let version = if text.contains("entry_points") {
        None
    } else {
        setup_field(text, "version", r"\d")
    };
    Some(Distribution {
        name: setup_field(text, "name", r"\w")?,
        version,
        ..Distribution::default()
    })
}

/// Finds `key = "value"` anywhere, or `key = value` as a whole line. `start` is the pattern of the
/// value's first character.
fn setup_field(text: &str, key: &str, start: &str) -> Option<String> {
    let pattern = format!(
        r#"(?m)\b{key}\s*=\s*["']({start}[\w.+!-]*)["']|^{key}\s*=\s*({start}[\w.+!-]*)\s*$"#
    );
    let found = Regex::new(&pattern).ok()?.captures(text)?;
    let value = found.get(1).or(found.get(2))?;
    Some(value.as_str().to_owned())
}
