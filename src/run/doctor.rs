//! Proves a machine's sandbox as a run would, but without a plan, for `holdout doctor`.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::proof::Proof;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::{Isolation, Limits, Setting};
use holdout_sandbox::canary::CanaryContainer;
use holdout_sandbox::engine::{Engine, Image, Sandbox};
use holdout_sandbox::snapshot::Tree;
use holdout_sandbox::workspace::Workspace;
use tokio_util::sync::CancellationToken;

use super::errors::interrupted;
use super::prepare::{Access, upload_tree};

/// Runs the canaries in this image, cleans the engine, and gives what the canaries found.
pub(crate) async fn prove_machine(
    engine: Engine,
    image: Image,
    cancel: &CancellationToken,
) -> Result<Proof, RunError> {
    let sandbox = Sandbox::new(engine).await?;
    let proved = cancel
        .run_until_cancelled(prove_on_sample(&sandbox, image))
        .await;
    // The engine is cleaned before any error is returned.
    let cleaned = sandbox.clean_up().await;
    let proof = proved.unwrap_or_else(|| Err(interrupted()))?;
    cleaned?;
    Ok(proof)
}

/// Runs the canaries on a tree of one file.
async fn prove_on_sample(sandbox: &Sandbox, image: Image) -> Result<Proof, RunError> {
    let workspace = Workspace {
        sandbox: sandbox.clone(),
        image,
        volume: sandbox.volume(None).await?,
        dependencies: None,
        service_parts: None,
        setting: Setting {
            is_writable: false,
            runtime: Runtime::Command,
            isolation: Isolation::Process,
            env: Vec::new(),
            limits: Limits::default(),
            service: None,
        },
        budget: Duration::ZERO,
        command_files: BTreeSet::new(),
    };
    let mut tree = Tree::default();
    tree.add_file("sample", b"A file for the canaries to read.\n");
    let (canary_container, (_, listing)) = tokio::try_join!(
        CanaryContainer::start(&workspace),
        upload_tree(&workspace, tree, Access::ReadOnly)
    )?;
    canary_container.prove(listing.sample()).await
}
