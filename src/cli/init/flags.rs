//! The flags of `holdout init`, and the questions that fill in those which were left open.

use std::path::PathBuf;

use anyhow::anyhow;
use holdout_protocol::runtime::Language;

use crate::authoring::project::{Project, Toolchain};
use crate::cli::console;
use crate::cli::flags::EngineFlag;
use crate::cli::writing::{BoundaryFlag, RuntimeFlag};
use crate::release::Release;

#[derive(clap::Args)]
#[command(after_help = "On a terminal it asks about what the flags leave open.

Examples:
  holdout init
  holdout init --image python:3.13 --seal --yes")]
pub(in crate::cli) struct Flags {
    /// The top of the checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub(super) cwd: PathBuf,
    /// The image to start from; a tag is pulled [default: one made of this machine's interpreter]
    #[arg(long, value_name = "REFERENCE")]
    pub(super) image: Option<String>,
    /// The project's language [default: from its files]
    #[arg(long)]
    pub(super) language: Option<RuntimeFlag>,
    /// Check the project from outside, as a command-line program or as a service [default: from its
    /// files]
    #[arg(long, conflicts_with = "language")]
    pub(super) boundary: Option<BoundaryFlag>,

    /// The command-line program, as a path in the built tree [default: from the project's files]
    #[arg(long, value_name = "PATH", conflicts_with_all = ["language", "service"])]
    pub(super) program: Option<String>,

    /// The command that starts the service, in one argument [default: from the project's files]
    #[arg(
        long,
        value_name = "COMMAND",
        requires = "port",
        conflicts_with = "language"
    )]
    pub(super) service: Option<String>,

    /// The port on which that command listens
    #[arg(long, requires = "service", value_parser = clap::value_parser!(u16).range(1..))]
    pub(super) port: Option<u16>,

    /// The folder for a private plan, or for its key if it is sealed [default: NAME-holdout, beside
    /// the checkout]
    #[arg(long, value_name = "DIR")]
    pub(super) plan_dir: Option<PathBuf>,
    /// Keep the plan in the repository, encrypted, and not in a repository of its own
    #[arg(long)]
    pub(super) seal: bool,
    /// The private repository that will hold a plan that is not sealed
    #[arg(long, value_name = "OWNER/NAME", conflicts_with = "seal")]
    pub(super) plan_repository: Option<String>,
    /// Leave the project's own tests out of the plan, to record or write cases instead
    #[arg(long)]
    pub(super) no_split_tests: bool,
    /// The release of holdout for the workflow to use [default: this program's own, unless it was
    /// built from source]
    #[arg(long, value_name = "OWNER/NAME@COMMIT")]
    pub(super) release: Option<Release>,
    /// Ask nothing
    #[arg(long)]
    pub(super) yes: bool,
    /// Replace a plan and a workflow that exist. A key is never replaced
    #[arg(long)]
    pub(super) force: bool,
    #[command(flatten)]
    pub(super) engine: EngineFlag,
}

impl Flags {
    /// Asks on the terminal for the image, the release and where the plan is kept, unless flags have settled
    /// those. A public plan needs no hiding place.
    pub(super) async fn ask_about_open_choices(&mut self, project: &Project) -> anyhow::Result<()> {
        if self.image.is_none() {
            self.image = ask_for_image(project).await?;
        }
        if self.release.is_none() {
            let answer = console::ask(
                "This holdout was built from source. Which release should GitHub run? Give \
                 OWNER/NAME@COMMIT, or nothing to say so later. ",
            )
            .await?;
            if !answer.is_empty() {
                self.release = Some(answer.parse().map_err(|rule| anyhow!("{rule}."))?);
            }
        }
        if !self.seal && self.plan_repository.is_none() && !self.is_plan_public(project) {
            let answer = console::ask(
                "Keep the plan in this repository, sealed? Otherwise it needs a private one of \
                 its own. [Y/n] ",
            )
            .await?;
            self.seal = !answer.to_lowercase().starts_with('n');
        }
        Ok(())
    }

    /// Tells whether the plan goes into the repository in clear. A plan of split tests does, unless
    /// a flag names another place.
    pub(super) fn is_plan_public(&self, project: &Project) -> bool {
        let names_place = self.seal || self.plan_repository.is_some() || self.plan_dir.is_some();
        project.split_suite.is_some() && !names_place
    }
}

pub(super) fn usual_image(project: &Project) -> &'static str {
    match project.program.as_ref().and_then(|it| it.toolchain) {
        Some(Toolchain::Cargo) => "rust:1",
        Some(Toolchain::Go) => "golang:1",
        Some(Toolchain::Make) => "gcc:14",
        None if project.runtime.runs_commands() => "debian:13",
        None if project.runtime.loads(Language::Python) => "python:3.13",
        None => "node:22",
    }
}

/// Gives the image to pull, or `None` for this machine's own interpreter.
async fn ask_for_image(project: &Project) -> anyhow::Result<Option<String>> {
    let default = usual_image(project);
    let question = format!(
        "Which image should be pulled? Say local to use this machine's interpreter. [{default}] "
    );
    let answer = console::ask(&question).await?;
    Ok(match answer.as_str() {
        "local" => None,
        "" => Some(default.to_owned()),
        _ => Some(answer),
    })
}
