//! Turns a Hurl file into a scenario. Whatever holdout cannot do as Hurl does is refused with its
//! line, because a check that was skipped would be a silent green.
//!
//! Hurl's own parser needs libxml2, which a static program cannot have at a fair size.
//!
//! | file | its job |
//! |---|---|
//! | `file.rs` | reads the entries of a file |
//! | `request.rs`, `response.rs` | read the two halves of an entry |
//! | `bodies.rs` | reads a body, in any of its forms |
//! | `reader.rs` | moves through the text, and reads its strings and variables |

mod bodies;
mod file;
mod reader;
mod request;
mod response;

pub(crate) use self::file::{HurlImport, typed_variable};

#[cfg(test)]
mod tests;
