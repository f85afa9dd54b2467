//! Finds the bytes of each value, in a text that is known to parse.

use std::iter::Peekable;
use std::ops::Range;

use super::tokens::{Token, TokenKind, is_blank};

pub(super) struct Span {
    pub(super) form: Form,
    /// The end of what introduces the value: its `:` or `-`, its anchor or its tag.
    pub(super) lead: usize,
    /// Without the anchor, the tag, or a comment after it.
    pub(super) range: Range<usize>,
    pub(super) anchor: usize,
    pub(super) tag: Option<Range<usize>>,
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Alias(usize),
    Scalar,
    BlockScalar {
        header_end: usize,
    },
    /// The value of `a` in `{a, b: 1}`, which has not even a colon.
    Absent,
    Flow,
    /// The object in `[a: 1]`, which has no braces.
    Pair,
    Block,
}

/// An item of a list, or a field of an object.
pub(super) struct Entry {
    pub(super) start: usize,
    pub(super) key: Option<Range<usize>>,
    pub(super) value: Span,
    /// The comma after it.
    pub(super) comma: Option<usize>,
}

pub(super) fn locate(text: &str, tokens: Vec<Token>) -> Option<Span> {
    let mut scanner = Scanner {
        text: text.as_bytes(),
        position: 0,
        tokens: tokens.into_iter().peekable(),
    };
    scanner.skip_preamble();
    scanner.value(false)
}

/// Where the line that holds `position` ends, before its line break.
pub(super) fn line_end(text: &[u8], position: usize) -> usize {
    memchr::memchr2(b'\r', b'\n', &text[position..]).map_or(text.len(), |length| position + length)
}

struct Scanner<'a> {
    text: &'a [u8],
    /// The end of what was last read.
    position: usize,
    tokens: Peekable<std::vec::IntoIter<Token>>,
}

impl Scanner<'_> {
    fn skip_preamble(&mut self) {
        while self.peek() == Some(b'%') {
            self.position = line_end(self.text, self.next_start());
        }
        self.eat_indicator(b"---");
    }

    fn value(&mut self, in_flow: bool) -> Option<Span> {
        let Token {
            kind,
            anchor,
            has_tag,
        } = self.tokens.next()?;
        let mut tag = None;
        for _ in 0..usize::from(anchor != 0) + usize::from(has_tag) {
            self.position = self.next_start();
            let start = self.position;
            self.skip_word();
            tag = tag.or((self.text.get(start) == Some(&b'!')).then_some(start..self.position));
        }
        let lead = self.position;
        if kind != TokenKind::Plain(0) {
            self.position = self.next_start();
        }
        let (start, mut entries) = (self.position, Vec::new());
        let form = match kind {
            TokenKind::List | TokenKind::Object => self.collection(kind, in_flow, &mut entries)?,
            _ => self.scalar(kind)?,
        };
        Some(Span {
            form,
            lead,
            range: start..self.position,
            anchor,
            tag,
            entries,
        })
    }

    fn scalar(&mut self, kind: TokenKind) -> Option<Form> {
        match kind {
            TokenKind::Alias(anchor) => {
                self.skip_word();
                return Some(Form::Alias(anchor));
            }
            TokenKind::BlockScalar(filled) => {
                self.skip_word();
                let header_end = self.position;
                self.position = line_end(self.text, header_end);
                self.skip_filled(filled)?;
                self.position = line_end(self.text, self.position);
                return Some(Form::BlockScalar { header_end });
            }
            TokenKind::Word => self.skip_word(),
            TokenKind::Plain(filled) => self.skip_filled(filled)?,
            TokenKind::Quoted => self.skip_quoted()?,
            TokenKind::List | TokenKind::Object | TokenKind::End => return None,
        }
        Some(Form::Scalar)
    }

    fn collection(
        &mut self,
        kind: TokenKind,
        in_flow: bool,
        entries: &mut Vec<Entry>,
    ) -> Option<Form> {
        let [open, close] = if kind == TokenKind::List {
            *b"[]"
        } else {
            *b"{}"
        };
        let form = match self.eat(open) {
            Some(_) => Form::Flow,
            None if in_flow => Form::Pair,
            None => Form::Block,
        };
        while self
            .tokens
            .next_if(|token| token.kind == TokenKind::End)
            .is_none()
        {
            entries.push(self.entry(kind, form)?);
        }
        if form == Form::Flow {
            self.eat(close)?;
        }
        Some(form)
    }

    fn entry(&mut self, kind: TokenKind, form: Form) -> Option<Entry> {
        let (start, in_flow) = (self.next_start(), form != Form::Block);
        let (mut key, mut lacks_colon) = (None, false);
        if kind == TokenKind::Object {
            self.eat_indicator(b"?");
            key = Some(self.value(in_flow)?.range);
            lacks_colon = self.eat(b':').is_none();
        } else if !in_flow {
            self.eat(b'-')?;
        }
        let mut value = self.value(in_flow)?;
        if lacks_colon {
            value.form = Form::Absent;
        }
        let comma = if form == Form::Flow {
            self.eat(b',')
        } else {
            None
        };
        Some(Entry {
            start,
            key,
            value,
            comma,
        })
    }

    fn skip_quoted(&mut self) -> Option<()> {
        let quote = *self.text.get(self.position)?;
        self.position += 1;
        loop {
            match (quote, self.text.get(self.position..)?) {
                (b'"', [b'\\', _, ..]) | (b'\'', [b'\'', b'\'', ..]) => self.position += 2,
                (_, rest) => {
                    self.position += 1;
                    if *rest.first()? == quote {
                        return Some(());
                    }
                }
            }
        }
    }

    fn skip_filled(&mut self, mut count: usize) -> Option<()> {
        while count > 0 {
            count -= usize::from(!is_blank(*self.text.get(self.position)?));
            self.position += 1;
        }
        Some(())
    }

    fn skip_word(&mut self) {
        let rest = self.text[self.position..].iter();
        self.position += rest
            .take_while(|&&byte| !is_blank(byte) && !b",[]{}".contains(&byte))
            .count();
    }

    /// Gives where the byte was.
    fn eat(&mut self, byte: u8) -> Option<usize> {
        let start = self.next_start();
        (self.text.get(start) == Some(&byte)).then(|| {
            self.position = start + 1;
            start
        })
    }

    /// Without a blank after them, the same bytes start a plain scalar.
    fn eat_indicator(&mut self, indicator: &[u8]) {
        let start = self.next_start();
        if self.text[start..]
            .strip_prefix(indicator)
            .and_then(<[u8]>::first)
            .is_some_and(|&byte| is_blank(byte))
        {
            self.position = start + indicator.len();
        }
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.next_start()).copied()
    }

    /// Past blanks and comments.
    fn next_start(&self) -> usize {
        let mut position = self.position;
        loop {
            match self.text.get(position) {
                Some(b'#') => position = line_end(self.text, position),
                Some(&byte) if is_blank(byte) => position += 1,
                _ => return position,
            }
        }
    }
}
