//! TODO-HEADER

mod claims;
mod read;
pub(crate) mod reassess;

pub use self::read::{Replayed, absorb, replay};

#[cfg(test)]
mod claims_tests;
#[cfg(test)]
mod shard_tests;
#[cfg(test)]
pub mod tests;
