//! The part of holdout that knows what is expected: it reads plans, compares answers and decides.
//!
//! This crate opens no file, socket or container, has no async code, and is told the time. It never
//! depends on `holdout-sandbox`, so nothing here can run a candidate's code.
//!
//! Three folders decide a verdict. Start at [`verdict::Tally::decide`].
//!
//! | module | its job |
//! |---|---|
//! | [`compare`] | decides whether an answer and its tool calls are what a case expects |
//! | `audit` | checks that the events of a run could have happened as they are told |
//! | [`verdict`] | gives each case its status, and the run its verdict |
//!
//! These give them their input. A mistake here can give them the wrong thing to decide on:
//!
//! | module | its job |
//! |---|---|
//! | [`plan`] | reads a plan into cases and expectations |
//! | [`inputs`] | generates and shrinks inputs |
//! | [`cases`] | lists the cases of a run, and makes expectations of what references answered |
//! | [`changes`] | says what an approval covers, which tests count under it, and what own tests show |
//! | [`evidence`] | defines the events of a run, and the record that stores them |
//! | [`judge`] | blinds a judge, and says whether its grades are to be believed |
//! | [`replay`] | decides again from a record; only this may take an outcome on trust |
//!
//! These only explain a verdict:
//!
//! | module | its job |
//! |---|---|
//! | [`failure`] | describes a case that did not pass |
//! | [`details`] | holds what a tally keeps only for reports |
//! | [`inspect`] | answers questions about a tally or an answer, beside the verdict |
//! | [`report`] | decides what may be shown to whom, and renders it |
//!
//! The crate is internal to `holdout`, and has no stable API.
#![forbid(unsafe_code)]

mod audit;
pub mod cases;
pub mod changes;
pub mod compare;
pub mod details;
pub mod evidence;
pub mod failure;
pub mod inputs;
pub mod inspect;
pub mod judge;
pub mod plan;
pub mod replay;
pub mod report;
pub mod verdict;
