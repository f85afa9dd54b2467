//! From bytes to a document: a tree of values that knows the line of each.
//!
//! Nothing here knows what a case is. The text may hold hidden cases, so no parser's error
//! quotes it.
//!
//! | file | job |
//! |---|---|
//! | `encoding` | turns bytes into text, and edited text back into bytes |
//! | `yaml` | turns YAML into values; the parser for JSON is in `holdout_protocol` |
//! | `secrets` | replaces each tag of a secret by its plain string |
//! | `document` | runs those three steps, and gives a problem its line |

mod document;
pub mod encoding;
mod secrets;
pub mod yaml;

pub use self::document::{Document, Problem, read_yaml};
pub use self::encoding::{decode, line_ends};
pub use crate::plan::limits::MAX_DEPTH;
