//! Puts questions to one workspace: finds and loads the code that they need, and starts the workers
//! that answer them. The callers hold the workers between questions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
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
use holdout_sandbox::snapshot::Checkout;
use holdout_sandbox::worker::{EntryPoint, MutantChoice, Worker};
use holdout_sandbox::workspace::Workspace;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::run::prepare::{PreparedTree, locate};
use crate::run::session::Session;

/// The least time that a module gets to load.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct WorkerPool {
    workspace: Arc<Workspace>,
    /// What to load, by the name of the module or command. A target that is given up is removed.
    modules: BTreeMap<String, Module>,
    /// Why targets were given up. None of it comes from a container that was sent a case.
    pub(crate) failures: Vec<Log>,
    /// For each target that was given up, the position of its log in `failures`.
    given_up: BTreeMap<Target, usize>,
    /// Limits how many cases run at once. That can be fewer than the containers that start at once,
    /// so that no case loses its time to another.
    turns: Semaphore,
    /// How many containers are worth having at once.
    pub(crate) workers: usize,
    keeps_hidden_output: bool,
}

/// What one entry point of a module made of a question.
struct EntryObservation {
    observation: Observation,
    /// Whether the module is a package with two entry points.
    has_two_entry_points: bool,
}

impl WorkerPool {
    /// Makes a pool for the targets in `wanted`, each of which comes with the time limit of a case.
    /// Targets that are not in the tree are given up at once. No container starts yet.
    pub(crate) fn new<'a>(
        session: &Session<'_>,
        prepared: &PreparedTree,
        isolation: Isolation,
        wanted: impl IntoIterator<Item = (&'a Target, Duration)>,
    ) -> Self {
        let modules = group_by_module(wanted);
        let targets: BTreeSet<_> = modules
            .values()
            .flat_map(|module| module.targets.clone())
            .collect();
        let mut workspace = prepared.workspace.clone();
        workspace.setting.isolation = isolation;
        workspace.command_files = locate::command_files(targets.iter(), &prepared.listing);
        let absent = absent_targets(targets, prepared, &session.run.checkout);

        let options = &session.run.options;
        let cpus = workspace.sandbox.engine().cpus();
        let workers = options.jobs.unwrap_or(default_workers(isolation, cpus));
        let turns = if workspace.setting.runtime.capabilities().is_one_shot {
            workers
        } else {
            options.jobs.unwrap_or(cpus)
        };
        let mut pool = Self {
            workspace: Arc::new(workspace),
            modules,
            failures: Vec::new(),
            given_up: BTreeMap::new(),
            turns: Semaphore::new(turns),
            workers,
            keeps_hidden_output: options.keeps_hidden_output,
        };
        for (title, targets) in absent {
            let text = ForeignText::default();
            pool.give_up(&targets, Log { title, text });
        }
        pool
    }

    /// Tries every module in a worker that has had no case, so that its errors can be shown, and
    /// gives up the targets that do not load. Gives that worker, with the module `first` loaded,
    /// unless each case is to have a container of its own.
    pub(crate) async fn probe(&mut self, first: Option<&str>) -> Result<Option<Worker>, RunError> {
        let mut names: Vec<_> = self.modules.keys().cloned().collect();
        // The module that is needed first is tried last, so that it stays loaded.
        names.sort_by_key(|name| Some(name.as_str()) == first);
        let mut spare = None;
        for name in names {
            let mut retries = Retries::default();
            let load_error = loop {
                match Worker::probe(&self.workspace, &mut spare, &self.modules[&name]).await {
                    Ok(load_error) => break load_error,
                    Err(error) => retries.after(error).await?,
                }
            };
            if let Some(load_error) = load_error {
                let log = Log {
                    title: match self.workspace.setting.service {
                        Some(_) => "Starting the service failed.".to_owned(),
                        None => format!("Loading {} failed.", quoted(name)),
                    },
                    text: load_error.text,
                };
                self.give_up(&load_error.targets, log);
            }
        }
        if self.workspace.setting.isolation == Isolation::Container {
            return Ok(None);
        }
        Ok(spare)
    }

    /// Tells whether the target was wanted, and has not been given up.
    pub(crate) fn has(&self, target: &Target) -> bool {
        self.module(target).is_some()
    }

    /// Tells why a target was given up, if it was.
    pub(crate) fn why_lacks(&self, target: &Target) -> Option<&Log> {
        let position = *self.given_up.get(target)?;
        self.failures.get(position)
    }

