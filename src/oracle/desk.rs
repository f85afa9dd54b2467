//! Puts questions to a subject: finds and loads what they need, and keeps the lanes that answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Session, Staged, in_parallel, locate};
use crate::evidence::Log;
use crate::fault::Fault;
use crate::plan::Protocol;
use crate::question::{Exposure, Isolation, Observation, Question, Target};
use crate::runtime::{Entry, Lane, Module, Subject, Switch};
use crate::sandbox::Tries;
use crate::text::{ForeignText, quoted};
use crate::verdict::choose_reply;

/// The least time that a module has to load.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) struct Desk {
    subject: Arc<Subject>,
    /// What to load, by module or command, less what has failed to.
    modules: BTreeMap<String, Module>,
    /// Why targets were given up. None of it comes from a container that was sent a case.
    pub(crate) failures: Vec<Log>,
    /// For each target that was given up, the place of its log in `failures`.
    given_up: BTreeMap<Target, usize>,
    /// More containers start at once than cases run at once, so that no case's time goes to another's.
    running: Semaphore,
    /// How many containers are worth having at once.
    pub(crate) lanes: usize,
    keeps_hidden_output: bool,
}

/// Lanes of one exposure that wait for questions.
pub(crate) struct Pool {
    desk: Arc<Desk>,
    idle: Mutex<Vec<Lane>>,
}

impl Desk {
    /// `wanted` has each target that will be asked, with the time that a case of it has.
    pub(crate) fn new<'a>(
        session: &Session<'_>,
        staged: &Staged,
        isolation: Isolation,
        wanted: impl IntoIterator<Item = (&'a Target, Duration)>,
    ) -> Self {
        let mut modules = BTreeMap::<String, Module>::new();
        for (target, timeout) in wanted {
            let blank = Module { targets: Vec::new(), timeout: LOAD_TIMEOUT };
            let module = modules.entry(target.module().to_owned()).or_insert(blank);
            module.timeout = module.timeout.max(timeout);
            if !module.targets.contains(target) {
                module.targets.push(target.clone());
            }
        }
        let targets: BTreeSet<_> = modules.values().flat_map(|module| module.targets.clone()).collect();
        let mut subject = staged.subject.clone();
        subject.setting.isolation = isolation;
        subject.command_files = locate::command_files(targets.iter(), &staged.listing);
        let mut absent = BTreeMap::<_, Vec<_>>::new();
        for target in targets {
            if let Some(why) = locate::absence(&target, &subject.setting, &staged.listing, &session.run.checkout) {
                absent.entry(why).or_default().push(target);
            }
        }

        let (options, cpus) = (&session.run.options, subject.sandbox.engine().cpus());
        // Starting a container is mostly waiting, so more of those fit than there are processors.
        let lanes =
            options.jobs.unwrap_or(if isolation == Isolation::Container { (4 * cpus).min(16) } else { cpus.min(8) });
        let running = if session.plan().protocol == Protocol::JsonRpc { lanes } else { options.jobs.unwrap_or(cpus) };
        let mut desk = Self {
            subject: Arc::new(subject),
            modules,
            failures: Vec::new(),
            given_up: BTreeMap::new(),
            running: Semaphore::new(running),
            lanes,
            keeps_hidden_output: options.keeps_hidden_output,
        };
        for (title, targets) in absent {
            desk.give_up(&targets, Log { title, text: ForeignText::default() });
        }
        desk
    }

    /// Loads every module in a container that has had no case, so that errors can be shown. Gives that container,
    /// with the module `first` loaded.
    pub(crate) async fn probe(&mut self, first: Option<&str>) -> Result<Option<Lane>, Fault> {
        let (mut names, mut spare) = (self.modules.keys().cloned().collect::<Vec<_>>(), None);
        names.sort_by_key(|name| Some(name.as_str()) == first);
        for name in names {
            let mut tries = Tries::default();
            let error = loop {
                match self.subject.probe(&mut spare, &self.modules[&name]).await {
                    Ok(error) => break error,
                    Err(fault) => tries.after(fault).await?,
                }
            };
            if let Some(error) = error {
                self.give_up(
                    &error.targets,
                    Log { title: format!("Loading {} failed.", quoted(name)), text: error.text },
                );
            }
        }
        Ok(spare.filter(|_| self.subject.setting.isolation != Isolation::Container))
    }

    pub(crate) fn has(&self, target: &Target) -> bool {
        self.module(target).is_some()
    }

