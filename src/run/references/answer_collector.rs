//! Collects the expectations of a run from its references, group by group and within the budget.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use holdout_core::cases;
use holdout_core::evidence::{Event, Gaps};
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Target, Visibility};
use tokio::time::{Instant, timeout_at};

use super::group_collector::GroupCollector;
use super::prepared::PreparedReferences;
use super::reference_set::ReferenceSet;
use crate::run::cases::template_questions;
use crate::run::session::Session;

/// Emits the expectations of a run, first the public ones and later the hidden ones.
pub(crate) struct AnswerCollector<'a> {
    session: &'a Session<'a>,
    pub(crate) references: PreparedReferences,
    /// The candidate's targets for which a reference has disagreed with itself.
    pub(super) unsteady: BTreeSet<Arc<Target>>,
    counted_time_left: Duration,
    /// Pending groups have a budget of their own, as they have for the candidate.
    pending_time_left: Duration,
    /// The size of all the answers that have been kept.
    kept_bytes: usize,
}

impl Session<'_> {
    /// Emits the expectation of every case that awaits one. This is for the owner's commands, which
    /// run no candidate.
    pub(crate) async fn collect_answers(&self) -> Result<PreparedReferences, RunError> {
        let mut collector = AnswerCollector::prepare(self).await?;
        collector.collect_all(Visibility::Public).await?;
        collector.collect_all(Visibility::Hidden).await?;
        Ok(collector.references)
    }
}

impl<'a> AnswerCollector<'a> {
    /// Prepares the references of all groups.
    pub(crate) async fn prepare(session: &'a Session<'a>) -> Result<Self, RunError> {
        let plan = session.plan();
        let all_groups = (0..plan.groups.len()).collect();
        Ok(Self {
            session,
            references: session.prepare_references(all_groups).await?,
            unsteady: BTreeSet::new(),
            counted_time_left: plan.budget,
            pending_time_left: plan.budget,
            kept_bytes: 0,
        })
    }

    /// Lists the groups that await expectations of this visibility, with the pending ones last.
    pub(crate) fn awaiting_groups(&self, visibility: Visibility) -> Vec<usize> {
        let all = &self.session.plan().groups;
        let awaits = |&number: &usize| {
            self.references.serves(number)
                && !template_questions(&all[number], visibility).is_empty()
        };
        let mut groups: Vec<_> = (0..all.len()).filter(awaits).collect();
        groups.sort_by_key(|&number| all[number].pending);
        groups
    }

    /// Emits all awaited expectations of this visibility.
    pub(crate) async fn collect_all(&mut self, visibility: Visibility) -> Result<(), RunError> {
        let groups = self.awaiting_groups(visibility);
        self.collect_groups(&groups, visibility).await
    }

    /// Emits these groups' expectations of this visibility. The workers are dropped at the end.
    pub(crate) async fn collect_groups(
        &mut self,
        groups: &[usize],
        visibility: Visibility,
    ) -> Result<(), RunError> {
        if groups.is_empty() {
            return Ok(());
        }
        let session = self.session;
        let run = session.run;
        session.emit(Event::Stage("asking the reference"));
        let reference_set = ReferenceSet::new(&self.references);
        for &group in groups {
            if let Err(error) = self.collect_group(&reference_set, group, visibility).await {
                run.excuse_if_pending(session.journal, group, visibility, error)?;
            }
        }
        // Input diversity is judged on all of a group's cases, so a shard leaves it to the merge.
        if run.options.is_shard() {
            return Ok(());
        }
        let tree = session.tree.digest();
        run.check_input_diversity(session.journal, &session.case_set(), tree, visibility)
    }

    /// Emits one group's expectations, and charges the time to the group's budget.
    async fn collect_group(
        &mut self,
        reference_set: &ReferenceSet,
        number: usize,
        visibility: Visibility,
    ) -> Result<(), RunError> {
        let session = self.session;
        let plan = session.plan();
        let group = &plan.groups[number];
        let first = cases::of_group(plan, number)
            .find(|id| id.needs_reference(plan) && id.visibility(plan) == visibility);
        let (Some(reference), Some(first)) = (&group.reference, first) else {
            return Ok(());
        };
        let mut collector = GroupCollector {
            session,
            reference_set,
            reference,
            group: number,
            visibility,
            unsteady: &mut self.unsteady,
            kept_bytes: &mut self.kept_bytes,
            gaps: Gaps {
                first,
                replaced: 0,
                partly_answered: 0,
            },
        };
        let time_left = if group.pending {
            &mut self.pending_time_left
        } else {
            &mut self.counted_time_left
        };
        let deadline = Instant::now() + *time_left;
        let in_time = timeout_at(deadline, collector.collect()).await;
        *time_left = deadline.saturating_duration_since(Instant::now());
        match in_time {
            Ok(collected) => collected,
            Err(_elapsed) => {
                let advice = "Raise budget_secs, lower count, or bound the inputs with schemas.";
                Err(collector.unusable("ran out of time", advice))
            }
        }
    }
}