    /// Puts a question to the worker in `slot`, or to a new one. The worker stays in `slot` if it
    /// can take another question. A package with two entry points is asked through both.
    pub(crate) async fn ask(
        &self,
        slot: &mut Option<Worker>,
        question: &Question,
    ) -> Result<Observation, RunError> {
        let first = self.ask_entry(slot, question, EntryPoint::First).await?;
        if !first.has_two_entry_points || first.observation.result.is_err() {
            return Ok(first.observation);
        }
        let second = self.ask_entry(slot, question, EntryPoint::Second).await?;
        Ok(first.observation.with_other_entry(second.observation))
    }

    /// Leaves a worker in `slot` that has the question's module loaded, and gives it with its turn
    /// to run. Gives `None` if the module does not load. `output` gets what loading printed.
    pub(crate) async fn ready<'s>(
        &self,
        slot: &'s mut Option<Worker>,
        question: &Question,
        mutant: Option<MutantChoice>,
        entry: EntryPoint,
        output: &mut ForeignText,
    ) -> Result<Option<(&'s mut Worker, Option<SemaphorePermit<'_>>)>, RunError> {
        let Some(module) = self.module(&question.target) else {
            return Ok(None);
        };
        let keeps_output = question.visibility == Visibility::Public || self.keeps_hidden_output;
        let mut retries = Retries::default();
        loop {
            let used_worker = slot.take().filter(|worker| !worker.is_spent());
            let is_new = used_worker.is_none();
            let attempt = async {
                let mut worker = match used_worker {
                    Some(worker) => worker,
                    None => Worker::start(&self.workspace, keeps_output).await?,
                };
                worker.mutant_selector().switch = mutant;
                worker.select_entry_point(entry);
                let turn = self.turns.acquire().await.ok();
                *output = ForeignText::default();
                let is_loaded = worker.load(module, output).await?;
                Ok(is_loaded.then_some((worker, turn)))
            };
            match attempt.await {
                Ok(Some((worker, turn))) => return Ok(Some((slot.insert(worker), turn))),
                Ok(None) if is_new => return Ok(None),
                // An earlier case may have spoilt the container. This question has not been sent,
                // so it gets a new one.
                Ok(None) => {}
                Err(error) => retries.after(error).await?,
            }
        }
    }

    /// Shortens the time limit for loading, for a caller that knows how long loading takes.
    pub(crate) fn limit_loading(&mut self, timeout: Duration) {
        for module in self.modules.values_mut() {
            module.timeout = module.timeout.min(timeout);
        }
    }

    async fn ask_entry(
        &self,
        slot: &mut Option<Worker>,
        question: &Question,
        entry: EntryPoint,
    ) -> Result<EntryObservation, RunError> {
        let mut output = ForeignText::default();
        let seen = match self.ready(slot, question, None, entry, &mut output).await? {
            Some((worker, _turn)) => EntryObservation {
                observation: worker.ask(question, choose_reply).await?,
                has_two_entry_points: worker.has_two_entry_points(),
            },
            None => EntryObservation {
                observation: Observation::unsent(question.visibility, output),
                has_two_entry_points: false,
            },
        };
        if slot.as_ref().is_some_and(Worker::is_spent) {
            *slot = None;
        }
        Ok(seen)
    }

    fn module(&self, target: &Target) -> Option<&Module> {
        self.modules
            .get(target.module())
            .filter(|module| module.targets.contains(target))
    }

    /// Stops asking these targets, and keeps `log` as the reason.
    fn give_up(&mut self, targets: &[Target], log: Log) {
        for module in self.modules.values_mut() {
            module.targets.retain(|target| !targets.contains(target));
        }
        self.modules.retain(|_, module| !module.targets.is_empty());
        for target in targets {
            self.given_up.insert(target.clone(), self.failures.len());
        }
        self.failures.push(log);
    }
}

/// Groups targets by their module. A module gets as long to load as its slowest case gets to run.
fn group_by_module<'a>(
    wanted: impl IntoIterator<Item = (&'a Target, Duration)>,
) -> BTreeMap<String, Module> {
    let mut modules = BTreeMap::new();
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
    modules
}

/// Gives the targets that are not in the tree, by the sentence that says why.
fn absent_targets(
    targets: BTreeSet<Target>,
    prepared: &PreparedTree,
    checkout: &Checkout,
) -> BTreeMap<String, Vec<Target>> {
    let setting = &prepared.workspace.setting;
    let mut absent = BTreeMap::<_, Vec<_>>::new();
    for target in targets {
        if let Some(why) = locate::why_absent(&target, setting, &prepared.listing, checkout) {
            absent.entry(why).or_default().push(target);
        }
    }
    absent
}

fn default_workers(isolation: Isolation, cpus: usize) -> usize {
    if isolation == Isolation::Container {
        // Starting a container is mostly waiting, so more of them fit than there are processors.
        (4 * cpus).min(16)
    } else {
        cpus.min(8)
    }
}
