//! `holdout plan calibrate`: measures how strong a plan is, against trusted code, controls and
//! mutants.

use std::sync::Arc;

use anyhow::anyhow;
use futures_util::FutureExt;
use holdout_core::evidence::Event;
use holdout_core::plan::Globs;
use tokio_util::sync::CancellationToken;

use super::flags::one_of;
use super::owner::OwnerFlags;
use super::progress::Steps;
use super::{console, owner};
use crate::authoring::calibrate;
use crate::authoring::calibrate::{CaseOrigin, Settings};

const CASE_ORIGINS: &[(&str, CaseOrigin)] = &[
    ("written", CaseOrigin::Written),
    ("generated", CaseOrigin::Generated),
];

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 the plan is sound, 1 it is not or its score is too low, 2 it \
        could not be measured.

Example:
  holdout plan calibrate ../plan.yaml --cwd . --min-score 80"
)]
pub(super) struct Flags {
    #[command(flatten)]
    owner: OwnerFlags,
    /// Fail unless the plan kills this percentage of the mutants that it reaches; up to 1, it is
    /// read as a fraction
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_score: Option<f64>,
    /// Mutate only the files that match; may be repeated [default: all that the modules load, less
    /// tests]
    #[arg(long, value_name = "GLOB")]
    mutate: Vec<String>,
    /// Test a sample of this many mutants at most; 0 runs only the trusted code and the controls
    #[arg(long, value_name = "N", default_value_t = 1000)]
    max_mutants: usize,
    /// Measure only one kind of case
    #[arg(long, value_name = "KIND", value_parser = one_of(CASE_ORIGINS))]
    only: Option<CaseOrigin>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) async fn run(flags: Flags, cancel: &CancellationToken) -> anyhow::Result<u8> {
    let files = Globs::new(&flags.mutate)
        .map_err(|rule| anyhow!("a pattern of --mutate is refused: {rule}"))?;
    let run = flags.owner.prepare().await?;
    let steps = Arc::new(Steps::new());
    let shared_steps = Arc::clone(&steps);
    let settings = Settings {
        files: if files.is_empty() { None } else { Some(files) },
        max_mutants: flags.max_mutants,
        only: flags.only,
        min_score: flags.min_score,
        progress: Box::new(move |step, done, total| shared_steps.show(step, done, total)),
    };
    let observer = |event: &Event| steps.observe(event);
    let result = owner::run_job(&run, cancel, &observer, |session| {
        calibrate::run(session, settings).boxed()
    })
    .await;
    // The progress bar is cleared before anything else is printed.
    drop(steps);
    let calibration = result?;

    if flags.json {
        console::output(&serde_json::to_string(&calibration)?)?;
    } else {
        console::output(&calibration.summary())?;
    }
    Ok(if calibration.problems.is_empty() {
        0
    } else {
        1
    })
}

/// Reads `--min-score` as a percentage. A bare number up to 1 is a fraction, because 0.8 is more
/// likely meant as 80% than as a limit that no plan could fall below.
fn percentage(text: &str) -> Result<f64, &'static str> {
    let has_percent_sign = text.ends_with('%');
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(fraction) if !has_percent_sign && fraction > 0.0 && fraction <= 1.0 => {
            Ok(fraction * 100.0)
        }
        Ok(percent) if (0.0..=100.0).contains(&percent) => Ok(percent),
        _ => Err("it must be a percentage from 0 to 100"),
    }
}
