//! The one validator: whether a run's events could have happened so. A live run and a stored record both pass here.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use holdout_protocol::answer::{Exchange, NoAnswer};
use holdout_protocol::digest::Digest;
use holdout_protocol::error::{Reason, RunError};
use holdout_protocol::question::Visibility;
use serde::Serialize;

use super::{Event, EvidenceStatus, Role};
use crate::cases::{CaseId, CaseSet, ShardIndex};
use crate::{cases, plan};

/// Why a record bears no verdict. The names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EvidenceFlaw {
    #[error("a line is not as the format says")]
    Malformed,
    #[error("it has a key or an event that the format lacks")]
    UnknownKey,
    #[error("it is of a version that this holdout does not know")]
    UnknownVersion,
    #[error("it is of another plan")]
    OtherPlan,
    #[error("a case is missing, though the run did not stop")]
    MissingCase,
    #[error("a case is there twice")]
    RepeatedCase,
    #[error("a case is none of the plan's")]
    ForeignCase,
    #[error("its cases or steps are not in the order of a run")]
    Reordered,
    #[error("a nonce was used twice")]
    ReusedNonce,
    #[error("its times are impossible")]
    ImpossibleTime,
    #[error("two calls of a case have one identity")]
    RepeatedCall,
    #[error("a call's tool was not handed out by its parent")]
    ForeignParent,
    #[error("a call comes after its case's answer")]
    LateCall,
    #[error("a shard is missing, repeated or out of order")]
    WrongShards,
    #[error("it ends too early")]
    Cut,
    #[error("it does not have the digest that its last line gives")]
    Altered,
}

/// What the audit needs of an event, so that the answer need not be kept.
pub struct Mark(AuditedEvent);

enum AuditedEvent {
    Shard(ShardIndex),
    Merged,
    Bound(Digest),
    Proved,
    ReferenceAnswers(CaseId),
    Rechecked(Vec<CaseId>),
    Asked {
        role: Role,
        id: CaseId,
        taken: Duration,
        visibility: Visibility,
        exchange: Option<Exchange>,
        was_sent: bool,
        calls: Result<(), EvidenceFlaw>,
    },
    JudgeResponded {
        id: CaseId,
        round: usize,
        salt: String,
    },
    /// After this, cases may be missing.
    Excuse,
    /// After this, no case may come.
    Closing,
    Other,
}

#[derive(Default)]
pub struct Audit {
    part: Part,
    /// Whether the shards so far start with the first.
    has_first_shard: bool,
    is_merged: bool,
    /// When each case was taken from the queue, by whether the base was asked.
    taken: HashMap<(bool, CaseId), Duration>,
    nonces: HashSet<[u8; 16]>,
    judged_rounds: HashSet<(CaseId, usize)>,
}

/// What one machine did.
#[derive(Default)]
struct Part {
    share: Option<ShardIndex>,
    latest: Duration,
    tree: Option<Digest>,
    proved_at: Option<Duration>,
    /// The latest phase in which a case was asked. The expectations of a phase all come before its first case.
    asked: Option<Visibility>,
    is_excused: bool,
    is_closed: bool,
    /// For the candidate: when its last public case was over, and its first hidden one began.
    public_end: Duration,
    hidden_start: Option<Duration>,
}

impl Mark {
    pub fn of(case_set: &CaseSet, event: &Event) -> Self {
        Self(match event {
            Event::Shard(share) => AuditedEvent::Shard(*share),
            Event::Merged { .. } => AuditedEvent::Merged,
            Event::Bound(binding) => AuditedEvent::Bound(binding.tree),
            Event::Proved(_) => AuditedEvent::Proved,
            Event::ReferenceAnswered(reference_answers) => {
                AuditedEvent::ReferenceAnswers(reference_answers.id)
            }
            Event::Rechecked { cases, .. } => AuditedEvent::Rechecked(cases.clone()),
            &Event::Asked {
                role,
                id,
                taken,
                ref observation,
            } => AuditedEvent::Asked {
                role,
                id,
                taken,
                visibility: observation.visibility,
                exchange: observation.exchange.clone(),
                was_sent: !matches!(observation.result, Err(NoAnswer::NotLoaded)),
                calls: super::calls::audit(&case_set.case(id).question, observation),
            },
            &Event::JudgeResponded {
                id,
                round,
                ref salt,
                ..
            } => AuditedEvent::JudgeResponded {
                id,
                round,
                salt: salt.clone(),
            },
            Event::Failed(_) | Event::BuildFailed | Event::BudgetSpent | Event::StoppedEarly => {
                AuditedEvent::Excuse
            }
            Event::SourceUnchanged | Event::CleanedUp => AuditedEvent::Closing,
            _ => AuditedEvent::Other,
        })
    }
}

