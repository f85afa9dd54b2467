//! Carries out a run: it joins `holdout-sandbox`, which runs code, to `holdout-core`, which
//! decides.
//!
//! This folder may touch the engine, the checkout, the judge and the run's output files. It also
//! holds the expected values, so it must send a container nothing but questions. It never decides a
//! verdict: it reports events to the journal, and the tally decides from those.
//!
//! Start with `steps.rs`. Each row below uses only rows under it.
//!
//! | module | its job |
//! |---|---|
//! | `steps` | lists the steps of a check, in order |
//! | `shards` | makes one verdict from the records of a run's shards |
//! | `suite` | runs the base's own tests on the candidate, for `holdout verify` |
//! | `engine_job` | opens a session for a job, and cleans the engine after it |
//! | `doctor` | proves a machine's sandbox without a plan |
//! | `review` | follows the cases: shrinking, the judge, and the comparison with the base |
//! | `coverage` | finds out which changed lines the public cases and tests run |
//! | `split_tests` | sorts a repository's tests on trusted code, and runs them on the candidate |
//! | `references` | gets expectations from trusted code, and rechecks differences from it |
//! | `cases` | puts questions to workers, within the budget |
//! | `prepare` | gets the image, copies a tree into the engine, proves the copy and builds it |
//! | `launch` | reads and opens the plan, before there is a run |
//! | `session` | defines [`Session`], which every job on the engine starts from |
//! | `installs` | holds the dependencies that a session has chosen and installed |
//! | `changes` | finds what the candidate changes, and which of that is approved |
//! | `definition` | defines [`Run`], which says what is to be run |
//! | `journal` | hands each event to the tally, the record, the observer and the verbose log |
//! | `verbose` | writes the public log of `--verbose` |
//! | `options` | defines [`Options`], the launcher's choices |
//! | `output` | writes the record, and deals with the other files around a run |
//! | `trees` | reads the base, and searches trees on the host |
//! | `errors`, `parallel` | hold small helpers that several steps share |

mod cases;
mod changes;
mod coverage;
mod definition;
mod doctor;
mod engine_job;
mod errors;
mod installs;
mod journal;
mod launch;
mod options;
mod output;
mod parallel;
mod prepare;
mod references;
mod review;
mod session;
mod shards;
mod split_tests;
mod steps;
mod suite;
mod trees;
mod verbose;

pub(crate) use self::cases::{WorkerPool, WorkerQueue};
pub(crate) use self::changes::GivenApproval;
pub(crate) use self::definition::Run;
pub(crate) use self::doctor::prove_machine;
pub(crate) use self::errors::interrupted;
pub(crate) use self::journal::{CompletedRun, HIDDEN_STAGE, Observer};
pub(crate) use self::launch::{Manifest, Refusal, read_key};
pub(crate) use self::options::{Options, Shards};
pub(crate) use self::output::{
    Destination, Readers, clear_outputs, offer_approval_elsewhere, offer_approval_here, tool_digest,
};
pub(crate) use self::parallel::in_parallel;
pub(crate) use self::prepare::{ImageJob, PreparedTree};
pub(crate) use self::session::Session;
pub(crate) use self::split_tests::{GroupRun, Sorting, TrustedSide};
pub(crate) use self::trees::Base;
