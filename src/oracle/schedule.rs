//! Puts a subject's cases to its lanes, within the budget.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio::sync::{Mutex, Semaphore, watch};

use super::stage::Stage;
use crate::cases::CaseId;
use crate::evidence::{Event, Log, Role};
use crate::fault::{Fault, Reason};
use crate::plan::{Plan, Protocol};
use crate::question::{Exposure, Isolation, Lapse, Observation, Question, Target};
use crate::runtime::{Lane, Module, Subject};
use crate::text::{ForeignText, quoted};

/// The least time that a module has to load.
const LOAD_TIMEOUT: Duration = Duration::from_secs(10);

/// `absent` has the targets that the host has found missing, and why.
pub(super) async fn run(
    stage: &Stage<'_>,
    subject: &Subject,
    cases: &[CaseId],
    absent: &BTreeMap<&Target, String>,
) -> Result<(), Fault> {
    // Pending cases have a budget of their own, so that they cannot cost the others their answers.
    let [mut counted, mut pending] = [false, true].map(|pending| Schedule::new(stage, subject, cases, pending, absent));
    // No hidden case starts until every public one has ended. Otherwise a hidden container could signal its inputs
    // to a public one, by its use of the processor or of a cache.
    for exposure in [Exposure::Public, Exposure::Hidden] {
        counted.phase(exposure).await?;
        pending.phase(exposure).await?;
    }
    match (stage.role, counted.time_left.is_zero()) {
        (Role::Candidate, false) => {}
        (Role::Candidate, true) => stage.events.emit(Event::BudgetSpent),
        (Role::Base, false) => stage.events.emit(Event::BaseCompared),
        (Role::Base, true) => return Err(Fault::new(Reason::BudgetExceeded, "It ran out of time.", "")),
    }
    Ok(())
}

struct Schedule<'a> {
    stage: &'a Stage<'a>,
    plan: &'a Plan,
    subject: &'a Subject,
    cases: Vec<CaseId>,
    /// Whether these cases make the verdict.
    decides: bool,
    /// What to load, by module or command, less what has failed to.
    modules: BTreeMap<&'a str, Module>,
    time_left: Duration,
    /// Cases from this position in the queue on are not wanted any more.
    end: watch::Sender<usize>,
    /// More containers start at once than cases run at once, so that no case's time goes to another's.
    running: Semaphore,
    lanes: usize,
    /// The probe's container, until a phase takes it. The lock only lets lanes share `self`.
    spare: Mutex<Option<Lane<'a>>>,
}

impl<'a> Schedule<'a> {
    fn new(
        stage: &'a Stage<'a>,
        subject: &'a Subject,
        cases: &[CaseId],
        pending: bool,
        absent: &BTreeMap<&Target, String>,
    ) -> Self {
        let plan = &*stage.run.plan;
        let mut cases: Vec<_> = cases.iter().copied().filter(|id| plan.groups[id.group].pending == pending).collect();
        let (mut modules, mut ranks) = (BTreeMap::new(), BTreeMap::new());
        for question in cases.iter().map(|id| &id.case(plan).question) {
            let (name, rank) = (question.target.module(), ranks.len());
            ranks.entry(name).or_insert(rank);
            let module = modules.entry(name).or_insert(Module { targets: Vec::new(), timeout: LOAD_TIMEOUT });
            module.timeout = module.timeout.max(question.timeout);
            if !module.targets.contains(&question.target) {
                module.targets.push(Target::clone(&question.target));
            }
        }
        let (jobs, cpus) = (stage.run.options.jobs, subject.sandbox.engine().cpus());
        let is_warm = plan.setting.isolation != Isolation::Container;
        if is_warm {
            // A lane has one module loaded at a time, so a module's cases stay together.
            cases.sort_by_cached_key(|id| ranks[id.case(plan).question.target.module()]);
        }
        // Starting a container is mostly waiting, so more of those fit than there are processors.
        let lanes = jobs.unwrap_or(if is_warm { cpus.min(8) } else { (4 * cpus).min(16) });
        let mut schedule = Self {
            stage,
            plan,
            subject,
            cases,
            decides: !pending && stage.role == Role::Candidate,
            modules,
            time_left: plan.budget,
            end: watch::Sender::new(usize::MAX),
            running: Semaphore::new(if plan.protocol == Protocol::JsonRpc { lanes } else { jobs.unwrap_or(cpus) }),
            lanes,
            spare: Mutex::default(),
        };
        for why in absent.values().collect::<BTreeSet<_>>() {
            let targets: Vec<_> =
                absent.iter().filter(|(_, its)| *its == why).map(|(&target, _)| target.clone()).collect();
            schedule.give_up(&targets, Log { title: why.clone(), text: ForeignText::default() });
        }
        schedule
    }

