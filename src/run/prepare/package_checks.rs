//! Says what a candidate's list of packages may not have, unless the base's has it too.

use std::collections::BTreeSet;

use holdout_core::plan::Plan;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::{Found, Listing};

use crate::packages::{Origins, PackageList};

/// Fails if a list would have the host ask a source that is not among those `known`.
pub(super) fn check_sources(list: &PackageList, known: &BTreeSet<String>) -> Result<(), RunError> {
    for (source, package) in list.sources() {
        if !known.contains(&source) {
            let what = package.map_or("packages".to_owned(), quoted);
            return Err(RunError::new(
                Reason::DependencyUntrusted,
                format!(
                    "This change takes {what} from {}, a source that the base does not name.",
                    quoted(source)
                ),
                "Use one of the base's sources, or have a maintainer approve this one.",
            ));
        }
    }
    Ok(())
}

/// Gives a note if the candidate lacks a file or a group that the plan names. Fails if `trusted`
/// lacks it too, and nothing takes its place.
pub(super) fn check_missing(
    candidate: &PackageList,
    trusted: &PackageList,
) -> Result<Option<String>, RunError> {
    let Some(name) = candidate.missing.first() else {
        return Ok(None);
    };
    let of_both = candidate.missing.intersection(&trusted.missing).next();
    let consequence = match (candidate.substitute, of_both) {
        (Some(group), _) => {
            format!("The group {group} of pyproject.toml was installed in its place.")
        }
        (None, None) => "Once it is merged, no run will have a verdict.".to_owned(),
        (None, Some(name)) => {
            return Err(RunError::new(
                Reason::DependenciesUnusable,
                format!(
                    "The plan's dependencies name {}, and the project has no such file or group.",
                    quoted(name)
                ),
                "Correct from or groups in the plan.",
            ));
        }
    };
    Ok(Some(format!(
        "The plan's dependencies name {}, which this commit lacks. {consequence} Update from and \
         groups in the plan.",
        quoted(name)
    )))
}

/// A stranger could publish a private package's name and version on a public source.
pub(super) fn check_moves(origins: &Origins, trusted: &Origins) -> Result<(), RunError> {
    let Some((package, source)) = origins.moved_package(trusted) else {
        return Ok(());
    };
    Err(RunError::new(
        Reason::DependencyUntrusted,
        format!(
            "This change takes {} from {}, and the base takes it from another source.",
            quoted(package),
            quoted(source)
        ),
        "Keep the base's source, or have a maintainer approve this one.",
    ))
}

pub(super) fn copy_of_project(name: &str) -> RunError {
    RunError::new(
        Reason::DependencyUntrusted,
        format!(
            "A dependency of this change provides {}, which could run in the place of the \
             project's own code.",
            quoted(name)
        ),
        "Drop it, or have a maintainer approve it.",
    )
}

pub(super) fn unreadable_installation() -> RunError {
    RunError::new(
        Reason::DependencyUntrusted,
        "What this change's dependencies have installed could not be read.",
        "Drop the new ones, or have a maintainer approve them.",
    )
}

/// Tells whether a name at the top of a workspace's member is one that many members have, and that
/// nothing imports.
pub(super) fn is_housekeeping(name: &str) -> bool {
    let names =
        "benchmarks build conftest docs examples hatch_build main noxfile scripts setup test tests";
    names.split(' ').any(|known| known == name)
}

/// Lists the names by which the modules in these import folders are found.
pub(super) fn modules_in<'a>(folders: &'a [String], listing: &'a Listing) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for folder in folders {
        for path in listing.after(folder.as_bytes()) {
            let stem = str::from_utf8(path)
                .ok()
                .and_then(|it| it.strip_suffix(".py"));
            names.extend(stem.and_then(|stem| stem.split('/').next()));
        }
    }
    names.retain(|name| !is_housekeeping(name));
    names
}

/// The places in `site-packages` that would provide the project's Python code. Each is a path
/// without an ending.
#[derive(Default)]
pub(super) struct OwnModules {
    pub(super) modules: BTreeSet<String>,
    /// The folders without an `__init__.py` that those modules may be imported through.
    pub(super) namespaces: BTreeSet<String>,
}

impl OwnModules {
    /// Lists the modules under test, and those that `head` has in the `folders` of a workspace.
    pub(super) fn new(plan: &Plan, base: &Listing, folders: &[String], head: &Listing) -> Self {
        let mut own = Self::default();
        let members = modules_in(folders, head).into_iter();
        own.modules.extend(members.map(str::to_owned));
        for case in plan.cases() {
            let module = case.question.target.module();
            if module.ends_with(".py") {
                own.add_file(module, base);
            } else {
                own.modules
                    .extend(module.split('.').next().map(str::to_owned));
            }
        }
        for (_, tests) in plan.split_tests() {
            let paths = base.after(b"").filter(|path| tests.is_code(path));
            let paths = paths.filter_map(|path| str::from_utf8(path).ok());
            for path in paths.filter(|path| path.ends_with(".py")) {
                own.add_file(path, base);
            }
        }
        own.modules.remove("");
        own
    }

    /// Adds the outermost package that holds a source file, or else the file itself.
    fn add_file(&mut self, path: &str, base: &Listing) {
        let has = |folder: &str, name: &str| base.find(&format!("{folder}/{name}")) == Found::File;
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
        let package = folders.find(|folder| has(folder, "__init__.py"));
        let mut place = package.unwrap_or(path.trim_end_matches(".py"));

        // Each folder above it may be a namespace, up to where imports are known to start.
        let mut names = Vec::new();
        loop {
            let (parent, name) = place.rsplit_once('/').unwrap_or(("", place));
            names.insert(0, name);
            self.modules.insert(names.join("/"));
            let namespaces = (1..names.len()).map(|count| names[..count].join("/"));
            self.namespaces.extend(namespaces);
            let is_root = matches!(parent.rsplit('/').next(), Some("" | "src"))
                || has(parent, "pyproject.toml")
                || has(parent, "setup.py");
            if is_root {
                return;
            }
            place = parent;
        }
    }
}
