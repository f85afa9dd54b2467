//! The reasons for which a text is refused as JSON.

/// What is wrong with a text. No message quotes the text, because it may be hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Syntax {
    #[error("the text ends too early")]
    Cut,
    #[error("more text follows the value")]
    Trailing,
    #[error("a key is repeated")]
    RepeatedKey,
    #[error("the nesting is deeper than the limit")]
    TooDeep,
    #[error("a number is too large for a double")]
    NumberOverflow,
    #[error("the text is not UTF-8")]
    Encoding,
    #[error("JSON allows no comma before a closing bracket")]
    TrailingComma,
    #[error("JSON has no comments")]
    Comment,
    #[error(
        "JSON has no NaN or Infinity; write {{\"$holdout\": \"float\", \"value\": \"nan\"}}, \
         with inf or -inf for an infinity"
    )]
    NotFinite,
    #[error("expected {0}")]
    Expected(&'static str),
}

/// What is wrong with a text, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub syntax: Syntax,
    /// The number of the line, from 1.
    pub line: u32,
}
