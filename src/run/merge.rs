//! One verdict from the records of a run's shards. Shards only ask the candidate its cases. All that a whole run does
//! after that is done here, which is why the report is the same.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use holdout_core::cases;
use holdout_core::cases::ShardIndex;
use holdout_core::evidence::Event;
use holdout_core::plan::Plan;
use holdout_core::replay::absorb;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_protocol::text::quoted_path;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::worker::workers_digest;
use tokio_util::sync::CancellationToken;

use super::journal::{CompletedRun, Journal, JournalState};
use super::prepare::PreparedTree;
use super::session::Session;
use super::{Observer, Run, interrupted};
use crate::host::open_regular;
use crate::seal::ShardKey;

#[derive(Clone)]
pub(crate) struct Shards {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) key: ShardKey,
}

impl Run {
    pub(crate) async fn merge(
        &self,
        shards: &Shards,
        cancel: &CancellationToken,
        observer: Observer<'_>,
    ) -> CompletedRun {
        let (shards, plan, options) =
            (shards.clone(), Arc::clone(&self.plan), self.options.clone());
        let stop = cancel.clone();
        let reading = blocking(move || {
            shards.enter(
                JournalState::open(&plan, &options, Duration::ZERO),
                &plan,
                &stop,
            )
        });
        // The reader stops at its next line, and removes the unfinished record. One comparison may outlast that.
        let read = tokio::select! {
            read = reading => read,
            () = cancel.cancelled().then(|()| tokio::time::sleep(Duration::from_secs(2))) => Err(interrupted()),
        };
        let events = match read {
            Ok(state) => Journal::resume(state, observer),
            Err(error) => return CompletedRun::refused(&self.plan, &self.options, error),
        };
        let base = self.base.as_ref().filter(|_| !self.plan.cases_use_base());
        events.emit(Event::Merged {
            base: base.map(|base| base.commit.clone()),
        });
        if events.tally().binding().is_some() && events.tally().error().is_none() {
            let finished = self.finish(&events, cancel).await;
            finished.unwrap_or_else(|error| events.emit(Event::Failed(error)));
        }
        events.close()
    }

    async fn finish(
        &self,
        events: &Journal<'_>,
        cancel: &CancellationToken,
    ) -> Result<(), RunError> {
        // A merge asks no case, so its list is the one that the shards' records gave.
        let cases = Arc::clone(events.tally().case_set());
        let without_engine = async {
            self.options
                .notes
                .iter()
                .for_each(|note| events.emit(Event::Note(note.clone())));
            let judge = self.open_judge().await?;
            let (head, tree) = self.read_source().await?;
            self.check_source(&head, &tree, events).await?;
            let (bound, base) = (
                events.tally().binding().cloned(),
                self.base.as_ref().map(|base| base.commit.clone()),
            );
            let bound = bound.ok_or_else(|| RunError::bug("the shards are bound to nothing"))?;
            let runtime = events
                .tally()
                .proof()
                .map(|proof| proof.engine.runtime.clone());
            let has_runtime =
                self.options.engine.runtime.is_none() || self.options.engine.runtime == runtime;
            let agreements = [
                ("commit", bound.head == head),
                ("tree", bound.tree == tree.digest()),
                ("base", bound.base == base),
                ("container runtime", has_runtime),
            ];
            if let Some((what, _)) = agreements.iter().find(|(_, agrees)| !agrees) {
                return Err(RunError::shards(format!(
                    "The shards ran with another {what} than the merge has."
                )));
            }
            for visibility in [Visibility::Public, Visibility::Hidden] {
                self.check_input_diversity(events, &cases, bound.tree, visibility)?;
            }
            self.ask_judge(judge.as_ref(), events).await?;
            self.note_if_out_of_reach(&tree, events).await;
            Ok(())
        };
        cancel
            .run_until_cancelled(without_engine)
            .await
            .ok_or_else(interrupted)??;

        let order: Vec<_> = cases::all(&self.plan).collect();
        let shrinks = |visibility| {
            !self
                .to_shrink(&cases, &events.tally(), visibility)
                .is_empty()
        };
        let needs_base = !self
            .cases_for_base(&cases, &order, &events.tally())
            .is_empty();
        let has_public_work = needs_base || shrinks(Visibility::Public);
        if has_public_work || shrinks(Visibility::Hidden) {
            // If the engine is needed only for hidden cases, a word about it would tell that a generated one failed.
            let purpose = if has_public_work {
                Visibility::Public
            } else {
                Visibility::Hidden
            };
            let _silence = self.silence_if_hidden(events, purpose);
            // The verdict is fixed, so a merge with no engine only has less to show.
            let note = |error: RunError| {
                Event::Note(format!(
                    "Failures were not shrunk or run on the base. {}",
                    error.cause
                ))
            };
            self.on_engine(
                events,
                Arc::clone(&cases),
                cancel,
                |session| session.review().boxed(),
                note,
            )
            .await;
        }
        Ok(())
    }
}

