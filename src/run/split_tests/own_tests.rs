//! Runs the pull request's own version of the tests, and weighs its change to the suite.
//!
//! Every container here holds files of the pull request's, and so counts as the candidate's. Its
//! tests get the packages that it names, even beside trusted code.

use std::collections::HashSet;

use holdout_core::changes::{
    Edit, FileRole, OwnFailure, OwnRun, OwnTestKind, Reviewer, Scope, TestReview,
};
use holdout_core::evidence::{Event, FoundTest, TestEvent};
use holdout_core::plan::Origin;
use holdout_protocol::error::RunError;
use holdout_protocol::split::TestOutcome;
use holdout_protocol::text::counted;
use holdout_sandbox::split::{Job, Selection, SuiteReport};
use memchr::memmem;

use super::files::{paths, text_in};
use super::group::GroupRun;
use super::replay::TIME_FACTOR;
use super::sorting::Sorting;

/// How many own tests that fail are explained.
const EXPLAINED_TESTS: usize = 20;

/// What a group's run has shown, before the own tests.
pub(super) struct Outcomes<'a> {
    /// The base's tests on the base's code.
    pub(super) on_base: &'a [FoundTest],
    pub(super) sorting: &'a Sorting,
    /// The tests of `sorting`, with the candidate's outcomes.
    pub(super) on_candidate: &'a [FoundTest],
}

/// The files whose tests may differ in the pull request's version of the suite.
enum Touched {
    All,
    Files(HashSet<String>),
}

impl Touched {
    fn has(&self, file: &str) -> bool {
        match self {
            Self::All => true,
            Self::Files(files) => files.contains(file),
        }
    }
}

