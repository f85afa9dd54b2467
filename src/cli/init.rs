//! `holdout init`: a starter plan and its workflow.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use holdout_core::plan::{Plan, PlanText};
use holdout_protocol::digest::Digest;
use holdout_protocol::runtime::{Language, Runtime};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{one_line, quoted, quoted_path, shell_word};
use holdout_sandbox::engine::{Engine, Login};
use holdout_sandbox::snapshot::Checkout;

use super::console;
use super::flags::EngineFlag;
use super::writing::RuntimeFlag;
use crate::atomic::AtomicFile;
use crate::authoring::init;
use crate::authoring::init::Keeping;
use crate::authoring::output::create;
use crate::authoring::project::Project;
use crate::host::check_outside;
use crate::host_image::Interpreter;
use crate::seal::Key;
use crate::{host_image, seal};

const WORKFLOW: &str = ".github/workflows/holdout.yml";
const SEALED: &str = ".github/plan.yaml.age";
const NO_RELEASE: (&str, &str) = ("OWNER/holdout", "0000000000000000000000000000000000000000");

#[derive(clap::Args)]
#[command(after_help = "On a terminal it asks about what the flags leave open.

Examples:
  holdout init
  holdout init --image python:3.13 --seal --yes")]
pub(super) struct Flags {
    /// The top of the checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// The image to start from; a tag is pulled [default: one made of this machine's interpreter]
    #[arg(long, value_name = "REFERENCE")]
    image: Option<String>,
    /// The project's language [default: from its files]
    #[arg(long)]
    language: Option<RuntimeFlag>,
    /// The folder for the plan, or for its key if it is sealed [default: NAME-holdout, beside the checkout]
    #[arg(long, value_name = "DIR")]
    plan_dir: Option<PathBuf>,
    /// Keep the plan in the repository, encrypted, and not in a repository of its own
    #[arg(long)]
    seal: bool,
    /// The private repository that will hold a plan that is not sealed
    #[arg(long, value_name = "OWNER/NAME", conflicts_with = "seal")]
    plan_repository: Option<String>,
    /// The release of holdout for the workflow to use
    #[arg(long, value_name = "OWNER/NAME@COMMIT")]
    release: Option<String>,
    /// Ask nothing
    #[arg(long)]
    yes: bool,
    /// Replace a plan and a workflow that exist. A key is never replaced
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    engine: EngineFlag,
}

pub(super) async fn run(mut flags: Flags) -> anyhow::Result<u8> {
    let checkout = Checkout::open(&flags.cwd)?;
    let project = Project::of(&checkout, flags.language.map(Into::into))?;
    console::say(&findings(&project));
    if console::can_ask() && !flags.yes {
        ask(&mut flags, project.runtime).await?;
    }
    let name = checkout
        .root()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let beside = flags.cwd.join(format!("../{name}-holdout"));
    let folder = flags
        .plan_dir
        .clone()
        .unwrap_or(beside.strip_prefix(".").unwrap_or(&beside).to_owned());
    check_outside(
        &folder,
        if flags.seal {
            "key's folder"
        } else {
            "plan's folder"
        },
        &flags.cwd,
    )?;
    let inside = |path: &str| {
        if flags.cwd == Path::new(".") {
            PathBuf::from(path)
        } else {
            flags.cwd.join(path)
        }
    };
    let (workflow, key) = (inside(WORKFLOW), folder.join("plan.key"));
    let plan = if flags.seal {
        inside(SEALED)
    } else {
        folder.join("plan.yaml")
    };
    for path in [&plan, &workflow].into_iter().filter(|_| !flags.force) {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists, and nothing was written. Pass --force to replace it.",
            quoted_path(path)
        );
    }
    let release = flags
        .release
        .as_deref()
        .map_or(Some(NO_RELEASE), |release| release.split_once('@'));
    let is_name = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte))
    };
    let release = release.filter(|(repository, commit)| {
        repository.contains('/') && is_name(repository) && is_name(commit)
    });
    let release = release.ok_or_else(|| anyhow!("--release must be OWNER/NAME@COMMIT."))?;

    let image = image(&flags, project.runtime).await?;
    let is_local = !image.name.contains('/') && image.name.starts_with("holdout-");
    let text = project.starter_plan(&image, !is_local).into_bytes();
    let pin = Plan::read(
        PlanText::new(".yaml", text.clone()),
        &Digest::of(&text).into(),
    )?
    .digest();
    let repository = flags
        .plan_repository
        .clone()
        .unwrap_or(format!("OWNER/{name}-holdout"));
    let keeping = if flags.seal {
        Keeping::Sealed(SEALED.to_owned())
    } else {
        Keeping::Apart {
            repository: repository.clone(),
            path: "plan.yaml".to_owned(),
        }
    };
    if flags.seal {
        if key.symlink_metadata().is_err() {
            write(&key, Key::generate().as_bytes(), 0o600)?;
        }
        write(
            &plan,
            &seal::seal(&text, &crate::run::read_key(&key)?.recipients())?,
            0o644,
        )?;
    } else {
        write(&plan, &text, 0o600)?;
        if !folder.join(init::SCHEMA_NAME).exists() {
            create(
                &folder.join(init::SCHEMA_NAME),
                init::SCHEMA.as_bytes(),
                0o644,
            )?;
        }
    }
    write(
        &workflow,
        init::workflow(release, &keeping, pin).as_bytes(),
        0o644,
    )?;

    let word = |path: &Path| shell_word(&path.to_string_lossy());
    let mut place = if flags.cwd == Path::new(".") {
        String::new()
    } else {
        format!(" --cwd {}", word(&flags.cwd))
    };
    place += &if flags.seal {
        format!(" --plan-key {}", word(&key))
    } else {
        String::new()
    };
    let steps = [
        Some(format!("Turn the tests into cases. This prints the pin:\n     holdout plan record --out {}{place} --workflow {}", word(&plan), word(&workflow))),
        Some(format!("Try it:\n     holdout oracle --manifest {} --sha256 PIN{place} --base HEAD", word(&plan))),
        is_local.then(|| "A runner cannot get this machine's image. Put one from holdout image pull into the plan, then run holdout plan pin.".to_owned()),
        flags.release.is_none().then(|| format!("In the workflow, name holdout's repository and a release's commit in place of {} and the zeros.", NO_RELEASE.0)),
        Some(match keeping {
            Keeping::Sealed(_) => format!("Add {} to the repository's secrets as HOLDOUT_PLAN_KEY. Merge the sealed plan, then the workflow.", quoted_path(&key)),
            Keeping::Apart { .. } => format!(
                "Push {} to a private repository, {} in the workflow. Add a token that reads it to the secrets as HOLDOUT_PLAN_TOKEN, and merge the workflow.",
                quoted_path(&folder),
                quoted(&repository),
            ),
        }),
        Some("Require the check:\n     holdout protect OWNER/REPO --apply".to_owned()),
    ];
    let steps: String = steps
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, step)| format!("{}. {step}\n", index + 1))
        .collect();
    console::output(&format!(
        "\nNext:\n{}",
        holdout_protocol::text::defuse(steps.trim_end())
    ))?;
    Ok(0)
}

