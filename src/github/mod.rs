//! holdout on GitHub: the action, from its inputs to its check run, and the audit of a repository's rules.

mod app;
mod base;
mod check_run;
mod client;
mod commits;
mod event;
mod files;
mod inputs;
mod poster;
pub(crate) mod protect;
mod request;
mod shards;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use holdout_core::plan::Mode;
use holdout_core::report::PublicView;
use holdout_protocol::error::{Reason, RunError};
use holdout_sandbox::engine::Engine;
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use self::client::Client;
use self::event::Trigger;
use self::files::Reports;
use self::inputs::Inputs;
use self::poster::Poster;
use self::request::Request;
use crate::run::{CompletedRun, Refusal, clear_outputs, offer_approval_elsewhere};

/// With the engine's clean-up, this fits the 7.5 seconds that the runner gives a cancelled step.
const REQUEST_AFTER_SIGNAL: Duration = Duration::from_millis(1500);

/// What the command line has to print.
pub(crate) struct Finished {
    pub(crate) view: PublicView,
    pub(crate) warnings: Vec<String>,
}

/// `None` unless the step is a shard's, which posts and reports nothing.
pub(crate) async fn run_shard(cancel: &CancellationToken) -> Option<Result<(), RunError>> {
    let inputs = Inputs::from_environment();
    inputs.optional("shard")?;
    let run = async {
        let request = Request {
            inputs: &inputs,
            trigger: &Trigger::from_environment()?,
            client: &client(&inputs)?,
        };
        request
            .run(cancel)
            .await
            .map_err(|refusal| refusal.error)?
            .trouble()
            .map_or(Ok(()), Err)
    };
    Some(run.await)
}

pub(crate) async fn run(cancel: &CancellationToken) -> Finished {
    let inputs = Inputs::from_environment();
    let mut step = Step {
        started: Instant::now(),
        manifest: inputs.optional("manifest").unwrap_or_default().into(),
        is_plan_fetched: inputs.optional("plan-repository").is_some(),
        attestation: None,
        is_suite: inputs.mode() == Ok(Mode::Suite),
        reports: Reports::new(inputs.optional("junit")),
        warnings: Vec::new(),
    };
    let mut outcome = match step.check_and_post(&inputs, cancel).await {
        Ok(outcome) => outcome,
        Err(error) => {
            let mut outcome = Err(Refusal::of_name(
                inputs.optional("manifest").unwrap_or_default(),
                error,
            ));
            step.write_reports(&mut outcome);
            outcome
        }
    };
    let report_path = step.reports.path().to_owned();
    step.record(&mut outcome, files::write_summary);
    step.record(&mut outcome, |view| {
        files::write_outputs(view, &report_path)
    });
    Finished {
        view: step.view(&outcome),
        warnings: step.warnings,
    }
}

/// Gives the number of killed runs whose containers and volumes it removed.
pub(crate) async fn remove_leftovers() -> Result<usize, RunError> {
    Ok(Engine::connect(&Inputs::from_environment().engine())
        .await?
        .remove_dead_runs()
        .await?
        .removed
        .len())
}

type ActionOutcome = Result<CompletedRun, Refusal>;

struct Step {
    started: Instant,
    is_suite: bool,
    manifest: PathBuf,
    is_plan_fetched: bool,
    attestation: Option<PathBuf>,
    reports: Reports,
    warnings: Vec<String>,
}

impl Step {
    /// The error is for a step that cannot even tell where to post.
    async fn check_and_post(
        &mut self,
        inputs: &Inputs,
        cancel: &CancellationToken,
    ) -> Result<ActionOutcome, RunError> {
        let [evidence, attestation] =
            ["evidence", "attestation"].map(|name| inputs.optional(name).map(Path::new));
        clear_outputs(
            [evidence, attestation],
            Path::new(inputs.optional("manifest").unwrap_or_default()),
        )?;
        self.attestation = attestation.map(Path::to_owned);
        let trigger = Trigger::from_environment()?;
        let client = client(inputs)?;
        let mut poster = Poster::new(inputs, &trigger, &client)?;
        let mut outcome = match with_grace(cancel, poster.start()).await {
            Err(why) if poster.is_required() => Err(Refusal::of_name(
                inputs.required("manifest")?,
                unposted(why),
            )),
            started => {
                self.warnings.extend(started.err());
                Request {
                    inputs,
                    trigger: &trigger,
                    client: &client,
                }
                .run(cancel)
                .await
            }
        };
        self.write_reports(&mut outcome);

        let checkout = Checkout::open(inputs.candidate()).ok();
        let is_in_checkout = |path: &str| {
            checkout
                .as_ref()
                .is_some_and(|checkout| checkout.has_on_disk(path))
        };
        match with_grace(cancel, poster.finish(&self.view(&outcome), is_in_checkout)).await {
            Err(why) if poster.is_required() => {
                self.fail(&mut outcome, unposted(why));
                self.write_reports(&mut outcome);
            }
            finished => self.warnings.extend(finished.err()),
        }
        cancel.run_until_cancelled(poster.sign_out()).await;
        Ok(outcome)
    }

    fn write_reports(&mut self, outcome: &mut ActionOutcome) {
        if let Err(error) = self.reports.write(&self.view(outcome)) {
            self.fail(outcome, error);
            // What can be written must say so too.
            let _ = self.reports.write(&self.view(outcome));
        }
    }

    fn record(
        &mut self,
        outcome: &mut ActionOutcome,
        write: impl FnOnce(&PublicView) -> Result<(), RunError>,
    ) {
        if let Err(error) = write(&self.view(outcome)) {
            self.fail(outcome, error);
            let _ = self.reports.write(&self.view(outcome));
        }
    }

    /// A step that cannot record a pass must not end as one.
    fn fail(&mut self, outcome: &mut ActionOutcome, error: RunError) {
        self.warnings.push(error.to_string());
        self.attestation
            .iter()
            .for_each(|path| drop(std::fs::remove_file(path)));
        if let Ok(run) = outcome {
            run.tally.fail(error);
        }
    }

    fn view(&self, outcome: &ActionOutcome) -> PublicView {
        let mut view = Refusal::view(outcome, self.started.elapsed());
        let repository = runner_variable("GITHUB_REPOSITORY").unwrap_or_default();
        offer_approval_elsewhere(&mut view, &self.manifest, self.is_plan_fetched, &repository);
        if self.is_suite {
            view.without_cases()
        } else {
            view
        }
    }
}

/// Lets a request to GitHub go on briefly after a signal, so that a check run is not left in progress.
async fn with_grace(
    cancel: &CancellationToken,
    request: impl Future<Output = Result<(), String>>,
) -> Result<(), String> {
    tokio::select! {
        result = request => result,
        () = cancel.cancelled().then(|()| tokio::time::sleep(REQUEST_AFTER_SIGNAL)) => {
            Err("The run was cancelled before GitHub answered.".to_owned())
        }
    }
}

fn client(inputs: &Inputs) -> Result<Client, RunError> {
    Client::new(None, inputs.optional("token"))
        .for_repository(&runner_variable("GITHUB_REPOSITORY")?)
}

fn unposted(why: String) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        why,
        "The App's check is the required one, so the job fails without it. Run it again.",
    )
}

/// A variable that the runner always sets.
fn runner_variable(name: &str) -> Result<String, RunError> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.is_empty())
        .ok_or_else(|| {
            RunError::launcher(
                format!("{name} is not set."),
                "holdout action is for GitHub's runner. Elsewhere, use holdout oracle.",
            )
        })
}
