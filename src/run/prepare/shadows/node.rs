//! How Node's `require` chooses among the files that could be one module: the name as it is, then with `.js`, `.json`
//! and `.node`, then a folder. A package is looked for in each `node_modules` above the file that asks.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use holdout_sandbox::snapshot::{Found, Listing, Tree};
use regex::Regex;

use super::{Hidden, Shadow, folder_of, paths, sources};
use crate::run::prepare::installed::workspace_packages;

/// In the order in which they are tried.
const ENDINGS: [&str; 4] = ["", ".js", ".json", ".node"];
const SOURCE_ENDINGS: [&str; 8] = [
    ".js",
    ".cjs",
    ".mjs",
    ".jsx",
    ".ts",
    ".cts",
    ".mts",
    "package.json",
];

/// Two files that one name could mean. That matters only if something asks for the name.
pub(crate) struct Rivals {
    names: Vec<String>,
    shadow: Shadow,
}

pub(crate) fn rivals(listing: &Listing, has_build: bool) -> Vec<Rivals> {
    let mut found = Vec::new();
    for path in paths(listing).filter(|path| !path.split('/').any(|part| part == "node_modules")) {
        let mut add = |stem: &str, endings: &[&str], names: &[String]| {
            for file in endings.iter().map(|ending| format!("{stem}{ending}")) {
                if listing.find(&file) == Found::File {
                    let shadow = Shadow {
                        file,
                        hidden: Hidden::FileOfTheBase(path.to_owned()),
                    };
                    found.push(Rivals {
                        names: names.to_vec(),
                        shadow,
                    });
                }
            }
        };
        if let Some(folder) = ["/index.js", "/index.ts", "/package.json"]
            .iter()
            .find_map(|end| path.strip_suffix(end))
        {
            add(folder, &ENDINGS, &[folder.to_owned()]);
            if path.ends_with("/index.js") {
                add(
                    folder,
                    &["/package.json"],
                    &[folder.to_owned(), format!("{folder}/")],
                );
            }
        }
        for (position, ending) in ENDINGS.iter().enumerate().skip(1) {
            if let Some(stem) = path.strip_suffix(ending) {
                add(stem, &ENDINGS[..position], &[stem.to_owned()]);
            }
        }
        // Without a build to write it anew, the JavaScript beside a TypeScript file is a copy of unknown age.
        if let Some(stem) = path.strip_suffix(".ts").filter(|_| !has_build) {
            add(stem, &[".js"], &[stem.to_owned(), format!("{stem}.js")]);
        }
    }
    found
}

/// Takes out each `package.json` that leaves its folder's `index.js` in charge.
pub(crate) fn without_harmless(mut rivals: Vec<Rivals>, tree: &Tree) -> Vec<Rivals> {
    if !rivals.is_empty() {
        let manifests = sources(tree, &["package.json"]).into_iter();
        let harmless: BTreeSet<_> = manifests
            .filter(|(_, text)| !may_name_another_main(text))
            .map(|it| it.0)
            .collect();
        rivals.retain(|rivals| {
            !(rivals.shadow.file.ends_with("/package.json")
                && harmless.contains(&rivals.shadow.file))
        });
    }
    rivals
}

/// Takes out each script that loads the JSON file of its own name, unless the plan names it. Libraries wrap their data
/// so, and only a base could show that the script is new.
pub(crate) fn without_wrappers(
    mut rivals: Vec<Rivals>,
    tree: &Tree,
    named: &BTreeSet<String>,
) -> Vec<Rivals> {
    if rivals.is_empty() {
        return rivals;
    }
    let loads_its_data = |(path, text): &(String, String)| {
        // The path ends with `.js`.
        let data = format!("{path}on");
        quoted_names(text)
            .any(|name| name.starts_with('.') && joined(folder_of(path), name) == data)
    };
    let wrappers: BTreeSet<_> = sources(tree, &[".js"])
        .into_iter()
        .filter(loads_its_data)
        .map(|it| it.0)
        .collect();
    rivals.retain(|Rivals { names, shadow }| {
        let hides_only_data = shadow.hidden_file() == Some(&format!("{}on", shadow.file));
        !(hides_only_data && wrappers.contains(&shadow.file))
            || names.iter().any(|name| named.contains(name))
    });
    rivals
}

/// The files that would be loaded in place of a script, whether or not a search finds anything that asks for it. A
/// restored script can be started from `npm run` or from a shell script.
pub(crate) fn over_scripts(rivals: &[Rivals]) -> Vec<Shadow> {
    let is_script = |path: &str| !path.ends_with(".json") || path.ends_with("/package.json");
    let shadows = rivals.iter().map(|rivals| &rivals.shadow);
    shadows
        .filter(|shadow| shadow.hidden_file().is_some_and(is_script))
        .cloned()
        .collect()
}

