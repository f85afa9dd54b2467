//! Answers questions beside the verdict: those that reports ask of a tally, and those that
//! authoring commands and references ask of an answer.
//!
//! This folder can read a tally and cannot change one. It reads expected values and does no I/O.
//!
//! | file | its job |
//! |---|---|
//! | `tally` | tells what became of a run and of its cases |
//! | `answers` | compares an answer outside any tally |
//! | `scenarios` | tells what a scenario's references have as noise |
//! | `odd_noise` | compares the noise of two references |

mod answers;
mod odd_noise;
pub mod scenarios;
mod tally;

pub use self::answers::{answer_unless_calls_failed, passes};
pub use self::odd_noise::OddNoise;
