//! Adds to a tree what installing the project would add, and git does not hold.
//!
//! This folder only edits a tree in memory. The manifests that it reads may be the candidate's, so
//! a name from one is checked before it becomes a path.
//!
//! | file | its job |
//! |---|---|
//! | `python.rs` | adds a Python project's metadata |
//! | `node.rs` | adds the links by which the packages of a Node monorepo find each other |

mod node;
mod python;

pub(super) use self::node::add_workspace_links;
pub(super) use self::python::add_python_metadata;
