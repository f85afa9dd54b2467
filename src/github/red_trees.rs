//! Finds the trees of a pull request that were red before, so that their inputs are asked again.
//!
//! Generated inputs follow from the tree. Without this, an author could push harmless edits until
//! a tree happens to miss a rare difference. Only an App's own check runs can be believed.

use std::collections::BTreeSet;

use holdout_protocol::digest::{Digest, is_commit_id};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::url_encoded;
use http::StatusCode;
use serde_json::{Value, json};

use super::app::App;
use super::client::Client;
use super::event::Trigger;
use super::pull_request::PullRequest;
use super::request_error::RequestError;

/// What the `external_id` of a red check run starts with. The tree's digest follows.
pub(super) const RED_TREE: &str = "red tree ";
/// The most trees to ask again. Each costs as much as the run's own generated cases.
const MAX_TREES: usize = 20;

pub(super) struct RedTrees<'a> {
    pub(super) client: &'a Client,
    pub(super) trigger: &'a Trigger,
    pub(super) branch: &'a str,
    pub(super) app: &'a App,
    pub(super) check_name: &'a str,
}

impl RedTrees<'_> {
    /// Gives the trees, and adds to `notes` whatever has kept it from finding all of them.
    pub(super) async fn find(&self, notes: &mut Vec<String>) -> Result<Vec<Digest>, RunError> {
        let commits = match self.earlier_commits(notes).await {
            Ok(commits) => commits,
            // A workflow from before this feature may lack the permission, and has to keep working.
            Err(error) if is_for_lack_of_permission(&error) => {
                notes.push(format!(
                    "The inputs of earlier red trees were not asked again: {error}. Give the job \
                     pull-requests: read."
                ));
                return Ok(Vec::new());
            }
            Err(error) => return Err(unreadable(error.to_string())),
        };
        if commits.is_empty() {
            return Ok(Vec::new());
        }
        let mut trees = self.trees_of(&commits).await.map_err(unreadable)?;
        if trees.len() > MAX_TREES {
            notes.push(format!(
                "This pull request was red on {} trees. Only the inputs of the first and the last \
                 {} were asked again.",
                trees.len(),
                MAX_TREES / 2
            ));
            trees.drain(MAX_TREES / 2..trees.len() - MAX_TREES / 2);
        }
        Ok(trees)
    }

    /// Lists the commits that have been the pull request's head. A merge queue has none, because
    /// only what is green gets into it.
    async fn earlier_commits(
        &self,
        notes: &mut Vec<String>,
    ) -> Result<BTreeSet<String>, RequestError> {
        let mut commits = BTreeSet::new();
        if self.trigger.queue_branch.is_some() {
            return Ok(commits);
        }
        for pull in PullRequest::all_in(self.client, self.trigger, self.branch).await? {
            let pushes = match pull.pushes(self.client).await {
                Err(error) if is_for_lack_of_permission(&error) => None,
                pushes => pushes?,
            };
            if let Some(pushes) = pushes {
                let since_opening = pushes
                    .into_iter()
                    .filter(|push| *push.time >= *pull.text("/created_at"));
                commits.extend(since_opening.flat_map(|push| push.commits));
                continue;
            }
            notes.push(
                "GitHub does not show the pushes to this branch, so a red commit that was \
                 force-pushed away is not asked again."
                    .to_owned(),
            );
            let listed = pull.commits(self.client).await?;
            commits.extend(
                listed
                    .iter()
                    .filter_map(|commit| Some(commit["sha"].as_str()?.to_owned())),
            );
        }
        let is_real =
            |commit: &str| is_commit_id(commit) && commit.bytes().any(|digit| digit != b'0');
        commits.retain(|commit| is_real(commit) && *commit != self.trigger.commit);
        Ok(commits)
    }

    /// Reads the App's red check runs on these commits, and gives their trees, the oldest first.
    async fn trees_of(&self, commits: &BTreeSet<String>) -> Result<Vec<Digest>, String> {
        let signed_in = self
            .app
            .sign_in(self.client, &json!({ "checks": "read" }))
            .await?;
        let client = &signed_in.client;
        let mut checks = Vec::new();
        for commit in commits {
            let name = url_encoded(self.check_name);
            let path = client.path(&format!(
                "commits/{commit}/check-runs?filter=all&check_name={name}"
            ));
            match client.list(&path, Some("check_runs")).await {
                Ok(listed) => checks.extend(listed),
                // A fork's commit that never was the pull request's head is unknown here.
                Err(error) if error.status() == Some(StatusCode::UNPROCESSABLE_ENTITY) => {}
                Err(error) => return Err(error.to_string()),
            }
        }
        checks.retain(|check| check["app"]["id"] == signed_in.app_id);
        checks.sort_by_key(|check| check["id"].as_u64());
        let mut trees = Vec::new();
        for tree in checks.iter().filter_map(red_tree_of) {
            if !trees.contains(&tree) {
                trees.push(tree);
            }
        }
        Ok(trees)
    }
}

fn red_tree_of(check: &Value) -> Option<Digest> {
    Digest::from_hex(check["external_id"].as_str()?.strip_prefix(RED_TREE)?)
}

fn is_for_lack_of_permission(error: &RequestError) -> bool {
    error.status() == Some(StatusCode::FORBIDDEN) && !error.is_rate_limit()
}

fn unreadable(why: String) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        format!(
            "This pull request's earlier checks could not be read: {}.",
            why.trim_end_matches('.')
        ),
        "Run the check again.",
    )
}
