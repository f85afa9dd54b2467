//! Prepares what a judge is to grade, and decides whether to believe what it says.
//!
//! This folder reads the plan's good outputs and controls, and does no I/O: the `holdout` package
//! talks to the providers. `verdict` turns the grades that are believed into judgements.
//!
//! | module | its job |
//! |---|---|
//! | [`blinding`] | hides which output is the candidate's, and checks one response of a judge |
//! | [`rounds`] | keeps the candidate's outputs, and what came of each round of judging |

pub mod blinding;

pub mod rounds;

#[cfg(test)]
pub mod tests;
