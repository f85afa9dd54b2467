//! Reads what the tracers noted. Each line is a JSON object, and one key tells its kind:
//!
//! | key | the line is |
//! |---|---|
//! | `exports` | the functions and classes of a `module` |
//! | `started`, `skipped` | a test, by its name |
//! | `export` | a call in a `module` |
//! | `of` | a step, `call` or `get`, on the object that the call with that `id` made |
//! | `unknown_object` | a method's call on an object that no noted call made |
//! | `special_method` | a call of a method, such as `__hash__`, that is never a step |
//! | `outcome_of` | the late outcome of the call or step with that `id` |
//!
//! A call or a step has its `test`, and its `args` and `kwargs` as they were before it, or else
//! `unwritable`. On a call, `makes_object` says that steps may follow, and `subclass` that it went
//! through a subclass.
//!
//! An outcome is `returned`, `threw` with `fields`, or `no_form`. It is on the line of its call or
//! step, unless it was not yet known when that returned. `args_after` is the outcome of reading
//! arguments that have changed. `state` is the outcome of reading the object, after a step that
//! returned nothing.

use std::collections::HashMap;

use holdout_protocol::answer::{Reply, Thrown};
use holdout_protocol::question::{Arguments, Input, Step, Target, VALUE_DEPTH};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{ForeignText, one_line, shortened};
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::call::{Call, Seen, checked_arguments, name_of};
use super::recording::Recording;

const MAX_STEPS: usize = 200;

/// Gives the calls in the tracer's `notes`. The tests, the exports and the calls that are left out
/// are noted in `recording`.
pub(super) fn read(notes: &[u8], runtime: Runtime, recording: &mut Recording) -> Vec<Call> {
    let mut reader = Reader {
        runtime,
        recording,
        calls: Vec::new(),
        objects: HashMap::new(),
        awaited: HashMap::new(),
        states: HashMap::new(),
    };
    let lines = notes
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty());
    for line in lines {
        match value::parse(line, 4 * VALUE_DEPTH) {
            Ok(line) => reader.read_line(&line),
            Err(_) => {
                let why = "the tracer's note is cut short or too deep";
                reader.recording.leave_out(why, "a call".to_owned(), 1);
            }
        }
    }
    reader.finish()
}

struct Reader<'a> {
    runtime: Runtime,
    recording: &'a mut Recording,
    calls: Vec<Call>,
    /// The objects that calls have made, by the `id` of the call.
    objects: HashMap<String, Object>,
    /// Where each outcome that is still to come belongs, by the `id` of its call or step.
    awaited: HashMap<String, OutcomeSlot>,
    /// The latest state of each object, by the index of the call that made it.
    states: HashMap<usize, State>,
}

/// An object that a noted call has made.
struct Object {
    target: Target,
    /// The index of the call that made it, or the reason why its further steps cannot be kept.
    call_index: Result<usize, String>,
}

/// A position in the `seen` of one of the calls.
struct OutcomeSlot {
    call_index: usize,
    seen_index: usize,
}

/// What an object looked like after some of its steps.
struct State {
    steps_before: usize,
    seen: Seen,
}

