//! Saves plans, and keeps their pins in workflows up to date.
//!
//! This is the only part of `authoring` that writes to the host's disk. It touches plans, workflows
//! and the user's state folder, and reads the key of a sealed plan. A plan or a workflow is written
//! beside its path first and then moved there, so that a failure never leaves half a file.
//!
//! | file | its job |
//! |---|---|
//! | `output.rs` | saves the plan that a command writes, together with its workflows |
//! | `plan_file.rs` | opens an existing plan, and seals it again if it was sealed |
//! | `workflow_pin.rs` | replaces a plan's pin in a workflow |
//! | `private_plan.rs` | points a workflow at the private copy of a public plan |
//! | `pin_history.rs` | remembers earlier pins, so that an interrupted change can be finished |
//! | `staged.rs` | holds a file's new content until every check has passed |

pub(crate) mod output;
mod pin_history;
pub(crate) mod plan_file;
pub(crate) mod private_plan;
mod staged;
pub(crate) mod workflow_pin;

pub(super) use self::staged::commit_all;
