//! Says what a candidate's list of packages may not have, unless the base's has it too.

use std::collections::BTreeSet;

use holdout_core::plan::Plan;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::quoted;
use holdout_sandbox::snapshot::{Found, Listing};

use crate::packages::PackageList;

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

pub(super) fn copy_of_project(name: &str) -> RunError {
    RunError::new(
        Reason::DependencyUntrusted,
        format!(
            "A dependency of this change provides {}, which is the project's own.",
            quoted(name)
        ),
        "It could be tested in the place of the code. Drop it, or have a maintainer approve it.",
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

/// Lists the paths in `site-packages` that would provide a Python module under test, or one of
/// `names`.
pub(super) fn own_module_paths<'a>(
    plan: &'a Plan,
    base: &'a Listing,
    mut names: BTreeSet<&'a str>,
) -> BTreeSet<String> {
    for case in plan.cases() {
        let module = case.question.target.module();
        if module.ends_with(".py") {
            names.insert(top_module(module, base));
        } else {
            names.extend(module.split('.').next());
        }
    }
    for (_, tests) in plan.split_tests() {
        let paths = base.after(b"").filter(|path| tests.is_code(path));
        let sources =
            paths.filter_map(|path| str::from_utf8(path).ok().filter(|it| it.ends_with(".py")));
        names.extend(sources.map(|path| top_module(path, base)));
    }
    names.remove("");
    let paths = names
        .into_iter()
        .flat_map(|name| ["", ".py", ".pyc"].map(|ending| format!("{name}{ending}")));
    paths.collect()
}

/// Gives the name of the outermost package that holds a source file, or else the file's own.
fn top_module<'a>(path: &'a str, base: &Listing) -> &'a str {
    let mut folders = path.match_indices('/').map(|(slash, _)| &path[..slash]);
    let package = folders.find(|folder| base.find(&format!("{folder}/__init__.py")) == Found::File);
    let stem = package.unwrap_or(path.trim_end_matches(".py"));
    stem.rsplit('/').next().unwrap_or_default()
}
