//! An event, made ready for the tally.

use holdout_protocol::answer::{Answer, Observation, Reply};
use holdout_protocol::question::Visibility;

use super::assess::{Assessment, Failure, assess};
use crate::cases::{CaseId, CaseSet, ResolvedCase};
use crate::evidence::{Event, Mark, Role};
use crate::plan::{Case, Check, Expectation, Plan};

/// An event whose answer, if it has one, has been compared and dropped.
pub struct Entry(pub(super) Mark, pub(super) Digested);

#[expect(
    clippy::large_enum_variant,
    reason = "each is entered as soon as it is made"
)]
pub(super) enum Digested {
    Assessed {
        role: Role,
        id: CaseId,
        visibility: Visibility,
        assessment: Assessment,
    },
    Resolved(Option<ResolvedCase>),
    Shrunk(CaseId, Option<Box<(Case, Failure)>>),
    Other(Event),
}

impl Entry {
    /// Makes the entry for an event of a live run.
    ///
    /// Comparing an answer can take as long as a candidate likes. So this needs no tally, and can run on another thread.
    pub fn of(case_set: &CaseSet, event: Event) -> Self {
        Self::assessed_by(case_set, event, assess)
    }

    /// Makes the entry for an event, and has `assess` compare the answer in it.
    pub(crate) fn assessed_by(
        case_set: &CaseSet,
        event: Event,
        assess: impl FnOnce(&Case, &Plan, Observation) -> Assessment,
    ) -> Self {
        let plan = case_set.plan();
        let mark = Mark::of(case_set, &event);
        let digested = match event {
            Event::Asked {
                role,
                id,
                observation,
                ..
            } => {
                let visibility = observation.visibility;
                let assessment = assess(case_set.case(id), plan, observation);
                Digested::Assessed {
                    role,
                    id,
                    visibility,
                    assessment,
                }
            }
            Event::ReferenceAnswered(answers) => {
                Digested::Resolved(ResolvedCase::of(plan, &answers))
            }
            Event::Shrunk {
                reference_answers,
                observation,
            } => {
                let mut counterexample = None;
                if let Some(case) = reference_answers.case(plan)
                    && observation.visibility <= case.question.visibility
                    && let Some(failure) = assess(&case, plan, observation).failure
                {
                    counterexample = Some(Box::new((case, failure)));
                }
                Digested::Shrunk(reference_answers.id, counterexample)
            }
            event => Digested::Other(event),
        };
        Self(mark, digested)
    }

    /// Whether [`Self::of`] is sure to be quick: a small result, with no schema, pattern or call to look into.
    pub fn is_quick(case_set: &CaseSet, event: &Event) -> bool {
        let Event::Asked {
            id, observation, ..
        } = event
        else {
            return false;
        };
        let (
            case,
            Ok(Answer::Call {
                reply: Reply::Returned(value),
                ..
            }),
        ) = (case_set.case(*id), &observation.result)
        else {
            return false;
        };
        let is_plain = matches!(
            case.expectation,
            Expectation::Call {
                check: Check::OneOf(_),
                args_after: None
            }
        );
        is_plain && case.expected_calls.is_none() && value.is_tiny()
    }

    /// Gives how the case ended, if this entry is for an answer.
    pub fn assessment(&self) -> Option<&Assessment> {
        match &self.1 {
            Digested::Assessed { assessment, .. } => Some(assessment),
            _ => None,
        }
    }

    /// Gives the case that a reference's answers make, if this entry is for those and they fit their case.
    pub fn resolved_case(&self) -> Option<&ResolvedCase> {
        match &self.1 {
            Digested::Resolved(resolved) => resolved.as_ref(),
            _ => None,
        }
    }
}
