//! Opens the shards' sealed records, checks that they make one whole run, and enters their events.

use std::collections::BTreeMap;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use holdout_core::cases::ShardIndex;
use holdout_core::evidence::{Header, earlier_trees_of};
use holdout_core::plan::Plan;
use holdout_core::replay::{absorb, first_line_of};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;
use holdout_sandbox::worker::workers_digest;
use tokio_util::sync::CancellationToken;

use crate::host::open_regular;
use crate::run::errors::interrupted;
use crate::run::journal::JournalState;
use crate::run::options::Shards;

/// Enters every shard's events into the tally, in the shards' order, and copies their lines into
/// the merge's own record. This blocks.
pub(super) fn enter_all(
    shards: &Shards,
    mut state: JournalState,
    plan: &Plan,
    cancel: &CancellationToken,
) -> Result<JournalState, RunError> {
    // The tally has an error if the merge's own record could not be opened.
    if let Some(error) = state.tally.error() {
        return Err(error.clone());
    }
    for (path, record) in open_all(shards)?.into_values() {
        state = enter_one(path, record, state, plan, cancel)?;
    }
    Ok(state)
}

impl Shards {
    /// Gives the earlier trees whose inputs the first shard asked. A record that cannot be read
    /// names none, and is refused when it is entered.
    pub(crate) fn earlier_trees(&self) -> Vec<Digest> {
        let first_line = open_all(self).ok().and_then(|mut opened| {
            let (_, (_, record)) = opened.pop_first()?;
            first_line_of(&mut BufReader::new(record)).ok()
        });
        earlier_trees_of(&first_line.unwrap_or_default())
    }
}

fn enter_one(
    path: &Path,
    record: impl Read,
    state: JournalState,
    plan: &Plan,
    cancel: &CancellationToken,
) -> Result<JournalState, RunError> {
    let JournalState {
        tally,
        mut recorder,
    } = state;
    // `copy_line` can return only an I/O error, so it leaves the real reason here.
    let mut stopped_by = None;
    let mut copy_line = |line: &[u8]| {
        if cancel.is_cancelled() {
            stopped_by = Some(interrupted());
            return Err(ErrorKind::Other.into());
        }
        let Some(recorder) = &mut recorder else {
            return Ok(());
        };
        let copied = recorder.writer.copy(line);
        if let Err(error) = &copied {
            stopped_by = Some(recorder.unwritable(error));
        }
        copied
    };
    let now = jiff::Timestamp::now();
    let Ok(shard) = absorb(tally, BufReader::new(record), now, &mut copy_line) else {
        return Err(stopped_by.unwrap_or_else(|| unusable(path, "it was altered or cut")));
    };

    if let Some(flaw) = shard.tally.flaw() {
        return Err(unusable(path, &flaw.to_string()));
    }
    if !shard
        .header
        .is_some_and(|header| is_by_this_version(&header, plan))
    {
        return Err(unusable(path, "another version of holdout wrote it"));
    }
    Ok(JournalState {
        tally: shard.tally,
        recorder,
    })
}

fn is_by_this_version(header: &Header, plan: &Plan) -> bool {
    header.tool_version == env!("CARGO_PKG_VERSION")
        && header.workers_sha256
            == workers_digest(
                &plan.setting,
                plan.has_split_tests(),
                plan.language_of_packages(),
            )
            .to_string()
}

/// Opens the files, and gives each shard's path and record. Fails unless the files hold every shard
/// of one split exactly once.
fn open_all(shards: &Shards) -> Result<BTreeMap<ShardIndex, (&Path, impl Read)>, RunError> {
    let mut opened = BTreeMap::new();
    for path in &shards.files {
        let file = open_regular(path).map_err(|error| unusable(path, &error.to_string()))?;
        let (label, record) = shards
            .key
            .opening(BufReader::new(file))
            .map_err(|why| unusable(path, why))?;
        let shard: ShardIndex = label.parse().map_err(|why| unusable(path, why))?;
        if opened.insert(shard, (path.as_path(), record)).is_some() {
            let cause = format!("The shard {shard} is there twice.");
            return Err(RunError::shards(cause));
        }
    }
    check_whole_split(&opened)?;
    Ok(opened)
}

fn check_whole_split<T>(opened: &BTreeMap<ShardIndex, T>) -> Result<(), RunError> {
    let Some(&first) = opened.keys().next() else {
        return Err(RunError::shards("There is no shard's file."));
    };
    for &other in opened.keys() {
        if !first.all().any(|shard| shard == other) {
            let cause = format!("The shards {first} and {other} are of different splits.");
            return Err(RunError::shards(cause));
        }
    }
    for shard in first.all() {
        if !opened.contains_key(&shard) {
            return Err(RunError::shards(format!("The shard {shard} is missing.")));
        }
    }
    Ok(())
}

fn unusable(path: &Path, why: &str) -> RunError {
    RunError::shards(format!(
        "The shard {} cannot be used: {why}.",
        quoted_path(path)
    ))
}
