//! Finds out whether a difference from a reference is the candidate's doing.
//!
//! Code that reads the clock, draws random numbers or orders by address differs from itself. So a
//! difference is red only once the candidate has repeated it, and the reference has then given its
//! old answer many times over, in new containers and with the candidate's gone. Nothing here can
//! make a case pass.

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

use super::answer_collector::AnswerCollector;
use super::prepared::PreparedReferences;
use super::trials::{STAGES, Stage, Trial, Trials, reference_trials_needed};
use crate::run::cases::{Schedules, WorkerPool};
use crate::run::prepare::PreparedTree;
use crate::run::session::Session;
use crate::run::trees::change_relevance;

/// No further stage starts once this much time has gone to one input.
const TIME_FOR_STAGES: Duration = Duration::from_secs(60);
/// Rechecking has a budget of its own, of `budget_secs`. It is at least this long, because most of
/// it goes to starting containers.
pub(super) const LEAST_BUDGET: Duration = Duration::from_secs(120);
/// A reference may be unsteady on some inputs only, so this many failures of a target are tried.
const INPUTS_PER_TARGET: usize = 3;
/// The most earlier cases that a trial repeats under `isolation: shared`.
const LONGEST_HISTORY: usize = 2000;
/// How often both sides take their turn where there is a reason to expect no real difference. A
/// clock can favour one side for a while, and taking turns tells that from a real difference.
const ROUNDS_IF_UNEXPECTED: usize = 3;

/// The cases of one target in one group on which the candidate differs from the reference.
struct Suspects {
    target: Arc<Target>,
    cases: Vec<CaseId>,
}

