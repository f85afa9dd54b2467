//! Runs the canaries, in a container with the same profile and the same volume as the candidate's.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::digest::{Digest, nonce};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::proof::{CanaryResult, Proof};
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::quoted;
use tokio::time::timeout;

use super::mounts::ExtraMounts;
use super::probes::Probes;
use super::rules::{self, CanaryOutput};
use crate::drivers::http::worker_command;
use crate::engine::{Chunk, Engine, Pod, PodProfile, Profile, StartError, Volume};
use crate::native::CLIENT_HOOKS;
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
    extra_mounts: ExtraMounts,
    user: u64,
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

    /// Runs the canaries in each side container of the workspace's service, and enters in `proof`
    /// whatever they find that is worse than what it has.
    pub async fn prove_sides(workspace: &Workspace, proof: &mut Proof) -> Result<(), RunError> {
        let (path, text) = CLIENT_HOOKS;
        let sample = (path, Digest::of(text.as_bytes()));
        for (side, image, parts) in workspace.sides() {
            let profile = PodProfile {
                main: workspace.profile(worker_command("supervise"), &[]),
                sidecars: vec![parts.side_profile(side, image, script_command())],
            };
            let container = Self::start_last_of(workspace, &profile).await?;
            let of_side = container.prove(Some(sample)).await?;
            for (own, found) in proof.canaries.iter_mut().zip(of_side.canaries) {
                if own.finding != CanaryResult::Failed && found.finding != CanaryResult::Passed {
                    own.finding = found.finding;
                    own.detail = format!(
                        "{} (in the side container {})",
                        found.detail,
                        quoted(&side.name)
                    );
                }
            }
        }
        Ok(())
    }

    async fn start_with(workspace: &Workspace, shared: Option<&Volume>) -> Result<Self, RunError> {
        let profile = PodProfile::of_one(Profile {
            shared,
            ..workspace.profile(script_command(), &[])
        });
        Self::start_last_of(workspace, &profile).await
    }

    /// Starts a pod whose last container runs the script.
    async fn start_last_of(workspace: &Workspace, pod: &PodProfile<'_>) -> Result<Self, RunError> {
        let profile = pod.sidecars.last().unwrap_or(&pod.main);
        let pod = match Pod::start(&workspace.sandbox, pod).await {
            Ok(pod) => Some(pod),
            Err(StartError::NoSuchProgram(_)) => None,
            Err(StartError::Other(error)) => return Err(error),
        };
        Ok(Self {
            pod,
            profile: workspace.sandbox.declared(profile),
            variables: profile.variables(),
            extra_mounts: ExtraMounts::of(profile),
            user: profile.user(),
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
            extra_mounts: &self.extra_mounts,
            user: self.user,
            runtime: &engine.runtime,
        };
        Ok(Proof {
            canaries: output.judge(),
            engine,
            profile: self.profile,
        })
    }
}

fn script_command() -> Vec<String> {
    ["/bin/sh", "-c", SCRIPT].map(str::to_owned).into()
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
    let member = pod.sidecars.last_mut().unwrap_or(&mut pod.main);
    let exchange = member.streams.exchange(request.as_bytes(), false, collect);
    if let Ok(Err(error)) = timeout(time_limit, exchange).await {
        return Err(error);
    }
    Ok(printed)
}
