//! Finds out whether a difference from a reference is the candidate's doing.
//!
//! Code that reads the clock, draws random numbers or orders by address differs from itself. So a difference is red
//! only once the candidate has repeated it, and the reference has then given its old answer many times over, in new
//! containers and with the candidate's gone. Nothing here can make a case pass.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdout_core::cases;
use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::{Event, Steadiness};
use holdout_core::plan::{GroupKind, Reference};
use holdout_core::verdict::Status;
use holdout_protocol::answer::MismatchKind;
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Target, Visibility};
use holdout_protocol::setting::Isolation;
use holdout_sandbox::engine::blocking;
use tokio::time::{Instant, timeout_at};

use super::prepared::PreparedReferences;
use super::reference_answers::AnswerCollector;
use super::trials::{Trial, Trials, reference_trials_needed};
use crate::run::cases::{Schedules, WorkerPool};
use crate::run::change_relevance;
use crate::run::prepare::PreparedTree;
use crate::run::session::Session;

/// A number of trials of the candidate, and how often each of them asks the input.
pub(crate) struct Stage {
    pub(crate) trials: usize,
    pub(crate) repeats: usize,
}

/// A candidate that is wrong every time is settled by the first. The others are for one that is wrong only at times.
pub(crate) const STAGES: [Stage; 4] = [
    Stage {
        trials: 8,
        repeats: 1,
    },
    Stage {
        trials: 16,
        repeats: 8,
    },
    Stage {
        trials: 32,
        repeats: 32,
    },
    Stage {
        trials: 16,
        repeats: 256,
    },
];
/// No further stage starts once this much time has gone to one input.
const TIME_FOR_STAGES: Duration = Duration::from_secs(60);
/// Rechecking has a budget of its own, of `budget_secs` but at least this, as most of it goes to starting containers.
const LEAST_BUDGET: Duration = Duration::from_secs(120);
/// A reference may be unsteady on some inputs only, so this many failures of a target are tried.
const INPUTS_PER_TARGET: usize = 3;
/// The most earlier cases that a trial repeats under `isolation: shared`.
const LONGEST_HISTORY: usize = 2000;

/// The differences from the reference in one target of one group.
struct Suspects {
    target: Arc<Target>,
    cases: Vec<CaseId>,
}

struct Recheck<'a> {
    session: &'a Session<'a>,
    candidate: &'a PreparedTree,
    references: &'a PreparedReferences,
    case_set: Arc<CaseSet>,
    /// The run's cases, in the order in which they were asked.
    order: &'a [CaseId],
    /// Whether the change touches no file that the plan loads.
    looks_unchanged: bool,
}

