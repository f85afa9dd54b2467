//! Strings that no record or report may hold, and their removal from whatever might hold them.
//!
//! Code seldom repeats a secret as it was given: it escapes it, encodes it, or prints it in lines.
//! So the search looks for several spellings of each secret, in several decodings of each text.
//!
//! | file | its job |
//! |---|---|
//! | `search.rs` | defines [`Secrets`], and removes them from bytes and texts |
//! | `values.rs` | removes them from a value, which stays well-formed |
//! | `spellings.rs` | lists the spellings of a secret that are searched for |
//! | `decoded.rs` | undoes the escapes in a text before it is searched |

mod decoded;
mod search;
mod spellings;
mod values;

pub use self::search::Secrets;

#[cfg(test)]
mod tests;
