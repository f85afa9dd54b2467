//! Weighs the pull request's own tests, and finds out what needs an approval.
//!
//! Own tests are the author's word. So all that comes of them here can withhold a green, and
//! nothing can earn one.

use std::collections::HashSet;

use holdout_protocol::split::{TestOutcome, Way};
use serde::{Deserialize, Serialize};

use super::approved_tests::{ApprovedTests, broken_files, by_id};
use super::digest::Scope;
use super::renumbering::Renumbering;
use crate::evidence::FoundTest;
use crate::verdict::Sort;

/// What one machine has found out about the changes to one group's suite.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestReview {
    /// The own tests that are new, that fail, or that fail on the base's code.
    pub own: Vec<OwnTest>,
    /// The explanations of the first own tests that fail.
    pub failures: Vec<OwnFailure>,
    /// Whether time ran out before all own tests had run.
    pub is_unfinished: bool,
    /// Whether the change may not be green without an approval, even if no test fails.
    pub awaits_approval: bool,
    /// The approval to offer, if one is of any use.
    pub offer: Option<Scope>,
    /// Whether a test would fail even with that approval.
    pub is_beyond_approval: bool,
    /// What that approval would do.
    pub offered: Vec<Effect>,
    /// What the approvals in force have done.
    pub granted: Vec<Effect>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnTest {
    pub id: String,
    pub kind: OwnTestKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OwnTestKind {
    Failed,
    /// It fails on the base's code, and passes now.
    ShowsChange,
    PassesOnBoth,
    /// It passes only in one process. Such a test is also listed as one of the two kinds above.
    NotSplit,
    Skipped,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnFailure {
    pub id: String,
    pub file: String,
    pub line: Option<u32>,
    pub reason: String,
    pub explanation: String,
}

/// What an approval does to one test.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Effect {
    pub id: String,
    pub kind: EffectKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectKind {
    /// The base's version fails, and the pull request's takes its place.
    Replaced,
    Removed,
    InProcess,
    /// It is skipped, or is new and fails.
    LeftOut,
}

/// Why a review keeps a run from being green. A later one outweighs an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Objection {
    Unapproved,
    Unfinished,
    OwnTestFailed,
}

impl TestReview {
    pub fn objection(&self) -> Option<Objection> {
        if self.own.iter().any(|test| test.kind == OwnTestKind::Failed) {
            Some(Objection::OwnTestFailed)
        } else if self.is_unfinished {
            Some(Objection::Unfinished)
        } else {
            self.awaits_approval.then_some(Objection::Unapproved)
        }
    }
}

/// The pull request's version of the test files that its change touches, run on both codes.
#[derive(Default)]
pub struct OwnRun {
    pub on_base: Vec<FoundTest>,
    pub on_candidate: Vec<FoundTest>,
}

pub struct Reviewer<'a> {
    /// The base's tests on the base's code.
    pub on_base: &'a [FoundTest],
    /// The tests that count in this run.
    pub counted: &'a [FoundTest],
    /// The same tests in the same order, with the candidate's outcomes.
    pub on_candidate: &'a [FoundTest],
    pub own: &'a OwnRun,
    /// Gives the text of one of the pull request's files.
    pub source_of: &'a dyn Fn(&str) -> String,
    /// Tells whether the own run has taken the place of a file's tests.
    pub is_touched: &'a dyn Fn(&str) -> bool,
    /// Tells whether the pull request changes a file.
    pub is_changed: &'a dyn Fn(&str) -> bool,
    /// Whether a change to the suite has no approval yet.
    pub has_unapproved_tests: bool,
    /// Whether one of those files needs an approval, whatever its tests do.
    pub has_guarded_file: bool,
}

