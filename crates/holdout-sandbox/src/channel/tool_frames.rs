//! Parses the frames that a container sends about its tools. `tool_calls.rs` says what they mean.

use std::str::FromStr;

use holdout_protocol::answer::{Malformed, NoAnswer};
use holdout_protocol::question::{Arguments, VALUE_DEPTH};
use holdout_protocol::value::{self, Integer, Value, tagged};

/// The first word of a frame, with its space, is no longer than this. The search for it stops
/// there, because a line may be megabytes long.
const MAX_WORD_BYTES: usize = 8;
/// A call nests deeper than its arguments, because a map takes three levels of JSON for one of its
/// own.
const CALL_DEPTH: usize = 4 * VALUE_DEPTH;

/// A frame that a container sends while its case runs, with what follows its first word.
pub(super) enum ToolFrame<'a> {
    Call(&'a [u8]),
    Took(&'a [u8]),
    Report {
        slept_ms: &'a [u8],
        is_at_rest: bool,
    },
}

impl<'a> ToolFrame<'a> {
    /// Recognises a tool frame by its first word, and gives `None` for any other line.
    pub(super) fn parse(line: &'a [u8]) -> Option<Self> {
        let space = line
            .iter()
            .take(MAX_WORD_BYTES)
            .position(|&byte| byte == b' ')?;
        let rest = &line[space + 1..];
        match &line[..space] {
            b"call" => Some(Self::Call(rest)),
            b"took" => Some(Self::Took(rest)),
            b"rested" => Some(Self::Report {
                slept_ms: rest,
                is_at_rest: true,
            }),
            b"busy" => Some(Self::Report {
                slept_ms: rest,
                is_at_rest: false,
            }),
            _ => None,
        }
    }
}

/// The body of a `call` frame.
pub(super) struct CallBody {
    pub(super) id: u64,
    pub(super) handle: String,
    /// The arguments, or `None` if they cannot be written as values, as a callback cannot.
    pub(super) arguments: Option<Arguments>,
}

impl CallBody {
    pub(super) fn parse(json: &[u8]) -> Result<Self, NoAnswer> {
        let body =
            value::parse(json, CALL_DEPTH).map_err(|_| NoAnswer::Invalid(Malformed::Syntax))?;
        Self::of_value(body).ok_or(NoAnswer::Invalid(Malformed::Envelope))
    }

    /// Takes `{id, handle}`, with `args` or with both `args` and `kwargs`, and with no other key.
    fn of_value(mut body: Value) -> Option<Self> {
        let Value::Integer(Integer::Small(id)) = body.take("id")? else {
            return None;
        };
        let handle = body.take("handle")?;
        let args = body.take("args");
        let kwargs = body.take("kwargs");
        // Taking a value leaves its key in the object, so any further key shows in the count.
        let known_keys = 2 + usize::from(args.is_some()) + usize::from(kwargs.is_some());
        if body.children().count() != known_keys {
            return None;
        }

        let arguments = match (args, kwargs) {
            (None, None) => None,
            (Some(args @ Value::List(_)), kwargs @ (None | Some(Value::Object(_)))) => {
                let kwargs = kwargs.filter(|kwargs| kwargs.children().count() > 0);
                Some(Arguments { args, kwargs })
            }
            _ => return None,
        };
        Some(Self {
            id: u64::try_from(id).ok()?,
            handle: handle.as_str()?.to_owned(),
            arguments: arguments.filter(has_only_valid_tags),
        })
    }
}

/// Parses the number in a `took`, `rested` or `busy` frame.
pub(super) fn parse_number<T: FromStr>(digits: &[u8]) -> Result<T, NoAnswer> {
    str::from_utf8(digits)
        .ok()
        .and_then(|digits| digits.parse().ok())
        .ok_or(NoAnswer::Invalid(Malformed::Syntax))
}

fn has_only_valid_tags(arguments: &Arguments) -> bool {
    arguments
        .values()
        .all(|value| tagged::walk(value, &|_, _| Ok(())).is_ok())
}
