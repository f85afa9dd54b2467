//! Measures how strong a plan is. It must pass the trusted code, and fail code that is wrong.
//!
//! The trusted checkout and its mutants run in the sandbox, and their answers are compared with the
//! plan on the host. Mutants go into a copy of the tree in memory, so the checkout is only read.
//! The result tells where a plan is blind, so it is as secret as the plan.
//!
//! | file | its job |
//! |---|---|
//! | `steps.rs` | runs the next three in order |
//! | `baseline.rs` | finds the cases that the trusted code passes twice |
//! | `controls.rs` | tries those cases on plainly wrong programs, such as a constant |
//! | `run_mutants.rs` | chooses the mutants, and tries those cases on them |
//! | `split_tests.rs` | does the same for split tests, with `holdout_mutants.py` as the switch |
//! | `population.rs` | makes one tree that holds every mutant |
//! | `mutant_runner.rs` | asks workers about one case or one mutant |
//! | `sandbox.rs` | builds a tree and makes questions, for the baseline and the mutants |
//! | `settings.rs` | what the owner asked for |
//! | `result.rs`, `summary.rs` | what was found, as JSON and as text |

mod baseline;
mod controls;
mod mutant_runner;
mod population;
mod result;
mod run_mutants;
mod sandbox;
mod settings;
mod split_tests;
mod steps;
mod summary;

pub(crate) use self::settings::{CaseOrigin, Settings};
pub(crate) use self::steps::run;
