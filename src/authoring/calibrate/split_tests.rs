//! Calibrates a group of split tests: lists its weak tests, and tries it on mutants.

use std::time::{Duration, Instant};

use holdout_core::plan::SplitTests;
use holdout_core::verdict::Sort;
use holdout_protocol::error::RunError;
use holdout_protocol::runtime::Language;
use holdout_protocol::split::{TestOutcome, Way};
use holdout_sandbox::snapshot::Tree;

use super::population::Population;
use super::result::{Fate, GroupResult};
use super::sandbox::prepare;
use crate::run::{GroupRun, PreparedTree, Session, Sorting, TrustedSide};

/// The Python module that tells which mutant is on. It goes to the top of the tree.
const SWITCH_MODULE: (&str, &str) = ("holdout_mutants.py", include_str!("holdout_mutants.py"));
/// How mutated code calls the switch. Here no worker has made the switch a built-in.
const SWITCH_CALL: &str = r#"__import__("holdout_mutants").is_on("#;
/// The least time that a test gets on a mutant.
const LEAST_TIMEOUT: Duration = Duration::from_secs(5);

/// A group whose tests have been sorted on the trusted checkout.
pub(super) struct SortedGroup<'a> {
    /// The group's index in the plan.
    pub(super) number: usize,
    pub(super) tests: &'a SplitTests,
    run: GroupRun<'a>,
    trusted: TrustedSide,
    sorting: Sorting,
}

/// A group with code that holds every mutant.
pub(super) struct MutatedGroup<'a> {
    group: &'a SortedGroup<'a>,
    code: PreparedTree,
    /// The time for one test, after which a mutant counts as hung.
    timeout: Duration,
}

impl<'a> SortedGroup<'a> {
    pub(super) async fn of(
        session: &'a Session<'a>,
        number: usize,
        tests: &'a SplitTests,
    ) -> Result<Self, RunError> {
        let run = GroupRun::open(session, number, tests).await?;
        let trusted = run.prepare_trusted_side().await?;
        let sorting = run.sort(&trusted, trusted.suites()).await?;
        Ok(Self {
            number,
            tests,
            run,
            trusted,
            sorting,
        })
    }

    /// Tries every split test on the control, and gives the group's result without its mutants.
    pub(super) async fn result(&self, name: &str) -> Result<GroupResult, RunError> {
        let split = self.sorting.run_in(Way::Split).count();
        let mut result = GroupResult::of_tests(self.number, name, split);
        if split > 0 {
            result.weak = self.run.weak_tests(&self.trusted, &self.sorting).await?;
        }
        result.written_to = self.sorting.written_to().map(str::to_owned).collect();
        if self.tests.hidden.is_some() {
            let tests = self.sorting.tests.iter();
            let wrong = tests.filter(|test| test.sort != Sort::Split && !test.found.is_excluded);
            result.wrong = wrong.map(|test| test.found.id.clone()).collect();
        }
        Ok(result)
    }

    /// Puts the mutants beside the tests. Gives `None` if the tests fail with every mutant off.
    pub(super) async fn with_mutants(
        &'a self,
        session: &Session<'_>,
        population: &Population,
        advice: &str,
    ) -> Result<Option<MutatedGroup<'a>>, RunError> {
        let mutated = match self.tests.runner.language() {
            Language::Python => &with_own_switch(population),
            // The program in the code's container defines the switch.
            Language::JavaScript => &population.tree,
        };
        let tree = self.run.tree_for_code(mutated);
        let cause = "The code does not build with its mutants in it.";
        let mut mutated = MutatedGroup {
            group: self,
            code: prepare(session, &tree, cause, advice).await?,
            timeout: self.tests.timeout,
        };
        let started = Instant::now();
        if mutated.first_failure(&[]).await?.is_some() {
            return Ok(None);
        }
        mutated.timeout = (3 * started.elapsed())
            .max(LEAST_TIMEOUT)
            .min(self.tests.timeout);
        Ok(Some(mutated))
    }
}

impl MutatedGroup<'_> {
    /// Runs the split tests on one mutant. If it survives, a second run tells whether any test
    /// reaches it.
    pub(super) async fn fate(&self, mutant: usize) -> Result<Fate, RunError> {
        let number = mutant.to_string();
        let switch = ("HOLDOUT_MUTANT", number.as_str());
        match self.first_failure(&[switch]).await? {
            Some(TestOutcome::TimedOut) => return Ok(Fate::Hung),
            Some(_) => return Ok(Fate::Killed),
            None => {}
        }
        match self
            .first_failure(&[switch, ("HOLDOUT_PROBE", "1")])
            .await?
        {
            Some(_) => Ok(Fate::Survived),
            None => Ok(Fate::Unreached),
        }
    }

    async fn first_failure(
        &self,
        variables: &[(&str, &str)],
    ) -> Result<Option<TestOutcome>, RunError> {
        let mut code = self.code.workspace.clone();
        for &(name, value) in variables {
            code.setting.env.push((name.to_owned(), value.to_owned()));
        }
        let group = self.group;
        let suite = group.trusted.split_with(&code);
        group
            .run
            .first_failure(suite, &group.sorting, self.timeout)
            .await
    }
}

fn with_own_switch(population: &Population) -> Tree {
    let mut tree = population.tree_calling(SWITCH_CALL);
    let (path, source) = SWITCH_MODULE;
    tree.add_file(path, source.as_bytes());
    tree
}
