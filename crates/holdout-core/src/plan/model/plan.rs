//! The whole plan, and the questions that a run asks of it.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_protocol::runtime::Language;
use holdout_protocol::setting::Setting;
use holdout_protocol::value::{Secrets, Text, Value};
use serde::Serialize;

use super::case::Case;
use super::group::Group;
use super::judge::Judge;
use super::reference::Origin;
use super::setup::{Approvals, Build, Dependencies, ImageSource, Suite};
use super::split_tests::SplitTests;
use crate::plan::limits::MAX_CASES;
use crate::plan::pin::Pinned;
use crate::plan::protocol::Protocol;

/// A plan that matched its pin and keeps every rule of its protocol. [`Plan::read`] makes one.
pub struct Plan {
    /// The proof that the bytes matched the pin. The field is not public, so no code outside this
    /// folder can put a plan together.
    pub(in crate::plan) pinned: Pinned,
    pub protocol: Protocol,
    pub image: ImageSource,
    pub dependencies: Option<Dependencies>,
    pub setting: Setting,
    pub budget: Duration,
    pub build: Option<Build>,
    /// Symbolic links to add to the copy of the tree, as path and target.
    pub links: Vec<(String, String)>,
    /// Files to add to a tree that lacks them, such as a generated one that git ignores.
    pub files: Vec<(String, Vec<u8>)>,
    /// The top-level fields that say where a case runs, as they were written. [`Case::as_plan`]
    /// copies them.
    pub written_settings: Vec<(Text, Value)>,
    pub show: Show,
    /// It is `None` if nothing can be approved.
    pub approvals: Option<Approvals>,
    /// The trees whose generated inputs are asked besides the candidate's.
    pub(in crate::plan) earlier_trees: Vec<Digest>,
    /// The groups of cases. Only a plan that has a suite alone has none.
    pub groups: Vec<Group>,
    pub suite: Option<Suite>,
    /// Whether a canary that is unsupported stops the run.
    pub requires_canaries: bool,
    /// The plan's own secrets. The launcher adds its own once it has opened the plan.
    pub secrets: Secrets,
    /// Whether the plan itself marks a value as a secret.
    pub(in crate::plan) marks_secrets: bool,
}

/// Which of a plan's two checks is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Oracle,
    Suite,
}

/// What the public sees of hidden cases. Each setting shows more than the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Show {
    Verdict,
    Counts,
    Groups,
}

impl Plan {
    pub fn digest(&self) -> Digest {
        self.pinned.digest()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.pinned.text().bytes
    }

    /// Gives the keys that the plan was opened with, if it was sealed.
    pub fn keys(&self) -> &[String] {
        &self.pinned.text().keys
    }

    /// Lists the written cases, and for each group that generates cases the template case that
    /// stands for them.
    pub fn cases(&self) -> impl Iterator<Item = &Case> {
        self.groups.iter().flat_map(|group| {
            let template = group.generate.as_ref().map(|generate| &generate.template);
            group.cases.iter().chain(template)
        })
    }

    /// Counts every case, including generated, judged and pending ones.
    pub fn case_count(&self) -> usize {
        self.groups.iter().map(Group::size).sum()
    }

    pub fn generates_cases(&self) -> bool {
        self.groups.iter().any(|group| group.generate.is_some())
    }

    pub fn earlier_trees(&self) -> &[Digest] {
        &self.earlier_trees
    }

    /// Adds the generated cases that each of these trees was asked, and the time for them.
    pub fn also_ask(&mut self, trees: &[Digest]) -> Result<(), RunError> {
        if !self.generates_cases() {
            return Ok(());
        }
        let budget_per_tree = self.budget / (1 + self.earlier_trees.len() as u32);
        self.earlier_trees.extend(trees);
        self.earlier_trees.sort();
        self.earlier_trees.dedup();
        let all_trees = 1 + self.earlier_trees.len();
        for generate in self.groups.iter_mut().flat_map(|group| &mut group.generate) {
            generate.count = generate.count_per_tree * all_trees;
        }
        if self.case_count() > MAX_CASES {
            return Err(RunError::launcher(
                "With the inputs of the earlier trees, the run is past the limit of 200,000 cases.",
                "Name fewer trees, lower count in the plan, or open a new pull request.",
            ));
        }
        self.budget = budget_per_tree * all_trees as u32;
        Ok(())
    }

    /// Collects the origins of all the groups' references.
    pub fn origins(&self) -> BTreeSet<&Origin> {
        self.groups
            .iter()
            .flat_map(|group| &group.reference)
            .flat_map(|reference| &reference.origins)
            .collect()
    }

    /// Lists the judges, each with the position of its group.
    pub fn judges(&self) -> impl Iterator<Item = (usize, &Judge)> {
        self.groups
            .iter()
            .enumerate()
            .filter_map(|(position, group)| Some((position, group.judge.as_ref()?)))
    }

    /// Lists the split tests of each group that has them, with the position of that group.
    pub fn split_tests(&self) -> impl Iterator<Item = (usize, &SplitTests)> {
        self.groups
            .iter()
            .enumerate()
            .filter_map(|(position, group)| Some((position, group.tests.as_ref()?)))
    }

    pub fn language_of_packages(&self) -> Option<Language> {
        Some(self.dependencies.as_ref()?.language)
    }

    pub fn has_split_tests(&self) -> bool {
        self.split_tests().next().is_some()
    }

    pub fn has_hidden_tests(&self) -> bool {
        self.split_tests().any(|(_, tests)| tests.hidden.is_some())
    }

    /// Tells whether a case or a test is hidden.
    pub fn has_hidden_cases(&self) -> bool {
        let is_hidden = |case: &Case| case.question.visibility == Visibility::Hidden;
        self.has_hidden_tests() || self.cases().any(is_hidden)
    }

    /// Tells whether the plan only runs the base's own tests, and so may lie in the repository.
    pub fn holds_no_secret(&self) -> bool {
        let is_public = |group: &Group| {
            let has_secret_reference = group
                .reference
                .as_ref()
                .is_some_and(|reference| !reference.has_commits());
            group.tests.is_some() && !has_secret_reference
        };
        self.has_split_tests()
            && !self.has_hidden_tests()
            && self.groups.iter().all(is_public)
            && !self.marks_secrets
    }

    /// Tells whether the base commit can change how a case ends.
    pub fn cases_use_base(&self) -> bool {
        self.need_for_base(Mode::Oracle).is_some() || self.origins().contains(&Origin::Base)
    }

    /// Says why the plan cannot run without the base commit, or gives `None` if it can.
    pub fn need_for_base(&self, mode: Mode) -> Option<&'static str> {
        if let ImageSource::Built(recipe) = &self.image
            && !recipe.context_from_candidate
            && !recipe.context.is_empty()
        {
            return Some("builds its image from the base commit's files");
        }
        if let Some(dependencies) = &self.dependencies
            && !dependencies.files.is_empty()
        {
            return Some("takes packages only from sources that the base commit names");
        }
        if let Some(build) = &self.build
            && !build.restore.is_empty()
        {
            return Some("restores files from the base commit");
        }
        if mode == Mode::Suite
            && let Some(suite) = &self.suite
            && !suite.restore.is_empty()
        {
            return Some("restores its tests from the base commit");
        }
        if mode == Mode::Oracle && self.has_split_tests() {
            return Some("runs its tests in the base commit's tree");
        }
        None
    }
}
