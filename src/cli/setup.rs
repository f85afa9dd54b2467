//! `holdout setup`: shows what it will do on GitHub, does it step by step, and ends with the audit.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, bail};
use holdout_protocol::text::{defuse, one_line};
use holdout_sandbox::engine::Login;

use super::console;
use super::flags::EngineFlag;
use super::protect::{print_audit, token_from_environment};
use crate::github::protect::Protect;
use crate::github::setup::{Choices, Person, Progress, Setup};
use crate::release::Release;

#[derive(clap::Args)]
#[command(
    after_help = "Run it in the checkout, after holdout init. The token is $GH_TOKEN or $GITHUB_TOKEN. It \
        must be an administrator's, and be allowed to write workflows.
After any failure, run it again: it goes on from where it stopped.
Exit codes: 0 every point of the audit is fine, 1 one is not or the merge is still to come, 2 an error.

Example:
  GH_TOKEN=$(gh auth token) holdout setup acme/widget"
)]
pub(super) struct Flags {
    #[arg(value_name = "OWNER/REPO")]
    repository: String,
    /// Ask nothing
    #[arg(long)]
    yes: bool,
    /// Stop once the pull request is open. Run the command again after the merge
    #[arg(long)]
    no_wait: bool,
    /// A user or a team who has to review changes to .github/; may be repeated [default: the
    /// administrators and maintainers]
    #[arg(long, value_name = "@NAME", value_parser = owner_name)]
    owner: Vec<String>,
    /// Require no review of .github/. One pull request can then change the plan for the next
    #[arg(long, conflicts_with = "owner")]
    no_review: bool,
    /// Use no App. A pull request can then forge the check, unless a reviewer notices
    #[arg(long, conflicts_with = "app_id")]
    no_app: bool,
    /// Use this GitHub App, and make none
    #[arg(long, value_name = "ID")]
    app_id: Option<u64>,
    /// That App's private key, unless the environment has it already
    #[arg(long, value_name = "FILE", requires = "app_id")]
    app_key: Option<PathBuf>,
    /// The environment that holds the secrets
    #[arg(long, value_name = "NAME", default_value = "holdout")]
    environment: String,
    /// The key of a sealed plan
    #[arg(long, value_name = "FILE")]
    plan_key: Option<PathBuf>,
    /// The user to pull a private image as. The password is $HOLDOUT_REGISTRY_PASSWORD
    #[arg(long, value_name = "NAME")]
    registry_username: Option<String>,
    /// The release of holdout for the workflows to use [default: the one that holdout init wrote]
    #[arg(long, value_name = "OWNER/NAME@COMMIT")]
    release: Option<Release>,
    /// The workflow to start from, if several run holdout
    #[arg(long, value_name = "FILE")]
    workflow: Option<String>,
    /// The top of the checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    cwd: PathBuf,
    /// The address of GitHub's API [default: $GITHUB_API_URL, or GitHub's own]
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
    #[command(flatten)]
    engine: EngineFlag,
}

struct Terminal;

impl Person for Terminal {
    fn tell(&self, text: &str) {
        console::say(&format!("   {}\n", one_line(text)));
    }

    fn open(&self, url: &str) {
        if console::can_ask() {
            let program = if cfg!(target_os = "macos") {
                "open"
            } else {
                "xdg-open"
            };
            // The address has been shown, so a machine with no browser loses nothing.
            let mut browser = Command::new(program);
            browser
                .arg(url)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            drop(browser.spawn());
        }
    }
}

pub(super) async fn run(flags: Flags) -> anyhow::Result<u8> {
    let token = token_from_environment().context(
        "there is no token. Put an administrator's into GH_TOKEN, as with GH_TOKEN=$(gh auth token)",
    )?;
    let api_url = flags.api_url.as_deref();
    let protect = Protect::new(&flags.repository, api_url, Some(&token))?;
    let anonymous = Protect::new(&flags.repository, api_url, None)?;
    let mut setup = Setup::survey(protect, anonymous, flags.choices()?).await?;

    let steps = setup.steps();
    let mut text = format!("{}\n", setup.launcher_in_words());
    for (step, number) in steps.iter().zip(1..) {
        text += &format!("{number}. {}\n", setup.describe(step));
    }
    for warning in &setup.warnings {
        text += &format!("Warning: {warning}\n");
    }
    console::say(&defuse(&text));
    if !steps.is_empty() && !flags.yes {
        confirm().await?;
    }

    for (step, number) in steps.iter().zip(1..) {
        console::say(&defuse(&format!(
            "\n[{number}/{}] {}\n",
            steps.len(),
            setup.describe(step)
        )));
        let progress = setup.take(step, &Terminal).await;
        let progress =
            progress.context("setup stopped, and goes on from there if you run it again")?;
        if progress == Progress::AwaitsMerge {
            return Ok(1);
        }
    }
    console::say("\n");
    print_audit(setup.protect()).await
}

impl Flags {
    fn choices(&self) -> anyhow::Result<Choices> {
        let variable = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
        let login = match &self.registry_username {
            Some(username) => Some(Login {
                username: username.clone(),
                password: variable("HOLDOUT_REGISTRY_PASSWORD")
                    .context("--registry-username needs the variable HOLDOUT_REGISTRY_PASSWORD")?,
            }),
            None => None,
        };
        Ok(Choices {
            checkout: self.cwd.clone(),
            workflow: self.workflow.clone(),
            release: self.release.clone(),
            wants_app: !self.no_app,
            wants_review: !self.no_review,
            waits: !self.no_wait,
            owners: self.owner.clone(),
            environment: self.environment.clone(),
            app_id: self.app_id,
            app_key: self.app_key.clone(),
            plan_key: self.plan_key.clone(),
            plan_token: variable("HOLDOUT_PLAN_TOKEN"),
            login,
            engine: self.engine.choice(),
        })
    }
}

async fn confirm() -> anyhow::Result<()> {
    if !console::can_ask() {
        bail!("nothing was changed, because there is no terminal to ask on. To go on, pass --yes.");
    }
    let answer = console::ask("Go on? [y/N] ").await?;
    if !answer.to_lowercase().starts_with('y') {
        bail!("nothing was changed.");
    }
    Ok(())
}

fn owner_name(text: &str) -> Result<String, &'static str> {
    let name = text.trim_start_matches('@');
    if name.is_empty()
        || !name
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || b"-_./".contains(&it))
    {
        return Err("an owner is @USER or @ORGANISATION/TEAM");
    }
    Ok(format!("@{name}"))
}