impl Session<'_> {
    async fn review(&self) -> Result<(), RunError> {
        let mut candidate = None;
        for visibility in [Visibility::Public, Visibility::Hidden] {
            let _silence = self.run.silence_if_hidden(self.events, visibility);
            if let Err(error) = self.prepare_and_shrink(&mut candidate, visibility).await {
                self.emit(Event::Note(format!(
                    "Failures were not shrunk. {}",
                    error.cause
                )));
            }
        }
        self.compare_with_base(&cases::ordered(
            self.plan(),
            self.tree.digest(),
            ShardIndex::WHOLE,
        ))
        .await;
        Ok(())
    }

    /// `candidate` keeps the copy for the next exposure.
    async fn prepare_and_shrink(
        &self,
        candidate: &mut Option<PreparedTree>,
        visibility: Visibility,
    ) -> Result<(), RunError> {
        let failures = self
            .run
            .to_shrink(&self.case_set(), &self.events.tally(), visibility);
        if failures.is_empty() {
            return Ok(());
        }
        let groups: Vec<_> = failures.iter().map(|(id, _)| id.group).collect();
        let references = self.prepare_references(groups.into_iter()).await?;
        if candidate.is_none() {
            *candidate = self.prepare_proved(&self.tree).await?.ok();
        }
        if let Some(candidate) = candidate {
            self.shrink(candidate, &references, visibility).await;
        }
        Ok(())
    }
}

impl Shards {
    fn enter(
        &self,
        JournalState {
            mut tally,
            mut recorder,
        }: JournalState,
        plan: &Plan,
        cancel: &CancellationToken,
    ) -> Result<JournalState, RunError> {
        tally.error().cloned().map_or(Ok(()), Err)?;
        for (path, record) in self.open()?.into_values() {
            let mut stopped_by = None;
            let mut copy = |line: &[u8]| {
                if cancel.is_cancelled() {
                    stopped_by = Some(interrupted());
                    return Err(std::io::ErrorKind::Other.into());
                }
                let Some(recorder) = &mut recorder else {
                    return Ok(());
                };
                recorder
                    .writer
                    .copy(line)
                    .inspect_err(|error| stopped_by = Some(recorder.unwritable(error)))
            };
            let shard = absorb(
                tally,
                BufReader::new(record),
                jiff::Timestamp::now(),
                &mut copy,
            );
            let shard = shard.map_err(|_| {
                stopped_by.unwrap_or_else(|| unusable(path, "it was altered or cut"))
            })?;
            if let Some(flaw) = shard.tally.flaw() {
                return Err(unusable(path, &flaw.to_string()));
            }
            let tool = shard
                .header
                .map(|header| (header.tool_version, header.workers_sha256));
            if tool
                != Some((
                    env!("CARGO_PKG_VERSION").to_owned(),
                    workers_digest(&plan.setting).to_string(),
                ))
            {
                return Err(unusable(path, "another version of holdout wrote it"));
            }
            tally = shard.tally;
        }
        Ok(JournalState { tally, recorder })
    }

    /// Only if they are all the shards of one split, each once.
    fn open(&self) -> Result<BTreeMap<ShardIndex, (&Path, impl Read)>, RunError> {
        let mut opened = BTreeMap::new();
        for path in &self.files {
            let file = open_regular(path).map_err(|error| unusable(path, &error.to_string()))?;
            let (share, record) = self
                .key
                .opening(BufReader::new(file))
                .map_err(|why| unusable(path, why))?;
            let share: ShardIndex = share.parse().map_err(|why| unusable(path, why))?;
            if opened.insert(share, (path.as_path(), record)).is_some() {
                return Err(RunError::shards(format!(
                    "The shard {share} is there twice."
                )));
            }
        }
        let first = *opened
            .keys()
            .next()
            .ok_or_else(|| RunError::shards("There is no shard's file."))?;
        if let Some(other) = opened
            .keys()
            .find(|&&share| first.all().all(|ours| ours != share))
        {
            return Err(RunError::shards(format!(
                "The shards {first} and {other} are of different splits."
            )));
        }
        match first.all().find(|share| !opened.contains_key(share)) {
            Some(share) => Err(RunError::shards(format!("The shard {share} is missing."))),
            None => Ok(opened),
        }
    }
}

fn unusable(path: &Path, why: &str) -> RunError {
    RunError::shards(format!(
        "The shard {} cannot be used: {why}.",
        quoted_path(path)
    ))
}