impl Reviewer<'_> {
    pub fn review(&self) -> TestReview {
        let awaits_approval =
            self.has_unapproved_tests && (self.has_guarded_file || self.removes_test());
        let mut review = TestReview {
            own: self.own_tests(),
            awaits_approval,
            granted: effects(self.on_base, self.counted, &HashSet::new()),
            ..TestReview::default()
        };
        let failing = failing_ids(self.counted, self.on_candidate);
        if failing.is_empty() && review.objection().is_none() {
            return review;
        }

        let outcomes = self.with_own(self.on_candidate, &self.own.on_candidate);
        let clears = |tests: &[FoundTest]| {
            failing_ids(tests, &outcomes).is_empty() && self.own_failures(tests).is_empty()
        };
        let with_files = self.tests_under(Scope::Files, &outcomes);
        let with_code = self.tests_under(Scope::Code, &outcomes);
        let (scope, tests) = if self.has_unapproved_tests && clears(&with_files) {
            (Scope::Files, with_files)
        } else if clears(&with_code) {
            (Scope::Code, with_code)
        } else {
            review.is_beyond_approval = true;
            (Scope::Files, with_files)
        };
        let still_failing = failing_ids(&tests, &outcomes);
        let mended = failing.difference(&still_failing).copied().collect();
        review.offered = effects(self.counted, &tests, &mended);
        if !review.is_beyond_approval || awaits_approval || !mended.is_empty() {
            review.offer = Some(scope);
        }
        review
    }

    /// Works out which tests would count if all changed files were approved. With the code
    /// approved, trusted code would do just what the candidate has done.
    fn tests_under(&self, scope: Scope, outcomes: &[FoundTest]) -> Vec<FoundTest> {
        let on_trusted = match scope {
            Scope::Files => self.with_own(self.counted, &self.own.on_base),
            Scope::Code => {
                let was_collected = |test: &&FoundTest| {
                    (test.split, test.plain) != (TestOutcome::Missing, TestOutcome::Missing)
                };
                outcomes.iter().filter(was_collected).cloned().collect()
            }
        };
        let approved = ApprovedTests {
            on_base: self.on_base,
            on_trusted: &on_trusted,
            discovered: &self.own.on_candidate,
            source_of: self.source_of,
            is_approved: self.is_changed,
            is_approved_with_code: &|file| scope == Scope::Code && (self.is_changed)(file),
        };
        approved.list()
    }

    /// Gives `tests`, with `own` in the place of those that the change touches.
    fn with_own(&self, tests: &[FoundTest], own: &[FoundTest]) -> Vec<FoundTest> {
        let untouched = tests.iter().filter(|test| !(self.is_touched)(&test.file));
        untouched.chain(own).cloned().collect()
    }

    /// Tells whether the pull request's suite lacks or skips a test that counts.
    fn removes_test(&self) -> bool {
        let own = by_id(&self.own.on_candidate);
        let broken = broken_files(&self.own.on_candidate);
        let renumbering = Renumbering::between(self.counted, &self.own.on_candidate);
        let is_gone = |test: &FoundTest| match own.get(test.id.as_str()) {
            Some(own) => own.plain == TestOutcome::Skipped && test.passes(Way::Plain),
            None => !broken.iter().any(|file| file.holds(test)),
        };
        let mut counted = self.counted.iter();
        counted.any(|test| {
            let is_at_stake = test.sort() != Sort::LeftOut && (self.is_touched)(&test.file);
            is_at_stake && is_gone(test) && !renumbering.keeps(test)
        })
    }

    /// Lists the own tests that fail without an excuse, if `counted` are the tests that count.
    fn own_failures(&self, counted: &[FoundTest]) -> HashSet<&str> {
        let on_base = by_id(self.on_base);
        let counted = by_id(counted);
        let is_excused = |test: &FoundTest| {
            let id = test.id.as_str();
            let before = on_base.get(id);
            let trusted = counted.get(id);
            before.is_some_and(|before| !before.passes(Way::Plain))
                || trusted.is_some_and(|it| is_failure(it.plain) && !it.passes(Way::Plain))
        };
        let own = self.own.on_candidate.iter();
        own.filter(|test| !test.is_excluded && is_failure(test.plain))
            .filter(|test| test.is_broken_file() || !is_excused(test))
            .map(|test| test.id.as_str())
            .collect()
    }

    fn own_tests(&self) -> Vec<OwnTest> {
        let before = by_id(self.on_base);
        let own_on_base = by_id(&self.own.on_base);
        let failures = self.own_failures(self.counted);
        let mut tests = Vec::new();
        for test in &self.own.on_candidate {
            let id = test.id.as_str();
            let is_new = !before.contains_key(id);
            let passes_on_base = own_on_base
                .get(id)
                .is_some_and(|it| it.plain == TestOutcome::Passed);
            let kind = match test.plain {
                _ if failures.contains(id) => OwnTestKind::Failed,
                TestOutcome::Passed if !passes_on_base => OwnTestKind::ShowsChange,
                TestOutcome::Passed if is_new => OwnTestKind::PassesOnBoth,
                TestOutcome::Skipped if is_new => OwnTestKind::Skipped,
                _ => continue,
            };
            let is_in_process = test.sort() == Sort::InProcess;
            for kind in [Some(kind), is_in_process.then_some(OwnTestKind::NotSplit)] {
                tests.extend(kind.map(|kind| OwnTest {
                    id: test.id.clone(),
                    kind,
                }));
            }
        }
        tests
    }
}

