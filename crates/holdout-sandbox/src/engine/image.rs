//! Finds, loads and builds images. Nothing here pulls one.

use std::io::Write;

use bollard::errors::Error;
use bollard::models::ImageInspect;
use bollard::query_parameters::{BuildImageOptions, ImportImageOptions};
use futures_util::{StreamExt, TryStreamExt};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{ForeignText, quoted};

use super::bridge;
use super::connection::{Engine, status};
use super::errors::failure;

/// An image in the engine. Containers are made from its ID, so a moved tag changes nothing.
#[derive(Clone)]
pub struct Image {
    pub id: String,
    pub env: Vec<String>,
}

impl Image {
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env
            .iter()
            .find_map(|variable| variable.strip_prefix(name)?.strip_prefix('='))
    }
}

impl Engine {
    /// By repository digest or, failing that, by image ID.
    pub async fn find_image(&self, wanted: &ImageRef) -> Result<Option<Image>, RunError> {
        let digest = format!("sha256:{}", wanted.digest);
        let has_digest = |image: &ImageInspect| {
            image
                .repo_digests
                .iter()
                .flatten()
                .any(|name| name.ends_with(&digest))
        };
        let image = match self.inspect(&wanted.to_string()).await?.filter(has_digest) {
            Some(image) => Some(image),
            None => self
                .inspect(&digest)
                .await?
                .filter(|image| image.id.as_ref() == Some(&digest)),
        };
        let Some(ImageInspect {
            id: Some(id),
            config,
            ..
        }) = image
        else {
            return Ok(None);
        };
        let config = config.unwrap_or_default();
        if config.volumes.is_some_and(|volumes| !volumes.is_empty()) {
            return Err(RunError::new(
                Reason::BackendUnavailable,
                format!(
                    "The image {} declares volumes, which would be writable and of any size.",
                    quoted(&wanted.name)
                ),
                "Use an image with no VOLUME.",
            ));
        }
        Ok(Some(Image {
            id,
            env: config.env.unwrap_or_default(),
        }))
    }

    /// The pinned reference of the image that has this `NAME:TAG`.
    pub async fn find_tag(&self, name: &str, tag: Digest) -> Result<Option<ImageRef>, RunError> {
        let id = self
            .inspect(&tagged(name, tag))
            .await?
            .and_then(|image| image.id);
        Ok(id.and_then(|id| ImageRef::parse(&format!("{name}@{id}"))))
    }

    /// Takes an archive in the format of `docker save`.
    pub async fn load_image(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), RunError> + Send + 'static,
    ) -> Result<(), RunError> {
        bridge::upload(write, async |body| {
            let options = ImportImageOptions {
                quiet: true,
                ..Default::default()
            };
            let progress = self
                .patient()
                .import_image(options, bollard::body_stream(body), None);
            progress
                .try_for_each(async |_| Ok(()))
                .await
                .map_err(|error| failure("load the image", &error))
        })
        .await
    }

    /// Builds the tar archive that `write` gives. The inner error is the log of a build that failed.
    pub async fn build_image(
        &self,
        name: &str,
        tag: Digest,
        dockerfile: &str,
        write: impl FnOnce(&mut dyn Write) -> Result<(), RunError> + Send + 'static,
    ) -> Result<Result<(), ForeignText>, RunError> {
        let options = BuildImageOptions {
            dockerfile: dockerfile.to_owned(),
            t: Some(tagged(name, tag)),
            rm: true,
            forcerm: true,
            ..Default::default()
        };
        bridge::upload(write, async |body| {
            let docker = self.patient();
            let mut progress =
                std::pin::pin!(docker.build_image(options, None, Some(bollard::body_stream(body))));
            let mut log = ForeignText::default();
            while let Some(item) = progress.next().await {
                match item {
                    Ok(info) => log.push_keeping_end(info.stream.unwrap_or_default().as_bytes()),
                    Err(
                        error @ (Error::DockerStreamError { .. }
                        | Error::DockerResponseServerError { .. }),
                    ) => {
                        log.push_keeping_end(message(&error).as_bytes());
                        return Ok(Err(log));
                    }
                    Err(error) => return Err(failure("build the image", &error)),
                }
            }
            Ok(Ok(()))
        })
        .await
    }

    pub(super) async fn inspect(&self, name: &str) -> Result<Option<ImageInspect>, RunError> {
        // The name becomes part of a URL.
        if name.contains("..")
            || !name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte))
        {
            return Ok(None);
        }
        match self.request(self.docker.inspect_image(name)).await {
            Ok(image) => Ok(Some(image)),
            Err(error)
                if matches!(status(&error), Some(400 | 404))
                    || message(&error).contains("invalid reference") =>
            {
                Ok(None)
            }
            Err(error) => Err(failure("inspect an image", &error)),
        }
    }
}

pub fn tagged(name: &str, tag: Digest) -> String {
    format!("{name}:{}", hex::encode(&tag.0[..16]))
}

pub(super) fn message(error: &Error) -> String {
    match error {
        Error::DockerStreamError { error: message }
        | Error::DockerResponseServerError { message, .. } => message.clone(),
        _ => with_sources(error),
    }
}
