//! The steps of `holdout init`. Every check comes before the first file is written.

use std::path::Path;

use anyhow::Context;
use holdout_core::plan::{Plan, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::runtime::{Language, Runtime};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::quoted_path;
use holdout_sandbox::engine::{Engine, Login};
use holdout_sandbox::snapshot::Checkout;

use super::flags::Flags;
use super::messages;
use super::paths::{CLEAR_PLAN, Paths, SEALED_PLAN};
use crate::atomic::AtomicFile;
use crate::authoring::init;
use crate::authoring::init::PlanLocation;
use crate::authoring::output::create;
use crate::authoring::project::Project;
use crate::cli::console;
use crate::host_image::Interpreter;
use crate::run::read_key;
use crate::seal::Key;
use crate::{host_image, seal};

pub(in crate::cli) async fn run(mut flags: Flags) -> anyhow::Result<u8> {
    let checkout = Checkout::open(&flags.cwd)?;
    let project = Project::of(&checkout, flags.language.map(Runtime::from))?;
    console::say(&messages::findings(&project));
    if console::can_ask() && !flags.yes {
        flags.ask_about_open_choices(project.runtime).await?;
    }
    let project_name = checkout
        .root()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let paths = Paths::choose(&flags, &project_name)?;
    let release = flags.release()?;

    let image = get_image(&flags, project.runtime).await?;
    let is_host_image = !image.name.contains('/') && image.name.starts_with("holdout-");
    let text = project.starter_plan(&image, !is_host_image).into_bytes();
    let plan = Plan::read(
        PlanText::new(".yaml", text.clone()),
        &Digest::of(&text).into(),
    )?;

    let keeping = if flags.seal {
        write_sealed_plan(&paths, &text)?;
        PlanLocation::Sealed(SEALED_PLAN.to_owned())
    } else {
        write_clear_plan(&paths, &text)?;
        let placeholder = format!("OWNER/{project_name}-holdout");
        PlanLocation::Apart {
            repository: flags.plan_repository.clone().unwrap_or(placeholder),
            path: CLEAR_PLAN.to_owned(),
        }
    };
    let workflow = init::workflow(release, &keeping, plan.digest());
    write(&paths.workflow, workflow.as_bytes(), 0o644)?;

    console::output(&messages::next_steps(
        &flags,
        &paths,
        &keeping,
        is_host_image,
    ))?;
    Ok(0)
}

/// Gives the plan's pinned image. It pulls an `--image` that is not pinned yet, and packs this
/// machine's interpreter if there is no `--image`.
async fn get_image(flags: &Flags, runtime: Runtime) -> anyhow::Result<ImageRef> {
    if let Some(pinned) = flags.image.as_deref().and_then(ImageRef::parse) {
        return Ok(pinned);
    }
    let engine = Engine::connect(&flags.engine.choice()).await?;
    if let Some(name) = &flags.image {
        let login = Login::stored(name);
        return Ok(engine.pull(name, login.as_ref()).await?);
    }
    let interpreter = if runtime.loads(Language::Python) {
        Interpreter::Python
    } else {
        Interpreter::Node
    };
    Ok(host_image::make(interpreter, &engine).await?)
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
