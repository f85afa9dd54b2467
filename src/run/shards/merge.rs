//! Lists the steps of a merge, in order.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use holdout_core::cases;
use holdout_core::cases::{CaseSet, ShardIndex};
use holdout_core::evidence::{Binding, Event};
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Tree;
use tokio_util::sync::CancellationToken;

use super::records;
use crate::run::definition::Run;
use crate::run::errors::interrupted;
use crate::run::journal::{CompletedRun, Journal, JournalState, Observer};
use crate::run::options::Shards;
use crate::run::prepare::PreparedTree;
use crate::run::session::Session;

/// How long a cancelled merge waits for the thread that reads the records. That thread stops at its
/// next line and removes the unfinished record, but one comparison may outlast this time.
const READING_AFTER_SIGNAL: Duration = Duration::from_secs(2);

impl Run {
    /// Enters the shards' records into one tally, and does the steps that the shards left out.
    pub(crate) async fn merge(
        &self,
        shards: &Shards,
        cancel: &CancellationToken,
        observer: Observer<'_>,
    ) -> CompletedRun {
        let journal = match self.read_shards(shards, cancel).await {
            Ok(state) => Journal::resume(state, observer),
            Err(error) => return CompletedRun::refused(&self.plan, &self.options, error),
        };
        // A base that the cases use is in the shards' binding already.
        let base = if self.plan.cases_use_base() {
            None
        } else {
            self.base_commit()
        };
        journal.emit(Event::Merged { base });

        let is_bound = journal.tally().binding().is_some();
        if is_bound
            && journal.error().is_none()
            && let Err(error) = self.finish_merge(&journal, cancel).await
        {
            journal.emit(Event::Failed(error));
        }
        journal.close()
    }

    /// Reads the records on another thread, and gives the tally and the record that they make.
    async fn read_shards(
        &self,
        shards: &Shards,
        cancel: &CancellationToken,
    ) -> Result<JournalState, RunError> {
        let shards = shards.clone();
        let plan = Arc::clone(&self.plan);
        let options = self.options.clone();
        let stop = cancel.clone();
        let reading = blocking(move || {
            let state = JournalState::open(&plan, &options, Duration::ZERO);
            records::enter_all(&shards, state, &plan, &stop)
        });
        let out_of_time = async {
            cancel.cancelled().await;
            tokio::time::sleep(READING_AFTER_SIGNAL).await;
        };
        tokio::select! {
            read = reading => read,
            () = out_of_time => Err(interrupted()),
        }
    }

    async fn finish_merge(
        &self,
        journal: &Journal<'_>,
        cancel: &CancellationToken,
    ) -> Result<(), RunError> {
        // A merge asks no case, so its case set is the one that the shards' records gave.
        let cases = Arc::clone(journal.tally().case_set());
        let settling = self.settle_verdict(journal, &cases);
        match cancel.run_until_cancelled(settling).await {
            Some(settled) => settled?,
            None => return Err(interrupted()),
        }
        self.review_on_engine(journal, &cases, cancel).await;
        Ok(())
    }

    /// Does the steps that can still affect the verdict. None of them needs the engine.
    async fn settle_verdict(&self, journal: &Journal<'_>, cases: &CaseSet) -> Result<(), RunError> {
        journal.emit_notes(&self.options.notes);
        let judge = self.open_judge().await?;
        let (head, tree) = self.read_source().await?;
        self.check_source(&head, &tree, journal).await?;
        let binding = self.check_shards_match(journal, &head, &tree)?;
        for visibility in [Visibility::Public, Visibility::Hidden] {
            self.check_input_diversity(journal, cases, binding.tree, visibility)?;
        }
        self.ask_judge(judge.as_ref(), journal).await?;
        self.note_if_change_is_irrelevant(&tree, journal).await;
        Ok(())
    }

