//! The check run: in progress when the action starts, and completed with the verdict.

use holdout_core::report::{PublicView, markdown};
use holdout_protocol::digest::nonce;
use holdout_protocol::error::Reason;
use holdout_protocol::text::{shortened, url_encoded};
use http::Method;
use serde_json::{Value, json};

use super::client::{Client, RequestError, Retries};
use super::event::Trigger;
use super::runner_variable;

/// GitHub counts bytes.
const SUMMARY_BYTES: usize = 65_535;
const MAX_ANNOTATIONS: usize = 50;

pub(super) struct CheckRun {
    id: u64,
}

impl CheckRun {
    /// The error is a warning for the log.
    pub(super) async fn start(
        client: &Client,
        name: &str,
        trigger: &Trigger,
    ) -> Result<Self, String> {
        let external_id = nonce().map_err(|error| error.to_string())?;
        let mut body = json!({ "name": name, "head_sha": trigger.commit, "status": "in_progress", "external_id": external_id });
        if let Some(url) = run_url() {
            body["details_url"] = url.into();
        }
        let created = create(client, &body).await.map_err(|error| {
            let advice = match error.status {
                Some(403) if trigger.is_read_only => {
                    " A pull request from a fork or from Dependabot gets a read-only token."
                }
                Some(401 | 403 | 404) => " The token needs checks: write.",
                _ => "",
            };
            format!("No check run was posted: {error}.{advice}")
        })?;
        created["id"]
            .as_u64()
            .map(|id| Self { id })
            .ok_or_else(|| "GitHub gave the new check run no ID.".to_owned())
    }

    /// `is_in_checkout` says whether a path can carry an annotation.
    pub(super) async fn complete(
        self,
        client: &Client,
        view: &PublicView,
        is_in_checkout: impl Fn(&str) -> bool,
    ) -> Result<(), String> {
        // `neutral` and `skipped` would pass a required check too.
        let conclusion = match (
            view.verdict.exit_code(),
            view.problem.as_ref().map(|problem| problem.reason),
        ) {
            (0, _) => "success",
            (_, Some(Reason::Interrupted)) => "cancelled",
            _ => "failure",
        };
        let mut annotations = annotations(view, is_in_checkout);
        let (path, mut retries) = (
            format!("{}/check-runs/{}", client.repository, self.id),
            Retries::default(),
        );
        loop {
            let output = json!({ "title": markdown::title(view), "summary": markdown::render(view, SUMMARY_BYTES), "annotations": annotations });
            let body = json!({ "status": "completed", "conclusion": conclusion, "output": output });
            let Err(error) = client.send(Method::PATCH, &path, Some(&body)).await else {
                return Ok(());
            };
            let blames_annotations = error.status == Some(422) && !annotations.is_empty();
            // Annotations are appended, so a second try could double them.
            if blames_annotations || error.is_uncertain() {
                annotations.clear();
            }
            if !blames_annotations {
                retries
                    .after(error)
                    .await
                    .map_err(|error| format!("The check run could not be completed: {error}."))?;
            }
        }
    }
}

/// Creating is not idempotent, so after an uncertain failure it first looks for the run that may have been made.
async fn create(client: &Client, body: &Value) -> Result<Value, RequestError> {
    let field = |name: &str| url_encoded(body[name].as_str().unwrap_or_default());
    let existing = format!(
        "{}/commits/{}/check-runs?filter=all&check_name={}",
        client.repository,
        field("head_sha"),
        field("name")
    );
    let mut retries = Retries::default();
    loop {
        let error = match client
            .send(
                Method::POST,
                &format!("{}/check-runs", client.repository),
                Some(body),
            )
            .await
        {
            Err(error) => error,
            created => return created,
        };
        let is_uncertain = error.is_uncertain();
        let may_retry = retries.after(error).await;
        if is_uncertain {
            let runs = client.list(&existing, Some("check_runs")).await?;
            if let Some(ours) = runs
                .into_iter()
                .find(|run| run["external_id"] == body["external_id"])
            {
                return Ok(ours);
            }
        }
        may_retry?;
    }
}

fn annotations(view: &PublicView, is_in_checkout: impl Fn(&str) -> bool) -> Vec<Value> {
    let located = view
        .failures
        .iter()
        .filter_map(|failure| Some((failure, failure.location.as_ref()?)));
    let annotations =
        located.filter(|(_, (path, _))| !path.contains("..") && is_in_checkout(path)).map(|(failure, (path, line))| {
            json!({
                "path": path,
                "start_line": line,
                "end_line": line,
                "annotation_level": if failure.pending || failure.advisory { "notice" } else { "failure" },
                "title": shortened(&failure.title(), 255),
                "message": failure.body(1000),
            })
        });
    annotations.take(MAX_ANNOTATIONS).collect()
}

pub(super) fn run_url() -> Option<String> {
    let [server, repository, run] =
        ["GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID"].map(runner_variable);
    Some(format!(
        "{}/{}/actions/runs/{}",
        server.ok()?,
        repository.ok()?,
        run.ok()?
    ))
}
