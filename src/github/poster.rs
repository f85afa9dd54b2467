//! Posts a run on its commit as a check run, a commit status or both, with the workflow's token or
//! as an App.

use std::time::{Duration, Instant};

use holdout_core::report::{PublicView, markdown};
use holdout_protocol::error::RunError;
use holdout_sandbox::snapshot::Checkout;
use http::Method;
use octocrab::models::StatusState;
use serde_json::{Value, json};

use super::app::App;
use super::check_run::CheckRun;
use super::client::Client;
use super::event::Trigger;
use super::inputs::Inputs;
use super::request_error::RequestError;
use super::runner::run_url;

/// The age at which an App's token is replaced. A token lasts an hour, and a run may take longer.
const MAX_TOKEN_AGE: Duration = Duration::from_secs(45 * 60);

/// Posts the start and the end of one run. Each `String` error is a sentence for the log.
pub(super) struct Poster<'a> {
    trigger: &'a Trigger,
    /// This has the workflow's token until the App, if there is one, signs in.
    client: Client,
    app: Option<App>,
    signed_in_at: Option<Instant>,
    /// The check run's name, if a check run is wanted.
    check_name: Option<String>,
    /// The commit status's name, if a commit status is wanted.
    status_name: Option<String>,
    check_run: Option<CheckRun>,
}

impl<'a> Poster<'a> {
    pub(super) fn new(
        inputs: &'a Inputs,
        trigger: &'a Trigger,
        client: &Client,
    ) -> Result<Self, RunError> {
        let app = App::new(
            inputs.optional("app-id"),
            inputs.optional("app-private-key"),
        )?;
        let wants_check_run = inputs.wants_check_run();
        let wants_status = inputs.flag("commit-status")?;
        if app.is_some() && !wants_check_run && !wants_status {
            return Err(RunError::launcher(
                "An App is given, but it has nothing to post.",
                "Set check-name or commit-status.",
            ));
        }
        Ok(Self {
            trigger,
            client: client.clone(),
            app,
            signed_in_at: None,
            check_name: wants_check_run.then(|| inputs.check_name()),
            status_name: wants_status.then(|| inputs.check_name()),
            check_run: None,
        })
    }

    /// Tells whether the job must fail if posting does. That holds for an App, because its check is
    /// the required one.
    pub(super) fn is_required(&self) -> bool {
        self.app.is_some()
    }

    /// Posts that the run has started. The commit status is posted even if the check run fails.
    pub(super) async fn start(&mut self) -> Result<(), String> {
        self.sign_in().await?;
        let check_run_result = self.start_check_run().await;
        let status_result = self.post_status(StatusState::Pending, "Running").await;
        check_run_result.and(status_result)
    }

    /// Posts the verdict. Only files in `checkout` get annotations.
    pub(super) async fn finish(
        &mut self,
        view: &PublicView,
        checkout: Option<&Checkout>,
    ) -> Result<(), String> {
        // An App that never signed in has posted nothing, so there is nothing to finish.
        if self.app.is_some() && self.signed_in_at.is_none() {
            return Ok(());
        }
        self.sign_in().await?;
        let check_run_result = match self.check_run.take() {
            Some(check_run) => check_run.complete(&self.client, view, checkout).await,
            None => Ok(()),
        };
        let lacks_required_check = check_run_result.is_err() && self.is_required();
        let state = match view.verdict.exit_code() {
            0 if !lacks_required_check => StatusState::Success,
            1 => StatusState::Failure,
            _ => StatusState::Error,
        };
        let status_result = self.post_status(state, &markdown::title(view)).await;
        check_run_result.and(status_result)
    }

    /// Revokes an App's token. A failure is ignored, because the token soon expires anyway.
    pub(super) async fn sign_out(self) {
        if self.signed_in_at.is_some() {
            let path = "/installation/token";
            let _ = self.client.send_once(Method::DELETE, path, None).await;
        }
    }

    /// Signs in as the App, if there is one and it has no recent token.
    async fn sign_in(&mut self) -> Result<(), String> {
        let Some(app) = &self.app else {
            return Ok(());
        };
        if let Some(signed_in_at) = self.signed_in_at
            && signed_in_at.elapsed() <= MAX_TOKEN_AGE
        {
            return Ok(());
        }
        self.client = app.sign_in(&self.client, &self.permissions()).await?.client;
        self.signed_in_at = Some(Instant::now());
        Ok(())
    }

    /// Gives the permissions that the App's token needs, and no others.
    fn permissions(&self) -> Value {
        let mut permissions = json!({});
        if self.check_name.is_some() {
            permissions["checks"] = json!("write");
        }
        if self.status_name.is_some() {
            permissions["statuses"] = json!("write");
        }
        permissions
    }

    async fn start_check_run(&mut self) -> Result<(), String> {
        if let Some(name) = &self.check_name {
            self.check_run = Some(CheckRun::start(&self.client, name, self.trigger).await?);
        }
        Ok(())
    }

    /// Posts a commit status, if one is wanted.
    async fn post_status(&self, state: StatusState, description: &str) -> Result<(), String> {
        let Some(name) = &self.status_name else {
            return Ok(());
        };
        let Err(error) = self.send_status(name, state, description).await else {
            return Ok(());
        };
        let advice = if error.is_uncertain() {
            ""
        } else {
            " The token needs statuses: write."
        };
        // `StatusState` has no `Display`, so its name comes from its JSON form.
        let state = json!(state);
        let state = state.as_str().unwrap_or_default();
        Err(format!(
            "The commit status {state} was not posted: {error}.{advice}"
        ))
    }

    async fn send_status(
        &self,
        name: &str,
        state: StatusState,
        description: &str,
    ) -> Result<(), RequestError> {
        let commit = &self.trigger.commit;
        let builders = self.client.repository_builders()?;
        let mut status = builders
            .create_status(commit.clone(), state)
            .context(name.to_owned())
            .description(description.to_owned());
        if let Some(url) = run_url() {
            status = status.target(url);
        }
        let path = self.client.path(&format!("statuses/{commit}"));
        // Only a commit's latest status counts, so repeating one is harmless.
        self.client
            .send_with_retries(Method::POST, &path, &json!(status))
            .await?;
        Ok(())
    }
}
