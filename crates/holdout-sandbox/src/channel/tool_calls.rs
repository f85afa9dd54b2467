//! Serves one case's calls to its tools, and notes them. Nothing else is ever taken for a call.
//!
//! A call is the frame `call {id, handle, args, kwargs}`. Its reply is `reply ID BODY`, or `later ID BODY` for an async
//! tool. The worker says which handle was used; which tool that is, and whose reply held it, only the host knows.
//!
//! A case with `max_concurrent` has three more frames, for which `held_replies.rs` gives the reason:
//!
//! - `rest SLEEP_MS WORK_MS` asks the container to watch the code.
//! - `rested SLEPT_MS` or `busy SLEPT_MS` is its report. It comes after every call that the code has made by then.
//! - `took ID` says that the code can have seen a reply. Only then does that call end.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{Availability, Malformed, NoAnswer};
use holdout_protocol::question::{Arguments, VALUE_DEPTH};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::{Breach, Call, Calls, MAX_CALLS, Moment, ReplyChooser, ToolScript};
use holdout_protocol::value;
use holdout_protocol::value::{Integer, Value, tagged};

use super::held_replies::{Action, HeldReplies};

/// For one case's calls and replies together.
const MAX_BYTES: usize = 32 << 20;
/// A container decides how long its reports take, so the time that they can add to a case has a limit.
const MOST_EXTRA_TIME_PER_CALL: Duration = Duration::from_millis(250);

/// Prepares the choice of one case's replies. Equality is not for this module to know.
pub type Chooser = fn(&ToolScript, Runtime) -> ReplyChooser;

