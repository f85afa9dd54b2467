//! Links the packages of a Node monorepo into `node_modules`. Without the links, a package would
//! not find its neighbour, or would find an old copy of it in the image.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::question::WORKSPACE;
use holdout_sandbox::snapshot::{Found, Tree};

use crate::packages::{WorkspacePackage, workspace_packages};

/// A build may copy a member's manifest into one of these folders of that member.
const OUTPUT_FOLDERS: [&str; 8] = ["build", "cjs", "dist", "es", "esm", "lib", "out", "pkg"];

/// Adds a link for each package of the monorepo, unless the tree has something at that path.
pub(crate) fn add_workspace_links(tree: &mut Tree) {
    let packages = workspace_packages(tree);
    if packages.is_empty() {
        return;
    }
    let listing = tree.listing();
    let mut folders_by_name = BTreeMap::<_, BTreeSet<_>>::new();
    for WorkspacePackage { name, folder } in packages {
        folders_by_name.entry(name).or_default().insert(folder);
    }
    for (name, folders) in folders_by_name {
        let path = format!("node_modules/{name}");
        if listing.find(&path) != Found::Nothing {
            continue;
        }
        let is_member = |folder: &&String| !is_built_copy(folder, &name, &folders);
        let members: Vec<_> = folders.iter().filter(is_member).collect();
        match members.as_slice() {
            [folder] => tree.add_link(&path, &format!("{WORKSPACE}/{folder}")),
            _ => add_refusing_package(tree, &path, &name),
        }
    }
}

/// Tells whether `folder` is the output of another of the `folders` that have this name. That one
/// must be called after the package, or a new manifest above a real member could take its name.
fn is_built_copy(folder: &str, name: &str, folders: &BTreeSet<String>) -> bool {
    folder.match_indices('/').any(|(slash, _)| {
        let (parent, rest) = (&folder[..slash], &folder[slash + 1..]);
        let parent_name = parent.rsplit('/').next().unwrap_or(parent);
        let child_name = rest.split('/').next().unwrap_or(rest);
        folders.contains(parent)
            && name.ends_with(parent_name)
            && OUTPUT_FOLDERS.contains(&child_name)
    })
}

/// Takes the place of a name that several members have. A link to one of them would let a change
/// add a good copy beside the package that it breaks, and no link would let Node find the image's.
fn add_refusing_package(tree: &mut Tree, path: &str, name: &str) {
    let manifest = r#"{"exports": {".": "./index.js", "./*": "./index.js"}}"#;
    let code = format!(
        "throw new Error('Several workspace members are named {name}. \
         Rename one, or exclude it from the workspace with a ! pattern.');"
    );
    tree.add_content(&format!("{path}/package.json"), manifest.into(), false);
    tree.add_content(&format!("{path}/index.js"), code.into(), false);
}
