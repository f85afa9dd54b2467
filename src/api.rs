//! Offers the oracle as a library. The command line builds its runs through [`Oracle`] too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use holdout_core::evidence::{Event, Role};
use holdout_core::plan::Plan;
use holdout_core::report::{PublicView, json};
use holdout_core::verdict::{Conclusion, Verdict};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use crate::host::check_outside;
use crate::run::{Base, CompletedRun, Manifest, Observer, Options, Refusal, Run, read_key};
use crate::seal;
use crate::seal::Key;

/// One run of a pinned plan against a checkout.
///
/// Sealed plans, approvals, judges, shards, records and signatures need the `holdout` command.
///
/// ```no_run
/// # async fn check(pin: &str) {
/// let report = holdout::Oracle::new("../plans/slug.yaml", pin, ".")
///     .base("origin/main")
///     .run(|_| {})
///     .await;
/// assert_eq!(report.verdict(), holdout::Verdict::Verified);
/// # }
/// ```
#[derive(Clone)]
pub struct Oracle {
    manifest: PathBuf,
    /// The plan's file as a commit has it. It is then not read from `manifest`.
    pub(crate) manifest_bytes: Option<Vec<u8>>,
    /// It is `None` only for the owner's commands, which give no verdict.
    pub(crate) pin: Option<String>,
    checkout: PathBuf,
    /// The revision of the base.
    pub(crate) base: Option<String>,
    /// The repository that has the base, if that is not the candidate's.
    pub(crate) base_dir: Option<PathBuf>,
    /// The file that holds the key of a sealed plan.
    pub(crate) plan_key: Option<PathBuf>,
    /// The texts of other keys that the launcher holds, which must be redacted.
    pub(crate) other_keys: Vec<String>,
    /// The earlier trees whose generated inputs are asked too.
    pub(crate) also_trees: Vec<Digest>,
    pub(crate) options: Options,
}

/// What the public may know of a run.
pub struct Report(PublicView);

impl Oracle {
    /// Describes a run of the plan at `manifest`, whose SHA-256 must be `pin`. `checkout` is the
    /// top of the candidate's repository.
    pub fn new(
        manifest: impl Into<PathBuf>,
        pin: impl Into<String>,
        checkout: impl Into<PathBuf>,
    ) -> Self {
        Self {
            manifest: manifest.into(),
            manifest_bytes: None,
            pin: Some(pin.into()),
            checkout: checkout.into(),
            base: None,
            base_dir: None,
            plan_key: None,
            other_keys: Vec::new(),
            also_trees: Vec::new(),
            options: Options::default(),
        }
    }

    /// Names the trusted base commit, in the candidate's repository.
    pub fn base(self, revision: impl Into<String>) -> Self {
        Self {
            base: Some(revision.into()),
            ..self
        }
    }

    /// Names another engine than the one at the standard socket.
    pub fn engine(mut self, url: impl Into<String>) -> Self {
        self.options.engine.url = Some(url.into());
        self
    }

    /// Runs the plan on a Tokio runtime. `progress` gets the number of cases that have ended.
    ///
    /// Every failure is given as a report. Await the future to its end, because dropping it leaves
    /// the run's volume in the engine.
    pub async fn run(self, progress: impl Fn(usize) + Sync) -> Report {
        let started = Instant::now();
        let ended = AtomicUsize::new(0);
        let observer = |event: &Event| {
            if let Event::Asked {
                role: Role::Candidate,
                ..
            } = event
            {
                progress(ended.fetch_add(1, Ordering::Relaxed) + 1);
            }
        };
        let outcome = match self.plan().await {
            Ok(plan) => Ok(self
                .execute(plan, &CancellationToken::new(), &observer)
                .await),
            Err(refusal) => Err(refusal),
        };
        Report(Refusal::view(&outcome, started.elapsed()))
    }

    /// Forgets the checkout. This is for reading a plan that no code will meet, whose file may then
    /// lie anywhere.
    pub(crate) fn without_checkout(self) -> Self {
        Self {
            checkout: PathBuf::new(),
            ..self
        }
    }

    /// Reads and opens the plan, on another thread.
    pub(crate) async fn plan(&self) -> Result<Arc<Plan>, Refusal> {
        let oracle = self.clone();
        let opened = blocking(move || Ok(oracle.open_plan())).await?;
        opened.map(Arc::new)
    }

    /// Runs an opened plan. A run that cannot start gives a result with the error in its tally.
    pub(crate) async fn execute(
        &self,
        plan: Arc<Plan>,
        cancel: &CancellationToken,
        observer: Observer<'_>,
    ) -> CompletedRun {
        match self.prepare(Arc::clone(&plan)) {
            Ok(run) => run.execute(cancel, observer).await,
            Err(error) => CompletedRun::refused(&plan, &self.options, error),
        }
    }

    /// Opens the checkout and the base, and gives the run without starting it.
    pub(crate) fn prepare(&self, plan: Arc<Plan>) -> Result<Run, RunError> {
        Ok(Run {
            plan,
            checkout: Checkout::open(&self.checkout)?,
            required_commit: None,
            base: self.open_base()?,
            plan_folder: self.manifest.parent().map(Path::to_owned),
            fetched: BTreeMap::new(),
            options: self.options.clone(),
        })
    }

    /// Opens the base, if one was named. If only a folder was, the base is that checkout's head.
    pub(crate) fn open_base(&self) -> Result<Option<Base>, RunError> {
        if self.base.is_none() && self.base_dir.is_none() {
            return Ok(None);
        }
        let folder = self.base_dir.as_ref().unwrap_or(&self.checkout);
        let revision = self.base.as_deref().unwrap_or("HEAD");
        Base::open(folder, revision).map(Some)
    }

    fn open_plan(&self) -> Result<Plan, Refusal> {
        let manifest = match &self.manifest_bytes {
            Some(bytes) => Manifest::new(&self.manifest.to_string_lossy(), bytes.clone()),
            None => Manifest::read(&self.manifest, &self.checkout)?,
        };
        let mut plan = manifest.open_with(
            self.pin.as_deref(),
            || self.read_plan_key(),
            &self.other_keys,
        )?;
        let protocol = plan.protocol;
        plan.also_ask(&self.also_trees)
            .map_err(|error| Refusal { protocol, error })?;
        Ok(plan)
    }

    fn read_plan_key(&self) -> Result<Key, RunError> {
        let path = self.plan_key.as_ref().ok_or_else(seal::no_key)?;
        check_outside(path, "key", &self.checkout)?;
        read_key(path)
    }
}

impl Report {
    /// Gives the run's verdict.
    pub fn verdict(&self) -> Verdict {
        if let Conclusion::Oracle(verdict) = self.0.verdict {
            verdict
        } else {
            Verdict::CannotVerify
        }
    }

    /// Renders the report as `holdout oracle` prints it, in the default version for the plan's
    /// protocol.
    pub fn to_json(&self) -> String {
        json::render(&self.0, self.0.protocol.default_report_version())
    }
}
