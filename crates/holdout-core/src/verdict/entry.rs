//! An event, made ready for the tally.

use std::collections::BTreeMap;

use holdout_protocol::answer::{Answer, Assertion, AssertionOutcome, Reply};
use holdout_protocol::question::Visibility;

use super::assess::{Assessment, Failure, assess};
use crate::cases::{CaseId, CaseSet};
use crate::evidence::{Event, Mark, Role};
use crate::plan::{Case, Check, Expectation};

/// An event whose answer, if it has one, has been compared and dropped.
pub struct Entry(pub Mark, pub Digested);

#[expect(clippy::large_enum_variant, reason = "each is entered as soon as it is made")]
pub enum Digested {
    Assessed { role: Role, id: CaseId, visibility: Visibility, assessment: Assessment },
    Shrunk(CaseId, Option<Box<(Case, Failure)>>),
    Other(Event),
}

impl Entry {
    /// This can take as long as a candidate likes, so it needs no tally and can be left to another thread.
    pub fn of(case_set: &CaseSet, event: Event) -> Self {
        let plan = case_set.plan();
        Self(
            Mark::of(case_set, &event),
            match event {
                Event::Asked { role, id, observation, .. } => {
                    let visibility = observation.visibility;
                    Digested::Assessed {
                        role,
                        id,
                        visibility,
                        assessment: assess(case_set.case(id), plan, observation),
                    }
                }
                Event::Shrunk { reference_answers, observation } => {
                    let case = reference_answers
                        .case(case_set.plan())
                        .filter(|case| observation.visibility <= case.question.visibility);
                    let found =
                        case.and_then(|case| assess(&case, plan, observation).failure.map(|failure| (case, failure)));
                    Digested::Shrunk(reference_answers.id, found.map(Box::new))
                }
                event => Digested::Other(event),
            },
        )
    }

    /// Whether [`Self::of`] is sure to be quick: a small result, with no schema, pattern or call to look into.
    pub fn is_quick(case_set: &CaseSet, event: &Event) -> bool {
        let Event::Asked { id, observation, .. } = event else { return false };
        let (case, Ok(Answer::Call { reply: Reply::Returned(value), .. })) = (case_set.case(*id), &observation.result)
        else {
            return false;
        };
        let is_plain = matches!(case.expectation, Expectation::Call { check: Check::OneOf(_), args_after: None });
        is_plain && case.expected_calls.is_none() && value.is_tiny()
    }

    /// How the case ended, for an answer to one.
    pub fn outcomes(&self) -> Option<&BTreeMap<Assertion, AssertionOutcome>> {
        if let Digested::Assessed { assessment, .. } = &self.1 { Some(&assessment.outcomes) } else { None }
    }
}
