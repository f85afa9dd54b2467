//! Has the engine pull an image from a registry, when the user has asked for that.

use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bollard::auth::DockerCredentials;
use bollard::query_parameters::CreateImageOptions;
use futures_util::StreamExt;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::quoted;
use tokio::time::timeout;

use super::connection::{Engine, status};
use super::image::message;

/// How long a pull may go without any progress.
const STALL_TIMEOUT: Duration = Duration::from_secs(300);

/// A user name and a password for a registry. The type has no `Debug`, so that the password cannot
/// reach a log.
#[derive(Clone)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl Engine {
    /// Pulls `NAME`, `NAME:TAG` or `NAME@sha256:HEX`, and gives the pinned reference.
    pub async fn pull(&self, reference: &str, login: Option<&Login>) -> Result<ImageRef, RunError> {
        let (name, version) = name_and_version(reference);
        let credentials = login.map(|login| login.credentials_for(name));
        let options = CreateImageOptions {
            from_image: Some(name.to_owned()),
            tag: Some(version.to_owned()),
            ..Default::default()
        };

        let mut progress = pin!(self.docker.create_image(Some(options), None, credentials));
        let mut pulled = None;
        loop {
            let step = match timeout(STALL_TIMEOUT, progress.next()).await {
                Ok(Some(Ok(step))) => step,
                Ok(None) => break,
                Ok(Some(Err(error))) => return Err(pull_failed(reference, &message(&error))),
                Err(_) => return Err(pull_failed(reference, "it stalled")),
            };
            let status = step.status.unwrap_or_default();
            if let Some(digest) = status.strip_prefix("Digest: ") {
                pulled = ImageRef::parse(&format!("{name}@{digest}"));
            }
        }
        // A reference that was pinned already stays as it was given.
        ImageRef::parse(reference)
            .or(pulled)
            .ok_or_else(|| pull_failed(reference, "the registry gave no SHA-256 digest"))
    }

    /// Asks the image's registry whether it serves the image, without pulling it. The error is for
    /// a registry that gives no answer.
    pub async fn can_pull(&self, image: &ImageRef, login: Option<&Login>) -> Result<bool, String> {
        let credentials = login.map(|login| login.credentials_for(&image.name));
        let reference = image.to_string();
        let request = self.docker.inspect_registry_image(&reference, credentials);
        match self.request(request).await {
            Ok(_) => Ok(true),
            Err(error) if matches!(status(&error), Some(401 | 403 | 404)) => Ok(false),
            Err(error) => Err(message(&error)),
        }
    }
}

impl Login {
    fn credentials_for(&self, name: &str) -> DockerCredentials {
        DockerCredentials {
            username: Some(self.username.clone()),
            password: Some(self.password.clone()),
            serveraddress: Some(registry_of(name).to_owned()),
            ..DockerCredentials::default()
        }
    }

    /// Reads what `docker login` stored in Docker's configuration file for this image's registry.
    pub fn stored(reference: &str) -> Option<Self> {
        let config = docker_config()?;
        let registry = registry_of(reference);
        let (_, entry) = config["auths"]
            .as_object()?
            .iter()
            .find(|(server, _)| host_of(server) == Some(registry))?;

        let decoded = BASE64_STANDARD.decode(entry["auth"].as_str()?).ok()?;
        let decoded = String::from_utf8(decoded).ok()?;
        let (username, password) = decoded.split_once(':')?;
        Some(Self {
            username: username.to_owned(),
            password: password.to_owned(),
        })
    }
}

fn docker_config() -> Option<serde_json::Value> {
    let folder = match std::env::var_os("DOCKER_CONFIG") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir()?.join(".docker"),
    };
    let text = std::fs::read(folder.join("config.json")).ok()?;
    serde_json::from_slice(&text).ok()
}

/// Gives the host of a server that Docker's configuration names, with or without a scheme and a
/// path.
fn host_of(server: &str) -> Option<&str> {
    let without_scheme = server.rsplit("://").next()?;
    without_scheme.split('/').next()
}

/// Splits a reference into its name and its digest or tag. One that has neither gets `latest`,
/// because the engine would otherwise pull every tag.
fn name_and_version(reference: &str) -> (&str, &str) {
    let (name_and_tag, digest) = reference.split_once('@').unwrap_or((reference, ""));
    let (name, tag) = match name_and_tag.rsplit_once(':') {
        // A colon before a slash starts the registry's port, and not a tag.
        Some((name, tag)) if !tag.contains('/') => (name, tag),
        _ => (name_and_tag, ""),
    };
    if !digest.is_empty() {
        (name, digest)
    } else if !tag.is_empty() {
        (name, tag)
    } else {
        (name, "latest")
    }
}

/// Gives the registry that an image's name starts with, or Docker's default.
fn registry_of(name: &str) -> &str {
    if let Some((first_part, _)) = name.split_once('/') {
        let is_host = first_part.contains(['.', ':']) || first_part == "localhost";
        if is_host && first_part != "docker.io" {
            return first_part;
        }
    }
    "index.docker.io"
}

fn pull_failed(reference: &str, why: &str) -> RunError {
    RunError::new(
        Reason::BackendUnavailable,
        format!(
            "The image {} could not be pulled: {}.",
            quoted(reference),
            why.trim_end_matches('.')
        ),
        "Check the name. A private registry needs a user name and a password; credential helpers \
         are not run.",
    )
}
