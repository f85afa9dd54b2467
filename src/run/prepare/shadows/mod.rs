//! Refuses a new file that an interpreter would load in place of the one that the plan means.
//!
//! With such a file, a pull request could break the real code and have a good copy tested. What the base has already
//! is the project's own way of doing things, and what the build makes comes from the real code, so both are allowed.

mod node;
mod python;

use std::collections::BTreeSet;
use std::sync::Arc;

use holdout_core::evidence::Event;
use holdout_core::plan::Plan;
use holdout_core::report::BASE_ALLOWS_SHADOW;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Target;
use holdout_protocol::runtime::Language;
use holdout_protocol::text::quoted;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::{Found, Listing, Tree};

use super::locate;
use super::workspace::Purpose;
use crate::run::session::Session;

/// The most bytes of one file that are searched for its imports.
const SOURCE_BYTES: u64 = 4 << 20;
/// Such folders hold samples of any layout, and no code that a plan means, unless it names them.
const TEST_FOLDERS: &[&str] = &["test", "tests", "__tests__"];
/// The same holds for these at the top of the tree. Inside a package they may well be its code.
const SAMPLE_FOLDERS: &[&str] = &["fixtures", "__fixtures__", "docs", "examples"];

/// A file that would be loaded in place of something else.
#[derive(Clone)]
struct Shadow {
    file: String,
    hidden: Hidden,
}

#[derive(Clone)]
enum Hidden {
    File(String),
    /// In Node, a file and a folder of one name that are both new are a common way to split a module up.
    FileOfTheBase(String),
    /// A module of the image's, and the script of the base's that would import it.
    Import {
        module: String,
        script: String,
    },
}

impl Session<'_> {
    /// For the scripts that come from the base. This is before the build, which would run them.
    pub(crate) async fn refuse_shadowed_imports(
        &self,
        listing: &Listing,
        purpose: Purpose,
    ) -> Result<(), RunError> {
        let (plan, Some(base)) = (Arc::clone(&self.run.plan), &self.base_tree) else {
            return Ok(());
        };
        let suite = plan.suite.as_ref().filter(|_| purpose == Purpose::Suite);
        let mut commands: Vec<&[String]> = plan
            .build
            .iter()
            .flat_map(|it| &it.commands)
            .map(Vec::as_slice)
            .collect();
        commands.extend(suite.map(|suite| suite.command.as_slice()));
        let words = commands
            .iter()
            .copied()
            .flatten()
            .flat_map(|word| word.split([' ', '=']));
        let named: BTreeSet<String> = words.filter_map(locate::in_tree).collect();

        let mut restored = base.clone();
        restored.retain(|path| {
            plan.build
                .as_ref()
                .is_some_and(|build| build.restore.matches(path))
                || suite.is_some_and(|suite| suite.restore.matches(path))
        });
        let restored_files = restored.listing();
        let rivals = node::rivals(listing, plan.build.is_some());
        let (asked_for, tree) = (named.clone(), Arc::clone(&self.tree));
        let (scripts, mut over_helpers) = blocking(move || {
            let scripts = sources(&restored, &[".py", ".js", ".cjs", ".mjs"]);
            let rivals = node::without_harmless(rivals, &tree);
            let mut shadows = node::over_scripts(&rivals);
            shadows.extend(node::in_use(rivals, &restored, &asked_for));
            Ok((scripts, shadows))
        })
        .await?;
        // A restored file is the one that the plan means, in a folder of tests too.
        over_helpers.extend(python::beside_modules(listing));
        over_helpers.extend(python::over_namespace_packages(listing, &scripts));
        over_helpers.retain(|shadow| {
            shadow
                .hidden_file()
                .is_some_and(|file| restored_files.find(file) == Found::File)
        });

        // A script that changes its path mostly adds the folders that the cases import from.
        let may_change_order = scripts.iter().any(|(_, text)| text.contains("sys.path"));
        let base = base.listing();
        let mut path = locate::import_roots(&plan.setting);
        if !plan.setting.runtime.runs_commands() && suite.is_none() {
            let of_the_plan = locate::python_path(&plan.setting);
            // A `src` that is a package is imported by that name, and is not put on the path.
            path.retain(|root| {
                of_the_plan.contains(root) || (may_change_order && !python::is_package(&base, root))
            });
        }
        let mut shadows = python::over_imports(listing, &scripts, &commands, &path);
        // Python looks first beside a script that is run by its path, unless the script changes the order.
        let has_known_order = suite.is_none() && !may_change_order;
        shadows.retain(|shadow| {
            let Hidden::Import { module, script } = &shadow.hidden else {
                return true;
            };
            let own_folder = [folder_of(script).to_owned()];
            let folders = [&path[..], &own_folder].concat();
            let old_files = python::files_of_module(&base, &folders, module);
            let beside_script = python::files_of_module(listing, &own_folder, module);
            let finds_old_file_first = beside_script
                .first()
                .is_some_and(|file| old_files.contains(file));
            if has_known_order && named.contains(script) && finds_old_file_first {
                return false;
            }
            // The project's own module may change its form or its place, if the old file goes.
            let files = python::files_of_module(listing, &folders, module);
            let is_beside_an_old_file = old_files.iter().any(|file| files.contains(file));
            old_files.is_empty() || (is_beside_an_old_file && !old_files.contains(&shadow.file))
        });
        shadows.extend(over_helpers);
        shadows.extend(node::over_imports(listing, &scripts));
        self.refuse_new(shadows, listing, listing, purpose).await
    }

    /// For the code that the cases load. `built` is `copied` after the build.
    pub(crate) async fn refuse_shadowed_code(
        &self,
        copied: &Listing,
        built: &Listing,
    ) -> Result<(), RunError> {
        let plan = self.plan();
        let names = named_by(plan);
        let runtime = plan.setting.runtime;
        let mut shadows = Vec::new();
        if runtime.may_run(Language::Python) {
            shadows.extend(python::beside_modules(built));
            shadows.extend(python::in_earlier_roots(
                built,
                &names,
                &locate::import_roots(&plan.setting),
            ));
        }
        if runtime.may_run(Language::JavaScript) {
            let rivals = node::rivals(built, plan.build.is_some());
            let (tree, names) = (Arc::clone(&self.tree), names.clone());
            let has_base = self.run.base.is_some();
            let in_use = blocking(move || {
                let rivals = node::without_harmless(rivals, &tree);
                let rivals = if has_base {
                    rivals
                } else {
                    node::without_wrappers(rivals, &tree, &names)
                };
                Ok(node::in_use(rivals, &tree, &names))
            });
            shadows.extend(in_use.await?);
        }
        let named_parts: BTreeSet<_> = names
            .iter()
            .flat_map(|name| name.split(['/', '.']))
            .collect();
        let is_auxiliary = |(depth, part): (usize, &str)| {
            let is_for_samples =
                TEST_FOLDERS.contains(&part) || (depth == 0 && SAMPLE_FOLDERS.contains(&part));
            is_for_samples && !named_parts.contains(part)
        };
        shadows.retain(|shadow| {
            !shadow
                .hidden_file()
                .is_some_and(|path| path.split('/').enumerate().any(is_auxiliary))
        });
        self.refuse_new(shadows, copied, built, Purpose::Cases)
            .await
    }

    async fn refuse_new(
        &self,
        mut shadows: Vec<Shadow>,
        copied: &Listing,
        built: &Listing,
        purpose: Purpose,
    ) -> Result<(), RunError> {
        shadows.retain(|shadow| {
            copied.find(&shadow.file) != Found::Nothing && copied.agrees_on(built, &shadow.file)
        });
        if shadows.is_empty() {
            return Ok(());
        }
        let base = match (&self.base_tree, &self.run.base) {
            (Some(tree), _) => Some(tree.clone()),
            (None, Some(base)) => Some(base.tree(&self.run.plan).await?),
            (None, None) => None,
        };
        let base = base.map(|tree| self.tree_to_copy(&tree, purpose).listing());
        let is_allowed = |shadow: &Shadow| {
            base.as_ref()
                .is_some_and(|base| shadow.is_allowed_by(base, copied))
        };
        match shadows.iter().find(|shadow| !is_allowed(shadow)) {
            Some(shadow) => Err(shadow.refusal(base.is_some())),
            None => {
                // The command that repeats a failure goes by this note, as it then needs the base too.
                let file = quoted(&shadows[0].file);
                self.emit(Event::Note(format!(
                    "{BASE_ALLOWS_SHADOW} {file} is loaded in place of {}.",
                    shadows[0].hidden()
                )));
                Ok(())
            }
        }
    }
}

