//! A worker: a pod of one workspace that is asked one case at a time.
//!
//! The rules that hold for every driver are enforced here, where no driver can skip them:
//!
//! - A pod that was sent a public case never gets a hidden one, nor the reverse.
//! - Under `isolation: container`, a pod gets one case and no more.
//! - An error in loading the code, which is shown in public, comes only from a pod that has had no
//!   case.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{Answer, Exchange, NoAnswer, Observation};
use holdout_protocol::digest::{Digest, nonce};
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Question, Target, Visibility};
use holdout_protocol::runtime::Language;
use holdout_protocol::setting::{Isolation, Setting};
use holdout_protocol::text::ForeignText;

use crate::channel::{Channel, PendingAnswer, ToolCallRecorder};
pub use crate::channel::{Chooser, EntryPoint, MutantChoice, MutantSelector};
use crate::drivers::{self, Driver, Module, Recorded};
use crate::engine::Pod;
use crate::packages;
use crate::workspace::Workspace;
use crate::{canary, clock, split};

pub struct Worker {
    driver: &'static dyn Driver,
    channel: Channel,
    /// The visibility of the first case that this worker was sent, which every later case must have
    /// too.
    visibility: Option<Visibility>,
}

/// Why code did not load. It comes from a worker that had been sent no case, so it may be shown in
/// public.
pub struct LoadError {
    /// The targets that cannot be asked.
    pub targets: Vec<Target>,
    pub text: ForeignText,
}

/// A pod that only waits. A volume with a size limit keeps its files only while a running container
/// mounts it.
pub struct VolumeHolder {
    _pod: Pod,
}

impl Worker {
    /// Starts a worker, and waits until it can take a request. Unless `keeps_output`, what the code
    /// prints need not leave its container.
    pub async fn start(workspace: &Arc<Workspace>, keeps_output: bool) -> Result<Self, RunError> {
        let driver = drivers::of(workspace.setting.runtime);
        let pod = Pod::start(&workspace.sandbox, &driver.pod(workspace, keeps_output)).await?;
        let mut channel = Channel::new(Arc::clone(workspace), pod);
        driver.wait_until_ready(&mut channel, keeps_output).await?;
        Ok(Self {
            driver,
            channel,
            visibility: None,
        })
    }

    /// Tries a module, or looks for a command, in a worker that has been sent no case. Gives the
    /// error, if there is one.
    ///
    /// `slot` keeps that worker for the next module.
    pub async fn probe(
        workspace: &Arc<Workspace>,
        slot: &mut Option<Self>,
        module: &Module,
    ) -> Result<Option<LoadError>, RunError> {
        if let Some(error) =
            Self::probe_entry_point(workspace, slot, module, EntryPoint::First).await?
        {
            return Ok(Some(error));
        }
        if !slot.as_ref().is_some_and(Self::has_two_entry_points) {
            return Ok(None);
        }
        let mut error =
            Self::probe_entry_point(workspace, slot, module, EntryPoint::Second).await?;
        if let Some(error) = &mut error {
            let advice = "\nThis is the package's require entry point. To check only one, \
                name its file as module.";
            error.text.push_keeping_end(advice.as_bytes());
        }
        Ok(error)
    }

    /// Loads the module, so that no case's time goes to that. Gives whether the worker is ready for
    /// its cases.
    pub async fn load(
        &mut self,
        module: &Module,
        output: &mut ForeignText,
    ) -> Result<bool, RunError> {
        self.driver.load(&mut self.channel, module, output).await
    }

    /// Ends the process that has a module loaded, so that the next case meets none of its state.
    pub async fn unload(&mut self) -> Result<(), RunError> {
        self.driver.unload(&mut self.channel).await
    }

    /// Asks one case. Whatever happens, the question is never sent again.
    ///
    /// `choose` picks the replies to the case's tool calls.
    pub async fn ask(
        &mut self,
        question: &Question,
        choose: Chooser,
    ) -> Result<Observation, RunError> {
        self.admit(question)?;
        let runtime = self.channel.workspace.setting.runtime;

        let nonce = nonce()?;
        let sent = clock::now();
        let call_recorder = question.script.as_ref().map(|script| {
            ToolCallRecorder::new(script, choose(script, runtime), question.timeout, &nonce)
        });
        self.channel.nonce = Some(nonce.clone());
        self.channel.pending_answer = Some(PendingAnswer {
            nonce,
            sent,
            call_recorder,
        });

        let mut output = ForeignText::default();
        let result = match self
            .driver
            .ask(&mut self.channel, question, &mut output)
            .await
        {
            Ok(result) => result,
            Err(error) if question.visibility == Visibility::Public => return Err(error),
            // Errors are public, and the engine's message may quote what the container was sent.
            Err(error) => {
                let cause = "The engine failed or went away while a case ran.".to_owned();
                return Err(RunError { cause, ..error });
            }
        };
        self.observation(result, output)
            .ok_or_else(|| RunError::bug("an answer came with no case in hand"))
    }

