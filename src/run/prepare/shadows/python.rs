//! Finds shadows by Python's rules.
//!
//! Among the files that could be one module, Python goes by the order of the folders on its path.
//! Within a folder it takes a package first, then an extension module, then source, then bytecode.

use std::collections::BTreeSet;
use std::iter::once;
use std::sync::LazyLock;

use holdout_sandbox::snapshot::{Found, Listing};
use regex::Regex;

use super::files::{SourceFile, folder_of, folders_above, paths};
use super::shadow::Shadow;
use crate::run::prepare::package_checks::is_housekeeping;

/// The standard modules of every supported version, and the two that Python imports as it starts.
const STANDARD_MODULES: &str = include_str!("python_modules.txt");
/// The other modules that `python3 -m pytest` imports.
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

/// Finds each package or extension module that is beside a module of the same name.
pub(super) fn beside_modules(listing: &Listing) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for path in paths(listing) {
        let Some(stem) = stem_of(path) else { continue };
        for provider in providers(listing, stem) {
            if provider == path {
                break;
            }
            // Extension modules for different versions of Python stand side by side.
            let is_other_version =
                !path.ends_with(".py") && folder_of(&provider) == folder_of(path);
            if !is_other_version {
                shadows.push(Shadow::over_file(provider, path));
            }
        }
    }
    shadows
}

/// Finds each module that has the name of a folder above a script, where that folder has no
/// `__init__`. Python would take the module, and not look in the folder.
pub(super) fn over_namespace_packages(listing: &Listing, scripts: &[SourceFile]) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for script in scripts.iter().filter(|script| script.is_python()) {
        // The first folder is left to `over_imports`, which knows whether anything imports it.
        for folder in folders_above(&script.path).skip(1) {
            if is_package(listing, &format!("{folder}/")) {
                continue;
            }
            for file in single_files(listing, folder) {
                shadows.push(Shadow::over_file(file, &script.path));
            }
        }
    }
    shadows
}

/// Finds each module that is both in one of `roots` and in a folder earlier on the path. The folder
/// of a script that the plan names comes before all roots.
pub(super) fn in_earlier_roots(
    listing: &Listing,
    named: &BTreeSet<String>,
    roots: &[String],
) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    let mut earlier_folders = script_folders(listing, named, roots);
    for root in roots {
        for earlier in &earlier_folders {
            let below_root = listing
                .after(root.as_bytes())
                .filter_map(|rest| std::str::from_utf8(rest).ok());
            shadows.extend(below_root.filter_map(|rest| shadow_from(listing, earlier, root, rest)));
        }
        earlier_folders.push(root);
    }
    for module in named.iter().filter(|name| !name.ends_with(".py")) {
        shadows.extend(over_parent_packages(listing, module, roots));
    }
    shadows
}

/// Finds each module of a workspace's `members` that one of the `earlier` folders has too.
pub(super) fn over_members(
    listing: &Listing,
    named_parts: &BTreeSet<&str>,
    earlier: &[String],
    members: &[String],
) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    for member in members {
        let below = listing.after(member.as_bytes());
        for rest in below.filter_map(|rest| std::str::from_utf8(rest).ok()) {
            let name = rest.split(['/', '.']).next().unwrap_or_default();
            if !is_housekeeping(name) || named_parts.contains(name) {
                let others = earlier.iter().filter(|folder| *folder != member);
                shadows.extend(others.filter_map(|it| shadow_from(listing, it, member, rest)));
            }
        }
    }
    shadows
}

/// Finds the files that the base's scripts, or `python3 -m`, would import in place of a module of
/// the image. `path` has the tree's folders that are on their `PYTHONPATH`.
pub(super) fn over_imports(
    listing: &Listing,
    scripts: &[SourceFile],
    commands: &[&[String]],
    path: &[String],
) -> Vec<Shadow> {
    let mut shadows = over_script_imports(listing, scripts, commands, path);
    for command in commands {
        shadows.extend(over_command_imports(listing, command, path));
    }
    shadows
}

/// Lists the files in these folders that could be this module, in the order that Python tries them.
pub(super) fn files_of_module(listing: &Listing, folders: &[String], module: &str) -> Vec<String> {
    folders
        .iter()
        .flat_map(|folder| providers(listing, &format!("{folder}{module}")))
        .collect()
}

/// Tells whether a folder, given with its slash, has an `__init__`. The top of the tree is never a
/// package.
pub(super) fn is_package(listing: &Listing, folder: &str) -> bool {
    !folder.is_empty() && !single_files(listing, &format!("{folder}__init__")).is_empty()
}

/// Lists the folders of the named scripts, apart from those that are packages or roots.
fn script_folders<'a>(
    listing: &Listing,
    named: &'a BTreeSet<String>,
    roots: &[String],
) -> Vec<&'a str> {
    let folders: BTreeSet<_> = named
        .iter()
        .filter(|name| name.ends_with(".py"))
        .map(|script| folder_of(script))
        .collect();
    folders
        .into_iter()
        .filter(|folder| !is_package(listing, folder) && !roots.iter().any(|root| root == folder))
        .collect()
}

/// Finds what the folder `earlier` has in place of the file at the path `rest` below `root`.
fn shadow_from(listing: &Listing, earlier: &str, root: &str, rest: &str) -> Option<Shadow> {
    let stem = stem_of(rest)?;
    if TOOL_FILES.contains(&stem) {
        return None;
    }
    for name in folders_above(stem).chain([stem]) {
        let files = providers(listing, &format!("{earlier}{name}"));
        if let Some(file) = files.into_iter().next() {
            return Some(Shadow::over_file(file, &format!("{root}{rest}")));
        }
        // Only a namespace package is looked for in more than one place.
        if is_package(listing, &format!("{root}{name}/")) {
            break;
        }
    }
    None
}

