//! Puts the candidate's outputs to the judge, once nothing of the candidate's is running any more.

use std::time::Instant;

use super::{Journal, Run, in_parallel};
use crate::cases::{self, CaseId};
use crate::digest::nonce;
use crate::evidence::Event;
use crate::fault::Fault;
use crate::judge::Provider;
use crate::plan::Kind;
use crate::question::Exposure;

/// The most requests at once.
const AT_ONCE: usize = 4;

impl Run {
    /// Comes before any case, so that a mistake of the launcher's costs no run.
    pub(super) async fn open_judge(&self) -> Result<Option<Provider>, Fault> {
        match &self.options.judge {
            Some(choice) if self.plan.judges().next().is_some() => choice.open(self.checkout.root()).await.map(Some),
            None if self.plan.judges().any(|(_, judge)| judge.required) => Err(Fault::launcher(
                "The plan requires a judge, and none was given.",
                "Pass --judge-url or --judge-command, or set the input judge-url.",
            )),
            _ => Ok(None),
        }
    }

    /// Required and advisory groups each have a budget of their own with the judge.
    pub(super) async fn hear(&self, provider: Option<&Provider>, events: &Journal<'_>) -> Result<(), Fault> {
        let counts = events.tally().counts();
        let Some(provider) = provider.filter(|_| !self.options.fail_fast || counts.passed == counts.planned) else {
            return Ok(());
        };
        events.emit(Event::Stage("asking the judge"));
        for kind in [Kind::Required, Kind::Advisory] {
            let (plan, deadline) = (&*self.plan, Instant::now() + self.plan.budget);
            let rounds = |id: CaseId| {
                (0..plan.groups[id.group].judge.as_ref().map_or(0, |judge| judge.rounds)).map(move |round| (id, round))
            };
            // What is shown of public cases must not depend on what hidden ones gave.
            for exposure in [Exposure::Public, Exposure::Hidden] {
                let ids = cases::of_kind(plan, kind).filter(|id| id.exposure(plan) == exposure);
                let due: Vec<_> = ids.flat_map(rounds).collect();
                let hear = |position| self.hear_once(provider, events, due[position], deadline);
                in_parallel(due.len(), self.options.jobs.map_or(AT_ONCE, |jobs| jobs.min(AT_ONCE)), hear).await?;
            }
        }
        Ok(())
    }

    async fn hear_once(
        &self,
        provider: &Provider,
        events: &Journal<'_>,
        (id, round): (CaseId, usize),
        deadline: Instant,
    ) -> Result<(), Fault> {
        if Instant::now() >= deadline || events.tally().docket().has_blocked(id.group) {
            return Ok(());
        }
        let salt = nonce()?;
        let brief = events.tally().docket().bundle(&self.plan, id, &salt).map(|bundle| bundle.brief(provider.setup()));
        if let Some(brief) = brief {
            events.emit(Event::Heard { id, round, salt, hearing: provider.hear(&brief).await });
        }
        Ok(())
    }
}
