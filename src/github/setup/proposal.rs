//! Opens the pull request with holdout's files, and waits for its merge.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, url_encoded};
use http::Method;
use serde_json::{Value, json};

use super::choices::{Person, could_not, wait_for};
use super::files::File;
use crate::github::client::Client;
use crate::github::request_error::RequestError;

const TITLE: &str = "Check pull requests with holdout";
const DESCRIPTION: &str = "`holdout setup` opened this pull request. Once it is merged, each pull request is checked \
                           under the plan that the launcher pins.\n\nThe launcher and its plan are read from the \
                           default branch, so the check cannot pass on this pull request itself.";

/// Gives the pull request that adds these files to `base`, and opens it unless it is open already.
pub(super) async fn open(
    client: &Client,
    owner: &str,
    base: &str,
    files: &[File],
) -> Result<Value, RequestError> {
    // The name follows from the files, so a branch that exists never has to be changed.
    let parts = files
        .iter()
        .flat_map(|file| [file.path.as_bytes(), &file.bytes]);
    let digest = Digest::of_parts(parts.map(|part| Digest::of(part).0));
    let branch = format!("holdout-setup-{}", &digest.to_string()[..12]);

    let existing = client
        .get(&client.path(&format!("git/ref/heads/{branch}")))
        .await;
    if RequestError::unless_missing(existing)?.is_some() {
        check_unchanged(client, base, &branch, files).await?;
    } else {
        let commit = commit(client, base, files).await?;
        create(
            client,
            "git/refs",
            json!({ "ref": format!("refs/heads/{branch}"), "sha": commit["sha"] }),
        )
        .await?;
    }
    let query = format!(
        "pulls?state=open&head={}",
        url_encoded(&format!("{owner}:{branch}"))
    );
    if let Some(pull) = client.list(&client.path(&query), None).await?.pop() {
        return Ok(pull);
    }
    create(
        client,
        "pulls",
        json!({ "title": TITLE, "body": DESCRIPTION, "head": branch, "base": base }),
    )
    .await
}

pub(super) async fn wait_for_merge(
    client: &Client,
    number: u64,
    person: &dyn Person,
) -> Result<(), RunError> {
    let is_merged = async || {
        let pull = client.get(&client.path(&format!("pulls/{number}"))).await;
        let pull = pull.map_err(could_not("read the pull request"))?;
        if pull["merged"] != true && pull["state"] == "closed" {
            return Err(RunError::launcher(
                "The pull request was closed without a merge, so no rule was made.",
                "Reopen it, or run the command again for a new one.",
            ));
        }
        Ok(pull["merged"] == true)
    };
    wait_for("the merge", person, is_merged).await
}

/// Refuses a branch of an earlier run on which somebody has changed or added a file since.
async fn check_unchanged(
    client: &Client,
    base: &str,
    branch: &str,
    files: &[File],
) -> Result<(), RequestError> {
    let refusal = |path: &str| {
        RequestError::NoUsableReply(format!(
            "somebody has changed {} on the branch {branch}, so delete that branch",
            quoted(path)
        ))
    };
    let query = format!("compare/{}...{branch}", url_encoded(base));
    let comparison = client.get(&client.path(&query)).await?;
    for changed in comparison["files"].as_array().into_iter().flatten() {
        let path = changed["filename"].as_str().unwrap_or_default();
        if files.iter().all(|file| file.path != path) {
            return Err(refusal(path));
        }
    }
    for file in files {
        let bytes = RequestError::unless_missing(client.file(&file.path, Some(branch)).await)?;
        if bytes.as_ref() != Some(&file.bytes) {
            return Err(refusal(&file.path));
        }
    }
    Ok(())
}

/// Makes a commit on top of `base` that no branch has yet.
async fn commit(client: &Client, base: &str, files: &[File]) -> Result<Value, RequestError> {
    let branch = client
        .get(&client.path(&format!("branches/{}", url_encoded(base))))
        .await?;
    let mut entries = Vec::new();
    for file in files {
        let content =
            json!({ "content": BASE64_STANDARD.encode(&file.bytes), "encoding": "base64" });
        let blob = create(client, "git/blobs", content).await?;
        entries.push(
            json!({ "path": file.path, "mode": "100644", "type": "blob", "sha": blob["sha"] }),
        );
    }
    let parent = &branch["commit"];
    // Without the parent's tree, the commit would remove every other file.
    let Some(base_tree) = parent["commit"]["tree"]["sha"].as_str() else {
        return Err(RequestError::NoUsableReply(
            "GitHub named no tree for the branch".to_owned(),
        ));
    };
    let tree = create(
        client,
        "git/trees",
        json!({ "base_tree": base_tree, "tree": entries }),
    )
    .await?;
    create(
        client,
        "git/commits",
        json!({ "message": TITLE, "tree": tree["sha"], "parents": [parent["sha"]] }),
    )
    .await
}

async fn create(client: &Client, kind: &str, body: Value) -> Result<Value, RequestError> {
    client
        .send_once(Method::POST, &client.path(kind), Some(&body))
        .await
}
