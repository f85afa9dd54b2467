//! A strict JSON parser (RFC 8259) that loses nothing and refuses repeated keys.
//!
//! It reads plans and the answers of containers, so any input may be hostile. `parser.rs` reads the
//! text, and `error.rs` says what is wrong with one that is refused.

mod error;
mod parser;

pub use self::error::{Syntax, SyntaxError};
pub use self::parser::{parse, parse_keeping_repeats, parse_with_lines};

#[cfg(test)]
mod tests;