impl Session<'_> {
    /// Ends as soon as one failure stands, since that makes the run red. Otherwise every difference is put in doubt.
    pub(crate) async fn recheck(
        &self,
        candidate: &PreparedTree,
        collector: &AnswerCollector<'_>,
        order: &[CaseId],
        visibility: Visibility,
        schedules: &mut Schedules<'_>,
    ) -> Result<(), RunError> {
        let mut all_suspects = self.suspects(visibility);
        if all_suspects.is_empty() {
            return Ok(());
        }
        self.emit(Event::Stage("checking that the reference is steady"));
        schedules.drop_containers();
        let _silence = self.run.silence_if_hidden(self.events, visibility);
        let rebuilt = self.rebuild_references(&all_suspects).await?;
        let recheck = Recheck {
            session: self,
            candidate,
            references: rebuilt.as_ref().unwrap_or(&collector.references),
            case_set: self.case_set(),
            order,
            looks_unchanged: self.looks_unchanged().await?,
        };
        let deadline = Instant::now() + self.plan().budget.max(LEAST_BUDGET);
        all_suspects.sort_by_key(|suspects| collector.unsteady.contains(&suspects.target));
        for Suspects { target, cases } in all_suspects {
            let was_unsteady = collector.unsteady.contains(&target);
            let examined = timeout_at(deadline, recheck.examine_target(&cases, was_unsteady)).await;
            let (cases, finding) = examined.unwrap_or(Ok((cases, Steadiness::Unconfirmed)))?;
            self.emit(Event::Rechecked { cases, finding });
            if finding == Steadiness::Steady {
                break;
            }
        }
        Ok(())
    }

    /// There are none if the run is red whatever becomes of them.
    fn suspects(&self, visibility: Visibility) -> Vec<Suspects> {
        let case_set = self.case_set();
        let tally = self.events.tally();
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for id in tally
            .counted()
            .filter(|&id| tally.is_wrong(id) && tally.doubt(id).is_none())
        {
            // A public failure that is still in no doubt when the hidden ones are rechecked has made the run red.
            if !tally.differs_from_reference(id) || id.visibility(self.plan()) != visibility {
                return Vec::new();
            }
            let target = Arc::clone(&case_set.case(id).question.target);
            by_target.entry((id.group, target)).or_default().push(id);
        }
        by_target
            .into_iter()
            .map(|((_, target), cases)| Suspects { target, cases })
            .collect()
    }

    /// A build can write the time or a random number into the code, which only a second build shows.
    async fn rebuild_references(
        &self,
        all_suspects: &[Suspects],
    ) -> Result<Option<PreparedReferences>, RunError> {
        let plan = self.plan();
        let mut groups: Vec<_> = all_suspects
            .iter()
            .map(|suspects| suspects.cases[0].group)
            .collect();
        groups.dedup();
        let is_built = |&group: &usize| {
            plan.groups[group]
                .reference
                .as_ref()
                .is_some_and(|it| it.builds)
        };
        if plan.build.is_none() || !groups.iter().any(is_built) {
            return Ok(None);
        }
        self.sandbox.finish_removals().await?;
        self.prepare_references(groups.into_iter()).await.map(Some)
    }

    async fn looks_unchanged(&self) -> Result<bool, RunError> {
        let Some(base) = self.base_tree.clone() else {
            return Ok(false);
        };
        let plan = Arc::clone(&self.run.plan);
        let tree = Arc::clone(&self.tree);
        blocking(move || Ok(change_relevance::is_untouched(&plan, &tree, &base))).await
    }
}

