//! Puts a subject's cases to its lanes, within the budget.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::{Semaphore, watch};

use super::stage::Stage;
use crate::cases::CaseId;
use crate::evidence::{Event, Log, Role};
use crate::fault::{Fault, Reason};
use crate::plan::{Plan, Protocol};
use crate::question::{Exposure, Isolation, Lapse, Observation, Question, Runtime, Target};
use crate::runtime::{Lane, Subject};
use crate::text::{ForeignText, quoted};

/// The least time that a module has to load.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Schedule<'a> {
    stage: &'a Stage<'a>,
    plan: &'a Plan,
    subject: &'a Subject,
    cases: &'a [CaseId],
    /// What to load, by module or command, less what has failed to.
    modules: BTreeMap<String, Module>,
    /// Cases from this position in the queue on are not wanted any more.
    end: watch::Sender<usize>,
    /// More containers start at once than cases run at once, so that no case's time goes to another's.
    running: Semaphore,
    lanes: usize,
}

#[derive(Default)]
struct Module {
    targets: Vec<Target>,
    timeout: Duration,
}

impl<'a> Schedule<'a> {
    pub(super) fn new(stage: &'a Stage<'a>, subject: &'a Subject, cases: &'a [CaseId]) -> Self {
        let plan = &*stage.run.plan;
        let mut modules = BTreeMap::<_, Module>::new();
        for question in cases.iter().map(|id| &id.case(plan).question) {
            let module = modules.entry(module_of(&question.target)).or_default();
            module.timeout = module.timeout.max(question.timeout).max(LOAD_TIMEOUT);
            if !module.targets.contains(&question.target) {
                module.targets.push(Target::clone(&question.target));
            }
        }
        let (jobs, cpus) = (stage.run.options.jobs, subject.sandbox.engine().cpus());
        // Starting a container is mostly waiting, so more of those fit than there are processors.
        let lanes = jobs.unwrap_or(if plan.setting.isolation == Isolation::Container {
            (4 * cpus).min(16)
        } else {
            cpus.min(8)
        });
        let running = if plan.protocol == Protocol::JsonRpc { lanes } else { jobs.unwrap_or(cpus) };
        Self {
            stage,
            plan,
            subject,
            cases,
            modules,
            end: watch::Sender::new(usize::MAX),
            running: Semaphore::new(running),
            lanes,
        }
    }

    /// `absent` has the targets that the host has found missing, and why.
    pub(super) async fn run(mut self, absent: BTreeMap<&Target, String>) -> Result<(), Fault> {
        let (events, role) = (self.stage.events, self.stage.role);
        match (tokio::time::timeout(self.plan.budget, self.phases(absent)).await, role) {
            (Ok(Err(fault)), _) => return Err(fault),
            (Ok(Ok(())), Role::Candidate) => {}
            (Ok(Ok(())), Role::Base) => events.emit(Event::BaseCompared),
            (Err(_), Role::Candidate) => events.emit(Event::BudgetSpent),
            (Err(_), Role::Base) => return Err(Fault::new(Reason::BudgetExceeded, "It ran out of time.", "")),
        }
        Ok(())
    }

    async fn phases(&mut self, absent: BTreeMap<&Target, String>) -> Result<(), Fault> {
        for why in absent.values().collect::<BTreeSet<_>>() {
            let targets: Vec<_> =
                absent.iter().filter(|(_, its)| *its == why).map(|(&target, _)| target.clone()).collect();
            self.give_up(&targets, Log { title: why.clone(), text: ForeignText::default() });
        }
        let mut spare = self.probe().await?;
        self.stage.events.emit(Event::Stage("running cases"));
        // No hidden case starts until every public one has ended. Side by side, a hidden container could signal its
        // inputs to a public one by its use of the processor.
        for exposure in [Exposure::Public, Exposure::Hidden] {
            let queue: Vec<_> =
                self.cases.iter().copied().filter(|&id| self.question(id).exposure == exposure).collect();
            let next = AtomicUsize::new(0);
            let lanes = (0..self.lanes.min(queue.len())).map(|_| self.serve(spare.take(), &queue, &next));
            try_join_all(lanes.collect::<Vec<_>>()).await?;
        }
        Ok(())
    }

