//! Deals a run's cases out to the workers of one workspace, within the budget.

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
use holdout_protocol::question::{Question, Visibility};
use holdout_sandbox::clock;
use holdout_sandbox::worker::Worker;
use tokio::sync::watch;

use super::held::{HeldAnswer, HeldAnswers};
use super::templates::template_questions;
use super::worker_pool::WorkerPool;
use crate::run::prepare::PreparedTree;
use crate::run::session::Session;

/// The kinds of group, in the order in which they run.
const KINDS: [GroupKind; 4] = [
    GroupKind::Counted,
    GroupKind::RequiredJudge,
    GroupKind::AdvisoryJudge,
    GroupKind::Pending,
];

/// One schedule for each of [`KINDS`], so that each kind has its own budget and its own workers.
pub(crate) struct Schedules<'a>([ScheduleWithSpare<'a>; 4]);

struct ScheduleWithSpare<'a> {
    schedule: Schedule<'a>,
    /// The worker in which the modules were tried. It waits here until a phase has a case for it.
    spare: Option<Worker>,
}

impl<'a> Schedules<'a> {
    /// Plans to ask `cases`, in their order. No container starts yet.
    pub(crate) fn new(
        session: &'a Session<'a>,
        prepared: &PreparedTree,
        role: Role,
        cases: &[CaseId],
    ) -> Self {
        Self(KINDS.map(|kind| ScheduleWithSpare {
            schedule: Schedule::new(session, prepared, role, cases, kind),
            spare: None,
        }))
    }

    /// Asks all cases of one visibility. The public cases must be run before the hidden ones.
    pub(crate) async fn run(&mut self, visibility: Visibility) -> Result<(), RunError> {
        for ScheduleWithSpare { schedule, spare } in &mut self.0 {
            schedule.run_phase(visibility, spare).await?;
        }
        Ok(())
    }

    /// Tells whether the counted cases have spent their budget.
    pub(crate) fn is_out_of_time(&self) -> bool {
        self.counted().time_left.is_zero()
    }

    /// Tells whether no further counted case will be asked.
    pub(crate) fn has_stopped(&self) -> bool {
        self.is_out_of_time() || *self.counted().cutoff.borrow() == 0
    }

    /// Drops the spare workers, which are the only containers that exist between phases.
    pub(crate) fn drop_containers(&mut self) {
        for entry in &mut self.0 {
            entry.spare = None;
        }
    }

    /// Gives the answers that have not been entered. The caller must enter each of them.
    pub(crate) fn take_held(&self) -> Vec<HeldAnswer> {
        self.0
            .iter()
            .flat_map(|entry| entry.schedule.held.take())
            .collect()
    }

    fn counted(&self) -> &Schedule<'a> {
        &self.0[0].schedule
    }
}

