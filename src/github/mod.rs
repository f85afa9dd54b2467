//! holdout on GitHub: the action, from its inputs to its check run, and the set-up and the audit of
//! a repository's rules.
//!
//! This folder may read the runner's environment, write the runner's files and call GitHub's API.
//! It holds tokens and keys, so the types that keep them have no `Debug`. It leaves running and
//! scoring to `crate::run`, and takes all that it posts about a run from the public view.
//!
//! | file | its job |
//! |---|---|
//! | `step.rs` | runs the action as one step of a job; start reading here |
//! | `runner.rs`, `inputs.rs`, `event.rs` | read the runner's variables, the inputs and the event |
//! | `run_request.rs` | turns the inputs and the event into a run, and executes it |
//! | `plan_source.rs` | reads the plan, from a file or from another repository |
//! | `options.rs`, `shards.rs` | make a run's options from the inputs |
//! | `base.rs` | decides whether a checkout may serve as the base |
//! | `commits.rs` | downloads a reference's commit that no checkout has |
//! | `approvals/` | reads approvals from comments, and starts the check again after one |
//! | `red_trees.rs` | finds the trees on which the pull request was red before |
//! | `pull_request.rs` | finds the pull requests of a commit, and the pushes to them |
//! | `poster.rs`, `check_run.rs`, `app.rs` | post the verdict on the commit |
//! | `comment.rs` | keeps the summary in one comment on the pull request |
//! | `files.rs` | writes the reports, the step summary and the outputs |
//! | `client.rs`, `request_error.rs`, `retries.rs` | make requests to GitHub's API |
//! | `protect/` | audits a repository's rules, for `holdout protect` |
//! | `setup/` | makes the check a required one, for `holdout setup` |
//! | `pinned_plan.rs` | finds the plan and the pin that a checkout's workflows name |

mod app;
mod approvals;
mod base;
mod check_run;
mod client;
mod comment;
mod commits;
mod event;
mod files;
mod inputs;
mod options;
mod pinned_plan;
mod plan_source;
mod poster;
pub(crate) mod protect;
mod pull_request;
mod red_trees;
mod request_error;
mod retries;
mod run_request;
mod runner;
pub(crate) mod setup;
mod shards;
mod step;

pub(crate) use self::approvals::rerun;
pub(crate) use self::pinned_plan::PinnedPlan;
pub(crate) use self::step::{Finished, remove_leftovers, run, run_shard};
