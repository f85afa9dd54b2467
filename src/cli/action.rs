//! `holdout action`: the entry point of the action's container.

use tokio_util::sync::CancellationToken;

use super::console;
use crate::github::{self, Finished};
use crate::report::markdown;
use crate::text::one_line;

pub(super) async fn run(cancel: &CancellationToken) -> u8 {
    let Finished { view, warnings } = github::run(cancel).await;
    console::show(&view);
    for warning in &warnings {
        annotate("warning", warning);
    }
    if let Some(problem) = &view.problem {
        annotate("error", &format!("{}. {}", markdown::title(&view), problem.cause));
    }
    view.verdict.exit_code()
}

/// The runner shows these on the run's page. It decodes `%0A`, so a percent sign must be escaped as well.
fn annotate(level: &str, message: &str) {
    let _ = console::output(&format!("::{level} title=holdout::{}", one_line(message).replace('%', "%25")));
}