impl Recheck<'_> {
    /// Gives the one case whose failure stands, or else all of them with the reason why none does.
    async fn examine_target(
        &self,
        cases: &[CaseId],
        was_unsteady: bool,
    ) -> Result<(Vec<CaseId>, Steadiness), RunError> {
        let mut is_unsteady = was_unsteady;
        for (tried, &id) in cases.iter().take(INPUTS_PER_TARGET).enumerate() {
            // A target that is unsteady elsewhere explains a difference that comes only at times.
            let stages = if tried == 0 && !is_unsteady {
                &STAGES[..]
            } else {
                &STAGES[..1]
            };
            match self.examine_input(id, stages, is_unsteady).await? {
                Steadiness::Steady => return Ok((vec![id], Steadiness::Steady)),
                Steadiness::Unsteady => is_unsteady = true,
                Steadiness::Unconfirmed => {}
            }
        }
        Ok((
            cases.to_vec(),
            if is_unsteady {
                Steadiness::Unsteady
            } else {
                Steadiness::Unconfirmed
            },
        ))
    }

    async fn examine_input(
        &self,
        id: CaseId,
        stages: &[Stage],
        is_unsteady: bool,
    ) -> Result<Steadiness, RunError> {
        // A clock can favour one side for a while. Taking turns tells that from a real difference, so the trials
        // are run several times where there is a reason to expect none.
        let is_unexpected =
            is_unsteady || (self.looks_unchanged && self.reference(id)?.is_the_base());
        let rounds = if is_unexpected { 3 } else { 1 };
        let start = Instant::now();
        for stage in stages
            .iter()
            .take_while(|_| start.elapsed() < TIME_FOR_STAGES)
        {
            let trials = self.trials(id, stage)?;
            let mut finding = Steadiness::Steady;
            for _ in 0..rounds {
                finding = self.run_round(id, &trials, stage.trials).await?;
                if finding != Steadiness::Steady {
                    break;
                }
            }
            if finding != Steadiness::Unconfirmed {
                return Ok(finding);
            }
        }
        Ok(Steadiness::Unconfirmed)
    }

    /// Runs trials of the candidate, and then as many of each reference as those call for.
    async fn run_round(
        &self,
        id: CaseId,
        trials: &Trials,
        count: usize,
    ) -> Result<Steadiness, RunError> {
        let session = self.session;
        let questions = trials
            .cases
            .iter()
            .map(|&id| &self.case_set.case(id).question);
        let wanted: Vec<_> = questions
            .map(|question| (&*question.target, question.timeout))
            .collect();
        let candidate = WorkerPool::new(
            session,
            self.candidate,
            session.plan().setting.isolation.warm(),
            wanted,
        );
        let differed = trials.of_candidate(&candidate, count).await?;
        let needed = reference_trials_needed(count, differed);

        // While the candidate's code runs, it could slow the reference down, or otherwise make it look unsteady.
        session.sandbox.finish_removals().await?;
        let gave_a_result =
            session.events.tally().status(id) == Status::Failed(MismatchKind::Result);
        let mut is_any_steady = false;
        for pool in self.reference_pools(id)? {
            match trials.of_reference(pool, needed.unwrap_or(count)).await? {
                Trial::Same => is_any_steady = true,
                Trial::Differs => return Ok(Steadiness::Unsteady),
                // The candidate may be this very code, whose outcome could not be kept as an expectation.
                Trial::Unusable if !gave_a_result => return Ok(Steadiness::Unsteady),
                // One of several references may have had no say on this input from the start.
                Trial::Unusable | Trial::NoAnswer => {}
            }
        }
        Ok(match (is_any_steady, needed) {
            (false, _) => Steadiness::Unsteady,
            (true, Some(_)) => Steadiness::Steady,
            (true, None) => Steadiness::Unconfirmed,
        })
    }

    fn trials(&self, id: CaseId, stage: &Stage) -> Result<Trials, RunError> {
        let shares_a_process = self.session.plan().setting.isolation == Isolation::Shared;
        let mut cases = if shares_a_process && stage.repeats > 1 {
            self.history(id)?
        } else {
            Vec::new()
        };
        cases.extend(std::iter::repeat_n(id, stage.repeats));
        Ok(Trials {
            case_set: Arc::clone(&self.case_set),
            cases,
        })
    }

    /// The cases that may have met this one's process before it, as far as its references can be asked them too.
    /// A difference that comes from state between calls needs them in order to come again.
    fn history(&self, id: CaseId) -> Result<Vec<CaseId>, RunError> {
        let plan = self.session.plan();
        let question = &self.case_set.case(id).question;
        let reference = self.reference(id)?;
        let pools = self.reference_pools(id)?;
        let is_neighbour = |&other: &CaseId| {
            let theirs = &self.case_set.case(other).question;
            let Some(their_reference) = &plan.groups[other.group].reference else {
                return false;
            };
            self.case_set.is_ready(other)
                && theirs.visibility == question.visibility
                && theirs.target.module() == question.target.module()
                && their_reference.origins == reference.origins
                && pools
                    .iter()
                    .all(|pool| pool.has(&their_reference.target(&theirs.target)))
        };
        let queue = cases::queue(plan, self.order, GroupKind::Counted);
        let earlier: Vec<_> = queue
            .into_iter()
            .take_while(|&other| other != id)
            .filter(is_neighbour)
            .collect();
        Ok(earlier[earlier.len().saturating_sub(LONGEST_HISTORY)..].to_vec())
    }

    fn reference(&self, id: CaseId) -> Result<&Reference, RunError> {
        let reference = self.session.plan().groups[id.group].reference.as_ref();
        reference.ok_or_else(|| RunError::bug("a group has lost its reference"))
    }

    fn reference_pools(&self, id: CaseId) -> Result<Vec<&WorkerPool>, RunError> {
        let reference = self.reference(id)?;
        Ok(self.references.pools_with(
            reference,
            &reference.target(&self.case_set.case(id).question.target),
        ))
    }
}
