//! Which values a runtime can be given, or can return.

use super::{VALUE_BYTES, VALUE_DEPTH};
use crate::runtime::{Runtime, ValueModel};
use crate::value::tagged::Tagged;
use crate::value::{Value, tagged};

/// Linux refuses a longer argument or variable.
pub const WORD_BYTES: usize = 128 * 1024 - 1024;
pub const TOO_LARGE: &str = "it is larger than the limit of 4 MiB";

#[derive(Clone, Copy, PartialEq)]
pub enum ValueRole {
    Argument,
    /// An argument that was generated or recorded.
    Drawn,
    Result,
}

/// The error is the rule that the value breaks, and quotes nothing.
pub fn check_value(
    value: &Value,
    runtime: Runtime,
    purpose: ValueRole,
) -> Result<(), &'static str> {
    if value.depth() > VALUE_DEPTH {
        return Err("it is deeper than the limit of 128 levels");
    }
    if value.to_json().len() > VALUE_BYTES {
        return Err(TOO_LARGE);
    }
    tagged::walk(
        value,
        &|value, tagged| match (value, tagged, runtime.values(), purpose) {
            (_, Some(Tagged::New(_)), _, ValueRole::Result) => {
                Err("new makes an argument; expect an instance as its fields")
            }
            (_, Some(Tagged::Unseen), ..) => {
                Err("a part that could not be seen equals nothing; leave it out with ignore")
            }
            (_, Some(tagged), _, ValueRole::Argument | ValueRole::Drawn)
                if is_only_a_result(tagged) =>
            {
                Err("only a result can have this kind; make an instance for an argument with new")
            }
            (_, Some(tagged), ..)
                if language_of(tagged).is_some_and(|language| language != runtime.values()) =>
            {
                Err("the plan's runtime has no such kind of value")
            }
            (_, Some(Tagged::Tool(_)), _, ValueRole::Drawn) => {
                Err("only a written case can have tools")
            }
            (_, Some(Tagged::Undefined), ValueModel::Python, _) => {
                Err("Python has no undefined; None is null")
            }
            (_, Some(Tagged::Duration(_) | Tagged::Decimal(_)), ValueModel::JavaScript, _) => {
                Err("Node has no duration or decimal")
            }
            (_, Some(Tagged::DateTime { time, .. }), ..) => {
                exact_time(time.subsec_nanosecond(), runtime)
            }
            (_, Some(Tagged::Duration(duration)), ..) => {
                exact_time(duration.subsec_nanos(), runtime)
            }
            (
                Value::Integer(integer),
                _,
                ValueModel::JavaScript,
                ValueRole::Argument | ValueRole::Drawn,
            ) if !integer.fits_double() => Err(
                "Node would round an integer in it; write that as {\"$holdout\": \"bigint\", \"value\": \"DIGITS\"}",
            ),
            _ => Ok(()),
        },
    )
}

fn is_only_a_result(tagged: &Tagged<'_>) -> bool {
    matches!(
        tagged,
        Tagged::Instance(_) | Tagged::Stream { .. } | Tagged::Printed(_) | Tagged::Placeholder(..)
    )
}

/// The one language that has this kind of value, for a kind that has no rule of its own.
fn language_of(tagged: &Tagged<'_>) -> Option<ValueModel> {
    match tagged {
        Tagged::Named("url", _) | Tagged::TypedArray { .. } | Tagged::Hole => {
            Some(ValueModel::JavaScript)
        }
        Tagged::Named(..) | Tagged::Complex(_) | Tagged::Range(_) | Tagged::Enum(_) => {
            Some(ValueModel::Python)
        }
        _ => None,
    }
}

fn exact_time(nanoseconds: i32, runtime: Runtime) -> Result<(), &'static str> {
    match runtime.values() {
        ValueModel::JavaScript if nanoseconds % 1_000_000 != 0 => {
            Err("Node keeps time only to the millisecond")
        }
        _ if nanoseconds % 1_000 != 0 => Err("Python keeps time only to the microsecond"),
        _ => Ok(()),
    }
}
