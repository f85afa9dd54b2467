//! TODO-HEADER

pub mod answer;
mod call_index;
mod call_pairing;
mod calls;
mod equal;
mod instances;
pub mod matching;
mod normal;
mod number_tree;
mod timeline;

pub use self::answer::{Mismatch, Wanted, check};
pub(crate) use self::calls::Pair;
pub use self::calls::{Review, choose_reply};
pub use self::equal::equal;
pub use self::timeline::Timeline;

#[cfg(test)]
mod answer_tests;
#[cfg(test)]
mod calls_tests;
#[cfg(test)]
mod equal_tests;
#[cfg(test)]
mod instances_tests;
