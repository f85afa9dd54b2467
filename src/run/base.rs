//! The trusted base commit: its files, and how it does on the cases that the candidate missed.

use std::path::Path;
use std::sync::Arc;

use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::{Event, Role};
use holdout_core::plan::{GroupKind, Plan, Show};
use holdout_core::verdict::Tally;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::{Checkout, Tree};

use super::cases::Schedules;
use super::prepare::plan_copies;
use super::session::Session;
use super::{Run, bounded};

#[derive(Clone)]
pub(crate) struct Base {
    pub(crate) checkout: Checkout,
    pub(crate) commit: String,
}

impl Base {
    pub(crate) fn open(folder: &Path, revision: &str) -> Result<Self, RunError> {
        let opened = Checkout::open(folder).and_then(|checkout| {
            Ok(Self {
                commit: checkout.resolve(revision)?,
                checkout,
            })
        });
        opened.map_err(|error| RunError {
            reason: Reason::BaseUnavailable,
            ..error
        })
    }

    /// Without any copy of the plan, which a pattern in `restore` or `context` would hand to the candidate.
    pub(crate) async fn tree(&self, plan: &Arc<Plan>) -> Result<Tree, RunError> {
        let (base, plan) = (self.clone(), Arc::clone(plan));
        let read = move || {
            Ok(plan_copies::removed(
                &plan,
                base.checkout.commit_tree(&base.commit)?,
            ))
        };
        bounded("Reading the base", blocking(read))
            .await
            .map_err(|error| RunError {
                reason: Reason::BaseUnavailable,
                ..error
            })
    }
}

impl Session<'_> {
    /// This only informs. The verdict never depends on it.
    pub(crate) async fn compare_with_base(&self, order: &[CaseId]) {
        let cases = self
            .run
            .cases_for_base(&self.case_set(), order, &self.events.tally());
        let Some(base) = self.run.base.as_ref().filter(|_| !cases.is_empty()) else {
            return;
        };
        self.emit(Event::Stage("running the failures on the base"));
        self.emit(match self.ask_base(base, &cases).await {
            Ok(()) => Event::BaseCompared,
            Err(error) => Event::Note(format!("The base could not be compared. {}", error.cause)),
        });
    }

    async fn ask_base(&self, base: &Base, cases: &[CaseId]) -> Result<(), RunError> {
        let tree = match &self.base_tree {
            Some(tree) => tree.clone(),
            None => base.tree(&self.run.plan).await?,
        };
        let prepared = self
            .prepare(&self.as_checked_out(tree).await?, true)
            .await?;
        let prepared =
            prepared.map_err(|_| RunError::new(Reason::BuildFailed, "Its build failed.", ""))?;
        let mut schedules = Schedules::new(self, &prepared, Role::Base, cases);
        schedules.run(Visibility::Public).await?;
        schedules.run(Visibility::Hidden).await?;
        if schedules.is_out_of_time() {
            Err(RunError::new(
                Reason::BudgetExceeded,
                "It ran out of time.",
                "",
            ))
        } else {
            Ok(())
        }
    }
}

impl Run {
    /// Under `show: counts` the base gets every hidden case, so that its result says nothing about which ones failed.
    pub(crate) fn cases_for_base(
        &self,
        case_set: &CaseSet,
        order: &[CaseId],
        tally: &Tally,
    ) -> Vec<CaseId> {
        // Where a reference is not steady, the base would pass or fail by chance.
        if tally.has_only_doubts() {
            return Vec::new();
        }
        let counted = || {
            order
                .iter()
                .copied()
                .filter(|_| self.base.is_some())
                .filter(|id| id.kind(&self.plan) == GroupKind::Counted)
        };
        let is_public = |id: CaseId| id.is_public(&self.plan);
        let missed_hidden = counted().any(|id| !is_public(id) && tally.missed(id));
        let is_needed = |&id: &CaseId| match self.plan.show {
            _ if is_public(id) => tally.missed(id),
            Show::Groups => tally.missed(id),
            Show::Counts => missed_hidden,
            Show::Verdict => false,
        };
        counted()
            .filter(is_needed)
            .filter(|&id| case_set.is_ready(id))
            .collect()
    }
}
