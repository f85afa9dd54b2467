//! Reads a pull request's comments, and decides which of them count.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use holdout_core::plan::Approvals;
use holdout_protocol::text::{counted, url_encoded};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::command::{COMMAND, digests_in};
use super::insiders::Insiders;
use crate::github::client::Client;
use crate::github::comment::is_summary;
use crate::github::event::Trigger;
use crate::github::pull_request::PullRequest;
use crate::github::request_error::RequestError;
use crate::github::runner::runner_variable;
use crate::run::{GivenApproval, Options};

/// How many comments that do not count are named, the newest first.
const NAMED_COMMENTS: usize = 5;

/// What the comments of a run's pull requests come to.
#[derive(Default)]
struct Comments {
    approvals: Vec<GivenApproval>,
    /// A sentence for each comment that has the command and does not count.
    refusals: Vec<String>,
    /// Whether an approval is by somebody who had a hand in the pull request.
    has_own_approval: bool,
    /// Whether each writer has write access, as far as GitHub has been asked.
    writers: HashMap<String, bool>,
}

/// Adds the approvals that count to a run's options, and a note for each comment that does not.
pub(in crate::github) async fn add_approvals(
    client: &Client,
    trigger: &Trigger,
    branch: &str,
    rules: Approvals,
    options: &mut Options,
) {
    let mut comments = Comments::default();
    let reading = async {
        let pulls = PullRequest::all_in(client, trigger, branch).await?;
        for pull in &pulls {
            let known = comments.approvals.len();
            comments.read(client, pull, rules).await?;
            if trigger.queue_branch.is_some() {
                for approval in &mut comments.approvals[known..] {
                    let writer = approval.by.as_deref().filter(|_| !rules.own);
                    approval.within = Some(Arc::new(
                        paths_in_queue(client, pull, &pulls, writer).await?,
                    ));
                }
            }
        }
        Ok::<_, RequestError>(())
    };
    if let Err(error) = reading.await {
        options.notes.push(format!(
            "No approval counts, because the comments could not be checked: {error}. Give the job \
             pull-requests: read, and run it again."
        ));
        return;
    }
    options.approvals = comments.approvals;
    if comments.has_own_approval {
        options.notes.push(
            "A maintainer approved their own pull request, as the plan allows. An agent that has \
             their token could have written that comment."
                .to_owned(),
        );
    }
    let unnamed = comments.refusals.len().saturating_sub(NAMED_COMMENTS);
    options
        .notes
        .extend(comments.refusals.into_iter().rev().take(NAMED_COMMENTS));
    if unnamed > 0 {
        let more = counted(unnamed, "older comment");
        options
            .notes
            .push(format!("Nor does the command count in {more}."));
    }
}

impl Comments {
    async fn read(
        &mut self,
        client: &Client,
        pull: &PullRequest,
        rules: Approvals,
    ) -> Result<(), RequestError> {
        let path = client.path(&format!("issues/{}/comments", pull.number));
        let mut comments = client.list(&path, None).await?;
        comments
            .retain(|comment| body_of(comment).contains(COMMAND) && !is_summary(body_of(comment)));
        if comments.is_empty() {
            return Ok(());
        }
        let insiders = Insiders::of(client, pull).await?;
        for comment in &comments {
            let login = comment["user"]["login"].as_str().unwrap_or_default();
            let part = insiders.part_of(login);
            let objection = match (objection_to(comment), part) {
                (Some(objection), _) => Some(objection.to_owned()),
                (None, Some(part)) if !rules.own => Some(format!("its writer {part}")),
                _ if !self.can_write(client, login).await? => {
                    Some("its writer has no write access".to_owned())
                }
                _ if client.was_edited(comment).await? => Some(EDITED.to_owned()),
                _ => None,
            };
            if let Some(objection) = objection {
                let id = comment["id"].as_u64().unwrap_or_default();
                self.refusals.push(format!(
                    "The comment {id} by {login} does not count, because {objection}."
                ));
                continue;
            }
            self.has_own_approval |= part.is_some();
            for digest in digests_in(body_of(comment)) {
                let by = Some(login.to_owned());
                self.approvals.push(GivenApproval {
                    digest,
                    by,
                    within: None,
                });
            }
        }
        Ok(())
    }

    /// GitHub gives the role "maintain" as `write`, and "triage" as `read`.
    async fn can_write(&mut self, client: &Client, login: &str) -> Result<bool, RequestError> {
        if let Some(&known) = self.writers.get(login) {
            return Ok(known);
        }
        let path = client.path(&format!("collaborators/{}/permission", url_encoded(login)));
        let can_write = match client.get(&path).await {
            Ok(access) => matches!(access["permission"].as_str(), Some("admin" | "write")),
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => false,
            Err(error) => return Err(error),
        };
        self.writers.insert(login.to_owned(), can_write);
        Ok(can_write)
    }
}

/// Lists the paths that an approval on one entry of a merge queue may cover: that entry's, less
/// those of any entry in which its writer had a hand.
async fn paths_in_queue(
    client: &Client,
    entry: &PullRequest,
    entries: &[PullRequest],
    writer: Option<&str>,
) -> Result<HashSet<String>, RequestError> {
    let mut paths = entry.changed_paths(client).await?;
    for other in entries.iter().filter(|other| other.number != entry.number) {
        if let Some(writer) = writer
            && Insiders::of(client, other).await?.part_of(writer).is_some()
        {
            paths = &paths - &other.changed_paths(client).await?;
        }
    }
    Ok(paths)
}

const EDITED: &str = "it was edited. Write a new one";

/// Gives what is wrong with the comment itself, whoever its writer is to the repository.
fn objection_to(comment: &Value) -> Option<&'static str> {
    if comment["user"]["type"] != "User" {
        Some("its writer is no person")
    } else if !comment["performed_via_github_app"].is_null() {
        Some("an app wrote it in their name")
    } else if !comment["created_at"].is_string() || comment["updated_at"] != comment["created_at"] {
        Some(EDITED)
    } else if digests_in(body_of(comment)).is_empty() {
        Some(
            "the command and its whole digest do not stand alone on a line, outside any quotation or code",
        )
    } else {
        None
    }
}

fn body_of(comment: &Value) -> &str {
    comment["body"].as_str().unwrap_or_default()
}

impl Client {
    /// Asks the GraphQL API, where the runner names one. The times of the REST API are in seconds,
    /// and so miss an edit that is made at once. Anybody with write access can edit a comment.
    async fn was_edited(&self, comment: &Value) -> Result<bool, RequestError> {
        let Ok(url) = runner_variable("GITHUB_GRAPHQL_URL") else {
            return Ok(false);
        };
        let query = json!({
            "query": "query($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }",
            "variables": { "id": comment["node_id"] },
        });
        let (root, _) = url.rsplit_once('/').unwrap_or_default();
        let reply = self
            .at(root)
            .send_with_retries(Method::POST, "/graphql", &query)
            .await?;
        match reply.pointer("/data/node/lastEditedAt") {
            Some(time) => Ok(!time.is_null()),
            None => Err(RequestError::NoUsableReply(
                "GitHub did not say whether a comment was edited".to_owned(),
            )),
        }
    }
}
