//! Puts questions to a subject: finds and loads what they need, and keeps the lanes that answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use holdout_core::compare::choose_reply;
use holdout_core::evidence::Log;
use holdout_protocol::answer::Observation;
use holdout_protocol::error::RunError;
use holdout_protocol::question::{Question, Target, Visibility};
use holdout_protocol::setting::Isolation;
use holdout_protocol::text::{ForeignText, quoted};
use holdout_sandbox::drivers::Module;
use holdout_sandbox::engine::Retries;
use holdout_sandbox::worker::{EntryPoint, MutantChoice, Worker};
use holdout_sandbox::workspace::Workspace;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::run::parallel::in_parallel;
use crate::run::prepare::{PreparedTree, locate};
use crate::run::session::Session;

/// The least time that a module has to load.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct WorkerPool {
    workspace: Arc<Workspace>,
    /// What to load, by module or command, less what has failed to.
    modules: BTreeMap<String, Module>,
    /// Why targets were given up. None of it comes from a container that was sent a case.
    pub(crate) failures: Vec<Log>,
    /// For each target that was given up, the place of its log in `failures`.
    given_up: BTreeMap<Target, usize>,
    /// More containers start at once than cases run at once, so that no case's time goes to another's.
    running: Semaphore,
    /// How many containers are worth having at once.
    pub(crate) workers: usize,
    keeps_hidden_output: bool,
}

/// Lanes of one exposure that wait for questions.
pub(crate) struct WorkerQueue {
    pool: Arc<WorkerPool>,
    idle: Mutex<Vec<Worker>>,
}

impl WorkerPool {
    /// `wanted` has each target that will be asked, with the time that a case of it has.
    pub(crate) fn new<'a>(
        session: &Session<'_>,
        prepared: &PreparedTree,
        isolation: Isolation,
        wanted: impl IntoIterator<Item = (&'a Target, Duration)>,
    ) -> Self {
        let mut modules = BTreeMap::<String, Module>::new();
        for (target, timeout) in wanted {
            let blank = Module {
                targets: Vec::new(),
                timeout: LOAD_TIMEOUT,
            };
            let module = modules.entry(target.module().to_owned()).or_insert(blank);
            module.timeout = module.timeout.max(timeout);
            if !module.targets.contains(target) {
                module.targets.push(target.clone());
            }
        }
        let targets: BTreeSet<_> = modules
            .values()
            .flat_map(|module| module.targets.clone())
            .collect();
        let mut workspace = prepared.workspace.clone();
        workspace.setting.isolation = isolation;
        workspace.command_files = locate::command_files(targets.iter(), &prepared.listing);
        let mut absent = BTreeMap::<_, Vec<_>>::new();
        for target in targets {
            if let Some(why) = locate::absence(
                &target,
                &workspace.setting,
                &prepared.listing,
                &session.run.checkout,
            ) {
                absent.entry(why).or_default().push(target);
            }
        }

        let (options, cpus) = (&session.run.options, workspace.sandbox.engine().cpus());
        // Starting a container is mostly waiting, so more of those fit than there are processors.
        let workers = options
            .jobs
            .unwrap_or(if isolation == Isolation::Container {
                (4 * cpus).min(16)
            } else {
                cpus.min(8)
            });
        let running = if workspace.setting.runtime.capabilities().is_one_shot {
            workers
        } else {
            options.jobs.unwrap_or(cpus)
        };
        let mut pool = Self {
            workspace: Arc::new(workspace),
            modules,
            failures: Vec::new(),
            given_up: BTreeMap::new(),
            running: Semaphore::new(running),
            workers,
            keeps_hidden_output: options.keeps_hidden_output,
        };
        for (title, targets) in absent {
            pool.give_up(
                &targets,
                Log {
                    title,
                    text: ForeignText::default(),
                },
            );
        }
        pool
    }

    /// Loads every module in a container that has had no case, so that errors can be shown. Gives that container,
    /// with the module `first` loaded.
    pub(crate) async fn probe(&mut self, first: Option<&str>) -> Result<Option<Worker>, RunError> {
        let (mut names, mut spare) = (self.modules.keys().cloned().collect::<Vec<_>>(), None);
        names.sort_by_key(|name| Some(name.as_str()) == first);
        for name in names {
            let mut retries = Retries::default();
            let error = loop {
                match Worker::probe(&self.workspace, &mut spare, &self.modules[&name]).await {
                    Ok(error) => break error,
                    Err(error) => retries.after(error).await?,
                }
            };
            if let Some(error) = error {
                self.give_up(
                    &error.targets,
                    Log {
                        title: format!("Loading {} failed.", quoted(name)),
                        text: error.text,
                    },
                );
            }
        }
        Ok(spare.filter(|_| self.workspace.setting.isolation != Isolation::Container))
    }