fn findings(project: &Project) -> String {
    let listed = |items: Vec<String>| {
        if items.is_empty() {
            "none found".to_owned()
        } else {
            items.join(" ")
        }
    };
    let rows = [
        (
            "entry point",
            listed(project.module.iter().cloned().collect()),
        ),
        (
            "tests",
            listed(
                project
                    .test_command
                    .iter()
                    .flatten()
                    .map(|word| shell_word(word))
                    .collect(),
            ),
        ),
        (
            "lock files",
            listed(
                project
                    .install
                    .iter()
                    .flat_map(|(context, _)| context.clone())
                    .collect(),
            ),
        ),
        (
            "ignored, needed",
            listed(
                project
                    .generated
                    .iter()
                    .map(|(path, _)| path.clone())
                    .collect(),
            ),
        ),
    ];
    let named = (!project.ignored.is_empty()).then(|| {
        (
            "ignored, named",
            format!(
                "{} (put any that is needed under files in the plan)",
                project.ignored.join(" ")
            ),
        )
    });
    rows.into_iter()
        .chain(named)
        .map(|(name, text)| format!("{name:<17}{}\n", one_line(&text)))
        .collect()
}

async fn ask(flags: &mut Flags, runtime: Runtime) -> anyhow::Result<()> {
    if flags.image.is_none() {
        let default = if runtime.loads(Language::Python) {
            "python:3.13"
        } else {
            "node:22"
        };
        let answer = console::ask(&format!(
            "Which image should be pulled? Say local to use this machine's interpreter. [{default}] "
        ))
        .await?;
        flags.image = Some(if answer.is_empty() {
            default.to_owned()
        } else {
            answer
        })
        .filter(|image| image != "local");
    }
    if !flags.seal && flags.plan_repository.is_none() {
        let answer = console::ask(
            "Keep the plan in this repository, sealed? Otherwise it needs a private one of its own. [Y/n] ",
        )
        .await?;
        flags.seal = !answer.to_lowercase().starts_with('n');
    }
    Ok(())
}

async fn image(flags: &Flags, runtime: Runtime) -> anyhow::Result<ImageRef> {
    if let Some(pinned) = flags.image.as_deref().and_then(ImageRef::parse) {
        return Ok(pinned);
    }
    let engine = Engine::connect(&flags.engine.choice()).await?;
    Ok(match &flags.image {
        Some(name) => engine.pull(name, Login::stored(name).as_ref()).await?,
        None => {
            host_image::make(
                if runtime.loads(Language::Python) {
                    Interpreter::Python
                } else {
                    Interpreter::Node
                },
                &engine,
            )
            .await?
        }
    })
}

/// The caller has seen to it that a file which exists may be replaced.
fn write(path: &Path, bytes: &[u8], mode: u32) -> anyhow::Result<()> {
    match path.symlink_metadata() {
        Ok(_) => AtomicFile::create(path, mode)
            .and_then(|file| file.holding(bytes)?.commit())
            .with_context(|| format!("{} cannot be written", quoted_path(path)))?,
        Err(_) => create(path, bytes, mode)?,
    }
    console::say(&format!("Wrote {}.\n", quoted_path(path)));
    Ok(())
}