/// What is needed to examine the suspects of one visibility.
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
    /// Rechecks the differences of one visibility, target by target, and emits what it finds.
    ///
    /// It ends as soon as one failure stands, because that makes the run red. Otherwise every
    /// difference is put in doubt.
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
        let _silence = self.run.silence_if_hidden(self.journal, visibility);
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
        // Targets that are known to be unsteady come last.
        all_suspects.sort_by_key(|suspects| collector.unsteady.contains(&suspects.target));
        for Suspects { target, cases } in all_suspects {
            let was_unsteady = collector.unsteady.contains(&target);
            let in_time = timeout_at(deadline, recheck.examine_target(&cases, was_unsteady)).await;
            let (cases, finding) = match in_time {
                Ok(examined) => examined?,
                Err(_elapsed) => (cases, Steadiness::Unconfirmed),
            };
            self.emit(Event::Rechecked { cases, finding });
            if finding == Steadiness::Steady {
                break;
            }
        }
        Ok(())
    }

    /// Lists the differences to recheck. There are none if the run is red whatever becomes of them.
    fn suspects(&self, visibility: Visibility) -> Vec<Suspects> {
        let case_set = self.case_set();
        let tally = self.journal.tally();
        let mut by_target = BTreeMap::<_, Vec<_>>::new();
        for id in tally.counted() {
            if !tally.is_wrong(id) || tally.doubt(id).is_some() {
                continue;
            }
            // A failure against a written expectation makes the run red. So does a public failure
            // that is still in no doubt when the hidden ones are rechecked.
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

    /// Prepares the suspects' references again if any of them is built. A build can write the time
    /// or a random number into the code, which only a second build shows.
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
        let is_any_built = groups
            .iter()
            .filter_map(|&group| plan.groups[group].reference.as_ref())
            .any(|reference| reference.builds);
        if plan.build.is_none() || !is_any_built {
            return Ok(None);
        }
        self.sandbox.finish_removals().await?;
        Ok(Some(self.prepare_references(groups).await?))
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
    /// Examines a few of a target's cases. Gives the one whose failure stands, or else all of them
    /// with the reason why none does.
    async fn examine_target(
        &self,
        cases: &[CaseId],
        was_unsteady: bool,
    ) -> Result<(Vec<CaseId>, Steadiness), RunError> {
        let mut is_unsteady = was_unsteady;
        for (tried, &id) in cases.iter().take(INPUTS_PER_TARGET).enumerate() {
            // The later stages look for a difference that comes only at times. A target that is
            // unsteady elsewhere explains such a difference already.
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
        let finding = if is_unsteady {
            Steadiness::Unsteady
        } else {
            Steadiness::Unconfirmed
        };
        Ok((cases.to_vec(), finding))
    }

    /// Takes one case through the stages, until one of them settles it or time is up.
    async fn examine_input(
        &self,
        id: CaseId,
        stages: &[Stage],
        is_unsteady: bool,
    ) -> Result<Steadiness, RunError> {
        let is_unexpected =
            is_unsteady || (self.looks_unchanged && self.reference(id)?.is_the_base());
        let rounds = if is_unexpected {
            ROUNDS_IF_UNEXPECTED
        } else {
            1
        };
        let start = Instant::now();
        for stage in stages {
            if start.elapsed() >= TIME_FOR_STAGES {
                break;
            }
            let finding = self.run_stage(id, stage, rounds).await?;
            if finding != Steadiness::Unconfirmed {
                return Ok(finding);
            }
        }
        Ok(Steadiness::Unconfirmed)
    }

    /// Runs the rounds of one stage. The failure stands only if it stands in every round.
    async fn run_stage(
        &self,
        id: CaseId,
        stage: &Stage,
        rounds: usize,
    ) -> Result<Steadiness, RunError> {
        let trials = self.trials(id, stage)?;
        for _ in 0..rounds {
            let finding = self.run_round(id, &trials, stage.trials).await?;
            if finding != Steadiness::Steady {
                return Ok(finding);
            }
        }
        Ok(Steadiness::Steady)
    }

    /// Runs `count` trials of the candidate, and then as many of each reference as those call for.
    async fn run_round(
        &self,
        id: CaseId,
        trials: &Trials,
        count: usize,
    ) -> Result<Steadiness, RunError> {
        let session = self.session;
        let candidate = self.candidate_pool(trials);
        let differed = trials.of_candidate(&candidate, count).await?;
        let needed = reference_trials_needed(count, differed);

        // The candidate's containers go first. While its code runs, it could slow the reference
        // down, or otherwise make it look unsteady.
        session.sandbox.finish_removals().await?;
        let gave_a_result =
            session.journal.tally().status(id) == Status::Failed(MismatchKind::Result);
        let mut is_any_steady = false;
        for pool in self.reference_pools(id)? {
            match trials.of_reference(pool, needed.unwrap_or(count)).await? {
                Trial::Same => is_any_steady = true,
                Trial::Differs => return Ok(Steadiness::Unsteady),
                // The candidate may be this very code, whose outcome could not be kept as an
                // expectation.
                Trial::Unusable if !gave_a_result => return Ok(Steadiness::Unsteady),
                // One of several references may have had no say on this input from the start.
                Trial::Unusable | Trial::NoAnswer => {}
            }
        }
        if !is_any_steady {
            Ok(Steadiness::Unsteady)
        } else if needed.is_some() {
            Ok(Steadiness::Steady)
        } else {
            Ok(Steadiness::Unconfirmed)
        }
    }

    fn candidate_pool(&self, trials: &Trials) -> WorkerPool {
        let wanted = trials
            .cases
            .iter()
            .map(|&id| &self.case_set.case(id).question)
            .map(|question| (&*question.target, question.timeout));
        let isolation = self.session.plan().setting.isolation.reusing_containers();
        WorkerPool::new(self.session, self.candidate, isolation, wanted)
    }

    /// Lists what each trial of a stage asks: the case's history if that matters, and then the case
    /// itself, repeated.
    fn trials(&self, id: CaseId, stage: &Stage) -> Result<Trials, RunError> {
        let shares_a_process = self.session.plan().setting.isolation == Isolation::Shared;
        let mut cases = if shares_a_process && stage.repeats > 1 {
            self.history(id)?
        } else {
            Vec::new()
        };
        cases.extend(std::iter::repeat_n(id, stage.repeats));
        Ok(Trials::new(Arc::clone(&self.case_set), cases))
    }

    /// Lists the cases that may have met this one's process before it, as far as its references can
    /// be asked them too. Without them, a difference from state between calls would not recur.
    fn history(&self, id: CaseId) -> Result<Vec<CaseId>, RunError> {
        let plan = self.session.plan();
        let question = &self.case_set.case(id).question;
        let reference = self.reference(id)?;
        let pools = self.reference_pools(id)?;
        let is_neighbour = |&other: &CaseId| {
            let their_question = &self.case_set.case(other).question;
            let Some(their_reference) = &plan.groups[other.group].reference else {
                return false;
            };
            self.case_set.is_ready(other)
                && their_question.visibility == question.visibility
                && their_question.target.module() == question.target.module()
                && their_reference.origins == reference.origins
                && pools
                    .iter()
                    .all(|pool| pool.has(&their_reference.target(&their_question.target)))
        };
        let earlier: Vec<_> = cases::queue(plan, self.order, GroupKind::Counted)
            .into_iter()
            .take_while(|&other| other != id)
            .filter(is_neighbour)
            .collect();
        let too_early = earlier.len().saturating_sub(LONGEST_HISTORY);
        Ok(earlier[too_early..].to_vec())
    }

    fn reference(&self, id: CaseId) -> Result<&Reference, RunError> {
        let reference = self.session.plan().groups[id.group].reference.as_ref();
        reference.ok_or_else(|| RunError::bug("a group has lost its reference"))
    }

    /// Gives the worker pools of the references that have this case's target.
    fn reference_pools(&self, id: CaseId) -> Result<Vec<&WorkerPool>, RunError> {
        let reference = self.reference(id)?;
        let target = reference.target(&self.case_set.case(id).question.target);
        Ok(self.references.pools_with(reference, &target))
    }
}
