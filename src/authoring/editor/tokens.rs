//! Lists the values of a text in order, with just enough about each to find it in the text.
//!
//! The YAML parser's own positions do not serve for that, because they leave out anchors and the
//! headers of block scalars, and take in comments.

use holdout_protocol::value::Value;
use saphyr_parser::{Event, Parser, ScalarStyle};

/// The anchor number that the YAML parser gives to a value with no anchor.
pub(super) const NO_ANCHOR: usize = 0;

pub(super) struct Token {
    pub(super) kind: TokenKind,
    /// The number of the anchor that the value defines, or [`NO_ANCHOR`].
    pub(super) anchor: usize,
    pub(super) has_tag: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    /// A use of the anchor with this number.
    Alias(usize),
    Quoted,
    /// A number, `true`, `false` or `null` in JSON.
    Word,
    /// A scalar without quotes, with the count of its bytes that are not blank. Nothing in it is
    /// escaped, so its source has just as many, however its lines are folded.
    Plain(usize),
    /// A scalar after `|` or `>`, with the same count as for `Plain`.
    BlockScalar(usize),
    List,
    Object,
    /// The end of the innermost list or object.
    End,
}

impl Token {
    /// Makes a token with neither an anchor nor a tag.
    fn bare(kind: TokenKind) -> Self {
        Self::anchored(kind, NO_ANCHOR)
    }

    fn anchored(kind: TokenKind, anchor: usize) -> Self {
        Self {
            kind,
            anchor,
            has_tag: false,
        }
    }
}

/// Gives the tokens of a YAML text's first document, or `None` if it does not parse.
pub(super) fn of_yaml(text: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    for parsed in Parser::new_from_str(text) {
        let (event, _) = parsed.ok()?;
        let token = match event {
            Event::Alias(anchor) => Token::bare(TokenKind::Alias(anchor)),
            Event::Scalar(text, style, anchor, tag) => Token {
                kind: scalar_kind(&text, style),
                anchor,
                has_tag: tag.is_some(),
            },
            Event::SequenceStart(anchor, _) => Token::anchored(TokenKind::List, anchor),
            Event::MappingStart(anchor, _) => Token::anchored(TokenKind::Object, anchor),
            Event::SequenceEnd | Event::MappingEnd => Token::bare(TokenKind::End),
            Event::DocumentEnd | Event::StreamEnd => break,
            _ => continue,
        };
        tokens.push(token);
    }
    Some(tokens)
}

/// Gives the tokens of a JSON text from its value, because the YAML parser refuses some JSON.
pub(super) fn of_json(root: &Value) -> Vec<Token> {
    let mut tokens = Vec::new();
    push_json(root, &mut tokens);
    tokens
}

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

fn scalar_kind(text: &str, style: ScalarStyle) -> TokenKind {
    let non_blank = text.bytes().filter(|&byte| !is_blank(byte)).count();
    match style {
        ScalarStyle::Plain => TokenKind::Plain(non_blank),
        ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => TokenKind::Quoted,
        ScalarStyle::Literal | ScalarStyle::Folded => TokenKind::BlockScalar(non_blank),
    }
}

fn push_json(value: &Value, tokens: &mut Vec<Token>) {
    match value {
        Value::List(items) => {
            tokens.push(Token::bare(TokenKind::List));
            for item in items {
                push_json(item, tokens);
            }
            tokens.push(Token::bare(TokenKind::End));
        }
        Value::Object(fields) => {
            tokens.push(Token::bare(TokenKind::Object));
            for (_key, item) in fields {
                tokens.push(Token::bare(TokenKind::Quoted));
                push_json(item, tokens);
            }
            tokens.push(Token::bare(TokenKind::End));
        }
        Value::String(_) => tokens.push(Token::bare(TokenKind::Quoted)),
        _ => tokens.push(Token::bare(TokenKind::Word)),
    }
}