impl Audit {
    /// `at` is when the event was entered.
    pub fn see(
        &mut self,
        case_set: &CaseSet,
        Mark(kind): Mark,
        at: Duration,
    ) -> Result<(), EvidenceFlaw> {
        ensure(
            at >= self.part.latest || matches!(kind, AuditedEvent::Shard(_) | AuditedEvent::Merged),
            EvidenceFlaw::Reordered,
        )?;
        match kind {
            AuditedEvent::Shard(share) => {
                match self.part.share {
                    Some(last) => ensure(last.next() == Some(share), EvidenceFlaw::WrongShards)
                        .and(self.finish(case_set))?,
                    None => ensure(
                        self.part.tree.is_none() && !self.is_merged,
                        EvidenceFlaw::Reordered,
                    )?,
                }
                self.has_first_shard |= share.is_first();
                self.part = Part {
                    share: Some(share),
                    ..Part::default()
                };
            }
            AuditedEvent::Merged => {
                let has_last = self.part.share.is_some_and(|last| last.next().is_none());
                ensure(self.has_first_shard && has_last, EvidenceFlaw::WrongShards)
                    .and(self.finish(case_set))?;
                self.is_merged = true;
                let asked = Some(Visibility::Hidden);
                self.part = Part {
                    tree: self.part.tree,
                    proved_at: Some(at),
                    asked,
                    ..Part::default()
                };
            }
            AuditedEvent::Bound(tree) => ensure(
                self.part.tree.replace(tree).is_none(),
                EvidenceFlaw::Reordered,
            )?,
            AuditedEvent::Proved => ensure(
                self.part.proved_at.replace(at).is_none(),
                EvidenceFlaw::Reordered,
            )?,
            AuditedEvent::ReferenceAnswers(id) => {
                ensure(!case_set.is_ready(id), EvidenceFlaw::RepeatedCase)?;
                ensure(
                    self.part.asked < Some(id.visibility(case_set.plan())),
                    EvidenceFlaw::Reordered,
                )?;
                ensure(self.share().owns(id), EvidenceFlaw::ForeignCase)?;
            }
            AuditedEvent::Rechecked(cases) => {
                ensure(
                    !self.part.is_closed && !self.is_merged,
                    EvidenceFlaw::Reordered,
                )?;
                for id in cases {
                    ensure(
                        id.needs_reference(case_set.plan()) && self.share().owns(id),
                        EvidenceFlaw::ForeignCase,
                    )?;
                    ensure(
                        self.taken.contains_key(&(false, id)),
                        EvidenceFlaw::Reordered,
                    )?;
                }
            }
            AuditedEvent::Asked {
                role,
                id,
                taken,
                visibility,
                exchange,
                was_sent,
                calls,
            } => {
                let proved_at = self
                    .part
                    .proved_at
                    .filter(|_| self.part.tree.is_some() && !self.part.is_closed)
                    .ok_or(EvidenceFlaw::Reordered)?;
                ensure(
                    case_set.is_ready(id) && visibility == case_set.case(id).question.visibility,
                    EvidenceFlaw::ForeignCase,
                )?;
                ensure(
                    role == Role::Base || (self.share().owns(id) && !self.is_merged),
                    EvidenceFlaw::ForeignCase,
                )?;
                // The base is asked after both of the candidate's phases.
                let phase = if role == Role::Base {
                    Visibility::Hidden
                } else {
                    visibility
                };
                self.part.asked = self.part.asked.max(Some(phase));
                ensure(
                    self.taken.insert((role == Role::Base, id), taken).is_none(),
                    EvidenceFlaw::RepeatedCase,
                )?;
                ensure(exchange.is_some() || !was_sent, EvidenceFlaw::Malformed)?;
                let (sent, ended) = exchange
                    .as_ref()
                    .map_or((taken, taken), |exchange| (exchange.sent, exchange.ended));
                ensure(
                    [proved_at, taken, sent, ended, at].is_sorted(),
                    EvidenceFlaw::ImpossibleTime,
                )?;
                exchange.map_or(Ok(()), |exchange| self.use_nonce(&exchange.nonce))?;
                calls?;
                match (role, visibility) {
                    (Role::Base, _) => {}
                    (_, Visibility::Public) => {
                        self.part.public_end = self.part.public_end.max(ended)
                    }
                    (_, Visibility::Hidden) => {
                        self.part.hidden_start =
                            Some(self.part.hidden_start.unwrap_or(taken).min(taken))
                    }
                }
                ensure(
                    self.part
                        .hidden_start
                        .is_none_or(|start| start >= self.part.public_end),
                    EvidenceFlaw::Reordered,
                )?;
            }
            AuditedEvent::JudgeResponded { id, round, salt } => {
                let judge = case_set.plan().groups[id.group].judge.as_ref();
                ensure(
                    judge.is_some_and(|judge| round < judge.rounds),
                    EvidenceFlaw::ForeignCase,
                )?;
                ensure(
                    self.judged_rounds.insert((id, round)),
                    EvidenceFlaw::RepeatedCase,
                )?;
                self.use_nonce(&salt)?;
            }
            AuditedEvent::Excuse => self.part.is_excused = true,
            AuditedEvent::Closing => self.part.is_closed = true,
            AuditedEvent::Other => {}
        }
        self.part.latest = at;
        Ok(())
    }

