//! Guesses how a project is imported or started, and how it is tested, installed and built.
//!
//! The guesses come from the checkout's files alone. Nothing of the project is run, and nothing is
//! written.
//!
//! | file | its job |
//! |---|---|
//! | `description.rs` | [`Project`], which holds the guesses |
//! | `detect.rs` | chooses the language, and puts the guesses together |
//! | `node.rs`, `python.rs` | read each language's packaging files |
//! | `node_suite.rs`, `python_suite.rs` | work out a project's group of split tests |
//! | `node_runner.rs` | finds the runner that a Node project's scripts start |
//! | `python_packages.rs` | works out which packages a Python project needs |
//! | `python_config.rs` | reads its TOML and INI files for those two |
//! | `program.rs` | does the same for a program in Rust, Go or C |
//! | `web.rs` | finds a web application, and how it is started |
//! | `ignored.rs` | finds files that the code needs but git ignores |
//! | `files.rs` | holds the checkout's paths and texts for the others to search |

mod description;
mod detect;
mod files;
mod ignored;
mod node;
mod node_runner;
mod node_suite;
#[cfg(test)]
mod node_tests;
mod program;
mod python;
mod python_config;
mod python_packages;
mod python_suite;
#[cfg(test)]
mod tests;
mod web;

pub(crate) use self::description::{Dependencies, Project, SplitSuite};
pub(crate) use self::program::Toolchain;
