//! The trusted base commit: its files, and how it does on the cases that the candidate missed.

use std::path::Path;
use std::sync::Arc;

use super::{Events, Run, bounded, plan_copies, stage};
use crate::cases::CaseId;
use crate::evidence::{Event, Role};
use crate::fault::{Fault, Reason};
use crate::plan::{Plan, Show};
use crate::question::Exposure;
use crate::sandbox::{Image, Sandbox, blocking};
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
        let read = move || {
            let mut tree = base.checkout.commit_tree(&base.commit)?;
            let copies: Vec<_> = plan_copies::find(&plan, &tree).map(<[u8]>::to_vec).collect();
            tree.retain(|path| copies.iter().all(|copy| copy != path));
            Ok(tree)
        };
        bounded("Reading the base", blocking(read))
            .await
            .map_err(|fault| Fault { reason: Reason::BaseUnavailable, ..fault })
    }
}

impl Run {
    /// This only informs. The verdict never depends on it.
    pub(super) async fn compare_with_base(
        &self,
        sandbox: &Sandbox,
        image: &Image,
        tree: Option<Tree>,
        order: &[CaseId],
        events: &Events<'_>,
    ) {
        let cases = self.cases_for_base(order, &events.tally());
        let Some(base) = self.base.as_ref().filter(|_| !cases.is_empty()) else { return };
        events.emit(Event::Stage("running the failures on the base"));
        let stage = stage::Stage { run: self, sandbox, image, events, role: Role::Base };
        let compared = async {
            let tree = match tree {
                Some(tree) => tree,
                None => base.tree(&self.plan).await?,
            };
            stage.build_and_ask(bounded("Copying the base", stage.copy(&tree, None)).await?, &cases).await
        };
        if let Err(fault) = compared.await {
            events.emit(Event::Note(format!("The base could not be compared. {}", fault.cause)));
        }
    }

    /// Under `show: counts` the base gets every hidden case, so that its result says nothing about which ones failed.
    fn cases_for_base(&self, order: &[CaseId], tally: &Tally) -> Vec<CaseId> {
        let counted = || order.iter().copied().filter(|id| !self.plan.groups[id.group].pending);
        let is_public = |id: CaseId| id.case(&self.plan).question.exposure == Exposure::Public;
        let missed_hidden = counted().any(|id| !is_public(id) && tally.missed(id));
        let is_needed = |&id: &CaseId| match self.plan.show {
            _ if is_public(id) => tally.missed(id),
            Show::Groups => tally.missed(id),
            Show::Counts => missed_hidden,
            Show::Verdict => false,
        };
        counted().filter(is_needed).collect()
    }
}
