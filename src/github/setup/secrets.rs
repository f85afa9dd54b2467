//! Keeps the launcher's secrets. With the App, they are in an environment that only the default
//! branch can use. Otherwise they are the repository's own.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use crypto_box::PublicKey;
use crypto_box::aead::OsRng;
use holdout_protocol::error::RunError;
use holdout_protocol::text::{quoted, url_encoded};
use http::Method;
use serde_json::{Value, json};

use super::choices::could_not;
use crate::github::client::Client;
use crate::github::request_error::RequestError;

/// The variable in which the environment says whose key it holds. A secret cannot be read back, and
/// the workflow that names the App is merged only later.
const APP_VARIABLE: &str = "HOLDOUT_APP";

pub(super) struct Vault {
    /// The API's path of the environment, or of the repository's Actions.
    path: String,
    pub(super) lacks_environment: bool,
    pub(super) lacks_branch: bool,
    names: Vec<String>,
    /// The value of [`APP_VARIABLE`].
    pub(super) app_note: Option<String>,
}

impl Vault {
    /// Reads the environment of this name, or without one the repository's own secrets. It refuses an
    /// environment that is set up for something else.
    pub(super) async fn read(
        client: &Client,
        environment: Option<&String>,
        branch: &str,
    ) -> Result<Self, RunError> {
        let failed = could_not("read the secrets and their environment");
        let mut vault = Self {
            path: match environment {
                Some(name) => client.path(&format!("environments/{}", url_encoded(name))),
                None => client.path("actions"),
            },
            lacks_environment: false,
            lacks_branch: false,
            names: Vec::new(),
            app_note: None,
        };
        let Some(name) = environment else {
            vault.read_names(client).await.map_err(failed)?;
            return Ok(vault);
        };
        let Some(settings) =
            RequestError::unless_missing(client.get(&vault.path).await).map_err(&failed)?
        else {
            vault.lacks_environment = true;
            vault.lacks_branch = true;
            return Ok(vault);
        };
        if settings["deployment_branch_policy"]["custom_branch_policies"] != true {
            return Err(belongs_to_others(name));
        }
        vault.read_names(client).await.map_err(&failed)?;
        let path = format!("{}/deployment-branch-policies", vault.path);
        let allowed = client
            .list(&path, Some("branch_policies"))
            .await
            .map_err(&failed)?;
        vault.lacks_branch = allowed.is_empty();
        let allows_others = allowed
            .iter()
            .any(|it| it["name"] != branch || it["type"] == "tag");
        // Letting the branch in would hand it secrets that somebody has kept from every branch.
        if allows_others || (vault.lacks_branch && !vault.names.is_empty()) {
            return Err(belongs_to_others(name));
        }
        let variable = client
            .get(&format!("{}/variables/{APP_VARIABLE}", vault.path))
            .await;
        let variable = RequestError::unless_missing(variable).map_err(failed)?;
        vault.app_note = variable.and_then(|it| it["value"].as_str().map(str::to_owned));
        Ok(vault)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.iter().any(|it| it == name)
    }

    /// Makes the environment, as far as it is missing. It lets no branch in but `branch`.
    pub(super) async fn create_environment(
        &self,
        client: &Client,
        branch: &str,
    ) -> Result<(), RunError> {
        let failed = could_not("make the environment");
        if self.lacks_environment {
            let policy = json!({ "protected_branches": false, "custom_branch_policies": true });
            let body = json!({ "deployment_branch_policy": policy });
            client
                .send_with_retries(Method::PUT, &self.path, &body)
                .await
                .map_err(&failed)?;
        }
        let path = format!("{}/deployment-branch-policies", self.path);
        let body = json!({ "name": branch, "type": "branch" });
        client
            .send_once(Method::POST, &path, Some(&body))
            .await
            .map_err(failed)?;
        Ok(())
    }

    /// Encrypts a secret to GitHub's key, and stores it.
    pub(super) async fn store(
        &self,
        client: &Client,
        name: &str,
        value: &str,
    ) -> Result<(), RunError> {
        let failed = could_not("store a secret");
        let key = client
            .get(&format!("{}/secrets/public-key", self.path))
            .await
            .map_err(&failed)?;
        let Some(sealed) = sealed_to(&key, value) else {
            return Err(failed(RequestError::NoUsableReply(
                "GitHub gave no usable public key".to_owned(),
            )));
        };
        let body = json!({ "encrypted_value": sealed, "key_id": key["key_id"] });
        let path = format!("{}/secrets/{name}", self.path);
        client
            .send_with_retries(Method::PUT, &path, &body)
            .await
            .map_err(failed)?;
        Ok(())
    }

    pub(super) async fn note_app(&mut self, client: &Client, note: &str) -> Result<(), RunError> {
        let body = json!({ "name": APP_VARIABLE, "value": note });
        let path = format!("{}/variables", self.path);
        let sent = match self.app_note {
            Some(_) => {
                client
                    .send_with_retries(Method::PATCH, &format!("{path}/{APP_VARIABLE}"), &body)
                    .await
            }
            None => client.send_once(Method::POST, &path, Some(&body)).await,
        };
        sent.map_err(could_not("store a variable"))?;
        self.app_note = Some(note.to_owned());
        Ok(())
    }

    async fn read_names(&mut self, client: &Client) -> Result<(), RequestError> {
        let secrets = client
            .list(&format!("{}/secrets", self.path), Some("secrets"))
            .await?;
        self.names = secrets
            .iter()
            .filter_map(|it| it["name"].as_str().map(str::to_owned))
            .collect();
        Ok(())
    }
}

/// Makes a libsodium sealed box, which only GitHub can open.
fn sealed_to(key: &Value, text: &str) -> Option<String> {
    let key = PublicKey::from_slice(&BASE64_STANDARD.decode(key["key"].as_str()?).ok()?).ok()?;
    Some(BASE64_STANDARD.encode(key.seal(&mut OsRng, text.as_bytes()).ok()?))
}

fn belongs_to_others(name: &str) -> RunError {
    RunError::launcher(
        format!(
            "The environment {} exists, and is not limited to the default branch alone.",
            quoted(name)
        ),
        "Limit it in the repository's settings, or choose another name with --environment.",
    )
}
