//! Tagged values that are written as text. Each function gives the one spelling that equal values share, or `None`
//! for a text that is not such a value.

use jiff::civil;
use jiff::tz::Offset;

/// A point in time, in UTC where the text has an offset.
pub(super) fn datetime(text: &str) -> Option<(civil::DateTime, Option<Offset>)> {
    // Of all that ISO 8601 allows, the workers read only this.
    let shape = text.replace(|character: char| character.is_ascii_digit(), "0");
    let zone = shape
        .strip_prefix("0000-00-00T00:00:00")?
        .trim_start_matches(['.', '0']);
    if !matches!(zone, "" | "Z" | "+00:00" | "-00:00") {
        return None;
    }
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset();
    let shift = offset.unwrap_or(Offset::UTC).duration_until(Offset::UTC);
    let time = pieces
        .date()
        .to_datetime(pieces.time()?)
        .checked_add(shift)
        .ok()?;
    Some((time, offset))
}

/// A time of day, with its offset if it has one.
pub(super) fn time(text: &str) -> Option<String> {
    let (time, offset) = datetime(&format!("2000-01-02T{text}"))?;
    let is_whole_microseconds = time.subsec_nanosecond() % 1000 == 0;
    is_whole_microseconds.then(|| format!("{time} {:?}", offset.map(Offset::seconds)))
}

pub(super) fn decimal(text: &str) -> Option<String> {
    if matches!(text, "NaN" | "Infinity" | "-Infinity") {
        return Some(text.to_owned());
    }
    let (sign, text) = text
        .strip_prefix('-')
        .map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    let exponent =
        i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128 - significant.len() as i128;
    Some(match significant.trim_start_matches('0') {
        "" => "0".to_owned(),
        significant => format!("{sign}{significant}e{exponent}"),
    })
}

/// Python writes a fraction in its lowest terms, so one that is too long to reduce here is taken as it is.
pub(super) fn fraction(text: &str) -> Option<String> {
    let (numerator, denominator) = text.split_once('/')?;
    let numerator = super::Integer::parse(numerator)?.digits();
    let denominator = super::Integer::parse(denominator)?.digits();
    if denominator == "0" || denominator.starts_with('-') {
        return None;
    }
    let (Ok(top), Ok(bottom)) = (numerator.parse::<i64>(), denominator.parse::<i64>()) else {
        return Some(format!("{numerator}/{denominator}"));
    };
    let (top, bottom) = (i128::from(top), i128::from(bottom));
    let (mut divisor, mut rest) = (bottom, top.abs());
    while rest != 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    Some(format!("{}/{}", top / divisor, bottom / divisor))
}

pub(super) fn uuid(text: &str) -> Option<String> {
    let shape = text.replace(|character: char| character.is_ascii_hexdigit(), "0");
    (shape == "00000000-0000-0000-0000-000000000000").then(|| text.to_ascii_lowercase())
}

/// The flags of a regular expression, in Node's letters or Python's.
pub(super) fn flags(text: &str) -> Option<String> {
    let letters: std::collections::BTreeSet<char> = text.chars().collect();
    letters
        .iter()
        .all(|&letter| "Ladgimsuvxy".contains(letter))
        .then(|| letters.into_iter().collect())
}
