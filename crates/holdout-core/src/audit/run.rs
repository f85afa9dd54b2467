//! Checks each event of a run against those before it, and at the end that no case is missing.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Visibility;

use super::event::{AskedCase, AuditedEvent};
use super::test_steps::{TestStep, TestSteps};
use crate::cases;
use crate::cases::{CaseId, CaseSet, ShardIndex};
use crate::evidence::{EvidenceFlaw, Role};
use crate::plan::{GroupKind, Plan};

type Audited = Result<(), EvidenceFlaw>;

/// What the audit remembers of the events so far.
#[derive(Default)]
pub(crate) struct Audit {
    host: HostState,
    /// Whether the shards so far start with the first.
    has_first_shard: bool,
    is_merged: bool,
    /// When each case was taken from the queue, for the candidate and for the base.
    taken: HashMap<(Role, CaseId), Duration>,
    nonces: HashSet<[u8; 16]>,
    judged_rounds: HashSet<(CaseId, usize)>,
}

/// What the current machine has done. Each shard, and the merge, has its own machine and clock.
#[derive(Default)]
struct HostState {
    /// `None` for a run that has no shards, and for the merge.
    share: Option<ShardIndex>,
    latest_event: Duration,
    tree: Option<Digest>,
    proved_at: Option<Duration>,
    /// The latest phase in which a case was asked. The public phase comes before the hidden one.
    latest_phase: Option<Visibility>,
    may_lack_cases: bool,
    is_closing: bool,
    /// When the candidate's last public case ended.
    public_end: Duration,
    /// When the candidate's first hidden case was taken from the queue.
    hidden_start: Option<Duration>,
    test_steps: TestSteps,
    has_hidden_tests_begun: bool,
}

impl Audit {
    /// Checks the next event, which was entered at the time `at`.
    pub(crate) fn see(
        &mut self,
        case_set: &CaseSet,
        audited: AuditedEvent,
        at: Duration,
    ) -> Audited {
        let starts_new_clock = matches!(audited, AuditedEvent::Shard(_) | AuditedEvent::Merged);
        if at < self.host.latest_event && !starts_new_clock {
            return Err(EvidenceFlaw::Reordered);
        }
        match audited {
            AuditedEvent::Shard(share) => self.start_shard(case_set, share)?,
            AuditedEvent::Merged => self.start_merge(case_set, at)?,
            AuditedEvent::Bound(tree) => set_once(&mut self.host.tree, tree)?,
            AuditedEvent::Proved => set_once(&mut self.host.proved_at, at)?,
            AuditedEvent::ReferenceAnswered(id) => self.see_reference_answers(case_set, id)?,
            AuditedEvent::Reread(id) => self.see_rereading(id)?,
            AuditedEvent::Rechecked(ids) => self.see_recheck(case_set.plan(), &ids)?,
            AuditedEvent::Asked(asked) => self.see_case(case_set, &asked, at)?,
            AuditedEvent::Tests(group, step) => self.see_tests(case_set.plan(), group, step)?,
            AuditedEvent::JudgeResponded { id, round, salt } => {
                self.see_judged_round(case_set.plan(), id, round)?;
                self.use_nonce(&salt)?;
            }
            AuditedEvent::MayStopEarly => self.host.may_lack_cases = true,
            AuditedEvent::Closing => self.host.is_closing = true,
            AuditedEvent::Other => {}
        }
        self.host.latest_event = at;
        Ok(())
    }

    /// Tells whether the events so far are those of shards that have not been merged.
    pub(crate) fn is_partial(&self) -> bool {
        self.host.share.is_some()
    }

    /// Makes the checks that need all of a machine's events.
    pub(crate) fn finish(&self, case_set: &CaseSet) -> Audited {
        // Each shard was checked as it ended, and the merge asks the candidate no case.
        if self.is_merged {
            return Ok(());
        }
        self.check_no_case_is_missing(case_set.plan())?;
        self.check_order_of_cases(case_set)
    }

    /// A shard must follow the one before it, or else come before the run is bound to a tree.
    fn start_shard(&mut self, case_set: &CaseSet, share: ShardIndex) -> Audited {
        if let Some(previous) = self.host.share {
            if previous.next() != Some(share) {
                return Err(EvidenceFlaw::WrongShards);
            }
            self.finish(case_set)?;
        } else if self.host.tree.is_some() || self.is_merged {
            return Err(EvidenceFlaw::Reordered);
        }
        self.has_first_shard |= share.is_first();
        self.host = HostState {
            share: Some(share),
            ..HostState::default()
        };
        Ok(())
    }

