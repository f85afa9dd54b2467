//! Downloads a reference's commit from GitHub when no checkout has it. That is usual for an
//! approved commit, which is only on its pull request's branch, and after a squash is on no branch.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_core::plan::{Origin, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::url_encoded;
use holdout_sandbox::snapshot::{Checkout, Tree};
use serde_json::Value;

use super::client::Client;

/// The most files to download for one commit. Each takes a request, and a workflow's token is
/// allowed 1,000 requests an hour.
const MAX_DOWNLOADS: usize = 300;

/// A file in GitHub's listing of a commit.
struct ListedFile<'a> {
    path: &'a str,
    mode: &'a str,
    blob_id: &'a str,
}

/// Gives the tree of each commit that the plan names and no checkout has, by the commit's ID.
pub(super) async fn fetch(
    client: &Client,
    plan: &Plan,
    checkouts: &[&Checkout],
) -> Result<BTreeMap<String, Tree>, RunError> {
    let mut trees = BTreeMap::new();
    for origin in plan.origins() {
        if let Origin::Commit(id) = origin
            && !checkouts.iter().any(|checkout| checkout.has_commit(id))
        {
            let tree = fetch_tree(client, id, checkouts)
                .await
                .map_err(|why| unavailable(id, &why))?;
            trees.insert(id.clone(), tree);
        }
    }
    Ok(trees)
}

/// Builds a commit's tree, and downloads only the files whose content is in no checkout.
async fn fetch_tree(
    client: &Client,
    commit: &str,
    checkouts: &[&Checkout],
) -> Result<Tree, String> {
    let path = client.path(&format!("git/trees/{commit}?recursive=1"));
    let listing = client.get(&path).await.map_err(|error| error.to_string())?;
    let files = listed_files(&listing)?;

    let mut tree = Tree::default();
    let missing = add_from_checkouts(&mut tree, files, checkouts)?;
    if missing.len() > MAX_DOWNLOADS {
        return Err("it differs from the checkouts in more than the limit of 300 files".to_owned());
    }
    for file in missing {
        let content = download_blob(client, file.blob_id).await?;
        file.add_to(&mut tree, content)?;
    }
    Ok(tree)
}

fn listed_files(listing: &Value) -> Result<Vec<ListedFile<'_>>, String> {
    let entries = match listing["tree"].as_array() {
        Some(entries) if listing["truncated"] == false => entries,
        _ => return Err("its list of files is cut".to_owned()),
    };
    let files = entries
        .iter()
        .filter(|entry| entry["type"] == "blob")
        .map(|entry| ListedFile {
            path: entry["path"].as_str().unwrap_or_default(),
            mode: entry["mode"].as_str().unwrap_or_default(),
            blob_id: entry["sha"].as_str().unwrap_or_default(),
        });
    Ok(files.collect())
}

/// Adds to `tree` each file whose content a checkout has, and gives the other files back.
fn add_from_checkouts<'a>(
    tree: &mut Tree,
    files: Vec<ListedFile<'a>>,
    checkouts: &[&Checkout],
) -> Result<Vec<ListedFile<'a>>, String> {
    let blob_readers: Vec<_> = checkouts.iter().map(|checkout| checkout.blobs()).collect();
    let mut missing = Vec::new();
    for file in files {
        match blob_readers.iter().find_map(|read| read(file.blob_id)) {
            Some(content) => file.add_to(tree, content)?,
            None => missing.push(file),
        }
    }
    Ok(missing)
}

async fn download_blob(client: &Client, id: &str) -> Result<Vec<u8>, String> {
    let path = client.path(&format!("git/blobs/{}", url_encoded(id)));
    let blob = client.get(&path).await.map_err(|error| error.to_string())?;
    if blob["encoding"] == "base64"
        && let Some(text) = blob["content"].as_str()
        && let Ok(content) = BASE64_STANDARD.decode(text.replace('\n', ""))
    {
        return Ok(content);
    }
    Err("a file is not in base64".to_owned())
}

impl ListedFile<'_> {
    fn add_to(&self, tree: &mut Tree, content: Vec<u8>) -> Result<(), String> {
        tree.add_listed(self.path, self.mode, content)
            .map_err(|error| error.cause)
    }
}

fn unavailable(id: &str, why: &str) -> RunError {
    RunError::new(
        Reason::ReferenceUnavailable,
        format!(
            "The reference's commit {id} is in neither checkout, and GitHub did not supply it: \
             {why}."
        ),
        "Give the job contents: read. If the commit approved a change that has been merged, take \
         it out with holdout plan approve --remove.",
    )
}
