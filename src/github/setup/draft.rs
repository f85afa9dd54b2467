//! Reads the workflow and the plan in the checkout, and refuses what could never pass on a runner.
//! Once the check is required, such a plan would block the pull request that mends it too.

use holdout_core::plan::{ImageSource, Plan};
use holdout_protocol::error::RunError;
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::quoted;
use holdout_sandbox::engine::Engine;
use holdout_sandbox::snapshot::Checkout;
use serde_json::Value;
use url::Url;

use super::app_setup::APP_KEY;
use super::choices::{Choices, could_not};
use super::files::File;
use super::secrets::Vault;
use crate::authoring::init::PLAN_TOKEN;
use crate::github::PinnedPlan;
use crate::github::client::Client;
use crate::host::{check_outside, read_file};
use crate::host_image::is_of_this_machine;
use crate::https::is_loopback;
use crate::release::{REUSABLE_WORKFLOW, Release};
use crate::run::{Manifest, read_key};
use crate::seal;

const PLAN_KEY: &str = "HOLDOUT_PLAN_KEY";
const SHARD_KEY: &str = "HOLDOUT_SHARD_KEY";
const REGISTRY_PASSWORD: &str = "HOLDOUT_REGISTRY_PASSWORD";

/// This type has no `Debug`, because it holds secrets.
pub(super) struct Draft {
    pub(super) pinned: PinnedPlan,
    pub(super) release: Release,
    pub(super) plan: Plan,
    /// It is `None` if another repository has the plan.
    pub(super) plan_file: Option<File>,
    /// The secrets that the launcher needs, by name. One has no value if GitHub has it already.
    pub(super) secrets: Vec<(&'static str, Option<String>)>,
}

impl Draft {
    pub(super) async fn read(
        client: &Client,
        choices: &Choices,
        vault: &Vault,
    ) -> Result<Self, RunError> {
        let checkout = Checkout::open(&choices.checkout)?;
        let pinned = PinnedPlan::in_work_tree(&checkout, choices.workflow.as_deref())?;
        let pinned = pinned.ok_or_else(|| {
            RunError::launcher(
                "No workflow in this checkout runs holdout.",
                "Run holdout init first.",
            )
        })?;
        let release = release_for(&pinned, choices)?;
        check_rewritable(&pinned)?;

        let mut secrets = Vec::new();
        let mut plan_file = None;
        let manifest = if let Some(repository) = &pinned.repository {
            let bytes = fetch_plan(client, repository, &pinned, choices, vault).await?;
            secrets.push((PLAN_TOKEN, choices.plan_token.clone()));
            Manifest::new(&pinned.path, bytes)
        } else {
            let path = checkout.root().join(&pinned.path);
            // This refuses a plan in clear that has secrets, which the pull request would publish.
            let manifest = Manifest::read(&path, checkout.root()).map_err(|it| it.error)?;
            if !path
                .canonicalize()
                .is_ok_and(|it| it.starts_with(checkout.root()))
            {
                return Err(RunError::launcher(
                    format!(
                        "The plan {} lies outside the checkout.",
                        quoted(&pinned.path)
                    ),
                    "Seal it into the repository with holdout plan seal, or set plan-repository.",
                ));
            }
            plan_file = Some(File {
                path: pinned.path.clone(),
                bytes: manifest.bytes().to_vec(),
            });
            manifest
        };
        let key = || {
            let path = choices.plan_key.as_ref().ok_or_else(seal::no_key)?;
            check_outside(path, "key", checkout.root())?;
            let key = read_key(path)?;
            let text = String::from_utf8_lossy(&read_file(path, "key")?).into_owned();
            secrets.push((PLAN_KEY, Some(text)));
            Ok(key)
        };
        let plan = manifest.open(&pinned.pin, key).map_err(|it| it.error)?;
        if plan.groups.is_empty() {
            return Err(RunError::launcher(
                "The plan has no tests and no cases yet, so the check would block every pull request.",
                "Add some with holdout plan record, and see holdout check pass.",
            ));
        }
        secrets.extend(
            choices
                .login
                .iter()
                .map(|it| (REGISTRY_PASSWORD, Some(it.password.clone()))),
        );
        Ok(Self {
            pinned,
            release,
            plan,
            plan_file,
            secrets,
        })
    }

    /// Gives a warning for each secret that the launcher passes on, and that may not exist.
    pub(super) fn check_secrets(&self, vault: &Vault) -> Vec<String> {
        let passed = self.pinned.launcher.job["secrets"].as_object();
        let names = passed.into_iter().flat_map(|it| it.keys());
        let is_stored = |name: &str| {
            name == APP_KEY || vault.has(name) || self.secrets.iter().any(|it| it.0 == name)
        };
        let warn = |name: &String| {
            format!(
                "The launcher needs the secret {}, which was not found beside the others. Store it \
                 before the merge: without it, the required check may never pass.",
                quoted(name)
            )
        };
        names.filter(|it| !is_stored(it)).map(warn).collect()
    }

