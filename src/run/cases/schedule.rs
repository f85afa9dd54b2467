//! Puts a subject's cases to its lanes, within the budget.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use holdout_core::cases;
use holdout_core::cases::{CaseId, CaseSet};
use holdout_core::evidence::{Event, Role};
use holdout_core::plan::{GroupKind, Protocol};
use holdout_core::verdict::Status;
use holdout_protocol::error::RunError;
use holdout_protocol::question::Visibility;
use holdout_sandbox::clock;
use holdout_sandbox::worker::Worker;
use tokio::sync::watch;

use super::worker_pool::WorkerPool;
use crate::run::prepare::PreparedTree;
use crate::run::references::models;
use crate::run::session::Session;

/// One for each kind of group.
pub(crate) struct Schedules<'a>([(Schedule<'a>, Option<Worker>); 4]);

impl<'a> Schedules<'a> {
    pub(crate) fn new(
        session: &'a Session<'a>,
        prepared: &PreparedTree,
        role: Role,
        cases: &[CaseId],
    ) -> Self {
        let kinds = [
            GroupKind::Counted,
            GroupKind::Required,
            GroupKind::Advisory,
            GroupKind::Pending,
        ];
        Self(kinds.map(|kind| (Schedule::new(session, prepared, role, cases, kind), None)))
    }

    /// The public cases must be run first.
    pub(crate) async fn run(&mut self, visibility: Visibility) -> Result<(), RunError> {
        for (schedule, spare) in &mut self.0 {
            schedule.phase(visibility, spare).await?;
        }
        Ok(())
    }

    pub(crate) fn is_out_of_time(&self) -> bool {
        self.0[0].0.time_left.is_zero()
    }

    /// Whether no further case that counts will be asked.
    pub(crate) fn has_stopped(&self) -> bool {
        self.is_out_of_time() || *self.0[0].0.end.borrow() == 0
    }

    /// Between phases, the only containers are those in which the modules were tried.
    pub(crate) fn drop_containers(&mut self) {
        for (_, spare) in &mut self.0 {
            *spare = None;
        }
    }
}

struct Schedule<'a> {
    session: &'a Session<'a>,
    role: Role,
    pool: WorkerPool,
    cases: Vec<CaseId>,
    /// Whether these cases make the verdict.
    decides: bool,
    time_left: Duration,
    /// Cases from this position in the queue on are not wanted any more.
    end: watch::Sender<usize>,
}

/// A lane at work. However its work ends, the calls that were seen of the case in hand become evidence.
struct InFlightCase<'a> {
    session: &'a Session<'a>,
    role: Role,
    worker: Option<Worker>,
    /// With when it was taken.
    case: Option<(CaseId, Duration)>,
}

impl Drop for InFlightCase<'_> {
    fn drop(&mut self) {
        if let Some(((id, taken), observation)) = self
            .case
            .zip(self.worker.as_mut().and_then(Worker::cut_short))
        {
            self.session.emit(Event::Asked {
                role: self.role,
                id,
                taken,
                observation,
            });
        }
    }
}

impl<'a> Schedule<'a> {
    fn new(
        session: &'a Session<'a>,
        prepared: &PreparedTree,
        role: Role,
        cases: &[CaseId],
        kind: GroupKind,
    ) -> Self {
        let plan = session.plan();
        let case_set = session.case_set();
        let cases = cases::queue(plan, cases, kind);
        // Hidden cases are drawn later, but their code is loaded now, while an error can still be shown.
        let undrawn: BTreeSet<_> = cases
            .iter()
            .filter(|&&id| !case_set.is_ready(id))
            .map(|id| id.group)
            .collect();
        let to_come = undrawn
            .into_iter()
            .flat_map(|group| models(&plan.groups[group], Visibility::Hidden));
        let known = cases
            .iter()
            .filter(|&&id| case_set.is_ready(id))
            .map(|&id| &case_set.case(id).question);
        let wanted = known
            .chain(to_come)
            .map(|question| (&*question.target, question.timeout));
        Self {
            session,
            role,
            pool: WorkerPool::new(session, prepared, plan.setting.isolation, wanted),
            cases,
            decides: kind == GroupKind::Counted && role == Role::Candidate,
            time_left: plan.budget,
            end: watch::Sender::new(usize::MAX),
        }
    }

    /// `spare` has the probe's container, until a phase takes it.
    async fn phase(
        &mut self,
        visibility: Visibility,
        spare: &mut Option<Worker>,
    ) -> Result<(), RunError> {
        let (started, limit) = (Instant::now(), self.time_left);
        if limit.is_zero() || self.cases.is_empty() {
            return Ok(());
        }
        let case_set = self.session.case_set();
        let phase = async {
            if visibility == Visibility::Public
                && !case_set.plan().setting.runtime.capabilities().is_one_shot
            {
                self.session.emit(Event::Stage("loading the code"));
                *spare = self
                    .pool
                    .probe(Some(case_set.case(self.cases[0]).question.target.module()))
                    .await?;
            }
            self.session.emit(Event::Stage("running cases"));
            let is_due = |&id: &CaseId| {
                case_set.is_ready(id) && id.visibility(case_set.plan()) == visibility
            };
            let queue: Vec<_> = self.cases.iter().copied().filter(is_due).collect();
            let next = AtomicUsize::new(0);
            let workers = (0..self.pool.workers.min(queue.len()))
                .map(|_| self.serve(spare.take(), &case_set, &queue, &next));
            try_join_all(workers.collect::<Vec<_>>()).await.map(drop)
        };
        let outcome = tokio::time::timeout(limit, phase).await;
        self.time_left = limit.saturating_sub(started.elapsed());
        for log in std::mem::take(&mut self.pool.failures)
            .into_iter()
            .filter(|_| self.role == Role::Candidate)
        {
            self.session.emit(Event::Log(log));
            if self.decides {
                self.session.emit(Event::LoadFailed);
            }
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn serve(
        &self,
        worker: Option<Worker>,
        case_set: &CaseSet,
        queue: &[CaseId],
        next: &AtomicUsize,
    ) -> Result<(), RunError> {
        let mut in_flight = InFlightCase {
            session: self.session,
            role: self.role,
            worker,
            case: None,
        };
        let (mut end, events) = (self.end.subscribe(), self.session.events);
        loop {
            let (position, taken) = (next.fetch_add(1, Ordering::Relaxed), clock::now());
            let Some(&id) = queue.get(position) else {
                return Ok(());
            };
            in_flight.case = Some((id, taken));
            let case = async {
                let observation = self
                    .pool
                    .ask(&mut in_flight.worker, &case_set.case(id).question)
                    .await?;
                events
                    .emit_answer(Event::Asked {
                        role: self.role,
                        id,
                        taken,
                        observation,
                    })
                    .await
            };
            let status = tokio::select! {
                biased;
                _ = end.wait_for(|&end| end <= position) => return Ok(()),
                asked = case => asked?,
            };
            if self.decides && !matches!(status, Status::Passed | Status::NotRun) {
                // Under `node-json-rpc-v1` the cases before this one must still finish: one of them may fail first.
                let last = match (case_set.plan().protocol, self.session.run.options.fail_fast) {
                    (Protocol::JsonRpc, _) => position,
                    (_, true) => 0,
                    _ => continue,
                };
                self.end.send_modify(|end| *end = last.min(*end));
                events.emit(Event::StoppedEarly);
            }
        }
    }
}
