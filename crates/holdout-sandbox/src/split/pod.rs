//! The containers of one run of a suite, and their streams.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::digest::nonce;
use holdout_protocol::error::RunError;
use holdout_protocol::text::ForeignText;
use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use super::events::{BadLine, EventReader, RunnerEvent};
use super::marks::MarkReader;
use super::programs::Programs;
use crate::engine::{Chunk, Member, Pod, PodProfile, Profile, Volume};
use crate::workspace::Workspace;

const LAST_MARKS_TIME: Duration = Duration::from_secs(2);

/// A runner's container, and the code's container if the run is split. They run nothing of their
/// trees until they are sent a job.
pub(super) struct TestPod {
    pod: Pod,
    programs: &'static Programs,
    events: EventReader,
    /// What the containers printed besides events.
    pub(super) log: ForeignText,
    has_code_output_ended: bool,
    marks: MarkReader,
}

/// What came of waiting for an event.
pub(super) enum Heard {
    Event(RunnerEvent),
    /// The runner's container ended, or sent something that is no event.
    Broken,
    /// The deadline passed.
    Nothing,
}

impl TestPod {
    pub(super) async fn start(
        programs: &'static Programs,
        tests: &Workspace,
        code: Option<&Workspace>,
    ) -> Result<Self, RunError> {
        let sandbox = &tests.sandbox;
        let shared = match code {
            Some(_) => Some(sandbox.shared_volume(tests.setting.limits.tmp_mib).await?),
            None => None,
        };
        let profile = PodProfile {
            main: profile(programs, tests, shared.as_ref()),
            sidecars: Vec::from_iter(code.map(|code| profile(programs, code, shared.as_ref()))),
        };
        Ok(Self {
            pod: Pod::start(sandbox, &profile).await?,
            programs,
            events: EventReader::new(nonce()?),
            log: ForeignText::default(),
            has_code_output_ended: false,
            marks: MarkReader::default(),
        })
    }

    /// Gives the key that the runner has to put before each event.
    pub(super) fn key(&self) -> String {
        self.events.key.clone()
    }

    pub(super) fn send_to_runner(&mut self, job: &impl Serialize) {
        self.pod.main.streams.send(&self.programs.order(job));
    }

    pub(super) fn send_to_code(&mut self, job: &impl Serialize) {
        for code in &mut self.pod.sidecars {
            code.streams.send(&self.programs.order(job));
        }
    }

    /// Gives the marks that the runner's container has written. They are on another stream than the
    /// events, so the last ones may still be on their way.
    pub(super) async fn marks(mut self) -> Result<BTreeSet<usize>, RunError> {
        let deadline = Instant::now() + LAST_MARKS_TIME;
        while Instant::now() < deadline && matches!(self.hear(deadline).await?, Heard::Event(_)) {}
        Ok(self.marks.found)
    }

    /// Waits for the next event. Only the runner's container has events: all that the code's
    /// container prints is a log.
    pub(super) async fn hear(&mut self, deadline: Instant) -> Result<Heard, RunError> {
        loop {
            match self.events.next() {
                Ok(Some(event)) => return Ok(Heard::Event(event)),
                Ok(None) => {}
                Err(BadLine) => {
                    self.log
                        .push_keeping_end(b"\nholdout could not read an event of the runner.\n");
                    return Ok(Heard::Broken);
                }
            }
            let code = self.pod.sidecars.first_mut();
            // The branches are polled at random, so that no flood can hold the others up.
            tokio::select! {
                () = sleep_until(deadline) => return Ok(Heard::Nothing),
                chunk = self.pod.main.streams.receive() => match chunk? {
                    Some(Chunk::Stdout(bytes)) => self.events.push(&bytes),
                    Some(Chunk::Stderr(bytes)) => {
                        self.marks.push(&bytes);
                        self.log.push_keeping_end(&bytes);
                    }
                    None => return Ok(Heard::Broken),
                },
                chunk = output_of(code), if !self.has_code_output_ended => match chunk? {
                    Some(Chunk::Stdout(bytes) | Chunk::Stderr(bytes)) => {
                        self.log.push_keeping_end(&bytes);
                    }
                    None => self.has_code_output_ended = true,
                },
            }
        }
    }
}

fn profile<'a>(
    programs: &Programs,
    workspace: &'a Workspace,
    shared: Option<&'a Volume>,
) -> Profile<'a> {
    Profile {
        shared,
        ..workspace.profile_for_cases(programs.boot_command())
    }
}

async fn output_of(member: Option<&mut Member>) -> Result<Option<Chunk>, RunError> {
    match member {
        Some(member) => member.streams.receive().await,
        None => Ok(None),
    }
}
