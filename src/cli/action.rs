//! `holdout action`: the entry point of the action's container.

use holdout_core::report::markdown;
use holdout_protocol::text::{counted, one_line};
use tokio_util::sync::CancellationToken;

use super::console;
use crate::github;
use crate::github::Finished;

pub(super) async fn run(cancel: &CancellationToken) -> u8 {
    match github::run_shard(cancel).await {
        None => {}
        Some(Ok(())) => {
            console::say("The shard's record is written. Only the merge has a verdict.\n");
            return 0;
        }
        Some(Err(error)) => {
            annotate("error", &error.to_string());
            return super::FAILURE;
        }
    }
    let Finished { view, warnings } = github::run(cancel).await;
    console::show(&view);
    for warning in &warnings {
        annotate("warning", warning);
    }
    if let Some(problem) = &view.problem {
        annotate(
            "error",
            &format!("{}. {}", markdown::title(&view), problem.cause),
        );
    }
    view.verdict.exit_code()
}

/// The post step. The verdict has been given, so a failure here is only a warning.
pub(super) async fn after() -> anyhow::Result<u8> {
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

/// The runner shows these on the run's page. It decodes `%0A`, so a percent sign must be escaped as well.
fn annotate(level: &str, message: &str) {
    let _ = console::output(&format!(
        "::{level} title=holdout::{}",
        one_line(message).replace('%', "%25")
    ));
}
