//! Finds the bytes of each value in a text. The text is known to parse, and its tokens say what
//! comes next, so the scanner only has to step over each piece.

use std::iter::Peekable;
use std::ops::Range;

use super::tokens::{NO_ANCHOR, Token, TokenKind, is_blank};

/// Where a value is in the text, and how it is written.
pub(super) struct Span {
    pub(super) form: Form,
    /// The end of what introduces the value: its `:` or `-`, its anchor or its tag.
    pub(super) prefix_end: usize,
    /// The value's own bytes, without its anchor, its tag, or a comment after it.
    pub(super) range: Range<usize>,
    /// The number of the anchor that the value defines, or [`NO_ANCHOR`].
    pub(super) anchor: usize,
    pub(super) tag: Option<Range<usize>>,
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Alias(usize),
    Scalar,
    /// A scalar on the lines below a header such as `|` or `>-`.
    BlockScalar {
        header_end: usize,
    },
    /// The value of `a` in `{a, b: 1}`, which has not even a colon.
    Absent,
    /// A list or an object between brackets.
    Flow,
    /// The object in `[a: 1]`, which has no braces.
    Pair,
    /// A list or an object that is laid out by indentation.
    Block,
}

/// An item of a list, or a field of an object.
pub(super) struct Entry {
    pub(super) start: usize,
    pub(super) key: Option<Range<usize>>,
    pub(super) value: Span,
    /// The position of the comma after the entry.
    pub(super) comma: Option<usize>,
}

impl Entry {
    pub(super) fn end_with_comma(&self) -> usize {
        match self.comma {
            Some(comma) => comma + 1,
            None => self.value.range.end,
        }
    }
}

/// Gives the span of the text's top value, or `None` if the text does not follow its `tokens`.
pub(super) fn locate(text: &str, tokens: Vec<Token>) -> Option<Span> {
    let mut scanner = Scanner {
        text: text.as_bytes(),
        position: 0,
        tokens: tokens.into_iter().peekable(),
    };
    scanner.skip_preamble();
    scanner.value(Form::Block)
}

/// Gives the end of the line that holds `position`, before its line break.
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
    /// Steps over directives such as `%YAML 1.2`, and the `---` that starts the document.
    fn skip_preamble(&mut self) {
        while self.peek() == Some(b'%') {
            self.position = line_end(self.text, self.next_start());
        }
        self.eat_indicator(b"---");
    }

    /// Reads the next value. `parent` is the form of the collection that holds it.
    fn value(&mut self, parent: Form) -> Option<Span> {
        let token = self.tokens.next()?;
        let tag = self.skip_anchor_and_tag(&token);
        let prefix_end = self.position;
        // An empty value has no bytes to move on to, so it lies right after its prefix.
        if token.kind != TokenKind::Plain(0) {
            self.position = self.next_start();
        }
        let start = self.position;
        let mut entries = Vec::new();
        let form = match token.kind {
            TokenKind::List | TokenKind::Object => {
                self.collection(token.kind, parent, &mut entries)?
            }
            _ => self.scalar(token.kind)?,
        };
        Some(Span {
            form,
            prefix_end,
            range: start..self.position,
            anchor: token.anchor,
            tag,
            entries,
        })
    }

    /// Steps over a value's anchor and tag, which may come in either order, and gives the tag.
    fn skip_anchor_and_tag(&mut self, token: &Token) -> Option<Range<usize>> {
        let word_count = usize::from(token.anchor != NO_ANCHOR) + usize::from(token.has_tag);
        let mut tag = None;
        for _ in 0..word_count {
            let start = self.next_start();
            self.position = start;
            self.skip_word();
            if tag.is_none() && self.text.get(start) == Some(&b'!') {
                tag = Some(start..self.position);
            }
        }
        tag
    }

    fn scalar(&mut self, kind: TokenKind) -> Option<Form> {
        match kind {
            TokenKind::Alias(anchor) => {
                self.skip_word();
                return Some(Form::Alias(anchor));
            }
            TokenKind::BlockScalar(non_blank) => {
                self.skip_word();
                let header_end = self.position;
                self.position = line_end(self.text, header_end);
                self.skip_non_blank(non_blank)?;
                self.position = line_end(self.text, self.position);
                return Some(Form::BlockScalar { header_end });
            }
            TokenKind::Word => self.skip_word(),
            TokenKind::Plain(non_blank) => self.skip_non_blank(non_blank)?,
            TokenKind::Quoted => self.skip_quoted()?,
            TokenKind::List | TokenKind::Object | TokenKind::End => return None,
        }
        Some(Form::Scalar)
    }

    /// Reads a list or an object into `entries`, and gives its form.
    fn collection(
        &mut self,
        kind: TokenKind,
        parent: Form,
        entries: &mut Vec<Entry>,
    ) -> Option<Form> {
        let [open, close] = if kind == TokenKind::List {
            *b"[]"
        } else {
            *b"{}"
        };
        let form = if self.eat(open).is_some() {
            Form::Flow
        } else if parent == Form::Block {
            Form::Block
        } else {
            Form::Pair
        };
        while !self.eat_end_token() {
            entries.push(self.entry(kind, form)?);
        }
        if form == Form::Flow {
            self.eat(close)?;
        }
        Some(form)
    }

    /// Reads one entry of a collection that has this `kind` and `form`.
    fn entry(&mut self, kind: TokenKind, form: Form) -> Option<Entry> {
        let start = self.next_start();
        let mut key = None;
        let mut lacks_colon = false;
        if kind == TokenKind::Object {
            self.eat_indicator(b"?");
            key = Some(self.value(form)?.range);
            lacks_colon = self.eat(b':').is_none();
        } else if form == Form::Block {
            self.eat(b'-')?;
        }
        let mut value = self.value(form)?;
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
            let rest = self.text.get(self.position..)?;
            let is_escape = matches!(
                (quote, rest),
                (b'"', [b'\\', _, ..]) | (b'\'', [b'\'', b'\'', ..])
            );
            if is_escape {
                self.position += 2;
                continue;
            }
            self.position += 1;
            if *rest.first()? == quote {
                return Some(());
            }
        }
    }

    /// Steps over `count` bytes that are not blank, and over the blanks among them.
    fn skip_non_blank(&mut self, mut count: usize) -> Option<()> {
        while count > 0 {
            if !is_blank(*self.text.get(self.position)?) {
                count -= 1;
            }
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

    fn eat_end_token(&mut self) -> bool {
        self.tokens
            .next_if(|token| token.kind == TokenKind::End)
            .is_some()
    }

    /// Steps over `byte` if it comes next, and gives its position.
    fn eat(&mut self, byte: u8) -> Option<usize> {
        let start = self.next_start();
        if self.text.get(start) != Some(&byte) {
            return None;
        }
        self.position = start + 1;
        Some(start)
    }

    /// Steps over `indicator` if it comes next and a blank follows it. Without the blank, the same
    /// bytes start a plain scalar.
    fn eat_indicator(&mut self, indicator: &[u8]) {
        let start = self.next_start();
        if let Some([next, ..]) = self.text[start..].strip_prefix(indicator)
            && is_blank(*next)
        {
            self.position = start + indicator.len();
        }
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.next_start()).copied()
    }

    /// Gives the position of the next byte that is neither blank nor in a comment.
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