    /// Loads every module in a container that has had no case, so that errors can be shown. Gives that container, if
    /// it can go on to serve cases.
    async fn probe(&mut self) -> Result<Option<Lane<'a>>, Fault> {
        if self.plan.protocol == Protocol::JsonRpc {
            return Ok(None);
        }
        self.stage.events.emit(Event::Stage("loading the code"));
        let (mut lane, mut has_all) = (None::<Lane<'a>>, true);
        for name in self.modules.keys().cloned().collect::<Vec<_>>() {
            let current = match &mut lane {
                Some(lane) => lane,
                None => lane.insert(self.subject.lane(true).await?),
            };
            let module = &self.modules[&name];
            if let Some(error) = current.load(&module.targets, module.timeout).await? {
                self.give_up(
                    &error.targets,
                    Log { title: format!("Loading {} failed.", quoted(&name)), text: error.text },
                );
            }
            has_all &= lane.take_if(|lane| lane.is_spent()).is_none();
        }
        Ok(lane.filter(|_| has_all && self.plan.setting.isolation != Isolation::Container))
    }

    fn give_up(&mut self, targets: &[Target], log: Log) {
        self.modules.values_mut().for_each(|module| module.targets.retain(|target| !targets.contains(target)));
        self.modules.retain(|_, module| !module.targets.is_empty());
        if self.stage.role == Role::Candidate {
            self.stage.events.emit(Event::Log(log));
            if self.cases.iter().any(|&id| self.counts(id) && targets.contains(&self.question(id).target)) {
                self.stage.events.emit(Event::LoadFailed);
            }
        }
    }

    async fn serve(&self, mut lane: Option<Lane<'a>>, queue: &[CaseId], next: &AtomicUsize) -> Result<(), Fault> {
        let mut end = self.end.subscribe();
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(&id) = queue.get(position) else { return Ok(()) };
            let observation = tokio::select! {
                biased;
                _ = end.wait_for(|&end| end <= position) => return Ok(()),
                observation = self.ask(&mut lane, self.question(id)) => observation?,
            };
            lane.take_if(|lane| lane.is_spent());
            self.stage.events.emit(Event::Asked { subject: self.stage.role, id, observation });
            if self.stage.role == Role::Candidate && self.counts(id) && self.stage.events.tally().missed(id) {
                // Under `node-json-rpc-v1` the cases before this one must still finish: one of them may fail first.
                match (self.plan.protocol, self.stage.run.options.fail_fast) {
                    (Protocol::JsonRpc, _) => self.end.send_modify(|end| *end = position.min(*end)),
                    (_, true) => self.end.send_modify(|end| *end = 0),
                    _ => {}
                }
            }
        }
    }

    async fn ask(&self, slot: &mut Option<Lane<'a>>, question: &Question) -> Result<Observation, Fault> {
        let not_loaded = |output| Observation { exposure: question.exposure, result: Err(Lapse::NotLoaded), output };
        let module = self.modules.get(&module_of(&question.target));
        let Some(module) = module.filter(|module| module.targets.contains(&question.target)) else {
            return Ok(not_loaded(ForeignText::default()));
        };
        let is_new = slot.is_none();
        let lane = match slot {
            Some(lane) => lane,
            None => {
                let keeps_output = question.exposure == Exposure::Public || self.stage.run.options.keeps_hidden_output;
                slot.insert(self.subject.lane(keeps_output).await?)
            }
        };
        let _turn = self.running.acquire().await;
        if is_new {
            for module in self.preloads(module) {
                let error = lane.load(&module.targets, module.timeout).await?;
                if lane.is_spent() {
                    return Ok(not_loaded(error.map(|error| error.text).unwrap_or_default()));
                }
            }
        }
        lane.ask(question).await
    }

    /// What a new lane loads before its first case, which is for `own`.
    fn preloads<'b>(&'b self, own: &'b Module) -> Vec<&'b Module> {
        match (self.plan.setting.runtime, self.plan.setting.isolation) {
            (Runtime::JsonRpc | Runtime::Command, _) | (Runtime::Node, Isolation::Process) => Vec::new(),
            (_, Isolation::Container) => vec![own],
            _ => self.modules.values().collect(),
        }
    }

    fn question(&self, id: CaseId) -> &'a Question {
        &id.case(self.plan).question
    }

    fn counts(&self, id: CaseId) -> bool {
        !self.plan.groups[id.group].pending
    }
}

fn module_of(target: &Target) -> String {
    match target {
        Target::Export { module, .. } => module.clone(),
        Target::Command(words) => words.first().cloned().unwrap_or_default(),
    }
}