    /// Asks several cases of the loaded module in one process, which spares a surviving mutant a
    /// process for each. No verdict rests on these answers.
    pub async fn ask_together(
        &mut self,
        questions: &[&Question],
        timeout: Duration,
    ) -> Result<Result<Vec<Answer>, NoAnswer>, RunError> {
        if self.channel.mutant_selector.switch.is_none() || questions.is_empty() {
            return Err(RunError::bug(
                "only a tree with mutants is asked in batches",
            ));
        }
        for question in questions {
            self.admit(question)?;
        }
        self.driver
            .ask_together(&mut self.channel, questions, timeout)
            .await
    }

    /// Runs a test suite in a service's container, and gives the requests that it made. That uses
    /// the worker up. Unless `starts_service`, the service's port is left to the tests.
    pub async fn record_requests(
        mut self,
        command: &[String],
        starts_service: bool,
    ) -> Result<Recorded, RunError> {
        let time_limit = self.channel.workspace.budget;
        drivers::http::record(&mut self.channel, command, starts_service, time_limit).await
    }

    /// Gives the tool calls that were seen of a case whose [`Self::ask`] failed or was cancelled.
    pub fn cut_short(&mut self) -> Option<Observation> {
        let observation = self.observation(Err(NoAnswer::CutShort), ForeignText::default());
        observation.filter(|observation| observation.calls.is_some())
    }

    /// Whether the worker must be replaced before another question.
    pub fn is_spent(&self) -> bool {
        self.channel.is_spent()
    }

    /// Whether the module that was loaded last is a package with separate entry points for `import`
    /// and `require`.
    pub fn has_two_entry_points(&self) -> bool {
        self.channel.has_two_entry_points
    }

    /// Chooses the entry point that is loaded and asked from here on.
    pub fn select_entry_point(&mut self, entry_point: EntryPoint) {
        self.channel.entry_point = entry_point;
    }

    pub fn mutant_selector(&mut self) -> &mut MutantSelector {
        &mut self.channel.mutant_selector
    }

    /// Refuses a question that this worker must not get, and notes that it has had this one.
    fn admit(&mut self, question: &Question) -> Result<(), RunError> {
        let visibility = *self.visibility.get_or_insert(question.visibility);
        if visibility != question.visibility || self.is_spent() {
            return Err(RunError::bug(
                "a container was about to get a case that it must not get",
            ));
        }
        if self.channel.workspace.setting.isolation == Isolation::Container {
            self.channel.mark_spent();
        }
        Ok(())
    }

    async fn probe_entry_point(
        workspace: &Arc<Workspace>,
        slot: &mut Option<Self>,
        module: &Module,
        entry_point: EntryPoint,
    ) -> Result<Option<LoadError>, RunError> {
        let mut worker = match slot.take().filter(|worker| worker.visibility.is_none()) {
            Some(worker) => worker,
            None => Self::start(workspace, true).await?,
        };
        worker.unload().await?;
        if worker.is_spent() {
            worker = Self::start(workspace, true).await?;
        }
        worker.select_entry_point(entry_point);

        let mut text = ForeignText::default();
        let targets = worker
            .driver
            .probe(&mut worker.channel, module, &mut text)
            .await?;
        if !worker.is_spent() {
            *slot = Some(worker);
        }
        if targets.is_empty() {
            return Ok(None);
        }
        Ok(Some(LoadError { targets, text }))
    }

    /// Ends the case that awaits its answer, and gives all that the host saw of it.
    fn observation(
        &mut self,
        result: Result<Answer, NoAnswer>,
        output: ForeignText,
    ) -> Option<Observation> {
        let PendingAnswer {
            nonce,
            sent,
            call_recorder,
        } = self.channel.pending_answer.take()?;
        if call_recorder.is_some() && result.is_err() {
            // A process that ended while it read a tool's reply has left the rest of that reply in
            // the stream.
            self.channel.mark_spent();
        }
        Some(Observation {
            visibility: self.visibility?,
            calls: call_recorder.map(|recorder| recorder.finish(result.is_ok())),
            exchange: Some(Exchange {
                nonce,
                sent,
                ended: clock::now(),
            }),
            result,
            output,
            other_calls: None,
        })
    }
}

impl VolumeHolder {
    pub async fn start(workspace: &Workspace) -> Result<Self, RunError> {
        let mut workspace = workspace.clone();
        workspace.setting.is_writable = false;
        workspace.setting.service = None;
        let worker = Worker::start(&Arc::new(workspace), false).await?;
        Ok(Self {
            _pod: worker.channel.pod,
        })
    }
}

/// Gives the digest of all the code that holdout puts into the containers of a run.
pub fn workers_digest(
    setting: &Setting,
    has_split_tests: bool,
    packages: Option<Language>,
) -> Digest {
    let mut parts = drivers::of(setting.runtime).injected_code(setting);
    parts.push(canary::SCRIPT.to_owned());
    if has_split_tests {
        let languages = setting.runtime.capabilities().languages.iter().copied();
        parts.extend(languages.flat_map(split::injected_code));
    }
    parts.extend(packages.into_iter().flat_map(packages::injected_code));
    Digest::of_parts(parts.iter().map(|part| Digest::of(part.as_bytes()).0))
}
