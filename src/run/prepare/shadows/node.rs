//! Finds shadows by the rules of Node's `require`.
//!
//! Among the files that could be one module, it takes the name as it is, then with `.js`, `.json`
//! and `.node`, then a folder. It looks for a package in each `node_modules` above the asking file.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use holdout_sandbox::snapshot::{Found, Listing, Tree};
use regex::Regex;

use super::files::{SourceFile, folder_of, folders_above, paths, sources};
use super::shadow::{Shadow, Shadowed};
use crate::packages::{WorkspacePackage, workspace_packages};

/// The endings that `require` adds to a name, in the order in which it tries them.
const ENDINGS: [&str; 4] = ["", ".js", ".json", ".node"];
/// The files that make their folder a module.
const FOLDER_ENTRIES: [&str; 3] = ["/index.js", "/index.ts", "/package.json"];
/// The endings of the files that are searched for the names of modules.
pub(super) const SOURCE_ENDINGS: [&str; 9] = [
    ".js",
    ".cjs",
    ".mjs",
    ".jsx",
    ".ts",
    ".cts",
    ".mts",
    ".tsx",
    "package.json",
];

/// Two files that one name could mean. That matters only if something asks for the name.
pub(super) struct PossibleShadow {
    /// The ways to write that name, as paths from the top of the tree.
    pub(super) names: Vec<String>,
    pub(super) shadow: Shadow,
}

impl PossibleShadow {
    pub(super) fn is_over_data(&self) -> bool {
        self.shadow.shadowed_file().is_some_and(is_data)
    }
}

/// Finds every possible shadow outside `node_modules`.
pub(super) fn possible_shadows(listing: &Listing, has_build: bool) -> Vec<PossibleShadow> {
    let mut found = Vec::new();
    for path in paths(listing) {
        if path.split('/').any(|part| part == "node_modules") {
            continue;
        }
        // Records that `file`, if the tree has it, is loaded before `path` under these names.
        let mut add_if_present = |file: String, names: &[&str]| {
            if listing.find(&file) == Found::File {
                let shadowed = Shadowed::FileOfTheBase(path.to_owned());
                found.push(PossibleShadow {
                    names: names.iter().map(|&name| name.to_owned()).collect(),
                    shadow: Shadow { file, shadowed },
                });
            }
        };

        // A file comes before a folder of its name.
        if let Some(folder) = FOLDER_ENTRIES.iter().find_map(|end| path.strip_suffix(end)) {
            for ending in ENDINGS {
                add_if_present(format!("{folder}{ending}"), &[folder]);
            }
        }
        // In a folder, `package.json` comes before `index.js`.
        if let Some(folder) = path.strip_suffix("/index.js") {
            let with_slash = format!("{folder}/");
            add_if_present(format!("{folder}/package.json"), &[folder, &with_slash]);
        }
        // An earlier ending comes before a later one.
        for (position, ending) in ENDINGS.iter().enumerate().skip(1) {
            if let Some(stem) = path.strip_suffix(ending) {
                for earlier in &ENDINGS[..position] {
                    add_if_present(format!("{stem}{earlier}"), &[stem]);
                }
            }
        }
        // Without a build to write it anew, the JavaScript beside a TypeScript file is a copy of
        // unknown age.
        if !has_build && let Some(stem) = path.strip_suffix(".ts") {
            let compiled = format!("{stem}.js");
            add_if_present(compiled.clone(), &[stem, &compiled]);
        }
    }
    found
}

/// Takes out each `package.json` that leaves its folder's `index.js` in charge.
pub(super) fn without_harmless(
    mut possible_shadows: Vec<PossibleShadow>,
    tree: &Tree,
) -> Vec<PossibleShadow> {
    if possible_shadows.is_empty() {
        return possible_shadows;
    }
    let harmless: BTreeSet<_> = sources(tree, &["/package.json"])
        .into_iter()
        .filter(|manifest| !may_name_another_main(&manifest.text))
        .map(|manifest| manifest.path)
        .collect();
    possible_shadows.retain(|possible| !harmless.contains(&possible.shadow.file));
    possible_shadows
}

