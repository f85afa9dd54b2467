//! The check run, which is in progress from when the action starts until it has the verdict.
//!
//! Neither request is safe to repeat blindly: a second create would make a second check run, and a
//! second update would double the annotations. So each has its own retry loop.

use holdout_core::report::{PublicView, markdown};
use holdout_core::verdict::{Conclusion, Verdict};
use holdout_protocol::digest::nonce;
use holdout_protocol::error::Reason;
use holdout_protocol::text::{shortened, url_encoded};
use holdout_sandbox::snapshot::Checkout;
use http::{Method, StatusCode};
use octocrab::models::CheckRunId;
use octocrab::params::checks::{
    CheckRunConclusion, CheckRunOutput, CheckRunOutputAnnotation, CheckRunOutputAnnotationLevel,
    CheckRunStatus,
};
use serde_json::{Value, json};

use super::client::Client;
use super::event::Trigger;
use super::red_trees::RED_TREE;
use super::request_error::RequestError;
use super::retries::Retries;
use super::runner::run_url;

/// GitHub's limit on a summary, which it counts in bytes rather than in characters.
const SUMMARY_BYTES: usize = 65_535;
const MAX_ANNOTATIONS: usize = 50;
const ANNOTATION_TITLE_BYTES: usize = 255;

pub(super) struct CheckRun {
    id: CheckRunId,
}

/// A check run that is yet to be created.
struct NewCheckRun<'a> {
    name: &'a str,
    commit: &'a str,
    /// A random value that tells this check run from others of the same name on the commit.
    external_id: &'a str,
}

impl CheckRun {
    /// Creates a check run in progress on the event's commit. The error is a sentence for the log.
    pub(super) async fn start(
        client: &Client,
        name: &str,
        trigger: &Trigger,
    ) -> Result<Self, String> {
        let external_id = nonce().map_err(|error| error.to_string())?;
        let new = NewCheckRun {
            name,
            commit: &trigger.commit,
            external_id: &external_id,
        };
        let created = new.create(client).await.map_err(|error| {
            let advice = advice_on_creating(&error, trigger);
            format!("No check run was posted: {error}.{advice}")
        })?;
        match created["id"].as_u64() {
            Some(id) => Ok(Self { id: CheckRunId(id) }),
            None => Err("GitHub gave the new check run no ID.".to_owned()),
        }
    }

    /// Completes the check run with the verdict. Only files in `checkout` get annotations. The
    /// error is a sentence for the log.
    pub(super) async fn complete(
        self,
        client: &Client,
        view: &PublicView,
        checkout: Option<&Checkout>,
    ) -> Result<(), String> {
        let annotations = match checkout {
            Some(checkout) => annotations(view, checkout),
            None => Vec::new(),
        };
        self.send_completion(client, view, annotations)
            .await
            .map_err(|error| format!("The check run could not be completed: {error}."))
    }

    async fn send_completion(
        &self,
        client: &Client,
        view: &PublicView,
        annotations: Vec<CheckRunOutputAnnotation>,
    ) -> Result<(), RequestError> {
        let path = client.path(&format!("check-runs/{}", self.id));
        let mut has_annotations = !annotations.is_empty();
        let mut body = self.completion_body(client, view, annotations)?;
        let mut retries = Retries::default();
        loop {
            let Err(error) = client.send_once(Method::PATCH, &path, Some(&body)).await else {
                return Ok(());
            };
            let may_be_bad_annotation =
                has_annotations && error.status() == Some(StatusCode::UNPROCESSABLE_ENTITY);
            // The verdict matters more than an annotation that GitHub may have rejected. And GitHub
            // appends annotations, so if it did act on this request, another would double them.
            if may_be_bad_annotation || error.is_uncertain() {
                has_annotations = false;
                body = self.completion_body(client, view, Vec::new())?;
            }
            if !may_be_bad_annotation {
                retries.wait_after(error).await?;
            }
        }
    }

    fn completion_body(
        &self,
        client: &Client,
        view: &PublicView,
        annotations: Vec<CheckRunOutputAnnotation>,
    ) -> Result<Value, RequestError> {
        let output = CheckRunOutput {
            title: markdown::title(view),
            summary: markdown::render(view, SUMMARY_BYTES),
            text: None,
            annotations,
            images: Vec::new(),
        };
        let builders = client.check_builders()?;
        let update = builders
            .update_check_run(self.id)
            .status(CheckRunStatus::Completed)
            .conclusion(conclusion(view))
            .output(output);
        let mut body = json!(update);
        if view.verdict == Conclusion::Oracle(Verdict::OracleRed)
            && let Some((binding, _)) = &view.binding
        {
            body["external_id"] = format!("{RED_TREE}{}", binding.tree).into();
        }
        // The ID belongs in the address. octocrab repeats it in the body, where GitHub's API has no
        // such key.
        if let Some(keys) = body.as_object_mut() {
            keys.remove("check_run_id");
        }
        Ok(body)
    }
}

