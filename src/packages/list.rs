//! A tree's list of packages, in either language.

use std::collections::{BTreeMap, BTreeSet};

use holdout_core::plan::Dependencies;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Language;
use holdout_sandbox::packages::Installer;
use holdout_sandbox::snapshot::{Listing, Tree};

use super::choice::{Choice, OnLog};
use super::downloads::Downloads;
use super::files::ListFiles;
use super::node::NodeList;
use super::origins::Origins;
use super::python::PythonList;
use super::source::Source;

/// All that a tree's files say about its packages, and nothing else of them. So a new version of
/// the project, or a linter's setting, leaves it as it is.
pub(crate) struct PackageList {
    packages: Packages,
    /// The plan's files and groups that this tree lacks. They contribute nothing.
    pub(crate) missing: BTreeSet<String>,
    /// The group of `pyproject.toml` that was read in the place of what is missing.
    pub(crate) substitute: Option<&'static str>,
    /// The paths of the files that it was read from.
    pub(crate) paths: BTreeSet<String>,
    pub(crate) digest: Digest,
}

enum Packages {
    Python(Box<PythonList>),
    Node(Box<NodeList>),
}

impl PackageList {
    pub(crate) fn read(plan: &Dependencies, tree: &Tree) -> Result<Self, RunError> {
        Self::read_from(plan, &mut ListFiles::new(tree))
    }

    fn read_from(plan: &Dependencies, files: &mut ListFiles<'_>) -> Result<Self, RunError> {
        let mut missing = BTreeSet::new();
        let (packages, substitute) = match plan.language {
            Language::Python => {
                let (list, substitute) = PythonList::read(plan, files, &mut missing)?;
                (Packages::Python(list.into()), substitute)
            }
            Language::JavaScript => {
                let list = NodeList::read(plan, files, &mut missing)?;
                (Packages::Node(list.into()), None)
            }
        };
        let json = match &packages {
            Packages::Python(list) => serde_json::to_vec(list),
            Packages::Node(list) => serde_json::to_vec(list),
        };
        let json = json.map_err(|_| RunError::bug("a list of packages is no JSON"))?;
        Ok(Self {
            packages,
            missing,
            substitute,
            paths: files.paths.clone(),
            digest: Digest::of(&json),
        })
    }

    /// Tells whether the tree has nothing from which the plan's packages could be read.
    pub(crate) fn is_absent(&self, plan: &Dependencies) -> bool {
        self.substitute.is_none() && plan.files.iter().all(|path| self.missing.contains(path))
    }

    /// Lists every source that this list could make the host ask, each with a package that comes
    /// from it, if that is known.
    pub(crate) fn sources(&self) -> BTreeMap<String, Option<&str>> {
        let named = self.named_sources().into_iter();
        named
            .map(|(source, name)| (source.to_string(), name))
            .collect()
    }

    /// Gives the sources that the files name for single packages, installed in this run or not.
    pub(crate) fn origins(&self) -> Origins {
        let mut origins = Origins::default();
        for (source, name) in self.named_sources() {
            if let Some(name) = name {
                origins.add(name, source);
            }
        }
        origins
    }

    fn named_sources(&self) -> Vec<(&Source, Option<&str>)> {
        match &self.packages {
            Packages::Python(list) => list.sources(),
            Packages::Node(list) => list.sources(),
        }
    }

    /// Lists the names of the tree's own packages.
    pub(crate) fn own_names(&self) -> Vec<&String> {
        match &self.packages {
            Packages::Python(list) => list.projects.keys().collect(),
            Packages::Node(list) => list.own_names.keys().collect(),
        }
    }

    /// Gives the path that each name of `trusted`'s own Node packages has to lead to. `head` has
    /// this list's tree.
    pub(crate) fn own_links<'a>(
        &self,
        trusted: &'a Self,
        head: &Listing,
    ) -> BTreeMap<&'a str, Option<String>> {
        match (&self.packages, &trusted.packages) {
            (Packages::Node(list), Packages::Node(trusted)) => list.own_links(trusted, head),
            _ => BTreeMap::new(),
        }
    }

    /// Lists the folders that this list puts on Python's path, in order, each with its slash.
    pub(crate) fn import_folders(&self) -> Vec<String> {
        match &self.packages {
            Packages::Python(list) => list.import_folders.iter().cloned().collect(),
            Packages::Node(_) => Vec::new(),
        }
    }

    /// Adds the links by which the packages of a monorepo find their own dependencies.
    pub(crate) fn add_links_to(&self, tree: &mut Tree) {
        if let Packages::Node(list) = &self.packages {
            list.add_links_to(tree);
        }
    }

    /// Has the image's package manager choose the files, and downloads them.
    pub(crate) async fn choose(
        &self,
        installer: &Installer,
        downloads: &Downloads,
        on_log: OnLog<'_>,
    ) -> Result<Choice, RunError> {
        match &self.packages {
            Packages::Python(list) => Box::pin(list.choose(installer, downloads, on_log)).await,
            Packages::Node(list) => Box::pin(list.choose(installer, downloads, on_log)).await,
        }
    }
}

/// Gives the paths from which either tree's list is read, or none if the two lists are the same.
pub(crate) fn changed_list_files(
    plan: &Dependencies,
    base: &Tree,
    head: &Tree,
) -> BTreeSet<String> {
    let [(old, mut paths), (new, new_paths)] = [base, head].map(|tree| {
        let mut files = ListFiles::new(tree);
        let list = PackageList::read_from(plan, &mut files);
        (list.ok().map(|list| list.digest), files.paths)
    });
    if old.is_some() && old == new {
        return BTreeSet::new();
    }
    paths.extend(new_paths);
    paths
}
