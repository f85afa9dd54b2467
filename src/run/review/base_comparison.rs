//! Asks the base the cases that the candidate did not pass, to show which failures are new. This
//! only informs: the verdict never depends on it.

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::{Event, Role};
use holdout_core::plan::{GroupKind, Show};
use holdout_core::verdict::Tally;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;

use crate::run::cases::Schedules;
use crate::run::definition::Run;
use crate::run::prepare::Purpose;
use crate::run::session::Session;
use crate::run::trees::Base;

impl Session<'_> {
    /// Runs the failed cases among `order` on the base. An error on the way becomes a note.
    pub(crate) async fn compare_with_base(&self, order: &[CaseId]) {
        let cases = self
            .run
            .cases_for_base(&self.case_set(), order, &self.journal.tally());
        let Some(base) = &self.run.base else {
            return;
        };
        if cases.is_empty() {
            return;
        }
        self.emit(Event::Stage("running the failures on the base"));
        match self.ask_base(base, &cases).await {
            Ok(()) => self.emit(Event::BaseCompared),
            Err(error) => {
                let note = format!("The base could not be compared. {}", error.cause);
                self.emit(Event::Note(note));
            }
        }
    }

    async fn ask_base(&self, base: &Base, cases: &[CaseId]) -> Result<(), RunError> {
        let tree = match &self.base_tree {
            Some(tree) => tree.clone(),
            None => base.tree(&self.run.plan).await?,
        };
        let built = self
            .prepare_trusted(&self.as_checked_out(tree).await?, Purpose::Cases)
            .await?;
        let Ok(prepared) = built else {
            return Err(RunError::new(Reason::BuildFailed, "Its build failed.", ""));
        };
        let mut schedules = Schedules::new(self, &prepared, Role::Base, cases);
        schedules.run(Visibility::Public).await?;
        schedules.run(Visibility::Hidden).await?;
        if schedules.is_out_of_time() {
            let cause = "It ran out of time.";
            return Err(RunError::new(Reason::BudgetExceeded, cause, ""));
        }
        Ok(())
    }
}

impl Run {
    /// Picks the cases among `order` that the base is to be asked.
    pub(crate) fn cases_for_base(
        &self,
        case_set: &CaseSet,
        order: &[CaseId],
        tally: &Tally,
    ) -> Vec<CaseId> {
        // Where a reference is not steady, the base would pass or fail by chance.
        if tally.has_only_doubts() || self.base.is_none() {
            return Vec::new();
        }
        let plan = &*self.plan;
        let counted = order
            .iter()
            .copied()
            .filter(|id| id.kind(plan) == GroupKind::Counted);
        let has_hidden_failure = counted
            .clone()
            .any(|id| !id.is_public(plan) && tally.did_not_pass(id));
        let is_needed = |id: CaseId| {
            if id.is_public(plan) {
                return tally.did_not_pass(id);
            }
            match plan.show {
                Show::Groups => tally.did_not_pass(id),
                // The base gets every hidden case, so that its result does not tell which failed.
                Show::Counts => has_hidden_failure,
                Show::Verdict => false,
            }
        };
        counted
            .filter(|&id| is_needed(id) && case_set.is_ready(id))
            .collect()
    }
}
