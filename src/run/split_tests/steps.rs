//! Lists the steps of a group of split tests, in order.
//!
//! Trusted code and the candidate's never run at the same time. Otherwise the candidate could slow
//! the trusted code down until a test is left out, or looks flaky.

use holdout_core::evidence::{Event, FoundTest, Role, TestEvent};
use holdout_core::plan::SplitTests;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_protocol::split::Way;

use super::group::GroupRun;
use super::own_tests::Outcomes;
use super::replay::{Ending, Replay};
use super::sides::{CandidateSide, TrustedSide, Untestable};
use super::sorting::Sorting;
use crate::run::session::Session;

/// Whether the run goes on after a group.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::run) enum Progress {
    GoesOn,
    /// The candidate does not build, or has failed a run that is to stop at its first failure.
    Stopped,
}

impl Session<'_> {
    /// Runs the groups of split tests that have this visibility, the pending ones last.
    pub(in crate::run) async fn run_split_tests(
        &self,
        visibility: Visibility,
    ) -> Result<Progress, RunError> {
        let plan = self.plan();
        let mut groups: Vec<_> = plan.split_tests().collect();
        groups.retain(|(_, tests)| tests.visibility() == visibility);
        groups.sort_by_key(|&(position, _)| plan.groups[position].pending);
        for (position, tests) in groups {
            // The future is boxed, because it is too large for the stack.
            match Box::pin(self.run_group_of_tests(position, tests)).await {
                Ok(Progress::GoesOn) => {}
                Ok(Progress::Stopped) => return Ok(Progress::Stopped),
                Err(error) => {
                    self.run
                        .excuse_if_pending(self.journal, position, visibility, error)?
                }
            }
        }
        Ok(Progress::GoesOn)
    }

    async fn run_group_of_tests(
        &self,
        position: usize,
        tests: &SplitTests,
    ) -> Result<Progress, RunError> {
        // 1. Wait until all of the candidate's earlier containers are gone.
        self.emit(Event::Stage("sorting the tests on trusted code"));
        self.sandbox.finish_removals().await?;
        let base = GroupRun::open(self, position, tests).await?;
        let approved = base.as_approved();
        let group = approved.as_ref().unwrap_or(&base);

        // 2. Sort the tests, and get the candidate ready.
        let sorted = match &approved {
            Some(approved) => Box::pin(approved.sort_as_approved(&base)).await?,
            None => Box::pin(base.sort_as_they_are()).await?,
        };
        let Sorted {
            trusted,
            sorting,
            on_base,
            candidate,
        } = sorted;

        // 3. Run the tests on the candidate.
        let (progress, on_candidate) = match candidate {
            Ok(candidate) => group.test_candidate(candidate, &sorting).await?,
            Err(why) => {
                group.give_up(why);
                return Ok(if group.is_pending() {
                    Progress::GoesOn
                } else {
                    Progress::Stopped
                });
            }
        };

        // 4. Run the tests that failed on the trusted code again.
        group.recheck(&trusted, &sorting).await?;
        drop(trusted);

        // 5. Run the pull request's own tests.
        let outcomes = on_candidate.as_deref().map(|on_candidate| Outcomes {
            on_base: &on_base,
            sorting: &sorting,
            on_candidate,
        });
        Box::pin(base.review_changes(outcomes)).await?;
        Ok(progress)
    }
}

/// A group whose list of tests is closed.
struct Sorted {
    trusted: TrustedSide,
    sorting: Sorting,
    /// The base's tests on the base's code.
    on_base: Vec<FoundTest>,
    candidate: Result<CandidateSide, Untestable>,
}

