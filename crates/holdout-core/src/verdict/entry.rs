//! Makes an event ready for the tally, by comparing the answer in it and then dropping that answer.

use holdout_protocol::answer::{Answer, Observation, Reply};
use holdout_protocol::question::Visibility;

use super::assess::{Assessment, assess};
use crate::audit::AuditedEvent;
use crate::cases::{CaseId, CaseSet, ResolvedCase};
use crate::details::Counterexample;
use crate::evidence::{Event, Role};
use crate::plan::{Case, Check, Expectation, Plan};

/// An event whose answer, if it has one, has been compared and dropped.
pub struct Entry {
    pub(super) audited: AuditedEvent,
    pub(super) content: Content,
}

#[expect(
    clippy::large_enum_variant,
    reason = "each is entered as soon as it is made"
)]
pub(super) enum Content {
    Assessed {
        role: Role,
        id: CaseId,
        /// The visibility of the container that answered.
        visibility: Visibility,
        assessment: Assessment,
    },
    /// The case that the references' answers make. `None` where they cannot be its expectation.
    Resolved(Option<ResolvedCase>),
    /// `None` where the smaller input is no counterexample.
    Shrunk(Option<Box<Counterexample>>),
    /// An event that holds no answer.
    Other(Event),
}

impl Entry {
    /// Makes the entry for an event of a live run.
    ///
    /// Comparing an answer can take as long as a candidate likes. So this needs no tally, and can
    /// run on another thread.
    pub fn of(case_set: &CaseSet, event: Event) -> Self {
        Self::assessed_by(case_set, event, assess)
    }

    /// Makes the entry for an event, and has `assess` compare the answer in it. Only `replay`
    /// brings an `assess` of its own.
    pub(crate) fn assessed_by(
        case_set: &CaseSet,
        event: Event,
        assess: impl FnOnce(&Case, &Plan, Observation) -> Assessment,
    ) -> Self {
        let plan = case_set.plan();
        let audited = AuditedEvent::of(case_set, &event);
        let content = match event {
            Event::Asked {
                role,
                id,
                observation,
                ..
            } => Content::Assessed {
                role,
                id,
                visibility: observation.visibility,
                assessment: assess(case_set.case(id), plan, observation),
            },
            Event::ReferenceAnswered(answers) => {
                Content::Resolved(ResolvedCase::of(plan, &answers))
            }
            Event::Shrunk {
                reference_answers,
                observation,
            } => {
                let failure_of = |case: &Case, observation| assess(case, plan, observation).failure;
                let found = Counterexample::of(plan, &reference_answers, observation, failure_of);
                Content::Shrunk(found)
            }
            event => Content::Other(event),
        };
        Self { audited, content }
    }

    /// Gives how the case ended, if this entry is for an answer.
    pub fn assessment(&self) -> Option<&Assessment> {
        match &self.content {
            Content::Assessed { assessment, .. } => Some(assessment),
            _ => None,
        }
    }

    /// Gives the case that the references' answers make, if this entry is for such answers and they
    /// fit their case.
    pub fn resolved_case(&self) -> Option<&ResolvedCase> {
        match &self.content {
            Content::Resolved(resolved) => resolved.as_ref(),
            _ => None,
        }
    }
}

impl Entry {
    /// Tells whether [`Self::of`] is sure to be quick: the event has a small result, and its case
    /// has no schema, pattern or tool call to look into.
    pub fn is_quick(case_set: &CaseSet, event: &Event) -> bool {
        let Event::Asked {
            id, observation, ..
        } = event
        else {
            return false;
        };
        let case = case_set.case(*id);
        let Ok(Answer::Call {
            reply: Reply::Returned(value),
            ..
        }) = &observation.result
        else {
            return false;
        };
        let expects_plain_value = matches!(
            case.expectation,
            Expectation::Call {
                check: Check::OneOf(_),
                args_after: None
            }
        );
        expects_plain_value && case.expected_calls.is_none() && value.is_tiny()
    }
}
