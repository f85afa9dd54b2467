//! Keeps what the audit needs of an event, so that the answer in the event need not be kept.

use std::time::Duration;

use holdout_protocol::answer::{Exchange, NoAnswer};
use holdout_protocol::digest::Digest;
use holdout_protocol::question::Visibility;

use super::calls::audit_calls;
use super::test_steps::TestStep;
use crate::cases::{CaseId, CaseSet, ShardIndex};
use crate::evidence::{Event, EvidenceFlaw, Role, TestEvent};

/// An [`Event`] as the audit sees it.
pub(crate) enum AuditedEvent {
    Shard(ShardIndex),
    Merged,
    /// It holds the digest of the candidate's tree.
    Bound(Digest),
    Proved,
    ReferenceAnswered(CaseId),
    Reread(CaseId),
    Rechecked(Vec<CaseId>),
    Asked(AskedCase),
    /// It holds the position of the group.
    Tests(usize, Option<TestStep>),
    JudgeResponded {
        id: CaseId,
        round: usize,
        salt: String,
    },
    /// The run has a reason to stop short, so cases may be missing.
    MayStopEarly,
    /// The run is winding up, so no case may follow.
    Closing,
    Other,
}

pub(crate) struct AskedCase {
    pub(super) role: Role,
    pub(super) id: CaseId,
    /// When a worker took the case from the queue.
    pub(super) taken: Duration,
    /// The visibility of the container that was asked.
    pub(super) visibility: Visibility,
    pub(super) exchange: Option<Exchange>,
    /// False where the code did not load, so that the question was never sent.
    pub(super) was_sent: bool,
    /// What the audit of the case's tool calls found.
    pub(super) calls: Result<(), EvidenceFlaw>,
}

impl AuditedEvent {
    pub(crate) fn of(case_set: &CaseSet, event: &Event) -> Self {
        match event {
            Event::Shard(share) => Self::Shard(*share),
            Event::Merged { .. } => Self::Merged,
            Event::Bound(binding) => Self::Bound(binding.tree),
            Event::Proved(_) => Self::Proved,
            Event::ReferenceAnswered(answers) if answers.is_reread => Self::Reread(answers.id),
            Event::ReferenceAnswered(answers) => Self::ReferenceAnswered(answers.id),
            Event::Rechecked { cases, .. } => Self::Rechecked(cases.clone()),
            Event::Asked {
                role,
                id,
                taken,
                observation,
            } => Self::Asked(AskedCase {
                role: *role,
                id: *id,
                taken: *taken,
                visibility: observation.visibility,
                exchange: observation.exchange.clone(),
                was_sent: !matches!(observation.result, Err(NoAnswer::NotLoaded)),
                calls: audit_calls(&case_set.case(*id).question, observation),
            }),
            Event::Tests { group, event } => Self::Tests(*group, step_of(event)),
            Event::JudgeResponded {
                id, round, salt, ..
            } => Self::JudgeResponded {
                id: *id,
                round: *round,
                salt: salt.clone(),
            },
            Event::Failed(_) | Event::BuildFailed | Event::BudgetSpent | Event::StoppedEarly => {
                Self::MayStopEarly
            }
            Event::SourceUnchanged | Event::CleanedUp => Self::Closing,
            _ => Self::Other,
        }
    }
}

/// Gives `None` for a log, because trusted code also runs in later steps.
fn step_of(event: &TestEvent) -> Option<TestStep> {
    let step = match event {
        TestEvent::Log(_) => return None,
        TestEvent::Found(_) => TestStep::Sorting,
        TestEvent::SortingEnded { .. } => TestStep::Sorted,
        TestEvent::Reviewed(_) => TestStep::Reviewed,
        TestEvent::Ran { role, .. } => match role {
            Role::Candidate => TestStep::Candidate,
            Role::Base => TestStep::Recheck,
        },
    };
    Some(step)
}
