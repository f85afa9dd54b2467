//! Makes a copy of a tree, in memory, that holds all of its mutants. With every mutant behind a
//! switch in one tree, the build has to run only once.

use std::collections::HashSet;

use holdout_core::plan::{Globs, Plan};
use holdout_protocol::digest::Digest;
use holdout_sandbox::snapshot::Tree;

use crate::authoring::mutants;
use crate::authoring::mutants::{Grammar, Instrumented, Mutant};

/// The size of the largest file that is mutated. Larger ones are data or bundles.
const MAX_SOURCE_BYTES: u64 = 1 << 20;

pub(super) struct Population {
    pub(super) tree: Tree,
    files: Vec<SourceFile>,
    /// The paths of the chosen files that could not be given mutants.
    pub(super) unparsed: Vec<String>,
}

struct SourceFile {
    path: String,
    /// The number that the file reports when it is loaded. Its mutants have the numbers after it.
    marker: usize,
    mutants: Vec<Mutant>,
}

/// Decides which files get mutants.
struct FileChoice<'a> {
    plan: &'a Plan,
    /// The modules that the plan's cases call. Without `globs`, one that is named by its path gets
    /// mutants even if it looks like a test.
    modules: HashSet<&'a str>,
    globs: Option<&'a Globs>,
}

impl Population {
    /// Puts mutants into the files that `globs` match, or by default into all but auxiliary files.
    pub(super) fn of(original: &Tree, plan: &Plan, globs: Option<&Globs>) -> Self {
        let modules = plan
            .cases()
            .map(|case| case.question.target.module())
            .collect();
        let choice = FileChoice {
            plan,
            modules,
            globs,
        };
        let mut population = Self {
            tree: original.clone(),
            files: Vec::new(),
            unparsed: Vec::new(),
        };
        let mut next_number = 0;
        let chosen_files = original
            .contents(|path, size| size <= MAX_SOURCE_BYTES && choice.grammar_for(path).is_some());
        for (raw_path, content) in chosen_files {
            let path = String::from_utf8_lossy(raw_path).into_owned();
            if let Ok(source) = String::from_utf8(content)
                && let Some(grammar) = choice.grammar_for(raw_path)
                && let Some(file) = mutants::instrument(grammar, &source, next_number)
            {
                next_number += 1 + file.mutants.len();
                population.add(path, file);
            } else {
                population.unparsed.push(path);
            }
        }
        population
    }

    /// Gives the mutants of the files that ran, each with its file's path. Their order looks random
    /// but does not depend on the plan, so that the first of them are a fair sample, and the same
    /// one for any plan.
    pub(super) fn in_files_that_ran(&self, reached: &HashSet<usize>) -> Vec<(&str, &Mutant)> {
        let mut mutants = Vec::new();
        for file in self.files.iter().filter(|file| file.has_run(reached)) {
            for mutant in &file.mutants {
                mutants.push((file.path.as_str(), mutant));
            }
        }
        mutants.sort_by_cached_key(|(path, mutant)| sampling_key(path, mutant));
        mutants
    }

    /// Gives the numbers that the files which `is_wanted` picks report when they are loaded.
    pub(super) fn markers(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<usize> {
        let files = self.files.iter().filter(|file| is_wanted(&file.path));
        files.map(|file| file.marker).collect()
    }

    /// Gives the tree with `call` in place of the start of each call of the built-in switch.
    pub(super) fn tree_calling(&self, call: &str) -> Tree {
        let is_mutated =
            |path: &[u8], _| self.files.iter().any(|file| file.path.as_bytes() == path);
        let mut tree = self.tree.clone();
        for (path, content) in self.tree.contents(is_mutated) {
            let text = String::from_utf8_lossy(&content).replace("_holdout_(", call);
            let is_script = text.starts_with("#!");
            tree.add_content(&String::from_utf8_lossy(path), text.into_bytes(), is_script);
        }
        tree
    }

    fn add(&mut self, path: String, file: Instrumented) {
        let is_script = file.text.starts_with("#!");
        self.tree
            .add_content(&path, file.text.into_bytes(), is_script);
        self.files.push(SourceFile {
            path,
            marker: file.marker,
            mutants: file.mutants,
        });
    }
}

impl SourceFile {
    fn has_run(&self, reached: &HashSet<usize>) -> bool {
        let last_number = self.marker + self.mutants.len();
        (self.marker..=last_number).any(|number| reached.contains(&number))
    }
}

impl FileChoice<'_> {
    /// Gives the grammar of a file that is to get mutants, and `None` for any other file.
    fn grammar_for(&self, raw_path: &[u8]) -> Option<Grammar> {
        let path = std::str::from_utf8(raw_path).ok()?;
        let build = self.plan.build.as_ref();
        let is_build_output = build.is_some_and(|build| build.outputs.matches(raw_path));
        let is_wanted = match self.globs {
            Some(globs) => globs.matches(raw_path),
            None if self
                .plan
                .split_tests()
                .any(|(_, tests)| tests.is_code(raw_path)) =>
            {
                true
            }
            None => self.modules.contains(path) || !mutants::is_auxiliary(path),
        };
        if is_build_output || !is_wanted {
            return None;
        }
        mutants::source_grammar(path, self.plan.setting.runtime)
    }
}

fn sampling_key(path: &str, mutant: &Mutant) -> Digest {
    let Mutant {
        line,
        column,
        replacement,
        ..
    } = mutant;
    Digest::of(format!("{path}:{line}:{column} {replacement}").as_bytes())
}
