//! Decides whether an answer, and the tool calls that led to it, are what a case expects.
//!
//! This is one of the three folders that decide a verdict. It reads expected values and does no
//! I/O. It only finds that something is wrong: `failure` describes the difference.
//!
//! | file | its job |
//! |---|---|
//! | `answer` | checks one answer against one expectation |
//! | `normal`, `normalise` | turn a value into the form that is compared |
//! | `equal`, `instances` | decide whether two values are equal |
//! | `shape`, `matching` | pair up the items of lists whose order does not matter |
//! | `scenario/` | checks a service's responses |
//! | `calls`, `call_arguments` | check the tool calls of a case |
//! | `replies` | chooses the scripted reply to a tool call |
//! | `call_pairing`, `call_index`, `number_tree` | find quickly which wanted call a call fits |

mod answer;
mod call_arguments;
mod call_index;
mod call_pairing;
mod calls;
mod equal;
mod instances;
pub(crate) mod matching;
mod normal;
mod normalise;
mod number_tree;
mod replies;
mod result;
pub(crate) mod scenario;
mod shape;

pub use self::answer::check;
pub(crate) use self::calls::Review;
pub use self::equal::equal;
pub use self::replies::choose_reply;
pub(crate) use self::result::AssertionResult;

#[cfg(test)]
mod answer_tests;
#[cfg(test)]
mod calls_tests;
#[cfg(test)]
mod equal_tests;
#[cfg(test)]
mod instances_tests;