/// Takes out each script that loads the JSON file of its own name, unless the plan names it.
/// Libraries wrap their data in that way, and only a base could show that the script is new.
pub(super) fn without_wrappers(
    mut possible_shadows: Vec<PossibleShadow>,
    tree: &Tree,
    named: &BTreeSet<String>,
) -> Vec<PossibleShadow> {
    if possible_shadows.is_empty() {
        return possible_shadows;
    }
    let wrappers: BTreeSet<_> = sources(tree, &[".js"])
        .into_iter()
        .filter(loads_its_data)
        .map(|script| script.path)
        .collect();
    possible_shadows.retain(|PossibleShadow { names, shadow }| {
        let is_wrapper = wrappers.contains(&shadow.file)
            && shadow.shadowed_file() == Some(&data_file_of(&shadow.file));
        !is_wrapper || names.iter().any(|name| named.contains(name))
    });
    possible_shadows
}

/// Gives the shadows over scripts, whether or not a search finds anything that asks for them. A
/// restored script can be started from `npm run` or from a shell script.
pub(super) fn over_scripts(possible_shadows: &[PossibleShadow]) -> Vec<Shadow> {
    possible_shadows
        .iter()
        .map(|possible| &possible.shadow)
        .filter(|shadow| shadow.shadowed_file().is_some_and(|path| !is_data(path)))
        .cloned()
        .collect()
}

/// Keeps the possible shadows whose name the plan or a source file asks for, and adds the
/// committed copies of a monorepo's own packages.
pub(super) fn in_use(
    possible_shadows: Vec<PossibleShadow>,
    tree: &Tree,
    named: &BTreeSet<String>,
) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    if !possible_shadows.is_empty() {
        let asked_for = names_asked_for(tree, named);
        for PossibleShadow { names, shadow } in possible_shadows {
            if names.iter().any(|name| asked_for.contains(name)) {
                shadows.push(shadow);
            }
        }
    }
    shadows.extend(over_workspace_packages(tree));
    shadows
}

/// Finds the packages in the tree that the base's scripts would load in place of the image's.
/// Node's own modules cannot be shadowed.
pub(super) fn over_imports(listing: &Listing, scripts: &[SourceFile]) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for script in scripts.iter().filter(|script| !script.is_python()) {
        let names: BTreeSet<_> = quoted_names(&script.text)
            .filter(|name| !name.starts_with(['.', '/']))
            .collect();
        for node_modules in node_modules_above(listing, &script.path) {
            for name in &names {
                let package = package_of(name);
                for ending in ENDINGS {
                    let file = format!("{node_modules}/{package}{ending}");
                    if matches!(listing.find(&file), Found::File | Found::Folder) {
                        shadows.push(Shadow::over_import(file, &package, &script.path));
                    }
                }
            }
        }
    }
    shadows
}

/// Gives `named` and every name that a source file may ask for, as paths from the top of the tree.
pub(super) fn names_asked_for(tree: &Tree, named: &BTreeSet<String>) -> BTreeSet<String> {
    let mut asked_for = named.clone();
    for SourceFile { path, text } in sources(tree, &SOURCE_ENDINGS) {
        // A path in a manifest is relative even without a leading dot.
        let is_manifest = path.ends_with("package.json");
        for name in quoted_names(&text) {
            if is_manifest || name.starts_with('.') {
                asked_for.insert(joined(folder_of(&path), name));
            }
            if !name.starts_with('.') {
                asked_for.insert(through_alias(name));
            }
        }
    }
    asked_for
}

/// Gives a name as an alias such as `@/` leaves it, which could stand for any folder.
pub(super) fn through_alias(name: &str) -> String {
    let last = name.rsplit('/').next().unwrap_or(name);
    format!("*/{}", last.trim_start_matches(['@', '#', '~']))
}

