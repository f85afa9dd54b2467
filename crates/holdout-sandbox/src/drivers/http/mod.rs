//! The driver for `runtime: http`, which sends each case's requests to a service.
//!
//! The pod has the service's container and its side containers, and only `lo` between them. The
//! first process of each is the native worker. That of the service's container relays connections,
//! so the host is the HTTP client although it has no route into the pod. The service can do anything
//! to its side containers, so the whole pod counts as the candidate.
//!
//! | file | its job |
//! |---|---|
//! | `parts.rs` | holds the images and the volume that a service's pod needs, and declares the pod |
//! | `processes.rs` | starts, resets and restarts what runs in the pod |
//! | `scenario.rs` | takes a scenario through its steps |
//! | `client.rs` | sends one request, and reads its response within bounds |
//! | `stubs.rs` | answers and records the calls that the service makes |
//! | `messages.rs` | converts messages for those two |
//! | `recording.rs` | runs a test suite beside the service, for `plan record` |

mod client;
mod messages;
mod parts;
mod processes;
mod recording;
mod scenario;
mod stubs;

use std::sync::Arc;

use async_trait::async_trait;
use holdout_protocol::answer::Answer;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::{Input, Question, Target};
use holdout_protocol::setting::{Isolation, Setting};
use holdout_protocol::text::{ForeignText, shortened};

pub use self::parts::ServiceParts;
pub(crate) use self::parts::worker_command;
use self::processes::{Processes, StartFailure};
pub use self::recording::Recorded;
pub(crate) use self::recording::record;
use super::driver::{AskResult, Driver, Module};
use crate::channel::Channel;
use crate::engine::{Pod, PodProfile};
use crate::native::{self, Relay, relaying};
use crate::workspace::Workspace;

pub(super) struct HttpDriver;

/// What the host keeps of a service's pod between requests.
pub(crate) struct ServicePod {
    /// One relay for each container, in the pod's order.
    relays: Vec<Relay>,
    processes: Processes,
}

#[async_trait]
impl Driver for HttpDriver {
    fn pod<'a>(&self, workspace: &'a Workspace, _keeps_output: bool) -> PodProfile<'a> {
        parts::pod(workspace)
    }

    fn injected_code(&self, _setting: &Setting) -> Vec<String> {
        vec![native::digest().to_string()]
    }

    /// Starts the side containers' programs. None of the candidate's code has run by then, so their
    /// failure is the plan's or the machine's, and their logs hold nothing of a case.
    async fn wait_until_ready(
        &self,
        channel: &mut Channel,
        _keeps_output: bool,
    ) -> Result<(), RunError> {
        // A pod without a service only holds its volume.
        let Some(service) = channel.workspace.setting.service.clone() else {
            return Ok(());
        };
        let relays: Vec<_> = (0..=service.sides.len()).map(|_| Relay::new()).collect();
        let links = relays.iter().map(|relay| relay.link.clone()).collect();
        let processes = Processes::new(Arc::clone(&channel.workspace), service, links);
        channel.service = Some(ServicePod { relays, processes });

        let (pod, relays, processes) = parts_of(channel)?;
        let opened = serving(pod, relays, processes.open()).await?;
        opened.map_err(side_did_not_start)
    }

    async fn probe(
        &self,
        channel: &mut Channel,
        module: &Module,
        log: &mut ForeignText,
    ) -> Result<Vec<Target>, RunError> {
        if self.load(channel, module, log).await? {
            Ok(Vec::new())
        } else {
            Ok(module.targets.clone())
        }
    }

    async fn load(
        &self,
        channel: &mut Channel,
        _module: &Module,
        log: &mut ForeignText,
    ) -> Result<bool, RunError> {
        let keeps_state = channel.workspace.setting.isolation == Isolation::Shared;
        let (pod, relays, processes) = parts_of(channel)?;
        let Err(failure) = serving(pod, relays, processes.prepare(keeps_state)).await? else {
            return Ok(true);
        };
        log.append(&failure.text());
        channel.mark_spent();
        Ok(false)
    }

    async fn unload(&self, channel: &mut Channel) -> Result<(), RunError> {
        let (_, _, processes) = parts_of(channel)?;
        processes.forget_state();
        Ok(())
    }

    async fn ask(
        &self,
        channel: &mut Channel,
        question: &Question,
        output: &mut ForeignText,
    ) -> AskResult {
        let Input::Scenario(scenario) = &question.input else {
            return Err(RunError::bug("a call was sent to a service"));
        };
        let (pod, relays, processes) = parts_of(channel)?;
        let running = scenario::run(processes, scenario, question.timeout, output);
        let transcript = serving(pod, relays, running).await?;

        // A service that was left waiting for a stub could tell that from the next case.
        let is_usable = transcript
            .as_ref()
            .is_ok_and(|it| it.trips.iter().all(|trip| trip.response.is_some()));
        if !is_usable {
            channel.mark_spent();
        }
        Ok(transcript.map(Answer::Scenario))
    }
}

fn parts_of(channel: &mut Channel) -> Result<(&mut Pod, &mut [Relay], &mut Processes), RunError> {
    let Some(ServicePod { relays, processes }) = &mut channel.service else {
        return Err(RunError::bug("a pod has no service"));
    };
    Ok((&mut channel.pod, relays, processes))
}

/// Awaits `work` while the pod's containers are being served.
fn serving<'a, T: 'a>(
    pod: &'a mut Pod,
    relays: &'a mut [Relay],
    work: impl Future<Output = T> + 'a,
) -> impl Future<Output = Result<T, RunError>> + 'a {
    let mut streams = vec![&mut pod.main.streams];
    streams.extend(pod.sidecars.iter_mut().map(|member| &mut member.streams));
    relaying(relays.iter_mut().zip(streams), Box::pin(work))
}

fn side_did_not_start(failure: StartFailure) -> RunError {
    let log = failure.log.escaped();
    let end_of_log = &log[log.ceil_char_boundary(log.len().saturating_sub(1500))..];
    let mut cause = shortened(&failure.words, 500);
    if !end_of_log.is_empty() {
        cause += &format!(" It printed: {end_of_log}");
    }
    RunError::new(
        Reason::BackendUnavailable,
        cause,
        "None of the change's code had run. Check service.with in the plan: a side container has \
         no capability, is not root, and can write only to /tmp, /run, its image's volumes and the \
         folders under writable.",
    )
}
