//! Runs a judge's program in a process group of its own, so that a deadline can end the program and
//! all that it started. No other code signals or reaps these processes.

use std::fs::File;
use std::io;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use holdout_protocol::judge::{JudgeFailure, TRANSCRIPT_BYTES};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process_group, test_kill_process_group, waitid,
};
use tokio::time::{Instant, sleep};

/// How long to wait after SIGTERM before SIGKILL, and after SIGKILL for the processes to be gone.
const GRACE: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// What a program printed, and how it ended.
pub(super) struct Ended {
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
    /// `None` if the program exited with 0, in time, and did not print too much.
    pub(super) failure: Option<JudgeFailure>,
    /// Whether a process of the program's group outlived SIGKILL.
    pub(super) has_survivors: bool,
}

/// Runs `command` with `input` on its stdin, until it exits, prints too much or runs out of time.
/// Then kills its whole process group.
pub(super) async fn run(
    command: &mut Command,
    input: &str,
    timeout: Duration,
) -> io::Result<Ended> {
    // The streams are files and not pipes, so that a child which keeps one open cannot hold the run
    // up.
    let mut stdin = tempfile::tempfile()?;
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let leader = command
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0)
        .spawn()?;
    let mut group = ProcessGroup::led_by(leader);

    let printed_too_much = || {
        is_larger_than(&stdout, TRANSCRIPT_BYTES) || is_larger_than(&stderr, 16 * TRANSCRIPT_BYTES)
    };
    let is_done = || group.leader_has_exited() || printed_too_much();
    let mut failure = None;
    if !wait_until(timeout, is_done).await {
        failure = Some(JudgeFailure::TimedOut);
        group.signal(Signal::TERM);
        wait_until(GRACE, is_done).await;
    } else if printed_too_much() {
        failure = Some(JudgeFailure::Unreadable);
    }

    group.signal(Signal::KILL);
    wait_until(GRACE, || group.leader_has_exited()).await;
    let succeeded = group.reap_leader().is_some_and(|status| status.success());
    if failure.is_none() && !succeeded {
        failure = Some(JudgeFailure::Failed);
    }
    let is_gone = wait_until(GRACE, || group.is_empty()).await;
    Ok(Ended {
        stdout: read_start(stdout)?,
        stderr: read_start(stderr)?,
        failure,
        has_survivors: !is_gone,
    })
}

/// A program and all that it started. Dropping this kills them, unless the leader has been reaped.
///
/// The leader must be reaped only after the last signal. Until then its ID cannot be given to
/// another process, so a signal cannot hit a stranger's group.
struct ProcessGroup {
    id: Pid,
    leader: Option<Child>,
}

impl ProcessGroup {
    fn led_by(leader: Child) -> Self {
        Self {
            id: Pid::from_child(&leader),
            leader: Some(leader),
        }
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(self.id, signal);
    }

    /// Tells whether the leader has exited, without reaping it.
    fn leader_has_exited(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        let is_running = matches!(waitid(WaitId::Pid(self.id), options), Ok(None));
        !is_running
    }

    /// Gives the leader's exit status, if it has one. No signal may be sent after this.
    fn reap_leader(&mut self) -> Option<ExitStatus> {
        let mut leader = self.leader.take()?;
        leader.try_wait().ok().flatten()
    }

    fn is_empty(&self) -> bool {
        test_kill_process_group(self.id).is_err()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if self.leader.is_some() {
            self.signal(Signal::KILL);
            self.reap_leader();
        }
    }
}

/// Polls `condition` for at most `limit`, and tells whether it became true.
async fn wait_until(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !condition() {
        if Instant::now() >= deadline {
            return false;
        }
        sleep(POLL_INTERVAL).await;
    }
    true
}

fn is_larger_than(file: &File, bytes: usize) -> bool {
    file.metadata()
        .is_ok_and(|metadata| metadata.len() > bytes as u64)
}

/// Reads at most one byte more than a transcript may have, which is enough to see that it is too
/// long.
fn read_start(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(TRANSCRIPT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