    /// Whether these are shards that have not been merged.
    pub fn is_partial(&self) -> bool {
        self.part.share.is_some()
    }

    /// What can be told only once all of a machine's events are there.
    pub fn finish(&self, case_set: &CaseSet) -> Result<(), EvidenceFlaw> {
        if self.is_merged {
            return Ok(());
        }
        let (plan, taken) = (case_set.plan(), |id: &CaseId| self.taken.get(&(false, *id)));
        let mut counted =
            cases::of_kind(plan, plan::GroupKind::Counted).filter(|&id| self.share().owns(id));
        ensure(
            self.part.is_excused || counted.all(|id| taken(&id).is_some()),
            EvidenceFlaw::MissingCase,
        )?;
        let order = self
            .part
            .tree
            .map(|tree| cases::ordered(plan, tree, self.share()))
            .unwrap_or_default();
        let queue = cases::queue(plan, &order, plan::GroupKind::Counted);
        [Visibility::Public, Visibility::Hidden]
            .into_iter()
            .try_for_each(|visibility| {
                let phase = queue
                    .iter()
                    .filter(|&&id| case_set.case(id).question.visibility == visibility);
                ensure(phase.filter_map(taken).is_sorted(), EvidenceFlaw::Reordered)
            })
    }

    fn share(&self) -> ShardIndex {
        self.part.share.unwrap_or(ShardIndex::WHOLE)
    }

    fn use_nonce(&mut self, nonce: &str) -> Result<(), EvidenceFlaw> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(nonce, &mut bytes).map_err(|_| EvidenceFlaw::Malformed)?;
        ensure(self.nonces.insert(bytes), EvidenceFlaw::ReusedNonce)
    }
}

impl EvidenceFlaw {
    pub fn evidence_status(self) -> EvidenceStatus {
        match self {
            Self::UnknownVersion => EvidenceStatus::Unsupported,
            Self::Cut => EvidenceStatus::Incomplete,
            _ => EvidenceStatus::Invalid,
        }
    }

    pub fn error(self) -> RunError {
        let advice = match self {
            Self::UnknownVersion => "Use the holdout that wrote it, or a later one.",
            Self::OtherPlan => "Give the plan and the pin that the run had.",
            _ => {
                "Get the record from the run again. If holdout has just made it, report this as a bug."
            }
        };
        RunError::new(
            Reason::EvidenceInvalid,
            format!("The run's evidence bears no verdict: {self}."),
            advice,
        )
    }
}

pub(super) fn ensure(holds: bool, otherwise: EvidenceFlaw) -> Result<(), EvidenceFlaw> {
    if holds { Ok(()) } else { Err(otherwise) }
}