/// A frame that a container sends while its case runs, with what follows its first word.
pub(crate) enum ToolFrame<'a> {
    Call(&'a [u8]),
    Took(&'a [u8]),
    Report {
        slept_ms: &'a [u8],
        is_at_rest: bool,
    },
}

pub(crate) struct ToolCallRecorder {
    script: Arc<ToolScript>,
    choose: ReplyChooser,
    /// The case's. Each handle starts with it, so that none is good for another case.
    nonce: String,
    /// A tool's name and its parent, by the number in the handle.
    handles: Vec<(String, Option<u64>)>,
    calls: Vec<Call>,
    ids: HashSet<u64>,
    /// When a call's reply is to be sent by the host's clock, and the call's place in the list.
    due: BinaryHeap<Reverse<(Duration, usize)>>,
    /// In a case with `max_concurrent`, this has the replies in place of `due`.
    held: Option<HeldReplies>,
    /// The place of each call whose held reply has been sent, and that the code has not yet taken, by its identity.
    untaken: HashMap<u64, usize>,
    in_flight: usize,
    moments: usize,
    bytes: usize,
}

impl<'a> ToolFrame<'a> {
    pub(crate) fn of(line: &'a [u8]) -> Option<Self> {
        let (word, rest) = line.split_at(line.iter().take(8).position(|&byte| byte == b' ')? + 1);
        match word {
            b"call " => Some(Self::Call(rest)),
            b"took " => Some(Self::Took(rest)),
            b"rested " => Some(Self::Report {
                slept_ms: rest,
                is_at_rest: true,
            }),
            b"busy " => Some(Self::Report {
                slept_ms: rest,
                is_at_rest: false,
            }),
            _ => None,
        }
    }
}

/// Times are from the case's start.
impl ToolCallRecorder {
    pub(crate) fn new(
        script: &Arc<ToolScript>,
        choose: ReplyChooser,
        timeout: Duration,
        nonce: &str,
    ) -> Self {
        Self {
            script: Arc::clone(script),
            choose,
            nonce: nonce.to_owned(),
            handles: Vec::new(),
            calls: Vec::new(),
            ids: HashSet::new(),
            due: BinaryHeap::new(),
            held: script.holds_replies.then(|| HeldReplies::new(timeout)),
            untaken: HashMap::new(),
            in_flight: 0,
            moments: 0,
            bytes: 0,
        }
    }

    /// Gives each tool in the value a handle. One that is there twice gets one, and so arrives as one function.
    pub(crate) fn hand_out(&mut self, value: &mut Value, parent: Option<u64>) {
        let mut numbers = HashMap::new();
        tagged::replace(value, "tool", &mut |name| {
            let (name, tool) = self.script.tools.get_key_value(name.as_str()?)?;
            let number = *numbers.entry(name).or_insert_with(|| {
                self.handles.push((name.clone(), parent));
                self.handles.len() - 1
            });
            let fields = [
                ("name", name.as_str().into()),
                ("handle", format!("{}-{number}", self.nonce).into()),
                ("async", Value::Bool(tool.is_async)),
                ("held", Value::Bool(self.script.holds_replies)),
            ];
            Some(tagged::tag("tool", Value::object(fields)))
        });
    }

    /// Any error ends the case.
    pub(crate) fn receive(&mut self, frame: ToolFrame<'_>, now: Duration) -> Result<(), NoAnswer> {
        const UNASKED: NoAnswer = NoAnswer::Invalid(Malformed::Envelope);
        match frame {
            ToolFrame::Call(body) => self.call(body, now),
            ToolFrame::Took(id) => {
                let place = self.untaken.remove(&number(id)?).ok_or(UNASKED)?;
                self.end_call(place, now);
                Ok(())
            }
            ToolFrame::Report {
                slept_ms,
                is_at_rest,
            } => {
                let slept = Duration::from_millis(number::<u32>(slept_ms)?.into());
                let was_asked_for = self
                    .held
                    .as_mut()
                    .is_some_and(|held| held.report(slept, is_at_rest, now));
                if was_asked_for { Ok(()) } else { Err(UNASKED) }
            }
        }
    }

    /// When [`Self::next_frame`] will have something to send, unless that depends on the container.
    pub(crate) fn next_due(&self) -> Option<Duration> {
        self.due.peek().map(|Reverse((at, _))| *at)
    }

    /// A frame that is to be sent now.
    pub(crate) fn next_frame(&mut self, now: Duration) -> Result<Option<String>, NoAnswer> {
        if let Some(held) = &mut self.held {
            return match held.next_action(now) {
                None => Ok(None),
                Some(Action::AskForRest { sleep, work }) => Ok(Some(format!(
                    "rest {} {}\n",
                    sleep.as_micros().div_ceil(1000),
                    work.as_millis()
                ))),
                Some(Action::Reply(place)) => {
                    self.untaken.insert(self.calls[place].id, place);
                    self.reply(place).map(Some)
                }
            };
        }
        let due = self
            .next_due()
            .filter(|&at| at <= now)
            .and_then(|_| self.due.pop());
        let Some(Reverse((_, place))) = due else {
            return Ok(None);
        };
        let frame = self.reply(place)?;
        self.end_call(place, now);
        Ok(Some(frame))
    }

    /// How much longer than its limit the case may take, so that holding replies does not make honest code time out.
    pub(crate) fn extra_time(&self) -> Duration {
        let overhead = self
            .held
            .as_ref()
            .map_or(Duration::ZERO, HeldReplies::overhead);
        overhead.min(MOST_EXTRA_TIME_PER_CALL * self.calls.len() as u32)
    }

    pub(crate) fn finish(self, is_answered: bool) -> Calls {
        Calls {
            list: self.calls,
            end: is_answered.then_some(self.moments + 1),
        }
    }

    fn call(&mut self, body: &[u8], now: Duration) -> Result<(), NoAnswer> {
        self.count(body.len())?;
        if self.calls.len() == MAX_CALLS {
            return Err(NoAnswer::TooManyCalls);
        }
        let frame = value::parse(body, 4 * VALUE_DEPTH)
            .map_err(|_| NoAnswer::Invalid(Malformed::Syntax))?;
        let (id, handle, arguments) = open(frame).ok_or(NoAnswer::Invalid(Malformed::Envelope))?;
        let number = handle
            .strip_prefix(&self.nonce)
            .and_then(|rest| rest.strip_prefix('-')?.parse::<usize>().ok());
        let (tool, parent) = number
            .and_then(|number| self.handles.get(number).cloned())
            .ok_or(NoAnswer::Breach(Breach::ForeignParent))?;
        if !self.ids.insert(id) {
            return Err(NoAnswer::Breach(Breach::RepeatedIdentity));
        }
        let field = if arguments.is_some() {
            Availability::Available
        } else {
            Availability::Unsupported
        };
        let mut call = Call {
            id,
            tool,
            parent,
            start: self.moment(now),
            end: None,
            arguments,
            field,
            reply: None,
        };
        call.reply = (self.choose)(&call);
        let delay = self.script.reply(&call).map(|reply| reply.delay);
        let place = self.calls.len();
        self.calls.push(call);
        self.in_flight += 1;
        let delay = delay.ok_or(NoAnswer::Unscripted)?;
        match &mut self.held {
            Some(held) => held.hold(place, delay, self.in_flight),
            None => self.due.push(Reverse((now + delay, place))),
        }
        Ok(())
    }

    fn reply(&mut self, place: usize) -> Result<String, NoAnswer> {
        let call = &self.calls[place];
        let mut body = Value::object(
            match &self.script.reply(call).ok_or(NoAnswer::Unscripted)?.result {
                Ok(value) => value.clone().map(|value| ("value", value)),
                Err(error) => Some(("throws", error.clone())),
            },
        );
        let (id, kind) = (
            call.id,
            if self.script.tools[&call.tool].is_async {
                "later"
            } else {
                "reply"
            },
        );
        self.hand_out(&mut body, Some(id));
        let frame = format!("{kind} {id} {}\n", body.to_json());
        self.count(frame.len())?;
        Ok(frame)
    }

    fn end_call(&mut self, place: usize, now: Duration) {
        self.calls[place].end = Some(self.moment(now));
        self.in_flight -= 1;
    }

    fn moment(&mut self, after: Duration) -> Moment {
        self.moments += 1;
        Moment {
            number: self.moments,
            after,
        }
    }

    fn count(&mut self, bytes: usize) -> Result<(), NoAnswer> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            Err(NoAnswer::TooManyCalls)
        } else {
            Ok(())
        }
    }
}

