//! What the host saw, as events. The oracle only emits them; the verdict and the progress bar only consume them.

use crate::cases::CaseId;
use crate::digest::Digest;
use crate::fault::Fault;
use crate::question::Observation;
use crate::text::ForeignText;

pub(crate) enum Event {
    /// A step began. The text is the host's own.
    Stage(&'static str),
    /// The copy of the candidate's tree is in the engine, and equals its source.
    Bound(Binding),
    /// Something that a reviewer should know of the checkout.
    Note(String),
    /// Text from a container that was sent no case, or the host's reason for not starting one.
    Log(Log),
    /// A question was put to a subject.
    Asked {
        subject: Role,
        id: CaseId,
        observation: Observation,
    },
    /// The candidate's build failed, so no case was asked.
    BuildFailed,
    /// Code that a counted case needs is missing or does not load, which was found before any case was sent.
    LoadFailed,
    /// The budget ran out before every case had its answer.
    BudgetSpent,
    /// The base has been asked all that it will be.
    BaseCompared,
    /// The checkout and its head are as they were before the run.
    SourceUnchanged,
    /// Nothing of this run is left in the engine.
    CleanedUp,
    Failed(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Candidate,
    Base,
}

/// What a verdict is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Binding {
    pub(crate) head: String,
    pub(crate) tree: Digest,
    pub(crate) image: String,
    pub(crate) base: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Log {
    /// One sentence in the host's words.
    pub(crate) title: String,
    pub(crate) text: ForeignText,
}
