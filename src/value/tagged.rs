//! Values that JSON lacks, written `{"$holdout": KIND, "value": …}`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::{SpanRelativeTo, civil, tz::Offset};

use super::{Integer, Text, Value};

pub(crate) const KEY: &str = "$holdout";

/// What a tagged object means.
pub(crate) enum Tagged<'a> {
    BigInt(Integer),
    /// NaN or an infinity.
    Float(f64),
    Undefined,
    Bytes(Vec<u8>),
    Date(civil::Date),
    /// In UTC, where the text has an offset.
    DateTime {
        time: civil::DateTime,
        has_offset: bool,
    },
    Duration(jiff::SignedDuration),
    /// In a form that equal numbers share.
    Decimal(String),
    Tuple(&'a [Value]),
    Set(&'a [Value]),
    /// Each item is a list of a key and a value.
    Map(&'a [Value]),
    /// The arguments of an export that makes an instance.
    New(&'a [Value]),
    Object(&'a [(Text, Value)]),
    /// A function whose calls the host serves, by its name.
    Tool(&'a str),
}

/// Each kind, with the rule for its `value`.
const KINDS: [(&str, &str); 15] = [
    ("bigint", "a bigint needs a value of decimal digits"),
    ("float", "a float needs the value \"nan\", \"inf\" or \"-inf\""),
    ("undefined", "undefined takes no value"),
    ("bytes", "bytes need a value in padded base64"),
    ("date", "a date needs a value such as \"2024-02-29\""),
    ("datetime", "a datetime needs a value such as \"2024-02-29T12:00:00Z\""),
    ("duration", "a duration needs a value such as \"P1DT2H3.5S\", with no years or months"),
    ("decimal", "a decimal needs a string such as \"1.10\""),
    ("tuple", "a tuple needs a list as its value"),
    ("set", "a set needs a list as its value"),
    ("map", "a map needs a list of [key, value] pairs"),
    ("new", "new needs a value of the form {export, args}"),
    ("object", "object needs an object as its value"),
    ("tool", "a tool needs its name as its value"),
    // A plan's secrets are plain strings by the time that their places are read, so only a broken one is left.
    ("secret", "a secret needs a string of 4 to 4,096 bytes as its value"),
];

impl<'a> Tagged<'a> {
    /// `Ok(None)` for plain JSON. The error is the rule that was broken, and quotes nothing.
    pub(crate) fn of(value: &'a Value) -> Result<Option<Self>, &'static str> {
        let Some(kind) = value.get(KEY) else { return Ok(None) };
        let (kind, rule) = KINDS.into_iter().find(|(name, _)| kind.as_str() == Some(name)).ok_or(
            "$holdout must be bigint, float, undefined, bytes, date, datetime, duration, decimal, tuple, set, map, \
             new, object, tool or secret",
        )?;
        let inner = value.get("value");
        if value.children().count() != 1 + usize::from(inner.is_some()) {
            return Err("a tagged value has only the keys $holdout and value");
        }
        Self::read(kind, inner.unwrap_or(&Value::Null)).map(Some).ok_or(rule)
    }

    fn read(kind: &str, inner: &'a Value) -> Option<Self> {
        Some(match (kind, inner) {
            ("bigint", Value::Integer(integer)) => Self::BigInt(integer.clone()),
            ("bigint", _) => Self::BigInt(Integer::parse(inner.as_str()?)?),
            ("float", _) => Self::Float(match inner.as_str()? {
                "nan" => f64::NAN,
                "inf" => f64::INFINITY,
                "-inf" => f64::NEG_INFINITY,
                _ => return None,
            }),
            ("undefined", Value::Null) => Self::Undefined,
            ("bytes", _) => Self::Bytes(BASE64_STANDARD.decode(inner.as_str()?).ok()?),
            ("date", _) => Self::Date(inner.as_str().filter(|text| text.len() == 10)?.parse().ok()?),
            ("datetime", _) => read_datetime(inner.as_str()?)?,
            ("duration", _) => {
                let span: jiff::Span = jiff::fmt::temporal::SpanParser::new().parse_span(inner.as_str()?).ok()?;
                Self::Duration(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?)
            }
            ("decimal", _) => Self::Decimal(canonical_decimal(inner.as_str()?)?),
            ("tuple", Value::List(items)) => Self::Tuple(items),
            ("set", Value::List(items)) => Self::Set(items),
            ("map", Value::List(pairs)) if pairs.iter().all(|pair| matches!(pair.as_list(), Some([_, _]))) => {
                Self::Map(pairs)
            }
            ("new", Value::Object(fields)) => {
                inner.get("export")?.as_str()?;
                let args = inner.get("args");
                if fields.len() != 1 + usize::from(args.is_some()) {
                    return None;
                }
                Self::New(args.map_or(Some(&[][..]), Value::as_list)?)
            }
            ("object", Value::Object(fields)) => Self::Object(fields),
            ("tool", _) => Self::Tool(inner.as_str()?),
            _ => return None,
        })
    }
}

/// Checks every tag in a value, and shows `rule` each value with its meaning.
pub(crate) fn walk(
    value: &Value,
    rule: &impl Fn(&Value, Option<&Tagged<'_>>) -> Result<(), &'static str>,
) -> Result<(), &'static str> {
    let tagged = Tagged::of(value)?;
    rule(value, tagged.as_ref())?;
    match tagged {
        None => value.children().try_for_each(|child| walk(child, rule)),
        Some(Tagged::Tuple(items) | Tagged::Set(items) | Tagged::Map(items) | Tagged::New(items)) => {
            items.iter().try_for_each(|item| walk(item, rule))
        }
        Some(Tagged::Object(fields)) => fields.iter().try_for_each(|(_, child)| walk(child, rule)),
        Some(_) => Ok(()),
    }
}

/// Puts what `replace` makes of their values in the place of the tags of one kind.
pub(crate) fn replace(value: &mut Value, kind: &str, replace: &mut impl FnMut(&Value) -> Option<Value>) {
    let given = value.get(KEY).and_then(Value::as_str);
    let inner = value.get("value").filter(|_| given == Some(kind) && value.children().count() == 2);
    if let Some(new) = inner.and_then(&mut *replace) {
        *value = new;
        return;
    }
    // The fields of an escaped object are values, but it is no tag itself.
    let escaped = value
        .as_object()
        .filter(|_| given == Some("object"))
        .and_then(|fields| fields.iter().position(|(key, _)| key.as_bytes() == b"value"));
    let Some(holder) = (if let Some(position) = escaped { value.child_mut(position) } else { Some(value) }) else {
        return;
    };
    let mut position = 0;
    while let Some(child) = holder.child_mut(position) {
        self::replace(child, kind, replace);
        position += 1;
    }
}

pub(crate) fn tag(kind: &str, value: Value) -> Value {
    Value::object([(KEY, kind.into()), ("value", value)])
}

/// A string where the bytes are UTF-8, and tagged bytes otherwise.
pub(crate) fn text_or_bytes(bytes: &[u8]) -> Value {
    std::str::from_utf8(bytes).map_or_else(|_| self::bytes(bytes), Value::from)
}

/// The reverse of [`text_or_bytes`].
pub(crate) fn as_bytes(value: &Value) -> Option<Vec<u8>> {
    match (value.as_str(), Tagged::of(value).ok()?) {
        (Some(text), _) => Some(text.as_bytes().to_vec()),
        (_, Some(Tagged::Bytes(bytes))) => Some(bytes),
        _ => None,
    }
}

pub(crate) fn bytes(bytes: &[u8]) -> Value {
    tag("bytes", BASE64_STANDARD.encode(bytes).into())
}

fn read_datetime(text: &str) -> Option<Tagged<'static>> {
    // Of all that ISO 8601 allows, the workers read only this.
    let shape = text.replace(|character: char| character.is_ascii_digit(), "0");
    let zone = shape.strip_prefix("0000-00-00T00:00:00")?.trim_start_matches(['.', '0']);
    if !matches!(zone, "" | "Z" | "+00:00" | "-00:00") {
        return None;
    }
    let pieces = jiff::fmt::temporal::Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset();
    let shift = offset.unwrap_or(Offset::UTC).duration_until(Offset::UTC);
    let time = pieces.date().to_datetime(pieces.time()?).checked_add(shift).ok()?;
    Some(Tagged::DateTime { time, has_offset: offset.is_some() })
}

fn canonical_decimal(text: &str) -> Option<String> {
    if matches!(text, "NaN" | "Infinity" | "-Infinity") {
        return Some(text.to_owned());
    }
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!("{whole}{fraction}");
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    let exponent = i128::from(exponent.parse::<i64>().ok()?) + whole.len() as i128 - significant.len() as i128;
    Some(match significant.trim_start_matches('0') {
        "" => "0".to_owned(),
        significant => format!("{sign}{significant}e{exponent}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::testing::json;

    #[test]
    fn each_kind_has_a_form_that_is_read_and_one_that_is_refused() {
        for (kind, good, bad) in [
            ("bigint", r#""-12""#, r#""1.5""#),
            ("float", r#""nan""#, "1.5"),
            ("undefined", "null", "1"),
            ("bytes", r#""AA==""#, r#""A""#),
            ("date", r#""2024-02-29""#, r#""2023-02-29""#),
            ("datetime", r#""2024-02-29T01:02:03.5+01:00""#, r#""2024-02-29""#),
            ("duration", r#""P1DT2.5S""#, r#""P1M""#),
            ("decimal", r#""1.10""#, "1.10"),
            ("tuple", "[1]", "1"),
            ("set", "[]", "{}"),
            ("map", "[[1,2]]", "[[1]]"),
            ("new", r#"{"export":"A","args":[]}"#, r#"{"export":"A","arg":[]}"#),
            ("object", r#"{"$holdout":1}"#, "[]"),
            ("tool", r#""fetch""#, "1"),
        ] {
            assert!(walk(&tag(kind, json(good)), &|_, _| Ok(())).is_ok(), "{kind}");
            assert!(walk(&Value::List([tag(kind, json(bad))].into()), &|_, _| Ok(())).is_err(), "{kind}");
        }
        assert!(Tagged::of(&json(r#"{"$holdout":"other"}"#)).is_err());
        assert!(Tagged::of(&json(r#"{"$holdout":"undefined","more":1}"#)).is_err());
    }
}
