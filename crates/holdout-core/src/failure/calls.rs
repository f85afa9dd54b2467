//! Puts tool calls, and what is wrong with them, into words. Their arguments are redacted.

use holdout_protocol::answer::{Availability, MismatchKind};
use holdout_protocol::question::Arguments;
use holdout_protocol::text::counted;
use holdout_protocol::tools::{Call, Calls};
use holdout_protocol::value::Secrets;

use super::mismatch::{Mismatch, Part, Wanted};
use crate::plan::ExpectedCall;

const NO_SUCH_CALL: &str = "no such call";

/// An expected call beside an observed one, each named by its place in its list.
#[derive(Clone, Copy)]
pub(crate) struct CallPair {
    pub(crate) expected: Option<usize>,
    pub(crate) observed: Option<usize>,
    pub(crate) is_wrong: bool,
}

impl Mismatch {
    /// Describes the pair at `place`: a call that is wrong, unexpected or missing.
    pub(crate) fn wrong_call(
        place: usize,
        pairs: &[CallPair],
        expected: &[ExpectedCall],
        calls: &Calls,
        secrets: &Secrets,
    ) -> Box<Self> {
        let wanted = match pairs[place].expected {
            Some(index) => expected_text(&expected[index], secrets),
            None => NO_SUCH_CALL.to_owned(),
        };
        let actual = match pairs[place].observed {
            Some(index) => observed_text(&calls.list[index], secrets),
            None => NO_SUCH_CALL.to_owned(),
        };
        Self::of_call(place, wanted, &actual)
    }

    pub(crate) fn call_without_reply(place: usize, calls: &Calls, secrets: &Secrets) -> Box<Self> {
        let wanted = "a call for which the plan has a reply".to_owned();
        Self::of_call(place, wanted, &observed_text(&calls.list[place], secrets))
    }

    pub(crate) fn too_many_in_flight(place: usize, limit: usize) -> Box<Self> {
        let wanted = format!("at most {} in flight", counted(limit, "call"));
        let actual = format!("{} in flight", counted(limit + 1, "call"));
        Self::of_call(place, wanted, &actual)
    }

    fn of_call(place: usize, wanted: String, actual: &str) -> Box<Self> {
        let mut mismatch = Self::in_words(MismatchKind::Calls, actual);
        mismatch.wanted = Wanted::Said(wanted);
        mismatch.in_part(Part::Call(place))
    }
}

pub(super) fn expected_text(call: &ExpectedCall, secrets: &Secrets) -> String {
    call_text(&call.tool, call.arguments.as_ref(), "…", secrets)
}

pub(super) fn observed_text(call: &Call, secrets: &Secrets) -> String {
    let placeholder = if call.field == Availability::Omitted {
        "not kept"
    } else {
        "arguments that cannot be written"
    };
    call_text(&call.tool, call.arguments.as_ref(), placeholder, secrets)
}

/// Writes a call as `tool(arguments)`, with `placeholder` where it has no arguments to show.
fn call_text(
    tool: &str,
    arguments: Option<&Arguments>,
    placeholder: &str,
    secrets: &Secrets,
) -> String {
    match arguments {
        Some(arguments) => format!("{tool}({})", arguments.redacted(secrets).listed()),
        None => format!("{tool}({placeholder})"),
    }
}
