//! The action as one shard of a matrix, or as the merge of them all.

use std::path::Path;

use holdout_core::cases::ShardIndex;
use holdout_core::plan::{Mode, Plan};
use holdout_protocol::error::RunError;
use holdout_protocol::text::quoted_path;

use super::inputs::Inputs;
use super::runner_variable;
use crate::run::{Destination, Options, Readers, Shards, clear_outputs};
use crate::seal::ShardKey;

/// Changes the options of a whole run, where the inputs ask for a part in a sharded one.
pub(super) fn apply(inputs: &Inputs, plan: &Plan, options: &mut Options) -> Result<(), RunError> {
    if inputs
        .optional("shard")
        .or(inputs.optional("shard-folder"))
        .is_none()
    {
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
    let Some(share) = inputs.optional("shard") else {
        // With no shard to fetch, there is no folder either.
        let mut files: Vec<_> = folder
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        files.sort();
        options.shards = Some(Shards { files, key });
        return Ok(());
    };
    let share: ShardIndex = share.parse().map_err(|rule| {
        RunError::launcher(format!("The input shard is wrong: {rule}."), "Correct it.")
    })?;
    std::fs::create_dir_all(folder).map_err(|error| {
        RunError::launcher(
            format!(
                "The folder {} cannot be made: {error}.",
                quoted_path(folder)
            ),
            "Correct shard-folder.",
        )
    })?;
    let path = folder.join(format!("{}.shard", share.to_string().replace('/', "-of-")));
    clear_outputs([Some(&path), None], Path::new(inputs.required("manifest")?))?;
    let record = Destination {
        path,
        readers: Readers::Merge(share, key),
        limit_mib: Destination::DEFAULT_LIMIT_MIB,
    };
    record.check(plan, inputs.candidate())?;
    options.evidence = Some(record);
    Ok(())
}
