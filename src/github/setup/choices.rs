//! What the user asked `holdout setup` for, and how its steps reach the user.

use std::path::PathBuf;
use std::time::Duration;

use holdout_protocol::error::RunError;
use holdout_sandbox::engine::{EngineChoice, Login};
use tokio::time::{Instant, sleep};

use crate::github::request_error::RequestError;
use crate::release::Release;

/// How long the user gets for a step in the browser. GitHub keeps a manifest's code for an hour.
pub(super) const PATIENCE: Duration = Duration::from_secs(3600);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const REMINDER_INTERVAL: Duration = Duration::from_secs(60);

/// This type has no `Debug`, because it holds a token and a password.
pub(crate) struct Choices {
    pub(crate) checkout: PathBuf,
    pub(crate) workflow: Option<String>,
    pub(crate) release: Option<Release>,
    pub(crate) wants_app: bool,
    pub(crate) wants_review: bool,
    /// Whether to wait for the pull request's merge.
    pub(crate) waits: bool,
    /// The code owners of `.github/`, each with its `@`.
    pub(crate) owners: Vec<String>,
    pub(crate) environment: String,
    pub(crate) app_id: Option<u64>,
    pub(crate) app_key: Option<PathBuf>,
    pub(crate) plan_key: Option<PathBuf>,
    pub(crate) plan_token: Option<String>,
    pub(crate) login: Option<Login>,
    pub(crate) engine: EngineChoice,
}

/// Whoever runs the command.
pub(crate) trait Person {
    fn tell(&self, text: &str);
    /// Opens an address in their browser, if they have one.
    fn open(&self, url: &str);
}

/// Asks `is_done` until it holds. `what` completes "waiting for".
pub(super) async fn wait_for(
    what: &str,
    person: &dyn Person,
    is_done: impl AsyncFn() -> Result<bool, RunError>,
) -> Result<(), RunError> {
    let started = Instant::now();
    let mut reminded = started;
    let mut pause = FIRST_PAUSE;
    while !is_done().await? {
        if started.elapsed() > PATIENCE {
            return Err(waited_in_vain(what));
        }
        if reminded.elapsed() > REMINDER_INTERVAL {
            reminded = Instant::now();
            person.tell(&format!("Still waiting for {what}."));
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    Ok(())
}

pub(super) fn waited_in_vain(what: &str) -> RunError {
    RunError::launcher(
        format!("An hour has passed while waiting for {what}."),
        "Run the command again when you are ready.",
    )
}

/// Gives the conversion of a failed request into an error. `what` completes "holdout could not".
pub(super) fn could_not(what: &str) -> impl Fn(RequestError) -> RunError {
    move |error| {
        let advice = if error.is_uncertain() || error.is_rate_limit() {
            "Try again later."
        } else {
            "Check that the token has the scopes repo and workflow, or the permissions that \
             docs/github.md lists."
        };
        RunError::launcher(format!("holdout could not {what}: {error}."), advice)
    }
}