    async fn phase(&mut self, exposure: Exposure) -> Result<(), Fault> {
        let (started, limit) = (Instant::now(), self.time_left);
        if limit.is_zero() {
            return Ok(());
        }
        let phase = async {
            if exposure == Exposure::Public {
                self.probe().await?;
            }
            self.stage.events.emit(Event::Stage("running cases"));
            let queue: Vec<_> =
                self.cases.iter().copied().filter(|&id| self.question(id).exposure == exposure).collect();
            let (next, mut spare) = (AtomicUsize::new(0), self.spare.get_mut().take_if(|_| !queue.is_empty()));
            let lanes = (0..self.lanes.min(queue.len())).map(|_| self.serve(spare.take(), &queue, &next));
            try_join_all(lanes.collect::<Vec<_>>()).await.map(drop)
        };
        let outcome = tokio::time::timeout(limit, phase).await;
        self.time_left = limit.saturating_sub(started.elapsed());
        outcome.unwrap_or(Ok(()))
    }

    /// Loads every module in a container that has had no case, so that errors can be shown.
    async fn probe(&mut self) -> Result<(), Fault> {
        if self.plan.protocol == Protocol::JsonRpc {
            return Ok(());
        }
        // The module whose cases come first is loaded last, and so need not be loaded again.
        let first = self.cases.first().map(|&id| self.question(id).target.module());
        let mut names: Vec<_> = self.modules.keys().copied().collect();
        names.sort_by_key(|&name| Some(name) == first);
        for name in names {
            self.stage.events.emit(Event::Stage("loading the code"));
            let module = &self.modules[name];
            if let Some(error) = self.subject.probe(self.spare.get_mut(), module).await? {
                self.give_up(
                    &error.targets,
                    Log { title: format!("Loading {} failed.", quoted(name)), text: error.text },
                );
            }
        }
        self.spare.get_mut().take_if(|_| self.plan.setting.isolation == Isolation::Container);
        Ok(())
    }

    fn give_up(&mut self, targets: &[Target], log: Log) {
        let is_needed =
            self.modules.values().any(|module| module.targets.iter().any(|target| targets.contains(target)));
        self.modules.values_mut().for_each(|module| module.targets.retain(|target| !targets.contains(target)));
        self.modules.retain(|_, module| !module.targets.is_empty());
        if is_needed && self.stage.role == Role::Candidate {
            self.stage.events.emit(Event::Log(log));
        }
        if is_needed && self.decides {
            self.stage.events.emit(Event::LoadFailed);
        }
    }

    async fn serve(&self, mut lane: Option<Lane<'a>>, queue: &[CaseId], next: &AtomicUsize) -> Result<(), Fault> {
        let mut end = self.end.subscribe();
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(&id) = queue.get(position) else { return Ok(()) };
            let case = async {
                let observation = self.ask(&mut lane, self.question(id)).await?;
                lane.take_if(|lane| lane.is_spent());
                self.stage.events.emit_slow(Event::Asked { subject: self.stage.role, id, observation }).await
            };
            tokio::select! {
                biased;
                _ = end.wait_for(|&end| end <= position) => return Ok(()),
                asked = case => asked?,
            }
            if self.decides && self.stage.events.tally().missed(id) {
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
        let module = self.modules.get(question.target.module());
        let Some(module) = module.filter(|module| module.targets.contains(&question.target)) else {
            return Ok(not_loaded(ForeignText::default()));
        };
        loop {
            let is_new = slot.is_none();
            let keeps_output = question.exposure == Exposure::Public || self.stage.run.options.keeps_hidden_output;
            let lane = match slot {
                Some(lane) => lane,
                None => slot.insert(self.subject.lane(keeps_output).await?),
            };
            let (_turn, mut output) = (self.running.acquire().await, ForeignText::default());
            if lane.prepare(module, &mut output).await? {
                return lane.ask(question).await;
            }
            // An earlier case may have spoilt the container. This one has not been sent, so it gets a new one.
            *slot = None;
            if is_new {
                return Ok(not_loaded(output));
            }
        }
    }

    fn question(&self, id: CaseId) -> &'a Question {
        &id.case(self.plan).question
    }
}
