//! Asks the references a scenario again, before a difference from them counts.
//!
//! Two readings of a clock can agree, so a value can be noise although the first two answers did not
//! show that. The candidate is not asked again, and its containers are gone. Its answer does decide
//! where the reference is made to pause, so such an answer may only show more IDs, times and tokens.

use std::sync::{Mutex, PoisonError};

use holdout_core::cases::{CaseId, ReferenceAnswers};
use holdout_core::evidence::{Event, Role};
use holdout_core::inspect::OddNoise;
use holdout_protocol::answer::Answer;
use holdout_protocol::error::RunError;
use holdout_protocol::http::Scenario;
use holdout_protocol::question::{Input, Question};
use tokio::time::timeout;

use super::outcomes::with_reading;
use super::prepared::PreparedReferences;
use super::recheck::LEAST_BUDGET;
use super::reference_set::settle_order;
use crate::run::cases::{HeldAnswer, Schedules, WorkerQueue};
use crate::run::parallel::in_parallel;
use crate::run::session::Session;

impl Session<'_> {
    /// Asks the references again wherever an answer has been held back, and then enters those
    /// answers.
    pub(crate) async fn settle_held_answers(
        &self,
        references: &PreparedReferences,
        schedules: &mut Schedules<'_>,
    ) -> Result<(), RunError> {
        let held = schedules.take_held();
        if held.is_empty() {
            return Ok(());
        }
        self.emit(Event::Stage("asking the reference again"));
        schedules.drop_containers();
        self.sandbox.finish_removals().await?;

        let reread = Mutex::new(Vec::new());
        let scenarios: Vec<_> = held.iter().map(|it| (it.id, &it.slowed)).collect();
        let asking = in_parallel(held.len(), self.pods_at_once(), |position| {
            let (id, slowed) = scenarios[position];
            let reread = &reread;
            async move {
                let answers = self.reread(references, id, slowed).await?;
                reread
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(answers);
                Ok(())
            }
        });
        // If time runs out, the first answers stand for the cases that are left.
        if let Ok(asked) = timeout(self.plan().budget.max(LEAST_BUDGET), asking).await {
            asked?;
        }
        for answers in reread.into_inner().unwrap_or_else(PoisonError::into_inner) {
            self.add_case(answers);
        }

        for HeldAnswer {
            id,
            taken,
            observation,
            ..
        } in held
        {
            let event = Event::Asked {
                role: Role::Candidate,
                id,
                taken,
                observation,
            };
            self.journal.emit_answer(event).await?;
        }
        Ok(())
    }

    /// Gives a case's first answers, with two more of each reference. Those two come from one pod,
    /// so that they also show what a `reset` leaves behind.
    async fn reread(
        &self,
        references: &PreparedReferences,
        id: CaseId,
        slowed: &Scenario,
    ) -> Result<ReferenceAnswers, RunError> {
        let plan = self.plan();
        let (Some(mut all), Some(reference)) = (
            self.take_scenario_answers(id),
            &plan.groups[id.group].reference,
        ) else {
            return Err(RunError::bug("a scenario has lost its reference"));
        };
        all.is_reread = true;
        let question = all.question(plan);
        let slowed = Question {
            input: Input::Scenario(Box::new(slowed.clone())),
            ..question.clone()
        };
        for position in 0..all.answers.len() {
            let Answer::Readings(readings) = &all.answers[position] else {
                continue;
            };
            let Some(pool) = references.pool_at(reference, readings.reference) else {
                continue;
            };
            let mut worker = None;
            for (question, is_plain) in [(&question, true), (&slowed, false)] {
                let known = &all.answers[position];
                // An answer of another form shows no noise. The recheck finds such a reference
                // unsteady.
                let Ok(Answer::Scenario(mut again)) = pool.ask(&mut worker, question).await?.result
                else {
                    continue;
                };
                // A pause or an earlier case may change a quota or a balance, which is no noise.
                // Nor may one of several references switch off what another checks.
                let may_show_any = is_plain && all.answers.len() == 1;
                again.is_disturbed = !may_show_any;
                let odd = |answer: &Answer| OddNoise::of(plan, &all, answer);
                if let Ok(together) = with_reading(plan, &all, known, Answer::Scenario(again))
                    && (may_show_any || odd(&together).adds_nothing_to(&odd(known)))
                {
                    all.answers[position] = together;
                }
            }
            if all.answers.len() == 1 {
                let queue = WorkerQueue::new(pool, worker);
                let known = all.answers[0].clone();
                all.answers[0] = settle_order(plan, &all, known, &queue, &question).await?;
            }
        }
        Ok(all)
    }
}
