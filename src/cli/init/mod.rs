//! `holdout init`: writes a starter plan and its workflow for a checkout.
//!
//! The command may ask questions on the terminal, get an image into the engine, and write files in
//! the checkout and beside it. `authoring::init` has the text of those files.
//!
//! | file | its job |
//! |---|---|
//! | `flags` | holds the flags, and asks about those that were left open |
//! | `command` | takes the steps in order, and writes the files |
//! | `paths` | says where the plan, its key and the workflow go |
//! | `messages` | says what was found in the project, and what to do next |

mod command;
mod flags;
mod messages;
mod paths;

pub(super) use self::command::run;
pub(super) use self::flags::Flags;