/// Finds the files in any `node_modules` that have the name of one of the monorepo's own packages.
fn over_workspace_packages(tree: &Tree) -> Vec<Shadow> {
    let packages = workspace_packages(tree);
    if packages.is_empty() {
        return Vec::new();
    }
    let mut shadows = Vec::new();
    let listing = tree.listing();
    for path in paths(&listing) {
        let Some((_, inside)) = path.rsplit_once("node_modules/") else {
            continue;
        };
        for WorkspacePackage { name, folder } in &packages {
            if is_of_package(inside, name) {
                let manifest = format!("{folder}/package.json");
                shadows.push(Shadow::over_file(path.to_owned(), &manifest));
            }
        }
    }
    shadows
}

/// Lists the `node_modules` folders of the tree in which a script looks for packages.
fn node_modules_above(listing: &Listing, script: &str) -> Vec<String> {
    folders_above(script)
        .map(|folder| format!("{folder}/node_modules"))
        .chain(["node_modules".to_owned()])
        .filter(|folder| listing.find(folder) == Found::Folder)
        .collect()
}

/// Gives the package of an imported name: `a` for `a/b`, and `@x/a` for `@x/a/b`.
fn package_of(name: &str) -> String {
    let segments = if name.starts_with('@') { 2 } else { 1 };
    name.split('/').take(segments).collect::<Vec<_>>().join("/")
}

/// A `package.json` is no data, because it names the script that stands for its folder.
fn is_data(path: &str) -> bool {
    path.ends_with(".json") && !path.ends_with("/package.json")
}

fn loads_its_data(script: &SourceFile) -> bool {
    let data_file = data_file_of(&script.path);
    quoted_names(&script.text)
        .any(|name| name.starts_with('.') && joined(folder_of(&script.path), name) == data_file)
}

/// Turns `NAME.js` into `NAME.json`.
fn data_file_of(script: &str) -> String {
    format!("{script}on")
}

/// Tells whether a folder's `package.json` may send `require` elsewhere than to its `index.js`.
fn may_name_another_main(manifest: &str) -> bool {
    let manifest = manifest.trim_start_matches('\u{feff}');
    // Node reads some JSON that this parser refuses, such as half of a surrogate pair.
    let Ok(manifest) = serde_json::from_str::<serde_json::Value>(manifest) else {
        return true;
    };
    // A `main` of "." is not harmless: Node adds `.js` to the folder's own path, and finds the file
    // beside the folder.
    manifest["main"]
        .as_str()
        .is_some_and(|main| !matches!(main, "index.js" | "./index.js" | "index" | "./index" | ""))
}

/// Tells whether `path`, which is relative to a `node_modules` folder, is of the package `name`.
fn is_of_package(path: &str, name: &str) -> bool {
    path.strip_prefix(name)
        .is_some_and(|rest| rest.starts_with('/') || ENDINGS.contains(&rest))
}

/// Gives every string literal that could be the name of a module. It looks for no syntax around the
/// literal, so it errs towards finding a shadow.
fn quoted_names(text: &str) -> impl Iterator<Item = &str> {
    static NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"["'`]([\w@#~./-]+)["'`]"#).ok());
    NAME.iter()
        .flat_map(move |name| name.captures_iter(text))
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

/// Resolves a relative name to a path from the top of the tree. A name that can only be a folder,
/// such as one that ends with a slash, gives a path that ends with a slash.
fn joined(folder: &str, name: &str) -> String {
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(name.split('/')) {
        match segment {
            "" | "." => {}
            ".." => {
                segments.pop();
            }
            _ => segments.push(segment),
        }
    }
    let mut path = segments.join("/");
    if matches!(name.rsplit('/').next(), Some("" | "." | "..")) {
        path.push('/');
    }
    path
}