fn is_failure(outcome: TestOutcome) -> bool {
    matches!(
        outcome,
        TestOutcome::Failed | TestOutcome::Crashed | TestOutcome::TimedOut
    )
}

/// Lists those of `tests` that would not pass with these outcomes.
fn failing_ids<'a>(tests: &'a [FoundTest], outcomes: &[FoundTest]) -> HashSet<&'a str> {
    let outcomes = by_id(outcomes);
    let passes = |test: &FoundTest| match (test.sort(), outcomes.get(test.id.as_str())) {
        (Sort::LeftOut, _) => true,
        (_, None) => false,
        (Sort::InProcess, Some(seen)) => seen.plain == TestOutcome::Passed,
        (Sort::Split, Some(seen)) => {
            let fails_plain = test.passes(Way::Plain) && is_failure(seen.plain);
            seen.split == TestOutcome::Passed && !fails_plain
        }
    };
    let failing = tests.iter().filter(|test| !passes(test));
    failing.map(|test| test.id.as_str()).collect()
}

/// Lists how the tests `after` an approval count for less than those `before` it. `mended` are the
/// tests that fail only before it.
fn effects(before: &[FoundTest], after: &[FoundTest], mended: &HashSet<&str>) -> Vec<Effect> {
    let effect = |test: &FoundTest, kind| Effect {
        id: test.id.clone(),
        kind,
    };
    let old = by_id(before);
    let new = by_id(after);
    let mut effects = Vec::new();
    for test in before {
        if test.sort() != Sort::LeftOut && !new.contains_key(test.id.as_str()) {
            effects.push(effect(test, EffectKind::Removed));
        }
    }
    for test in after.iter().filter(|test| !test.is_excluded) {
        let is_unskipped =
            |old: &&&FoundTest| old.plain == TestOutcome::Skipped && is_failure(test.plain);
        let old = old.get(test.id.as_str()).filter(|old| !is_unskipped(old));
        let old_sort = old.map(|old| old.sort());
        let kind = match (old_sort, test.sort()) {
            (Some(Sort::LeftOut), _) => continue,
            (_, Sort::LeftOut) => EffectKind::LeftOut,
            (Some(Sort::Split) | None, Sort::InProcess) => EffectKind::InProcess,
            _ if mended.contains(test.id.as_str()) => EffectKind::Replaced,
            _ => continue,
        };
        effects.push(effect(test, kind));
    }
    effects
}