impl NewCheckRun<'_> {
    /// Creates the check run, and gives GitHub's description of it. After a failure that GitHub may
    /// have acted on, this looks for the check run before it tries again or gives up.
    async fn create(&self, client: &Client) -> Result<Value, RequestError> {
        let path = client.path("check-runs");
        let body = self.body(client)?;
        let mut retries = Retries::default();
        loop {
            let error = match client.send_once(Method::POST, &path, Some(&body)).await {
                Ok(created) => return Ok(created),
                Err(error) => error,
            };
            let may_exist = error.is_uncertain();
            let may_retry = retries.wait_after(error).await;
            if may_exist && let Some(created) = self.find(client).await? {
                return Ok(created);
            }
            may_retry?;
        }
    }

    fn body(&self, client: &Client) -> Result<Value, RequestError> {
        let builders = client.check_builders()?;
        let mut create = builders
            .create_check_run(self.name, self.commit)
            .status(CheckRunStatus::InProgress)
            .external_id(self.external_id);
        if let Some(url) = run_url() {
            create = create.details_url(url);
        }
        Ok(json!(create))
    }

    /// Looks for this check run among those of the commit. octocrab's list cannot serve, because
    /// its `CheckRun` has no `external_id`.
    async fn find(&self, client: &Client) -> Result<Option<Value>, RequestError> {
        let path = client.path(&format!(
            "commits/{}/check-runs?filter=all&check_name={}",
            url_encoded(self.commit),
            url_encoded(self.name)
        ));
        let runs = client.list(&path, Some("check_runs")).await?;
        Ok(runs
            .into_iter()
            .find(|run| run["external_id"] == self.external_id))
    }
}

/// Gives a sentence to append to the error, with its leading space, or nothing.
fn advice_on_creating(error: &RequestError, trigger: &Trigger) -> &'static str {
    match error.status() {
        Some(StatusCode::FORBIDDEN) if trigger.is_read_only => {
            " A pull request from a fork or from Dependabot gets a read-only token."
        }
        Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => {
            " The token needs checks: write."
        }
        _ => "",
    }
}

/// Gives the conclusion for a verdict. It is never `neutral` or `skipped`, because those pass a
/// required check just as `success` does.
fn conclusion(view: &PublicView) -> CheckRunConclusion {
    let reason = view.problem.as_ref().map(|problem| problem.reason);
    if view.verdict.exit_code() == 0 {
        CheckRunConclusion::Success
    } else if reason == Some(Reason::Interrupted) {
        CheckRunConclusion::Cancelled
    } else {
        CheckRunConclusion::Failure
    }
}

/// Makes an annotation for each failure that points at a file of the checkout, and for each range of
/// changed lines that did not run, up to the number that GitHub takes in one request.
fn annotations(view: &PublicView, checkout: &Checkout) -> Vec<CheckRunOutputAnnotation> {
    let mut annotations = Vec::new();
    for failure in &view.failures {
        let Some((path, line)) = &failure.location else {
            continue;
        };
        if path.contains("..") || !checkout.has_on_disk(path) {
            continue;
        }
        let annotation_level = if failure.pending || failure.advisory {
            CheckRunOutputAnnotationLevel::Notice
        } else {
            CheckRunOutputAnnotationLevel::Failure
        };
        annotations.push(CheckRunOutputAnnotation {
            path: path.clone(),
            start_line: *line,
            end_line: *line,
            start_column: None,
            end_column: None,
            annotation_level,
            title: Some(shortened(&failure.title(), ANNOTATION_TITLE_BYTES)),
            message: failure.body(1000),
            raw_details: None,
        });
    }
    let ranges = view.changed_lines.iter().flat_map(|it| &it.ranges);
    for range in ranges.filter(|it| checkout.has_on_disk(&it.path)) {
        annotations.push(CheckRunOutputAnnotation {
            path: range.path.clone(),
            start_line: range.first,
            end_line: range.last,
            start_column: None,
            end_column: None,
            annotation_level: CheckRunOutputAnnotationLevel::Notice,
            title: Some("Not run".to_owned()),
            message: "By the code's own word, no public test or case ran this.".to_owned(),
            raw_details: None,
        });
    }
    annotations.truncate(MAX_ANNOTATIONS);
    annotations
}