impl GroupRun<'_> {
    /// Runs the new and changed tests, and emits the review. `self` has the base's tests. There are
    /// no `outcomes` if their run was cut short.
    pub(super) async fn review_changes(
        &self,
        outcomes: Option<Outcomes<'_>>,
    ) -> Result<(), RunError> {
        if !self.takes_changes() || self.session.changes.files().next().is_none() {
            return Ok(());
        }
        let review = match outcomes {
            Some(outcomes) => self.review(&outcomes).await?,
            None => None,
        };
        // The candidate could otherwise escape the review by using up the time.
        let review = review.unwrap_or(TestReview {
            is_unfinished: true,
            ..TestReview::default()
        });
        self.emit(TestEvent::Reviewed(Box::new(review)));
        Ok(())
    }

    /// Gives `None` if the own tests could not be run to their end.
    async fn review(&self, outcomes: &Outcomes<'_>) -> Result<Option<TestReview>, RunError> {
        let session = self.session;
        let mut touched = self.touched_files();
        let mut ran = self.run_own_tests(&touched, outcomes.sorting).await?;
        let changed: HashSet<_> = session
            .changes
            .files()
            .map(|(file, _)| file.path.as_str())
            .collect();
        if let Some((own, _)) = &ran
            && is_worth_a_second_run(outcomes.on_base, own, &changed)
        {
            touched = Touched::All;
            ran = self.run_own_tests(&touched, outcomes.sorting).await?;
        }
        let Some((own, plain)) = ran else {
            return Ok(None);
        };

        let approvals = session.plan().approvals;
        let unapproved: Vec<_> = session
            .changes
            .files()
            .filter(|(file, scope)| file.changes_suite() && scope.is_none())
            .map(|(file, _)| file)
            .collect();
        let guards_edits = approvals.is_some_and(|approvals| approvals.test_edits);
        let reviewer = Reviewer {
            on_base: outcomes.on_base,
            counted: &outcomes.sorting.found(),
            on_candidate: outcomes.on_candidate,
            own: &own,
            source_of: &|file| text_in(&session.tree, file),
            is_touched: &|file| touched.has(file),
            is_changed: &|file| changed.contains(file),
            has_unapproved_tests: !unapproved.is_empty(),
            has_guarded_file: unapproved.iter().any(|file| {
                let is_edit = file.has(FileRole::Test) && file.edit != Edit::Added;
                file.has(FileRole::Setting) || (guards_edits && is_edit)
            }),
        };
        let mut review = reviewer.review();
        // Approved code joins only the base, and so excuses nothing beside another reference.
        if *self.origin != Origin::Base && review.offer == Some(Scope::Code) {
            review.offer = None;
            review.is_beyond_approval = true;
        }
        review.failures = self.explain_failures(&review, &own.on_candidate, &plain);
        if approvals.is_none() && std::mem::take(&mut review.awaits_approval) {
            session.emit(Event::Note(format!(
                "This change removes tests, or changes how they run, in {}. The base's version was \
                 run. With approvals: true in the plan, that would need a maintainer's approval.",
                counted(unapproved.len(), "file")
            )));
        }
        Ok(Some(review))
    }

    /// A changed module of tests touches only itself, unless another test mentions it. Settings,
    /// packages, helpers and data may touch any test, and so may each file of mocha's.
    fn touched_files(&self) -> Touched {
        let conventions = self.tests.conventions();
        let mut files = HashSet::new();
        let mut modules = Vec::new();
        for (file, _) in self.session.changes.files() {
            if file.has(FileRole::Setting) || file.has(FileRole::Dependencies) {
                return Touched::All;
            }
            if self.tests.is_test(file.path.as_bytes()) {
                let name = file.path.rsplit('/').next().unwrap_or_default();
                if conventions.has_global_hooks || !(conventions.is_module_of_tests)(name) {
                    return Touched::All;
                }
                modules.extend(name.rsplit_once('.').map(|(stem, _)| stem));
            } else if !file.has(FileRole::TestInput) {
                continue;
            }
            files.insert(file.path.clone());
        }
        let is_other_test = |path: &[u8], _| {
            !modules.is_empty()
                && self.files.is_withheld(path)
                && !files.contains(&*String::from_utf8_lossy(path))
        };
        let imports_one = |line: &[u8]| {
            let has = |word: &str| memmem::find(line, word.as_bytes()).is_some();
            let may_import = conventions.import_words.iter().any(|word| has(word));
            may_import && modules.iter().any(|module| has(module))
        };
        let is_imported = self
            .files
            .tree
            .contents(is_other_test)
            .any(|(_, source)| source.split(|&byte| byte == b'\n').any(imports_one));
        if is_imported {
            Touched::All
        } else {
            Touched::Files(files)
        }
    }

    /// Runs the new version of the touched tests on the trusted code, and then on the candidate. Gives
    /// the outcomes with the candidate's plain report, or `None` if that could not be finished.
    async fn run_own_tests(
        &self,
        touched: &Touched,
        sorting: &Sorting,
    ) -> Result<Option<(OwnRun, SuiteReport)>, RunError> {
        if matches!(touched, Touched::Files(files) if files.is_empty()) {
            return Ok(Some(Default::default()));
        }
        let group = self.with_changes(|_| true, false);
        self.session
            .emit(Event::Stage("running this change's own tests"));
        self.session.sandbox.finish_removals().await?;
        let mut selection = Selection {
            only: None,
            skip_files: group.files_of_other_shards(),
            ..Selection::default()
        };
        let is_untouched = |path: &[u8]| !touched.has(&String::from_utf8_lossy(path));
        selection
            .skip_files
            .extend(paths(&group.files.tree.listing(), is_untouched));

        let trusted = group.prepare_trusted_side().await?;
        let (on_base, candidate) = tokio::try_join!(
            group.run_both_ways(
                trusted.suites(),
                &trusted.job,
                &selection,
                self.tests.timeout
            ),
            group.prepare_candidate_side(&trusted)
        )?;
        let Some(on_base) = on_base else {
            return Ok(None);
        };
        let candidate = match candidate {
            Ok(candidate) => candidate,
            Err(why) => {
                self.give_up(why);
                return Ok(None);
            }
        };
        let permits = sorting
            .job
            .permits
            .iter()
            .flatten()
            .chain(&on_base.split.permits);
        let job = Job {
            permits: Some(permits.cloned().collect()),
            ..trusted.job.clone()
        };
        let Some(on_candidate) = group
            .run_both_ways(
                candidate.suites,
                &job,
                &selection,
                self.tests.timeout * TIME_FACTOR,
            )
            .await?
        else {
            return Ok(None);
        };
        let mut own = OwnRun {
            on_base: group.find_tests(&on_base.split, &on_base.plain),
            on_candidate: group.find_tests(&on_candidate.split, &on_candidate.plain),
        };
        self.forget_old_doctests(&mut own.on_base, |_| true);
        Ok(Some((own, on_candidate.plain)))
    }

    fn explain_failures(
        &self,
        review: &TestReview,
        tests: &[FoundTest],
        plain: &SuiteReport,
    ) -> Vec<OwnFailure> {
        let failed = review
            .own
            .iter()
            .filter(|test| test.kind == OwnTestKind::Failed);
        let found = failed.filter_map(|failed| tests.iter().find(|test| test.id == failed.id));
        let explain = |test: &FoundTest| {
            let result = plain.final_result(&test.id, &test.file);
            OwnFailure {
                id: test.id.clone(),
                file: test.file.clone(),
                line: result.line.or(test.line),
                explanation: self.session.plan().secrets.text(&result.text).escaped(),
                reason: result.reason,
            }
        };
        found.take(EXPLAINED_TESTS).map(explain).collect()
    }
}

/// Tells whether a test that the base passes has failed for what may be no fault of the change. In
/// an unchanged file it may be flaky. If it fails on both codes, it may depend on a file that was
/// not run.
fn is_worth_a_second_run(on_base: &[FoundTest], own: &OwnRun, changed: &HashSet<&str>) -> bool {
    let ids = |tests: &[FoundTest], outcome| -> HashSet<_> {
        let chosen = tests.iter().filter(|test| test.plain == outcome);
        chosen.map(|test| test.id.clone()).collect()
    };
    let passed_before = ids(on_base, TestOutcome::Passed);
    let failed_on_base = ids(&own.on_base, TestOutcome::Failed);
    own.on_candidate.iter().any(|test| {
        test.plain == TestOutcome::Failed
            && passed_before.contains(&test.id)
            && (failed_on_base.contains(&test.id) || !changed.contains(test.file.as_str()))
    })
}
