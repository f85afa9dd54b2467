//! `holdout protect`: audits whether a pull request could get round the check in a GitHub
//! repository, and can require the check there.

use anyhow::ensure;
use holdout_protocol::text::one_line;

use super::console;
use super::exit_code::FAILURE;
use crate::github::protect::{Point, Presence, Protect, State};

#[derive(clap::Args)]
#[command(
    after_help = "The token is $GH_TOKEN or $GITHUB_TOKEN; an administrator's sees the most.\n\
                        Exit codes: 0 every point is fine, 1 one is open or unknown, 2 an error."
)]
pub(super) struct Flags {
    /// A repository, or an organisation for all of its repositories
    #[arg(value_name = "OWNER/REPO | ORGANISATION")]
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
    let is_organisation = !flags.repository.contains('/');
    // A client needs some repository, although the list of an organisation's does not.
    let suffix = if is_organisation { "/any" } else { "" };
    let defaults = Protect::new(
        &format!("{}{suffix}", flags.repository),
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
    ensure!(
        token.is_some() || !flags.apply,
        "--apply needs an administrator's token in GH_TOKEN or GITHUB_TOKEN"
    );
    if is_organisation {
        return run_on_each(&protect, &flags.repository, flags.apply).await;
    }
    if flags.apply {
        apply(&protect).await?;
    }
    print_audit(&protect).await
}

async fn apply(protect: &Protect) -> anyhow::Result<()> {
    let what_changed = protect.apply().await?;
    console::say(&format!("{}\n", one_line(&what_changed)));
    Ok(())
}

/// Audits one repository, prints every point, and gives the exit code.
pub(super) async fn print_audit(protect: &Protect) -> anyhow::Result<u8> {
    let points = protect.audit().await?;
    for point in &points {
        console::output(&line_of(point))?;
    }
    let worst = worst_of(&points);
    console::output(&format!("\n{}", conclusion(worst)))?;
    Ok(u8::from(worst != State::Fine))
}

/// Prints a line for each repository, with the points that are not fine. An error costs only its own
/// repository.
async fn run_on_each(template: &Protect, organisation: &str, applies: bool) -> anyhow::Result<u8> {
    let commands = template.for_each_in(organisation).await?;
    ensure!(
        !commands.is_empty(),
        "the token sees no repository of this organisation"
    );
    let mut fine = 0;
    let mut has_error = false;
    for (name, protect) in &commands {
        let (state, details) = state_of(protect, applies).await.unwrap_or_else(|error| {
            has_error = true;
            (State::Unknown, vec![one_line(&format!("{error:#}"))])
        });
        fine += usize::from(state == State::Fine);
        console::output(&format!("{:<8} {name}", state.name()))?;
        for detail in details {
            console::output(&format!("  | {detail}"))?;
        }
    }
    let all = commands.len();
    console::output(&format!(
        "\nEvery point is fine in {fine} of the {all} repositories that the token sees."
    ))?;
    Ok(if has_error {
        FAILURE
    } else {
        u8::from(fine < all)
    })
}

async fn state_of(protect: &Protect, applies: bool) -> anyhow::Result<(State, Vec<String>)> {
    let presence = protect.presence().await?;
    // Requiring a check that nothing posts would block every merge.
    if applies && presence == Presence::GivesCheck {
        apply(protect).await?;
    }
    let mut points = protect.audit().await?;
    let worst = worst_of(&points);
    // A rule of the organisation's may run holdout in a repository that has no launcher of its own.
    if presence == Presence::Absent && points[0].state == State::Open {
        return Ok((worst, vec!["holdout is not set up here".to_owned()]));
    }
    points.retain(|point| point.state != State::Fine);
    Ok((worst, points.iter().map(line_of).collect()))
}

fn line_of(point: &Point) -> String {
    format!(
        "{:<8} {:<9} {}",
        point.state.name(),
        point.name,
        one_line(&point.detail)
    )
}

fn worst_of(points: &[Point]) -> State {
    let states = points.iter().map(|point| point.state);
    states.max().unwrap_or(State::Unknown)
}

pub(super) fn token_from_environment() -> Option<String> {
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
            "A pull request can get round the check. holdout setup closes most of these ways, and \
             docs/github.md explains each."
        }
    }
}
