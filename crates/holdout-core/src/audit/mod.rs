//! Checks that the events of a run could have happened as they are told. A live run and a stored
//! record both pass through here, and events with a flaw bear no verdict.
//!
//! This is one of the three folders that decide a verdict. It reads the plan and the host's own
//! times, compares no answer and does no I/O. `evidence` has the list of flaws and their wording.
//!
//! | file | its job |
//! |---|---|
//! | `event` | keeps what the audit needs of an event, so that its answer can be dropped |
//! | `run` | checks the order of events, their times and nonces, and that no case is missing |
//! | `test_steps` | checks the order of the steps of a group of split tests |
//! | `calls` | checks the tool calls of one case |

mod calls;
mod event;
mod run;
mod test_steps;

pub(crate) use self::event::AuditedEvent;
pub(crate) use self::run::Audit;

#[cfg(test)]
mod asked_again_tests;
#[cfg(test)]
mod tests;