impl Reader<'_> {
    fn read_line(&mut self, line: &Value) {
        let coverage = &mut self.recording.coverage;
        if let Some(names) = line.get("exports") {
            let module = text(line, "module").unwrap_or_default();
            for name in names.children().filter_map(Value::as_str) {
                coverage.add_export(&module, name);
            }
        } else if let Some(test) = text(line, "started") {
            coverage.add_test(test);
        } else if let Some(test) = text(line, "skipped") {
            coverage.skip_test(&test);
        } else if let Some(id) = text(line, "outcome_of") {
            if let Some(slot) = self.awaited.remove(&id) {
                self.calls[slot.call_index].seen[slot.seen_index] = seen(line);
            }
        } else if line.get("unknown_object").is_some() {
            let why = "the object was not made by a call to the module";
            self.leave_out(why, text(line, "export").unwrap_or_default(), line);
        } else if line.get("special_method").is_some() {
            let why = "no case calls this special method";
            self.leave_out(why, text(line, "export").unwrap_or_default(), line);
        } else if let Some(object_id) = text(line, "of") {
            self.read_step(&object_id, line);
        } else {
            self.read_call(line);
        }
    }

    /// Gives the calls, with a step that reads each object where its state was last seen.
    fn finish(mut self) -> Vec<Call> {
        for (call_index, state) in self.states {
            let call = &mut self.calls[call_index];
            if let Input::Steps { steps, .. } = &mut call.input {
                let read_state = Step {
                    name: Step::ITSELF.to_owned(),
                    arguments: None,
                };
                steps.insert(state.steps_before, read_state);
                call.seen.insert(state.steps_before, state.seen);
            }
        }
        self.calls
    }

    fn read_call(&mut self, line: &Value) {
        let target = Target::Export {
            module: text(line, "module").unwrap_or_default(),
            export: text(line, "export"),
        };
        let call_index = self.calls.len();
        let arguments = self.arguments(line);
        if line.get("makes_object").is_some() {
            let object = Object {
                target: target.clone(),
                call_index: match &arguments {
                    Ok(_) => Ok(call_index),
                    Err(why) => Err(why.clone()),
                },
            };
            self.objects
                .insert(text(line, "id").unwrap_or_default(), object);
        }
        let arguments = match arguments {
            Ok(arguments) => arguments,
            Err(why) => {
                self.leave_out(&why, name_of(&target), line);
                return;
            }
        };
        let args_after = line.get("args_after").and_then(reply);
        let input = Input::Call {
            arguments,
            wants_args: args_after.is_some(),
        };
        self.calls.push(Call {
            args_after,
            is_through_subclass: is_true(line, "subclass"),
            ..Call::new(target, input)
        });
        self.add_outcome(call_index, line);
    }

    fn read_step(&mut self, object_id: &str, line: &Value) {
        let arguments = self.arguments(line);
        let name = text(line, "call").or(text(line, "get")).unwrap_or_default();
        let Some(object) = self.objects.get_mut(object_id) else {
            self.leave_out("the call that made the object was not noted", name, line);
            return;
        };
        match (object.call_with_room(&self.calls), arguments) {
            (Ok(call_index), Ok(arguments)) => {
                let is_method_call = line.get("call").is_some();
                let step = Step {
                    name,
                    arguments: is_method_call.then_some(arguments),
                };
                self.add_step(call_index, object_id, step);
                self.add_outcome(call_index, line);
                self.note_state(call_index, line);
            }
            (Err(why), _) | (_, Err(why)) => {
                // The later steps would mean something else without this one.
                if object.call_index.is_ok() {
                    let why_later = "an earlier step on the object was left out";
                    object.call_index = Err(why_later.to_owned());
                }
                let name = format!("{}.{name}", name_of(&object.target));
                self.leave_out(&why, name, line);
            }
        }
    }

    fn add_step(&mut self, call_index: usize, object_id: &str, step: Step) {
        let call = &mut self.calls[call_index];
        match &mut call.input {
            Input::Steps { steps, .. } => steps.push(step),
            Input::Call { arguments, .. } => {
                // From its first step on, the steps check the object in place of the call's result.
                call.input = Input::Steps {
                    arguments: arguments.clone(),
                    steps: vec![step],
                };
                call.seen.clear();
                self.awaited.remove(object_id);
            }
            Input::Command(_) | Input::Scenario(_) => {}
        }
    }

    /// Adds the outcome and the test on `line` to a call. An outcome that is missing is awaited.
    fn add_outcome(&mut self, call_index: usize, line: &Value) {
        let call = &mut self.calls[call_index];
        let seen = seen(line);
        if seen.reply.is_none() {
            let slot = OutcomeSlot {
                call_index,
                seen_index: call.seen.len(),
            };
            self.awaited
                .insert(text(line, "id").unwrap_or_default(), slot);
        }
        call.seen.push(seen);
        if let Some(test) = text(line, "test")
            && call.tests.last() != Some(&test)
        {
            call.tests.push(test);
        }
    }

    fn note_state(&mut self, call_index: usize, line: &Value) {
        if let Some(outcome) = line.get("state")
            && outcome.get("returned").is_some()
        {
            let steps_before = self.calls[call_index].seen.len();
            self.states.insert(
                call_index,
                State {
                    steps_before,
                    seen: seen(outcome),
                },
            );
        }
    }

    fn leave_out(&mut self, why: &str, name: String, line: &Value) {
        self.recording.leave_out(why, name, 1);
        self.recording
            .coverage
            .note_gap(text(line, "test").as_slice());
    }

    /// Gives the arguments of a call or a step, or says why it is left out.
    fn arguments(&self, line: &Value) -> Result<Arguments, String> {
        let unwritable = text(line, "unwritable");
        if unwritable.is_none()
            && let Some(args) = line.get("args")
        {
            return checked_arguments(args, line.get("kwargs"), self.runtime)
                .map_err(|rule| format!("an argument cannot be written: {rule}"));
        }
        let what = shortened(&one_line(&unwritable.unwrap_or_default()), 80);
        Err(format!("an argument holds {what}"))
    }
}

impl Object {
    /// Gives the index of the object's call, or says why that call can take no further step.
    fn call_with_room(&self, calls: &[Call]) -> Result<usize, String> {
        let call_index = self.call_index.clone()?;
        if calls[call_index].seen.len() == MAX_STEPS {
            return Err("an object has over 200 steps".to_owned());
        }
        Ok(call_index)
    }
}

fn seen(outcome: &Value) -> Seen {
    Seen {
        reply: reply(outcome),
        is_output_stubbed: is_true(outcome, "output_stubbed"),
        was_read_late: is_true(outcome, "read_late"),
    }
}

fn reply(outcome: &Value) -> Option<Reply> {
    if let Some(names) = outcome.get("threw") {
        return Some(Reply::Threw(Thrown {
            types: names
                .children()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect(),
            message: String::new(),
            stack: ForeignText::default(),
            fields: outcome.get("fields").cloned(),
        }));
    }
    if let Some(why) = text(outcome, "no_form") {
        return Some(Reply::Unwritable(ForeignText::new(why)));
    }
    outcome.get("returned").cloned().map(Reply::Returned)
}

fn is_true(line: &Value, key: &str) -> bool {
    line.get(key) == Some(&Value::Bool(true))
}

fn text(line: &Value, key: &str) -> Option<String> {
    Some(line.get(key)?.as_text()?.lossy().into_owned())
}
