//! A copy of a tree, in memory, that holds all of its mutants.

use std::collections::HashSet;

use holdout_core::plan::{Globs, Plan};
use holdout_protocol::digest::Digest;
use holdout_protocol::runtime::Language;
use holdout_sandbox::snapshot::Tree;

use crate::authoring::mutants;
use crate::authoring::mutants::{Grammar, Mutant};

/// Larger files are data or bundles.
const SOURCE_BYTES: u64 = 1 << 20;

pub(super) struct Population {
    pub(super) tree: Tree,
    files: Vec<SourceFile>,
    pub(super) unparsed: Vec<String>,
}

struct SourceFile {
    path: String,
    marker: usize,
    mutants: Vec<Mutant>,
}

impl Population {
    pub(super) fn of(original: &Tree, plan: &Plan, chosen: Option<&Globs>) -> Self {
        let modules: HashSet<_> = plan
            .cases()
            .map(|case| case.question.target.module())
            .collect();
        let language = |path: &[u8]| {
            let path = std::str::from_utf8(path).ok()?;
            let is_output = plan
                .build
                .as_ref()
                .is_some_and(|build| build.outputs.matches(path.as_bytes()));
            let is_wanted = match chosen {
                Some(globs) => globs.matches(path.as_bytes()),
                None => modules.contains(path) || !mutants::is_auxiliary(path),
            };
            let fits = |language: &Grammar| {
                (*language == Grammar::Python) == (plan.setting.runtime.loads(Language::Python))
            };
            Grammar::of(path).filter(|language| is_wanted && !is_output && fits(language))
        };
        let mut population = Self {
            tree: original.clone(),
            files: Vec::new(),
            unparsed: Vec::new(),
        };
        let mut next = 0;
        for (bytes, content) in
            original.contents(|path, size| size <= SOURCE_BYTES && language(path).is_some())
        {
            let path = String::from_utf8_lossy(bytes).into_owned();
            let source = String::from_utf8(content).ok().zip(language(bytes));
            let Some(file) =
                source.and_then(|(source, language)| mutants::instrument(language, &source, next))
            else {
                population.unparsed.push(path);
                continue;
            };
            next += 1 + file.mutants.len();
            let is_script = file.text.starts_with("#!");
            population
                .tree
                .add_content(&path, file.text.into_bytes(), is_script);
            population.files.push(SourceFile {
                path,
                marker: file.marker,
                mutants: file.mutants,
            });
        }
        population
    }

    /// The mutants of the files that ran, in an order that does not depend on the plan, so that the first of them
    /// are a fair sample and the same one for any plan.
    pub(super) fn in_files_that_ran(&self, reached: &HashSet<usize>) -> Vec<(&str, &Mutant)> {
        let ran = self.files.iter().filter(|file| {
            (file.marker..=file.marker + file.mutants.len()).any(|number| reached.contains(&number))
        });
        let mut all: Vec<_> = ran
            .flat_map(|file| {
                file.mutants
                    .iter()
                    .map(|mutant| (file.path.as_str(), mutant))
            })
            .collect();
        all.sort_by_cached_key(
            |(
                path,
                Mutant {
                    line,
                    column,
                    replacement,
                    ..
                },
            )| {
                Digest::of(format!("{path}:{line}:{column} {replacement}").as_bytes())
            },
        );
        all
    }
}
