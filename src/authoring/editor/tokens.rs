//! What a text holds, in order, with just enough about each value to find it there.
//!
//! The YAML parser's own positions do not serve: they leave out anchors and headers, and take in comments.

use holdout_protocol::value::Value;
use saphyr_parser::{Event, Parser, ScalarStyle};

pub(super) struct Token {
    pub(super) kind: TokenKind,
    /// The number of the anchor that it defines, or 0.
    pub(super) anchor: usize,
    pub(super) has_tag: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TokenKind {
    Alias(usize),
    Quoted,
    /// A number, `true`, `false` or `null` in JSON.
    Word,
    /// With its number of bytes that are not blank. Nothing is escaped, so the text has just as many.
    Plain(usize),
    /// After `|` or `>`, and counted in the same way.
    BlockScalar(usize),
    List,
    Object,
    End,
}

pub(super) fn of_yaml(text: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    for event in Parser::new_from_str(text) {
        let (kind, anchor, has_tag) = match event.ok()?.0 {
            Event::Alias(anchor) => (TokenKind::Alias(anchor), 0, false),
            Event::Scalar(text, style, anchor, tag) => {
                (scalar(&text, style), anchor, tag.is_some())
            }
            Event::SequenceStart(anchor, _) => (TokenKind::List, anchor, false),
            Event::MappingStart(anchor, _) => (TokenKind::Object, anchor, false),
            Event::SequenceEnd | Event::MappingEnd => (TokenKind::End, 0, false),
            Event::DocumentEnd | Event::StreamEnd => break,
            _ => continue,
        };
        tokens.push(Token {
            kind,
            anchor,
            has_tag,
        });
    }
    Some(tokens)
}

fn scalar(text: &str, style: ScalarStyle) -> TokenKind {
    let filled = text.bytes().filter(|&byte| !is_blank(byte)).count();
    match style {
        ScalarStyle::Plain => TokenKind::Plain(filled),
        ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => TokenKind::Quoted,
        ScalarStyle::Literal | ScalarStyle::Folded => TokenKind::BlockScalar(filled),
    }
}

/// Not all JSON is YAML to its parser, so the values stand in for events.
pub(super) fn of_json(root: &Value) -> Vec<Token> {
    let mut kinds = Vec::new();
    push_json(root, &mut kinds);
    kinds
        .into_iter()
        .map(|kind| Token {
            kind,
            anchor: 0,
            has_tag: false,
        })
        .collect()
}

fn push_json(value: &Value, kinds: &mut Vec<TokenKind>) {
    let kind = match value {
        Value::List(_) => TokenKind::List,
        Value::Object(_) => TokenKind::Object,
        Value::String(_) => return kinds.push(TokenKind::Quoted),
        _ => return kinds.push(TokenKind::Word),
    };
    kinds.push(kind);
    for child in value.children() {
        kinds.extend((kind == TokenKind::Object).then_some(TokenKind::Quoted));
        push_json(child, kinds);
    }
    kinds.push(TokenKind::End);
}

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}