/// Finds what would be imported in place of a package above this dotted module. A module or a
/// regular package comes before a namespace package of its name, whichever root has it.
fn over_parent_packages(listing: &Listing, module: &str, roots: &[String]) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    let stem = module.replace('.', "/");
    for root in roots {
        let Some(meant) = providers(listing, &format!("{root}{stem}")).pop() else {
            continue;
        };
        for package in folders_above(&stem) {
            let own_folder = format!("{root}{package}");
            let first = files_of_module(listing, roots, package).into_iter().next();
            if let Some(file) = first
                && folder_of(&file).trim_end_matches('/') != own_folder
            {
                shadows.push(Shadow::over_file(file, &meant));
            }
        }
    }
    shadows
}

fn over_script_imports(
    listing: &Listing,
    scripts: &[SourceFile],
    commands: &[&[String]],
    path: &[String],
) -> Vec<Shadow> {
    let mut shadows = Vec::new();
    let mut searched_folders = BTreeSet::new();
    for script in scripts.iter().filter(|script| script.is_python()) {
        let own_folder = folder_of(&script.path);
        // A module in a package is imported, not run, and its folder is then not on the path.
        if is_package(listing, own_folder) && !is_named_in(commands, &script.path) {
            continue;
        }
        let imported = imports(&script.text);
        for folder in once(own_folder).chain(path.iter().map(String::as_str)) {
            for module in &imported {
                shadows.extend(over_module(listing, folder, module, &script.path));
            }
            // A standard module imports others, which are looked for in the same places.
            if searched_folders.insert(folder) {
                for module in STANDARD_MODULES.split_whitespace() {
                    shadows.extend(over_module(listing, folder, module, &script.path));
                }
            }
        }
    }
    shadows
}

/// Finds the shadows for a command of the form `python3 -m MODULE`. Any other command has none.
fn over_command_imports(listing: &Listing, command: &[String], path: &[String]) -> Vec<Shadow> {
    let words: Vec<_> = words_of(command).collect();
    let word_after_m = words
        .iter()
        .skip_while(|word| !word.contains("python"))
        .skip_while(|word| **word != "-m")
        .nth(1);
    let Some(dotted_name) = word_after_m else {
        return Vec::new();
    };
    let main_module = dotted_name.split('.').next().unwrap_or_default();
    let mut modules: Vec<_> = STANDARD_MODULES.split_whitespace().collect();
    modules.push(main_module);
    if main_module == "pytest" {
        modules.extend(PYTEST_NEEDS);
    }

    let command_line = words.join(" ");
    let mut shadows = Vec::new();
    for folder in once("").chain(path.iter().map(String::as_str)) {
        for module in &modules {
            shadows.extend(over_module(listing, folder, module, &command_line));
        }
    }
    shadows
}

/// Gives a shadow for each file in `folder` that `script` could import as `module`.
fn over_module(listing: &Listing, folder: &str, module: &str, script: &str) -> Vec<Shadow> {
    providers(listing, &format!("{folder}{module}"))
        .into_iter()
        .map(|file| Shadow::over_import(file, module, script))
        .collect()
}

fn is_named_in(commands: &[&[String]], script: &str) -> bool {
    commands
        .iter()
        .flat_map(|command| words_of(command))
        .any(|word| word.ends_with(script))
}

/// Splits a command at white space too, because one argument may be a whole line for a shell.
fn words_of(command: &[String]) -> impl Iterator<Item = &str> {
    command.iter().flat_map(|word| word.split_whitespace())
}

/// Gives the top-level names that a script imports.
fn imports(text: &str) -> BTreeSet<&str> {
    static STATEMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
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

/// Lists the files that could be the module at `stem`, in the order that Python tries them.
fn providers(listing: &Listing, stem: &str) -> Vec<String> {
    let mut files = single_files(listing, &format!("{stem}/__init__"));
    files.extend(single_files(listing, stem));
    files
}

/// Lists the [`providers`] that are not packages: extension modules, then source or bytecode.
fn single_files(listing: &Listing, stem: &str) -> Vec<String> {
    let start = format!("{stem}.");
    let folder = folder_of(&start);
    // The folder may be a link, and the listing has its files under their real paths.
    let Some(real_folder) = listing.resolved(folder) else {
        return Vec::new();
    };
    let real_start = [&real_folder[..], &start.as_bytes()[folder.len()..]].concat();
    let mut files: Vec<_> = listing
        .after(&real_start)
        .filter_map(|ending| std::str::from_utf8(ending).ok())
        .filter(|ending| is_extension_ending(ending) && !ending.contains('/'))
        .map(|ending| format!("{start}{ending}"))
        .collect();

    // Bytecode is loaded only where there is no source beside it.
    for ending in ["py", "pyc"] {
        let file = format!("{start}{ending}");
        if listing.find(&file) == Found::File {
            files.push(file);
            break;
        }
    }
    files
}

/// Gives the path of a source file or an extension module without its ending.
fn stem_of(path: &str) -> Option<&str> {
    let name_start = folder_of(path).len();
    let (name, ending) = path[name_start..].split_once('.')?;
    let is_module = ending == "py" || is_extension_ending(ending);
    if !is_module || name.is_empty() {
        return None;
    }
    Some(&path[..name_start + name.len()])
}

/// Tells whether what follows a name's first dot is an extension module's, such as `abi3.so`.
fn is_extension_ending(ending: &str) -> bool {
    ending == "so" || ending.ends_with(".so")
}
