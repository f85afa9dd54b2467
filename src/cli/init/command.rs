//! The steps of `holdout init`. Every check comes before the first file is written.

use std::path::Path;

use anyhow::{Context, ensure};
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
use crate::authoring::project::{Project, Toolchain};
use crate::cli::console;
use crate::cli::progress::Progress;
use crate::host::read_file;
use crate::host_image::{Installer, Interpreter};
use crate::release::Release;
use crate::run::read_key;
use crate::seal::Key;
use crate::{host_image, seal};

pub(in crate::cli) async fn run(mut flags: Flags) -> anyhow::Result<u8> {
    flags.boundary = flags.engine.take_boundary().or(flags.boundary);
    flags.release = flags.release.or_else(Release::own);
    let checkout = Checkout::open(&flags.cwd)?;
    let mut project = examine(&flags, &checkout)?;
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
    let release = &flags.release.clone().unwrap_or_else(Release::placeholder);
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

    let progress = Progress::of_step("getting the image");
    let image = get_image(&flags, &project).await?;
    drop(progress);
    if host_image::lacks_installer(&image) && !project.dependencies.is_empty() {
        console::say("The image has no pip or npm, so the plan installs no dependencies.\n");
        project.dependencies = Default::default();
        project.has_pytest = false;
    }
    let text = project
        .starter_plan(&image, flags.image.is_none())
        .into_bytes();
    let plan = Plan::read(
        PlanText::new(".yaml", text.clone()),
        &Digest::of(&text).into(),
    )?;

    keep_old_plans(&paths, &text)?;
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
        project: &project,
        image: &image,
        repository: repository_of(&checkout),
    };
    console::output(&written.next_steps())?;
    Ok(0)
}

/// Reads `OWNER/NAME` from the address of the remote `origin`.
fn repository_of(checkout: &Checkout) -> Option<String> {
    let url = checkout
        .remote_url("origin")
        .filter(|it| it.contains("github"))?;
    let mut parts = url
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    Some(format!("{owner}/{name}"))
}

/// Describes the project for the kind of plan that the flags ask for, or that suits it.
fn examine(flags: &Flags, checkout: &Checkout) -> anyhow::Result<Project> {
    let of_program = flags.program.as_ref().map(|_| Runtime::Command);
    let runtime = flags.boundary.map(Runtime::from).or(of_program);
    let project = if let (Some(command), Some(port)) = (&flags.service, flags.port) {
        let words = shlex::split(command).filter(|words| !words.is_empty());
        Project::with_service(
            checkout,
            words.context("--service must be a command.")?,
            port,
        )?
    } else if let Some(runtime) = runtime {
        Project::at_boundary(checkout, runtime, flags.program.as_deref())?
    } else {
        Project::guessed(checkout, flags.language.map(Runtime::from))?
    };
    ensure!(
        project.service.is_some() || runtime != Some(Runtime::Http),
        "no web application was found. Say how it starts with --service COMMAND --port PORT."
    );
    ensure!(
        project.service.is_some() || project.program.is_some() || !project.runtime.runs_commands(),
        "no program was found. Name its path in the built tree with --program. holdout checks a \
         library in this language only through a program that uses it."
    );
    Ok(project)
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
    if project.runtime.runs_commands() {
        return pack_compiler(flags, project, &engine).await;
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

/// Packs this machine's compiler for a program, with the packages that the program needs.
async fn pack_compiler(
    flags: &Flags,
    project: &Project,
    engine: &Engine,
) -> anyhow::Result<ImageRef> {
    let program = project.program.as_ref();
    let compiler = match program.and_then(|it| it.toolchain) {
        Some(Toolchain::Cargo) => Interpreter::Cargo,
        Some(Toolchain::Go) => Interpreter::Go,
        Some(Toolchain::Make) => Interpreter::Cc,
        None => Interpreter::Sh,
    };
    console::say("Packing this machine's tools into an image.\n");
    Ok(if program.is_some_and(|it| it.fetching.is_some()) {
        host_image::make_with_packages(compiler, flags.cwd.clone(), engine).await?
    } else {
        host_image::make(compiler, Installer::Without, engine).await?
    })
}

/// Copies each plan that is about to be replaced into the private folder, because its cases or its
/// settings may exist nowhere else.
fn keep_old_plans(paths: &Paths, new: &[u8]) -> anyhow::Result<()> {
    let mut kept = vec![new.to_vec()];
    for path in paths.public_plan.iter().chain([&paths.plan]) {
        if !path.exists() {
            continue;
        }
        let old = read_file(path, "plan")?;
        if kept.contains(&old) {
            continue;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let digits = &Digest::of(&old).to_string()[..12];
        console::say(&format!("Keeping a copy of {}.\n", quoted_path(path)));
        write(
            &paths.private_folder.join(format!("old-{digits}-{name}")),
            &old,
            0o600,
        )?;
        kept.push(old);
    }
    Ok(())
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
