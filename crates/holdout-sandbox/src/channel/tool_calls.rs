//! Answers one case's calls to its tools, and records them. Only what arrives here ever counts as a
//! call.
//!
//! A call is the frame `call {id, handle, args, kwargs}`. Its reply is `reply ID BODY`, or
//! `later ID BODY` for an async tool. The worker says which handle was used. Only the host knows
//! which tool that is, and whose reply held it.
//!
//! A case with `max_concurrent` has three more frames, for which `held_replies.rs` gives the
//! reason:
//!
//! - `rest SLEEP_MS WORK_MS` asks the container to watch the code.
//! - `rested SLEPT_MS` or `busy SLEPT_MS` is its report. It comes after every call that the code
//!   has made by then.
//! - `took ID` says that the code can have seen a reply. Only then does that call end.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::answer::{Availability, Malformed, NoAnswer};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::{Breach, Call, Calls, MAX_CALLS, Moment, ReplyChooser, ToolScript};
use holdout_protocol::value::{Value, tagged};

use super::held_replies::{Action, HeldReplies};
use super::tool_frames::{CallBody, ToolFrame, parse_number};

/// The limit on the size of one case's calls and replies together.
const MAX_BYTES: usize = 32 << 20;
/// A container decides how long its reports take, so the time that they can add to a case has a
/// limit.
const MAX_EXTRA_TIME_PER_CALL: Duration = Duration::from_millis(250);
/// The error for a `took` or a report that the host was not waiting for.
const UNEXPECTED_FRAME: NoAnswer = NoAnswer::Invalid(Malformed::Envelope);

/// Makes the function that chooses the replies for one case. The caller supplies it, because
/// choosing compares arguments, and this crate does not know when two values are equal.
pub type Chooser = fn(&ToolScript, Runtime) -> ReplyChooser;

/// The host's side of one case's tools. Every time here counts from the case's start, and a call's
/// position is its index in `calls`.
pub(crate) struct ToolCallRecorder {
    script: Arc<ToolScript>,
    choose: ReplyChooser,
    /// The case's nonce. A handle is `NONCE-NUMBER`, so that none is good for another case.
    nonce: String,
    /// What each handle stands for, by its number.
    handles: Vec<Handle>,
    calls: Vec<Call>,
    used_ids: HashSet<u64>,
    /// The replies that go out by the host's clock, with the earliest on top.
    due: BinaryHeap<Reverse<DueReply>>,
    /// In a case with `max_concurrent`, this has the replies in place of `due`.
    held: Option<HeldReplies>,
    /// The position of each call whose held reply has been sent and not yet taken by the code, by
    /// the call's ID.
    untaken: HashMap<u64, usize>,
    in_flight: usize,
    /// How many starts and ends of calls there have been.
    moment_count: usize,
    total_bytes: usize,
}

#[derive(Clone)]
struct Handle {
    tool: String,
    /// The call whose reply held the tool, or `None` if the case's input did.
    parent: Option<u64>,
}

