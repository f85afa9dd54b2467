//! The one validator: whether a run's events could have happened so. A live run and a stored record both pass here.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::Serialize;

use super::{Event, Role, Standing};
use crate::cases::{self, Book, CaseId, Share};
use crate::digest::Digest;
use crate::fault::{Fault, Reason};
use crate::plan;
use crate::question::{Exchange, Exposure, Lapse};

/// Why a record bears no verdict. The names are stable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum Flaw {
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
pub(crate) struct Mark(Kind);

enum Kind {
    Shard(Share),
    Merged,
    Bound(Digest),
    Proved,
    Supplied(CaseId),
    Rechecked(Vec<CaseId>),
    Asked {
        subject: Role,
        id: CaseId,
        taken: Duration,
        exposure: Exposure,
        exchange: Option<Exchange>,
        was_sent: bool,
        calls: Result<(), Flaw>,
    },
    Heard {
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
pub(crate) struct Audit {
    part: Part,
    /// Whether the shards so far start with the first.
    has_first_shard: bool,
    is_merged: bool,
    /// When each case was taken from the queue, by whether the base was asked.
    taken: HashMap<(bool, CaseId), Duration>,
    nonces: HashSet<[u8; 16]>,
    heard: HashSet<(CaseId, usize)>,
}

/// What one machine did.
#[derive(Default)]
struct Part {
    share: Option<Share>,
    latest: Duration,
    tree: Option<Digest>,
    proved_at: Option<Duration>,
    /// The latest phase in which a case was asked. The expectations of a phase all come before its first case.
    asked: Option<Exposure>,
    is_excused: bool,
    is_closed: bool,
    /// For the candidate: when its last public case was over, and its first hidden one began.
    public_end: Duration,
    hidden_start: Option<Duration>,
}

impl Mark {
    pub(crate) fn of(book: &Book, event: &Event) -> Self {
        Self(match event {
            Event::Shard(share) => Kind::Shard(*share),
            Event::Merged { .. } => Kind::Merged,
            Event::Bound(binding) => Kind::Bound(binding.tree),
            Event::Proved(_) => Kind::Proved,
            Event::Supplied(supplied) => Kind::Supplied(supplied.id),
            Event::Rechecked { cases, .. } => Kind::Rechecked(cases.clone()),
            &Event::Asked { subject, id, taken, ref observation } => Kind::Asked {
                subject,
                id,
                taken,
                exposure: observation.exposure,
                exchange: observation.exchange.clone(),
                was_sent: !matches!(observation.result, Err(Lapse::NotLoaded)),
                calls: super::calls::audit(&book.case(id).question, observation),
            },
            &Event::Heard { id, round, ref salt, .. } => Kind::Heard { id, round, salt: salt.clone() },
            Event::Failed(_) | Event::BuildFailed | Event::BudgetSpent | Event::StoppedEarly => Kind::Excuse,
            Event::SourceUnchanged | Event::CleanedUp => Kind::Closing,
            _ => Kind::Other,
        })
    }
}

impl Audit {
    /// `at` is when the event was entered.
    pub(crate) fn see(&mut self, book: &Book, Mark(kind): Mark, at: Duration) -> Result<(), Flaw> {
        ensure(at >= self.part.latest || matches!(kind, Kind::Shard(_) | Kind::Merged), Flaw::Reordered)?;
        match kind {
            Kind::Shard(share) => {
                match self.part.share {
                    Some(last) => ensure(last.next() == Some(share), Flaw::WrongShards).and(self.finish(book))?,
                    None => ensure(self.part.tree.is_none() && !self.is_merged, Flaw::Reordered)?,
                }
                self.has_first_shard |= share.is_first();
                self.part = Part { share: Some(share), ..Part::default() };
            }
            Kind::Merged => {
                let has_last = self.part.share.is_some_and(|last| last.next().is_none());
                ensure(self.has_first_shard && has_last, Flaw::WrongShards).and(self.finish(book))?;
                self.is_merged = true;
                let asked = Some(Exposure::Hidden);
                self.part = Part { tree: self.part.tree, proved_at: Some(at), asked, ..Part::default() };
            }
            Kind::Bound(tree) => ensure(self.part.tree.replace(tree).is_none(), Flaw::Reordered)?,
            Kind::Proved => ensure(self.part.proved_at.replace(at).is_none(), Flaw::Reordered)?,
            Kind::Supplied(id) => {
                ensure(!book.is_ready(id), Flaw::RepeatedCase)?;
                ensure(self.part.asked < Some(id.exposure(book.plan())), Flaw::Reordered)?;
                ensure(self.share().owns(id), Flaw::ForeignCase)?;
            }
            Kind::Rechecked(cases) => {
                ensure(!self.part.is_closed && !self.is_merged, Flaw::Reordered)?;
                for id in cases {
                    ensure(id.is_supplied(book.plan()) && self.share().owns(id), Flaw::ForeignCase)?;
                    ensure(self.taken.contains_key(&(false, id)), Flaw::Reordered)?;
                }
            }
            Kind::Asked { subject, id, taken, exposure, exchange, was_sent, calls } => {
                let proved_at = self
                    .part
                    .proved_at
                    .filter(|_| self.part.tree.is_some() && !self.part.is_closed)
                    .ok_or(Flaw::Reordered)?;
                ensure(book.is_ready(id) && exposure == book.case(id).question.exposure, Flaw::ForeignCase)?;
                ensure(subject == Role::Base || (self.share().owns(id) && !self.is_merged), Flaw::ForeignCase)?;
                // The base is asked after both of the candidate's phases.
                let phase = if subject == Role::Base { Exposure::Hidden } else { exposure };
                self.part.asked = self.part.asked.max(Some(phase));
                ensure(self.taken.insert((subject == Role::Base, id), taken).is_none(), Flaw::RepeatedCase)?;
                ensure(exchange.is_some() || !was_sent, Flaw::Malformed)?;
                let (sent, ended) =
                    exchange.as_ref().map_or((taken, taken), |exchange| (exchange.sent, exchange.ended));
                ensure([proved_at, taken, sent, ended, at].is_sorted(), Flaw::ImpossibleTime)?;
                exchange.map_or(Ok(()), |exchange| self.use_nonce(&exchange.nonce))?;
                calls?;
                match (subject, exposure) {
                    (Role::Base, _) => {}
                    (_, Exposure::Public) => self.part.public_end = self.part.public_end.max(ended),
                    (_, Exposure::Hidden) => {
                        self.part.hidden_start = Some(self.part.hidden_start.unwrap_or(taken).min(taken))
                    }
                }
                ensure(self.part.hidden_start.is_none_or(|start| start >= self.part.public_end), Flaw::Reordered)?;
            }
            Kind::Heard { id, round, salt } => {
                let judge = book.plan().groups[id.group].judge.as_ref();
                ensure(judge.is_some_and(|judge| round < judge.rounds), Flaw::ForeignCase)?;
                ensure(self.heard.insert((id, round)), Flaw::RepeatedCase)?;
                self.use_nonce(&salt)?;
            }
            Kind::Excuse => self.part.is_excused = true,
            Kind::Closing => self.part.is_closed = true,
            Kind::Other => {}
        }
        self.part.latest = at;
        Ok(())
    }

    /// Whether these are shards that have not been merged.
    pub(crate) fn is_partial(&self) -> bool {
        self.part.share.is_some()
    }

    /// What can be told only once all of a machine's events are there.
    pub(crate) fn finish(&self, book: &Book) -> Result<(), Flaw> {
        if self.is_merged {
            return Ok(());
        }
        let (plan, taken) = (book.plan(), |id: &CaseId| self.taken.get(&(false, *id)));
        let mut counted = cases::of_kind(plan, plan::Kind::Counted).filter(|&id| self.share().owns(id));
        ensure(self.part.is_excused || counted.all(|id| taken(&id).is_some()), Flaw::MissingCase)?;
        let order = self.part.tree.map(|tree| cases::ordered(plan, tree, self.share())).unwrap_or_default();
        let queue = cases::queue(plan, &order, plan::Kind::Counted);
        [Exposure::Public, Exposure::Hidden].into_iter().try_for_each(|exposure| {
            let phase = queue.iter().filter(|&&id| book.case(id).question.exposure == exposure);
            ensure(phase.filter_map(taken).is_sorted(), Flaw::Reordered)
        })
    }

    fn share(&self) -> Share {
        self.part.share.unwrap_or(Share::WHOLE)
    }

    fn use_nonce(&mut self, nonce: &str) -> Result<(), Flaw> {
        let mut bytes = [0; 16];
        hex::decode_to_slice(nonce, &mut bytes).map_err(|_| Flaw::Malformed)?;
        ensure(self.nonces.insert(bytes), Flaw::ReusedNonce)
    }
}

impl Flaw {
    pub(crate) fn standing(self) -> Standing {
        match self {
            Self::UnknownVersion => Standing::Unsupported,
            Self::Cut => Standing::Incomplete,
            _ => Standing::Invalid,
        }
    }

    pub(crate) fn fault(self) -> Fault {
        let advice = match self {
            Self::UnknownVersion => "Use the holdout that wrote it, or a later one.",
            Self::OtherPlan => "Give the plan and the pin that the run had.",
            _ => "Get the record from the run again. If holdout has just made it, report this as a bug.",
        };
        Fault::new(Reason::EvidenceInvalid, format!("The run's evidence bears no verdict: {self}."), advice)
    }
}

pub(super) fn ensure(holds: bool, otherwise: Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(otherwise) }
}
