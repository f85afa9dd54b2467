//! TODO-HEADER

mod document;
pub mod encoding;
pub mod yaml;

pub use self::document::{Document, MAX_DEPTH, Problem};
pub use self::encoding::{decode, line_ends};
