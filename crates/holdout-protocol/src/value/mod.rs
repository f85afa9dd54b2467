//! The values that cross the sandbox's boundary: exact JSON, with tags for what JSON lacks.
//!
//! `serde_json::Value` cannot serve: it keeps the last of two equal keys, rounds long integers and
//! refuses half a surrogate pair. Each of those could turn a wrong answer into a right one, or the
//! reverse.
//!
//! A value may belong to a hidden case, so an error about its form names a rule and quotes nothing.
//! Only [`Schema::violation`] quotes a value. The folder does no I/O.
//!
//! | file | its job |
//! |---|---|
//! | `model.rs` | defines [`Value`] |
//! | `integer.rs`, `wtf8.rs` | define [`Integer`] and [`Text`], which lose no digit or character |
//! | `parse/`, `write.rs` | read and write JSON |
//! | [`tagged`] | reads and makes the values that JSON lacks, such as bytes and dates |
//! | [`instance`] | turns instances of classes into plain values |
//! | `pattern.rs`, `schema.rs` | check a value against a regular expression or a JSON Schema |
//! | `recently_compiled.rs` | caches the compiled forms of those two |
//! | `secrets/` | takes secrets out of values and texts |
//! | `testing.rs` | builds values for tests |

pub mod instance;
mod integer;
mod model;
mod parse;
mod pattern;
mod recently_compiled;
mod schema;
mod secrets;
pub mod tagged;
mod write;
mod wtf8;

pub use self::integer::Integer;
pub use self::model::{Value, repeated_key};
pub use self::parse::{Syntax, SyntaxError, parse, parse_keeping_repeats, parse_with_lines};
pub use self::pattern::{TextPattern, exceeded_pattern_limit};
pub use self::schema::Schema;
pub use self::secrets::Secrets;
pub use self::wtf8::Text;

#[cfg(any(test, feature = "testing"))]
pub mod testing;
