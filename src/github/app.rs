//! Signs in as a GitHub App. A rule can name the App as a check's only source, and then no workflow
//! can imitate the check.
//!
//! octocrab's sign-in is not used. It cannot limit a token's permissions, and it takes only an
//! App's numeric ID, where GitHub also takes the client ID. Its own signers would also build a
//! second crypto library beside ring.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use holdout_protocol::error::RunError;
use http::{Method, StatusCode};
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};

use super::client::Client;

/// A JWT is dated this far back, in case this machine's clock runs ahead of GitHub's.
const JWT_BACKDATING_SECS: u64 = 60;
/// GitHub refuses a JWT that lasts more than ten minutes.
const JWT_LIFETIME_SECS: u64 = 600;

/// An App's credentials. This type has no `Debug`, because it holds a private key.
pub(super) struct App {
    id: String,
    key: RsaKeyPair,
}

/// A client with the token of the App's installation.
pub(super) struct SignedIn {
    pub(super) client: Client,
    /// The App's number. The workflow may have given its client ID instead.
    pub(super) app_id: u64,
}

impl App {
    /// Reads the App's ID and key, and gives `None` if the workflow sets neither. One without the
    /// other is an error, because the step must not quietly post with another token.
    pub(super) fn new(id: Option<&str>, pem: Option<&str>) -> Result<Option<Self>, RunError> {
        match (id, pem) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(RunError::launcher(
                "The input app-id is empty, but an App's key is given.",
                "Set both.",
            )),
            (Some(_), None) => Err(RunError::launcher(
                "The input app-private-key is empty.",
                "On pull_request, forks and Dependabot get no secrets, and a job gets an \
                 environment's only if it names that environment: see docs/github.md.",
            )),
            (Some(id), Some(pem)) => {
                let Some(key) = parse_key(pem) else {
                    return Err(RunError::launcher(
                        "The input app-private-key is not an RSA private key in PEM.",
                        "Give the whole of the .pem file that GitHub made for the App.",
                    ));
                };
                let id = id.to_owned();
                Ok(Some(Self { id, key }))
            }
        }
    }

    /// Gives a client whose token lasts an hour, and has only these permissions in only the
    /// client's repository. The error is a sentence for the log.
    pub(super) async fn sign_in(
        &self,
        client: &Client,
        permissions: &Value,
    ) -> Result<SignedIn, String> {
        let signing_in = self.as_installation(client, permissions).await;
        signing_in.map_err(|why| format!("The App could not sign in: {why}."))
    }

    /// Gives a client that speaks as the App itself, for ten minutes.
    pub(super) fn client(&self, client: &Client) -> Option<Client> {
        Some(client.with_token(&self.jwt()?))
    }

    async fn as_installation(
        &self,
        client: &Client,
        permissions: &Value,
    ) -> Result<SignedIn, String> {
        let as_app = self.client(client).ok_or("its key cannot sign")?;
        let installation = installation(&as_app).await?;
        let id = installation["id"].as_u64().unwrap_or(0);
        let path = format!("/app/installations/{id}/access_tokens");
        let body = json!({
            "repositories": [client.repository_name()],
            "permissions": permissions,
        });
        let granted = as_app
            .send_with_retries(Method::POST, &path, &body)
            .await
            .map_err(|error| match error.status() {
                Some(StatusCode::UNPROCESSABLE_ENTITY) => {
                    format!("{error}. The App needs the permissions {permissions}")
                }
                _ => error.to_string(),
            })?;
        let token = granted["token"].as_str().ok_or("GitHub gave no token")?;
        Ok(SignedIn {
            client: client.with_token(token),
            app_id: installation["app_id"]
                .as_u64()
                .or(self.id.parse().ok())
                .unwrap_or(0),
        })
    }

    /// Makes the JSON Web Token that proves to GitHub that a request comes from the App.
    fn jwt(&self) -> Option<String> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
        let issued = now - JWT_BACKDATING_SECS;
        let issuer = match self.id.parse::<u64>() {
            Ok(app_id) => json!(app_id),
            Err(_) => json!(self.id),
        };
        let header = json!({ "alg": "RS256", "typ": "JWT" });
        let claims = json!({ "iss": issuer, "iat": issued, "exp": issued + JWT_LIFETIME_SECS });
        let message = format!(
            "{}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(header.to_string()),
            BASE64_URL_SAFE_NO_PAD.encode(claims.to_string())
        );
        let signature = BASE64_URL_SAFE_NO_PAD.encode(self.sign(message.as_bytes())?);
        Some(format!("{message}.{signature}"))
    }

    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let mut signature = vec![0; self.key.public().modulus_len()];
        let random = SystemRandom::new();
        self.key
            .sign(&RSA_PKCS1_SHA256, &random, message, &mut signature)
            .ok()?;
        Some(signature)
    }
}

/// Finds the App's installation on the client's repository.
async fn installation(as_app: &Client) -> Result<Value, String> {
    match as_app.get(&as_app.path("installation")).await {
        Ok(installation) => Ok(installation),
        Err(error) => Err(match error.status() {
            Some(StatusCode::UNAUTHORIZED) => {
                format!("{error}. Check that app-id and the key belong together")
            }
            Some(StatusCode::NOT_FOUND) => format!("{error}. Install the App on this repository"),
            _ => error.to_string(),
        }),
    }
}

/// Reads a PEM key in PKCS #1, as GitHub makes it, or in PKCS #8. Line ends may have become spaces
/// or the two characters `\n`, which often happens when a key is pasted into a secret.
fn parse_key(pem: &str) -> Option<RsaKeyPair> {
    let between_markers = pem.split("-----").nth(2)?;
    let base64: String = between_markers
        .replace("\\n", "")
        .split_whitespace()
        .collect();
    let der = BASE64_STANDARD.decode(base64).ok()?;
    RsaKeyPair::from_der(&der)
        .or_else(|_| RsaKeyPair::from_pkcs8(&der))
        .ok()
}