    /// The merge must follow all shards, from the first to the last.
    fn start_merge(&mut self, case_set: &CaseSet, at: Duration) -> Audited {
        let has_last_shard = self.host.share.is_some_and(|last| last.next().is_none());
        if !self.has_first_shard || !has_last_shard {
            return Err(EvidenceFlaw::WrongShards);
        }
        self.finish(case_set)?;
        self.is_merged = true;
        self.host = HostState {
            tree: self.host.tree,
            proved_at: Some(at),
            latest_phase: Some(Visibility::Hidden),
            ..HostState::default()
        };
        Ok(())
    }

    /// A case gets its expectation once, and before any case of its phase is asked.
    fn see_reference_answers(&self, case_set: &CaseSet, id: CaseId) -> Audited {
        if case_set.is_ready(id) {
            return Err(EvidenceFlaw::RepeatedCase);
        }
        if self.host.latest_phase >= Some(id.visibility(case_set.plan())) {
            return Err(EvidenceFlaw::Reordered);
        }
        if !self.share().owns(id) {
            return Err(EvidenceFlaw::ForeignCase);
        }
        Ok(())
    }

    /// A scenario's references may be asked again only before the candidate's answer is entered.
    fn see_rereading(&self, id: CaseId) -> Audited {
        if !self.share().owns(id) {
            return Err(EvidenceFlaw::ForeignCase);
        }
        if self.is_merged || self.taken_for_candidate(id).is_some() {
            return Err(EvidenceFlaw::Reordered);
        }
        Ok(())
    }

    /// A machine may recheck only its own cases that have a reference, and only after asking them.
    fn see_recheck(&self, plan: &Plan, ids: &[CaseId]) -> Audited {
        if self.host.is_closing || self.is_merged {
            return Err(EvidenceFlaw::Reordered);
        }
        for &id in ids {
            if !id.needs_reference(plan) || !self.share().owns(id) {
                return Err(EvidenceFlaw::ForeignCase);
            }
            if self.taken_for_candidate(id).is_none() {
                return Err(EvidenceFlaw::Reordered);
            }
        }
        Ok(())
    }

    /// A case is asked once for each role, after the binding and the proof and before the closing.
    fn see_case(&mut self, case_set: &CaseSet, asked: &AskedCase, at: Duration) -> Audited {
        let Some(proved_at) = self.host.proved_at else {
            return Err(EvidenceFlaw::Reordered);
        };
        if self.host.tree.is_none() || self.host.is_closing {
            return Err(EvidenceFlaw::Reordered);
        }
        if !self.may_ask(case_set, asked) {
            return Err(EvidenceFlaw::ForeignCase);
        }
        let phase = match asked.role {
            Role::Candidate => asked.visibility,
            // The base is asked after both of the candidate's phases.
            Role::Base => Visibility::Hidden,
        };
        self.host.latest_phase = self.host.latest_phase.max(Some(phase));
        let taken_before = self.taken.insert((asked.role, asked.id), asked.taken);
        if taken_before.is_some() {
            return Err(EvidenceFlaw::RepeatedCase);
        }

        let (sent, ended) = match &asked.exchange {
            Some(exchange) => (exchange.sent, exchange.ended),
            None if asked.was_sent => return Err(EvidenceFlaw::Malformed),
            None => (asked.taken, asked.taken),
        };
        if ![proved_at, asked.taken, sent, ended, at].is_sorted() {
            return Err(EvidenceFlaw::ImpossibleTime);
        }
        if let Some(exchange) = &asked.exchange {
            self.use_nonce(&exchange.nonce)?;
        }
        asked.calls?;
        self.host.keep_phases_apart(asked, ended)
    }

    /// Tests run after the proof and before the closing, and public ones before all that is hidden.
    fn see_tests(&mut self, plan: &Plan, group: usize, step: Option<TestStep>) -> Audited {
        let Some(tests) = plan
            .groups
            .get(group)
            .and_then(|group| group.tests.as_ref())
        else {
            return Err(EvidenceFlaw::ForeignCase);
        };
        let host = &mut self.host;
        if host.proved_at.is_none() || host.tree.is_none() || host.is_closing || self.is_merged {
            return Err(EvidenceFlaw::Reordered);
        }
        if tests.visibility() == Visibility::Hidden {
            host.has_hidden_tests_begun = true;
        } else if host.has_hidden_tests_begun || host.hidden_start.is_some() {
            return Err(EvidenceFlaw::Reordered);
        }
        step.map_or(Ok(()), |step| host.test_steps.see(group, step))
    }

