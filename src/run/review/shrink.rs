//! Cuts failing generated cases down to small counterexamples. Nothing here can change the verdict.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use holdout_core::cases::{CaseId, CaseSet, ReferenceAnswers};
use holdout_core::evidence::Event;
use holdout_core::inputs::{Draft, Shrinker};
use holdout_core::plan::Reference;
use holdout_core::verdict::{Status, Tally};
use holdout_core::{inputs, inspect};
use holdout_protocol::answer::{NoAnswer, Observation};
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use tokio::time::{Instant, timeout_at};

use crate::run::cases::{WorkerPool, WorkerQueue};
use crate::run::definition::Run;
use crate::run::prepare::PreparedTree;
use crate::run::references::{PreparedReferences, ReferenceSet};
use crate::run::session::Session;

/// The time for shrinking the failures of one visibility, unless the launcher sets another.
const DEFAULT_TIME: Duration = Duration::from_secs(20);
/// Each try of a scenario takes seconds.
const DEFAULT_TIME_FOR_SERVICE: Duration = Duration::from_secs(60);
/// The most groups that get a counterexample. More would leave each too little time.
const MOST_GROUPS: usize = 4;

/// A generated case that failed, and how it failed.
#[derive(Clone, Copy)]
pub(crate) struct FailedCase {
    pub(crate) id: CaseId,
    status: Status,
}

/// An input on which the candidate fails, with what both sides answered.
struct Counterexample {
    reference_answers: ReferenceAnswers,
    observation: Observation,
}

impl Run {
    /// Picks the failures to shrink: the one with the smallest input in each group.
    pub(crate) fn failures_to_shrink(
        &self,
        case_set: &CaseSet,
        tally: &Tally,
        visibility: Visibility,
    ) -> Vec<FailedCase> {
        let is_shown = visibility == Visibility::Public || self.options.keeps_hidden_output;
        if !is_shown || self.options.shrink_time == Some(Duration::ZERO) {
            return Vec::new();
        }
        let mut failures = Vec::new();
        for (id, _) in tally.failures(visibility) {
            let status = tally.status(id);
            // A case that hangs is left out, because it would use the time up in a few tries.
            let can_shrink = matches!(
                status,
                Status::Failed(_) | Status::Incomplete(NoAnswer::Crashed)
            );
            // Against a reference that is not steady, any input would pass for a counterexample.
            if can_shrink && id.is_generated(&self.plan) && tally.doubt(id).is_none() {
                failures.push(FailedCase { id, status });
            }
        }

        // The largest come first, so that each smaller one replaces them in the map.
        failures.sort_by_cached_key(|failure| {
            Reverse(inputs::size(&case_set.case(failure.id).question.input))
        });
        let mut smallest_by_group = BTreeMap::new();
        for failure in failures {
            smallest_by_group.insert(failure.id.group, failure);
        }
        smallest_by_group.into_values().take(MOST_GROUPS).collect()
    }
}

