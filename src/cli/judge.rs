//! The flags that choose who grades a plan's judged groups.

use std::path::PathBuf;
use std::time::Duration;

use crate::judge::{Choice, Place};

#[derive(clap::Args)]
#[command(next_help_heading = "Judged groups")]
pub(super) struct JudgeFlags {
    /// An OpenAI-compatible API, such as https://HOST/v1, which gets hidden inputs too. Its key is
    /// $HOLDOUT_JUDGE_KEY
    #[arg(long, value_name = "URL")]
    judge_url: Option<String>,
    /// The codex program; refused inside GitHub Actions
    #[arg(long, value_name = "PROGRAM", conflicts_with = "judge_url")]
    judge_command: Option<PathBuf>,
    /// The time for one request to the judge
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = Choice::DEFAULT_TIMEOUT_SECS,
        value_parser = clap::value_parser!(u16).range(1..=3600)
    )]
    judge_timeout_secs: u16,
}

impl JudgeFlags {
    /// Gives the judge that the flags name, if they name one.
    pub(super) fn choice(&self) -> Option<Choice> {
        let place = match (&self.judge_url, &self.judge_command) {
            (Some(url), _) => Place::Endpoint {
                url: url.clone(),
                key: key_from_environment(),
            },
            (None, Some(program)) => Place::Command(program.clone()),
            (None, None) => return None,
        };
        Some(Choice {
            place,
            timeout: Duration::from_secs(self.judge_timeout_secs.into()),
        })
    }
}

fn key_from_environment() -> Option<String> {
    std::env::var("HOLDOUT_JUDGE_KEY")
        .ok()
        .map(|key| key.trim().to_owned())
        .filter(|key| !key.is_empty())
}
