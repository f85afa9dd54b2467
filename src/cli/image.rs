//! `holdout image`: gets an image into the engine. Each subcommand prints only the pinned reference
//! on stdout, so that a script can take it from there.

use std::io;

use anyhow::Context;
use holdout_core::report::terminal;
use holdout_protocol::setting::ImageRef;
use holdout_sandbox::engine::{Engine, Login, blocking};
use holdout_sandbox::snapshot::Checkout;

use super::console;
use super::flags::{EngineFlag, SourceFlags, one_of};
use super::progress::Progress;
use crate::host_image;
use crate::host_image::{Installer, Interpreter};
use crate::run::ImageJob;

const INTERPRETERS: &[(&str, Interpreter)] = &[
    ("node", Interpreter::Node),
    ("python", Interpreter::Python),
    ("sh", Interpreter::Sh),
    ("cc", Interpreter::Cc),
    ("cargo", Interpreter::Cargo),
    ("go", Interpreter::Go),
];

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Pack the interpreter or the compiler on this machine's PATH into a local image; needs no registry
    FromHost {
        #[arg(value_parser = one_of(INTERPRETERS))]
        interpreter: Interpreter,
        /// Also pack pip or npm, which a plan with dependencies needs
        #[arg(long)]
        installer: bool,
        #[command(flatten)]
        engine: EngineFlag,
    },
    /// Pull an image from a registry
    Pull {
        /// NAME, NAME:TAG or NAME@sha256:HEX
        reference: String,
        /// The user to sign in as [default: what docker login stored in config.json]
        #[arg(long, value_name = "NAME", requires = "password_stdin")]
        username: Option<String>,
        /// Read the password from stdin
        #[arg(long, requires = "username")]
        password_stdin: bool,
        #[command(flatten)]
        engine: EngineFlag,
    },
    /// Build a plan's image from its Dockerfile and the base commit's files, unless the engine has
    /// it already
    Build(SourceFlags),
}

pub(super) async fn run(command: Command) -> anyhow::Result<u8> {
    let progress = Progress::of_step("getting the image");
    let reference = match command {
        Command::FromHost {
            interpreter,
            installer,
            engine,
        } => {
            let engine = Engine::connect(&engine.choice()).await?;
            host_image::make(interpreter, Installer::when(installer), &engine).await?
        }
        Command::Pull {
            reference,
            username,
            engine,
            ..
        } => pull(&reference, username, &engine).await?,
        Command::Build(flags) => build(&flags).await?,
    };
    drop(progress);
    console::output(&reference.to_string())
        .context("the reference could not be written to stdout")?;
    Ok(0)
}

async fn pull(
    reference: &str,
    username: Option<String>,
    engine: &EngineFlag,
) -> anyhow::Result<ImageRef> {
    let login = match username {
        Some(username) => Some(Login {
            username,
            password: read_password().await?,
        }),
        None => Login::stored(reference),
    };
    let engine = Engine::connect(&engine.choice()).await?;
    Ok(engine.pull(reference, login.as_ref()).await?)
}

async fn read_password() -> anyhow::Result<String> {
    let text = tokio::task::spawn_blocking(|| io::read_to_string(io::stdin()))
        .await?
        .context("the password could not be read from stdin")?;
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

async fn build(flags: &SourceFlags) -> anyhow::Result<ImageRef> {
    let oracle = flags.oracle();
    let plan = oracle.plan().await.map_err(|refusal| refusal.error)?;
    let base = match oracle.open_base()? {
        Some(base) => Some(base.tree(&plan).await?),
        None => None,
    };
    let candidate = if plan.image.is_built_from_candidate() {
        let folder = flags.checkout.cwd.clone();
        Some(blocking(move || Checkout::open(&folder)?.work_tree()).await?)
    } else {
        None
    };
    let engine = Engine::connect(&oracle.options.engine).await?;
    let job = ImageJob {
        engine: &engine,
        options: &oracle.options,
        base: base.as_ref(),
        candidate: candidate.as_ref(),
    };
    let (_, reference) = job
        .obtain(&plan.image, |log| {
            console::say(&terminal::block(&log.title, &log.text.escaped()));
        })
        .await?;
    Ok(reference)
}
