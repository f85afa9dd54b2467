//! Decides which files the engine's copy of a tree has.

use holdout_core::plan::{Build, Plan};
use holdout_protocol::runtime::Language;
use holdout_sandbox::snapshot::{Found, Tree};

use super::installed;
use crate::run::session::Session;

/// What a copy is made for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// It will be asked cases, after the plan's build if there is one.
    Cases,
    /// It will be asked cases, but is a reference to which the plan's build does not apply.
    CasesWithoutBuild,
    /// It will run a suite, which may write to its tree as a build may.
    Suite,
}

impl Session<'_> {
    /// Gives a tree without what could stand in for its source, and with what the plan adds.
    pub(super) fn tree_to_copy(&self, tree: &Tree, purpose: Purpose) -> Tree {
        let plan = self.plan();
        let mut tree = tree.clone();
        if purpose == Purpose::Suite || plan.setting.runtime.may_run(Language::Python) {
            // Python would run committed bytecode without looking at the source beside it.
            tree.retain(|path| !is_in_bytecode_cache(path));
        }
        if purpose != Purpose::CasesWithoutBuild
            && let Some(build) = &plan.build
        {
            tree.retain(|path| !build.outputs.matches(path));
            self.restore_build_files(&mut tree, build);
        }
        add_missing_plan_files(&mut tree, plan);
        add_installed_files(&mut tree, plan);
        for (path, target) in &plan.links {
            tree.add_link(path, target);
        }
        tree
    }

    /// Replaces the files that the build's `restore` patterns match with the base's.
    fn restore_build_files(&self, tree: &mut Tree, build: &Build) {
        if build.restore.is_empty() {
            return;
        }
        let Some(mut restored) = self.base_tree.clone() else {
            return;
        };
        tree.retain(|path| !build.restore.matches(path));
        restored.retain(|path| build.restore.matches(path));
        tree.overlay(restored);
    }
}

fn is_in_bytecode_cache(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/')
        .any(|name| name == b"__pycache__")
}

/// Adds each of the plan's `files` at whose path the tree has nothing.
fn add_missing_plan_files(tree: &mut Tree, plan: &Plan) {
    if plan.files.is_empty() {
        return;
    }
    let listing = tree.listing();
    for (path, content) in &plan.files {
        if listing.find(path) == Found::Nothing {
            tree.add_file(path, content);
        }
    }
}

/// Adds what installing the project would add, if the plan's runtime expects that.
fn add_installed_files(tree: &mut Tree, plan: &Plan) {
    let runtime = plan.setting.runtime;
    if !runtime.capabilities().expects_installed_project {
        return;
    }
    if runtime.may_run(Language::Python) {
        installed::add_python_metadata(tree, plan);
    }
    if runtime.may_run(Language::JavaScript) {
        installed::add_workspace_links(tree);
    }
}
