//! Links the packages of a Node monorepo into `node_modules`. Without the links, a package would
//! not find its neighbour, or would find an old copy of it in the image.

use holdout_protocol::question::WORKSPACE;
use holdout_sandbox::snapshot::{Found, Tree};

use crate::packages::{WorkspacePackage, workspace_packages};

/// Adds a link for each package of the monorepo, unless the tree has something at that path.
pub(crate) fn add_workspace_links(tree: &mut Tree) {
    let packages = workspace_packages(tree);
    if packages.is_empty() {
        return;
    }
    let listing = tree.listing();
    for WorkspacePackage { name, folder } in packages {
        let path = format!("node_modules/{name}");
        if listing.find(&path) == Found::Nothing {
            tree.add_link(&path, &format!("{WORKSPACE}/{folder}"));
        }
    }
}