/// The cases of one kind of group.
struct Schedule<'a> {
    session: &'a Session<'a>,
    role: Role,
    pool: WorkerPool,
    cases: Vec<CaseId>,
    /// Whether these cases make the verdict.
    decides: bool,
    time_left: Duration,
    /// The position in the queue from which cases are not wanted. A failure can lower it.
    cutoff: watch::Sender<usize>,
    held: HeldAnswers,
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
        let wanted = questions_to_load_for(&case_set, &cases)
            .into_iter()
            .map(|question| (&*question.target, question.timeout));
        Self {
            session,
            role,
            pool: WorkerPool::new(session, prepared, plan.setting.isolation, wanted),
            cases,
            decides: kind == GroupKind::Counted && role == Role::Candidate,
            time_left: plan.budget,
            cutoff: watch::Sender::new(usize::MAX),
            held: HeldAnswers::default(),
        }
    }

    /// Asks the cases of one visibility until they are done or the budget is spent. Running out of
    /// time is no error.
    async fn run_phase(
        &mut self,
        visibility: Visibility,
        spare: &mut Option<Worker>,
    ) -> Result<(), RunError> {
        let started = Instant::now();
        let limit = self.time_left;
        if limit.is_zero() || self.cases.is_empty() {
            return Ok(());
        }
        let case_set = self.session.case_set();
        let asking = self.load_and_ask(&case_set, visibility, spare);
        let in_time = tokio::time::timeout(limit, asking).await;
        self.time_left = limit.saturating_sub(started.elapsed());
        self.report_load_failures();
        in_time.unwrap_or(Ok(()))
    }

    async fn load_and_ask(
        &mut self,
        case_set: &CaseSet,
        visibility: Visibility,
        spare: &mut Option<Worker>,
    ) -> Result<(), RunError> {
        let plan = case_set.plan();
        if visibility == Visibility::Public && !plan.setting.runtime.capabilities().is_one_shot {
            self.session.emit(Event::Stage("loading the code"));
            let first_module = case_set.case(self.cases[0]).question.target.module();
            *spare = self.pool.probe(Some(first_module)).await?;
        }

        self.session.emit(Event::Stage("running cases"));
        let is_due = |&id: &CaseId| case_set.is_ready(id) && id.visibility(plan) == visibility;
        let queue: Vec<_> = self.cases.iter().copied().filter(is_due).collect();
        let next_position = AtomicUsize::new(0);
        let mut workers = Vec::new();
        for _ in 0..self.pool.workers.min(queue.len()) {
            workers.push(self.work_through(spare.take(), case_set, &queue, &next_position));
        }
        try_join_all(workers).await?;
        Ok(())
    }

    /// Emits why the candidate's targets did not load. The base's failures are not shown.
    fn report_load_failures(&mut self) {
        let failures = std::mem::take(&mut self.pool.failures);
        if self.role != Role::Candidate {
            return;
        }
        for log in failures {
            self.session.emit(Event::Log(log));
            if self.decides {
                self.session.emit(Event::LoadFailed);
            }
        }
    }

    /// Takes cases from the shared queue and asks them one at a time, until none is wanted.
    async fn work_through(
        &self,
        worker: Option<Worker>,
        case_set: &CaseSet,
        queue: &[CaseId],
        next_position: &AtomicUsize,
    ) -> Result<(), RunError> {
        let mut in_flight = InFlightCase {
            session: self.session,
            role: self.role,
            worker,
            case: None,
        };
        let mut cutoff = self.cutoff.subscribe();
        loop {
            let position = next_position.fetch_add(1, Ordering::Relaxed);
            let taken = clock::now();
            let Some(&id) = queue.get(position) else {
                return Ok(());
            };
            let case = TakenCase { id, taken };
            in_flight.case = Some(case);
            let status = tokio::select! {
                biased;
                _ = cutoff.wait_for(|&cutoff| cutoff <= position) => return Ok(()),
                asked = self.ask(&mut in_flight.worker, case_set, case) => asked?,
            };
            if self.decides && !matches!(status, Status::Passed | Status::NotRun) {
                self.stop_early_if_wanted(position);
            }
        }
    }

    /// Asks one case, hands the answer to the journal, and gives the case's status.
    async fn ask(
        &self,
        worker: &mut Option<Worker>,
        case_set: &CaseSet,
        TakenCase { id, taken }: TakenCase,
    ) -> Result<Status, RunError> {
        let mut observation = self.pool.ask(worker, &case_set.case(id).question).await?;
        if self.role == Role::Candidate && case_set.case(id).has_baseline() {
            let holding = self
                .held
                .hold_or_return(self.session.case_set(), id, taken, observation);
            match holding.await? {
                Some(returned) => observation = returned,
                None => return Ok(Status::NotRun),
            }
        }
        let event = Event::Asked {
            role: self.role,
            id,
            taken,
            observation,
        };
        self.session.journal.emit_answer(event).await
    }

    /// Lowers the cutoff after a failure, if the protocol or the launcher wants the run to stop.
    fn stop_early_if_wanted(&self, failed_position: usize) {
        let new_cutoff = if self.session.plan().protocol == Protocol::JsonRpc {
            // The cases before this one must still finish, because one of them may fail first.
            failed_position
        } else if self.session.run.options.fail_fast {
            0
        } else {
            return;
        };
        self.cutoff
            .send_modify(|cutoff| *cutoff = new_cutoff.min(*cutoff));
        self.session.emit(Event::StoppedEarly);
    }
}

/// Lists the questions whose code must be loaded for these cases.
///
/// Hidden cases that await a reference come later, so their templates stand in for them. Their code
/// is thus loaded with the rest, while an error can still be shown.
fn questions_to_load_for<'a>(case_set: &'a CaseSet, cases: &[CaseId]) -> Vec<&'a Question> {
    let mut questions = Vec::new();
    let mut awaiting_groups = BTreeSet::new();
    for &id in cases {
        if case_set.is_ready(id) {
            questions.push(&case_set.case(id).question);
        } else {
            awaiting_groups.insert(id.group);
        }
    }
    for number in awaiting_groups {
        let group = &case_set.plan().groups[number];
        questions.extend(template_questions(group, Visibility::Hidden));
    }
    questions
}

/// A case that has left the queue.
#[derive(Clone, Copy)]
struct TakenCase {
    id: CaseId,
    /// When it left the queue, by the host's clock.
    taken: Duration,
}

/// A worker with the case that it is answering. If this is dropped before the answer comes, the
/// tool calls that were seen so far still become evidence.
struct InFlightCase<'a> {
    session: &'a Session<'a>,
    role: Role,
    worker: Option<Worker>,
    case: Option<TakenCase>,
}

impl Drop for InFlightCase<'_> {
    fn drop(&mut self) {
        let unfinished = self.worker.as_mut().and_then(Worker::cut_short);
        if let Some(observation) = unfinished
            && let Some(TakenCase { id, taken }) = self.case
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
