//! `holdout doctor`: this machine's engine, its sandbox, and what killed runs left.

use anyhow::{Context, anyhow};
use holdout_protocol::proof::{CANARIES, CanaryResult};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{counted, one_line, quoted};
use holdout_sandbox::engine::{Engine, Image};
use tokio_util::sync::CancellationToken;

use super::flags::EngineFlag;
use super::{FAILURE, console, until_cancelled};
use crate::host_image;
use crate::host_image::Interpreter;
use crate::run::prove_machine;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 the sandbox is proved, 1 some canaries are unsupported, 2 it is unfit or unreachable."
)]
pub(super) struct Flags {
    /// The image to run the canaries in, as NAME@sha256:HEX [default: that of holdout image from-host sh]
    #[arg(long, value_name = "REFERENCE")]
    image: Option<String>,
    #[command(flatten)]
    engine: EngineFlag,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    let (engine, image) = until_cancelled(cancel, async {
        let engine = Engine::connect(&flags.engine.choice()).await?;
        describe(&engine).await?;
        engine.check_lock_down()?;
        let image = image(&engine, flags.image.as_deref()).await?;
        Ok((engine, image))
    })
    .await?;
    let proof = prove_machine(engine, image, cancel).await?;
    row(
        "profile",
        "the engine reports every setting as it was declared",
    )?;
    console::output("")?;
    for (canary, (_, shows)) in proof.canaries.iter().zip(CANARIES) {
        let (mark, text) = match canary.finding {
            CanaryResult::Passed => ("ok", shows),
            CanaryResult::Failed => ("FAILED", &*canary.detail),
            CanaryResult::Unsupported => ("unsupported", &*canary.detail),
        };
        row(mark, &format!("{:<19} {text}", canary.name))?;
    }
    let (code, words) = match [CanaryResult::Failed, CanaryResult::Unsupported]
        .map(|finding| proof.with(finding).next().is_some())
    {
        [true, _] => (
            FAILURE,
            "The sandbox is not as declared, so every run here is refused. Look at the engine's settings, its plug-ins and any proxy.",
        ),
        [_, true] => (
            1,
            "Runs go ahead with a note, unless their plan has canaries: required.",
        ),
        _ => (0, "The sandbox is proved."),
    };
    console::output(&format!("\n{words}"))?;
    Ok(code)
}

async fn describe(engine: &Engine) -> anyhow::Result<()> {
    let facts = engine.facts();
    row(
        "engine",
        &format!(
            "Docker {}, Linux {} on {}, {}",
            facts.version,
            facts.kernel,
            facts.architecture,
            counted(engine.cpus(), "processor")
        ),
    )?;
    row("storage", &facts.storage)?;
    row(
        "security",
        &format!("cgroup v{}; {}", facts.cgroup, facts.security.join("; ")),
    )?;
    row(
        "runtime",
        &format!(
            "{} (the engine has {})",
            facts.runtime,
            Vec::from_iter(engine.runtimes()).join(", ")
        ),
    )?;
    if !holdout_protocol::proof::has_own_kernel(&facts.runtime) {
        row(
            "advice",
            "containers share the host's kernel; for a stronger boundary, install gVisor and pass --runtime runsc",
        )?;
    }
    if matches!(&*facts.storage, "vfs" | "fuse-overlayfs") {
        row(
            "advice",
            "containers start faster on the overlay2 storage driver",
        )?;
    }
    let left = engine.remove_dead_runs().await?;
    row(
        "leftovers",
        &format!(
            "removed those of {}; left {} alone",
            counted(left.removed.len(), "killed run"),
            counted(left.live.len(), "live run")
        ),
    )?;
    for run in &left.unknown {
        row(
            "advice",
            &format!(
                "whether the run {run} is live cannot be told from here; its containers and volumes have the label holdout.run={run}"
            ),
        )?;
    }
    Ok(())
}

async fn image(engine: &Engine, named: Option<&str>) -> anyhow::Result<Image> {
    let reference = match named {
        Some(text) => ImageRef::parse(text).ok_or_else(|| anyhow!("--image {}", ImageRef::RULE))?,
        None => host_image::make(Interpreter::Sh, engine)
            .await
            .context("no image could be made here, so name one with --image")?,
    };
    row("image", &reference.to_string())?;
    engine
        .find_image(&reference)
        .await?
        .ok_or_else(|| anyhow!("the engine has no image {}", quoted(reference.to_string())))
}

fn row(name: &str, text: &str) -> std::io::Result<()> {
    console::output(&format!("{name:<12}{}", one_line(text)))
}
