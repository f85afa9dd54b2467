//! Turns signals into a cancellation, so that a run cleans up and reports before it ends.

use std::io;

use holdout_protocol::error::RunError;
use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::run::interrupted;

/// Gives a token that is cancelled by any signal that asks the process to end.
///
/// Each such signal needs a handler. In the action's container holdout is PID 1, and does not even
/// get a signal that it does not handle.
pub(super) fn listen() -> io::Result<CancellationToken> {
    let cancel = CancellationToken::new();
    for kind in [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
        SignalKind::quit(),
    ] {
        let mut signals = signal(kind)?;
        let cancel = cancel.clone();
        tokio::spawn(async move {
            signals.recv().await;
            cancel.cancel();
        });
    }
    // A write past the limit on file sizes must fail, and not end the process. Tokio keeps a
    // handler installed after its listener is dropped.
    let file_too_large = SignalKind::from_raw(Signal::XFSZ.as_raw());
    drop(signal(file_too_large)?);
    Ok(cancel)
}

/// Awaits `work`. If `cancel` comes first, it drops the work and gives the error of an interrupted
/// run.
pub(super) async fn until_cancelled<T, E: From<RunError>>(
    cancel: &CancellationToken,
    work: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    match cancel.run_until_cancelled(work).await {
        Some(result) => result,
        None => Err(interrupted().into()),
    }
}
