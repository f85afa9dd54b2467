//! The one owner of a judge's process and of all that it starts: the deadline, the signals and the end.

use std::fs::File;
use std::io;
use std::io::{Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use holdout_protocol::judge::{JudgeFailure, TRANSCRIPT_BYTES};
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process_group, test_kill_process_group, waitid,
};
use tokio::time::{Instant, sleep};

/// Between SIGTERM and SIGKILL, and again for the group to be gone.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(10);

pub(super) struct Ended {
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
    pub(super) mishap: Option<JudgeFailure>,
    /// Whether a process of its group outlived SIGKILL.
    pub(super) lingers: bool,
}

/// The leader is reaped only after the last signal, so that the group's ID cannot be another's by then.
struct Group(Option<Child>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = &mut self.0 {
            let _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
            let _ = leader.try_wait();
        }
    }
}

/// Its streams are files, so that a child which keeps one open cannot hold the run up.
pub(super) async fn run(
    command: &mut Command,
    input: &str,
    timeout: Duration,
) -> io::Result<Ended> {
    let [mut stdin, stdout, stderr] = [
        tempfile::tempfile()?,
        tempfile::tempfile()?,
        tempfile::tempfile()?,
    ];
    stdin
        .write_all(input.as_bytes())
        .and_then(|()| stdin.rewind())?;
    let leader = command
        .stdin(stdin)
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .process_group(0)
        .spawn()?;
    let (id, mut group) = (Pid::from_child(&leader), Group(Some(leader)));
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let has_ended = || !matches!(waitid(WaitId::Pid(id), options), Ok(None));
    let is_full = |file: &File, limit| file.metadata().is_ok_and(|file| file.len() > limit as u64);
    let floods = || is_full(&stdout, TRANSCRIPT_BYTES) || is_full(&stderr, 16 * TRANSCRIPT_BYTES);

    let is_in_time = within(timeout, || has_ended() || floods()).await;
    let stopped = if is_in_time {
        floods().then_some(JudgeFailure::Unreadable)
    } else {
        Some(JudgeFailure::TimedOut)
    };
    if !is_in_time {
        let _ = kill_process_group(id, Signal::TERM);
        within(GRACE, || has_ended() || floods()).await;
    }
    let _ = kill_process_group(id, Signal::KILL);
    within(GRACE, has_ended).await;
    let status = group
        .0
        .take()
        .and_then(|mut leader| leader.try_wait().ok()?);
    Ok(Ended {
        lingers: !within(GRACE, || test_kill_process_group(id).is_err()).await,
        mishap: stopped
            .or((!status.is_some_and(|status| status.success())).then_some(JudgeFailure::Failed)),
        stdout: start_of(stdout)?,
        stderr: start_of(stderr)?,
    })
}

/// Gives whether it came to hold.
async fn within(time: Duration, holds: impl Fn() -> bool) -> bool {
    let end = Instant::now() + time;
    while !holds() {
        if Instant::now() >= end {
            return false;
        }
        sleep(POLL).await;
    }
    true
}

fn start_of(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(TRANSCRIPT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map(|_| bytes)
}
