//! Checks on the host that the code under test is in the tree, so that a copy in the image never
//! stands in for it.

use std::collections::BTreeSet;

use holdout_protocol::question::{Target, WORKSPACE};
use holdout_protocol::runtime::Language;
use holdout_protocol::setting::Setting;
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::{Checkout, Found, Listing};

/// Gives a sentence that says why a target is not in the tree. Gives `None` if it is there, or if
/// it is a program of the image. `checkout` serves to tell an ignored file from a missing one.
pub(crate) fn why_absent(
    target: &Target,
    setting: &Setting,
    listing: &Listing,
    checkout: &Checkout,
) -> Option<String> {
    let (name, places) = match target {
        Target::Export { module, .. } => (module, module_places(module, setting, listing)),
        Target::Command(words) => {
            let program = words.first()?;
            (program, vec![program_place(program)?])
        }
    };
    let is_any = |found| places.iter().any(|place| listing.find(place) == found);
    if is_any(Found::File) {
        return None;
    }
    let is_only_on_disk =
        |place: &String| listing.find(place) == Found::Nothing && checkout.has_on_disk(place);
    let why = if is_any(Found::Outside) {
        "is a link that leads out of the tree"
    } else if places.iter().any(is_only_on_disk) {
        "is in the checkout, but git ignores it or the plan drops it as a build's output, so it \
         was not copied"
    } else if is_python_module_name(name, setting) {
        "is not in the tree, at its top or in src/. For another folder, add that to PYTHONPATH in \
         the plan's env"
    } else {
        "is not in the tree"
    };
    Some(format!("{} {why}.", quoted(name)))
}

/// Gives the words of commands that name files of the tree. A bare word, such as `test`, is never
/// taken for a file.
pub(crate) fn command_files<'a>(
    targets: impl Iterator<Item = &'a Target>,
    listing: &Listing,
) -> BTreeSet<String> {
    let mut files = BTreeSet::new();
    for target in targets {
        let Target::Command(words) = target else {
            continue;
        };
        for (index, word) in words.iter().enumerate() {
            let is_argument = index > 0;
            let looks_like_path = word.contains('/') || (is_argument && word.contains('.'));
            if looks_like_path && !word.starts_with('/') && listing.find(word) == Found::File {
                files.insert(word.clone());
            }
        }
    }
    files
}

/// Lists the folders of the tree in which Python looks for a module, in order. Each is empty, for
/// the top of the tree, or ends with a slash.
pub(super) fn import_roots(setting: &Setting) -> Vec<String> {
    let mut roots = vec![String::new(), "src/".to_owned()];
    for root in python_path(setting) {
        if !roots.contains(&root) {
            roots.push(root);
        }
    }
    roots
}

/// Lists the folders of the tree that the plan's `PYTHONPATH` names, as [`import_roots`] does.
pub(super) fn python_path(setting: &Setting) -> Vec<String> {
    setting
        .env
        .iter()
        .filter(|(name, _)| name == "PYTHONPATH")
        .flat_map(|(_, path)| path.split(':'))
        .filter_map(in_tree)
        .map(|folder| format!("{folder}/").trim_start_matches('/').to_owned())
        .collect()
}

/// Turns a path that is relative, or that starts with the workspace, into a path from the top of
/// the tree. Gives `None` for any other absolute path.
pub(super) fn in_tree(path: &str) -> Option<String> {
    let relative = match path.strip_prefix(WORKSPACE) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => rest,
        _ if path.starts_with('/') => return None,
        _ => path,
    };
    let segments: Vec<_> = relative
        .split('/')
        .filter(|segment| !matches!(*segment, "" | "."))
        .collect();
    Some(segments.join("/"))
}

/// Lists the paths in the tree at which a module could be.
fn module_places(module: &str, setting: &Setting, listing: &Listing) -> Vec<String> {
    if is_python_module_name(module, setting) {
        return python_places(module, setting, listing);
    }
    let runtime = setting.runtime;
    let loads_npm_packages =
        runtime.loads(Language::JavaScript) && runtime.capabilities().expects_installed_project;
    if loads_npm_packages && listing.find(module) == Found::Folder {
        return vec![
            format!("{module}/package.json"),
            format!("{module}/index.js"),
        ];
    }
    vec![module.to_owned()]
}

/// Gives the path of a program in the tree, or `None` for a program of the image.
fn program_place(program: &str) -> Option<String> {
    let path = match program.strip_prefix(&format!("{WORKSPACE}/")) {
        Some(path) => path,
        None if program.contains('/') && !program.starts_with('/') => program,
        None => return None,
    };
    Some(path.trim_start_matches("./").to_owned())
}

/// Tells whether Python will import this by its dotted name, and not load it by its path.
fn is_python_module_name(name: &str, setting: &Setting) -> bool {
    setting.runtime.loads(Language::Python) && !name.ends_with(".py")
}

/// Lists the source files, packages and extension modules that a dotted name could mean.
fn python_places(module: &str, setting: &Setting, listing: &Listing) -> Vec<String> {
    let mut places = Vec::new();
    for root in import_roots(setting) {
        let stem = format!("{root}{}", module.replace('.', "/"));
        places.push(format!("{stem}.py"));
        places.push(format!("{stem}/__init__.py"));
        let start = format!("{stem}.");
        for ending in listing.after(start.as_bytes()) {
            if ending.ends_with(b"so") && !ending.contains(&b'/') {
                places.push(format!("{start}{}", String::from_utf8_lossy(ending)));
            }
        }
    }
    places
}
