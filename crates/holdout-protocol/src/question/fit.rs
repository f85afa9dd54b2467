//! The limits on a value, and the check that a runtime can take it as an argument or give it as a
//! result.

use crate::runtime::{Runtime, ValueModel};
use crate::value::tagged::Tagged;
use crate::value::{Value, tagged};

/// The most bytes that one value may take as compact JSON.
pub const VALUE_BYTES: usize = 4 << 20;
/// The most lists and objects that one value may nest.
pub const VALUE_DEPTH: usize = 128;
/// The most bytes in one argument or environment variable of a command. Linux refuses longer ones.
pub const WORD_BYTES: usize = 128 * 1024 - 1024;
/// The rule that a value of more than [`VALUE_BYTES`] breaks.
pub const TOO_LARGE: &str = "it is larger than the limit of 4 MiB";

/// What a value is used for. Some kinds of value can only go into the code, and some can only come
/// out of it.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueRole {
    /// An argument that is written in the plan.
    Argument,
    /// An argument that was generated or recorded.
    Drawn,
    /// Something that the code returns.
    Result,
}

/// Checks that a value is within the limits, and that the runtime can use it in this role.
///
/// The error is the rule that the value breaks. It quotes nothing, because the value may be hidden.
pub fn check_value(value: &Value, runtime: Runtime, role: ValueRole) -> Result<(), &'static str> {
    if value.depth() > VALUE_DEPTH {
        return Err("it is deeper than the limit of 128 levels");
    }
    if value.to_json().len() > VALUE_BYTES {
        return Err(TOO_LARGE);
    }
    let model = runtime.values();
    tagged::walk(value, &|part, tagged| match tagged {
        Some(tagged) => check_tagged(tagged, model, role),
        None => check_plain(part, model, role),
    })
}

fn check_plain(value: &Value, model: ValueModel, role: ValueRole) -> Result<(), &'static str> {
    if let Value::Integer(integer) = value
        && model == ValueModel::JavaScript
        && role != ValueRole::Result
        && !integer.fits_double()
    {
        return Err("Node would round an integer in it; write that as \
                    {\"$holdout\": \"bigint\", \"value\": \"DIGITS\"}");
    }
    Ok(())
}

fn check_tagged(
    tagged: &Tagged<'_>,
    model: ValueModel,
    role: ValueRole,
) -> Result<(), &'static str> {
    match tagged {
        Tagged::New(_) if role == ValueRole::Result => {
            Err("new makes an argument; expect an instance as its fields")
        }
        Tagged::Unseen => {
            Err("a part that could not be seen equals nothing; leave it out with ignore")
        }
        _ if role != ValueRole::Result && is_only_a_result(tagged) => {
            Err("only a result can have this kind; make an instance for an argument with new")
        }
        _ if only_model_of(tagged).is_some_and(|only| only != model) => {
            Err("the plan's runtime has no such kind of value")
        }
        Tagged::Tool(_) if role == ValueRole::Drawn => Err("only a written case can have tools"),
        Tagged::Undefined if model == ValueModel::Python => {
            Err("Python has no undefined; None is null")
        }
        Tagged::Duration(_) | Tagged::Decimal(_) if model == ValueModel::JavaScript => {
            Err("Node has no duration or decimal")
        }
        Tagged::DateTime { time, .. } => check_time_precision(time.subsec_nanosecond(), model),
        Tagged::Duration(duration) => check_time_precision(duration.subsec_nanos(), model),
        _ => Ok(()),
    }
}

fn is_only_a_result(tagged: &Tagged<'_>) -> bool {
    matches!(
        tagged,
        Tagged::Instance(_) | Tagged::Stream { .. } | Tagged::Printed(_) | Tagged::Placeholder(..)
    )
}

/// Gives the one language that has this kind of value. The kinds that have a message of their own
/// in [`check_tagged`] are left out.
fn only_model_of(tagged: &Tagged<'_>) -> Option<ValueModel> {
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

fn check_time_precision(nanoseconds: i32, model: ValueModel) -> Result<(), &'static str> {
    if model == ValueModel::JavaScript && nanoseconds % 1_000_000 != 0 {
        return Err("Node keeps time only to the millisecond");
    }
    if nanoseconds % 1_000 != 0 {
        return Err("Python keeps time only to the microsecond");
    }
    Ok(())
}
