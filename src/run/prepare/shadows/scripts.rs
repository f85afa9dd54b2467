//! Looks for shadows over the scripts that are restored from the base, and over what they import.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdout_core::plan::{Plan, Suite};
use holdout_protocol::error::RunError;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::{Found, Listing, Tree};

use super::files::{SourceFile, folder_of, sources};
use super::shadow::{Shadow, Shadowed};
use super::{node, python};
use crate::run::prepare::contents::Purpose;
use crate::run::prepare::locate;
use crate::run::session::Session;

const SCRIPT_ENDINGS: [&str; 4] = [".py", ".js", ".cjs", ".mjs"];

impl Session<'_> {
    /// Fails if a new file would be loaded in place of a restored script, or of a module that one
    /// imports. Call it before the build, which would run those scripts.
    pub(crate) async fn refuse_shadowed_imports(
        &self,
        listing: &Listing,
        purpose: Purpose,
    ) -> Result<(), RunError> {
        let Some(base) = &self.base_tree else {
            return Ok(());
        };
        let plan = self.plan();
        let suite = match purpose {
            Purpose::Suite => plan.suite.as_ref(),
            Purpose::Cases | Purpose::CasesWithoutBuild => None,
        };
        let commands = commands_to_run(plan, suite);
        let named = paths_named_in(&commands);
        let restored = restored_files(plan, suite, base);
        let restored_listing = restored.listing();

        let possible_shadows = node::possible_shadows(listing, plan.build.is_some());
        let asked_for = named.clone();
        let tree = Arc::clone(&self.tree);
        let (scripts, mut over_restored) = blocking(move || {
            let scripts = sources(&restored, &SCRIPT_ENDINGS);
            let possible_shadows = node::without_harmless(possible_shadows, &tree);
            let mut shadows = node::over_scripts(&possible_shadows);
            shadows.extend(node::in_use(possible_shadows, &restored, &asked_for));
            Ok((scripts, shadows))
        })
        .await?;
        over_restored.extend(python::beside_modules(listing));
        over_restored.extend(python::over_namespace_packages(listing, &scripts));
        // A restored file is the one that the plan means, in a folder of tests too.
        over_restored.retain(|shadow| {
            shadow
                .shadowed_file()
                .is_some_and(|file| restored_listing.find(file) == Found::File)
        });

        let mut python_imports = PythonImports::new(plan, suite, &scripts, listing, base, &named);
        let [members, _] = self.import_folders().await?;
        python_imports.path.extend(members);
        let mut shadows = python::over_imports(listing, &scripts, &commands, &python_imports.path);
        shadows.retain(|shadow| python_imports.is_harmful(shadow));
        shadows.extend(over_restored);
        shadows.extend(node::over_imports(listing, &scripts));
        self.refuse_new_shadows(shadows, listing, listing, purpose)
            .await
    }
}

/// Lists the commands of the build, and then the suite's.
fn commands_to_run<'a>(plan: &'a Plan, suite: Option<&'a Suite>) -> Vec<&'a [String]> {
    let mut commands = Vec::new();
    if let Some(build) = &plan.build {
        commands.extend(build.commands.iter().map(Vec::as_slice));
    }
    if let Some(suite) = suite {
        commands.push(suite.command.as_slice());
    }
    commands
}

/// Gives every part of the commands that could be a path in the tree.
fn paths_named_in(commands: &[&[String]]) -> BTreeSet<String> {
    commands
        .iter()
        .copied()
        .flatten()
        .flat_map(|word| word.split([' ', '=']))
        .filter_map(locate::in_tree)
        .collect()
}

/// Gives the base's files that the build or the suite restores.
fn restored_files(plan: &Plan, suite: Option<&Suite>, base: &Tree) -> Tree {
    let build = plan.build.as_ref();
    let mut restored = base.clone();
    restored.retain(|path| {
        build.is_some_and(|build| build.restore.matches(path))
            || suite.is_some_and(|suite| suite.restore.matches(path))
    });
    restored
}

/// Where the restored Python scripts look for modules, in the candidate and in the base.
struct PythonImports<'a> {
    candidate: &'a Listing,
    base: Listing,
    /// The folders of the tree that are on the scripts' path.
    path: Vec<String>,
    /// The paths that the commands name.
    named: &'a BTreeSet<String>,
    /// Whether a script that is run by its path is sure to look in its own folder first.
    has_known_order: bool,
}

impl<'a> PythonImports<'a> {
    fn new(
        plan: &Plan,
        suite: Option<&Suite>,
        scripts: &[SourceFile],
        candidate: &'a Listing,
        base: &Tree,
        named: &'a BTreeSet<String>,
    ) -> Self {
        let base = base.listing();
        let may_change_path = scripts
            .iter()
            .any(|script| script.text.contains("sys.path"));
        let mut path = locate::import_roots(&plan.setting);
        if !plan.setting.runtime.starts_programs() && suite.is_none() {
            let set_by_plan = locate::python_path(&plan.setting);
            // A script that changes its path mostly adds the folders that the cases import from.
            // But a `src` that is a package is imported by that name, and is not put on the path.
            path.retain(|root| {
                set_by_plan.contains(root) || (may_change_path && !python::is_package(&base, root))
            });
        }
        Self {
            candidate,
            base,
            path,
            named,
            has_known_order: suite.is_none() && !may_change_path,
        }
    }

    /// Tells whether a shadow could really replace a module that a script imports.
    fn is_harmful(&self, shadow: &Shadow) -> bool {
        let Shadowed::Import { module, script } = &shadow.shadowed else {
            return true;
        };
        let own_folder = [folder_of(script).to_owned()];
        let folders = [&self.path[..], &own_folder].concat();
        let old_files = python::files_of_module(&self.base, &folders, module);
        if old_files.is_empty() {
            return true;
        }

        // Python looks first beside a script that is run by its path.
        let beside_script = python::files_of_module(self.candidate, &own_folder, module);
        let finds_old_file_first = beside_script
            .first()
            .is_some_and(|file| old_files.contains(file));
        if self.has_known_order && self.named.contains(script) && finds_old_file_first {
            return false;
        }

        // The project's own module may change its form or its place, if the old file goes.
        let files = python::files_of_module(self.candidate, &folders, module);
        let keeps_an_old_file = old_files.iter().any(|file| files.contains(file));
        keeps_an_old_file && !old_files.contains(&shadow.file)
    }
}
