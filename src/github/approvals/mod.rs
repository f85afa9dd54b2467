//! Approvals by comment: `/holdout approve DIGEST`.
//!
//! Each run reads the comments back through the API, so nothing is stored. A failure to read
//! anything approves nothing.
//!
//! | file | its job |
//! |---|---|
//! | `comments.rs` | reads a pull request's comments, and decides which of them count |
//! | `command.rs` | finds the command in the text of a comment |
//! | `insiders.rs` | lists the people who had a hand in a pull request |
//! | `rerun.rs` | starts the check again when such a comment is written, edited or deleted |

mod command;
mod comments;
mod insiders;
mod rerun;

pub(super) use self::comments::add_approvals;
pub(crate) use self::rerun::rerun;
