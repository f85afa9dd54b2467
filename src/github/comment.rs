//! Keeps a run's summary in one comment on its pull request.

use holdout_core::report::{PublicView, markdown};
use holdout_protocol::text::url_encoded;
use http::Method;
use serde_json::{Value, json};

use super::client::Client;
use super::event::Trigger;
use super::pull_request::PullRequest;
use super::request_error::RequestError;

/// GitHub takes 65,536 characters.
const SUMMARY_BYTES: usize = 60_000;
/// The start of each of holdout's comments. No command counts after HTML, so a summary that offers
/// an approval never gives it, whoever's token writes it.
const MARKER: &str = "<!-- holdout summary: ";
/// Whom GitHub names as the writer for a workflow's own token.
const WORKFLOW_LOGIN: &str = "github-actions[bot]";

pub(super) struct Comment<'a> {
    pub(super) client: &'a Client,
    pub(super) trigger: &'a Trigger,
    pub(super) branch: &'a str,
    /// Each check has a comment of its own.
    pub(super) check_name: &'a str,
}

impl Comment<'_> {
    /// Writes or updates the comment. The error is a sentence for the log.
    pub(super) async fn post(&self, view: &PublicView) -> Result<(), String> {
        self.post_on_each(view).await.map_err(|error| {
            format!(
                "No comment was written: {error}. The job needs pull-requests: write, which a fork's \
                 pull request gets only under the App launcher."
            )
        })
    }

    async fn post_on_each(&self, view: &PublicView) -> Result<(), RequestError> {
        let marker = format!("{MARKER}{} -->", url_encoded(self.check_name));
        let summary = markdown::render(view, SUMMARY_BYTES);
        let body = json!({ "body": format!("{marker}\n\n{summary}For the commit {}.", self.trigger.commit) });
        let client = self.client;
        let writer = self.writer().await;
        for pull in PullRequest::all_in(client, self.trigger, self.branch).await? {
            // A slow run must not overwrite the result of a later push.
            if pull.text("/head/sha") != self.trigger.commit {
                continue;
            }
            let path = client.path(&format!("issues/{}/comments", pull.number));
            let comments = client.list(&path, None).await?;
            // Anybody can write the marker, and could edit a comment of their own afterwards.
            let is_ours = |comment: &&Value| {
                comment["user"]["login"] == writer
                    && comment["body"]
                        .as_str()
                        .is_some_and(|it| it.starts_with(&marker))
            };
            match comments
                .iter()
                .find(is_ours)
                .and_then(|it| it["id"].as_u64())
            {
                Some(id) => {
                    let path = client.path(&format!("issues/comments/{id}"));
                    client
                        .send_with_retries(Method::PATCH, &path, &body)
                        .await?
                }
                None => client.send_once(Method::POST, &path, Some(&body)).await?,
            };
        }
        Ok(())
    }

    /// Gives the login behind the token. GitHub refuses this question to a workflow's own token.
    async fn writer(&self) -> String {
        let user = self.client.get("/user").await.unwrap_or_default();
        user["login"].as_str().unwrap_or(WORKFLOW_LOGIN).to_owned()
    }
}

/// Tells whether a comment's text is one of holdout's summaries.
pub(super) fn is_summary(body: &str) -> bool {
    body.starts_with(MARKER)
}
