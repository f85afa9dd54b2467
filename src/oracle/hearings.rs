//! Puts the candidate's outputs to the judge, once nothing of the candidate's is running any more.

use super::{Journal, Run, in_parallel};
use crate::cases;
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

    /// The judge has a budget of its own, and required groups have the first claim on it.
    pub(super) async fn hear(&self, provider: Option<&Provider>, events: &Journal<'_>) -> Result<(), Fault> {
        let (Some(provider), plan) = (provider, &*self.plan) else { return Ok(()) };
        let judge = |id: cases::CaseId| plan.groups[id.group].judge.as_ref();
        let deadline = tokio::time::Instant::now() + plan.budget;
        events.emit(Event::Stage("asking the judge"));
        // What is shown of public cases must not depend on what hidden ones gave.
        for exposure in [Exposure::Public, Exposure::Hidden] {
            let ids = cases::of_kind(plan, Kind::Judged).filter(|id| id.planned(plan).question.exposure == exposure);
            let mut due: Vec<_> = ids
                .flat_map(|id| (0..judge(id).map_or(0, |judge| judge.rounds)).map(move |round| (id, round)))
                .collect();
            due.sort_by_key(|&(id, _)| !judge(id).is_some_and(|judge| judge.required));
            let hear = |position: usize| {
                let (id, round) = due[position];
                async move {
                    let salt = nonce()?;
                    let brief = {
                        let tally = events.tally();
                        let is_wanted = tokio::time::Instant::now() < deadline && !tally.docket().has_blocked(id.group);
                        tally
                            .docket()
                            .bundle(plan, id, &salt)
                            .filter(|_| is_wanted)
                            .map(|it| it.brief(provider.setup()))
                    };
                    if let Some(brief) = brief {
                        events.emit(Event::Heard { id, round, salt, hearing: provider.hear(&brief).await });
                    }
                    Ok(())
                }
            };
            in_parallel(due.len(), self.options.jobs.map_or(AT_ONCE, |jobs| jobs.min(AT_ONCE)), hear).await?;
        }
        Ok(())
    }
}
