//! What the host saw when it put a question to a container.
//!
//! Nothing here decides whether an answer is right. `holdout-core` does that, and `outcome.rs` only
//! gives it the words for what it found.
//!
//! | file | its job |
//! |---|---|
//! | `observation.rs` | defines an [`Observation`], which is all that was seen of one case |
//! | `model.rs` | defines a well-formed [`Answer`], and the replies in it |
//! | `no_answer.rs` | lists the reasons for which a question has no answer |
//! | `outcome.rs` | names the things that a case demands, and how each can turn out |
//! | `redact.rs` | takes secrets out of answers and tool calls |
//! | `testing.rs` | builds answers for tests |

mod model;
mod no_answer;
mod observation;
mod outcome;
mod redact;

pub use self::model::{Answer, CommandResult, Reply, Thrown};
pub use self::no_answer::{Malformed, NoAnswer};
pub use self::observation::{Exchange, Observation};
pub use self::outcome::{Assertion, AssertionOutcome, MismatchKind};
pub use crate::availability::Availability;

#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
