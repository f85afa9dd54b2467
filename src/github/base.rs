//! Decides whether a checkout may serve as the base. Only the tip of the protected branch may.
//!
//! A check sticks to its commit. Without this rule, an author could open a pull request against a
//! branch of their own, get a green from their own "trusted" files, and then change the target.

use std::path::Path;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{quoted, url_encoded};
use holdout_sandbox::snapshot::Checkout;

use super::client::Client;
use super::event::{Target, Trigger};
use crate::run::Base;

/// What a checkout is checked against before it becomes the base.
pub(super) struct BaseRules<'a> {
    pub(super) client: &'a Client,
    pub(super) trigger: &'a Trigger,
    pub(super) protected_branch: Option<&'a str>,
    pub(super) candidate: &'a Checkout,
    pub(super) tested_commit: &'a str,
}

impl BaseRules<'_> {
    /// Opens the checkout in `folder` as the base. It must be at the tip of the protected branch,
    /// and the tested commit must contain that tip.
    pub(super) async fn open(&self, folder: &Path) -> Result<Base, RunError> {
        let Some(branch) = self.protected_branch else {
            return Err(base_unavailable(
                "The event names no default branch.",
                "Set the input branch.",
            ));
        };
        let base = Base::open(folder, "HEAD")?;
        let event_tip = self.tip_in_event(branch).await?;
        // actions/checkout leaves this reference where the branch stood when it was fetched.
        let remote_reference = format!("refs/remotes/origin/{branch}");
        let fetched_tip = base.checkout.resolve(&remote_reference).ok();

        let is_at_tip =
            fetched_tip.as_ref() == Some(&base.commit) || event_tip == Some(&base.commit);
        if !is_at_tip {
            return Err(base_unavailable(
                format!(
                    "The base's checkout is at {}, which is not the tip of {}.",
                    base.commit,
                    quoted(branch)
                ),
                "Give actions/checkout that branch as its ref.",
            ));
        }
        if !self.tested_commit_contains(&base.commit).await? {
            return Err(base_unavailable(
                format!("The commit does not contain the tip of {}.", quoted(branch)),
                "Update the branch: merge the protected branch into it, or rebase.",
            ));
        }
        Ok(base)
    }

    /// Gives the tip of `branch`, if the event names it. A pull request into any other branch is
    /// refused. A push may be to any branch, because it is not a request to merge.
    async fn tip_in_event(&self, branch: &str) -> Result<Option<&String>, RunError> {
        let is_into_branch = match &self.trigger.target {
            Target::Pushed(target) if target != branch => return Ok(None),
            Target::Pushed(_) => true,
            Target::Branch(target) => target == branch,
            Target::PullRequestFrom(head) => self.has_pull_request(head, branch).await?,
        };
        if !is_into_branch {
            return Err(base_unavailable(
                format!(
                    "This commit is not in a pull request into {}, the only branch that can be \
                     its base.",
                    quoted(branch)
                ),
                "Point the pull request at that branch, and run the check again.",
            ));
        }
        Ok(self.trigger.base_commit.as_ref())
    }

    /// Asks GitHub whether a pull request from `head` into `branch` is open at the event's commit.
    async fn has_pull_request(&self, head: &str, branch: &str) -> Result<bool, RunError> {
        let query = format!("pulls?state=open&head={}", url_encoded(head));
        let path = self.client.path(&query);
        let pulls = self.client.list(&path, None).await.map_err(|error| {
            base_unavailable(
                format!("The pull request could not be looked up: {error}."),
                "Give the job pull-requests: read.",
            )
        })?;
        Ok(pulls.iter().any(|pull| {
            pull["head"]["sha"] == self.trigger.commit && pull["base"]["ref"] == branch
        }))
    }

    /// Tells whether `tip` is the tested commit or one of its ancestors. GitHub is asked only if
    /// the checkout is too shallow to tell.
    async fn tested_commit_contains(&self, tip: &str) -> Result<bool, RunError> {
        if let Some(answer) = self.candidate.contains(self.tested_commit, tip)? {
            return Ok(answer);
        }
        let query = format!("compare/{tip}...{}?per_page=1", self.tested_commit);
        let path = self.client.path(&query);
        let comparison = self.client.get(&path).await.map_err(|error| {
            base_unavailable(
                format!(
                    "The checkout is too shallow to show that it contains the base, and GitHub \
                     did not say: {error}."
                ),
                "Update the branch if it is behind. Give the job contents: read, or check out \
                 with fetch-depth: 0.",
            )
        })?;
        let status = comparison["status"].as_str();
        Ok(matches!(status, Some("ahead" | "identical")))
    }
}

fn base_unavailable(cause: impl Into<String>, advice: &str) -> RunError {
    RunError::new(Reason::BaseUnavailable, cause, advice)
}
