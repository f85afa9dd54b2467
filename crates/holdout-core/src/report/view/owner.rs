//! What only the plan's owner may see: hidden cases, told in full.

use holdout_protocol::answer::Observation;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_protocol::text::one_line;

use crate::cases::{CaseId, CaseSet};
use crate::report::failure::FailureView;
use crate::report::{explain, failure, judged};
use crate::verdict::{Status, Tally, assess};

/// Proof that the reader owns the plan and that no public log is listening.
#[derive(Clone, Copy)]
pub struct Owner(pub(super) ());

impl Owner {
    /// Gives the proof, except inside GitHub Actions. `what` is the flag or the command that would
    /// show hidden cases, for the error to name.
    pub fn confirm(what: &str, is_in_actions: bool) -> Result<Self, RunError> {
        if is_in_actions {
            let cause = format!(
                "{what} is refused inside GitHub Actions, where the log would publish hidden cases."
            );
            return Err(RunError::launcher(
                cause,
                "Run the same command on your own machine.",
            ));
        }
        Ok(Self(()))
    }

    /// Assesses a case that was asked on its own, and tells its failure. Gives `None` if it passed.
    pub fn failure(
        self,
        case_set: &CaseSet,
        id: CaseId,
        observation: Observation,
    ) -> Option<FailureView> {
        let assessment = assess(case_set.case(id), case_set.plan(), observation);
        let failure = assessment.failure?;
        Some(FailureView::alone(
            case_set,
            id,
            assessment.status,
            Some(&failure),
        ))
    }

    /// Lists, one on each line, the assertions that a record has too little of to decide again.
    pub fn taken_on_trust(self, tally: &Tally) -> String {
        explain::on_trust(tally.plan(), &tally.details().on_trust)
    }

    /// Gives what the judges said that the public may not read, as titles and texts.
    pub fn judges_words(self, tally: &Tally) -> Vec<(String, String)> {
        judged::private_words(tally)
    }

    /// Gives what the containers of hidden tests printed, as titles and texts.
    pub fn hidden_logs(self, tally: &Tally) -> Vec<(String, String)> {
        let logs = tally.details().hidden_logs.iter();
        logs.map(|log| (one_line(&log.title), log.text.escaped()))
            .collect()
    }

    /// Tells the hidden cases that failed. If none did and the budget ran out, it tells the first
    /// case that was left without an answer.
    pub fn hidden_failures(self, tally: &Tally) -> Vec<FailureView> {
        let mut failures = failure::views(tally, Visibility::Hidden);
        if failures.is_empty()
            && tally.details().budget_spent
            && let Some(id) = tally
                .counted()
                .find(|&id| tally.status(id) == Status::NotRun)
        {
            failures.push(FailureView::new(tally, id, None));
        }
        failures
    }
}
