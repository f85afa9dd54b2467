//! `holdout protect`: audits whether a pull request could get round the check in a GitHub
//! repository, and can require the check there.

use anyhow::ensure;
use holdout_protocol::text::one_line;

use super::console;
use crate::github::protect::{Protect, State};

#[derive(clap::Args)]
#[command(
    after_help = "The token is $GH_TOKEN or $GITHUB_TOKEN; an administrator's sees the most.\n\
                        Exit codes: 0 every point is fine, 1 one is open or unknown, 2 an error."
)]
pub(super) struct Flags {
    #[arg(value_name = "OWNER/REPO")]
    repository: String,
    /// The protected branch [default: the repository's default branch]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The required check's name [default: the one that the workflows give; for --print, the
    /// examples']
    #[arg(long, value_name = "NAME")]
    check: Option<String>,
    /// The GitHub App that must be the check's only source
    #[arg(long, value_name = "ID")]
    app_id: Option<u64>,
    /// Require, or audit, the check of mode: verify as well
    #[arg(long)]
    with_verify: bool,
    /// Print a ruleset that requires the check, as JSON, and ask GitHub nothing
    #[arg(long, conflicts_with = "apply")]
    print: bool,
    /// Create or update holdout's own ruleset first; no other is touched
    #[arg(long)]
    apply: bool,
    /// For GitHub Enterprise Server, https://HOST/api/v3 [default: $GITHUB_API_URL, or GitHub's
    /// own]
    #[arg(long, value_name = "URL")]
    api_url: Option<String>,
}

pub(super) async fn run(flags: Flags) -> anyhow::Result<u8> {
    let token = token_from_environment();
    let defaults = Protect::new(
        &flags.repository,
        flags.api_url.as_deref(),
        token.as_deref(),
    )?;
    let protect = Protect {
        branch: flags.branch,
        check: flags.check,
        app_id: flags.app_id,
        with_verify: flags.with_verify,
        ..defaults
    };
    if flags.print {
        console::output(&serde_json::to_string_pretty(&protect.ruleset())?)?;
        return Ok(0);
    }
    if flags.apply {
        ensure!(
            token.is_some(),
            "--apply needs an administrator's token in GH_TOKEN or GITHUB_TOKEN"
        );
        let what_changed = protect.apply().await?;
        console::say(&format!("{}\n", one_line(&what_changed)));
    }

    let points = protect.audit().await?;
    for point in &points {
        console::output(&format!(
            "{:<8} {:<9} {}",
            point.state.name(),
            point.name,
            one_line(&point.detail)
        ))?;
    }
    let worst = points
        .iter()
        .map(|point| point.state)
        .max()
        .unwrap_or(State::Unknown);
    console::output(&format!("\n{}", conclusion(worst)))?;
    Ok(if worst == State::Fine { 0 } else { 1 })
}

fn token_from_environment() -> Option<String> {
    ["GH_TOKEN", "GITHUB_TOKEN"]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|token| !token.is_empty())
}

fn conclusion(worst: State) -> &'static str {
    match worst {
        State::Fine => "None of these ways round the check is open.",
        State::Unknown => {
            "Whether a pull request can get round the check is unknown. An administrator's token \
             sees more."
        }
        State::Open => {
            "A pull request can get round the check. docs/github.md shows the set-ups that close \
             this."
        }
    }
}
