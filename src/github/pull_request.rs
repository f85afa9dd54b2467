//! Finds the pull requests that a commit is tested for, and reads who has pushed what to them.

use std::collections::HashSet;

use holdout_protocol::text::url_encoded;
use http::StatusCode;
use serde_json::Value;

use super::client::Client;
use super::event::{Target, Trigger};
use super::request_error::RequestError;

/// A pull request, as GitHub describes it.
pub(super) struct PullRequest {
    pub(super) number: u64,
    pub(super) description: Value,
}

/// One push to a pull request's branch.
pub(super) struct Push {
    pub(super) pusher: Option<String>,
    /// The branch's head before the push, and after it.
    pub(super) commits: [String; 2],
    /// In RFC 3339 and UTC, so that the texts sort by time.
    pub(super) time: String,
}

impl PullRequest {
    /// Lists the open pull requests into `branch` whose changes are in the event's commit. A merge
    /// queue's commit also has those that are ahead in the queue, and a push has none.
    pub(super) async fn all_in(
        client: &Client,
        trigger: &Trigger,
        branch: &str,
    ) -> Result<Vec<Self>, RequestError> {
        let numbers = match (&trigger.queue_branch, &trigger.target) {
            (Some(entry), _) => numbers_in_queue(client, trigger, entry).await?,
            (None, Target::PullRequestFrom(head)) => {
                let path = client.path(&format!("pulls?state=open&head={}", url_encoded(head)));
                let mut pulls = client.list(&path, None).await?;
                pulls.retain(|pull| pull["head"]["sha"] == trigger.commit);
                pulls
                    .iter()
                    .filter_map(|pull| pull["number"].as_u64())
                    .collect()
            }
            (None, _) => Vec::from_iter(trigger.pull_number),
        };
        let mut pulls = Vec::new();
        for number in numbers {
            let pull = Self::read(client, number).await?;
            if pull.description["base"]["ref"] == branch {
                pulls.push(pull);
            }
        }
        Ok(pulls)
    }

    pub(super) async fn read(client: &Client, number: u64) -> Result<Self, RequestError> {
        let description = client.get(&client.path(&format!("pulls/{number}"))).await?;
        Ok(Self {
            number,
            description,
        })
    }

    /// Gives the text at a JSON Pointer, or an empty one.
    pub(super) fn text(&self, pointer: &str) -> &str {
        let value = self.description.pointer(pointer);
        value.and_then(Value::as_str).unwrap_or_default()
    }

    pub(super) async fn commits(&self, client: &Client) -> Result<Vec<Value>, RequestError> {
        let path = client.path(&format!("pulls/{}/commits", self.number));
        client.list(&path, None).await
    }

    /// Lists the paths that the pull request adds, changes or removes.
    pub(super) async fn changed_paths(
        &self,
        client: &Client,
    ) -> Result<HashSet<String>, RequestError> {
        let path = client.path(&format!("pulls/{}/files", self.number));
        let files = client.list(&path, None).await?;
        let names = files
            .iter()
            .flat_map(|file| [&file["filename"], &file["previous_filename"]]);
        Ok(names.filter_map(Value::as_str).map(str::to_owned).collect())
    }

    /// Lists the pushes to the branch, forced ones included. Gives `None` where GitHub does not
    /// show them, as for a private fork.
    pub(super) async fn pushes(&self, client: &Client) -> Result<Option<Vec<Push>>, RequestError> {
        let Ok(home) = client.for_repository(self.text("/head/repo/full_name")) else {
            return Ok(None);
        };
        let reference = url_encoded(&format!("refs/heads/{}", self.text("/head/ref")));
        let path = home.path(&format!("activity?ref={reference}"));
        let activities = match home.list(&path, None).await {
            Ok(activities) => activities,
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => return Ok(None),
            Err(error) => return Err(error),
        };
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let mut pushes = Vec::new();
        // The newest comes first. What precedes the branch's creation is of an older branch.
        for activity in &activities {
            pushes.push(Push {
                pusher: text(&activity["actor"]["login"]),
                commits: ["before", "after"].map(|key| text(&activity[key]).unwrap_or_default()),
                time: text(&activity["timestamp"]).unwrap_or_default(),
            });
            let is_before_opening = activity["timestamp"].as_str() < Some(self.text("/created_at"));
            if activity["activity_type"] == "branch_creation" && is_before_opening {
                break;
            }
        }
        Ok(Some(pushes))
    }
}

/// Gives the number of a queue's entry, and those of the entries whose commits it contains.
async fn numbers_in_queue(
    client: &Client,
    trigger: &Trigger,
    entry: &str,
) -> Result<Vec<u64>, RequestError> {
    let mut numbers = Vec::from_iter(number_of_entry(entry));
    let (queue, _) = entry.rsplit_once('/').unwrap_or_default();
    let queue: Vec<_> = queue.split('/').map(url_encoded).collect();
    let path = client.path(&format!("git/matching-refs/heads/{}/", queue.join("/")));
    for other in client.list(&path, None).await? {
        let number = other["ref"].as_str().and_then(number_of_entry);
        let (Some(number), Some(commit)) = (number, other["object"]["sha"].as_str()) else {
            continue;
        };
        if numbers.contains(&number) {
            continue;
        }
        let query = format!(
            "compare/{}...{}?per_page=1",
            url_encoded(commit),
            trigger.commit
        );
        if client.get(&client.path(&query)).await?["status"] == "ahead" {
            numbers.push(number);
        }
    }
    Ok(numbers)
}

/// Reads N from the name of a queue's branch, which ends in `/pr-N-COMMIT`.
fn number_of_entry(branch: &str) -> Option<u64> {
    let (_, entry) = branch.rsplit_once('/')?;
    entry.strip_prefix("pr-")?.split('-').next()?.parse().ok()
}
