//! Values that JSON lacks, such as bytes, dates and sets. Each is written as the object
//! `{"$holdout": KIND, "value": …}`, which is called a tag. `docs/values.md` lists the kinds.
//!
//! A tag stays an ordinary object inside a [`Value`](super::Value). [`Tagged::of`] checks one and
//! says what it means.
//!
//! | file | its job |
//! |---|---|
//! | `tags.rs` | makes tags, recognises them and replaces them, whatever they mean |
//! | `kinds.rs` | lists the kinds, each with the rule for its `value` |
//! | `meaning.rs` | reads a tag into a [`Tagged`], and checks every tag in a value |
//! | `composite.rs` | reads the kinds that have several parts: instances, enums and ranges |
//! | `spelling.rs` | reads the kinds that are written as text, such as decimals and times |

pub(super) mod composite;
mod kinds;
mod meaning;
mod spelling;
mod tags;

pub use self::meaning::{Tagged, as_bytes, walk};
pub use self::tags::{KEY, bytes, replace, tag, text_or_bytes};

#[cfg(test)]
mod tests;
