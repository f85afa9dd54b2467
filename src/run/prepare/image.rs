//! Gets a plan's image: finds it, pulls it if that was asked for, or builds it from the plan's
//! Dockerfile.

use std::io::Write;

use holdout_core::evidence::Log;
use holdout_core::plan::{ImageRecipe, ImageSource};
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::setting::{ImageRef, Setting};
use holdout_protocol::text::{counted, quoted, shortened};
use holdout_sandbox::engine::{Engine, Image, Login, retried};
use holdout_sandbox::snapshot::{Tree, Uid};

use crate::run::errors::{bounded, no_base};
use crate::run::options::Options;

/// The name of every image that is built from a plan's Dockerfile.
const BUILT_NAME: &str = "holdout-built";
/// The path that the plan's Dockerfile gets in the build context.
const DOCKERFILE: &str = ".holdout.Dockerfile";

/// What is needed to get an image. The two trees can give the context of a build.
pub(crate) struct ImageJob<'a> {
    pub(crate) engine: &'a Engine,
    pub(crate) options: &'a Options,
    pub(crate) base: Option<&'a Tree>,
    /// It is `None` if only the image is wanted, with no candidate to compare with the base.
    pub(crate) candidate: Option<&'a Tree>,
}

impl ImageJob<'_> {
    /// Gives the image and its pinned name. If a build fails, `on_failure` gets its log.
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
            let image = self.find_or_pull(&reference).await?;
            Ok((image, reference))
        })
        .await
    }

    /// Gives the image of each side container of the plan's service.
    pub(crate) async fn obtain_sides(&self, setting: &Setting) -> Result<Vec<Image>, RunError> {
        let mut images = Vec::new();
        for side in setting.service.iter().flat_map(|service| &service.sides) {
            let find = || self.engine.find_side_image(&side.image);
            let getting = self.pull_unless_found(&side.image, find);
            images.push(bounded("Getting the image of a side container", getting).await?);
        }
        Ok(images)
    }

    async fn find_or_pull(&self, reference: &ImageRef) -> Result<Image, RunError> {
        let find = || self.engine.find_image(reference);
        self.pull_unless_found(reference, find).await
    }

    async fn pull_unless_found<F: Future<Output = Result<Option<Image>, RunError>>>(
        &self,
        reference: &ImageRef,
        find: impl Fn() -> F,
    ) -> Result<Image, RunError> {
        let name = reference.to_string();
        let mut image = retried(&find).await?;
        if image.is_none() && self.options.pull {
            let login = self.options.login.clone().or_else(|| Login::stored(&name));
            self.engine.pull(&name, login.as_ref()).await?;
            image = find().await?;
        }
        image.ok_or_else(|| missing_image(&name))
    }

    /// Builds the recipe's image, unless the engine has it from an earlier build.
    async fn build(
        &self,
        recipe: &ImageRecipe,
        on_failure: impl FnOnce(Log),
    ) -> Result<ImageRef, RunError> {
        let mut context = self.context(recipe)?;
        let files: Vec<_> = context.listing().after(b"").map(quoted).collect();
        let mut ids = Vec::new();
        for reference in &recipe.dockerfile.images {
            ids.push(self.find_or_pull(reference).await?.id);
        }
        context.add_file(DOCKERFILE, recipe.dockerfile.with_ids(&ids).as_bytes());

        // The tag is the digest of every input, so the engine's images serve as the cache.
        let tag = context.digest();
        if let Some(cached) = self.engine.find_tag(BUILT_NAME, tag).await? {
            return Ok(cached);
        }
        let write_context = move |out: &mut dyn Write| context.write_tar(out, "", Uid(0));
        let built = self
            .engine
            .build_image(BUILT_NAME, tag, DOCKERFILE, write_context)
            .await?;
        if let Err(text) = built {
            let title = failed_build_title(&files);
            on_failure(Log { title, text });
        }
        self.engine.find_tag(BUILT_NAME, tag).await?.ok_or_else(|| {
            RunError::new(
                Reason::ImageBuildFailed,
                "The plan's Dockerfile did not build.",
                "Read the log shown here. The build sees only the files that the plan lists as its \
                 context.",
            )
        })
    }

    /// Gives the files that the build may see. They are the base's unless the plan says otherwise,
    /// and a candidate that changes one of those is refused.
    fn context(&self, recipe: &ImageRecipe) -> Result<Tree, RunError> {
        if recipe.context.is_empty() {
            return Ok(Tree::default());
        }
        if recipe.context_from_candidate
            && let Some(candidate) = self.candidate
        {
            return Ok(context_files(recipe, candidate));
        }
        let Some(base) = self.base else {
            return Err(no_base("builds its image from the base commit's files"));
        };
        let context = context_files(recipe, base);
        if let Some(candidate) = self.candidate
            && let Some(path) = context_files(recipe, candidate).difference_from_committed(&context)
        {
            return Err(RunError::new(
                Reason::ContextChanged,
                format!(
                    "The candidate changes {}, from which the image is built.",
                    quoted(path)
                ),
                "The image comes from the base's copy, so these cases cannot vouch for the change. \
                 Have a maintainer review and merge it first, or allow context_from: candidate in \
                 the plan.",
            ));
        }
        Ok(context)
    }
}

/// Gives the files of a tree that the recipe's `context` patterns match.
fn context_files(recipe: &ImageRecipe, tree: &Tree) -> Tree {
    let mut tree = tree.clone();
    tree.retain(|path| recipe.context.matches(path));
    tree
}

fn failed_build_title(context_files: &[String]) -> String {
    let count = counted(context_files.len(), "file");
    let names = shortened(&context_files.join(" "), 400);
    let title = format!("The image's build failed. Its context had {count}. {names}");
    title.trim_end().to_owned()
}

fn missing_image(name: &str) -> RunError {
    RunError::new(
        Reason::BackendUnavailable,
        format!(
            "The engine has no image {}, and holdout pulls nothing unasked.",
            quoted(name)
        ),
        "Run holdout image pull with that name, or pass --pull (in the action, pull: true). An \
         image from holdout image from-host exists only on the engine that made it.",
    )
}