/// A reply that waits for its time. The order of the fields is the order of the replies.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DueReply {
    at: Duration,
    position: usize,
}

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
            used_ids: HashSet::new(),
            due: BinaryHeap::new(),
            held: script.holds_replies.then(|| HeldReplies::new(timeout)),
            untaken: HashMap::new(),
            in_flight: 0,
            moment_count: 0,
            total_bytes: 0,
        }
    }

    /// Gives each tool in the value a handle. A tool that is there twice gets only one, and so
    /// arrives as one function.
    pub(crate) fn hand_out(&mut self, value: &mut Value, parent: Option<u64>) {
        let mut numbers = HashMap::new();
        tagged::replace(value, "tool", &mut |name| {
            let (name, tool) = self.script.tools.get_key_value(name.as_str()?)?;
            let next_number = self.handles.len();
            let number = *numbers.entry(name).or_insert(next_number);
            if number == next_number {
                self.handles.push(Handle {
                    tool: name.clone(),
                    parent,
                });
            }
            let fields = [
                ("name", name.as_str().into()),
                ("handle", format!("{}-{number}", self.nonce).into()),
                ("async", Value::Bool(tool.is_async)),
                ("held", Value::Bool(self.script.holds_replies)),
            ];
            Some(tagged::tag("tool", Value::object(fields)))
        });
    }

    /// Gives the record of the calls. Only a case that was answered has an end, which comes after
    /// all of them.
    pub(crate) fn finish(self, is_answered: bool) -> Calls {
        Calls {
            list: self.calls,
            end: is_answered.then_some(self.moment_count + 1),
        }
    }

    /// Handles a frame from the container. Any error ends the case.
    pub(super) fn receive(&mut self, frame: ToolFrame<'_>, now: Duration) -> Result<(), NoAnswer> {
        match frame {
            ToolFrame::Call(body) => self.receive_call(body, now),
            ToolFrame::Took(id) => {
                let id = parse_number(id)?;
                let position = self.untaken.remove(&id).ok_or(UNEXPECTED_FRAME)?;
                self.end_call(position, now);
                Ok(())
            }
            ToolFrame::Report {
                slept_ms,
                is_at_rest,
            } => {
                let slept = Duration::from_millis(parse_number::<u32>(slept_ms)?.into());
                let held = self.held.as_mut().ok_or(UNEXPECTED_FRAME)?;
                let was_asked_for = held.report(slept, is_at_rest, now);
                if !was_asked_for {
                    return Err(UNEXPECTED_FRAME);
                }
                Ok(())
            }
        }
    }

    /// Gives the next frame that is to be sent to the container by `now`, if there is one.
    pub(super) fn next_frame(&mut self, now: Duration) -> Result<Option<String>, NoAnswer> {
        let Some(held) = &mut self.held else {
            return self.next_due_reply(now);
        };
        let frame = match held.next_action(now) {
            None => return Ok(None),
            Some(Action::AskForRest { sleep, work }) => {
                let sleep_ms = sleep.as_micros().div_ceil(1000);
                format!("rest {sleep_ms} {}\n", work.as_millis())
            }
            Some(Action::Reply(position)) => {
                self.untaken.insert(self.calls[position].id, position);
                self.reply_frame(position)?
            }
        };
        Ok(Some(frame))
    }

    /// Gives the time at which [`Self::next_frame`] will have something to send, unless that
    /// depends on the container.
    pub(super) fn next_due(&self) -> Option<Duration> {
        self.due.peek().map(|Reverse(reply)| reply.at)
    }

    /// Gives how much longer than its limit the case may take, so that holding replies does not
    /// make honest code time out.
    pub(super) fn extra_time(&self) -> Duration {
        let overhead = self
            .held
            .as_ref()
            .map_or(Duration::ZERO, HeldReplies::overhead);
        overhead.min(MAX_EXTRA_TIME_PER_CALL * self.calls.len() as u32)
    }

    /// Records a call, and schedules its reply.
    fn receive_call(&mut self, json: &[u8], now: Duration) -> Result<(), NoAnswer> {
        self.count_bytes(json.len())?;
        if self.calls.len() == MAX_CALLS {
            return Err(NoAnswer::TooManyCalls);
        }
        let body = CallBody::parse(json)?;
        let Some(Handle { tool, parent }) = self.look_up(&body.handle).cloned() else {
            return Err(NoAnswer::Breach(Breach::ForeignParent));
        };
        if !self.used_ids.insert(body.id) {
            return Err(NoAnswer::Breach(Breach::RepeatedIdentity));
        }

        let availability = match body.arguments {
            Some(_) => Availability::Available,
            None => Availability::Unsupported,
        };
        let mut call = Call {
            id: body.id,
            tool,
            parent,
            start: self.next_moment(now),
            end: None,
            arguments: body.arguments,
            field: availability,
            reply: None,
        };
        call.reply = (self.choose)(&call);
        let delay = self.script.reply(&call).map(|reply| reply.delay);
        let position = self.calls.len();
        self.calls.push(call);
        self.in_flight += 1;

        // A call that no reply fits ends the case, but only after it is on the record.
        let delay = delay.ok_or(NoAnswer::Unscripted)?;
        match &mut self.held {
            Some(held) => held.hold(position, delay, self.in_flight),
            None => self.due.push(Reverse(DueReply {
                at: now + delay,
                position,
            })),
        }
        Ok(())
    }

    /// Gives what a handle stands for, if this case handed it out.
    fn look_up(&self, handle: &str) -> Option<&Handle> {
        let number = handle.strip_prefix(&self.nonce)?.strip_prefix('-')?;
        self.handles.get(number.parse::<usize>().ok()?)
    }

    /// Gives the earliest reply whose time has come, and ends its call.
    fn next_due_reply(&mut self, now: Duration) -> Result<Option<String>, NoAnswer> {
        let position = match self.due.peek() {
            Some(Reverse(reply)) if reply.at <= now => reply.position,
            _ => return Ok(None),
        };
        self.due.pop();
        let frame = self.reply_frame(position)?;
        self.end_call(position, now);
        Ok(Some(frame))
    }

    /// Makes the frame that answers a call, with a handle for each tool in the reply.
    fn reply_frame(&mut self, position: usize) -> Result<String, NoAnswer> {
        let call = &self.calls[position];
        let reply = self.script.reply(call).ok_or(NoAnswer::Unscripted)?;
        let field = match &reply.result {
            Ok(Some(value)) => Some(("value", value.clone())),
            Ok(None) => None,
            Err(error) => Some(("throws", error.clone())),
        };
        let is_async = self.script.tools[&call.tool].is_async;
        let word = if is_async { "later" } else { "reply" };
        let id = call.id;

        let mut body = Value::object(field);
        self.hand_out(&mut body, Some(id));
        let frame = format!("{word} {id} {}\n", body.to_json());
        self.count_bytes(frame.len())?;
        Ok(frame)
    }

    fn end_call(&mut self, position: usize, now: Duration) {
        self.calls[position].end = Some(self.next_moment(now));
        self.in_flight -= 1;
    }

    fn next_moment(&mut self, now: Duration) -> Moment {
        self.moment_count += 1;
        Moment {
            number: self.moment_count,
            after: now,
        }
    }

    fn count_bytes(&mut self, bytes: usize) -> Result<(), NoAnswer> {
        self.total_bytes += bytes;
        if self.total_bytes > MAX_BYTES {
            return Err(NoAnswer::TooManyCalls);
        }
        Ok(())
    }
}
