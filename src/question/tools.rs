//! Functions that a case hands to the candidate, and the calls to them that the host saw.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Arguments, Field, Input};
use crate::value::{Value, tagged};

/// The most calls that one case may make.
pub(crate) const MAX_CALLS: usize = 10_000;

/// How the host answers a case's calls. It stays on the host: a container gets one reply for each call that it makes.
#[derive(Clone, PartialEq)]
pub(crate) struct Script {
    pub(crate) tools: BTreeMap<String, Tool>,
    /// How far a call's arguments may be from those of its reply.
    pub(crate) leeway: Leeway,
    /// Whether the case limits its calls in flight, so that a reply must wait until the code has come to rest.
    pub(crate) holds_replies: bool,
}

/// Gives the position of a call's reply among those of its tool, and counts that reply as used once.
pub(crate) type ReplyChooser = Box<dyn FnMut(&Call) -> Option<usize> + Send + Sync>;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Leeway {
    pub(crate) absolute: f64,
    pub(crate) relative: f64,
    pub(crate) trim: bool,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Tool {
    pub(crate) is_async: bool,
    pub(crate) replies: Vec<Scripted>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Scripted {
    /// `None` fits any call.
    pub(crate) arguments: Option<Arguments>,
    /// The error is `{type, message, fields}`. With neither, the call returns nothing.
    pub(crate) result: Result<Option<Value>, Value>,
    pub(crate) delay: Duration,
    /// How many calls it serves.
    pub(crate) times: usize,
}

/// A case's calls, in the order of their starts. The host numbers every start and end, and the case's own start is 0.
#[derive(Clone)]
pub(crate) struct Calls {
    pub(crate) list: Vec<Call>,
    /// The number of the case's own end, if it had one. Without it, nobody knows how many calls there would have been.
    pub(crate) end: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Call {
    pub(crate) id: u64,
    pub(crate) tool: String,
    /// The call whose reply held the tool, or `None` for the case.
    pub(crate) parent: Option<u64>,
    pub(crate) start: Moment,
    /// `None` for a call that was in flight when its case ended.
    pub(crate) end: Option<Moment>,
    /// `None` unless `field` is available or redacted.
    pub(crate) arguments: Option<Arguments>,
    pub(crate) field: Field,
    /// Its place among the tool's replies. `None` where none fitted.
    pub(crate) reply: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) number: usize,
    /// From the case's start.
    pub(crate) after: Duration,
}

/// A call that no use of a tool as a function could have made in this case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Breach {
    RepeatedIdentity,
    ForeignParent,
    AfterTheAnswer,
}

impl Script {
    pub(crate) fn reply(&self, call: &Call) -> Option<&Scripted> {
        self.tools.get(&call.tool)?.replies.get(call.reply?)
    }
}

impl Scripted {
    pub(crate) fn value(&self) -> Option<&Value> {
        self.result.as_ref().map_or_else(Some, Option::as_ref)
    }
}

impl Input {
    /// The names of the tools that it holds.
    pub(crate) fn tools(&self) -> BTreeSet<String> {
        let (first, steps) = match self {
            Self::Call { arguments, .. } => (Some(arguments), &[][..]),
            Self::Steps { arguments, steps } => (Some(arguments), &steps[..]),
            Self::Command(_) => (None, &[][..]),
        };
        let all = first.into_iter().chain(steps.iter().flat_map(|step| &step.arguments));
        all.flat_map(Arguments::values).flat_map(tools_in).collect()
    }
}

pub(crate) fn tools_in(value: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    if value.holds(&|part| part.get(tagged::KEY).is_some()) {
        tagged::replace(&mut value.clone(), "tool", &mut |name| {
            names.extend(name.as_str().map(str::to_owned));
            None
        });
    }
    names
}
