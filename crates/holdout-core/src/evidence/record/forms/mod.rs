//! The larger parts of a line, as a record has them. Each writer stands beside its reader, so that
//! the two can be checked against each other.
//!
//! | file | what it writes and reads |
//! |---|---|
//! | `observation` | all that the host saw of one case |
//! | `answer` | what a call or a command gave |
//! | `transcript` | what a service answered to a scenario |
//! | `calls` | the tool calls of a case |
//! | `reference_answers` | what the references answered to a case |
//! | `input` | a generated input |
//! | `content` | a container's text, and files |

mod answer;
mod calls;
mod content;
mod input;
mod observation;
mod reference_answers;
mod transcript;

pub(super) use self::answer::answer;
pub(super) use self::calls::omit_arguments;
pub(super) use self::content::{read_text, text};
pub(super) use self::observation::{Kept, observation, read_observation};
pub(super) use self::reference_answers::{read_id, read_reference_answers, reference_answers};

#[cfg(test)]
mod tests;
