//! Lists the steps of a check, in order. Nothing else in `run` calls this file.
//!
//! Containers are removed when the values that hold them are dropped, so the scope of each local
//! variable here decides what is running at the same time.

use futures_util::FutureExt;
use holdout_core::cases;
use holdout_core::cases::CaseId;
use holdout_core::evidence::{Event, Role};
use holdout_core::plan::{GroupKind, Mode};
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use tokio_util::sync::CancellationToken;

use super::cases::Schedules;
use super::definition::Run;
use super::journal::{CompletedRun, Observer};
use super::prepare::{PreparedTree, Purpose};
use super::references::{AnswerCollector, PreparedReferences};
use super::session::Session;
use super::split_tests::Progress;
use crate::judge::Provider;

impl Run {
    /// Carries out the whole run. If it fails, the tally of the result has the error.
    pub(crate) async fn execute(
        &self,
        cancel: &CancellationToken,
        observer: Observer<'_>,
    ) -> CompletedRun {
        // Both futures are boxed, because they are too large for the stack of a caller's thread.
        if let Some(shards) = &self.options.shards {
            return Box::pin(self.merge(shards, cancel, observer)).await;
        }
        let (completed, _) =
            Box::pin(self.run_job(cancel, observer, |session| session.check().boxed())).await;
        completed
    }
}

impl Session<'_> {
    /// Tests the candidate, and then confirms that the checkout did not change in the meantime.
    async fn check(&self) -> Result<(), RunError> {
        let tested = match self.run.options.mode {
            Mode::Oracle => self.ask_candidate().await,
            Mode::Suite => self.run_suite().await,
        };
        let unchanged = self.confirm_source_unchanged().await;
        tested.and(unchanged)
    }

    async fn ask_candidate(&self) -> Result<(), RunError> {
        // A shard only asks its cases, and leaves all that follows them to the merge.
        let is_shard = self.run.options.is_shard();
        let judge = if is_shard {
            None
        } else {
            self.run.open_judge().await?
        };

        // 1. Copy the candidate into the engine, and prove the sandbox on that copy.
        let copy = self.copy_candidate(&self.tree, Purpose::Cases).await?;

        // 2. Get the expectations of the public cases from the references.
        let mut collector = AnswerCollector::prepare(self).await?;
        collector.collect_all(Visibility::Public).await?;
        let order = self.case_order(&collector.references);

        // 3. Run the public tests. Each group is sorted before any of the candidate's code runs.
        if self.run_split_tests(Visibility::Public).await? == Progress::Stopped {
            return Ok(());
        }
        // Hidden tests build the candidate again, but only the log of this build can be shown.
        if self.plan().case_count() == 0 && !self.plan().has_hidden_tests() {
            self.measure_changed_lines(&order).await?;
            return self.conclude(judge.as_ref(), &order).await;
        }

        // 4. Build the candidate.
        let candidate = match self.build(copy).await? {
            Ok(candidate) => candidate,
            Err(log) => {
                self.emit(Event::Log(log));
                self.emit(Event::BuildFailed);
                return Ok(());
            }
        };

        // 5. Ask the public cases.
        let mut schedules = Schedules::new(self, &candidate, Role::Candidate, &order);
        self.run_phase(
            Visibility::Public,
            &candidate,
            &collector,
            &order,
            &mut schedules,
        )
        .await?;
        self.measure_changed_lines(&order).await?;

        // 6. Get the expectations of the hidden cases, and ask those cases.
        //
        // Nothing hidden starts until all that is public has ended. Otherwise a hidden container
        // could signal its inputs to a public one, by its use of the processor or of a cache. That
        // holds for the references too, because an approved commit is its author's code.
        self.journal.begin_hidden_work();
        self.collect_hidden_answers(&mut collector, &mut schedules)
            .await?;
        self.run_phase(
            Visibility::Hidden,
            &candidate,
            &collector,
            &order,
            &mut schedules,
        )
        .await?;
        if schedules.is_out_of_time() {
            self.emit(Event::BudgetSpent);
        }
        drop(schedules);
        drop(collector);

        // 7. Run the hidden tests.
        self.run_split_tests(Visibility::Hidden).await?;

        self.conclude(judge.as_ref(), &order).await
    }

    /// Asks the judge, and adds what helps a reader to weigh the verdict. A shard leaves that to
    /// the merge.
    async fn conclude(&self, judge: Option<&Provider>, order: &[CaseId]) -> Result<(), RunError> {
        if self.run.options.is_shard() {
            return Ok(());
        }
        self.run.ask_judge(judge, self.journal).await?;
        self.run
            .note_if_change_is_irrelevant(&self.tree, self.journal)
            .await;
        self.compare_with_base(order).await;
        Ok(())
    }

    /// Lists this run's cases in the order in which they are asked, without those whose reference
    /// could not be prepared.
    fn case_order(&self, references: &PreparedReferences) -> Vec<CaseId> {
        let plan = self.plan();
        let share = self.run.options.share_of_cases();
        let mut order = cases::ordered(plan, self.tree.digest(), share);
        order.retain(|id| !id.needs_reference(plan) || references.serves(id.group));
        order
    }

    /// Asks the cases of one visibility, rechecks their differences from a reference, and shrinks
    /// their failures.
    async fn run_phase(
        &self,
        visibility: Visibility,
        candidate: &PreparedTree,
        collector: &AnswerCollector<'_>,
        order: &[CaseId],
        schedules: &mut Schedules<'_>,
    ) -> Result<(), RunError> {
        schedules.run(visibility).await?;
        Box::pin(self.settle_held_answers(&collector.references, schedules)).await?;
        self.recheck(candidate, collector, order, visibility, schedules)
            .await?;
        if !self.run.options.is_shard() {
            self.shrink(candidate, &collector.references, visibility)
                .await;
        }
        Ok(())
    }

    /// Gets the expectations of the hidden cases that will still be asked.
    async fn collect_hidden_answers(
        &self,
        collector: &mut AnswerCollector<'_>,
        schedules: &mut Schedules<'_>,
    ) -> Result<(), RunError> {
        let mut groups = collector.awaiting_groups(Visibility::Hidden);
        if schedules.has_stopped() {
            groups.retain(|&group| self.plan().groups[group].kind() != GroupKind::Counted);
        }
        if groups.is_empty() {
            return Ok(());
        }
        // The candidate's containers go first. While its code runs, it could slow a reference down
        // until the hard inputs were replaced by others.
        schedules.drop_containers();
        self.sandbox.finish_removals().await?;
        collector.collect_groups(&groups, Visibility::Hidden).await
    }

    /// Reads the checkout again, and tells the journal if it is as it was.
    async fn confirm_source_unchanged(&self) -> Result<(), RunError> {
        self.emit(Event::Stage("checking the checkout and cleaning up"));
        // Removing a large copy takes as long as reading the checkout, so the two overlap. This
        // clean-up is only a head start: the one whose result counts follows the job.
        let clean_up_then_wait_forever = async {
            let _ = self.sandbox.clean_up().await;
            std::future::pending().await
        };
        let checked = tokio::select! {
            unchanged = self.run.check_unchanged(&self.head, &self.tree) => unchanged,
            never = clean_up_then_wait_forever => never,
        }?;
        self.journal.confirm_source(checked);
        Ok(())
    }
}
