//! Gets a reference's commit from GitHub where no checkout has it: an approved commit is on its pull request's branch,
//! and after a squash on none.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use holdout_core::plan::{Origin, Plan};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::text::url_encoded;
use holdout_sandbox::snapshot::{Checkout, Tree};

use super::client::Client;

/// Each is a request, and a workflow's token has 1,000 an hour.
const MISSING_FILES: usize = 300;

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
            let tree = tree(client, id, checkouts).await.map_err(|why| {
                RunError::new(
                    Reason::ReferenceUnavailable,
                    format!("The reference's commit {id} is in neither checkout, and GitHub did not supply it: {why}."),
                    "Give the job contents: read. If the commit approved a change that has been merged, take it out \
                     with holdout plan approve --remove.",
                )
            })?;
            trees.insert(id.clone(), tree);
        }
    }
    Ok(trees)
}

/// Only the files that differ from the checkouts' are downloaded.
async fn tree(client: &Client, commit: &str, checkouts: &[&Checkout]) -> Result<Tree, String> {
    let get = async |path: String| {
        client
            .get(&format!("{}/git/{path}", client.repository))
            .await
            .map_err(|error| error.to_string())
    };
    let listing = get(format!("trees/{commit}?recursive=1")).await?;
    let items = listing["tree"]
        .as_array()
        .filter(|_| listing["truncated"] == false)
        .ok_or("its list of files is cut")?;
    let (mut tree, mut missing) = (Tree::default(), Vec::new());
    {
        let stores: Vec<_> = checkouts.iter().map(|checkout| checkout.blobs()).collect();
        for item in items.iter().filter(|item| item["type"] == "blob") {
            let [path, mode, id] =
                ["path", "mode", "sha"].map(|key| item[key].as_str().unwrap_or_default());
            match stores.iter().find_map(|store| store(id)) {
                Some(content) => tree
                    .add_listed(path, mode, content)
                    .map_err(|error| error.cause)?,
                None => missing.push([path, mode, id]),
            }
        }
    }
    if missing.len() > MISSING_FILES {
        return Err("it differs from the checkouts in more than the limit of 300 files".to_owned());
    }
    for [path, mode, id] in missing {
        let blob = get(format!("blobs/{}", url_encoded(id))).await?;
        let text = blob["content"]
            .as_str()
            .filter(|_| blob["encoding"] == "base64");
        let content = text.and_then(|text| BASE64_STANDARD.decode(text.replace('\n', "")).ok());
        tree.add_listed(path, mode, content.ok_or("a file is not in base64")?)
            .map_err(|error| error.cause)?;
    }
    Ok(tree)
}