impl Session<'_> {
    /// Shrinks the failures of one visibility, and emits a counterexample for each that it can.
    ///
    /// Public failures are shrunk before any hidden case runs. They need not wait, because the run
    /// cannot be green once a case has failed. And they must not wait, because what a hidden
    /// container leaves in a cache could reach their output.
    pub(crate) async fn shrink(
        &self,
        candidate: &PreparedTree,
        references: &PreparedReferences,
        visibility: Visibility,
    ) {
        let failures =
            self.run
                .failures_to_shrink(&self.case_set(), &self.journal.tally(), visibility);
        if failures.is_empty() {
            return;
        }
        let _silence = self.run.silence_if_hidden(self.journal, visibility);
        let reference_set = ReferenceSet::new(references);
        let default_time = match self.plan().setting.service {
            Some(_) => DEFAULT_TIME_FOR_SERVICE,
            None => DEFAULT_TIME,
        };
        let end = Instant::now() + self.run.options.shrink_time.unwrap_or(default_time);
        for (done, &failure) in failures.iter().enumerate() {
            self.emit(Event::Stage("shrinking a failure"));
            let time_left = end.saturating_duration_since(Instant::now());
            let time_for_this = time_left / (failures.len() - done) as u32;
            let mut best = None;
            let search = self.search(candidate, &reference_set, failure, &mut best);
            if let Ok(Err(error)) = timeout_at(Instant::now() + time_for_this, search).await {
                let note = format!("Shrinking stopped early. {}", error.cause);
                self.emit(Event::Note(note));
            }
            if let Some(best) = best {
                self.emit(Event::Shrunk {
                    reference_answers: best.reference_answers,
                    observation: best.observation,
                });
            }
        }
    }

    /// Tries ever smaller inputs in place of a failed case's. The smallest one so far that fails is
    /// kept in `best`, because time may run out at any moment.
    async fn search(
        &self,
        candidate: &PreparedTree,
        reference_set: &ReferenceSet,
        FailedCase { id, status }: FailedCase,
        best: &mut Option<Counterexample>,
    ) -> Result<(), RunError> {
        let plan = self.plan();
        let case_set = self.case_set();
        let group = &plan.groups[id.group];
        let question = &case_set.case(id).question;
        let (Some(generate), Some(reference)) = (&group.generate, &group.reference) else {
            return Ok(());
        };
        let wanted = [(&*question.target, question.timeout)];
        let pool = WorkerPool::new(
            self,
            candidate,
            plan.setting.isolation.reusing_containers(),
            wanted,
        );
        let reproducer = Reproducer {
            session: self,
            reference_set,
            reference,
            candidate: WorkerQueue::new(&Arc::new(pool), None),
            status,
        };
        let mut shrinker = Shrinker::new(generate.rules(), question.input.clone());
        let mut offer = Some(question.input.clone());
        while let Some(input) = offer {
            let draft = Draft {
                parent: case_set.parent(id),
                input: input.clone(),
            };
            let smaller = ReferenceAnswers::unanswered(id, Some(draft));
            // An input must fail twice, so that jitter on either side does not pass for the defect.
            if reproducer.reproduce(smaller.clone()).await?.is_some()
                && let Some(counterexample) = reproducer.reproduce(smaller).await?
            {
                *best = Some(counterexample);
                shrinker.accept(input);
            }
            offer = shrinker.offer();
        }
        Ok(())
    }
}

/// Tries to reproduce the failure of one case with other inputs.
struct Reproducer<'a> {
    session: &'a Session<'a>,
    reference_set: &'a ReferenceSet,
    reference: &'a Reference,
    candidate: WorkerQueue,
    /// How the original case ended.
    status: Status,
}

impl Reproducer<'_> {
    /// Asks the references and the candidate an input. Gives their answers if the candidate fails
    /// on it as it did on the original case.
    async fn reproduce(&self, input: ReferenceAnswers) -> Result<Option<Counterexample>, RunError> {
        let plan = self.session.plan();
        let mut outcomes = self
            .reference_set
            .answer(plan, self.reference, vec![input])
            .await?;
        let Some(Ok(answered)) = outcomes.pop() else {
            return Ok(None);
        };
        let Some(case) = answered.reference_answers.case(plan) else {
            return Ok(None);
        };
        let observation = self.candidate.ask(&case.question).await?;
        let fails_alike = match (&observation.result, self.status) {
            (Ok(answer), Status::Failed(_)) => {
                !inspect::passes(&case, plan.setting.runtime, answer.clone())
            }
            (Ok(_), _) => false,
            (Err(no_answer), status) => status == Status::Incomplete(*no_answer),
        };
        if !fails_alike {
            return Ok(None);
        }
        Ok(Some(Counterexample {
            reference_answers: answered.reference_answers,
            observation,
        }))
    }
}
