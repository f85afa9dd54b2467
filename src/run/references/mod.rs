//! Gets expectations from references, which are trusted code that a plan names, and rechecks the
//! candidate's differences from them.
//!
//! This folder runs code on the engine, and it handles hidden inputs and expected values. Its
//! errors and notes are public, so what they say of hidden cases goes through `disclosure.rs`. Each
//! file below uses only those under it.
//!
//! | file | its job |
//! |---|---|
//! | `reread.rs` | asks a service's references again, in case they have more noise |
//! | `recheck.rs` | finds out whether a difference from a reference is the candidate's doing |
//! | `trials.rs` | asks the same cases many times, and says how many times are enough |
//! | `answer_collector.rs` | collects the expectations of a run, group by group |
//! | `group_collector.rs` | draws one group's inputs until the references can answer enough |
//! | `description.rs` | gets the OpenAPI description that a group draws from |
//! | `input_diversity.rs` | finds groups whose cases test little |
//! | `reference_set.rs` | puts inputs to a group's references, twice |
//! | `outcomes.rs` | works out which of the references' outcomes are accepted |
//! | `prepared.rs` | copies, builds and loads the references |
//! | `origin.rs` | finds the files of a reference |
//! | `disclosure.rs` | decides what an error or a note may say of hidden cases |

mod answer_collector;
mod description;
mod disclosure;
mod group_collector;
mod input_diversity;
mod origin;
mod outcomes;
mod prepared;
mod recheck;
mod reference_set;
mod reread;
mod trials;

pub(super) use self::answer_collector::AnswerCollector;
pub(super) use self::prepared::PreparedReferences;
pub(super) use self::reference_set::ReferenceSet;
