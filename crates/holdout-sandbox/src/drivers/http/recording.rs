//! Runs a test suite in the service's container, and gives the requests that it made.

use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::question::WORKSPACE;
use holdout_protocol::text::ForeignText;
use tokio::time::timeout;

use super::stubs::Stubs;
use super::{parts_of, serving, worker_command};
use crate::channel::Channel;
use crate::engine::{Chunk, NATIVE_WORKER};
use crate::native::CLIENT_HOOKS;
use crate::native::notes::{self, Traffic};

/// How much of the worker's notes is read.
const NOTES_BYTES: usize = 256 << 20;

pub struct Recorded {
    /// The exit code of the tests, or the words that say why there is none.
    pub exit: Result<i64, &'static str>,
    /// What the tests printed, or why they could not start.
    pub output: ForeignText,
    pub traffic: Traffic,
}

/// Runs `command` under the tracer. Unless `starts_service`, the port is left to the tests.
pub(crate) async fn record(
    channel: &mut Channel,
    command: &[String],
    starts_service: bool,
    time_limit: Duration,
) -> Result<Recorded, RunError> {
    let env = vec![python_path(channel)];
    let (pod, relays, processes) = parts_of(channel)?;
    let started = if starts_service {
        serving(pod, relays, processes.prepare(false)).await?
    } else {
        serving(pod, relays, processes.copy_tree()).await?
    };
    if let Err(failure) = started {
        return Ok(Recorded {
            exit: Err("was not run"),
            output: failure.text(),
            traffic: Traffic::default(),
        });
    }

    let traced = [worker_command("record-requests"), command.to_vec()].concat();
    let (id, mut streams) = pod.main.container.exec(traced, env, WORKSPACE).await?;
    let mut notes = Vec::new();
    let mut output = ForeignText::default();
    let collect = |chunk| {
        match chunk {
            Chunk::Stdout(bytes) => notes.extend_from_slice(&bytes),
            Chunk::Stderr(bytes) => output.push_keeping_end(&bytes),
        }
        (notes.len() > NOTES_BYTES).then_some(())
    };
    let stubs = Stubs::between_cases(&processes.service, &processes.main.link);
    let running = async {
        tokio::select! {
            ended = timeout(time_limit, streams.exchange(b"", true, collect)) => ended,
            never = stubs.serve() => match never {},
        }
    };
    let exit = match serving(pod, relays, running).await? {
        Err(_elapsed) => Err("ran out of time"),
        Ok(stopped) => match stopped? {
            Some(()) => Err("sent and received more than the limit of 256 MiB"),
            None => Ok(pod.main.container.exec_exit(&id).await?),
        },
    };
    Ok(Recorded {
        exit,
        output,
        traffic: notes::traffic(&notes),
    })
}

/// Gives the container's `PYTHONPATH`, with the folder of the hooks for test clients before it.
fn python_path(channel: &Channel) -> String {
    let (folder, _) = CLIENT_HOOKS.0.split_once('/').unwrap_or_default();
    let variables = channel.workspace.profile_for_cases(Vec::new()).env;
    let usual = variables.iter().find(|(name, _)| name == "PYTHONPATH");
    let usual = usual.map_or("", |(_, value)| value);
    format!("PYTHONPATH={NATIVE_WORKER}/{folder}:{usual}")
}
