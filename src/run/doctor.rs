//! Proves a machine's sandbox without a plan, as a run would.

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

use super::interrupted;
use super::prepare::workspace;

pub(crate) async fn prove_machine(
    engine: Engine,
    image: Image,
    cancel: &CancellationToken,
) -> Result<Proof, RunError> {
    let sandbox = Sandbox::new(engine).await?;
    let proof = cancel.run_until_cancelled(async {
        let setting = Setting {
            is_writable: false,
            runtime: Runtime::Command,
            isolation: Isolation::Process,
            env: Vec::new(),
            limits: Limits::default(),
        };
        let (volume, budget) = (sandbox.volume(None).await?, Duration::ZERO);
        let workspace = Workspace {
            sandbox: sandbox.clone(),
            image,
            volume,
            setting,
            budget,
            command_files: [].into(),
        };
        let mut tree = Tree::default();
        tree.add_file("sample", b"A file for the canaries to read.\n");
        let (canary_container, (_, listing)) = tokio::try_join!(
            CanaryContainer::start(&workspace),
            workspace::put(&workspace, tree, false)
        )?;
        canary_container.prove(listing.sample()).await
    });
    let proof = proof.await.unwrap_or_else(|| Err(interrupted()));
    let cleaned = sandbox.clean_up().await;
    proof.and_then(|proof| cleaned.map(|_| proof))
}