    /// Checks that the shards ran on what the merge was given, and gives their binding.
    fn check_shards_match(
        &self,
        journal: &Journal<'_>,
        head: &str,
        tree: &Tree,
    ) -> Result<Binding, RunError> {
        let tally = journal.tally();
        let Some(binding) = tally.binding() else {
            return Err(RunError::bug("the shards are bound to nothing"));
        };
        let wanted_runtime = self.options.engine.runtime.as_ref();
        let used_runtime = tally.proof().map(|proof| &proof.engine.runtime);
        let has_runtime = wanted_runtime.is_none() || wanted_runtime == used_runtime;
        let given = &self.options.approvals;
        let is_given = |digest: &String| given.iter().any(|it| it.digest.to_string() == *digest);
        let agreements = [
            ("approval", binding.approvals.iter().all(is_given)),
            ("commit", binding.head == head),
            ("tree", binding.tree == tree.digest()),
            ("base", binding.base == self.base_commit()),
            ("container runtime", has_runtime),
        ];
        for (what, agrees) in agreements {
            if !agrees {
                return Err(RunError::shards(format!(
                    "The shards ran with another {what} than the merge has."
                )));
            }
        }
        Ok(binding.clone())
    }

    /// Shrinks failures and runs them on the base. The engine is used only if there is such work.
    async fn review_on_engine(
        &self,
        journal: &Journal<'_>,
        cases: &Arc<CaseSet>,
        cancel: &CancellationToken,
    ) {
        let Some(visibility) = self.visibility_of_review(journal, cases) else {
            return;
        };
        // If the engine is needed only for hidden cases, a word about it would tell that a
        // generated one failed.
        let _silence = self.silence_if_hidden(journal, visibility);
        // The verdict is settled, so a merge without an engine only has less to show.
        let as_note = |error: RunError| {
            Event::Note(format!(
                "Failures were not shrunk or run on the base. {}",
                error.cause
            ))
        };
        self.on_engine(
            journal,
            Arc::clone(cases),
            cancel,
            |session| session.review().boxed(),
            as_note,
        )
        .await;
    }

    /// Tells whether the public may know that the engine is needed. Gives `None` if it is not.
    fn visibility_of_review(&self, journal: &Journal<'_>, cases: &CaseSet) -> Option<Visibility> {
        let tally = journal.tally();
        let order: Vec<_> = cases::all(&self.plan).collect();
        let needs_base = !self.cases_for_base(cases, &order, &tally).is_empty();
        let needs_shrinking = |visibility| {
            !self
                .failures_to_shrink(cases, &tally, visibility)
                .is_empty()
        };
        if needs_base || needs_shrinking(Visibility::Public) {
            Some(Visibility::Public)
        } else if needs_shrinking(Visibility::Hidden) {
            Some(Visibility::Hidden)
        } else {
            None
        }
    }
}

impl Session<'_> {
    /// Shrinks the public failures, then the hidden ones, and then compares with the base.
    async fn review(&self) -> Result<(), RunError> {
        let mut candidate = None;
        for visibility in [Visibility::Public, Visibility::Hidden] {
            let _silence = self.run.silence_if_hidden(self.journal, visibility);
            if let Err(error) = self.prepare_and_shrink(&mut candidate, visibility).await {
                let note = format!("Failures were not shrunk. {}", error.cause);
                self.emit(Event::Note(note));
            }
        }
        let order = cases::ordered(self.plan(), self.tree.digest(), ShardIndex::WHOLE);
        self.compare_with_base(&order).await;
        Ok(())
    }

    /// Shrinks the failures of one visibility. The candidate is prepared when it is first needed,
    /// and stays in `candidate` for the next visibility.
    async fn prepare_and_shrink(
        &self,
        candidate: &mut Option<PreparedTree>,
        visibility: Visibility,
    ) -> Result<(), RunError> {
        let failures =
            self.run
                .failures_to_shrink(&self.case_set(), &self.journal.tally(), visibility);
        if failures.is_empty() {
            return Ok(());
        }
        let groups = failures.iter().map(|failure| failure.id.group).collect();
        let references = self.prepare_references(groups).await?;
        if candidate.is_none() {
            *candidate = self.prepare_proved(&self.tree).await?.ok();
        }
        if let Some(candidate) = candidate {
            self.shrink(candidate, &references, visibility).await;
        }
        Ok(())
    }
}
