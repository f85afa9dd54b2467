//! How Python chooses among the files that could be one module: by the order of the folders on its path, and within a
//! folder a package first, then an extension module, then source, then bytecode.

use std::collections::BTreeSet;

use holdout_sandbox::snapshot::{Found, Listing};
use regex::Regex;

use super::{Hidden, Shadow, folder_of, paths};

/// Those of every supported version, with the two that Python imports as it starts.
const STANDARD_MODULES: &str = include_str!("python_modules.txt");
const PYTEST_NEEDS: &[&str] = &[
    "_pytest",
    "pluggy",
    "iniconfig",
    "packaging",
    "pygments",
    "py",
];
/// Files that every project of a monorepo may have, and that nothing imports by name.
const TOOL_FILES: &[&str] = &["__init__", "__main__", "conftest", "setup", "noxfile"];

/// A package or an extension module beside a module of the same name.
pub(crate) fn beside_modules(listing: &Listing) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for path in paths(listing) {
        let Some(stem) = stem_of(path) else { continue };
        let earlier = providers(listing, stem)
            .into_iter()
            .take_while(|provider| provider != path);
        // Extension modules for different versions of Python stand side by side.
        let earlier = earlier
            .filter(|provider| path.ends_with(".py") || folder_of(provider) != folder_of(path));
        shadows.extend(earlier.map(|file| Shadow {
            file,
            hidden: Hidden::File(path.to_owned()),
        }));
    }
    shadows
}

/// A module that has the name of a script's folder, where that has no `__init__`. Python would not look in the folder.
pub(crate) fn over_namespace_packages(
    listing: &Listing,
    scripts: &[(String, String)],
) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for (script, _) in scripts.iter().filter(|(path, _)| path.ends_with(".py")) {
        // The first folder is left to `over_imports`, which knows whether anything imports it.
        let folders = script
            .match_indices('/')
            .skip(1)
            .map(|(slash, _)| &script[..slash]);
        for folder in folders.filter(|folder| !is_package(listing, &format!("{folder}/"))) {
            let modules = single_files(listing, folder).into_iter();
            shadows.extend(modules.map(|file| Shadow {
                file,
                hidden: Hidden::File(script.clone()),
            }));
        }
    }
    shadows
}

/// A module that a folder early on the path has, as well as a later one. A script's own folder comes before all.
pub(crate) fn in_earlier_roots(
    listing: &Listing,
    named: &BTreeSet<String>,
    roots: &[String],
) -> Vec<Shadow> {
    let scripts = named.iter().filter(|name| name.ends_with(".py"));
    let script_folders: BTreeSet<_> = scripts.map(|script| folder_of(script)).collect();
    let script_folders = script_folders
        .into_iter()
        .filter(|folder| !is_package(listing, folder));
    let script_folders: Vec<_> = script_folders
        .filter(|folder| !roots.iter().any(|root| root == folder))
        .collect();
    let mut shadows = Vec::new();
    for (position, root) in roots.iter().enumerate() {
        for earlier in script_folders
            .iter()
            .copied()
            .chain(roots[..position].iter().map(String::as_str))
        {
            let below = listing
                .after(root.as_bytes())
                .filter_map(|rest| std::str::from_utf8(rest).ok());
            shadows.extend(below.filter_map(|rest| shadow_from(listing, earlier, root, rest)));
        }
    }
    // A module also comes before a namespace package of its name, wherever that is.
    for module in named.iter().filter(|name| !name.ends_with(".py")) {
        let stem = module.replace('.', "/");
        for root in roots {
            let Some(meant) = providers(listing, &format!("{root}{stem}")).pop() else {
                continue;
            };
            for package in stem.match_indices('/').map(|(slash, _)| &stem[..slash]) {
                let own = format!("{root}{package}");
                let first = roots
                    .iter()
                    .flat_map(|root| providers(listing, &format!("{root}{package}")))
                    .next();
                let other = first.filter(|file| folder_of(file).trim_end_matches('/') != own);
                shadows.extend(other.map(|file| Shadow {
                    file,
                    hidden: Hidden::File(meant.clone()),
                }));
            }
        }
    }
    shadows
}

/// What the `earlier` root has in place of the file at `rest` in `root`.
fn shadow_from(listing: &Listing, earlier: &str, root: &str, rest: &str) -> Option<Shadow> {
    let stem = stem_of(rest).filter(|stem| !TOOL_FILES.contains(stem))?;
    let packages = stem.match_indices('/').map(|(slash, _)| &stem[..slash]);
    for name in packages.chain([stem]) {
        if let Some(file) = providers(listing, &format!("{earlier}{name}"))
            .into_iter()
            .next()
        {
            return Some(Shadow {
                file,
                hidden: Hidden::File(format!("{root}{rest}")),
            });
        }
        // Only a namespace package is looked for in more than one place.
        if is_package(listing, &format!("{root}{name}/")) {
            break;
        }
    }
    None
}

