//! `holdout plan record`: makes cases from a trusted checkout's own tests, or from a list of
//! inputs.
//!
//! The command runs the checkout's code in the engine, and writes its answers into a plan as
//! expectations. `authoring::record` does the recording itself.
//!
//! | file | its job |
//! |---|---|
//! | `flags` | holds the flags, and the names that follow from them |
//! | `command` | takes the steps in order, and saves the plan |
//! | `boundary.rs` | the same steps for a program or a service |
//! | `source` | finds the calls to record: the tests, or the list of inputs |
//! | `trial` | runs plans that exist only in memory, and finds out how cases can be generated |
//! | `summary` | says what was recorded and what was left out |

mod boundary;
mod command;
mod flags;
mod source;
mod summary;
mod trial;

pub(super) use self::command::run;
pub(super) use self::flags::Flags;
