//! TODO-HEADER

mod disclosure;
mod input_diversity;
mod origin;
mod prepared;
mod recheck;
mod reference_answers;
mod reference_set;
mod trials;

pub(crate) use self::prepared::{PreparedReferences, models};
pub(crate) use self::reference_answers::AnswerCollector;
pub(crate) use self::reference_set::ReferenceSet;