    /// Why a target was given up, if it was.
    pub(super) fn why_lacks(&self, target: &Target) -> Option<&Log> {
        self.failures.get(*self.given_up.get(target)?)
    }

    /// `slot` keeps the lane for the next question, if it can take one.
    pub(crate) async fn ask(&self, slot: &mut Option<Lane>, question: &Question) -> Result<Observation, Fault> {
        let (first, has_two_entries) = self.ask_entry(slot, question, Entry::First).await?;
        if !has_two_entries || first.result.is_err() {
            return Ok(first);
        }
        let (second, _) = self.ask_entry(slot, question, Entry::Second).await?;
        Ok(first.with_other_entry(second))
    }

    /// Also gives whether the module is a package with two entry points.
    async fn ask_entry(
        &self,
        slot: &mut Option<Lane>,
        question: &Question,
        entry: Entry,
    ) -> Result<(Observation, bool), Fault> {
        let mut output = ForeignText::default();
        let seen = match self.ready(slot, question, None, entry, &mut output).await? {
            Some((lane, _turn)) => (lane.ask(question, choose_reply).await?, lane.has_two_entries),
            None => (Observation::unsent(question.exposure, output), false),
        };
        slot.take_if(|lane| lane.is_spent());
        Ok(seen)
    }

    /// A lane that has the question's module loaded, with its turn to run. `None` where that fails.
    pub(crate) async fn ready<'s>(
        &self,
        slot: &'s mut Option<Lane>,
        question: &Question,
        switch: Option<Switch>,
        entry: Entry,
        output: &mut ForeignText,
    ) -> Result<Option<(&'s mut Lane, Option<SemaphorePermit<'_>>)>, Fault> {
        let Some(module) = self.module(&question.target) else { return Ok(None) };
        let mut tries = Tries::default();
        loop {
            let old = slot.take().filter(|lane| !lane.is_spent());
            let is_new = old.is_none();
            let prepared = async {
                let mut lane = match old {
                    Some(lane) => lane,
                    None => {
                        self.subject.lane(question.exposure == Exposure::Public || self.keeps_hidden_output).await?
                    }
                };
                lane.switchboard.switch = switch;
                lane.entry = entry;
                let turn = self.running.acquire().await.ok();
                *output = ForeignText::default();
                Ok(lane.prepare(module, output).await?.then_some((lane, turn)))
            };
            match prepared.await {
                Ok(Some((lane, turn))) => return Ok(Some((slot.insert(lane), turn))),
                Ok(None) if is_new => return Ok(None),
                // An earlier case may have spoilt the container. This one has not been sent, so it gets a new one.
                Ok(None) => {}
                Err(fault) => tries.after(fault).await?,
            }
        }
    }

    /// Shortens the time for loading, where it is known how long that takes.
    pub(crate) fn limit_loading(&mut self, timeout: Duration) {
        self.modules.values_mut().for_each(|module| module.timeout = module.timeout.min(timeout));
    }

    fn module(&self, target: &Target) -> Option<&Module> {
        self.modules.get(target.module()).filter(|module| module.targets.contains(target))
    }

    fn give_up(&mut self, targets: &[Target], log: Log) {
        self.modules.values_mut().for_each(|module| module.targets.retain(|target| !targets.contains(target)));
        self.modules.retain(|_, module| !module.targets.is_empty());
        self.given_up.extend(targets.iter().map(|target| (target.clone(), self.failures.len())));
        self.failures.push(log);
    }
}

impl Pool {
    /// `spare` must not have been sent a case.
    pub(crate) fn new(desk: &Arc<Desk>, spare: Option<Lane>) -> Self {
        Self { desk: Arc::clone(desk), idle: Mutex::new(spare.into_iter().collect()) }
    }

    pub(crate) async fn ask(&self, question: &Question) -> Result<Observation, Fault> {
        let mut lane = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let observation = self.desk.ask(&mut lane, question).await?;
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(lane);
        Ok(observation)
    }

    /// Starts the questions in order, and gives what `keep` makes of each observation in the same order.
    pub(crate) async fn ask_all<T: Send>(
        &self,
        questions: &[Question],
        keep: impl Fn(usize, Observation) -> Result<T, Fault> + Sync,
    ) -> Result<Vec<T>, Fault> {
        let ask = |position| {
            let (question, keep) = (&questions[position], &keep);
            async move { keep(position, self.ask(question).await?) }
        };
        in_parallel(questions.len(), self.desk.lanes, ask).await
    }
}
