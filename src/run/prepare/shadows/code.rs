//! Looks for shadows over the code that the cases load.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdout_core::plan::Plan;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Target;
use holdout_protocol::runtime::Language;
use holdout_protocol::split::Runner;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Listing;

use super::shadow::Shadow;
use super::{node, node_sources, python};
use crate::run::prepare::contents::Purpose;
use crate::run::prepare::locate;
use crate::run::prepare::package_checks::copy_of_project;
use crate::run::session::Session;

/// Folders with these names hold samples of any layout. They hold no code that a plan means, unless
/// the plan names them.
const TEST_FOLDERS: &[&str] = &["test", "tests", "__tests__"];
/// These count like [`TEST_FOLDERS`], but only at the top of the tree. Inside a package they may
/// well be its code.
const SAMPLE_FOLDERS: &[&str] = &["fixtures", "__fixtures__", "docs", "examples"];

impl Session<'_> {
    /// Fails if a new file would be loaded in place of code that the cases load. `copied` and
    /// `built` list the candidate's files before and after the build.
    pub(crate) async fn refuse_shadowed_code(
        &self,
        copied: &Listing,
        built: &Listing,
    ) -> Result<(), RunError> {
        let plan = self.plan();
        let named = named_by(plan);
        let runtime = plan.setting.runtime;
        let named_parts: BTreeSet<_> = named
            .iter()
            .flat_map(|name| name.split(['/', '.']))
            .collect();
        let is_over_code = |shadow: &Shadow| {
            let file = shadow.shadowed_file();
            file.is_none_or(|path| !is_sample(path, &named_parts))
        };
        let mut shadows = Vec::new();
        if runtime.may_run(Language::Python) {
            let roots = locate::import_roots(&plan.setting);
            shadows.extend(python::beside_modules(built));
            shadows.extend(python::in_earlier_roots(built, &named, &roots));

            let [mut new_members, members] = self.import_folders().await?;
            new_members.retain(|folder| !members.contains(folder));
            let over_members = |earlier: &[String], later: &[String]| {
                python::over_members(built, &named_parts, earlier, later)
            };
            // A folder that joins the path can bring in a copy that the base has, and never loads.
            if let Some(copy) = over_members(&new_members, &members)
                .iter()
                .find(|it| is_over_code(it))
            {
                return Err(copy_of_project(&copy.file));
            }
            shadows.extend(over_members(&roots, &members));
            for position in 1..members.len() {
                shadows.extend(over_members(
                    &members[..position],
                    &members[position..=position],
                ));
            }
        }
        if runtime.may_run(Language::JavaScript) {
            shadows.extend(self.node_shadows(built, named.clone()).await?);
        }
        shadows.retain(is_over_code);
        self.refuse_new_shadows(shadows, copied, built, Purpose::Cases)
            .await
    }

    /// Finds the shadows by Node's rules. That reads many files, so it is done on another thread.
    async fn node_shadows(
        &self,
        built: &Listing,
        mut named: BTreeSet<String>,
    ) -> Result<Vec<Shadow>, RunError> {
        let mut possible_shadows = node::possible_shadows(built, self.plan().build.is_some());
        let (mut of_sources, mut tree_of_tests) = (Vec::new(), None);
        let is_only_jest = self
            .plan()
            .split_tests()
            .all(|(_, tests)| tests.runner == Runner::Jest);
        if self.plan().has_split_tests() {
            of_sources = node_sources::possible_shadows(built);
            tree_of_tests = self.base_tree.clone();
        }
        let tree = Arc::clone(&self.tree);
        let has_base = self.run.base.is_some();
        let has_hidden_tests = self.plan().has_hidden_tests();
        blocking(move || {
            if is_only_jest && let Some(base) = &tree_of_tests {
                of_sources = node_sources::without_data_that_jest_tries_last(of_sources, base);
            }
            possible_shadows.extend(of_sources);
            let mut possible_shadows = node::without_harmless(possible_shadows, &tree);
            if !has_base {
                possible_shadows = node::without_wrappers(possible_shadows, &tree, &named);
            }
            if let Some(base) = tree_of_tests.filter(|_| !possible_shadows.is_empty()) {
                // The base's tests run, although the candidate may have deleted them.
                named = node::names_asked_for(&base, &named);
                // A test may compute the name of a script. A hidden one may ask for any name, and a
                // refusal must not tell which.
                let always_in_use = possible_shadows
                    .iter()
                    .filter(|possible| has_hidden_tests || !possible.is_over_data());
                named.extend(always_in_use.flat_map(|possible| possible.names.clone()));
            }
            Ok(node::in_use(possible_shadows, &tree, &named))
        })
        .await
    }
}

/// Gives the plan's modules, its `code` and the words of its commands, as paths from the top of the
/// tree.
fn named_by(plan: &Plan) -> BTreeSet<String> {
    let targets: BTreeSet<&Target> = plan.cases().map(|case| &*case.question.target).collect();
    let names = targets.into_iter().flat_map(|target| match target {
        Target::Export { module, .. } => std::slice::from_ref(module),
        Target::Command(words) => words,
    });
    let code = plan
        .split_tests()
        .flat_map(|(_, tests)| tests.code.literals());
    // A server is told its application as `MODULE:NAME`.
    let of_service = plan.setting.service.iter().flat_map(|it| it.commands());
    let of_service = of_service.flatten().flat_map(|word| word.split(':').next());
    names
        .map(String::as_str)
        .chain(code)
        .chain(of_service)
        .filter_map(locate::in_tree)
        .collect()
}

/// Tells whether a path is in a folder of tests or samples whose name the plan does not use.
fn is_sample(path: &str, named_parts: &BTreeSet<&str>) -> bool {
    path.split('/').enumerate().any(|(depth, part)| {
        let is_for_samples =
            TEST_FOLDERS.contains(&part) || (depth == 0 && SAMPLE_FOLDERS.contains(&part));
        is_for_samples && !named_parts.contains(part)
    })
}