    /// Tells whether the case has its expectation, went to a container of its own visibility, and
    /// is this machine's to ask.
    fn may_ask(&self, case_set: &CaseSet, asked: &AskedCase) -> bool {
        let id = asked.id;
        if !case_set.is_ready(id) || asked.visibility != case_set.case(id).question.visibility {
            return false;
        }
        match asked.role {
            Role::Candidate => self.share().owns(id) && !self.is_merged,
            Role::Base => true,
        }
    }

    /// Each round that the plan gives a judged case is judged at most once.
    fn see_judged_round(&mut self, plan: &Plan, id: CaseId, round: usize) -> Audited {
        let judge = plan.groups[id.group].judge.as_ref();
        let is_planned = judge.is_some_and(|judge| round < judge.rounds);
        if !is_planned {
            return Err(EvidenceFlaw::ForeignCase);
        }
        if !self.judged_rounds.insert((id, round)) {
            return Err(EvidenceFlaw::RepeatedCase);
        }
        Ok(())
    }

    /// A nonce has 16 bytes and is used once. It is decoded, so that no other spelling is new.
    fn use_nonce(&mut self, nonce: &str) -> Audited {
        let mut bytes = [0; 16];
        hex::decode_to_slice(nonce, &mut bytes).map_err(|_| EvidenceFlaw::Malformed)?;
        if !self.nonces.insert(bytes) {
            return Err(EvidenceFlaw::ReusedNonce);
        }
        Ok(())
    }

    /// The machine must have asked each of its counted cases, unless the run says why it stopped.
    fn check_no_case_is_missing(&self, plan: &Plan) -> Audited {
        if self.host.may_lack_cases {
            return Ok(());
        }
        for id in cases::of_kind(plan, GroupKind::Counted) {
            if self.share().owns(id) && self.taken_for_candidate(id).is_none() {
                return Err(EvidenceFlaw::MissingCase);
            }
        }
        for (group, _) in plan.split_tests() {
            if !plan.groups[group].pending && !self.host.test_steps.has_sorted(group) {
                return Err(EvidenceFlaw::MissingCase);
            }
        }
        Ok(())
    }

    /// Within each phase, the cases must have been taken in the order that the tree decides.
    fn check_order_of_cases(&self, case_set: &CaseSet) -> Audited {
        let plan = case_set.plan();
        let order = match self.host.tree {
            Some(tree) => cases::ordered(plan, tree, self.share()),
            None => Vec::new(),
        };
        let queue = cases::queue(plan, &order, GroupKind::Counted);
        for phase in [Visibility::Public, Visibility::Hidden] {
            let times = queue
                .iter()
                .filter(|&&id| case_set.case(id).question.visibility == phase)
                .filter_map(|&id| self.taken_for_candidate(id));
            if !times.is_sorted() {
                return Err(EvidenceFlaw::Reordered);
            }
        }
        Ok(())
    }

    fn taken_for_candidate(&self, id: CaseId) -> Option<Duration> {
        self.taken.get(&(Role::Candidate, id)).copied()
    }

    fn share(&self) -> ShardIndex {
        self.host.share.unwrap_or(ShardIndex::WHOLE)
    }
}

impl HostState {
    /// The candidate's hidden cases must all start after its last public case has ended.
    fn keep_phases_apart(&mut self, asked: &AskedCase, ended: Duration) -> Audited {
        match (asked.role, asked.visibility) {
            (Role::Base, _) => {}
            (Role::Candidate, Visibility::Public) if self.has_hidden_tests_begun => {
                return Err(EvidenceFlaw::Reordered);
            }
            (Role::Candidate, Visibility::Public) => self.public_end = self.public_end.max(ended),
            (Role::Candidate, Visibility::Hidden) => {
                let start = self.hidden_start.unwrap_or(asked.taken);
                self.hidden_start = Some(start.min(asked.taken));
            }
        }
        match self.hidden_start {
            Some(start) if start < self.public_end => Err(EvidenceFlaw::Reordered),
            _ => Ok(()),
        }
    }
}

/// Stores a fact that a machine states only once.
fn set_once<T>(slot: &mut Option<T>, value: T) -> Audited {
    match slot.replace(value) {
        Some(_) => Err(EvidenceFlaw::Reordered),
        None => Ok(()),
    }
}
