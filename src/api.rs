//! The oracle as a library.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use holdout_core::evidence::{Event, Role};
use holdout_core::plan::Plan;
use holdout_core::report::{PublicView, json};
use holdout_core::verdict::{Conclusion, Verdict};
use holdout_protocol::error::RunError;
use holdout_sandbox::engine::blocking;
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use crate::host::check_outside;
use crate::run::{Base, CompletedRun, Manifest, Observer, Options, Refusal, Run, read_key};
use crate::seal;

/// One run of a pinned plan against a checkout.
///
/// Sealed plans, judges, shards, records and signatures need the `holdout` command.
///
/// ```no_run
/// # async fn check(pin: &str) {
/// let report = holdout::Oracle::new("../plans/slug.yaml", pin, ".").base("origin/main").run(|_| {}).await;
/// assert_eq!(report.verdict(), holdout::Verdict::Verified);
/// # }
/// ```
#[derive(Clone)]
pub struct Oracle {
    manifest: PathBuf,
    pub(crate) pin: Option<String>,
    checkout: PathBuf,
    pub(crate) base: Option<String>,
    pub(crate) base_dir: Option<PathBuf>,
    pub(crate) plan_key: Option<PathBuf>,
    /// The texts of keys that the launcher holds, to be redacted.
    pub(crate) other_keys: Vec<String>,
    pub(crate) options: Options,
}

/// What the public may know of a run.
pub struct Report(PublicView);

impl Oracle {
    /// `pin` is the SHA-256 of the plan at `manifest`, and `checkout` the top of the candidate's repository.
    pub fn new(
        manifest: impl Into<PathBuf>,
        pin: impl Into<String>,
        checkout: impl Into<PathBuf>,
    ) -> Self {
        let (manifest, pin, checkout) = (manifest.into(), Some(pin.into()), checkout.into());
        Self {
            manifest,
            pin,
            checkout,
            base: None,
            base_dir: None,
            plan_key: None,
            other_keys: Vec::new(),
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
    /// Every failure is a report. Await it to the end: dropping it leaves the run's volume in the engine.
    pub async fn run(self, progress: impl Fn(usize) + Sync) -> Report {
        let (started, ended) = (Instant::now(), AtomicUsize::new(0));
        let observer = |event: &Event| {
            if let Event::Asked {
                role: Role::Candidate,
                ..
            } = event
            {
                progress(ended.fetch_add(1, Ordering::Relaxed) + 1);
            }
        };
        let outcome = async {
            Ok(self
                .execute(self.plan().await?, &CancellationToken::new(), &observer)
                .await)
        }
        .await;
        Report(Refusal::view(&outcome, started.elapsed()))
    }

    /// For reading a plan that no code will meet, which may then lie anywhere.
    pub(crate) fn without_checkout(self) -> Self {
        Self {
            checkout: PathBuf::new(),
            ..self
        }
    }

    pub(crate) async fn plan(&self) -> Result<Arc<Plan>, Refusal> {
        let Self {
            manifest,
            pin,
            checkout,
            plan_key,
            other_keys,
            ..
        } = self.clone();
        let read = move || {
            let key = || {
                let path = plan_key.ok_or_else(seal::no_key)?;
                check_outside(&path, "key", &checkout).and_then(|()| read_key(&path))
            };
            Manifest::read(&manifest, &checkout)?.open_if(pin.as_deref(), key, &other_keys)
        };
        blocking(move || Ok(read())).await?.map(Arc::new)
    }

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

    pub(crate) fn prepare(&self, plan: Arc<Plan>) -> Result<Run, RunError> {
        Ok(Run {
            plan,
            checkout: Checkout::open(&self.checkout)?,
            required_commit: None,
            base: self.open_base()?,
            plan_folder: self.manifest.parent().map(Into::into),
            fetched: [].into(),
            options: self.options.clone(),
        })
    }

    /// With only a folder, the base is that checkout's head.
    pub(crate) fn open_base(&self) -> Result<Option<Base>, RunError> {
        if self.base.is_none() && self.base_dir.is_none() {
            return Ok(None);
        }
        Base::open(
            self.base_dir.as_ref().unwrap_or(&self.checkout),
            self.base.as_deref().unwrap_or("HEAD"),
        )
        .map(Some)
    }
}

impl Report {
    /// The verdict.
    pub fn verdict(&self) -> Verdict {
        if let Conclusion::Oracle(verdict) = self.0.verdict {
            verdict
        } else {
            Verdict::CannotVerify
        }
    }

    /// The report that `holdout oracle` prints, in the default version for the plan's protocol.
    pub fn to_json(&self) -> String {
        json::render(&self.0, self.0.protocol.default_report_version())
    }
}
