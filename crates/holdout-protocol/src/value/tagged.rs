//! Values that JSON lacks, written `{"$holdout": KIND, "value": …}`.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::tz::Offset;
use jiff::{SpanRelativeTo, civil};

use super::instance::{Instance, Member, Range, has_only};
use super::{Integer, Text, Value, spelling};

pub const KEY: &str = "$holdout";

/// What a tagged object means.
pub enum Tagged<'a> {
    BigInt(Integer),
    /// NaN or an infinity.
    Float(f64),
    Undefined,
    Bytes(Vec<u8>),
    Date(civil::Date),
    /// In UTC, where the text has an offset.
    DateTime {
        time: civil::DateTime,
        offset: Option<Offset>,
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
    /// A time, a fraction, a UUID, a path or a URL: its kind, and the spelling that equal ones share.
    Named(&'static str, Text),
    /// The real and the imaginary part.
    Complex(&'a [Value]),
    Range(Range),
    RegExp {
        /// A string, or tagged bytes.
        source: &'a Value,
        flags: String,
    },
    TypedArray {
        class: &'a Text,
        /// A list of numbers, or tagged bytes.
        items: &'a Value,
    },
    /// A missing item of a JavaScript array.
    Hole,
    Enum(Member<'a>),
    Instance(Instance<'a>),
    Stream {
        contents: &'a Value,
        position: &'a Value,
    },
    /// What a call that returned nothing printed, by the name of the stream.
    Printed(&'a [(Text, Value)]),
    /// What stands in an instance for a part that is not written: a `cycle`, a `cut`, or a property that `threw`.
    Placeholder(&'static str, &'a Value),
    /// A part that has no form. It equals nothing.
    Unseen,
}

const TYPED_ARRAYS: &str = "Int8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float16Array \
    Float32Array Float64Array BigInt64Array BigUint64Array";
/// The items of these are written as bytes.
const BYTE_ARRAYS: &str = "Uint8Array ArrayBuffer DataView";

/// Each kind, with the rule for its `value`.
const KINDS: &[(&str, &str)] = &[
    ("bigint", "a bigint needs a value of decimal digits"),
    (
        "float",
        "a float needs the value \"nan\", \"inf\" or \"-inf\"",
    ),
    ("undefined", "undefined takes no value"),
    ("bytes", "bytes need a value in padded base64"),
    ("date", "a date needs a value such as \"2024-02-29\""),
    (
        "datetime",
        "a datetime needs a value such as \"2024-02-29T12:00:00Z\"",
    ),
    (
        "duration",
        "a duration needs a value such as \"P1DT2H3.5S\", with no years or months",
    ),
    ("decimal", "a decimal needs a string such as \"1.10\""),
    ("tuple", "a tuple needs a list as its value"),
    ("set", "a set needs a list as its value"),
    ("map", "a map needs a list of [key, value] pairs"),
    ("new", "new needs a value of the form {export, args}"),
    ("object", "object needs an object as its value"),
    ("tool", "a tool needs its name as its value"),
    (
        "time",
        "a time needs a value such as \"12:00:00.5\", to the microsecond",
    ),
    ("fraction", "a fraction needs a value such as \"-1/3\""),
    (
        "uuid",
        "a uuid needs a value of 32 hexadecimal digits, in the usual five groups",
    ),
    ("path", "a path needs a string as its value"),
    ("url", "a url needs a string as its value"),
    (
        "complex",
        "a complex number needs a list of its real and its imaginary part",
    ),
    (
        "range",
        "a range needs a list of its start, stop and step, which is not 0",
    ),
    (
        "regexp",
        "a regexp needs a value of the form {source, flags}",
    ),
    (
        "typed_array",
        "a typed array needs a value of the form {type, items}",
    ),
    ("hole", "a hole takes no value"),
    (
        "enum",
        "an enum needs a value of the form {class, name, value}",
    ),
    (
        "instance",
        "an instance needs a value with its class, and any of contents, fields, properties, views and opaque",
    ),
    (
        "stream",
        "a stream needs a value of the form {contents, position}",
    ),
    (
        "printed",
        "printed needs a value with stdout, stderr or both",
    ),
    ("cycle", "a cycle needs a number of levels as its value"),
    ("cut", "a cut needs a class's name as its value"),
    ("threw", "threw needs a class's name as its value"),
    ("unseen", "unseen needs a reason as its value"),
    // A plan's secrets are plain strings by the time that their places are read, so only a broken one is left.
    (
        "secret",
        "a secret needs a string of 4 to 4,096 bytes as its value",
    ),
];

impl<'a> Tagged<'a> {
    /// `Ok(None)` for plain JSON. The error is the rule that was broken, and quotes nothing.
    pub fn of(value: &'a Value) -> Result<Option<Self>, &'static str> {
        let Some(kind) = value.get(KEY) else {
            return Ok(None);
        };
        let (kind, rule) = *KINDS.iter().find(|(name, _)| kind.as_str() == Some(name)).ok_or(
            "$holdout must be bigint, bytes, datetime, tuple, set, map, or another kind that docs/values.md lists",
        )?;
        let inner = value.get("value");
        if value.children().count() != 1 + usize::from(inner.is_some()) {
            return Err("a tagged value has only the keys $holdout and value");
        }
        Self::read(kind, inner.unwrap_or(&Value::Null))
            .map(Some)
            .ok_or(rule)
    }

    fn read(kind: &'static str, inner: &'a Value) -> Option<Self> {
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
            ("date", _) => Self::Date(
                inner
                    .as_str()
                    .filter(|text| text.len() == 10)?
                    .parse()
                    .ok()?,
            ),
            ("datetime", _) => {
                let (time, offset) = spelling::datetime(inner.as_str()?)?;
                Self::DateTime { time, offset }
            }
            ("duration", _) => {
                let span: jiff::Span = jiff::fmt::temporal::SpanParser::new()
                    .parse_span(inner.as_str()?)
                    .ok()?;
                Self::Duration(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?)
            }
            ("decimal", _) => Self::Decimal(spelling::decimal(inner.as_str()?)?),
            ("tuple", Value::List(items)) => Self::Tuple(items),
            ("set", Value::List(items)) => Self::Set(items),
            ("map", Value::List(pairs))
                if pairs
                    .iter()
                    .all(|pair| matches!(pair.as_list(), Some([_, _]))) =>
            {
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
            ("time", _) => Self::Named(kind, spelling::time(inner.as_str()?)?.as_str().into()),
            ("fraction", _) => {
                Self::Named(kind, spelling::fraction(inner.as_str()?)?.as_str().into())
            }
            ("uuid", _) => Self::Named(kind, spelling::uuid(inner.as_str()?)?.as_str().into()),
            ("path" | "url", Value::String(text)) => Self::Named(kind, text.clone()),
            ("complex", Value::List(parts)) if parts.len() == 2 && parts.iter().all(is_number) => {
                Self::Complex(parts)
            }
            ("range", _) => Self::Range(Range::read(inner)?),
            ("regexp", _) if has_only(inner, &["source", "flags"]) => Self::RegExp {
                source: inner
                    .get("source")
                    .filter(|source| is_text_or_bytes(source))?,
                flags: spelling::flags(inner.get("flags").map_or(Some(""), Value::as_str)?)?,
            },
            ("typed_array", _) if has_only(inner, &["type", "items"]) => {
                Self::read_typed_array(inner)?
            }
            ("hole", Value::Null) => Self::Hole,
            ("enum", _) => Self::Enum(Member::read(inner)?),
            ("instance", _) => Self::Instance(Instance::read(inner)?),
            ("stream", _) if has_only(inner, &["contents", "position"]) => Self::Stream {
                contents: inner
                    .get("contents")
                    .filter(|contents| is_text_or_bytes(contents))?,
                position: inner
                    .get("position")
                    .filter(|position| matches!(position, Value::Integer(_)))?,
            },
            ("printed", Value::Object(fields)) if has_only(inner, &["stdout", "stderr"]) => {
                Self::Printed(fields)
            }
            ("cycle", Value::Integer(_)) | ("cut" | "threw", Value::String(_)) => {
                Self::Placeholder(kind, inner)
            }
            ("unseen", Value::String(_)) => Self::Unseen,
            _ => return None,
        })
    }

    fn read_typed_array(inner: &'a Value) -> Option<Self> {
        let class = inner.get("type")?.as_text()?;
        let items = inner.get("items")?;
        let is_among = |names: &str| {
            names
                .split(' ')
                .any(|name| name.as_bytes() == class.as_bytes())
        };
        let has_bytes = is_among(BYTE_ARRAYS) && is_kind(items, "bytes");
        let has_numbers = is_among(TYPED_ARRAYS)
            && items
                .as_list()
                .is_some_and(|items| items.iter().all(is_number));
        (has_bytes || has_numbers).then_some(Self::TypedArray { class, items })
    }

    /// The values inside it, which may be tagged in their turn.
    fn parts(&self) -> Vec<&'a Value> {
        match self {
            Self::Tuple(items)
            | Self::Set(items)
            | Self::Map(items)
            | Self::New(items)
            | Self::Complex(items) => items.iter().collect(),
            Self::Object(fields) | Self::Printed(fields) => {
                fields.iter().map(|(_, field)| field).collect()
            }
            Self::Instance(instance) => instance.parts().collect(),
            Self::Enum(Member { value: part, .. })
            | Self::RegExp { source: part, .. }
            | Self::TypedArray { items: part, .. }
            | Self::Stream { contents: part, .. } => vec![part],
            _ => Vec::new(),
        }
    }
}

fn is_kind(value: &Value, kind: &str) -> bool {
    value.get(KEY).and_then(Value::as_str) == Some(kind)
}

fn is_number(value: &Value) -> bool {
    value.as_f64().is_some() || is_kind(value, "float") || is_kind(value, "bigint")
}

fn is_text_or_bytes(value: &Value) -> bool {
    value.as_text().is_some() || is_kind(value, "bytes")
}

/// Checks every tag in a value, and shows `rule` each value with its meaning.
pub fn walk(
    value: &Value,
    rule: &impl Fn(&Value, Option<&Tagged<'_>>) -> Result<(), &'static str>,
) -> Result<(), &'static str> {
    let tagged = Tagged::of(value)?;
    rule(value, tagged.as_ref())?;
    match tagged {
        None => value.children().try_for_each(|child| walk(child, rule)),
        Some(tagged) => tagged
            .parts()
            .into_iter()
            .try_for_each(|part| walk(part, rule)),
    }
}

/// Puts what `replace` makes of their values in the place of the tags of one kind.
pub fn replace(value: &mut Value, kind: &str, replace: &mut impl FnMut(&Value) -> Option<Value>) {
    let given = value.get(KEY).and_then(Value::as_str);
    let inner = value
        .get("value")
        .filter(|_| given == Some(kind) && value.children().count() == 2);
    if let Some(new) = inner.and_then(&mut *replace) {
        *value = new;
        return;
    }
    // The fields of an escaped object are values, but it is no tag itself.
    let escaped = value
        .as_object()
        .filter(|_| given == Some("object"))
        .and_then(|fields| {
            fields
                .iter()
                .position(|(key, _)| key.as_bytes() == b"value")
        });
    let Some(holder) = (if let Some(position) = escaped {
        value.child_mut(position)
    } else {
        Some(value)
    }) else {
        return;
    };
    let mut position = 0;
    while let Some(child) = holder.child_mut(position) {
        self::replace(child, kind, replace);
        position += 1;
    }
}

pub fn tag(kind: &str, value: Value) -> Value {
    Value::object([(KEY, kind.into()), ("value", value)])
}

/// A string where the bytes are UTF-8, and tagged bytes otherwise.
pub fn text_or_bytes(bytes: &[u8]) -> Value {
    std::str::from_utf8(bytes).map_or_else(|_| self::bytes(bytes), Value::from)
}

/// The reverse of [`text_or_bytes`].
pub fn as_bytes(value: &Value) -> Option<Vec<u8>> {
    match (value.as_str(), Tagged::of(value).ok()?) {
        (Some(text), _) => Some(text.as_bytes().to_vec()),
        (_, Some(Tagged::Bytes(bytes))) => Some(bytes),
        _ => None,
    }
}

pub fn bytes(bytes: &[u8]) -> Value {
    tag("bytes", BASE64_STANDARD.encode(bytes).into())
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
            ("unseen", r#""a function""#, "1"),
            ("bytes", r#""AA==""#, r#""A""#),
            ("date", r#""2024-02-29""#, r#""2023-02-29""#),
            (
                "datetime",
                r#""2024-02-29T01:02:03.5+01:00""#,
                r#""2024-02-29""#,
            ),
            ("duration", r#""P1DT2.5S""#, r#""P1M""#),
            ("decimal", r#""1.10""#, "1.10"),
            ("tuple", "[1]", "1"),
            ("set", "[]", "{}"),
            ("map", "[[1,2]]", "[[1]]"),
            (
                "new",
                r#"{"export":"A","args":[]}"#,
                r#"{"export":"A","arg":[]}"#,
            ),
            ("object", r#"{"$holdout":1}"#, "[]"),
            ("tool", r#""fetch""#, "1"),
        ] {
            assert!(
                walk(&tag(kind, json(good)), &|_, _| Ok(())).is_ok(),
                "{kind}"
            );
            assert!(
                walk(&Value::List([tag(kind, json(bad))].into()), &|_, _| Ok(())).is_err(),
                "{kind}"
            );
        }
        assert!(Tagged::of(&json(r#"{"$holdout":"other"}"#)).is_err());
        assert!(Tagged::of(&json(r#"{"$holdout":"undefined","more":1}"#)).is_err());
    }

    #[test]
    fn a_bad_tag_inside_an_escaped_object_is_found() {
        let escaped = |inner| {
            json(&format!(
                r#"{{"$holdout":"object","value":{{"$holdout":{inner}}}}}"#
            ))
        };
        assert!(walk(&escaped("1"), &|_, _| Ok(())).is_ok());
        assert!(walk(&escaped(r#"{"$holdout":"nothing"}"#), &|_, _| Ok(())).is_err());
    }

    #[test]
    fn only_a_tag_of_the_kind_is_replaced() {
        let replaced = |text| {
            let mut value = json(text);
            replace(&mut value, "secret", &mut |inner| Some(inner.clone()));
            value.to_json()
        };
        assert_eq!(replaced(r#"[{"$holdout":"secret","value":1}]"#), "[1]");
        let escaped = r#"{"$holdout":"object","value":{"a":{"$holdout":"secret","value":1}}}"#;
        assert_eq!(
            replaced(escaped),
            r#"{"$holdout":"object","value":{"a":1}}"#
        );
        for kept in [
            r#"{"$holdout":"tuple","value":[1]}"#,
            r#"{"$holdout":"secret","value":1,"more":2}"#,
            r#"{"$holdout":"object","value":{"$holdout":"secret","value":1}}"#,
        ] {
            assert_eq!(replaced(kept), kept);
        }
    }
}
