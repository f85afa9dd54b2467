//! Checks a tag against the rule of its kind, and says what it means.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use jiff::fmt::temporal::SpanParser;
use jiff::tz::Offset;
use jiff::{SignedDuration, SpanRelativeTo, civil};

use super::composite::{Instance, Member, Range, has_only, optional};
use super::kinds::{KINDS, UNKNOWN_KIND};
use super::spelling;
use super::tags::{KEY, is_kind};
use crate::value::integer::Integer;
use crate::value::model::Value;
use crate::value::wtf8::Text;

/// The classes of typed array whose items are written as a list of numbers.
const NUMBER_ARRAYS: &[&str] = &[
    "Int8Array",
    "Uint8ClampedArray",
    "Int16Array",
    "Uint16Array",
    "Int32Array",
    "Uint32Array",
    "Float16Array",
    "Float32Array",
    "Float64Array",
    "BigInt64Array",
    "BigUint64Array",
];
/// The classes whose items are written as bytes.
const BYTE_ARRAYS: &[&str] = &["Uint8Array", "ArrayBuffer", "DataView"];

/// What a tag means. It borrows its parts from the value that it was read from.
pub enum Tagged<'a> {
    /// A JavaScript `BigInt`, or an integer that a double cannot hold.
    BigInt(Integer),
    /// NaN or an infinity.
    Float(f64),
    /// JavaScript's `undefined`.
    Undefined,
    Bytes(Vec<u8>),
    Date(civil::Date),
    /// A date with a time of day.
    DateTime {
        /// The time. If the text has an offset, this is in UTC.
        time: civil::DateTime,
        /// The offset from UTC that the text has, if it has one.
        offset: Option<Offset>,
    },
    Duration(SignedDuration),
    /// A Python `Decimal`, in a spelling that equal numbers share.
    Decimal(String),
    Tuple(&'a [Value]),
    Set(&'a [Value]),
    /// A map whose keys may be any values. Each item is a list of a key and a value.
    Map(&'a [Value]),
    /// An argument that the worker makes by calling an export. These are the arguments of that
    /// call.
    New(&'a [Value]),
    /// The fields of a plain object. The tag escapes an object that has `$holdout` as a key of its
    /// own.
    Object(&'a [(Text, Value)]),
    /// The name of a tool, which is a function whose calls the host answers.
    Tool(&'a str),
    /// A time, a fraction, a UUID, a path or a URL: its kind, and the spelling that equal ones
    /// share.
    Named(&'static str, Text),
    /// A complex number, as its real and its imaginary part.
    Complex(&'a [Value]),
    Range(Range),
    /// A regular expression.
    RegExp {
        /// The pattern, as a string or as tagged bytes.
        source: &'a Value,
        /// The letters of the flags, sorted and without repeats.
        flags: String,
    },
    /// A JavaScript typed array or buffer.
    TypedArray {
        class: &'a Text,
        /// A list of numbers, or tagged bytes.
        items: &'a Value,
    },
    /// A missing item of a JavaScript array.
    Hole,
    Enum(Member<'a>),
    Instance(Instance<'a>),
    /// A readable stream, or a Python file object.
    Stream {
        /// What the stream holds, as a string or as tagged bytes.
        contents: &'a Value,
        /// The integer offset at which the stream stands.
        position: &'a Value,
    },
    /// What a call that returned nothing printed, by the name of the stream.
    Printed(&'a [(Text, Value)]),
    /// The kind and the value of what stands in an instance for a part that is not written: a
    /// `cycle`, a `cut`, or a property that `threw`.
    Placeholder(&'static str, &'a Value),
    /// A part that cannot be written as a value. It equals nothing.
    Unseen,
}

impl<'a> Tagged<'a> {
    /// Reads a tag, but not the tags inside it. Gives `Ok(None)` for plain JSON.
    ///
    /// The error is the rule that the tag breaks. It quotes nothing, because the value may be
    /// hidden.
    pub fn of(value: &'a Value) -> Result<Option<Self>, &'static str> {
        let Some(kind) = value.get(KEY) else {
            return Ok(None);
        };
        let known = KINDS.iter().find(|(name, _)| kind.as_str() == Some(name));
        let &(kind, rule) = known.ok_or(UNKNOWN_KIND)?;
        let inner = value.get("value");
        if value.children().count() != 1 + usize::from(inner.is_some()) {
            return Err("a tagged value has only the keys $holdout and value");
        }
        let tagged = Self::read(kind, inner.unwrap_or(&Value::Null)).ok_or(rule)?;
        Ok(Some(tagged))
    }

    /// Reads the `value` of a tag. Gives `None` if that breaks the rule of the kind.
    fn read(kind: &'static str, inner: &'a Value) -> Option<Self> {
        let named = |spelling: String| Self::Named(kind, spelling.as_str().into());
        Some(match (kind, inner) {
            ("bigint", Value::Integer(integer)) => Self::BigInt(integer.clone()),
            ("bigint", _) => Self::BigInt(Integer::parse(inner.as_str()?)?),
            ("float", _) => Self::Float(read_non_finite(inner.as_str()?)?),
            ("undefined", Value::Null) => Self::Undefined,
            ("bytes", _) => Self::Bytes(BASE64_STANDARD.decode(inner.as_str()?).ok()?),
            ("date", _) => Self::Date(read_date(inner.as_str()?)?),
            ("datetime", _) => {
                let (time, offset) = spelling::datetime(inner.as_str()?)?;
                Self::DateTime { time, offset }
            }
            ("duration", _) => Self::Duration(read_duration(inner.as_str()?)?),
            ("decimal", _) => Self::Decimal(spelling::decimal(inner.as_str()?)?),
            ("tuple", Value::List(items)) => Self::Tuple(items),
            ("set", Value::List(items)) => Self::Set(items),
            ("map", Value::List(pairs)) if pairs.iter().all(is_pair) => Self::Map(pairs),
            ("new", _) => Self::read_new(inner)?,
            ("object", Value::Object(fields)) => Self::Object(fields),
            ("tool", _) => Self::Tool(inner.as_str()?),
            ("time", _) => named(spelling::time(inner.as_str()?)?),
            ("fraction", _) => named(spelling::fraction(inner.as_str()?)?),
            ("uuid", _) => named(spelling::uuid(inner.as_str()?)?),
            ("path" | "url", Value::String(text)) => Self::Named(kind, text.clone()),
            ("complex", Value::List(parts)) if parts.len() == 2 && parts.iter().all(is_number) => {
                Self::Complex(parts)
            }
            ("range", _) => Self::Range(Range::read(inner)?),
            ("regexp", _) if has_only(inner, &["source", "flags"]) => Self::read_regexp(inner)?,
            ("typed_array", _) if has_only(inner, &["type", "items"]) => {
                Self::read_typed_array(inner)?
            }
            ("hole", Value::Null) => Self::Hole,
            ("enum", _) => Self::Enum(Member::read(inner)?),
            ("instance", _) => Self::Instance(Instance::read(inner)?),
            ("stream", _) if has_only(inner, &["contents", "position"]) => {
                Self::read_stream(inner)?
            }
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

    fn read_new(inner: &'a Value) -> Option<Self> {
        let fields = inner.as_object()?;
        inner.get("export")?.as_str()?;
        if fields.len() != 1 + usize::from(inner.get("args").is_some()) {
            return None;
        }
        Some(Self::New(optional(inner, "args", Value::as_list)?))
    }

    fn read_regexp(inner: &'a Value) -> Option<Self> {
        let source = inner.get("source")?;
        let flags = spelling::flags(optional(inner, "flags", Value::as_str)?)?;
        is_text_or_bytes(source).then_some(Self::RegExp { source, flags })
    }

    fn read_typed_array(inner: &'a Value) -> Option<Self> {
        let class = inner.get("type")?.as_text()?;
        let items = inner.get("items")?;
        let is_valid = match class.as_str()? {
            name if BYTE_ARRAYS.contains(&name) => is_kind(items, "bytes"),
            name if NUMBER_ARRAYS.contains(&name) => items.as_list()?.iter().all(is_number),
            _ => false,
        };
        is_valid.then_some(Self::TypedArray { class, items })
    }

    fn read_stream(inner: &'a Value) -> Option<Self> {
        let contents = inner.get("contents")?;
        let position = inner.get("position")?;
        let is_valid = is_text_or_bytes(contents) && matches!(position, Value::Integer(_));
        is_valid.then_some(Self::Stream { contents, position })
    }

    /// Lists the values inside the tag, which may be tags themselves.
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

/// Checks every tag in a value, and calls `rule` with each value and its meaning, outermost first.
/// Stops at the first error.
pub fn walk(
    value: &Value,
    rule: &impl Fn(&Value, Option<&Tagged<'_>>) -> Result<(), &'static str>,
) -> Result<(), &'static str> {
    let tagged = Tagged::of(value)?;
    rule(value, tagged.as_ref())?;
    let walk_part = |part| walk(part, rule);
    match tagged {
        None => value.children().try_for_each(walk_part),
        Some(tagged) => tagged.parts().into_iter().try_for_each(walk_part),
    }
}

/// Gives the bytes of a string or of a `bytes` tag. This is the reverse of
/// [`text_or_bytes`](super::text_or_bytes).
pub fn as_bytes(value: &Value) -> Option<Vec<u8>> {
    if let Some(text) = value.as_str() {
        return Some(text.as_bytes().to_vec());
    }
    match Tagged::of(value) {
        Ok(Some(Tagged::Bytes(bytes))) => Some(bytes),
        _ => None,
    }
}

fn read_non_finite(text: &str) -> Option<f64> {
    match text {
        "nan" => Some(f64::NAN),
        "inf" => Some(f64::INFINITY),
        "-inf" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

fn read_date(text: &str) -> Option<civil::Date> {
    if text.len() != "2024-02-29".len() {
        return None;
    }
    text.parse().ok()
}

fn read_duration(text: &str) -> Option<SignedDuration> {
    let span = SpanParser::new().parse_span(text).ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()
}

fn is_pair(value: &Value) -> bool {
    matches!(value.as_list(), Some([_, _]))
}

fn is_number(value: &Value) -> bool {
    value.as_f64().is_some() || is_kind(value, "float") || is_kind(value, "bigint")
}

fn is_text_or_bytes(value: &Value) -> bool {
    value.as_text().is_some() || is_kind(value, "bytes")
}