/// Files that the base's scripts, or `python3 -m`, would import in place of a module of the image's. `path` has the
/// tree's folders that are on their `PYTHONPATH`.
pub(crate) fn over_imports(
    listing: &Listing,
    scripts: &[(String, String)],
    commands: &[&[String]],
    path: &[String],
) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    let mut add = |folder: &str, module: &str, script: &str| {
        let hidden = || Hidden::Import {
            module: module.to_owned(),
            script: script.to_owned(),
        };
        let files = providers(listing, &format!("{folder}{module}"));
        shadows.extend(files.into_iter().map(|file| Shadow {
            file,
            hidden: hidden(),
        }));
    };
    let words = || {
        commands
            .iter()
            .flat_map(|command| command.iter().flat_map(|word| word.split_whitespace()))
    };
    let mut searched = BTreeSet::new();
    for (script, text) in scripts.iter().filter(|(path, _)| path.ends_with(".py")) {
        let folder = folder_of(script);
        // A module in a package is imported, and its folder is not on the path.
        let is_run =
            !is_package(listing, folder) || words().any(|word| word.ends_with(script.as_str()));
        if !is_run {
            continue;
        }
        for folder in std::iter::once(folder).chain(path.iter().map(String::as_str)) {
            imports(text)
                .iter()
                .for_each(|module| add(folder, module, script));
            // A standard module imports others, which are looked for in the same places.
            if searched.insert(folder) {
                STANDARD_MODULES
                    .split_whitespace()
                    .for_each(|module| add(folder, module, script));
            }
        }
    }
    for command in commands {
        let words: Vec<_> = command
            .iter()
            .flat_map(|word| word.split_whitespace())
            .collect();
        let after_python = words.iter().skip_while(|word| !word.contains("python"));
        let Some(module) = after_python.skip_while(|word| **word != "-m").nth(1) else {
            continue;
        };
        let module = module.split('.').next().unwrap_or_default();
        let needed = if module == "pytest" {
            PYTEST_NEEDS
        } else {
            &[]
        };
        for folder in std::iter::once("").chain(path.iter().map(String::as_str)) {
            let modules = STANDARD_MODULES
                .split_whitespace()
                .chain([module])
                .chain(needed.iter().copied());
            modules.for_each(|module| add(folder, module, &words.join(" ")));
        }
    }
    shadows
}

/// The tree's files that could be this module, in the order in which Python tries them in these folders.
pub(crate) fn files_of_module(listing: &Listing, folders: &[String], module: &str) -> Vec<String> {
    folders
        .iter()
        .flat_map(|folder| providers(listing, &format!("{folder}{module}")))
        .collect()
}

/// The top-level names that a script imports.
fn imports(text: &str) -> BTreeSet<&str> {
    static STATEMENT: std::sync::LazyLock<Option<Regex>> = std::sync::LazyLock::new(|| {
        Regex::new(r"(?m)(?:^|;)[ \t]*(?:from[ \t]+([\w.]+)|import[ \t]+([\w., \t]+))").ok()
    });
    let statements = STATEMENT
        .iter()
        .flat_map(|statement| statement.captures_iter(text));
    let lists = statements.filter_map(|found| found.get(1).or(found.get(2)));
    let names = lists.flat_map(|list| list.as_str().split(','));
    names
        .filter_map(|name| name.trim().split(['.', ' ']).next())
        .filter(|name| !name.is_empty())
        .collect()
}

/// The files that could be the module at this path, in the order in which Python tries them.
fn providers(listing: &Listing, stem: &str) -> Vec<String> {
    let mut files = single_files(listing, &format!("{stem}/__init__"));
    files.extend(single_files(listing, stem));
    files
}

fn single_files(listing: &Listing, stem: &str) -> Vec<String> {
    let start = format!("{stem}.");
    let Some(resolved) = listing.resolved(folder_of(&start)) else {
        return Vec::new();
    };
    let real_start = [&resolved[..], &start.as_bytes()[folder_of(&start).len()..]].concat();
    let endings = listing
        .after(&real_start)
        .filter_map(|ending| std::str::from_utf8(ending).ok());
    let is_extension =
        |ending: &&str| (*ending == "so" || ending.ends_with(".so")) && !ending.contains('/');
    let mut files: Vec<_> = endings
        .filter(is_extension)
        .map(|ending| format!("{start}{ending}"))
        .collect();
    // Bytecode is loaded only where there is no source beside it.
    let plain = ["py", "pyc"].map(|ending| format!("{start}{ending}"));
    files.extend(
        plain
            .into_iter()
            .find(|file| listing.find(file) == Found::File),
    );
    files
}

pub(crate) fn is_package(listing: &Listing, folder: &str) -> bool {
    !folder.is_empty() && !single_files(listing, &format!("{folder}__init__")).is_empty()
}

/// The path without its ending, for source or an extension module.
fn stem_of(path: &str) -> Option<&str> {
    let name_start = folder_of(path).len();
    let (name, ending) = path[name_start..].split_once('.')?;
    let is_module = ending == "py" || ending == "so" || ending.ends_with(".so");
    (is_module && !name.is_empty()).then(|| &path[..name_start + name.len()])
}
