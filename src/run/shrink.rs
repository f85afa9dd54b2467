//! Cuts failing generated cases down to small counterexamples. Nothing here can change the verdict.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdout_core::cases::{CaseId, CaseSet, ReferenceAnswers};
use holdout_core::evidence::Event;
use holdout_core::inputs::{Draft, Shrinker};
use holdout_core::plan::Reference;
use holdout_core::verdict::{Status, Tally};
use holdout_core::{inputs, verdict};
use holdout_protocol::answer::{NoAnswer, Observation};
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use tokio::time::{Instant, timeout_at};

use super::Run;
use super::cases::{WorkerPool, WorkerQueue};
use super::prepare::PreparedTree;
use super::references::{PreparedReferences, ReferenceSet};
use super::session::Session;

const DEFAULT_TIME: Duration = Duration::from_secs(20);
/// More groups than this would leave each too little time.
const GROUPS: usize = 4;

impl Run {
    /// The smallest failure of each group. A case that hangs would use the time up in a few tries.
    pub(crate) fn to_shrink(
        &self,
        case_set: &CaseSet,
        tally: &Tally,
        visibility: Visibility,
    ) -> Vec<(CaseId, Status)> {
        let is_shown = visibility == Visibility::Public || self.options.keeps_hidden_output;
        if !is_shown || self.options.shrink_time == Some(Duration::ZERO) {
            return Vec::new();
        }
        let mut failures: Vec<_> = tally
            .failures(visibility)
            .map(|(id, _)| (id, tally.status(id)))
            .collect();
        failures.retain(|(id, status)| {
            let can_shrink = matches!(
                status,
                Status::Failed(_) | Status::Incomplete(NoAnswer::Crashed)
            );
            // Against a reference that is not steady, any input would pass for a counterexample.
            can_shrink && id.is_generated(&self.plan) && tally.doubt(*id).is_none()
        });
        failures.sort_by_cached_key(|&(id, _)| {
            std::cmp::Reverse(inputs::size(&case_set.case(id).question.input))
        });
        let by_group: BTreeMap<_, _> = failures
            .into_iter()
            .map(|failure| (failure.0.group, failure))
            .collect();
        by_group.into_values().take(GROUPS).collect()
    }
}

impl Session<'_> {
    /// Once a case has failed the run cannot be green, so public ones need not wait for the hidden cases, and must
    /// not: what a hidden container leaves in a cache could reach their output.
    pub(crate) async fn shrink(
        &self,
        candidate: &PreparedTree,
        references: &PreparedReferences,
        visibility: Visibility,
    ) {
        let failures = self
            .run
            .to_shrink(&self.case_set(), &self.events.tally(), visibility);
        if failures.is_empty() {
            return;
        }
        let _silence = self.run.silence_if_hidden(self.events, visibility);
        let reference_set = ReferenceSet::new(references);
        let end = Instant::now() + self.run.options.shrink_time.unwrap_or(DEFAULT_TIME);
        for (done, &(id, status)) in failures.iter().enumerate() {
            self.emit(Event::Stage("shrinking a failure"));
            let share =
                end.saturating_duration_since(Instant::now()) / (failures.len() - done) as u32;
            let mut best = None;
            let search = self.search(candidate, &reference_set, id, status, &mut best);
            if let Ok(Err(error)) = timeout_at(Instant::now() + share, search).await {
                self.emit(Event::Note(format!(
                    "Shrinking stopped early. {}",
                    error.cause
                )));
            }
            if let Some((reference_answers, observation)) = best {
                self.emit(Event::Shrunk {
                    reference_answers,
                    observation,
                });
            }
        }
    }

    /// `best` always has the smallest form so far, as time may run out at any moment.
    async fn search(
        &self,
        candidate: &PreparedTree,
        reference_set: &ReferenceSet,
        id: CaseId,
        status: Status,
        best: &mut Option<(ReferenceAnswers, Observation)>,
    ) -> Result<(), RunError> {
        let (plan, case_set) = (self.plan(), self.case_set());
        let (group, question) = (&plan.groups[id.group], &case_set.case(id).question);
        let (Some(generate), Some(reference)) = (&group.generate, &group.reference) else {
            return Ok(());
        };
        let pool = WorkerPool::new(
            self,
            candidate,
            plan.setting.isolation.warm(),
            [(&*question.target, question.timeout)],
        );
        let attempt = Attempt {
            session: self,
            reference_set,
            reference,
            queue: WorkerQueue::new(&Arc::new(pool), None),
            status,
        };
        let mut shrinker = Shrinker::new(generate.rules(), question.input.clone());
        let mut offer = Some(question.input.clone());
        while let Some(input) = offer {
            let draft = Some(Draft {
                parent: case_set.parent(id),
                input: input.clone(),
            });
            let smaller = ReferenceAnswers::unanswered(id, draft);
            // A form must fail twice, so that jitter on either side does not pass for the fault.
            if attempt.fail(smaller.clone()).await?.is_some()
                && let Some(failure) = attempt.fail(smaller).await?
            {
                *best = Some(failure);
                shrinker.accept(input);
            }
            offer = shrinker.offer();
        }
        Ok(())
    }
}

/// Tries inputs in place of that of one failed case.
struct Attempt<'a> {
    session: &'a Session<'a>,
    reference_set: &'a ReferenceSet,
    reference: &'a Reference,
    /// The candidate's containers.
    queue: WorkerQueue,
    /// How the case ended.
    status: Status,
}

impl Attempt<'_> {
    /// Gives what the references and the candidate answered, if the candidate fails on this input in the same way.
    async fn fail(
        &self,
        input: ReferenceAnswers,
    ) -> Result<Option<(ReferenceAnswers, Observation)>, RunError> {
        let plan = self.session.plan();
        let Some(Ok(answered)) = self
            .reference_set
            .answer(plan, self.reference, vec![input])
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let Some(case) = answered.reference_answers.case(plan) else {
            return Ok(None);
        };
        let observation = self.queue.ask(&case.question).await?;
        let fails_alike = match (&observation.result, self.status) {
            (Ok(answer), Status::Failed(_)) => {
                !verdict::passes(&case, plan.setting.runtime, answer.clone())
            }
            (Ok(_), _) => false,
            (Err(no_answer), status) => status == Status::Incomplete(*no_answer),
        };
        Ok(fails_alike.then_some((answered.reference_answers, observation)))
    }
}
