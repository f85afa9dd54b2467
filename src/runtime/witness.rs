//! Serves one case's calls to its tools, and notes them. Nothing else is ever taken for a call.
//!
//! A call is the frame `call {id, handle, args, kwargs}`. Its reply is `reply ID BODY`, or `later ID BODY` for an async
//! tool. The worker says which handle was used; which tool that is, and whose reply held it, only the host knows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use crate::question::{Arguments, Breach, Call, Calls, Field, Lapse, Leeway, MAX_CALLS, Malformed, Moment, Runtime};
use crate::question::{Script, VALUE_DEPTH};
use crate::value::{self, Integer, Value, tagged};

/// For one case's calls and replies together.
const MAX_BYTES: usize = 32 << 20;

/// Gives the first of the wanted arguments that a call's equal. Equality is not for this module to know.
pub(crate) type Chooser =
    fn(&mut dyn Iterator<Item = (usize, Option<&Arguments>)>, &Call, Leeway, Runtime) -> Option<usize>;

pub(super) struct Witness {
    script: Arc<Script>,
    choose: Chooser,
    runtime: Runtime,
    /// The case's. Each handle starts with it, so that none is good for another case.
    nonce: String,
    /// A tool's name and its parent, by the number in the handle.
    handles: Vec<(String, Option<u64>)>,
    calls: Vec<Call>,
    ids: HashSet<u64>,
    /// How many calls each reply of each tool has served.
    served: BTreeMap<String, Vec<usize>>,
    /// When a call's reply is to be sent, and the call's place in the list.
    due: BinaryHeap<Reverse<(Duration, usize)>>,
    moments: usize,
    bytes: usize,
}

/// Times are from the case's start.
impl Witness {
    pub(super) fn new(script: &Arc<Script>, choose: Chooser, runtime: Runtime, nonce: &str) -> Self {
        Self {
            served: script.tools.iter().map(|(name, tool)| (name.clone(), vec![0; tool.replies.len()])).collect(),
            script: Arc::clone(script),
            choose,
            runtime,
            nonce: nonce.to_owned(),
            handles: Vec::new(),
            calls: Vec::new(),
            ids: HashSet::new(),
            due: BinaryHeap::new(),
            moments: 0,
            bytes: 0,
        }
    }

    /// Gives each tool in the value a handle. One that is there twice gets one, and so arrives as one function.
    pub(super) fn hand_out(&mut self, value: &mut Value, parent: Option<u64>) {
        let first = self.handles.len();
        tagged::replace(value, "tool", &mut |name| {
            let (name, tool) = self.script.tools.get_key_value(name.as_str()?)?;
            let known = self.handles[first..].iter().position(|(known, _)| known == name);
            let number = first + known.unwrap_or(self.handles.len() - first);
            self.handles.extend(known.is_none().then(|| (name.clone(), parent)));
            let handle = ("handle", format!("{}-{number}", self.nonce).into());
            let fields = [("name", name.as_str().into()), handle, ("async", Value::Bool(tool.is_async))];
            Some(tagged::tag("tool", Value::object(fields)))
        });
    }

    /// Any error ends the case.
    pub(super) fn call(&mut self, body: &[u8], now: Duration) -> Result<(), Lapse> {
        self.count(body.len())?;
        if self.calls.len() == MAX_CALLS {
            return Err(Lapse::TooManyCalls);
        }
        let frame = value::parse(body, 4 * VALUE_DEPTH).map_err(|_| Lapse::Invalid(Malformed::Syntax))?;
        let (id, handle, arguments) = open(frame).ok_or(Lapse::Invalid(Malformed::Envelope))?;
        let number = handle.strip_prefix(&self.nonce).and_then(|rest| rest.strip_prefix('-')?.parse::<usize>().ok());
        let (tool, parent) =
            number.and_then(|number| self.handles.get(number).cloned()).ok_or(Lapse::Breach(Breach::ForeignParent))?;
        if !self.ids.insert(id) {
            return Err(Lapse::Breach(Breach::RepeatedIdentity));
        }
        let field = if arguments.is_some() { Field::Available } else { Field::Unsupported };
        let mut call = Call { id, tool, parent, start: self.moment(now), end: None, arguments, field, reply: None };
        call.reply = self.reserve(&call);
        let delay = self.script.reply(&call).map(|reply| reply.delay);
        self.calls.push(call);
        self.due.push(Reverse((now + delay.ok_or(Lapse::Unscripted)?, self.calls.len() - 1)));
        Ok(())
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        self.due.peek().map(|Reverse((at, _))| *at)
    }

    /// The frame of a reply that is due. Its call ends here.
    pub(super) fn reply(&mut self, now: Duration) -> Result<Option<String>, Lapse> {
        let due = self.next_due().filter(|&at| at <= now).and_then(|_| self.due.pop());
        let Some(Reverse((_, place))) = due else { return Ok(None) };
        let call = &self.calls[place];
        let mut body = Value::object(match &self.script.reply(call).ok_or(Lapse::Unscripted)?.result {
            Ok(value) => value.clone().map(|value| ("value", value)),
            Err(error) => Some(("throws", error.clone())),
        });
        let (id, kind) = (call.id, if self.script.tools[&call.tool].is_async { "later" } else { "reply" });
        self.hand_out(&mut body, Some(id));
        let frame = format!("{kind} {id} {}\n", body.to_json());
        self.count(frame.len())?;
        self.calls[place].end = Some(self.moment(now));
        Ok(Some(frame))
    }

    pub(super) fn finish(self, is_answered: bool) -> Calls {
        Calls { list: self.calls, end: is_answered.then_some(self.moments + 1) }
    }

    fn reserve(&mut self, call: &Call) -> Option<usize> {
        let (replies, served) = (&self.script.tools.get(&call.tool)?.replies, self.served.get_mut(&call.tool)?);
        let unused = replies.iter().enumerate().filter(|&(place, reply)| served[place] < reply.times);
        let mut wanted = unused.map(|(place, reply)| (place, reply.arguments.as_ref()));
        let place = (self.choose)(&mut wanted, call, self.script.leeway, self.runtime)?;
        served[place] += 1;
        Some(place)
    }

    fn moment(&mut self, after: Duration) -> Moment {
        self.moments += 1;
        Moment { number: self.moments, after }
    }

    fn count(&mut self, bytes: usize) -> Result<(), Lapse> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES { Err(Lapse::TooManyCalls) } else { Ok(()) }
    }
}

/// The arguments are absent where they cannot be written, as a callback cannot.
fn open(mut frame: Value) -> Option<(u64, String, Option<Arguments>)> {
    let Value::Integer(Integer::Small(id)) = frame.take("id")? else { return None };
    let (handle, args, kwargs) = (frame.take("handle")?, frame.take("args"), frame.take("kwargs"));
    let keys = 2 + usize::from(args.is_some()) + usize::from(kwargs.is_some());
    let is_whole = frame.children().count() == keys
        && args.as_ref().map_or(kwargs.is_none(), |args| args.as_list().is_some())
        && kwargs.as_ref().is_none_or(|kwargs| kwargs.as_object().is_some());
    let arguments = args.map(|args| Arguments { args, kwargs: kwargs.filter(|kwargs| kwargs.children().count() > 0) });
    let is_written =
        |arguments: &Arguments| arguments.values().all(|value| tagged::walk(value, &|_, _| Ok(())).is_ok());
    is_whole.then_some((u64::try_from(id).ok()?, handle.as_str()?.to_owned(), arguments.filter(is_written)))
}
