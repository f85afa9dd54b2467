//! Functions that a case hands to the candidate, and the calls to them that the host saw.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::answer::Availability;
use crate::question::{Arguments, Input};
use crate::value::{Value, tagged};

/// The most calls that one case may make.
pub const MAX_CALLS: usize = 10_000;

/// How the host answers a case's calls. It stays on the host: a container gets one reply for each call that it makes.
#[derive(Clone, PartialEq)]
pub struct ToolScript {
    pub tools: BTreeMap<String, Tool>,
    /// How far a call's arguments may be from those of its reply.
    pub tolerance: Tolerance,
    /// Whether the case limits its calls in flight, so that a reply must wait until the code has come to rest.
    pub holds_replies: bool,
}

/// Gives the position of a call's reply among those of its tool, and counts that reply as used once.
pub type ReplyChooser = Box<dyn FnMut(&Call) -> Option<usize> + Send + Sync>;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tolerance {
    pub absolute: f64,
    pub relative: f64,
    pub trim: bool,
}

#[derive(Clone, PartialEq)]
pub struct Tool {
    pub is_async: bool,
    pub replies: Vec<ScriptedReply>,
}

#[derive(Clone, PartialEq)]
pub struct ScriptedReply {
    /// `None` fits any call.
    pub arguments: Option<Arguments>,
    /// The error is `{type, message, fields}`. With neither, the call returns nothing.
    pub result: Result<Option<Value>, Value>,
    pub delay: Duration,
    /// How many calls it serves.
    pub times: usize,
}

/// A case's calls, in the order of their starts. The host numbers every start and end, and the case's own start is 0.
#[derive(Clone)]
pub struct Calls {
    pub list: Vec<Call>,
    /// The number of the case's own end, if it had one. Without it, nobody knows how many calls there would have been.
    pub end: Option<usize>,
}

#[derive(Clone)]
pub struct Call {
    pub id: u64,
    pub tool: String,
    /// The call whose reply held the tool, or `None` for the case.
    pub parent: Option<u64>,
    pub start: Moment,
    /// `None` for a call that was in flight when its case ended.
    pub end: Option<Moment>,
    /// `None` unless `field` is available or redacted.
    pub arguments: Option<Arguments>,
    pub field: Availability,
    /// Its place among the tool's replies. `None` where none fitted.
    pub reply: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Moment {
    pub number: usize,
    /// From the case's start.
    pub after: Duration,
}

/// A call that no use of a tool as a function could have made in this case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Breach {
    RepeatedIdentity,
    ForeignParent,
    AfterTheAnswer,
}

impl ToolScript {
    pub fn reply(&self, call: &Call) -> Option<&ScriptedReply> {
        self.tools.get(&call.tool)?.replies.get(call.reply?)
    }
}

impl ScriptedReply {
    pub fn value(&self) -> Option<&Value> {
        self.result.as_ref().map_or_else(Some, Option::as_ref)
    }
}

impl Input {
    /// The names of the tools that it holds.
    pub fn tools(&self) -> BTreeSet<String> {
        let (first, steps) = match self {
            Self::Call { arguments, .. } => (Some(arguments), &[][..]),
            Self::Steps { arguments, steps } => (Some(arguments), &steps[..]),
            Self::Command(_) => (None, &[][..]),
        };
        let all = first
            .into_iter()
            .chain(steps.iter().flat_map(|step| &step.arguments));
        all.flat_map(Arguments::values).flat_map(tools_in).collect()
    }
}

pub fn tools_in(value: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    if value.holds(&|part| part.get(tagged::KEY).is_some()) {
        tagged::replace(&mut value.clone(), "tool", &mut |name| {
            names.extend(name.as_str().map(str::to_owned));
            None
        });
    }
    names
}
