//! Finds the written expectations that new code would change, and rewrites the accepted ones.
//!
//! The new code runs in the sandbox, and its answers are compared with the plan on the host. No
//! file is written here: a change goes into an editor, and the caller saves the result.
//!
//! | file | its job |
//! |---|---|
//! | `find.rs` | runs the written cases twice, and lists those that fail |
//! | `edits.rs` | works out which fields of a failing case must change, and to what |
//! | `change.rs` | [`Change`] and [`Edit`], and how they are put into a plan's text |

mod change;
mod edits;
mod find;

pub(crate) use self::change::{Change, Edit};
pub(crate) use self::find::changes;
