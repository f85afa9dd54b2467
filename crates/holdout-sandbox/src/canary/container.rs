//! Runs the canaries, in a container with the same profile and the same volume as the candidate's.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::digest::{Digest, nonce};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::Proof;
use holdout_protocol::question::WORKSPACE;
use tokio::time::timeout;

use super::probes::Probes;
use super::rules::{self, CanaryOutput};
use crate::engine::{Chunk, Engine, Pod, PodProfile, Profile, StartError, Volume};
use crate::workspace::Workspace;

pub(crate) const SCRIPT: &str = include_str!("../../workers/canary.sh");
const MAX_OUTPUT_BYTES: usize = 8 << 20;

/// The canaries' container. It can start while the snapshot is still on its way.
pub struct CanaryContainer {
    /// The running script, or `None` if the image has no shell.
    pod: Option<Pod>,
    /// The lock-down that was declared, which the proof records.
    profile: serde_json::Value,
    /// Every `NAME=VALUE` that the container should have.
    variables: BTreeSet<String>,
    has_shared_volume: bool,
    engine: Engine,
}

impl CanaryContainer {
    /// Starts the container. It lacks the plan's variables, which could make the shell load the
    /// candidate's code.
    pub async fn start(workspace: &Workspace) -> Result<Self, RunError> {
        Self::start_with(workspace, None).await
    }

    /// Starts the container with a shared volume, as the containers of split tests have one.
    pub async fn start_as_in_pod(workspace: &Workspace) -> Result<Self, RunError> {
        let size_mib = workspace.setting.limits.tmp_mib;
        let shared = workspace.sandbox.shared_volume(size_mib).await?;
        Self::start_with(workspace, Some(&shared)).await
    }

    async fn start_with(workspace: &Workspace, shared: Option<&Volume>) -> Result<Self, RunError> {
        let command = ["/bin/sh", "-c", SCRIPT].map(str::to_owned).into();
        let profile = PodProfile::of_one(Profile {
            shared,
            ..workspace.profile(command, &[])
        });
        let pod = match Pod::start(&workspace.sandbox, &profile).await {
            Ok(pod) => Some(pod),
            Err(StartError::NoSuchProgram(_)) => None,
            Err(StartError::Other(error)) => return Err(error),
        };
        Ok(Self {
            pod,
            profile: workspace.sandbox.declared(&profile.main),
            variables: profile.main.variables(),
            has_shared_volume: shared.is_some(),
            engine: workspace.sandbox.engine().clone(),
        })
    }

    /// Runs the probes and judges them. `sample` is the path and the digest of a small file of the
    /// snapshot, which they try to read and to change.
    pub async fn prove(mut self, sample: Option<(&str, Digest)>) -> Result<Proof, RunError> {
        let engine = self.engine.facts();
        let Some(pod) = &mut self.pod else {
            return Ok(Proof {
                engine,
                profile: self.profile,
                canaries: rules::all_unsupported("the image has no /bin/sh"),
            });
        };

        let mark = nonce()?;
        let sample_path = sample.map_or("", |(path, _)| path);
        let printed = run_probes(pod, &mark, sample_path, self.engine.patience()).await?;
        let probes = Probes::parse(&printed, &mark);
        if !probes.are_complete() {
            return Err(RunError::new(
                Reason::InfrastructureFailed,
                "The sandbox's canaries did not finish.",
                "Check the engine, and run holdout doctor --image with the plan's image.",
            ));
        }

        let output = CanaryOutput {
            probes,
            sample_digest: sample.map(|(_, digest)| digest),
            variables: &self.variables,
            has_shared_volume: self.has_shared_volume,
            runtime: &engine.runtime,
        };
        Ok(Proof {
            canaries: output.judge(),
            engine,
            profile: self.profile,
        })
    }
}

/// Lets the script begin, and gives what it prints until its last probe has ended. If the output or
/// the time passes its limit, gives what has come by then.
async fn run_probes(
    pod: &mut Pod,
    mark: &str,
    sample_path: &str,
    time_limit: Duration,
) -> Result<Vec<u8>, RunError> {
    let request = format!("{mark}\n{WORKSPACE}/{sample_path}\n");
    let mut printed = Vec::new();
    let collect = |chunk| {
        if let Chunk::Stdout(bytes) = chunk {
            printed.extend_from_slice(&bytes);
        }
        let is_done =
            printed.len() > MAX_OUTPUT_BYTES || Probes::parse(&printed, mark).are_complete();
        is_done.then_some(())
    };
    let exchange = pod
        .main
        .streams
        .exchange(request.as_bytes(), false, collect);
    if let Ok(Err(error)) = timeout(time_limit, exchange).await {
        return Err(error);
    }
    Ok(printed)
}
