//! Signs in as a GitHub App. A rule can name the App as a check's only source, which no workflow can then imitate.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use holdout_protocol::error::RunError;
use http::Method;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use serde_json::{Value, json};

use super::client::Client;

/// It has no `Debug`.
pub(super) struct App {
    id: String,
    key: RsaKeyPair,
}

impl App {
    /// `None` where the workflow names no App. With only one of the two, it must not fall back on another token.
    pub(super) fn new(id: Option<&str>, pem: Option<&str>) -> Result<Option<Self>, RunError> {
        match (id, pem) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err(RunError::launcher(
                "The input app-id is empty, but an App's key is given.",
                "Set both.",
            )),
            (Some(_), None) => Err(RunError::launcher(
                "The input app-private-key is empty.",
                "On pull_request, forks and Dependabot get no secrets, and a job gets an environment's only if it names \
                 that environment: see docs/github.md.",
            )),
            (Some(id), Some(pem)) => parse_key(pem)
                .map(|key| {
                    Some(Self {
                        id: id.to_owned(),
                        key,
                    })
                })
                .ok_or_else(|| {
                    RunError::launcher(
                        "The input app-private-key is not an RSA private key in PEM.",
                        "Give the whole of the .pem file that GitHub made for the App.",
                    )
                }),
        }
    }

    /// Gives a client whose token lasts an hour, and has only these permissions in only this repository.
    pub(super) async fn sign_in(
        &self,
        api: &Client,
        permissions: &Value,
    ) -> Result<Client, String> {
        let failed = |why: String| format!("The App could not sign in: {why}.");
        let as_app = api.with_token(
            &self
                .jwt()
                .ok_or_else(|| failed("its key cannot sign".to_owned()))?,
        );
        let installation = as_app
            .get(&format!("{}/installation", api.repository))
            .await
            .map_err(|error| match error.status {
                Some(401) => failed(format!(
                    "{error}. Check that app-id and the key belong together"
                )),
                Some(404) => failed(format!("{error}. Install the App on this repository")),
                _ => failed(error.to_string()),
            })?;
        let path = format!(
            "/app/installations/{}/access_tokens",
            installation["id"].as_u64().unwrap_or(0)
        );
        let body = json!({ "repositories": [api.repository.rsplit('/').next()], "permissions": permissions });
        let granted =
            as_app
                .repeat(Method::POST, &path, &body)
                .await
                .map_err(|error| match error.status {
                    Some(422) => failed(format!(
                        "{error}. The App needs the permissions {permissions}"
                    )),
                    _ => failed(error.to_string()),
                })?;
        granted["token"]
            .as_str()
            .map(|token| api.with_token(token))
            .ok_or_else(|| failed("GitHub gave no token".to_owned()))
    }

    /// Dated a minute back, for a clock that runs ahead. GitHub refuses one that lasts over ten minutes.
    fn jwt(&self) -> Option<String> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?.as_secs();
        let issuer = self
            .id
            .parse::<u64>()
            .map_or_else(|_| json!(self.id), Value::from);
        let parts = [
            json!({ "alg": "RS256", "typ": "JWT" }),
            json!({ "iss": issuer, "iat": now - 60, "exp": now + 540 }),
        ];
        let signed = parts
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(
                &RSA_PKCS1_SHA256,
                &SystemRandom::new(),
                signed.as_bytes(),
                &mut signature,
            )
            .ok()?;
        Some(format!(
            "{signed}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signature)
        ))
    }
}

/// PKCS #1, as GitHub makes it, or PKCS #8. Pasting into a secret often turns line ends into spaces or `\n`.
fn parse_key(pem: &str) -> Option<RsaKeyPair> {
    let body: String = pem
        .split("-----")
        .nth(2)?
        .replace("\\n", "")
        .split_whitespace()
        .collect();
    let der = BASE64_STANDARD.decode(body).ok()?;
    RsaKeyPair::from_der(&der)
        .or_else(|_| RsaKeyPair::from_pkcs8(&der))
        .ok()
}
