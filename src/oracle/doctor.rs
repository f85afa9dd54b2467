//! Proves a machine's sandbox without a plan, as a run would.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::{interrupted, stage};
use crate::fault::Fault;
use crate::question::{Isolation, Limits, Proof, Runtime, Setting};
use crate::runtime::Subject;
use crate::sandbox::{Engine, Image, Sandbox};
use crate::snapshot::Tree;

pub(crate) async fn prove_machine(engine: Engine, image: Image, cancel: &CancellationToken) -> Result<Proof, Fault> {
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
        let subject = Subject { sandbox: sandbox.clone(), image, volume, setting, budget, command_files: [].into() };
        let mut tree = Tree::default();
        tree.add_file("sample", b"A file for the canaries to read.\n");
        let (cage, (_, listing)) = tokio::try_join!(subject.cage(), stage::put(&subject, tree, false))?;
        cage.prove(listing.sample()).await
    });
    let proof = proof.await.unwrap_or_else(|| Err(interrupted()));
    let cleaned = sandbox.clean_up().await;
    proof.and_then(|proof| cleaned.map(|()| proof))
}