fn number<T: std::str::FromStr>(digits: &[u8]) -> Result<T, NoAnswer> {
    std::str::from_utf8(digits)
        .ok()
        .and_then(|digits| digits.parse().ok())
        .ok_or(NoAnswer::Invalid(Malformed::Syntax))
}

/// The arguments are absent where they cannot be written, as a callback cannot.
fn open(mut frame: Value) -> Option<(u64, String, Option<Arguments>)> {
    let Value::Integer(Integer::Small(id)) = frame.take("id")? else {
        return None;
    };
    let (handle, args, kwargs) = (
        frame.take("handle")?,
        frame.take("args"),
        frame.take("kwargs"),
    );
    let keys = 2 + usize::from(args.is_some()) + usize::from(kwargs.is_some());
    let is_whole = frame.children().count() == keys
        && args
            .as_ref()
            .map_or(kwargs.is_none(), |args| args.as_list().is_some())
        && kwargs
            .as_ref()
            .is_none_or(|kwargs| kwargs.as_object().is_some());
    let arguments = args.map(|args| Arguments {
        args,
        kwargs: kwargs.filter(|kwargs| kwargs.children().count() > 0),
    });
    let is_written = |arguments: &Arguments| {
        arguments
            .values()
            .all(|value| tagged::walk(value, &|_, _| Ok(())).is_ok())
    };
    is_whole.then_some((
        u64::try_from(id).ok()?,
        handle.as_str()?.to_owned(),
        arguments.filter(is_written),
    ))
}