impl Shadow {
    fn is_allowed_by(&self, base: &Listing, copied: &Listing) -> bool {
        // Nobody can review a change to a compiled file.
        let is_compiled = [".pyc", ".so", ".node"]
            .iter()
            .any(|end| self.file.ends_with(end));
        let is_in_base = base.find(&self.file) != Found::Nothing
            && (!is_compiled || base.agrees_on(copied, &self.file));
        is_in_base
            || matches!(&self.hidden, Hidden::FileOfTheBase(path) if base.find(path) == Found::Nothing)
    }

    fn hidden_file(&self) -> Option<&str> {
        match &self.hidden {
            Hidden::File(path) | Hidden::FileOfTheBase(path) => Some(path),
            Hidden::Import { .. } => None,
        }
    }

    fn hidden(&self) -> String {
        match &self.hidden {
            Hidden::File(path) | Hidden::FileOfTheBase(path) => quoted(path),
            Hidden::Import { module, script } => {
                format!("the module {} when {} runs", quoted(module), quoted(script))
            }
        }
    }

    fn refusal(&self, has_base: bool) -> RunError {
        let cause = format!(
            "{} would be loaded in place of {}.",
            quoted(&self.file),
            self.hidden()
        );
        let advice = match (&self.hidden, has_base) {
            (_, false) => "Remove or rename one of them. If the base has both, pass --base REV.",
            (Hidden::Import { .. }, _) => {
                "The base does not have that file, so rename it or move it."
            }
            _ => "It is neither the base's nor made by the build, so remove or rename one of them.",
        };
        RunError::new(Reason::CheckoutRefused, cause, advice)
    }
}

/// The plan's modules, and the words of its commands.
fn named_by(plan: &Plan) -> BTreeSet<String> {
    let targets: BTreeSet<&Target> = plan.cases().map(|case| &*case.question.target).collect();
    let names = targets.into_iter().flat_map(|target| match target {
        Target::Export { module, .. } => std::slice::from_ref(module),
        Target::Command(words) => words,
    });
    names.filter_map(|name| locate::in_tree(name)).collect()
}

/// The paths and texts of the files that have one of these endings.
fn sources(tree: &Tree, endings: &[&str]) -> Vec<(String, String)> {
    let is_wanted = |path: &[u8], size| {
        size <= SOURCE_BYTES && endings.iter().any(|end| path.ends_with(end.as_bytes()))
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    tree.contents(is_wanted)
        .map(|(path, content)| (text(path), text(&content)))
        .collect()
}

/// No import can name a path that is not valid UTF-8.
fn paths(listing: &Listing) -> impl Iterator<Item = &str> {
    listing
        .after(b"")
        .filter_map(|path| std::str::from_utf8(path).ok())
}

/// Empty for the top of the tree, and otherwise with its slash.
fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

#[cfg(test)]
mod tests;
