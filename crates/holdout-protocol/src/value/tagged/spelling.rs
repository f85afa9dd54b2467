//! Reads the tagged values that are written as text. Each function gives the one form that equal
//! values share, or `None` for a text that is not such a value.

use std::collections::BTreeSet;

use jiff::civil;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use crate::value::integer::{Integer, split_sign};

/// Reads a point in time and its offset. If the text has an offset, the time is given in UTC.
pub(super) fn datetime(text: &str) -> Option<(civil::DateTime, Option<Offset>)> {
    // ISO 8601 allows many shapes, and the workers read only this one.
    let shape = text.replace(|character: char| character.is_ascii_digit(), "0");
    let zone = shape
        .strip_prefix("0000-00-00T00:00:00")?
        .trim_start_matches(['.', '0']);
    if !matches!(zone, "" | "Z" | "+00:00" | "-00:00") {
        return None;
    }
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset();
    let shift = offset.unwrap_or(Offset::UTC).duration_until(Offset::UTC);
    let time = pieces
        .date()
        .to_datetime(pieces.time()?)
        .checked_add(shift)
        .ok()?;
    Some((time, offset))
}

/// Reads a time of day, with its offset if it has one.
pub(super) fn time(text: &str) -> Option<String> {
    // The date is arbitrary. It lets `datetime` read the time.
    let (time, offset) = datetime(&format!("2000-01-02T{text}"))?;
    let is_whole_microseconds = time.subsec_nanosecond() % 1000 == 0;
    is_whole_microseconds.then(|| format!("{time} {:?}", offset.map(Offset::seconds)))
}

/// Reads a decimal as its significant digits and an exponent, so `1.10` and `1.1` both give
/// `11e-1`.
pub(super) fn decimal(text: &str) -> Option<String> {
    if matches!(text, "NaN" | "Infinity" | "-Infinity") {
        return Some(text.to_owned());
    }
    let (sign, text) = split_sign(text);
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    let written_exponent = i128::from(exponent.parse::<i64>().ok()?);
    let exponent = written_exponent + whole.len() as i128 - significant.len() as i128;
    Some(match significant.trim_start_matches('0') {
        "" => "0".to_owned(),
        significant => format!("{sign}{significant}e{exponent}"),
    })
}

/// Reads a fraction, and reduces it to its lowest terms. One that is too long to reduce here is
/// taken as it is, because Python writes it in its lowest terms already.
pub(super) fn fraction(text: &str) -> Option<String> {
    let (numerator, denominator) = text.split_once('/')?;
    let numerator = Integer::parse(numerator)?.digits();
    let denominator = Integer::parse(denominator)?.digits();
    if denominator == "0" || denominator.starts_with('-') {
        return None;
    }
    let (Ok(top), Ok(bottom)) = (numerator.parse::<i64>(), denominator.parse::<i64>()) else {
        return Some(format!("{numerator}/{denominator}"));
    };
    let top = i128::from(top);
    let bottom = i128::from(bottom);
    let divisor = greatest_common_divisor(bottom, top.abs());
    Some(format!("{}/{}", top / divisor, bottom / divisor))
}

/// Reads a UUID in the usual five groups, and gives it in lower case.
pub(super) fn uuid(text: &str) -> Option<String> {
    let shape = text.replace(|character: char| character.is_ascii_hexdigit(), "0");
    (shape == "00000000-0000-0000-0000-000000000000").then(|| text.to_ascii_lowercase())
}

/// Reads the flags of a regular expression, in Node's letters or Python's, and sorts them.
pub(super) fn flags(text: &str) -> Option<String> {
    let letters: BTreeSet<char> = text.chars().collect();
    let are_known = letters.iter().all(|&letter| "Ladgimsuvxy".contains(letter));
    are_known.then(|| letters.into_iter().collect())
}

fn greatest_common_divisor(mut divisor: i128, mut rest: i128) -> i128 {
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    divisor
}
