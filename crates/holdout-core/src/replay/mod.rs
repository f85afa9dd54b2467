//! Decides again from a stored record, with the same audit and the same comparisons as the run.
//!
//! This folder reads from the stream that it is given, and reads expected values. It is the only
//! code that may take an outcome on trust, and it lists each outcome that it takes so.
//!
//! | file | its job |
//! |---|---|
//! | `read` | enters the lines of a record into a tally |
//! | `reassess` | decides one case again, as far as the record has what that needs |
//! | `claims` | checks what a record says of its own run |

mod claims;
mod read;
pub(crate) mod reassess;

pub use self::read::{Replayed, absorb, first_line_of, replay};

#[cfg(test)]
mod claims_tests;
#[cfg(test)]
mod shard_tests;
#[cfg(test)]
pub mod tests;
