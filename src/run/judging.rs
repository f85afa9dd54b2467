//! Puts the candidate's outputs to the judge, once nothing of the candidate's is running any more.

use std::time::Instant;

use holdout_core::cases;
use holdout_core::cases::CaseId;
use holdout_core::evidence::Event;
use holdout_core::plan::GroupKind;
use holdout_protocol::digest::nonce;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;

use super::Run;
use super::journal::Journal;
use super::parallel::in_parallel;
use crate::judge::Provider;

/// The most requests at once.
const AT_ONCE: usize = 4;

impl Run {
    /// Comes before any case, so that a mistake of the launcher's costs no run.
    pub(crate) async fn open_judge(&self) -> Result<Option<Provider>, RunError> {
        match &self.options.judge {
            Some(choice) if self.plan.judges().next().is_some() => {
                choice.open(self.checkout.root()).await.map(Some)
            }
            None if self.plan.judges().any(|(_, judge)| judge.required) => Err(RunError::launcher(
                "The plan requires a judge, and none was given.",
                "Pass --judge-url or --judge-command, or set the input judge-url.",
            )),
            _ => Ok(None),
        }
    }

    /// Required and advisory groups each have a budget of their own with the judge.
    pub(crate) async fn ask_judge(
        &self,
        provider: Option<&Provider>,
        events: &Journal<'_>,
    ) -> Result<(), RunError> {
        let counts = events.tally().counts();
        let Some(provider) =
            provider.filter(|_| !self.options.fail_fast || counts.passed == counts.planned)
        else {
            return Ok(());
        };
        events.emit(Event::Stage("asking the judge"));
        for kind in [GroupKind::Required, GroupKind::Advisory] {
            let (plan, deadline) = (&*self.plan, Instant::now() + self.plan.budget);
            let rounds = |id: CaseId| {
                (0..plan.groups[id.group]
                    .judge
                    .as_ref()
                    .map_or(0, |judge| judge.rounds))
                    .map(move |round| (id, round))
            };
            // What is shown of public cases must not depend on what hidden ones gave.
            for visibility in [Visibility::Public, Visibility::Hidden] {
                let ids = cases::of_kind(plan, kind).filter(|id| id.visibility(plan) == visibility);
                let due: Vec<_> = ids.flat_map(rounds).collect();
                let ask_judge =
                    |position| self.ask_judge_once(provider, events, due[position], deadline);
                in_parallel(
                    due.len(),
                    self.options.jobs.map_or(AT_ONCE, |jobs| jobs.min(AT_ONCE)),
                    ask_judge,
                )
                .await?;
            }
        }
        Ok(())
    }

    async fn ask_judge_once(
        &self,
        provider: &Provider,
        events: &Journal<'_>,
        (id, round): (CaseId, usize),
        deadline: Instant,
    ) -> Result<(), RunError> {
        if Instant::now() >= deadline || events.tally().judge_results().has_blocked(id.group) {
            return Ok(());
        }
        let salt = nonce()?;
        let brief = events
            .tally()
            .judge_results()
            .bundle(&self.plan, id, &salt)
            .map(|bundle| bundle.brief(provider.setup()));
        if let Some(brief) = brief {
            events.emit(Event::JudgeResponded {
                id,
                round,
                salt,
                response: provider.ask(&brief).await,
            });
        }
        Ok(())
    }
}
