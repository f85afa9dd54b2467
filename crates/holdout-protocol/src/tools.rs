//! Tools, which are functions that a case hands to the code, and the calls to them that the host
//! saw.
//!
//! A tool has no body in the container. Each call goes out to the host, which records it and
//! replies from the case's script. So the list of calls is the host's own, and not a claim of the
//! candidate's.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::availability::Availability;
use crate::input::{Arguments, Input};
use crate::value::{Value, tagged};

/// The most calls that one case may make.
pub const MAX_CALLS: usize = 10_000;

/// How the host answers the tool calls of one case. The script stays on the host: a container gets
/// only one reply for each call that it makes.
#[derive(Clone, PartialEq)]
pub struct ToolScript {
    /// The case's tools, by name.
    pub tools: BTreeMap<String, Tool>,
    /// How far a call's arguments may be from those that a scripted reply is meant for.
    pub tolerance: Tolerance,
    /// Whether a reply must wait until the code has come to rest. That is so when the case limits
    /// how many calls are in flight at once.
    pub holds_replies: bool,
}

/// A function that chooses the scripted reply for a call. It gives the reply's position among those
/// of the call's tool, and counts the reply as used once.
pub type ReplyChooser = Box<dyn FnMut(&Call) -> Option<usize> + Send + Sync>;

/// How far two values may differ and still count as equal.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tolerance {
    /// The amount by which two numbers may differ.
    pub absolute: f64,
    /// The share of the scripted number by which two numbers may differ.
    pub relative: f64,
    /// Whether white space at the ends of lines and at the end of a string is ignored.
    pub trim: bool,
}

/// One function that a case hands to the code.
#[derive(Clone, PartialEq)]
pub struct Tool {
    /// Whether the code has to await the function's result.
    pub is_async: bool,
    pub replies: Vec<ScriptedReply>,
}

/// What a tool does when it is called with certain arguments.
#[derive(Clone, PartialEq)]
pub struct ScriptedReply {
    /// The arguments that this reply is meant for. `None` fits any call.
    pub arguments: Option<Arguments>,
    /// What the call returns, or the error `{type, message, fields}` that it throws. With
    /// `Ok(None)` the call returns nothing.
    pub result: Result<Option<Value>, Value>,
    /// How long the host waits before it replies.
    pub delay: Duration,
    /// How many calls this reply serves.
    pub times: usize,
}

/// The tool calls of one case. The host numbers every start and every end in the order in which it
/// saw them, and the case's own start is 0.
#[derive(Clone)]
pub struct Calls {
    /// The calls, in the order of their starts.
    pub list: Vec<Call>,
    /// The number of the case's own end, if it had one. Without it, nobody knows how many calls
    /// there would have been.
    pub end: Option<usize>,
}

/// One call of a tool, as the host saw it.
#[derive(Clone)]
pub struct Call {
    /// The identifier that the container gave the call. It is unique within the case.
    pub id: u64,
    /// The name of the tool.
    pub tool: String,
    /// The ID of the call whose reply held the tool, or `None` if the case's input held it.
    pub parent: Option<u64>,
    pub start: Moment,
    /// When the call got its reply. It is `None` for a call that was in flight when its case ended.
    pub end: Option<Moment>,
    /// The call's arguments. They are `None` unless `field` is available or redacted.
    pub arguments: Option<Arguments>,
    /// How much of the arguments is known.
    pub field: Availability,
    /// The position of the call's reply among those of its tool, or `None` if no reply fitted.
    pub reply: Option<usize>,
}

/// The start or the end of a call.
#[derive(Clone, Copy)]
pub struct Moment {
    /// The place of this moment among all the starts and ends of its case.
    pub number: usize,
    /// The time since the case started.
    pub after: Duration,
}

/// A tool call that the code could not have made by using a tool as a function in this case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Breach {
    /// The call has the ID of an earlier call.
    RepeatedIdentity,
    /// The call uses a tool that the host did not hand out in this case.
    ForeignParent,
    /// The call came after the case had answered.
    AfterTheAnswer,
}

impl ToolScript {
    /// Gives the scripted reply that was chosen for a call.
    pub fn reply(&self, call: &Call) -> Option<&ScriptedReply> {
        self.tools.get(&call.tool)?.replies.get(call.reply?)
    }
}

impl ScriptedReply {
    /// Gives the value that the reply returns or throws, if it has one.
    pub fn value(&self) -> Option<&Value> {
        match &self.result {
            Ok(returned) => returned.as_ref(),
            Err(thrown) => Some(thrown),
        }
    }
}

impl Input {
    /// Gives the names of the tools that the input holds, in its arguments or in those of its
    /// steps.
    pub fn tools(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        let mut add_tools_of = |arguments: &Arguments| {
            names.extend(arguments.values().flat_map(tools_in));
        };
        match self {
            Self::Call { arguments, .. } => add_tools_of(arguments),
            Self::Steps { arguments, steps } => {
                add_tools_of(arguments);
                for arguments in steps.iter().filter_map(|step| step.arguments.as_ref()) {
                    add_tools_of(arguments);
                }
            }
            Self::Command(_) | Self::Scenario(_) => {}
        }
        names
    }
}

/// Gives the names of the tools that a value holds, at any depth.
pub fn tools_in(value: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let has_tags = value.holds(&|part| part.get(tagged::KEY).is_some());
    if has_tags {
        // `replace` serves only to visit the tool tags, so it gets a copy and replaces nothing.
        tagged::replace(&mut value.clone(), "tool", &mut |name| {
            if let Some(name) = name.as_str() {
                names.insert(name.to_owned());
            }
            None
        });
    }
    names
}
