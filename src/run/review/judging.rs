//! Puts the candidate's outputs to the judge, once none of the candidate's code is running.

use std::time::Instant;

use holdout_core::cases;
use holdout_core::cases::CaseId;
use holdout_core::evidence::Event;
use holdout_core::plan::{GroupKind, Plan};
use holdout_protocol::digest::nonce;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;

use crate::judge::Provider;
use crate::run::definition::Run;
use crate::run::journal::Journal;
use crate::run::parallel::in_parallel;

/// The most requests that the judge gets at once.
const MOST_AT_ONCE: usize = 4;

/// One request to the judge: one round for one case.
#[derive(Clone, Copy)]
struct Request {
    id: CaseId,
    round: usize,
}

impl Run {
    /// Opens the launcher's judge, if the plan has judged groups. Call it before any case is asked,
    /// so that a mistake of the launcher's does not cost a whole run.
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

    /// Has the judge read the output of every judged case, and emits its responses.
    pub(crate) async fn ask_judge(
        &self,
        provider: Option<&Provider>,
        journal: &Journal<'_>,
    ) -> Result<(), RunError> {
        let counts = journal.tally().counts();
        let Some(provider) = provider else {
            return Ok(());
        };
        if self.options.fail_fast && counts.passed != counts.planned {
            return Ok(());
        }
        journal.emit(Event::Stage("asking the judge"));
        let at_once = self.options.jobs.unwrap_or(MOST_AT_ONCE).min(MOST_AT_ONCE);
        for kind in [GroupKind::RequiredJudge, GroupKind::AdvisoryJudge] {
            // Required and advisory groups each have a budget of their own.
            let deadline = Instant::now() + self.plan.budget;
            // Public cases go first, so that what is shown of them cannot depend on hidden ones.
            for visibility in [Visibility::Public, Visibility::Hidden] {
                let requests = requests_for(&self.plan, kind, visibility);
                let ask =
                    |position| self.ask_judge_once(provider, journal, requests[position], deadline);
                in_parallel(requests.len(), at_once, ask).await?;
            }
        }
        Ok(())
    }

    /// Sends one request, unless time is up, the judge is blocked on the case's group, or there is
    /// no output to judge.
    async fn ask_judge_once(
        &self,
        provider: &Provider,
        journal: &Journal<'_>,
        Request { id, round }: Request,
        deadline: Instant,
    ) -> Result<(), RunError> {
        if Instant::now() >= deadline || journal.tally().judge_results().has_blocked(id.group) {
            return Ok(());
        }
        let salt = nonce()?;
        let brief = journal
            .tally()
            .judge_results()
            .bundle(&self.plan, id, &salt)
            .map(|bundle| bundle.brief(provider.setup()));
        let Some(brief) = brief else {
            return Ok(());
        };
        let response = provider.ask(&brief).await;
        journal.emit(Event::JudgeResponded {
            id,
            round,
            salt,
            response,
        });
        Ok(())
    }
}

/// Lists every round of every judged case of this kind and visibility.
fn requests_for(plan: &Plan, kind: GroupKind, visibility: Visibility) -> Vec<Request> {
    let mut requests = Vec::new();
    for id in cases::of_kind(plan, kind) {
        if id.visibility(plan) == visibility
            && let Some(judge) = &plan.groups[id.group].judge
        {
            requests.extend((0..judge.rounds).map(|round| Request { id, round }));
        }
    }
    requests
}
