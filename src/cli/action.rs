//! `holdout action`: the entry point of the action's container. Its inputs come from the
//! environment, and its problems go to the run's page as annotations.

use holdout_core::evidence::Event;
use holdout_core::report::markdown;
use holdout_protocol::text::{counted, one_line};
use tokio_util::sync::CancellationToken;

use super::console;
use super::exit_code::FAILURE;
use super::progress::Progress;
use crate::github;
use crate::github::Finished;

/// Runs the action's main step, which is a rerun, one shard or a run with a verdict. Gives the exit
/// code.
pub(super) async fn run(cancel: &CancellationToken) -> u8 {
    match cancel.run_until_cancelled(github::rerun()).await.flatten() {
        Some(Ok(runs)) => {
            console::say(&format!("Started {} again.\n", counted(runs, "run")));
            return 0;
        }
        Some(Err(error)) => {
            annotate("error", &error.to_string());
            return FAILURE;
        }
        // The inputs ask for another mode.
        None => {}
    }
    let progress = Progress::new(0);
    let observer = |event: &Event| progress.observe(event);
    match github::run_shard(cancel, &observer).await {
        Some(Ok(())) => {
            console::say("The shard's record is written. Only the merge has a verdict.\n");
            0
        }
        Some(Err(error)) => {
            annotate("error", &error.to_string());
            FAILURE
        }
        // The inputs name no shard.
        None => {
            let finished = github::run(cancel, &observer).await;
            drop(progress);
            show_verdict(finished)
        }
    }
}

/// Runs the action's post step, which removes what a killed main step left in the engine. The
/// verdict has been given by then, so a failure here is only a warning.
pub(super) async fn post_step() -> anyhow::Result<u8> {
    match github::remove_leftovers().await {
        Ok(0) => {}
        Ok(runs) => console::say(&format!(
            "Removed what {} left in the engine.\n",
            counted(runs, "killed run")
        )),
        Err(error) => annotate("warning", &error.to_string()),
    }
    Ok(0)
}

fn show_verdict(Finished { view, warnings }: Finished) -> u8 {
    console::show(&view);
    for warning in &warnings {
        annotate("warning", warning);
    }
    if let Some(problem) = &view.problem {
        let message = format!("{}. {}", markdown::title(&view), problem.cause);
        annotate("error", &message);
    }
    view.verdict.exit_code()
}

/// Prints an annotation, which the runner shows on the run's page.
fn annotate(level: &str, message: &str) {
    // The runner decodes `%0A` as a line end, so a percent sign must be escaped as well.
    let message = one_line(message).replace('%', "%25");
    let _ = console::output(&format!("::{level} title=holdout::{message}"));
}
