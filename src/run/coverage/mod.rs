//! Finds out which of a change's lines the public cases and tests run.
//!
//! It runs them once more, on a copy of the candidate that has a probe in each changed statement.
//! The code reports its own probes, so the result only informs, and nothing here can fail a run.
//!
//! | file | its job |
//! |---|---|
//! | `steps.rs` | runs the tests and the cases, and emits the result |
//! | `changed_file.rs` | finds a file's changed lines, and the probes that stand for each |
//! | `sites.rs` | finds the places in a source file at which a probe can go |

mod changed_file;
mod sites;
mod steps;
