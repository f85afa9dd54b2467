//! Defines a tree's list of Node packages, and where each package and link goes.
//!
//! Paths are those that an installation in the tree would have. But the tree stays as it is, so
//! [`in_volume`] moves them into the volume of packages.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::question::WORKSPACE;
use holdout_sandbox::snapshot::{Found, Listing, Tree};
use serde::Serialize;
use serde_json::Value;

use super::registries::Registries;
use crate::packages::downloads::Hash;
use crate::packages::files::{inside, strings};
use crate::packages::source::Source;

const MODULES: &str = "node_modules";

#[derive(Serialize)]
pub(in crate::packages) struct NodeList {
    pub(super) locked: Layout,
    /// The manifests for npm to resolve, by their folders.
    pub(super) unlocked: BTreeMap<String, Value>,
    /// The folder that those folders are relative to.
    pub(super) unlocked_root: String,
    /// The packages of `add` that are resolved apart from a lock, and so need a link at the top.
    pub(super) added: BTreeSet<String>,
    pub(super) registries: Registries,
    /// The folders of the tree that have a manifest, and may get packages of their own.
    pub(super) projects: BTreeSet<String>,
    /// The folder of each of the tree's own packages, by its name.
    pub(in crate::packages) own_names: BTreeMap<String, String>,
}

#[derive(Default, Serialize)]
pub(super) struct Layout {
    pub(super) packages: BTreeMap<String, Package>,
    /// The path that each link leads to: a package, or a folder of the tree.
    pub(super) links: BTreeMap<String, String>,
}

#[derive(Serialize)]
pub(super) struct Package {
    pub(super) name: String,
    pub(super) version: String,
    pub(super) source: Source,
    /// The address of its archive, which lies below `source`.
    pub(super) address: String,
    pub(super) hash: Option<Hash>,
    pub(super) platforms: Platforms,
}

/// The machines that an optional package is for. An empty list allows any, and `!` excludes one.
#[derive(Default, Serialize)]
pub(super) struct Platforms {
    pub(super) os: Vec<String>,
    pub(super) cpu: Vec<String>,
    pub(super) libc: Vec<String>,
}

impl Platforms {
    pub(super) fn of(entry: &Value) -> Self {
        let list = |key: &str| match &entry[key] {
            Value::String(one) => vec![one.clone()],
            list => strings(list).collect(),
        };
        Self {
            os: list("os"),
            cpu: list("cpu"),
            libc: list("libc"),
        }
    }

    pub(super) fn include(&self, cpu: &str, libc: &str) -> bool {
        let allows = |list: &[String], own: &str| {
            let is_excluded = list.iter().any(|it| it.strip_prefix('!') == Some(own));
            let is_named = list.iter().any(|it| it == own || it == "any");
            !is_excluded && (is_named || list.iter().all(|it| it.starts_with('!')))
        };
        allows(&self.os, "linux") && allows(&self.cpu, cpu) && allows(&self.libc, libc)
    }
}

impl NodeList {
    pub(in crate::packages) fn sources(&self) -> Vec<(&Source, Option<&str>)> {
        let configured = self.registries.all().map(|source| (source, None));
        let packages = self.locked.packages.values();
        let of_lock = packages.map(|package| (&package.source, Some(&*package.name)));
        configured.chain(of_lock).collect()
    }

    /// Lists the folders of the volume in which the tree's projects look for packages.
    pub(super) fn package_folders(&self) -> Vec<String> {
        let nested = self.projects.iter().filter(|folder| !folder.is_empty());
        let nested = nested.map(|folder| in_volume(&format!("{folder}/{MODULES}")));
        nested.chain([format!("/{MODULES}")]).collect()
    }

    /// A name may lead to another folder than in `trusted` only if its package has left that one.
    pub(in crate::packages) fn own_links<'a>(
        &self,
        trusted: &'a Self,
        head: &Listing,
    ) -> BTreeMap<&'a str, Option<String>> {
        let link = |(name, folder): (&'a String, &String)| {
            let has_stayed = head.find(&inside(folder, "package.json")) == Found::File;
            let folder = has_stayed.then_some(folder).or(self.own_names.get(name));
            (name.as_str(), folder.map(|folder| in_volume(folder)))
        };
        trusted.own_names.iter().map(link).collect()
    }

    pub(in crate::packages) fn add_links_to(&self, tree: &mut Tree) {
        for folder in self.projects.iter().filter(|folder| !folder.is_empty()) {
            let path = format!("{folder}/{MODULES}");
            tree.add_link(&path, &in_volume(&path));
        }
    }
}

/// Gives the absolute path in a container of a path in a layout.
pub(super) fn in_volume(path: &str) -> String {
    if path.starts_with(&format!("{MODULES}/")) {
        format!("/{path}")
    } else if path.split('/').any(|name| name == MODULES) {
        format!("/{MODULES}/.projects/{path}")
    } else {
        format!("{WORKSPACE}/{path}")
    }
}
