//! What a noisy value must still look like: a UUID, a token of some length, or a time that is as far
//! from its response as the reference's was.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use holdout_protocol::question::VALUE_DEPTH;
use holdout_protocol::value::{self, Value};
use itertools::Itertools as _;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::Offset;
use jiff::{Timestamp, civil};

/// A word of this length does not come twice by chance.
const TOKEN_BYTES: usize = 16;
/// How many seconds a time may always be off, because a scenario takes a while.
const SLACK: i64 = 120;
/// A time of the last this many seconds may be when the service started. It is under an hour, so
/// that a wrong time zone shows.
const RECENT: i64 = 3000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Any,
    Uuid,
    /// One word, of which the reference's shortest had this length.
    Token(usize),
    /// A time, with the seconds from its response to it if those were steady.
    Time(Notation, Option<i64>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    WithOffset,
    WithoutOffset,
    AsInHeaders,
    Seconds,
    Milliseconds,
}

impl Form {
    /// Finds what all the texts share. `times` has the time of each one's response.
    pub(super) fn of(texts: &[String], times: &[i64]) -> Self {
        let read: Option<Vec<_>> = texts.iter().map(|text| time_in(text)).collect();
        if let Some(read) = read
            && let Ok(notation) = read.iter().map(|it| it.0).all_equal_value()
        {
            let offsets = read
                .iter()
                .zip(times)
                .map(|(it, now)| it.1 - now)
                .collect_vec();
            let is_steady = offsets
                .iter()
                .all(|it| (it - offsets[0]).abs() <= SLACK / 2);
            // A large random number may read as a time too.
            if is_steady || !matches!(notation, Notation::Seconds | Notation::Milliseconds) {
                return Self::Time(notation, is_steady.then_some(offsets[0]));
            }
        }
        // Words that are drawn from a list, as for a made-up name, vary too much in length.
        let shortest = texts.iter().map(String::len).min().unwrap_or(0);
        let all = texts.concat();
        let are_tokens = texts
            .iter()
            .all(|it| is_token(it) && 8 * it.len() <= 9 * shortest)
            && (all.contains(|it: char| it.is_ascii_digit())
                || all.chars().all(char::is_alphabetic));
        if texts.iter().all(|text| is_uuid(text)) {
            Self::Uuid
        } else if are_tokens {
            Self::Token(shortest)
        } else {
            Self::Any
        }
    }

    /// `now` is the time of the response that has the text.
    pub(super) fn admits(self, text: &str, now: i64) -> bool {
        match self {
            Self::Any => true,
            Self::Uuid => is_uuid(text),
            Self::Token(length) => 4 * text.len() >= 3 * length && !text.contains(' '),
            Self::Time(notation, offset) => time_in(text).is_some_and(|(own, time)| {
                own == notation && offset.is_none_or(|it| is_near(it, time.saturating_sub(now)))
            }),
        }
    }
}

fn is_near(expected: i64, actual: i64) -> bool {
    let just_now = -RECENT..=SLACK;
    let tolerance = SLACK.max(expected.abs() / 10);
    (just_now.contains(&expected) && just_now.contains(&actual))
        || actual.abs_diff(expected) <= tolerance.unsigned_abs()
}

/// Reads a whole text as a time, in seconds since 1970.
pub(super) fn time_in(text: &str) -> Option<(Notation, i64)> {
    if let Ok(count) = text.parse::<f64>() {
        return match count {
            1e9..4e9 => Some((Notation::Seconds, count as i64)),
            1e12..4e12 => Some((Notation::Milliseconds, count as i64 / 1000)),
            _ => None,
        };
    }
    let (notation, time) = if let Ok(time) = text.parse::<Timestamp>() {
        (Notation::WithOffset, time)
    } else if let Ok(time) = text.parse::<civil::DateTime>() {
        let time = Offset::UTC.to_timestamp(time).ok()?;
        (
            Notation::WithoutOffset,
            Some(time).filter(|_| text.contains(':'))?,
        )
    } else {
        (
            Notation::AsInHeaders,
            DateTimeParser::new().parse_timestamp(text).ok()?,
        )
    };
    Some((notation, time.as_second()))
}

/// Gives the three parts of a JSON Web Token, so that its steady claims can be compared.
pub(super) fn parts_of_token(text: &str) -> Option<Value> {
    let (header, claims, signature) = text.split('.').collect_tuple()?;
    let object = |part: &str| {
        let json = value::parse(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?, VALUE_DEPTH).ok()?;
        json.as_object().is_some().then_some(json)
    };
    Some(Value::object([
        ("claims", object(claims)?),
        ("header", object(header)?),
        ("signature", signature.into()),
    ]))
}

fn is_uuid(text: &str) -> bool {
    let lengths = text.split('-').map(str::len);
    lengths.eq([8, 4, 4, 4, 12]) && text.chars().all(|it| it == '-' || it.is_ascii_hexdigit())
}

fn is_token(text: &str) -> bool {
    let is_in_token = |it: char| it.is_ascii_alphanumeric() || "_-+/=.:%~".contains(it);
    let is_fraction =
        text.contains('.') && text.trim_end_matches(['m', 's']).parse::<f64>().is_ok();
    text.len() >= TOKEN_BYTES && text.chars().all(is_in_token) && !is_fraction
}
