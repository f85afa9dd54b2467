//! `holdout doctor`: describes this machine's engine, proves its sandbox, and removes what killed
//! runs left.

use std::io;

use anyhow::{Context, anyhow};
use holdout_protocol::proof::{CANARIES, CanaryResult, Proof, has_own_kernel};
use holdout_protocol::setting::ImageRef;
use holdout_protocol::text::{counted, one_line, quoted};
use holdout_sandbox::engine::{Engine, Image};
use tokio_util::sync::CancellationToken;

use super::console;
use super::exit_code::FAILURE;
use super::flags::EngineFlag;
use super::signals::until_cancelled;
use crate::host_image;
use crate::host_image::{Installer, Interpreter};
use crate::run::prove_machine;

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 the sandbox is proved, 1 some canaries are unsupported, 2 it is \
        unfit or unreachable."
)]
pub(super) struct Flags {
    /// The image to run the canaries in, as NAME@sha256:HEX [default: that of holdout image
    /// from-host sh]
    #[arg(long, value_name = "REFERENCE")]
    image: Option<String>,
    #[command(flatten)]
    engine: EngineFlag,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    let (engine, image) = until_cancelled(cancel, examine_engine(&flags)).await?;
    let proof = prove_machine(engine, image, cancel).await?;
    print_row(
        "profile",
        "the engine reports every setting as it was declared",
    )?;
    console::output("")?;
    print_canaries(&proof)?;
    console::output("")?;
    Ok(print_conclusion(&proof)?)
}

/// Does all that comes before the canaries, and gives the engine and the image to run them in.
async fn examine_engine(flags: &Flags) -> anyhow::Result<(Engine, Image)> {
    let engine = Engine::connect(&flags.engine.choice()).await?;
    print_facts(&engine)?;
    remove_leftovers(&engine).await?;
    engine.check_lock_down()?;
    let image = find_image(&engine, flags.image.as_deref()).await?;
    Ok((engine, image))
}

fn print_facts(engine: &Engine) -> io::Result<()> {
    let facts = engine.facts();
    let machine = format!(
        "Docker {}, Linux {} on {}, {}",
        facts.version,
        facts.kernel,
        facts.architecture,
        counted(engine.cpus(), "processor")
    );
    let security = format!("cgroup v{}; {}", facts.cgroup, facts.security.join("; "));
    let all_runtimes = Vec::from_iter(engine.runtimes()).join(", ");
    let runtime = format!("{} (the engine has {all_runtimes})", facts.runtime);
    print_row("engine", &machine)?;
    print_row("storage", &facts.storage)?;
    print_row("security", &security)?;
    print_row("runtime", &runtime)?;

    if !has_own_kernel(&facts.runtime) {
        print_row(
            "advice",
            "containers share the host's kernel; for a stronger boundary, install gVisor and pass \
             --runtime runsc",
        )?;
    }
    if matches!(&*facts.storage, "vfs" | "fuse-overlayfs") {
        print_row(
            "advice",
            "containers start faster on the overlay2 storage driver",
        )?;
    }
    Ok(())
}

async fn remove_leftovers(engine: &Engine) -> anyhow::Result<()> {
    let leftovers = engine.remove_dead_runs().await?;
    let summary = format!(
        "removed those of {}; left {} alone",
        counted(leftovers.removed.len(), "killed run"),
        counted(leftovers.live.len(), "live run")
    );
    print_row("leftovers", &summary)?;
    for run in &leftovers.unknown {
        let advice = format!(
            "whether the run {run} is live cannot be told from here; its containers and volumes \
             have the label holdout.run={run}"
        );
        print_row("advice", &advice)?;
    }
    Ok(())
}

/// Finds the image that `--image` names, or else makes one of this machine's `sh`.
async fn find_image(engine: &Engine, named: Option<&str>) -> anyhow::Result<Image> {
    let reference = match named {
        Some(text) => ImageRef::parse(text).ok_or_else(|| anyhow!("--image {}", ImageRef::RULE))?,
        None => host_image::make(Interpreter::Sh, Installer::Without, engine)
            .await
            .context("no image could be made here, so name one with --image")?,
    };
    print_row("image", &reference.to_string())?;
    let image = engine.find_image(&reference).await?;
    image.ok_or_else(|| anyhow!("the engine has no image {}", quoted(reference.to_string())))
}

fn print_canaries(proof: &Proof) -> io::Result<()> {
    for (canary, (_, what_it_proves)) in proof.canaries.iter().zip(CANARIES) {
        let (mark, text) = match canary.finding {
            CanaryResult::Passed => ("ok", what_it_proves),
            CanaryResult::Failed => ("FAILED", &*canary.detail),
            CanaryResult::Unsupported => ("unsupported", &*canary.detail),
        };
        print_row(mark, &format!("{:<19} {text}", canary.name))?;
    }
    Ok(())
}

/// Prints what the canaries mean for runs on this machine, and gives the exit code.
fn print_conclusion(proof: &Proof) -> io::Result<u8> {
    let any_canary = |result| proof.with(result).next().is_some();
    if any_canary(CanaryResult::Failed) {
        console::output(
            "The sandbox is not as declared, so every run here is refused. Look at the engine's \
             settings, its plug-ins and any proxy.",
        )?;
        Ok(FAILURE)
    } else if any_canary(CanaryResult::Unsupported) {
        console::output("Runs go ahead with a note, unless their plan has canaries: required.")?;
        Ok(1)
    } else {
        console::output("The sandbox is proved.")?;
        Ok(0)
    }
}

fn print_row(name: &str, text: &str) -> io::Result<()> {
    console::output(&format!("{name:<12}{}", one_line(text)))
}
