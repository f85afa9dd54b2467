//! Reads git's objects, and checks each against its ID. Whoever can write to a repository can store
//! any content under any ID, and the repository may be the candidate's.

use std::error::Error;

use gix::objs::{Kind, compute_hash};
use gix::{ObjectId, Repository};
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::text::quoted;

use super::errors::refusal;

/// Parses a full ID in hexadecimal.
pub(super) fn parse_id(hex: &str) -> Result<ObjectId, RunError> {
    ObjectId::from_hex(hex.as_bytes()).map_err(|_| {
        RunError::launcher(
            format!("{} is not a commit ID.", quoted(hex)),
            "Give all 40 or 64 digits.",
        )
    })
}

/// Gives a blob's content. `path` only names it in an error.
pub(super) fn read_blob(
    repository: &Repository,
    id: ObjectId,
    path: &[u8],
) -> Result<Vec<u8>, RunError> {
    let content = repository
        .find_blob(id)
        .map_err(|error| missing_object(path, &error))?
        .take_data();
    check_id(id, Kind::Blob, &content)?;
    Ok(content)
}

/// Fails unless `id` is the hash of this content.
pub(super) fn check_id(id: ObjectId, kind: Kind, content: &[u8]) -> Result<(), RunError> {
    match compute_hash(id.kind(), kind, content) {
        Ok(computed) if computed == id => Ok(()),
        _ => Err(RunError::new(
            Reason::SnapshotChanged,
            format!("Git's object {id} does not have the content that its ID stands for."),
            "Run git fsck, and clone the repository again.",
        )),
    }
}

pub(super) fn missing_object(path: &[u8], error: &(dyn Error + 'static)) -> RunError {
    refusal(
        format!(
            "Git's object for {} cannot be read: {}.",
            quoted(path),
            with_sources(error)
        ),
        "A partial clone lacks objects: clone without --filter.",
    )
}
