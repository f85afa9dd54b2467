//! Folds a run's events into a status for each case, and decides.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Counts, Decision, Miss, Status, judge};
use crate::cases::{self, CaseId};
use crate::evidence::{Binding, Event, Log, Role};
use crate::fault::{Fault, Reason};
use crate::plan::{Plan, Protocol};
use crate::question::{Exposure, Observation};
use crate::text::ForeignText;

/// How many failures of each exposure are kept whole. The first in the plan win, so that runs agree.
const KEPT_FAILURES: usize = 50;

pub(crate) struct Tally {
    plan: Arc<Plan>,
    candidate: Vec<Vec<Status>>,
    base: BTreeMap<CaseId, Status>,
    public_failures: BTreeMap<CaseId, Failure>,
    hidden_failures: BTreeMap<CaseId, Failure>,
    binding: Option<Binding>,
    fault: Option<Fault>,
    source_unchanged: bool,
    cleaned_up: bool,
    pub(crate) base_compared: bool,
    pub(crate) build_failed: bool,
    pub(crate) load_failed: bool,
    pub(crate) budget_spent: bool,
    pub(crate) notes: Vec<String>,
    pub(crate) logs: Vec<Log>,
}

/// An event whose answer, if it has one, has been compared and dropped.
pub(crate) struct Entry(Digested);

enum Digested {
    Judged { subject: Role, id: CaseId, exposure: Exposure, status: Status, failure: Option<Failure> },
    Other(Event),
}

impl Entry {
    /// This can take as long as a candidate likes, so it needs no tally and can be left to another thread.
    pub(crate) fn of(plan: &Plan, event: Event) -> Self {
        let Event::Asked { subject, id, observation: Observation { exposure, result, output } } = event else {
            return Self(Digested::Other(event));
        };
        let (status, failure) = match result.map(|answer| judge::judge(id.case(plan), plan.setting.runtime, answer)) {
            Ok(Ok(())) => (Status::Passed, None),
            Ok(Err(miss)) => (Status::Failed(miss.wrong), Some(Failure { miss: Some(miss), output })),
            Err(lapse) => (Status::Incomplete(lapse), Some(Failure { miss: None, output })),
        };
        Self(Digested::Judged { subject, id, exposure, status, failure })
    }
}

/// A case that did not pass, with all that there is to say about it.
pub(crate) struct Failure {
    /// `None` where the case has no answer.
    pub(crate) miss: Option<Box<Miss>>,
    pub(crate) output: ForeignText,
}

impl Tally {
    pub(crate) fn new(plan: Arc<Plan>) -> Self {
        Self {
            candidate: plan.groups.iter().map(|group| vec![Status::NotRun; group.cases.len()]).collect(),
            plan,
            base: BTreeMap::new(),
            public_failures: BTreeMap::new(),
            hidden_failures: BTreeMap::new(),
            binding: None,
            fault: None,
            source_unchanged: false,
            cleaned_up: false,
            base_compared: false,
            build_failed: false,
            load_failed: false,
            budget_spent: false,
            notes: Vec::new(),
            logs: Vec::new(),
        }
    }

    /// For a run that could not start.
    pub(crate) fn faulted(plan: Arc<Plan>, fault: Fault) -> Self {
        Self { fault: Some(fault), ..Self::new(plan) }
    }

    pub(crate) fn observe(&mut self, event: Event) {
        self.enter(Entry::of(&self.plan, event));
    }

    pub(crate) fn enter(&mut self, Entry(entry): Entry) {
        match entry {
            Digested::Judged { subject: Role::Base, id, status, .. } => drop(self.base.insert(id, status)),
            Digested::Judged { id, exposure, status, failure, .. } => self.record(id, exposure, status, failure),
            Digested::Other(event) => self.note(event),
        }
    }

