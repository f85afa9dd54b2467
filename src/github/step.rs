//! The action as one step of a job: it posts that a check has started, runs the plan, and then
//! records the verdict in files and on the commit.
//!
//! A step that cannot record a pass must not end as one, so a failure to write a file, or to post
//! a required check, takes the verdict back.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use holdout_core::report::PublicView;
use holdout_protocol::error::{Reason, RunError};
use holdout_sandbox::engine::Engine;
use holdout_sandbox::snapshot::Checkout;
use tokio_util::sync::CancellationToken;

use super::client::Client;
use super::comment::Comment;
use super::event::Trigger;
use super::files::{self, Reports};
use super::inputs::Inputs;
use super::poster::Poster;
use super::run_request::RunRequest;
use super::runner::runner_variable;
use crate::run::{CompletedRun, Observer, Refusal, clear_outputs, offer_approval_elsewhere};

/// How long a request to GitHub may go on after a signal. Together with the engine's clean-up,
/// this fits in the 7.5 seconds that the runner gives a cancelled step.
const REQUEST_AFTER_SIGNAL: Duration = Duration::from_millis(1500);

/// What the command line has to print when the step ends.
pub(crate) struct Finished {
    pub(crate) view: PublicView,
    pub(crate) warnings: Vec<String>,
}

/// Runs the step as one shard, which writes its record but posts and reports nothing. Gives `None`
/// if the inputs name no shard.
pub(crate) async fn run_shard(
    cancel: &CancellationToken,
    observer: Observer<'_>,
) -> Option<Result<(), RunError>> {
    let inputs = Inputs::from_environment();
    if !inputs.is_set("shard") {
        return None;
    }
    Some(record_shard(&inputs, cancel, observer).await)
}

/// Runs the step that gives the verdict. Every error ends up in the view or among the warnings.
pub(crate) async fn run(cancel: &CancellationToken, observer: Observer<'_>) -> Finished {
    let inputs = Inputs::from_environment();
    let mut step = Step::new(&inputs);
    let mut outcome = match step.check_and_post(&inputs, cancel, observer).await {
        Ok(outcome) => outcome,
        Err(error) => {
            let manifest = inputs.optional("manifest").unwrap_or_default();
            let mut outcome = Err(Refusal::of_name(manifest, error));
            step.write_reports(&mut outcome);
            outcome
        }
    };
    step.write_runner_files(&mut outcome);
    Finished {
        view: step.view(&outcome),
        warnings: step.warnings,
    }
}

/// Removes the containers and volumes of runs that were killed, and gives the number of those runs.
pub(crate) async fn remove_leftovers() -> Result<usize, RunError> {
    let inputs = Inputs::from_environment();
    let engine = Engine::connect(&inputs.engine()).await?;
    let dead_runs = engine.remove_dead_runs().await?;
    Ok(dead_runs.removed.len())
}

type ActionOutcome = Result<CompletedRun, Refusal>;

struct Step {
    started: Instant,
    is_suite: bool,
    manifest: PathBuf,
    /// Whether the plan comes from another repository, rather than from a file of this job.
    is_plan_fetched: bool,
    /// The attestation to delete if the verdict is taken back. It is set only once the path is
    /// known not to hold somebody else's file.
    attestation: Option<PathBuf>,
    reports: Reports,
    warnings: Vec<String>,
}

impl Step {
    fn new(inputs: &Inputs) -> Self {
        Self {
            started: Instant::now(),
            is_suite: inputs.is_suite(),
            manifest: inputs.optional("manifest").unwrap_or_default().into(),
            is_plan_fetched: inputs.is_set("plan-repository"),
            attestation: None,
            reports: Reports::new(inputs.optional("junit")),
            warnings: Vec::new(),
        }
    }

