//! Pulls an image, when the user has asked for that.

use std::path::PathBuf;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use bollard::auth::DockerCredentials;
use bollard::query_parameters::CreateImageOptions;
use futures_util::StreamExt;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::quoted;

use super::connection::Engine;
use super::image::message;

/// How long a pull may go without any progress.
const SILENCE: Duration = Duration::from_secs(300);

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl Engine {
    /// Takes `NAME`, `NAME:TAG` or `NAME@sha256:HEX`, and gives the pinned reference.
    pub async fn pull(&self, reference: &str, login: Option<&Login>) -> Result<ImageRef, RunError> {
        let (name, version) = split(reference);
        let failed = |why: &str| {
            RunError::new(
                Reason::BackendUnavailable,
                format!(
                    "The image {} could not be pulled: {}.",
                    quoted(reference),
                    why.trim_end_matches('.')
                ),
                "Check the name. A private registry needs a user name and a password; credential helpers are not run.",
            )
        };
        let credentials = login.map(|login| DockerCredentials {
            username: Some(login.username.clone()),
            password: Some(login.password.clone()),
            serveraddress: Some(registry(name).to_owned()),
            ..DockerCredentials::default()
        });
        let options = CreateImageOptions {
            from_image: Some(name.to_owned()),
            tag: Some(version.to_owned()),
            ..Default::default()
        };
        let mut progress =
            std::pin::pin!(self.docker.create_image(Some(options), None, credentials));
        let mut pinned = None;
        while let Some(item) = tokio::time::timeout(SILENCE, progress.next())
            .await
            .map_err(|_| failed("it stalled"))?
        {
            let status = item
                .map_err(|error| failed(&message(&error)))?
                .status
                .unwrap_or_default();
            if let Some(digest) = status.strip_prefix("Digest: ") {
                pinned = ImageRef::parse(&format!("{name}@{digest}"));
            }
        }
        ImageRef::parse(reference)
            .or(pinned)
            .ok_or_else(|| failed("the registry gave no SHA-256 digest"))
    }
}

impl Login {
    /// What `docker login` stored in Docker's configuration file for this image's registry.
    pub fn stored(reference: &str) -> Option<Self> {
        let folder = std::env::var_os("DOCKER_CONFIG").map(PathBuf::from);
        let folder = folder.or_else(|| Some(std::env::home_dir()?.join(".docker")))?;
        let config: serde_json::Value =
            serde_json::from_slice(&std::fs::read(folder.join("config.json")).ok()?).ok()?;
        let wanted = registry(reference);
        let is_wanted = |server: &str| {
            server
                .rsplit("://")
                .next()
                .and_then(|rest| rest.split('/').next())
                == Some(wanted)
        };
        let (_, entry) = config["auths"]
            .as_object()?
            .iter()
            .find(|(server, _)| is_wanted(server))?;
        let pair = String::from_utf8(BASE64_STANDARD.decode(entry["auth"].as_str()?).ok()?).ok()?;
        pair.split_once(':').map(|(username, password)| Self {
            username: username.to_owned(),
            password: password.to_owned(),
        })
    }
}

/// The name, and the digest or tag. With neither, the engine would pull every tag.
fn split(reference: &str) -> (&str, &str) {
    let (named, digest) = reference
        .split_once('@')
        .map_or((reference, None), |(named, digest)| (named, Some(digest)));
    let (name, tag) = named
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .unwrap_or((named, ""));
    (
        name,
        digest
            .into_iter()
            .chain([tag])
            .find(|version| !version.is_empty())
            .unwrap_or("latest"),
    )
}

fn registry(name: &str) -> &str {
    match name.split_once('/') {
        Some((host, _))
            if host != "docker.io" && (host.contains(['.', ':']) || host == "localhost") =>
        {
            host
        }
        _ => "index.docker.io",
    }
}
