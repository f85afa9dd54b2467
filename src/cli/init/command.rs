//! The steps of `holdout init`. Every check comes before the first file is written.

use std::path::Path;

use anyhow::Context;
use holdout_core::plan::{Plan, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::runtime::{Language, Runtime};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{one_line, quoted_path};
use holdout_sandbox::engine::{Engine, Login};
use holdout_sandbox::snapshot::Checkout;

use super::flags::Flags;
use super::messages;
use super::messages::Written;
use super::paths::Paths;
use crate::atomic::AtomicFile;
use crate::authoring::init;
use crate::authoring::init::PlanLocation;
use crate::authoring::output::create;
use crate::authoring::project::Project;
use crate::cli::console;
use crate::host_image::{Installer, Interpreter};
use crate::run::read_key;
use crate::seal::Key;
use crate::{host_image, seal};

pub(in crate::cli) async fn run(mut flags: Flags) -> anyhow::Result<u8> {
    let checkout = Checkout::open(&flags.cwd)?;
    let mut project = Project::of(&checkout, flags.language.map(Runtime::from))?;
    if flags.no_split_tests {
        project.split_suite = None;
        project.why_not_split = None;
    }
    console::say(&messages::findings(&project));
    if console::can_ask() && !flags.yes {
        flags.ask_about_open_choices(&project).await?;
    }
    let project_name = checkout
        .root()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let is_public = flags.is_plan_public(&project);
    let paths = Paths::choose(&flags, &project_name, is_public)?;
    let release = flags.release()?;
    let location = if is_public {
        PlanLocation::Public
    } else if flags.seal {
        PlanLocation::Sealed
    } else {
        let placeholder = format!("OWNER/{project_name}-holdout");
        PlanLocation::Apart {
            repository: flags.plan_repository.clone().unwrap_or(placeholder),
        }
    };

    let image = get_image(&flags, &project).await?;
    if host_image::lacks_installer(&image) && !project.dependencies.is_empty() {
        console::say("The image has no pip or npm, so the plan installs no dependencies.\n");
        project.dependencies = Default::default();
        project.has_pytest = false;
    }
    let text = project.starter_plan(&image).into_bytes();
    let plan = Plan::read(
        PlanText::new(".yaml", text.clone()),
        &Digest::of(&text).into(),
    )?;

    if let Some(public_plan) = &paths.public_plan {
        write(public_plan, &text, 0o644)?;
    }
    if flags.seal {
        write_sealed_plan(&paths, &text)?;
    } else {
        write_clear_plan(&paths, &text)?;
    }
    let workflow = init::workflow(release, &location, plan.digest());
    write(&paths.workflow, workflow.as_bytes(), 0o644)?;
    write(
        &paths.comments_workflow,
        init::comments_workflow(release).as_bytes(),
        0o644,
    )?;

    let written = Written {
        flags: &flags,
        paths: &paths,
        location: &location,
        pin: plan.digest(),
        has_split_tests: project.split_suite.is_some(),
        runtime: project.runtime,
        image: &image,
    };
    console::output(&written.next_steps())?;
    Ok(0)
}

/// Gives the plan's pinned image. It pulls an `--image` that is not pinned yet, and packs this
/// machine's interpreter if there is no `--image`.
async fn get_image(flags: &Flags, project: &Project) -> anyhow::Result<ImageRef> {
    if let Some(pinned) = flags.image.as_deref().and_then(ImageRef::parse) {
        return Ok(pinned);
    }
    let engine = Engine::connect(&flags.engine.choice()).await?;
    if let Some(name) = &flags.image {
        return Ok(engine.pull(name, Login::stored(name).as_ref()).await?);
    }
    let interpreter = if project.runtime.loads(Language::Python) {
        Interpreter::Python
    } else {
        Interpreter::Node
    };
    if !project.dependencies.is_empty() {
        match host_image::make(interpreter, Installer::With, &engine).await {
            Ok(image) => return Ok(image),
            Err(error) => console::say(&format!("{}\n", one_line(&error.cause))),
        }
    }
    Ok(host_image::make(interpreter, Installer::Without, &engine).await?)
}

/// Seals the plan into the checkout. A key that exists is used, and never replaced.
fn write_sealed_plan(paths: &Paths, text: &[u8]) -> anyhow::Result<()> {
    if paths.key.symlink_metadata().is_err() {
        write(&paths.key, Key::generate().as_bytes(), 0o600)?;
    }
    let recipients = read_key(&paths.key)?.recipients();
    write(&paths.plan, &seal::seal(text, &recipients)?, 0o644)
}

/// Writes the plan into the private folder, with the JSON Schema beside it for editors.
fn write_clear_plan(paths: &Paths, text: &[u8]) -> anyhow::Result<()> {
    write(&paths.plan, text, 0o600)?;
    let schema = paths.private_folder.join(init::SCHEMA_NAME);
    if !schema.exists() {
        create(&schema, init::SCHEMA.as_bytes(), 0o644)?;
    }
    Ok(())
}

/// Writes a file, and says so. It replaces one that exists, so the caller must have checked that
/// this is allowed.
fn write(path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
    if path.symlink_metadata().is_ok() {
        AtomicFile::create(path, mode)
            .and_then(|file| file.holding(bytes))
            .and_then(AtomicFile::commit)
            .with_context(|| format!("{} cannot be written", quoted_path(path)))?;
    } else {
        create(path, bytes, mode)?;
    }
    console::say(&format!("Wrote {}.\n", quoted_path(path)));
    Ok(())
}
