//! A regular expression that takes no more memory than its text, and the messages for the limits on
//! one.

use std::fmt;
use std::sync::Arc;

use regex::Regex;
use regex_syntax::ast;
use regex_syntax::ast::ErrorKind;

use super::recently_compiled::RecentlyCompiled;
use crate::digest::Digest;

static COMPILED: RecentlyCompiled<Regex> = RecentlyCompiled::new();

/// A regular expression that is known to compile. Only its text is kept, because the compiled form
/// can be very large. It is compiled again when it is needed and is not in the cache.
#[derive(Clone, PartialEq)]
pub struct TextPattern(Arc<str>);

impl TextPattern {
    /// Checks that a regular expression compiles. The error is the rule that it breaks, and quotes
    /// nothing, because the pattern may be hidden.
    pub fn new(source: &str) -> Result<Self, &'static str> {
        let pattern = Self(source.into());
        match pattern.compiled() {
            Ok(_) => Ok(pattern),
            Err(regex::Error::CompiledTooBig(_)) => Err(TOO_LARGE),
            Err(_) => Err(passed_syntax_limit(source).unwrap_or(NOT_A_PATTERN)),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.compiled().is_ok_and(|regex| regex.is_match(text))
    }

    /// Gives what the first group matches, where the pattern first matches.
    pub fn first_group<'a>(&self, text: &'a str) -> Option<&'a str> {
        Some(self.compiled().ok()?.captures(text)?.get(1)?.as_str())
    }

    fn compiled(&self) -> Result<Arc<Regex>, regex::Error> {
        COMPILED.get_or_compile(Digest::of(self.0.as_bytes()), || Regex::new(&self.0))
    }
}

impl fmt::Display for TextPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Names the limit that a regular expression exceeds. Gives `None` if the expression compiles, or
/// is refused for another reason.
pub fn exceeded_pattern_limit(source: &str) -> Option<&'static str> {
    TextPattern::new(source)
        .err()
        .filter(|rule| *rule != NOT_A_PATTERN)
}

fn passed_syntax_limit(source: &str) -> Option<&'static str> {
    match ast::parse::Parser::new().parse(source).err()?.kind() {
        ErrorKind::NestLimitExceeded(_) => {
            Some("the regular expression is nested deeper than the limit of 250 levels")
        }
        // The parser gives this for a repeat count that does not fit in 32 bits.
        ErrorKind::DecimalInvalid => Some(TOO_LARGE),
        _ => None,
    }
}

const TOO_LARGE: &str = "the regular expression is too large: compiled, it passes the limit of \
                         10 MiB; lower its counted repeats, or write + or * in their place";
const NOT_A_PATTERN: &str = "it must be a regular expression, with no look-around or \
                             back-reference; put \\ before a literal ( or [";
