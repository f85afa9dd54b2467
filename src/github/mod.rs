//! holdout as a GitHub Action: inputs, the event, the check run, the summary and the outputs.

mod base;
mod check_run;
mod client;
mod event;
mod files;
mod inputs;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use self::check_run::CheckRun;
use self::client::Client;
use self::event::Trigger;
use self::inputs::Inputs;
use crate::evidence::Event;
use crate::fault::Fault;
use crate::oracle::{Options, Refusal, Run, check_outside, interrupted, read_manifest, read_plan};
use crate::plan::Plan;
use crate::report::PublicView;
use crate::sandbox::{EngineAddress, blocking};
use crate::snapshot::Checkout;
use crate::verdict::Tally;

/// With the engine's clean-up, this fits the 7.5 seconds that the runner gives a cancelled step.
const REQUEST_AFTER_SIGNAL: Duration = Duration::from_millis(1500);

/// What the command line has to print.
pub(crate) struct Finished {
    pub(crate) view: PublicView,
    pub(crate) warnings: Vec<String>,
}

struct Action {
    inputs: Inputs,
    trigger: Trigger,
    client: Client,
}

pub(crate) async fn run(cancel: &CancellationToken) -> Finished {
    let started = Instant::now();
    let inputs = Inputs::from_environment();
    let junit = inputs.optional("junit").map(str::to_owned);
    let action = Action::new(inputs);
    let (check_run, outcome) = match &action {
        Ok(action) => (with_grace(cancel, action.start_check_run()).await, action.check(cancel).await),
        Err(fault) => (Ok(None), Err(fault.clone().into())),
    };
    let mut ending = Ending { outcome, elapsed: started.elapsed(), warnings: Vec::new() };

    let report_path = ending.record(|view| files::write_reports(view, junit.as_deref()));
    let report_path = report_path.or_else(|| files::write_reports(&ending.view(), None).ok()).unwrap_or_default();
    ending.record(files::write_summary);
    ending.record(|view| files::write_outputs(view, &report_path));

    let view = ending.view();
    let posted = match (check_run, &action) {
        (Ok(Some(check_run)), Ok(action)) => {
            let checkout = Checkout::open(action.candidate()).ok();
            let is_in_checkout = |path: &str| checkout.as_ref().is_some_and(|checkout| checkout.has_on_disk(path));
            with_grace(cancel, check_run.complete(&action.client, &view, is_in_checkout)).await
        }
        (started, _) => started.map(drop),
    };
    ending.warnings.extend(posted.err());
    Finished { view, warnings: ending.warnings }
}

/// A finished run, while it is being recorded.
struct Ending {
    outcome: Result<Tally, Refusal>,
    elapsed: Duration,
    warnings: Vec<String>,
}

impl Ending {
    fn view(&self) -> PublicView {
        Refusal::view(&self.outcome, self.elapsed)
    }

    /// A step that cannot record a pass must not end as one.
    fn record<T>(&mut self, write: impl FnOnce(&PublicView) -> Result<T, Fault>) -> Option<T> {
        let written = write(&self.view());
        if let Err(fault) = &written {
            self.warnings.push(fault.to_string());
            self.outcome.iter_mut().for_each(|tally| tally.observe(Event::Failed(fault.clone())));
        }
        written.ok()
    }
}

impl Action {
    fn new(inputs: Inputs) -> Result<Self, Fault> {
        let trigger = Trigger::from_environment()?;
        Ok(Self { client: Client::new(inputs.optional("token"))?, inputs, trigger })
    }

    async fn start_check_run(&self) -> Result<Option<CheckRun>, String> {
        match self.inputs.check_name() {
            Some(name) => CheckRun::start(&self.client, name, &self.trigger).await.map(Some),
            None => Ok(None),
        }
    }

    async fn check(&self, cancel: &CancellationToken) -> Result<Tally, Refusal> {
        let plan = Arc::new(cancel.run_until_cancelled(self.plan()).await.ok_or_else(interrupted)??);
        Ok(match cancel.run_until_cancelled(self.prepare(&plan)).await.unwrap_or_else(|| Err(interrupted())) {
            Ok((run, note)) => {
                let mut tally = run.execute(cancel, &|_| {}).await;
                tally.notes.extend(note);
                tally
            }
            Err(fault) => Tally::faulted(plan, fault),
        })
    }

    async fn plan(&self) -> Result<Plan, Refusal> {
        let (path, pin) = (self.inputs.required("manifest")?.to_owned(), self.inputs.required("sha256")?.to_owned());
        let outside = check_outside(Path::new(&path), self.candidate());
        blocking(move || Ok(read_manifest(Path::new(&path)).and_then(|text| read_plan(text, &pin, outside)))).await?
    }

    /// Also gives a note for the summary, where a base was named but is not used.
    async fn prepare(&self, plan: &Arc<Plan>) -> Result<(Run, Option<String>), Fault> {
        if self.inputs.optional("mode").is_some_and(|mode| mode != "oracle") {
            return Err(Fault::launcher("This version of holdout has only mode: oracle.", "Leave the input mode out."));
        }
        let options = Options {
            engine: EngineAddress(self.inputs.optional("engine").map(str::to_owned)),
            pull: self.inputs.flag("pull")?,
            ..Options::default()
        };
        let checkout = Checkout::open(self.candidate()).map_err(|fault| Fault {
            advice: "Check the pull request out with a path, and name that folder in the input candidate.".to_owned(),
            ..fault
        })?;
        let branch = self.inputs.optional("branch").or(self.trigger.default_branch.as_deref());
        let branch = branch.map(|branch| branch.trim_start_matches("refs/heads/"));
        let commit = self.trigger.accept(&checkout, branch)?;
        let (base, note) = match self.inputs.optional("base") {
            None => (None, None),
            Some(folder) => {
                let rules = base::Rules {
                    client: &self.client,
                    trigger: &self.trigger,
                    branch,
                    candidate: &checkout,
                    commit: &commit,
                };
                match rules.open(Path::new(folder)).await {
                    Ok(base) => (Some(base), None),
                    Err(fault) if plan.need_for_base().is_some() => return Err(fault),
                    Err(fault) => (None, Some(format!("The base was not used. {}", fault.cause))),
                }
            }
        };
        Ok((Run { plan: Arc::clone(plan), checkout, required_commit: Some(commit), base, options }, note))
    }

    fn candidate(&self) -> &Path {
        Path::new(self.inputs.optional("candidate").unwrap_or("candidate"))
    }
}

/// Lets a request to GitHub go on briefly after a signal, so that a check run is not left in progress.
async fn with_grace<T>(
    cancel: &CancellationToken,
    request: impl Future<Output = Result<T, String>>,
) -> Result<T, String> {
    tokio::select! {
        result = request => result,
        () = cancel.cancelled().then(|()| tokio::time::sleep(REQUEST_AFTER_SIGNAL)) => {
            Err("The run was cancelled before GitHub answered about its check run.".to_owned())
        }
    }
}

/// A variable that the runner always sets.
fn runner_variable(name: &str) -> Result<String, Fault> {
    std::env::var(name).ok().filter(|value| !value.is_empty()).ok_or_else(|| {
        Fault::launcher(
            format!("{name} is not set."),
            "holdout action is for GitHub's runner. Elsewhere, use holdout oracle.",
        )
    })
}
