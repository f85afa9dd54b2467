//! Refuses a new file that an interpreter would load in place of the one that the plan means.
//!
//! With such a file, a pull request could break the real code and have a good copy tested. Two
//! kinds are allowed. What the base already has is the project's own way of doing things, and what
//! the build makes comes from the real code.
//!
//! This folder reads trees and listings on the host, and may read the base. It never touches the
//! engine.
//!
//! | file | its job |
//! |---|---|
//! | `scripts.rs` | looks for shadows over the base's scripts and what they import |
//! | `code.rs` | looks for shadows over the code that the cases load |
//! | `refusal.rs` | refuses the shadows that are neither the base's nor the build's |
//! | `python.rs`, `node.rs` | know how each interpreter chooses among files |
//! | `node_sources.rs` | knows how a test runner chooses among the files that it compiles |
//! | `shadow.rs` | defines a shadow |
//! | `files.rs` | holds helpers for paths and source files |

mod code;
mod files;
mod node;
mod node_sources;
mod python;
mod refusal;
mod scripts;
mod shadow;
#[cfg(test)]
mod tests;