/// The rivals whose name the plan or a source file asks for, and committed copies of a monorepo's own packages.
pub(crate) fn in_use(rivals: Vec<Rivals>, tree: &Tree, named: &BTreeSet<String>) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    if !rivals.is_empty() {
        let mut asked_for = named.clone();
        for (path, text) in sources(tree, &SOURCE_ENDINGS) {
            let is_manifest = path.ends_with("package.json");
            let relative = quoted_names(&text).filter(|name| name.starts_with('.') || is_manifest);
            asked_for.extend(relative.map(|name| joined(folder_of(&path), name)));
        }
        let is_asked_for =
            |rivals: &Rivals| rivals.names.iter().any(|name| asked_for.contains(name));
        shadows.extend(
            rivals
                .into_iter()
                .filter(is_asked_for)
                .map(|rivals| rivals.shadow),
        );
    }
    let packages = workspace_packages(tree);
    let listing = (!packages.is_empty()).then(|| tree.listing());
    for path in listing.iter().flat_map(paths) {
        let Some((_, inside)) = path.rsplit_once("node_modules/") else {
            continue;
        };
        let hidden = packages
            .iter()
            .filter(|(name, _)| is_of_package(inside, name));
        let hidden = hidden.map(|(_, folder)| Hidden::File(format!("{folder}/package.json")));
        shadows.extend(hidden.map(|hidden| Shadow {
            file: path.to_owned(),
            hidden,
        }));
    }
    shadows
}

/// Packages in the tree that the base's scripts would load in place of the image's. Node's own cannot be shadowed.
pub(crate) fn over_imports(listing: &Listing, scripts: &[(String, String)]) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for (script, text) in scripts.iter().filter(|(path, _)| !path.ends_with(".py")) {
        let names: BTreeSet<_> = quoted_names(text)
            .filter(|name| !name.starts_with(['.', '/']))
            .collect();
        let folders = script
            .match_indices('/')
            .map(|(slash, _)| &script[..=slash])
            .chain([""]);
        for folder in
            folders.filter(|folder| listing.find(&format!("{folder}node_modules")) == Found::Folder)
        {
            for name in &names {
                let segments = if name.starts_with('@') { 2 } else { 1 };
                let package = name.split('/').take(segments).collect::<Vec<_>>().join("/");
                let files = ENDINGS.map(|ending| format!("{folder}node_modules/{package}{ending}"));
                let files = files
                    .into_iter()
                    .filter(|file| matches!(listing.find(file), Found::File | Found::Folder));
                let hidden = || Hidden::Import {
                    module: package.clone(),
                    script: script.clone(),
                };
                shadows.extend(files.map(|file| Shadow {
                    file,
                    hidden: hidden(),
                }));
            }
        }
    }
    shadows
}

/// Whether a folder's `package.json` sends `require` elsewhere than to its `index.js`.
fn may_name_another_main(manifest: &str) -> bool {
    // Node reads some JSON that this parser refuses, such as half of a surrogate pair.
    let Ok(manifest) =
        serde_json::from_str::<serde_json::Value>(manifest.trim_start_matches('\u{feff}'))
    else {
        return true;
    };
    // A `main` of "." is not harmless: Node adds `.js` to the folder's own path, and finds the file beside it.
    manifest["main"]
        .as_str()
        .is_some_and(|main| !matches!(main, "index.js" | "./index.js" | "index" | "./index" | ""))
}

/// `path` is from a `node_modules` folder.
fn is_of_package(path: &str, name: &str) -> bool {
    path.strip_prefix(name)
        .is_some_and(|rest| rest.starts_with('/') || ENDINGS.contains(&rest))
}

/// Every string that could be the name of a module. Looking for no syntax around it errs towards finding a shadow.
fn quoted_names(text: &str) -> impl Iterator<Item = &str> {
    static NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"["'`]([\w@./-]+)["'`]"#).ok());
    NAME.iter()
        .flat_map(move |name| name.captures_iter(text))
        .filter_map(|found| Some(found.get(1)?.as_str()))
}

/// The path from the top of the tree. A name that ends with a slash can only be a folder, and keeps that.
fn joined(folder: &str, name: &str) -> String {
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(name.split('/')) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let is_folder = matches!(name.rsplit('/').next(), Some("" | "." | ".."));
    segments.join("/") + if is_folder { "/" } else { "" }
}
