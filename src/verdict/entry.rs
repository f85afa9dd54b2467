//! An event, made ready for the tally.

use std::collections::BTreeMap;

use super::assess::Assessment;
use super::{Failure, assess};
use crate::cases::{Book, CaseId};
use crate::evidence::{Event, Mark, Role};
use crate::plan::{Case, Check, Expectation};
use crate::question::{Answer, Assertion, Exposure, Outcome, Reply};

/// An event whose answer, if it has one, has been compared and dropped.
pub(crate) struct Entry(pub(super) Mark, pub(super) Digested);

#[expect(clippy::large_enum_variant, reason = "each is entered as soon as it is made")]
pub(super) enum Digested {
    Assessed { subject: Role, id: CaseId, exposure: Exposure, assessment: Assessment },
    Shrunk(CaseId, Option<Box<(Case, Failure)>>),
    Other(Event),
}

impl Entry {
    /// This can take as long as a candidate likes, so it needs no tally and can be left to another thread.
    pub(crate) fn of(book: &Book, event: Event) -> Self {
        let plan = book.plan();
        Self(
            Mark::of(book, &event),
            match event {
                Event::Asked { subject, id, observation, .. } => {
                    let exposure = observation.exposure;
                    Digested::Assessed { subject, id, exposure, assessment: assess(book.case(id), plan, observation) }
                }
                Event::Shrunk { supplied, observation } => {
                    let case = supplied.case(book.plan()).filter(|case| observation.exposure <= case.question.exposure);
                    let found =
                        case.and_then(|case| assess(&case, plan, observation).failure.map(|failure| (case, failure)));
                    Digested::Shrunk(supplied.id, found.map(Box::new))
                }
                event => Digested::Other(event),
            },
        )
    }

    /// Whether [`Self::of`] is sure to be quick: a small result, with no schema, pattern or call to look into.
    pub(crate) fn is_quick(book: &Book, event: &Event) -> bool {
        let Event::Asked { id, observation, .. } = event else { return false };
        let (case, Ok(Answer::Call { reply: Reply::Returned(value), .. })) = (book.case(*id), &observation.result)
        else {
            return false;
        };
        let is_plain = matches!(case.expectation, Expectation::Call { check: Check::OneOf(_), args_after: None });
        is_plain && case.conduct.is_none() && value.is_tiny()
    }

    /// How the case ended, for an answer to one.
    pub(crate) fn outcomes(&self) -> Option<&BTreeMap<Assertion, Outcome>> {
        if let Digested::Assessed { assessment, .. } = &self.1 { Some(&assessment.outcomes) } else { None }
    }
}
