//! Sends a tree to a volume in the engine, and reads it back to verify what arrived.

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::quoted;
use holdout_sandbox::engine::{Container, USER_ID, UploadError};
use holdout_sandbox::snapshot::{Listing, Tree, Uid};
use holdout_sandbox::workspace::Workspace;

/// Whether a build or a suite may write to the uploaded files.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    ReadOnly,
    Writable,
}

/// Fills the workspace's volume with a tree, and verifies the copy. Gives the copy container,
/// through which the volume can be read again, and the listing of the files.
pub(crate) async fn upload_tree(
    workspace: &Workspace,
    tree: Tree,
    access: Access,
) -> Result<(Container, Listing), RunError> {
    let sandbox = &workspace.sandbox;
    let copy_container = sandbox
        .copy_container(&workspace.image, &workspace.volume)
        .await?;
    let listing = tree.listing();
    sandbox.count_files(listing.after(b"").count());

    let owner = match access {
        Access::ReadOnly => Uid(0),
        Access::Writable => Uid(USER_ID),
    };
    // Paths in the archive are relative to the root, so the workspace loses its first slash.
    let prefix = format!("{}/", &WORKSPACE[1..]);
    let uploaded = copy_container
        .upload(move |out| tree.write_tar(out, &prefix, owner))
        .await;
    uploaded.map_err(|error| match error {
        UploadError::NoSpace(_) if access == Access::Writable => RunError::new(
            Reason::BuildFailed,
            "The tree does not fit the build's space.",
            "Raise build.size_mib in the plan.",
        ),
        UploadError::NoSpace(error) | UploadError::Other(error) => error,
    })?;

    verify(&copy_container, &listing).await?;
    Ok((copy_container, listing))
}

/// Checks that the volume has exactly the files of `source`, and tells upper from lower case.
async fn verify(copy_container: &Container, source: &Listing) -> Result<(), RunError> {
    let copy = copy_container
        .download(WORKSPACE, |tar| Listing::read_tar(tar))
        .await?;
    if let Some(path) = source.difference(&copy) {
        return Err(RunError::new(
            Reason::SnapshotChanged,
            format!(
                "The engine's copy of {} differs from the checkout.",
                quoted(path)
            ),
            "Stop whatever writes to the checkout, and check that the engine's storage is \
             case-sensitive.",
        ));
    }

    let Some(other_spelling) = source.other_spelling() else {
        return Ok(());
    };
    let path = format!("{WORKSPACE}/{other_spelling}");
    if copy_container.has_path(path).await? {
        return Err(RunError::new(
            Reason::BackendUnavailable,
            "The engine's volumes ignore the case of names, so the cases would not see the tree as \
             it is.",
            "Put the engine's data on a case-sensitive file system.",
        ));
    }
    Ok(())
}
