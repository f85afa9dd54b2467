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
//! | `ignored.rs` | finds files that the code needs but git ignores |
//! | `files.rs` | holds the checkout's paths and texts for the others to search |

mod description;
mod detect;
mod files;
mod ignored;
mod node;
mod python;

pub(crate) use self::description::Project;