    fn note(&mut self, event: Event) {
        match event {
            Event::Stage(_) | Event::Asked { .. } => {}
            Event::Bound(binding) => self.binding = Some(binding),
            Event::Note(note) => self.notes.push(note),
            Event::Log(log) if self.logs.iter().any(|known| known.title == log.title && known.text == log.text) => {}
            Event::Log(log) => self.logs.push(log),
            Event::BuildFailed => self.build_failed = true,
            Event::LoadFailed => self.load_failed = true,
            Event::BudgetSpent => self.budget_spent = true,
            Event::BaseCompared => self.base_compared = true,
            Event::SourceUnchanged => self.source_unchanged = true,
            Event::CleanedUp => self.cleaned_up = true,
            Event::Failed(fault) => self.fail(fault),
        }
    }

    pub(crate) fn decide(&self) -> Decision {
        let Counts { planned, completed, passed } = self.counts();
        if let Some(fault) = &self.fault {
            Decision::Faulted(fault.clone())
        } else if self.binding().is_none() {
            Decision::Faulted(Fault::bug("the run ended without checking its snapshot and its clean-up"))
        } else if passed < completed {
            Decision::Red
        } else if passed == planned && planned >= 1 {
            Decision::Verified
        } else {
            Decision::Incomplete
        }
    }

    /// Only where the source stood still and nothing is left in the engine.
    pub(crate) fn binding(&self) -> Option<&Binding> {
        self.binding.as_ref().filter(|_| self.source_unchanged && self.cleaned_up)
    }

    pub(crate) fn counts(&self) -> Counts {
        self.counted().map(|id| self.status(id)).collect()
    }

    /// The cases that make the verdict: all but those of pending groups.
    pub(crate) fn counted(&self) -> impl Iterator<Item = CaseId> {
        cases::written(&self.plan).filter(|id| !self.plan.groups[id.group].pending)
    }

    /// A `node-json-rpc-v1` run reads as if it had stopped at the first case that did not pass.
    pub(crate) fn status(&self, id: CaseId) -> Status {
        let group = &self.candidate[id.group];
        let is_past_the_stop =
            self.plan.protocol == Protocol::JsonRpc && group[..id.index].iter().any(|&status| status != Status::Passed);
        if is_past_the_stop { Status::NotRun } else { group[id.index] }
    }

    /// Whether the case was asked, and did not pass.
    pub(crate) fn missed(&self, id: CaseId) -> bool {
        !matches!(self.candidate[id.group][id.index], Status::Passed | Status::NotRun)
    }

    pub(crate) fn fails_on_base(&self, id: CaseId) -> bool {
        self.base.get(&id).is_some_and(|&status| status != Status::Passed)
    }

    pub(crate) fn failures(&self, exposure: Exposure) -> impl Iterator<Item = (CaseId, &Failure)> {
        let failures = if exposure == Exposure::Public { &self.public_failures } else { &self.hidden_failures };
        failures.iter().map(|(&id, failure)| (id, failure)).filter(|&(id, _)| self.status(id) != Status::NotRun)
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    fn record(&mut self, id: CaseId, exposure: Exposure, status: Status, failure: Option<Failure>) {
        if self.candidate[id.group][id.index] != Status::NotRun {
            return self.fail(Fault::bug("a case was asked twice"));
        }
        let is_public = exposure == Exposure::Public && id.case(&self.plan).question.exposure == Exposure::Public;

        self.candidate[id.group][id.index] = status;
        if let Some(failure) = failure {
            let kept = if is_public { &mut self.public_failures } else { &mut self.hidden_failures };
            kept.insert(id, failure);
            if kept.len() > KEPT_FAILURES {
                kept.pop_last();
            }
        }
    }

    /// The first fault is the cause. A failed clean-up after it must still be told, as somebody has to act on it.
    fn fail(&mut self, fault: Fault) {
        match &self.fault {
            None => self.fault = Some(fault),
            Some(_) if fault.reason == Reason::CleanupFailed => self.notes.push(fault.to_string()),
            Some(_) => {}
        }
    }
}
