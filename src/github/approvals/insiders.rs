//! Lists the people who had a hand in a pull request, and so may not approve it.

use std::collections::HashMap;

use serde_json::Value;

use crate::github::client::Client;
use crate::github::pull_request::PullRequest;
use crate::github::request_error::RequestError;

/// Nobody asks these bots for a pull request, so its assignees are only its reviewers.
const UPDATE_BOTS: [&str; 2] = ["dependabot[bot]", "renovate[bot]"];

/// What each person did, in words that follow their name. The logins are in lower case.
#[derive(Default)]
pub(super) struct Insiders(HashMap<String, &'static str>);

impl Insiders {
    pub(super) async fn of(client: &Client, pull: &PullRequest) -> Result<Self, RequestError> {
        let mut insiders = Self::default();
        insiders.add(&pull.description["user"], "opened this pull request");
        for push in pull.pushes(client).await?.unwrap_or_default() {
            insiders.add_login(push.pusher.as_deref(), "pushed to this pull request");
        }
        // GitHub may not show the pushes, and then the commits are the best evidence of them.
        for commit in pull.commits(client).await? {
            insiders.add(&commit["author"], "wrote a commit of this pull request");
            insiders.add(&commit["committer"], "made a commit of this pull request");
        }

        let is_by_agent =
            pull.text("/user/type") == "Bot" && !UPDATE_BOTS.contains(&pull.text("/user/login"));
        let asked = "asked an agent for this pull request, or was assigned to it";
        let path = client.path(&format!("issues/{}/timeline", pull.number));
        for event in client.list(&path, None).await? {
            match event["event"].as_str().unwrap_or_default() {
                "head_ref_force_pushed" => {
                    insiders.add(&event["actor"], "pushed to this pull request")
                }
                "assigned" if is_by_agent => insiders.add(&event["assignee"], asked),
                "copilot_work_started" if is_by_agent => insiders.add(&event["actor"], asked),
                _ => {}
            }
        }
        if is_by_agent {
            for assignee in pull.description["assignees"]
                .as_array()
                .into_iter()
                .flatten()
            {
                insiders.add(assignee, asked);
            }
        }
        Ok(insiders)
    }

    pub(super) fn part_of(&self, login: &str) -> Option<&'static str> {
        self.0.get(&login.to_lowercase()).copied()
    }

    fn add(&mut self, user: &Value, part: &'static str) {
        self.add_login(user["login"].as_str(), part);
    }

    fn add_login(&mut self, login: Option<&str>, part: &'static str) {
        if let Some(login) = login {
            self.0.entry(login.to_lowercase()).or_insert(part);
        }
    }
}
