//! The base is the tip of the protected branch, and nothing else.
//!
//! A check sticks to its commit. An author could otherwise open a pull request against a branch of their own, get a
//! green from their own "trusted" files, and then change the target.

use std::path::Path;

use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::{quoted, url_encoded};
use holdout_sandbox::snapshot::Checkout;

use super::client::Client;
use super::event::{Target, Trigger};
use crate::run::Base;

pub(super) struct Rules<'a> {
    pub(super) client: &'a Client,
    pub(super) trigger: &'a Trigger,
    pub(super) branch: Option<&'a str>,
    pub(super) candidate: &'a Checkout,
    /// The commit that is tested.
    pub(super) commit: &'a str,
}

impl Rules<'_> {
    pub(super) async fn open(&self, folder: &Path) -> Result<Base, RunError> {
        let branch = self.branch.ok_or_else(|| {
            refusal(
                "The event names no default branch.",
                "Set the input branch.",
            )
        })?;
        let base = Base::open(folder, "HEAD")?;
        let is_into_branch = self.is_into(branch).await?;
        // actions/checkout leaves this reference where the branch stood when it was fetched.
        let fetched_tip = base
            .checkout
            .resolve(&format!("refs/remotes/origin/{branch}"))
            .ok();
        let known_tips = [
            fetched_tip,
            self.trigger.base_commit.clone().filter(|_| is_into_branch),
        ];
        if !known_tips.contains(&Some(base.commit.clone())) {
            return Err(refusal(
                format!(
                    "The base's checkout is at {}, which is not the tip of {}.",
                    base.commit,
                    quoted(branch)
                ),
                "Give actions/checkout that branch as its ref.",
            ));
        }
        if !self.contains(&base.commit).await? {
            return Err(refusal(
                format!("The commit does not contain the tip of {}.", quoted(branch)),
                "Update the branch: merge the protected branch into it, or rebase.",
            ));
        }
        Ok(base)
    }

    /// Refuses a pull request into any other branch. A push is no request to merge, so it may be to any.
    async fn is_into(&self, branch: &str) -> Result<bool, RunError> {
        let targets = match &self.trigger.target {
            Target::Pushed(to) => return Ok(to == branch),
            Target::Branch(target) => vec![target.clone()],
            Target::PullRequestFrom(head) => {
                let path = format!(
                    "{}/pulls?state=open&head={}",
                    self.client.repository,
                    url_encoded(head)
                );
                let pulls = self.client.list(&path, None).await.map_err(|error| {
                    refusal(
                        format!("The pull request could not be looked up: {error}."),
                        "Give the job pull-requests: read.",
                    )
                })?;
                let ours = pulls
                    .iter()
                    .filter(|pull| pull["head"]["sha"] == *self.trigger.commit);
                ours.filter_map(|pull| pull["base"]["ref"].as_str().map(str::to_owned))
                    .collect()
            }
        };
        if targets.iter().any(|target| target == branch) {
            return Ok(true);
        }
        Err(refusal(
            format!(
                "This commit is not in a pull request into {}, the only branch that can be its base.",
                quoted(branch)
            ),
            "Point the pull request at that branch, and run the check again.",
        ))
    }

    /// Asks GitHub only where the checkout is too shallow to tell.
    async fn contains(&self, tip: &str) -> Result<bool, RunError> {
        if let Some(answer) = self.candidate.contains(self.commit, tip)? {
            return Ok(answer);
        }
        let path = format!(
            "{}/compare/{tip}...{}?per_page=1",
            self.client.repository, self.commit
        );
        let comparison = self.client.get(&path).await.map_err(|error| {
            refusal(
                format!(
                    "The checkout is too shallow to show that it contains the base, and GitHub did not say: {error}."
                ),
                "Update the branch if it is behind. Give the job contents: read, or check out with fetch-depth: 0.",
            )
        })?;
        Ok(matches!(
            comparison["status"].as_str(),
            Some("ahead" | "identical")
        ))
    }
}

fn refusal(cause: impl Into<String>, advice: &str) -> RunError {
    RunError::new(Reason::BaseUnavailable, cause, advice)
}
