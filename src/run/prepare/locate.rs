//! Checks on the host that the code under test is in the tree, so that a copy in the image never stands in for it.

use std::collections::BTreeSet;

use holdout_protocol::question::{Target, WORKSPACE};
use holdout_protocol::runtime::Language;
use holdout_protocol::setting::Setting;
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::{Checkout, Found, Listing};

/// Why the target cannot be in the tree, if it cannot. `checkout` tells an ignored file from a missing one.
pub(crate) fn absence(
    target: &Target,
    setting: &Setting,
    listing: &Listing,
    checkout: &Checkout,
) -> Option<String> {
    let runtime = setting.runtime;
    let loads_npm_packages =
        runtime.loads(Language::JavaScript) && runtime.capabilities().expects_installed_project;
    let (name, places) = match target {
        Target::Export { module, .. }
            if runtime.loads(Language::Python) && !module.ends_with(".py") =>
        {
            (module, python_places(module, setting, listing))
        }
        Target::Export { module, .. }
            if loads_npm_packages && listing.find(module) == Found::Folder =>
        {
            (
                module,
                ["package.json", "index.js"]
                    .map(|entry| format!("{module}/{entry}"))
                    .into(),
            )
        }
        Target::Export { module, .. } => (module, vec![module.clone()]),
        Target::Command(words) => {
            let program = words.first()?;
            let in_tree = program.strip_prefix(&format!("{WORKSPACE}/"));
            let path = in_tree
                .or((program.contains('/') && !program.starts_with('/')).then_some(program))?;
            (program, vec![path.trim_start_matches("./").to_owned()])
        }
    };
    if places
        .iter()
        .any(|place| listing.find(place) == Found::File)
    {
        return None;
    }
    let why = if places
        .iter()
        .any(|place| listing.find(place) == Found::Outside)
    {
        "is a link that leads out of the tree"
    } else if places
        .iter()
        .any(|place| listing.find(place) == Found::Nothing && checkout.has_on_disk(place))
    {
        "is in the checkout, but git ignores it or the plan drops it as a build's output, so it was not copied"
    } else if runtime.loads(Language::Python) && !name.ends_with(".py") {
        "is not in the tree, at its top or in src/. For another folder, add that to PYTHONPATH in the plan's env"
    } else {
        "is not in the tree"
    };
    Some(format!("{} {why}.", quoted(name)))
}

/// The words of commands that name files of the tree. A bare word, such as `test`, is never taken for one.
pub(crate) fn command_files<'a>(
    targets: impl Iterator<Item = &'a Target>,
    listing: &Listing,
) -> BTreeSet<String> {
    let commands = targets.filter_map(|target| {
        if let Target::Command(words) = target {
            Some(words)
        } else {
            None
        }
    });
    let is_path = |(index, word): &(usize, &String)| {
        !word.starts_with('/') && (word.contains('/') || (*index > 0 && word.contains('.')))
    };
    let paths = commands.flat_map(|words| words.iter().enumerate().filter(is_path));
    paths
        .filter(|(_, word)| listing.find(word) == Found::File)
        .map(|(_, word)| word.clone())
        .collect()
}

/// The folders of the tree in which Python looks for a module, in order. Each is empty, or ends with a slash.
pub(crate) fn import_roots(setting: &Setting) -> Vec<String> {
    let mut roots = vec![String::new(), "src/".to_owned()];
    for root in python_path(setting) {
        if !roots.contains(&root) {
            roots.push(root);
        }
    }
    roots
}

/// Those of the plan's `PYTHONPATH`.
pub(crate) fn python_path(setting: &Setting) -> Vec<String> {
    let paths = setting.env.iter().filter(|(name, _)| name == "PYTHONPATH");
    let folders = paths
        .flat_map(|(_, path)| path.split(':'))
        .filter_map(in_tree);
    folders
        .map(|folder| format!("{folder}/").trim_start_matches('/').to_owned())
        .collect()
}

/// A path from the top of the tree, for one that is relative or starts with the workspace.
pub(crate) fn in_tree(path: &str) -> Option<String> {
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

fn python_places(module: &str, setting: &Setting, listing: &Listing) -> Vec<String> {
    let mut places = Vec::new();
    for root in import_roots(setting) {
        let stem = format!("{root}{}", module.replace('.', "/"));
        places.extend([format!("{stem}.py"), format!("{stem}/__init__.py")]);
        let start = format!("{stem}.");
        let compiled = listing
            .after(start.as_bytes())
            .filter(|rest| rest.ends_with(b"so") && !rest.contains(&b'/'));
        places.extend(compiled.map(|rest| format!("{start}{}", String::from_utf8_lossy(rest))));
    }
    places
}
