//! Finds, loads and builds images. Nothing here pulls one: that is left to `registry.rs`.

use std::io::Write;
use std::pin::pin;

use bollard::errors::Error;
use bollard::models::ImageInspect;
use bollard::query_parameters::{BuildImageOptions, ImportImageOptions};
use futures_util::StreamExt;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError, with_sources};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{ForeignText, quoted};

use super::bridge::{self, Body};
use super::connection::{Engine, status};
use super::errors::failure;

/// An image in the engine. Containers are made from its ID, so a moved tag changes nothing.
#[derive(Clone)]
pub struct Image {
    pub id: String,
    /// The variables that the image sets, each as `NAME=VALUE`.
    pub env: Vec<String>,
    /// The image's entry point and its arguments. Only a side container runs them.
    pub command: Vec<String>,
    /// The folder in which that command runs.
    pub folder: String,
    /// The folders that the image declares as volumes. Only a side container's image may have any.
    pub volumes: Vec<String>,
}

impl Image {
    /// Gives the value of a variable that the image sets.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env
            .iter()
            .find_map(|variable| variable.strip_prefix(name)?.strip_prefix('='))
    }
}

impl Engine {
    /// Looks for a pinned image among those that the engine has. Refuses one that declares volumes.
    pub async fn find_image(&self, wanted: &ImageRef) -> Result<Option<Image>, RunError> {
        let image = self.find_side_image(wanted).await?;
        if image.as_ref().is_some_and(|it| !it.volumes.is_empty()) {
            return Err(RunError::new(
                Reason::BackendUnavailable,
                format!(
                    "The image {} declares volumes, which would be writable and of any size.",
                    quoted(&wanted.name)
                ),
                "Use an image with no VOLUME.",
            ));
        }
        Ok(image)
    }

    /// Does the same for a side container, whose lock-down covers each volume of its image.
    pub async fn find_side_image(&self, wanted: &ImageRef) -> Result<Option<Image>, RunError> {
        let Some(image) = self.inspect_pinned(wanted).await? else {
            return Ok(None);
        };
        let Some(id) = image.id else {
            return Ok(None);
        };
        let config = image.config.unwrap_or_default();
        let command = [config.entrypoint, config.cmd].map(Option::unwrap_or_default);
        let folder = config.working_dir.filter(|folder| !folder.is_empty());
        Ok(Some(Image {
            id,
            env: config.env.unwrap_or_default(),
            command: command.concat(),
            folder: folder.unwrap_or_else(|| "/".to_owned()),
            volumes: config.volumes.unwrap_or_default(),
        }))
    }

    /// Gives the pinned reference of the image that has this name and tag, if the engine has one.
    pub async fn find_tag(&self, name: &str, tag: Digest) -> Result<Option<ImageRef>, RunError> {
        let image = self.inspect(&tagged(name, tag)).await?;
        let Some(id) = image.and_then(|image| image.id) else {
            return Ok(None);
        };
        Ok(ImageRef::parse(&format!("{name}@{id}")))
    }

    /// Loads an image from the archive that `write` makes, in the format of `docker save`.
    pub async fn load_image(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), RunError> + Send + 'static,
    ) -> Result<(), RunError> {
        bridge::upload(write, |body| self.send_image(body)).await
    }

    /// Builds an image from the tar archive that `write` makes. The inner error is the log of a
    /// build that failed.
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
        bridge::upload(write, |body| self.send_build(options, body)).await
    }

    async fn send_image(&self, archive: Body) -> Result<(), RunError> {
        let options = ImportImageOptions {
            quiet: true,
            ..Default::default()
        };
        let docker = self.slow_request_client();
        let mut progress = pin!(docker.import_image(options, bollard::body_stream(archive), None));
        while let Some(step) = progress.next().await {
            step.map_err(|error| failure("load the image", &error))?;
        }
        Ok(())
    }

    async fn send_build(
        &self,
        options: BuildImageOptions,
        context: Body,
    ) -> Result<Result<(), ForeignText>, RunError> {
        let docker = self.slow_request_client();
        let context = bollard::body_stream(context);
        let mut progress = pin!(docker.build_image(options, None, Some(context)));
        let mut log = ForeignText::default();
        while let Some(step) = progress.next().await {
            match step {
                Ok(info) => log.push_keeping_end(info.stream.unwrap_or_default().as_bytes()),
                // The engine answered, so it is the build that failed and not the connection.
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
    }

    /// Finds the image that has the pinned digest as a repository digest or, failing that, as its
    /// ID.
    async fn inspect_pinned(&self, wanted: &ImageRef) -> Result<Option<ImageInspect>, RunError> {
        let digest = format!("sha256:{}", wanted.digest);
        if let Some(image) = self.inspect(&wanted.to_string()).await?
            && has_repository_digest(&image, &digest)
        {
            return Ok(Some(image));
        }
        let image = self.inspect(&digest).await?;
        Ok(image.filter(|image| image.id.as_ref() == Some(&digest)))
    }

    /// Gives the engine's description of an image, or `None` if it has no image of this name.
    async fn inspect(&self, name: &str) -> Result<Option<ImageInspect>, RunError> {
        if !is_safe_in_url(name) {
            return Ok(None);
        }
        match self.request(self.docker.inspect_image(name)).await {
            Ok(image) => Ok(Some(image)),
            Err(error) if means_no_such_image(&error) => Ok(None),
            Err(error) => Err(failure("inspect an image", &error)),
        }
    }
}

/// Gives `NAME:TAG`, where the tag is the first half of the digest.
pub fn tagged(name: &str, tag: Digest) -> String {
    format!("{name}:{}", hex::encode(&tag.0[..16]))
}

/// Gives the engine's own words for an error, or the client's if the engine said nothing.
pub(super) fn message(error: &Error) -> String {
    match error {
        Error::DockerStreamError { error: message }
        | Error::DockerResponseServerError { message, .. } => message.clone(),
        _ => with_sources(error),
    }
}

fn has_repository_digest(image: &ImageInspect, digest: &str) -> bool {
    let mut references = image.repo_digests.iter().flatten();
    references.any(|reference| reference.ends_with(digest))
}

/// Whether an image's name can go into the path of a request without making it another request.
fn is_safe_in_url(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-/:@".contains(&byte);
    !name.contains("..") && name.bytes().all(is_allowed)
}

fn means_no_such_image(error: &Error) -> bool {
    matches!(status(error), Some(400 | 404)) || message(error).contains("invalid reference")
}
