//! Reads and searches trees of files on the host. Nothing here touches the engine.
//!
//! | file | its job |
//! |---|---|
//! | `base.rs` | opens the trusted base commit, and reads its files |
//! | `plan_copies.rs` | finds copies of the plan or its key, which no container may be given |
//! | `change_relevance.rs` | tells whether a change touches any file that the plan can load |

mod base;
pub(super) mod change_relevance;
pub(super) mod plan_copies;

pub(crate) use self::base::Base;
