//! The cases of a run: how they are named, in which order they run, and how those without a written
//! expectation get one from the references.
//!
//! This folder handles expected values, so nothing from it but a case's question may go to a
//! container. It does no I/O.
//!
//! | file | its job |
//! |---|---|
//! | `case_id.rs` | names a case by its place in the plan, and lists a plan's cases |
//! | `shard_index.rs` | says which cases one machine runs |
//! | `seeding.rs` | derives a run's seed, and from it the order of the cases and the generators |
//! | `expectation.rs` | turns one answer into what is expected of other code |
//! | `reference_answers.rs` | makes a case of an input and the references' answers to it |
//! | `case_set.rs` | holds the cases of one run, as they become ready |

mod case_id;
mod case_set;
mod expectation;
mod reference_answers;
mod seeding;
mod shard_index;

pub use self::case_id::{CaseId, all, of_group, of_kind};
pub use self::case_set::{CaseSet, ResolvedCase};
pub use self::expectation::expectation_of;
pub use self::reference_answers::ReferenceAnswers;
pub use self::seeding::{generator, ordered, queue, seed};
pub use self::shard_index::ShardIndex;

#[cfg(test)]
mod reference_answers_tests;
