//! What the host saw, as events. The oracle only emits them; the verdict, the record and the progress bar only consume
//! them. A record is the same events as lines of JSON, so a verdict can be reached again from it alone.

mod audit;
mod calls;
mod fields;
mod forms;
mod read;
mod recorded;
mod write;

use std::time::Duration;

use holdout_protocol::answer::Observation;
use holdout_protocol::digest::Digest;
use holdout_protocol::error::RunError;
use holdout_protocol::judge::JudgeResponse;
use holdout_protocol::proof::Proof;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::Secrets;

pub use self::audit::{Audit, EvidenceFlaw, Mark};
pub use self::read::{Line, Reader};
pub use self::recorded::Recorded;
pub use self::write::{Ending, Header, Unwritten, Writer};
use crate::cases::{CaseId, ReferenceAnswers, ShardIndex};

/// The version of the record's format.
const VERSION: i64 = 1;

/// How far a record bears a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EvidenceStatus {
    Complete,
    /// The run or the record stops short.
    Incomplete,
    /// It is of a later version, or is whole but for canaries that could not run.
    Unsupported,
    Invalid,
}

pub enum Event {
    /// A step began. The text is the host's own.
    Stage(&'static str),
    /// The events from here on are those of the machine that ran this share, by its clock.
    Shard(ShardIndex),
    /// Every shard has been entered. What follows is the merging machine's, which asks the candidate no case.
    Merged {
        /// Its own base, where the cases need none. That then only informs, so the shards may have had none.
        base: Option<String>,
    },
    /// The copy of the candidate's tree is in the engine, and equals its source.
    Bound(Binding),
    /// The canaries have run.
    Proved(Box<Proof>),
    /// Something that a reviewer should know of the checkout.
    Note(String),
    /// Text from a container that was sent no case, or the host's reason for not starting one.
    Log(Log),
    /// The references have answered a case, each of them twice alike.
    ReferenceAnswered(ReferenceAnswers),
    /// Inputs of a group on which a reference had no usable outcome.
    Gaps(Gaps),
    /// The candidate and the references were asked again about these differences between them.
    Rechecked {
        cases: Vec<CaseId>,
        finding: Steadiness,
    },
    /// A smaller form of a generated case on which the candidate failed too. It is no part of the verdict.
    Shrunk {
        reference_answers: ReferenceAnswers,
        observation: Observation,
    },
    /// A question was put to a subject.
    Asked {
        role: Role,
        id: CaseId,
        /// When a lane took it from the queue.
        taken: Duration,
        observation: Observation,
    },
    /// A judge was given the candidate's output for a case, among others.
    JudgeResponded {
        id: CaseId,
        round: usize,
        /// The nonce from which the bundle's order and labels follow.
        salt: String,
        response: JudgeResponse,
    },
    /// The candidate's build failed, so no case was asked.
    BuildFailed,
    /// Code that a counted case needs is missing or does not load, which was found before any case was sent.
    LoadFailed,
    /// The budget ran out before every case had its answer.
    BudgetSpent,
    /// A case failed, and the run asks no more.
    StoppedEarly,
    /// The suite of `holdout verify` ended with this exit code.
    SuiteExited(i64),
    /// The base has been asked all that it will be.
    BaseCompared,
    /// The checkout and its head are as they were before the run.
    SourceUnchanged,
    /// Nothing of this run is left in the engine.
    CleanedUp,
    Failed(RunError),
}

impl Event {
    /// For words that are only shown. An answer is redacted after it has been compared.
    pub fn with_words_redacted(self, secrets: &Secrets) -> Self {
        match self {
            Self::Note(note) => Self::Note(secrets.string(&note)),
            Self::Log(log) => Self::Log(Log {
                title: secrets.string(&log.title),
                text: secrets.text(&log.text),
            }),
            Self::Failed(error) => Self::Failed(RunError {
                cause: secrets.string(&error.cause),
                ..error
            }),
            Self::Proved(mut proof) => {
                for variable in proof
                    .profile
                    .get_mut("Env")
                    .and_then(|env| env.as_array_mut())
                    .into_iter()
                    .flatten()
                {
                    *variable = secrets.string(variable.as_str().unwrap_or_default()).into();
                }
                proof
                    .canaries
                    .iter_mut()
                    .for_each(|canary| canary.detail = secrets.string(&canary.detail));
                Self::Proved(proof)
            }
            // A judge is told no secret, and redacting what it answers could only spoil that.
            Self::JudgeResponded {
                id,
                round,
                salt,
                response,
            } if response.mishap.is_some() => Self::JudgeResponded {
                id,
                round,
                salt,
                response: JudgeResponse {
                    transcript: secrets.string(&response.transcript),
                    ..response
                },
            },
            event => event,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Candidate,
    Base,
}

/// What asking again showed of a difference from a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Steadiness {
    /// The candidate repeated the difference and the reference its answer, so the failure stands.
    Steady,
    /// The reference did not repeat its answer.
    Unsteady,
    /// The candidate repeated the difference too seldom to tell, or time ran out.
    Unconfirmed,
}

/// Counts the inputs on which a reference crashed, was too slow, disagreed with itself or gave no writable result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gaps {
    /// The first supplied case of the group and the exposure that the counts are for.
    pub first: CaseId,
    /// Inputs in whose place others were drawn.
    pub replaced: usize,
    /// Inputs that were kept, as another reference answered them.
    pub partly_answered: usize,
}

/// What a verdict is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    pub head: String,
    pub tree: Digest,
    /// Whether the tree is exactly the head's. `None` where nobody asked.
    pub is_head: Option<bool>,
    pub image: String,
    pub base: Option<String>,
}

#[derive(Clone)]
pub struct Log {
    /// One sentence in the host's words.
    pub title: String,
    pub text: ForeignText,
}

#[cfg(test)]
mod forms_tests;
