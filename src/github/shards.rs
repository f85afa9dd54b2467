//! Sets the action up as one shard of a matrix, or as the merge of all the shards.

use std::path::{Path, PathBuf};

use holdout_core::cases::ShardIndex;
use holdout_core::plan::{Mode, Plan};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;

use super::inputs::Inputs;
use super::runner::runner_variable;
use crate::run::{Destination, Options, Readers, Shards, clear_outputs};
use crate::seal::ShardKey;

/// Changes the options of a whole run into those of a shard or of the merge, if the inputs ask for
/// either. A shard has the input `shard`, and the merge has `shard-folder` without it.
pub(super) fn apply(inputs: &Inputs, plan: &Plan, options: &mut Options) -> Result<(), RunError> {
    if !inputs.is_set("shard") && !inputs.is_set("shard-folder") {
        return Ok(());
    }
    if options.mode == Mode::Suite {
        return Err(RunError::launcher(
            "A suite cannot be sharded.",
            "Leave the inputs for shards out of mode: verify.",
        ));
    }
    let folder = Path::new(inputs.required("shard-folder")?);
    let key = ShardKey::new(
        inputs.optional("shard-key").unwrap_or_default(),
        &runner_variable("GITHUB_RUN_ID")?,
    )?;
    match inputs.optional("shard") {
        Some(index) => {
            let record = record_destination(inputs, folder, index, key)?;
            record.check(plan, inputs.candidate())?;
            options.evidence = Some(record);
        }
        None => {
            let files = records_in(folder);
            options.shards = Some(Shards { files, key });
        }
    }
    Ok(())
}

/// Makes room in `folder` for the record of the shard that `index` names, such as `1/4`.
fn record_destination(
    inputs: &Inputs,
    folder: &Path,
    index: &str,
    key: ShardKey,
) -> Result<Destination, RunError> {
    let index: ShardIndex = index.parse().map_err(|rule| {
        RunError::launcher(format!("The input shard is wrong: {rule}."), "Correct it.")
    })?;
    std::fs::create_dir_all(folder).map_err(|error| {
        let folder = quoted_path(folder);
        RunError::launcher(
            format!("The folder {folder} cannot be made: {error}."),
            "Correct shard-folder.",
        )
    })?;
    let path = folder.join(format!("{}.shard", index.to_string().replace('/', "-of-")));
    let manifest = Path::new(inputs.required("manifest")?);
    clear_outputs([Some(&path), None], manifest)?;
    Ok(Destination {
        path,
        readers: Readers::Merge(index, key),
        limit_mib: Destination::DEFAULT_LIMIT_MIB,
    })
}

/// Lists the shards' records in order. A folder that cannot be read counts as empty, because the
/// folder does not exist when there was no record to download.
fn records_in(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = folder.read_dir() else {
        return Vec::new();
    };
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.sort();
    files
}
