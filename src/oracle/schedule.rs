//! Puts a subject's cases to its lanes, within the budget.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use tokio::sync::watch;

use super::reference::models;
use super::{Desk, Session, Staged};
use crate::cases::{self, Book, CaseId};
use crate::clock;
use crate::evidence::{Event, Role};
use crate::fault::Fault;
use crate::plan::{Kind, Protocol};
use crate::question::Exposure;
use crate::runtime::Lane;

/// One for each kind of group.
pub(super) struct Schedules<'a>([(Schedule<'a>, Option<Lane>); 4]);

impl<'a> Schedules<'a> {
    pub(super) fn new(session: &'a Session<'a>, staged: &Staged, role: Role, cases: &[CaseId]) -> Self {
        let kinds = [Kind::Counted, Kind::Required, Kind::Advisory, Kind::Pending];
        Self(kinds.map(|kind| (Schedule::new(session, staged, role, cases, kind), None)))
    }

    /// The public cases must be run first.
    pub(super) async fn run(&mut self, exposure: Exposure) -> Result<(), Fault> {
        for (schedule, spare) in &mut self.0 {
            schedule.phase(exposure, spare).await?;
        }
        Ok(())
    }

    pub(super) fn is_out_of_time(&self) -> bool {
        self.0[0].0.time_left.is_zero()
    }

    /// Whether no further case that counts will be asked.
    pub(super) fn has_stopped(&self) -> bool {
        self.is_out_of_time() || *self.0[0].0.end.borrow() == 0
    }

    /// Between phases, the only containers are those in which the modules were tried.
    pub(super) fn drop_containers(&mut self) {
        for (_, spare) in &mut self.0 {
            *spare = None;
        }
    }
}

struct Schedule<'a> {
    session: &'a Session<'a>,
    role: Role,
    desk: Desk,
    cases: Vec<CaseId>,
    /// Whether these cases make the verdict.
    decides: bool,
    time_left: Duration,
    /// Cases from this position in the queue on are not wanted any more.
    end: watch::Sender<usize>,
}

/// A lane at work. However its work ends, the calls that were seen of the case in hand become evidence.
struct Seat<'a> {
    session: &'a Session<'a>,
    role: Role,
    lane: Option<Lane>,
    /// With when it was taken.
    case: Option<(CaseId, Duration)>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        if let Some(((id, taken), observation)) = self.case.zip(self.lane.as_mut().and_then(Lane::cut_short)) {
            self.session.emit(Event::Asked { subject: self.role, id, taken, observation });
        }
    }
}

impl<'a> Schedule<'a> {
    fn new(session: &'a Session<'a>, staged: &Staged, role: Role, cases: &[CaseId], kind: Kind) -> Self {
        let plan = session.plan();
        let book = session.book();
        let cases = cases::queue(plan, cases, kind);
        // Hidden cases are drawn later, but their code is loaded now, while an error can still be shown.
        let undrawn: BTreeSet<_> = cases.iter().filter(|&&id| !book.is_ready(id)).map(|id| id.group).collect();
        let to_come = undrawn.into_iter().flat_map(|group| models(&plan.groups[group], Exposure::Hidden));
        let known = cases.iter().filter(|&&id| book.is_ready(id)).map(|&id| &book.case(id).question);
        let wanted = known.chain(to_come).map(|question| (&*question.target, question.timeout));
        Self {
            session,
            role,
            desk: Desk::new(session, staged, plan.setting.isolation, wanted),
            cases,
            decides: kind == Kind::Counted && role == Role::Candidate,
            time_left: plan.budget,
            end: watch::Sender::new(usize::MAX),
        }
    }

    /// `spare` has the probe's container, until a phase takes it.
    async fn phase(&mut self, exposure: Exposure, spare: &mut Option<Lane>) -> Result<(), Fault> {
        let (started, limit) = (Instant::now(), self.time_left);
        if limit.is_zero() || self.cases.is_empty() {
            return Ok(());
        }
        let book = self.session.book();
        let phase = async {
            if exposure == Exposure::Public && book.plan().protocol != Protocol::JsonRpc {
                self.session.emit(Event::Stage("loading the code"));
                *spare = self.desk.probe(Some(book.case(self.cases[0]).question.target.module())).await?;
            }
            self.session.emit(Event::Stage("running cases"));
            let is_due = |&id: &CaseId| book.is_ready(id) && id.exposure(book.plan()) == exposure;
            let queue: Vec<_> = self.cases.iter().copied().filter(is_due).collect();
            let next = AtomicUsize::new(0);
            let lanes = (0..self.desk.lanes.min(queue.len())).map(|_| self.serve(spare.take(), &book, &queue, &next));
            try_join_all(lanes.collect::<Vec<_>>()).await.map(drop)
        };
        let outcome = tokio::time::timeout(limit, phase).await;
        self.time_left = limit.saturating_sub(started.elapsed());
        for log in std::mem::take(&mut self.desk.failures).into_iter().filter(|_| self.role == Role::Candidate) {
            self.session.emit(Event::Log(log));
            if self.decides {
                self.session.emit(Event::LoadFailed);
            }
        }
        outcome.unwrap_or(Ok(()))
    }

    async fn serve(&self, lane: Option<Lane>, book: &Book, queue: &[CaseId], next: &AtomicUsize) -> Result<(), Fault> {
        let mut seat = Seat { session: self.session, role: self.role, lane, case: None };
        let (mut end, events) = (self.end.subscribe(), self.session.events);
        loop {
            let (position, taken) = (next.fetch_add(1, Ordering::Relaxed), clock::now());
            let Some(&id) = queue.get(position) else { return Ok(()) };
            seat.case = Some((id, taken));
            let case = async {
                let observation = self.desk.ask(&mut seat.lane, &book.case(id).question).await?;
                events.emit_slow(Event::Asked { subject: self.role, id, taken, observation }).await
            };
            tokio::select! {
                biased;
                _ = end.wait_for(|&end| end <= position) => return Ok(()),
                asked = case => asked?,
            }
            if self.decides && events.tally().missed(id) {
                // Under `node-json-rpc-v1` the cases before this one must still finish: one of them may fail first.
                let last = match (book.plan().protocol, self.session.run.options.fail_fast) {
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
