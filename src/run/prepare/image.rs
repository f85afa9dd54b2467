//! Gets a plan's image: finds it, pulls it if that was asked for, or builds it from the plan's Dockerfile.

use holdout_core::evidence::Log;
use holdout_core::plan::{ImageRecipe, ImageSource};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{counted, quoted, shortened};
use holdout_sandbox::engine::{Engine, Image, Login, retried};
use holdout_sandbox::snapshot::{Tree, Uid};

use crate::run::{Options, bounded, no_base};

const BUILT_NAME: &str = "holdout-built";
const DOCKERFILE: &str = ".holdout.Dockerfile";

pub(crate) struct ImageJob<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) options: &'a Options,
    pub(crate) base: Option<&'a Tree>,
    /// `None` where only the image is wanted, and there is no candidate to hold against the base.
    pub(crate) candidate: Option<&'a Tree>,
}

impl ImageJob<'_> {
    /// `on_failure` gets the log of a build that failed.
    pub(crate) async fn obtain(
        &self,
        source: &ImageSource,
        on_failure: impl FnOnce(Log),
    ) -> Result<(Image, ImageRef), RunError> {
        bounded("Getting the image", async {
            let reference = match source {
                ImageSource::Pinned(reference) => reference.clone(),
                ImageSource::Built(recipe) => self.build(recipe, on_failure).await?,
            };
            Ok((self.find(&reference).await?, reference))
        })
        .await
    }

    async fn find(&self, reference: &ImageRef) -> Result<Image, RunError> {
        let name = reference.to_string();
        let mut image = retried(|| self.engine.find_image(reference)).await?;
        if image.is_none() && self.options.pull {
            let login = self.options.login.clone().or_else(|| Login::stored(&name));
            self.engine.pull(&name, login.as_ref()).await?;
            image = self.engine.find_image(reference).await?;
        }
        image.ok_or_else(|| {
            RunError::new(
                Reason::BackendUnavailable,
                format!("The engine has no image {}, and holdout pulls nothing unasked.", quoted(&name)),
                "Run holdout image pull with that name, or pass --pull (in the action, pull: true). An image from \
                 holdout image from-host exists only on the engine that made it.",
            )
        })
    }

    async fn build(
        &self,
        recipe: &ImageRecipe,
        on_failure: impl FnOnce(Log),
    ) -> Result<ImageRef, RunError> {
        let mut context = self.context(recipe)?;
        let files = context.listing().after(b"").map(quoted).collect::<Vec<_>>();
        let mut ids = Vec::new();
        for reference in &recipe.dockerfile.images {
            ids.push(self.find(reference).await?.id);
        }
        context.add_file(DOCKERFILE, recipe.dockerfile.with_ids(&ids).as_bytes());
        // The tag is the digest of every input, which makes the engine the cache.
        let tag = context.digest();
        if let Some(cached) = self.engine.find_tag(BUILT_NAME, tag).await? {
            return Ok(cached);
        }
        let write = move |out: &mut dyn std::io::Write| context.write_tar(out, "", Uid(0));
        if let Err(text) = self
            .engine
            .build_image(BUILT_NAME, tag, DOCKERFILE, write)
            .await?
        {
            let names = shortened(&files.join(" "), 400);
            let title = format!(
                "The image's build failed. Its context had {}. {names}",
                counted(files.len(), "file")
            );
            on_failure(Log {
                title: title.trim_end().to_owned(),
                text,
            });
        }
        self.engine.find_tag(BUILT_NAME, tag).await?.ok_or_else(|| {
            RunError::new(
                Reason::ImageBuildFailed,
                "The plan's Dockerfile did not build.",
                "Read the log shown here. The build sees only the files that the plan lists as its context.",
            )
        })
    }

    fn context(&self, recipe: &ImageRecipe) -> Result<Tree, RunError> {
        let selected = |tree: &Tree| {
            let mut tree = tree.clone();
            tree.retain(|path| recipe.context.matches(path));
            tree
        };
        match (self.base.map(selected), self.candidate.map(selected)) {
            _ if recipe.context.is_empty() => Ok(Tree::default()),
            (_, Some(candidate)) if recipe.context_from_candidate => Ok(candidate),
            (None, _) => Err(no_base("builds its image from the base commit's files")),
            (Some(base), None) => Ok(base),
            (Some(base), Some(candidate)) => match candidate.difference_from_committed(&base) {
                None => Ok(base),
                Some(path) => Err(RunError::new(
                    Reason::ContextChanged,
                    format!(
                        "The candidate changes {}, from which the image is built.",
                        quoted(path)
                    ),
                    "The image comes from the base's copy, so these cases cannot vouch for the change. Have a \
                     maintainer review and merge it first, or allow context_from: candidate in the plan.",
                )),
            },
        }
    }
}