    /// Refuses an image that no runner can get. Gives a warning for each of which that is unknown.
    pub(super) async fn check_images(
        &self,
        choices: &Choices,
        repository: &Value,
    ) -> Result<Vec<String>, RunError> {
        let is_on_loopback = |url: &str| Url::parse(url).is_ok_and(|it| is_loopback(&it));
        // If GitHub itself is on this machine, so are its runners.
        let shares_machine = is_on_loopback(repository["html_url"].as_str().unwrap_or_default());
        let mut warnings = Vec::new();
        for image in images_of(&self.plan) {
            let name = quoted(&image.name);
            let is_local = is_on_loopback(&format!("http://{}", image.name)) && !shares_machine;
            if is_of_this_machine(image) || is_local {
                return Err(RunError::launcher(
                    format!(
                        "No runner can get the image {name}, because only this machine has it."
                    ),
                    "Put what holdout image pull python:3.13 prints into the plan, and run holdout plan pin PLAN \
                     --workflow FILE. Or start again with holdout init --force --image python:3.13.",
                ));
            }
            let answer = match Engine::connect(&choices.engine).await {
                Ok(engine) => engine.can_pull(image, choices.login.as_ref()).await,
                Err(error) => Err(error.cause),
            };
            match answer {
                Ok(true) => {}
                Ok(false) => {
                    return Err(RunError::launcher(
                        format!(
                            "No runner can get the image {name}, because its registry does not serve it."
                        ),
                        "Push it there. If it is private, pass --registry-username.",
                    ));
                }
                Err(why) => warnings.push(format!(
                    "Whether a runner can get the image {name} is unknown: {why}"
                )),
            }
        }
        Ok(warnings)
    }
}

fn images_of(plan: &Plan) -> Vec<&ImageRef> {
    let mut images = match &plan.image {
        ImageSource::Pinned(image) => vec![image],
        ImageSource::Built(recipe) => recipe.dockerfile.images.iter().collect(),
    };
    let sides = plan.setting.service.iter().flat_map(|it| &it.sides);
    images.extend(sides.map(|side| &side.image));
    images
}

/// Refuses a workflow that would lose something when it is written again as the launcher.
fn check_rewritable(pinned: &PinnedPlan) -> Result<(), RunError> {
    let launcher = &pinned.launcher;
    let secrets = &launcher.job["secrets"];
    let has_shards = launcher.input("shards").as_u64().is_some_and(|it| it > 1);
    let (fault, advice) = if !launcher.is_only_job() {
        (
            "has other jobs beside holdout's",
            "Give holdout's job a workflow of its own.",
        )
    } else if secrets.is_string() {
        (
            "passes on every secret",
            "List the secrets that holdout needs, each by its name.",
        )
    } else if has_shards && secrets[SHARD_KEY].is_null() {
        (
            "asks for shards, and passes no HOLDOUT_SHARD_KEY",
            "Add it, as docs/shards.md shows.",
        )
    } else {
        return Ok(());
    };
    Err(RunError::launcher(
        format!("{} {fault}.", quoted(pinned.workflow())),
        advice,
    ))
}

fn release_for(pinned: &PinnedPlan, choices: &Choices) -> Result<Release, RunError> {
    let uses = pinned.launcher.job["uses"].as_str().unwrap_or_default();
    if !uses.contains(REUSABLE_WORKFLOW) {
        return Err(RunError::launcher(
            format!(
                "{} does not call holdout's reusable workflow.",
                quoted(pinned.workflow())
            ),
            "Start from the workflow that holdout init writes, or follow docs/github.md by hand.",
        ));
    }
    let written = uses
        .replace(REUSABLE_WORKFLOW, "@")
        .parse()
        .ok()
        .filter(Release::is_pinned);
    let release = choices.release.clone().or(written).or_else(Release::own);
    release.filter(Release::is_pinned).ok_or_else(|| {
        RunError::launcher(
            "The release of holdout that GitHub is to run is unknown, or is not named by its whole commit ID.",
            "Pass --release OWNER/NAME@COMMIT. A release's notes give the commit.",
        )
    })
}

/// Reads the plan from its own repository, with the token that the runner will have if that is given.
async fn fetch_plan(
    client: &Client,
    repository: &str,
    pinned: &PinnedPlan,
    choices: &Choices,
    vault: &Vault,
) -> Result<Vec<u8>, RunError> {
    let mut client = client.for_repository(repository)?;
    if repository.starts_with("OWNER/") || (choices.plan_token.is_none() && !vault.has(PLAN_TOKEN))
    {
        return Err(RunError::launcher(
            format!(
                "The workflow reads the plan from {}, which is a placeholder or has no token.",
                quoted(repository)
            ),
            "Push the plan to a private repository, name that in the workflow, and put a token that reads it \
             into the variable HOLDOUT_PLAN_TOKEN. Or keep the plan in this repository with holdout init --seal.",
        ));
    }
    if let Some(token) = &choices.plan_token {
        client = client.with_token(token);
    }
    let reading = client
        .file(&pinned.path, pinned.launcher.text_input("plan-ref"))
        .await;
    reading.map_err(could_not("read the plan from its repository"))
}
