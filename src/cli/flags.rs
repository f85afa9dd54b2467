//! The flags that several commands share: the plan, the checkout and the engine.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum as _;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use holdout_sandbox::engine::EngineChoice;

use super::writing::BoundaryFlag;
use crate::api::Oracle;
use crate::packages::PackageAccess;
use crate::run::Options;

/// The flags that name a pinned plan, and the checkout that it runs on.
#[derive(clap::Args)]
pub(super) struct SourceFlags {
    /// The plan. One in clear that has cases must lie outside the candidate's repository
    #[arg(long, value_name = "FILE")]
    pub(super) manifest: PathBuf,
    /// The SHA-256 that the plan must have
    #[arg(long, value_name = "PIN")]
    pub(super) sha256: String,
    #[command(flatten)]
    pub(super) checkout: CheckoutFlags,
}

/// The flags that say where a plan runs: the checkout, its base and the engine.
#[derive(clap::Args)]
pub(super) struct CheckoutFlags {
    /// The age identity that opens a sealed plan
    #[arg(long, value_name = "FILE")]
    pub(super) plan_key: Option<PathBuf>,
    /// The top of the checkout
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub(super) cwd: PathBuf,
    /// The trusted base commit
    #[arg(long, value_name = "REV")]
    pub(super) base: Option<String>,
    /// The repository that has the base commit [default: the candidate's]
    #[arg(long, value_name = "DIR")]
    pub(super) base_dir: Option<PathBuf>,
    /// Pull the plan's images, by digest, if they are missing
    #[arg(long)]
    pull: bool,
    /// A folder outside the checkout, in which downloaded dependencies are kept between runs
    #[arg(long, value_name = "DIR")]
    package_cache: Option<PathBuf>,
    #[command(flatten)]
    pub(super) engine: EngineFlag,
}

#[derive(clap::Args)]
pub(super) struct EngineFlag {
    /// The Docker engine, as unix:///PATH or tcp://HOST:PORT [default: $HOLDOUT_ENGINE, or the
    /// standard socket]
    #[arg(long, value_name = "URL")]
    engine: Option<String>,
    /// The container runtime, such as runsc [default: the engine's]
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
    /// How long the engine may stay silent on a request [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u16).range(1..=3600))]
    engine_timeout_secs: Option<u16>,
}

impl EngineFlag {
    /// Reads `--runtime command` and `--runtime http` as `--boundary`. A plan's key for those is
    /// `runtime`, so people type that, and no container runtime has either name.
    pub(super) fn take_boundary(&mut self) -> Option<BoundaryFlag> {
        let boundary = BoundaryFlag::from_str(self.runtime.as_deref()?, false).ok()?;
        self.runtime = None;
        Some(boundary)
    }

    /// Gives the engine that the flags or `$HOLDOUT_ENGINE` name. An empty address counts as none.
    pub(super) fn choice(&self) -> EngineChoice {
        let url = self
            .engine
            .clone()
            .or_else(|| std::env::var("HOLDOUT_ENGINE").ok());
        EngineChoice {
            url: url.filter(|url| !url.is_empty()),
            runtime: self.runtime.clone(),
            patience: self
                .engine_timeout_secs
                .map(|seconds| Duration::from_secs(seconds.into())),
        }
    }
}

impl SourceFlags {
    pub(super) fn oracle(&self) -> Oracle {
        self.checkout.oracle(&self.manifest, &self.sha256)
    }
}

impl CheckoutFlags {
    /// Gives an oracle that runs the plan at `manifest` on this checkout, if the plan has `pin`.
    pub(super) fn oracle(&self, manifest: &Path, pin: &str) -> Oracle {
        let mut oracle = Oracle::new(manifest, pin, &self.cwd);
        oracle.plan_key = self.plan_key.clone();
        oracle.base = self.base.clone();
        oracle.base_dir = self.base_dir.clone();
        oracle.options = Options {
            engine: self.engine.choice(),
            pull: self.pull,
            packages: PackageAccess {
                cache: self.package_cache.clone(),
                logins: std::env::var("HOLDOUT_PACKAGE_LOGINS").unwrap_or_default(),
            },
            ..Options::default()
        };
        oracle
    }
}

/// Gives a parser for a flag that takes one of the words in `choices`, each paired with its value.
pub(super) fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let words = choices.iter().map(|(word, _)| *word);
    PossibleValuesParser::new(words).try_map(|given: String| {
        match choices.iter().find(|(word, _)| *word == given) {
            Some((_, value)) => Ok(*value),
            None => Err("it is unknown"),
        }
    })
}