    /// Runs the plan, writes the reports and posts the verdict. The outer error is for a step that
    /// fails before it can post anything.
    async fn check_and_post(
        &mut self,
        inputs: &Inputs,
        cancel: &CancellationToken,
        observer: Observer<'_>,
    ) -> Result<ActionOutcome, RunError> {
        let evidence = inputs.optional("evidence").map(Path::new);
        let attestation = inputs.optional("attestation").map(Path::new);
        clear_outputs([evidence, attestation], &self.manifest)?;
        self.attestation = attestation.map(Path::to_owned);

        let trigger = Trigger::from_environment()?;
        let client = workflow_client(inputs)?;
        let mut poster = Poster::new(inputs, &trigger, &client)?;
        let wants_comment = inputs.flag("comment")?;
        let request = RunRequest {
            inputs,
            trigger: &trigger,
            client: &client,
            observer,
        };
        let mut outcome = match with_grace(cancel, poster.start()).await {
            Ok(()) => request.run(cancel).await,
            Err(why) if poster.is_required() => {
                let manifest = inputs.required("manifest")?;
                Err(Refusal::of_name(manifest, required_check_missing(why)))
            }
            Err(why) => {
                self.warnings.push(why);
                request.run(cancel).await
            }
        };
        self.write_reports(&mut outcome);

        let checkout = Checkout::open(inputs.candidate()).ok();
        let view = self.view(&outcome);
        match with_grace(cancel, poster.finish(&view, checkout.as_ref())).await {
            Ok(()) => {}
            Err(why) if poster.is_required() => {
                self.fail(&mut outcome, required_check_missing(why));
                self.write_reports(&mut outcome);
            }
            Err(why) => self.warnings.push(why),
        }
        if wants_comment && let Some(branch) = request.protected_branch() {
            let comment = Comment {
                client: &client,
                trigger: &trigger,
                branch,
                check_name: &inputs.check_name(),
            };
            let posted = cancel
                .run_until_cancelled(comment.post(&self.view(&outcome)))
                .await;
            self.warnings.extend(posted.and_then(Result::err));
        }
        cancel.run_until_cancelled(poster.sign_out()).await;
        Ok(outcome)
    }

    fn write_reports(&mut self, outcome: &mut ActionOutcome) {
        if let Err(error) = self.reports.write(&self.view(outcome)) {
            self.fail_and_correct_reports(outcome, error);
        }
    }

    /// Writes the step summary and then the outputs.
    fn write_runner_files(&mut self, outcome: &mut ActionOutcome) {
        let report_path = self.reports.path().to_owned();
        if let Err(error) = files::write_summary(&self.view(outcome)) {
            self.fail_and_correct_reports(outcome, error);
        }
        if let Err(error) = files::write_outputs(&self.view(outcome), &report_path) {
            self.fail_and_correct_reports(outcome, error);
        }
    }

    /// Takes the verdict back, and says so in each report that can still be written.
    fn fail_and_correct_reports(&mut self, outcome: &mut ActionOutcome, error: RunError) {
        self.fail(outcome, error);
        let _ = self.reports.write(&self.view(outcome));
    }

    /// Takes the verdict back, and deletes the attestation that vouches for it.
    fn fail(&mut self, outcome: &mut ActionOutcome, error: RunError) {
        self.warnings.push(error.to_string());
        if let Some(path) = &self.attestation {
            let _ = std::fs::remove_file(path);
        }
        if let Ok(run) = outcome {
            run.tally.fail(error);
        }
    }

    fn view(&self, outcome: &ActionOutcome) -> PublicView {
        let mut view = Refusal::view(outcome, self.started.elapsed());
        let repository = runner_variable("GITHUB_REPOSITORY").unwrap_or_default();
        offer_approval_elsewhere(&mut view, &self.manifest, self.is_plan_fetched, &repository);
        if let (Ok(server), Some((binding, _))) =
            (runner_variable("GITHUB_SERVER_URL"), &view.binding)
        {
            view.source_url = Some(format!("{server}/{repository}/blob/{}", binding.head));
        }
        if self.is_suite {
            view.without_cases()
        } else {
            view
        }
    }
}

/// Runs one shard's cases. A case that fails is no error here, because the merge has the verdict.
async fn record_shard(
    inputs: &Inputs,
    cancel: &CancellationToken,
    observer: Observer<'_>,
) -> Result<(), RunError> {
    let request = RunRequest {
        inputs,
        trigger: &Trigger::from_environment()?,
        client: &workflow_client(inputs)?,
        observer,
    };
    let run = request.run(cancel).await.map_err(|refusal| refusal.error)?;
    match run.shard_error() {
        Some(error) => Err(error),
        None => Ok(()),
    }
}

/// Lets a request to GitHub go on briefly after a signal, so that a check run is not left in
/// progress.
async fn with_grace(
    cancel: &CancellationToken,
    request: impl Future<Output = Result<(), String>>,
) -> Result<(), String> {
    let grace_ended = async {
        cancel.cancelled().await;
        tokio::time::sleep(REQUEST_AFTER_SIGNAL).await;
    };
    tokio::select! {
        result = request => result,
        () = grace_ended => Err("The run was cancelled before GitHub answered.".to_owned()),
    }
}

/// Makes a client for the workflow's own repository, with the workflow's token.
fn workflow_client(inputs: &Inputs) -> Result<Client, RunError> {
    let repository = runner_variable("GITHUB_REPOSITORY")?;
    Client::new(None, inputs.optional("token"), &repository)
}

fn required_check_missing(why: String) -> RunError {
    RunError::new(
        Reason::InfrastructureFailed,
        why,
        "The App's check is the required one, so the job fails without it. Run it again.",
    )
}
