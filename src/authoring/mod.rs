//! The owner's work on a plan: starting, recording, importing, calibrating and changing it.
//!
//! This code acts for the plan's owner, so it may read expected values and hidden cases, and it
//! gives no verdict. It runs a checkout's code only in the sandbox, through a `Session`. It prints
//! nothing: `cli` shows what it returns.
//!
//! | folder or file | its job |
//! |---|---|
//! | `init.rs` | makes the texts of a starter plan and of its workflow |
//! | `record/` | turns what trusted code does into cases |
//! | `import/` | turns the rows of a table into cases |
//! | `hurl/`, `traffic/` | turn Hurl files, and requests that were once made, into scenarios |
//! | `update/` | rewrites the expectations that new code changes |
//! | `approve.rs` | lists a commit among those whose answers a group accepts |
//! | `calibrate/` | measures how strong a plan is |
//! | `rerun.rs` | runs one case again, to explain its failure |
//! | `twice.rs` | asks every question twice, for `record/` and `update/` |
//! | `project/` | guesses a project's entry point, tests and dependencies from its files |
//! | `mutants/` | puts switchable mutants into a source file |
//! | `editor/` | changes values in a plan's text, and keeps its comments and layout |
//! | `files/` | saves plans, and keeps their pins in workflows up to date |

pub(crate) mod approve;
pub(crate) mod calibrate;
pub(crate) mod editor;
mod files;
pub(crate) mod hurl;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod mutants;
pub(crate) mod project;
pub(crate) mod record;
pub(crate) mod rerun;
pub(crate) mod traffic;
mod twice;
pub(crate) mod update;

pub(crate) use self::files::{output, plan_file, private_plan, workflow_pin};
