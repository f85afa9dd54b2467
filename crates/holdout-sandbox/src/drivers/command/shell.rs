//! Gives commands to the shell that is the container's first process. It stands in for a
//! supervisor, so each request makes it print a reply frame.

use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_protocol::question::{SNAPSHOT, WORKSPACE};
use holdout_protocol::text::ForeignText;

use crate::channel::Channel;

/// The time limit for each of holdout's own steps around a case.
pub(super) const STEP_TIMEOUT: Duration = Duration::from_secs(30);

/// Runs commands in the shell, and gives whether they succeeded. If not, the pod is spent. What
/// they print on stderr is appended to `output`.
pub(super) async fn run(
    channel: &mut Channel,
    commands: &str,
    output: &mut ForeignText,
) -> Result<bool, RunError> {
    let reply = channel
        .round_trip(|id| request(id, commands), STEP_TIMEOUT, output)
        .await?;
    Ok(reply.is_ok_and(|body| body == b"true"))
}

/// Fills a writable workspace anew, so that each case gets the tree as the snapshot has it. Gives
/// whether that succeeded.
pub(super) async fn restore_workspace(
    channel: &mut Channel,
    output: &mut ForeignText,
) -> Result<bool, RunError> {
    let commands = format!(
        "rm -rf {WORKSPACE}/* {WORKSPACE}/.[!.]* {WORKSPACE}/..?* \
         && cp -RP {SNAPSHOT}/. {WORKSPACE}"
    );
    run(channel, &commands, output).await
}

/// Wraps commands so that the shell replies with a frame. They get neither stdin nor stdout, which
/// carry the requests and the replies.
pub(super) fn request(id: &str, commands: &str) -> Vec<u8> {
    format!(
        "if {{ {commands}; }} >/dev/null </dev/null; \
         then echo {id} more true; \
         else echo {id} last false; fi\n"
    )
    .into_bytes()
}
