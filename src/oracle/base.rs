//! The trusted base commit: its files, and how it does on the cases that the candidate missed.

use std::path::Path;
use std::sync::Arc;

use super::schedule::Schedules;
use super::{Run, Session, bounded, plan_copies};
use crate::cases::CaseId;
use crate::evidence::{Event, Role};
use crate::fault::{Fault, Reason};
use crate::plan::{Kind, Plan, Show};
use crate::question::Exposure;
use crate::sandbox::blocking;
use crate::snapshot::{Checkout, Tree};
use crate::verdict::Tally;

#[derive(Clone)]
pub(crate) struct Base {
    pub(crate) checkout: Checkout,
    pub(crate) commit: String,
}

impl Base {
    pub(crate) fn open(folder: &Path, revision: &str) -> Result<Self, Fault> {
        let opened =
            Checkout::open(folder).and_then(|checkout| Ok(Self { commit: checkout.resolve(revision)?, checkout }));
        opened.map_err(|fault| Fault { reason: Reason::BaseUnavailable, ..fault })
    }

    /// Without any copy of the plan, which a pattern in `restore` or `context` would hand to the candidate.
    pub(crate) async fn tree(&self, plan: &Arc<Plan>) -> Result<Tree, Fault> {
        let (base, plan) = (self.clone(), Arc::clone(plan));
        let read = move || Ok(plan_copies::removed(&plan, base.checkout.commit_tree(&base.commit)?));
        bounded("Reading the base", blocking(read))
            .await
            .map_err(|fault| Fault { reason: Reason::BaseUnavailable, ..fault })
    }
}

impl Session<'_> {
    /// This only informs. The verdict never depends on it.
    pub(super) async fn compare_with_base(&self, order: &[CaseId]) {
        let cases = self.run.cases_for_base(order, &self.events.tally());
        let Some(base) = self.run.base.as_ref().filter(|_| !cases.is_empty()) else { return };
        self.emit(Event::Stage("running the failures on the base"));
        self.emit(match self.ask_base(base, &cases).await {
            Ok(()) => Event::BaseCompared,
            Err(fault) => Event::Note(format!("The base could not be compared. {}", fault.cause)),
        });
    }

    async fn ask_base(&self, base: &Base, cases: &[CaseId]) -> Result<(), Fault> {
        let tree = match &self.base_tree {
            Some(tree) => tree.clone(),
            None => base.tree(&self.run.plan).await?,
        };
        let staged = self.stage(&self.as_checked_out(tree).await?, true).await?;
        let staged = staged.map_err(|_| Fault::new(Reason::BuildFailed, "Its build failed.", ""))?;
        let mut schedules = Schedules::new(self, &staged, Role::Base, cases);
        schedules.run(Exposure::Public).await?;
        schedules.run(Exposure::Hidden).await?;
        if schedules.is_out_of_time() {
            Err(Fault::new(Reason::BudgetExceeded, "It ran out of time.", ""))
        } else {
            Ok(())
        }
    }
}

impl Run {
    /// Under `show: counts` the base gets every hidden case, so that its result says nothing about which ones failed.
    pub(super) fn cases_for_base(&self, order: &[CaseId], tally: &Tally) -> Vec<CaseId> {
        // Where a reference is not steady, the base would pass or fail by chance.
        if tally.has_only_doubts() {
            return Vec::new();
        }
        let counted =
            || order.iter().copied().filter(|_| self.base.is_some()).filter(|id| id.kind(&self.plan) == Kind::Counted);
        let is_public = |id: CaseId| id.is_public(&self.plan);
        let missed_hidden = counted().any(|id| !is_public(id) && tally.missed(id));
        let is_needed = |&id: &CaseId| match self.plan.show {
            _ if is_public(id) => tally.missed(id),
            Show::Groups => tally.missed(id),
            Show::Counts => missed_hidden,
            Show::Verdict => false,
        };
        counted().filter(is_needed).filter(|&id| tally.book().is_ready(id)).collect()
    }
}