    pub(crate) fn has(&self, target: &Target) -> bool {
        self.module(target).is_some()
    }

    /// Why a target was given up, if it was.
    pub(crate) fn why_lacks(&self, target: &Target) -> Option<&Log> {
        self.failures.get(*self.given_up.get(target)?)
    }

    /// `slot` keeps the lane for the next question, if it can take one.
    pub(crate) async fn ask(
        &self,
        slot: &mut Option<Worker>,
        question: &Question,
    ) -> Result<Observation, RunError> {
        let (first, has_two_entries) = self.ask_entry(slot, question, EntryPoint::First).await?;
        if !has_two_entries || first.result.is_err() {
            return Ok(first);
        }
        let (second, _) = self.ask_entry(slot, question, EntryPoint::Second).await?;
        Ok(first.with_other_entry(second))
    }

    /// Also gives whether the module is a package with two entry points.
    async fn ask_entry(
        &self,
        slot: &mut Option<Worker>,
        question: &Question,
        entry: EntryPoint,
    ) -> Result<(Observation, bool), RunError> {
        let mut output = ForeignText::default();
        let seen = match self.ready(slot, question, None, entry, &mut output).await? {
            Some((worker, _turn)) => (
                worker.ask(question, choose_reply).await?,
                worker.has_two_entry_points(),
            ),
            None => (Observation::unsent(question.visibility, output), false),
        };
        slot.take_if(|worker| worker.is_spent());
        Ok(seen)
    }

    /// A lane that has the question's module loaded, with its turn to run. `None` where that fails.
    pub(crate) async fn ready<'s>(
        &self,
        slot: &'s mut Option<Worker>,
        question: &Question,
        switch: Option<MutantChoice>,
        entry: EntryPoint,
        output: &mut ForeignText,
    ) -> Result<Option<(&'s mut Worker, Option<SemaphorePermit<'_>>)>, RunError> {
        let Some(module) = self.module(&question.target) else {
            return Ok(None);
        };
        let mut retries = Retries::default();
        loop {
            let old = slot.take().filter(|worker| !worker.is_spent());
            let is_new = old.is_none();
            let prepared = async {
                let mut worker = match old {
                    Some(worker) => worker,
                    None => {
                        Worker::start(
                            &self.workspace,
                            question.visibility == Visibility::Public || self.keeps_hidden_output,
                        )
                        .await?
                    }
                };
                worker.mutant_selector().switch = switch;
                worker.select_entry_point(entry);
                let turn = self.running.acquire().await.ok();
                *output = ForeignText::default();
                Ok(worker.load(module, output).await?.then_some((worker, turn)))
            };
            match prepared.await {
                Ok(Some((worker, turn))) => return Ok(Some((slot.insert(worker), turn))),
                Ok(None) if is_new => return Ok(None),
                // An earlier case may have spoilt the container. This one has not been sent, so it gets a new one.
                Ok(None) => {}
                Err(error) => retries.after(error).await?,
            }
        }
    }

    /// Shortens the time for loading, where it is known how long that takes.
    pub(crate) fn limit_loading(&mut self, timeout: Duration) {
        self.modules
            .values_mut()
            .for_each(|module| module.timeout = module.timeout.min(timeout));
    }

    fn module(&self, target: &Target) -> Option<&Module> {
        self.modules
            .get(target.module())
            .filter(|module| module.targets.contains(target))
    }

    fn give_up(&mut self, targets: &[Target], log: Log) {
        self.modules
            .values_mut()
            .for_each(|module| module.targets.retain(|target| !targets.contains(target)));
        self.modules.retain(|_, module| !module.targets.is_empty());
        self.given_up.extend(
            targets
                .iter()
                .map(|target| (target.clone(), self.failures.len())),
        );
        self.failures.push(log);
    }
}

impl WorkerQueue {
    /// `spare` must not have been sent a case.
    pub(crate) fn new(pool: &Arc<WorkerPool>, spare: Option<Worker>) -> Self {
        Self {
            pool: Arc::clone(pool),
            idle: Mutex::new(spare.into_iter().collect()),
        }
    }

    pub(crate) async fn ask(&self, question: &Question) -> Result<Observation, RunError> {
        let mut worker = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let observation = self.pool.ask(&mut worker, question).await?;
        self.idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(worker);
        Ok(observation)
    }

    /// Starts the questions in order, and gives what `keep` makes of each observation in the same order.
    pub(crate) async fn ask_all<T: Send>(
        &self,
        questions: &[Question],
        keep: impl Fn(usize, Observation) -> Result<T, RunError> + Sync,
    ) -> Result<Vec<T>, RunError> {
        let ask = |position| {
            let (question, keep) = (&questions[position], &keep);
            async move { keep(position, self.ask(question).await?) }
        };
        in_parallel(questions.len(), self.pool.workers, ask).await
    }
}
