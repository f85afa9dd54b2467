//! Guesses how a Node or Python project is imported, tested, installed and built.
//!
//! The guesses come from the checkout's files alone. Nothing of the project is run, and nothing is
//! written.
//!
//! | file | its job |
//! |---|---|
//! | `description.rs` | [`Project`], which holds the guesses |
//! | `detect.rs` | chooses the language, and puts the guesses together |
//! | `node.rs`, `python.rs` | read each language's packaging files |
//! | `python_suite.rs` | works out a Python project's group of split tests |
//! | `python_packages.rs` | works out which packages its code and tests need |
//! | `python_config.rs` | reads its TOML and INI files for those two |
//! | `ignored.rs` | finds files that the code needs but git ignores |
//! | `files.rs` | holds the checkout's paths and texts for the others to search |

mod description;
mod detect;
mod files;
mod ignored;
mod node;
mod python;
mod python_config;
mod python_packages;
mod python_suite;
#[cfg(test)]
mod tests;

pub(crate) use self::description::{Dependencies, Project, SplitSuite};