impl GroupRun<'_> {
    /// Sorts the base's tests. Meanwhile the candidate gets ready, if that runs none of its code.
    async fn sort_as_they_are(&self) -> Result<Sorted, RunError> {
        let trusted = self.prepare_trusted_side().await?;
        // The containers that are needed first start first.
        let mut suites = trusted.suites();
        suites.start_ahead().await?;
        let prepare_early = async {
            if !self.can_prepare_candidate_early() {
                return Ok(None);
            }
            self.prepare_candidate_side(&trusted).await.map(Some)
        };
        let sort_and_control = async {
            let mut control = trusted.split();
            let (sorting, ()) =
                tokio::try_join!(self.sort(&trusted, suites), control.start_ahead())?;
            let fails_control = self.fails_control(&mut control, &sorting).await?;
            self.close_list(&sorting, fails_control)?;
            Ok(sorting)
        };
        let (sorting, prepared) = tokio::try_join!(sort_and_control, prepare_early)?;
        let candidate = match prepared {
            Some(prepared) => prepared,
            None => self.prepare_candidate_side(&trusted).await?,
        };
        Ok(Sorted {
            on_base: sorting.found(),
            trusted,
            sorting,
            candidate,
        })
    }

    /// Sorts the base's tests, and then the approved ones. Either may have files that do not
    /// collect, since the change may be what mends them.
    async fn sort_as_approved(&self, base: &Self) -> Result<Sorted, RunError> {
        let of_base = {
            let trusted = base.prepare_trusted_side().await?;
            base.sort_what_collects(&trusted, trusted.suites()).await?
        };
        let on_base = of_base.found();
        let trusted = self.prepare_trusted_side().await?;
        let mut sorting = self.sort_what_collects(&trusted, trusted.suites()).await?;
        sorting.add_permits_of(&of_base);

        let mut candidate = self.prepare_candidate_side(&trusted).await?;
        self.settle_approved_tests(&mut sorting, &on_base, candidate.as_mut().ok())
            .await?;
        // Discovering tests has run the candidate's code, which must not slow the control down.
        self.session.sandbox.finish_removals().await?;
        let fails_control = self.fails_control(&mut trusted.split(), &sorting).await?;
        self.close_list(&sorting, fails_control)?;
        Ok(Sorted {
            trusted,
            sorting,
            on_base,
            candidate,
        })
    }

    /// Hands the list of tests to the journal.
    fn close_list(&self, sorting: &Sorting, fails_control: bool) -> Result<(), RunError> {
        for test in &sorting.tests {
            self.emit(TestEvent::Found(test.found.clone()));
        }
        self.emit(TestEvent::SortingEnded { fails_control });
        self.check_fitness()
    }

    /// Stops early where the tally will refuse the tests anyway. A shard has only a part of them,
    /// and so cannot tell.
    fn check_fitness(&self) -> Result<(), RunError> {
        if self.session.run.options.is_shard() {
            return Ok(());
        }
        let tally = self.session.journal.tally();
        match tally
            .test_group(self.position)
            .and_then(|group| group.unfit())
        {
            Some(unfit) => Err(unfit.error(self.session.plan(), self.position)),
            None => Ok(()),
        }
    }

    /// Runs the tests split and plain, side by side. If all of them ran, it also gives them with the
    /// candidate's outcomes.
    async fn test_candidate(
        &self,
        candidate: CandidateSide,
        sorting: &Sorting,
    ) -> Result<(Progress, Option<Vec<FoundTest>>), RunError> {
        self.session.emit(Event::Stage("running the tests"));
        let replay = |way| Replay {
            stops_at_failure: self.session.run.options.fail_fast && !self.is_pending(),
            ..self.replay_of(way, sorting.run_in(way).collect())
        };
        let (split, plain) = tokio::try_join!(
            self.replay(Some(candidate.suites.split), sorting, replay(Way::Split)),
            self.replay(candidate.suites.plain, sorting, replay(Way::Plain))
        )?;
        self.emit_results(Role::Candidate, &split);
        self.emit_results(Role::Candidate, &plain);
        if plain.report.fatal.is_some() {
            self.session.emit(Event::Note(format!(
                "The runner stopped early when it ran {} in one process with this change.",
                self.in_words()
            )));
        }

        let endings = [split.ending, plain.ending];
        if endings.contains(&Ending::OutOfTime) && !self.is_pending() {
            self.session.emit(Event::BudgetSpent);
        }
        if endings.contains(&Ending::AtFailure) {
            self.session.emit(Event::StoppedEarly);
            return Ok((Progress::Stopped, None));
        }
        if endings.contains(&Ending::OutOfTime) {
            return Ok((Progress::GoesOn, None));
        }
        let (split, plain) = (split.outcomes(), plain.outcomes());
        let mut tests = sorting.found();
        for test in &mut tests {
            test.split = split.get(&test.id).copied().unwrap_or(test.split);
            test.plain = plain.get(&test.id).copied().unwrap_or(test.plain);
            test.must_pass.clear();
        }
        Ok((Progress::GoesOn, Some(tests)))
    }

    /// Asks the trusted code again, to tell a real failure from a flaky test.
    async fn recheck(&self, trusted: &TrustedSide, sorting: &Sorting) -> Result<(), RunError> {
        let split = self.replay_of(Way::Split, self.failed_tests(sorting, Way::Split));
        let plain = self.replay_of(Way::Plain, self.failed_tests(sorting, Way::Plain));
        if self.is_pending() || (split.tests.is_empty() && plain.tests.is_empty()) {
            return Ok(());
        }
        self.session
            .emit(Event::Stage("running the failed tests on trusted code"));
        self.session.sandbox.finish_removals().await?;
        let suites = trusted.suites();
        let (split, plain) = tokio::try_join!(
            self.replay(Some(suites.split), sorting, split),
            self.replay(suites.plain, sorting, plain)
        )?;
        self.emit_results(Role::Base, &split);
        self.emit_results(Role::Base, &plain);
        Ok(())
    }

    fn failed_tests<'a>(&self, sorting: &'a Sorting, way: Way) -> Vec<&'a FoundTest> {
        let tally = self.session.journal.tally();
        let Some(group) = tally.test_group(self.position) else {
            return Vec::new();
        };
        // The tally has the tests in the same order, but with any secret in their IDs redacted.
        let pairs = sorting.tests.iter().zip(group.tests());
        pairs
            .filter(|(_, tallied)| tallied.needs_recheck_in(way))
            .map(|(test, _)| &test.found)
            .collect()
    }
}
