//! Posts a run on its commit, as a check run, a commit status or both, with the workflow's token or as an App.

use std::time::{Duration, Instant};

use holdout_core::report::{PublicView, markdown};
use holdout_protocol::error::RunError;
use http::Method;
use serde_json::json;

use super::app::App;
use super::check_run::{CheckRun, run_url};
use super::client::Client;
use super::event::Trigger;
use super::inputs::Inputs;

/// An App's token lasts an hour, and a run may take longer.
const TOKEN_AGE: Duration = Duration::from_secs(45 * 60);

/// Its errors are sentences for the log.
pub(super) struct Poster<'a> {
    trigger: &'a Trigger,
    client: Client,
    app: Option<App>,
    signed_in: Option<Instant>,
    check_name: Option<String>,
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
        let (name, wants_check_run) = inputs.check_name();
        let (check_name, status_name) = (
            wants_check_run.then(|| name.clone()),
            inputs.flag("commit-status")?.then_some(name),
        );
        if app.is_some() && check_name.is_none() && status_name.is_none() {
            return Err(RunError::launcher(
                "An App is given, but it has nothing to post.",
                "Set check-name or commit-status.",
            ));
        }
        Ok(Self {
            trigger,
            client: client.clone(),
            app,
            signed_in: None,
            check_name,
            status_name,
            check_run: None,
        })
    }

    /// An App's check is the required one, so the job must not pass without it.
    pub(super) fn is_required(&self) -> bool {
        self.app.is_some()
    }

    pub(super) async fn start(&mut self) -> Result<(), String> {
        self.sign_in().await?;
        let mut started = Ok(());
        if let Some(name) = &self.check_name {
            started = CheckRun::start(&self.client, name, self.trigger)
                .await
                .map(|run| self.check_run = Some(run));
        }
        started.and(self.status("pending", "Running").await)
    }

    /// `is_in_checkout` says whether a path can carry an annotation.
    pub(super) async fn finish(
        &mut self,
        view: &PublicView,
        is_in_checkout: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        if self.app.is_some() && self.signed_in.is_none() {
            return Ok(());
        }
        self.sign_in().await?;
        let completed = match self.check_run.take() {
            Some(check_run) => check_run.complete(&self.client, view, is_in_checkout).await,
            None => Ok(()),
        };
        let state = match view.verdict.exit_code() {
            0 if completed.is_ok() || !self.is_required() => "success",
            1 => "failure",
            _ => "error",
        };
        completed.and(self.status(state, &markdown::title(view)).await)
    }

    /// Revokes an App's token. It would soon expire anyway, so a failure is no news.
    pub(super) async fn sign_out(self) {
        if self.signed_in.is_some() {
            let _ = self
                .client
                .send(Method::DELETE, "/installation/token", None)
                .await;
        }
    }

    async fn sign_in(&mut self) -> Result<(), String> {
        let Some(app) = self.app.as_ref().filter(|_| {
            self.signed_in
                .is_none_or(|since| since.elapsed() > TOKEN_AGE)
        }) else {
            return Ok(());
        };
        let needs = [
            ("checks", &self.check_name),
            ("statuses", &self.status_name),
        ];
        let permissions = needs
            .into_iter()
            .filter(|(_, name)| name.is_some())
            .map(|(kind, _)| (kind, "write"))
            .collect();
        self.client = app.sign_in(&self.client, &permissions).await?;
        self.signed_in = Some(Instant::now());
        Ok(())
    }

    /// Only a commit's latest status counts, so repeating one is harmless.
    async fn status(&self, state: &str, description: &str) -> Result<(), String> {
        let Some(context) = &self.status_name else {
            return Ok(());
        };
        let mut body = json!({ "context": context, "state": state, "description": description });
        if let Some(url) = run_url() {
            body["target_url"] = url.into();
        }
        let path = format!(
            "{}/statuses/{}",
            self.client.repository, self.trigger.commit
        );
        self.client
            .repeat(Method::POST, &path, &body)
            .await
            .map(drop)
            .map_err(|error| {
                let advice = if error.is_uncertain() {
                    ""
                } else {
                    " The token needs statuses: write."
                };
                format!("The commit status {state} was not posted: {error}.{advice}")
            })
    }
}
