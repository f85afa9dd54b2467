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
use super::replay::{Ending, Replay};
use super::sides::{CandidateSide, Suites, TrustedSide, Untestable};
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
        let group = GroupRun::open(self, position, tests).await?;
        let trusted = group.prepare_trusted_side().await?;

        // 2. Sort the tests. Meanwhile the candidate gets ready, if that runs none of its code.
        // The containers that are needed first start first.
        let mut suites = trusted.suites();
        suites.start_ahead().await?;
        let prepare_early = async {
            if !group.can_prepare_candidate_early() {
                return Ok(None);
            }
            group.prepare_candidate_side(&trusted).await.map(Some)
        };
        let (sorting, prepared) =
            tokio::try_join!(group.sort_and_control(&trusted, suites), prepare_early)?;
        group.check_fitness()?;

        // 3. Run the tests on the candidate.
        let prepared = match prepared {
            Some(prepared) => prepared,
            None => group.prepare_candidate_side(&trusted).await?,
        };
        let progress = match prepared {
            Ok(candidate) => group.test_candidate(candidate, &sorting).await?,
            Err(why) => return Ok(group.give_up(why)),
        };

        // 4. Run the tests that failed on the trusted code again.
        group.recheck(&trusted, &sorting).await?;
        Ok(progress)
    }
}

impl GroupRun<'_> {
    /// Sorts the tests, tries the control, and hands both to the journal.
    async fn sort_and_control(
        &self,
        trusted: &TrustedSide,
        suites: Suites,
    ) -> Result<Sorting, RunError> {
        let mut control = trusted.split();
        let (sorting, ()) = tokio::try_join!(self.sort(trusted, suites), control.start_ahead())?;
        let fails_control = self.fails_control(&mut control, &sorting).await?;
        for test in &sorting.tests {
            self.emit(TestEvent::Found(test.found.clone()));
        }
        self.emit(TestEvent::SortingEnded { fails_control });
        Ok(sorting)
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

    /// Runs the tests split and plain, side by side.
    async fn test_candidate(
        &self,
        candidate: CandidateSide,
        sorting: &Sorting,
    ) -> Result<Progress, RunError> {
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
            return Ok(Progress::Stopped);
        }
        Ok(Progress::GoesOn)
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
            .filter(|(_, tallied)| tallied.has_failed_in(way))
            .map(|(test, _)| &test.found)
            .collect()
    }

    /// Says why the candidate was not tested. The group's tests stay as not run.
    fn give_up(&self, why: Untestable) -> Progress {
        let (log, event, may_hold_hidden_data) = match why {
            Untestable::BuildFailed(log) => (log, Event::BuildFailed, self.is_hidden()),
            Untestable::LacksCode(log) => (log, Event::LoadFailed, false),
        };
        if !may_hold_hidden_data || self.session.run.options.is_private {
            self.session.emit(Event::Log(log));
        }
        if self.is_pending() {
            return Progress::GoesOn;
        }
        self.session.emit(event);
        self.session.emit(Event::StoppedEarly);
        Progress::Stopped
    }
}
