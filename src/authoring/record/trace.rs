//! Reads what the tracers noted. Each line is a JSON object, of one of these kinds:
//!
//! | key | the line is |
//! |---|---|
//! | `exports` | the functions and classes of a `module` |
//! | `started`, `skipped` | a test, by its name |
//! | `export` | a call in a `module`. `makes_object` says that steps may follow, and `subclass` that it went through one |
//! | `of` | a step, `call` or `get`, on the object that the call with that `id` made |
//! | `unknown_object` | a method's call on an object that no noted call made |
//! | `special_method` | a call of one, such as `__hash__`, that is never a step |
//! | `outcome_of` | the outcome of the call or step with that `id`, which was not known when that returned |
//!
//! A call or a step has its `test`, and `args` and `kwargs` as they were before it, or else `unwritable`. An outcome is
//! `returned`, `threw` with `fields`, or `no_form`. `args_after` is the outcome of reading arguments that have changed.
//! `state` is the outcome of reading the object, after a step that returned nothing.

use std::collections::HashMap;

use holdout_protocol::answer::{Reply, Thrown};
use holdout_protocol::question::{
    Arguments, Input, Step, Target, VALUE_DEPTH, ValueRole, check_value,
};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::text::{ForeignText, one_line, shortened};
use holdout_protocol::value;
use holdout_protocol::value::Value;

use super::{Call, Recording, Seen};

const MAX_STEPS: usize = 200;

/// An object that a noted call has made.
struct Object {
    target: Target,
    /// Its call's place, or why its steps cannot be kept from here on.
    place: Result<usize, String>,
}

struct Reader<'a> {
    runtime: Runtime,
    recording: &'a mut Recording,
    calls: Vec<Call>,
    objects: HashMap<String, Object>,
    /// For each outcome that is still to come, the place of its call and its own place among that call's.
    awaited: HashMap<String, (usize, usize)>,
    /// For a call's place, its object's latest state, and how many steps came before that.
    states: HashMap<usize, (usize, Seen)>,
}

pub(super) fn read(lines: &[u8], runtime: Runtime, recording: &mut Recording) -> Vec<Call> {
    let (objects, awaited, states) = Default::default();
    let mut reader = Reader {
        runtime,
        recording,
        calls: Vec::new(),
        objects,
        awaited,
        states,
    };
    for line in lines
        .split(|&byte| byte == b'\n')
        .filter(|line| !line.is_empty())
    {
        match value::parse(line, 4 * VALUE_DEPTH) {
            Ok(line) => reader.take(&line),
            Err(_) => reader.recording.leave_out(
                "the tracer's note is cut short or too deep",
                "a call".to_owned(),
                1,
            ),
        }
    }
    for (place, (position, state)) in reader.states {
        let call = &mut reader.calls[place];
        if let Input::Steps { steps, .. } = &mut call.input {
            steps.insert(
                position,
                Step {
                    name: Step::ITSELF.to_owned(),
                    arguments: None,
                },
            );
            call.seen.insert(position, state);
        }
    }
    reader.calls
}

impl Reader<'_> {
    fn take(&mut self, line: &Value) {
        let coverage = &mut self.recording.coverage;
        if let Some(names) = line.get("exports") {
            let module = text(line, "module").unwrap_or_default();
            names
                .children()
                .filter_map(Value::as_str)
                .for_each(|name| coverage.add_export(&module, name));
        } else if let Some(test) = text(line, "started") {
            coverage.add_test(test);
        } else if let Some(test) = text(line, "skipped") {
            coverage.skip_test(&test);
        } else if let Some(id) = text(line, "outcome_of") {
            if let Some((call, position)) = self.awaited.remove(&id) {
                self.calls[call].seen[position] = seen(line);
            }
        } else if line.get("unknown_object").is_some() {
            let why = "the object was not made by a call to the module";
            self.leave_out(why, text(line, "export").unwrap_or_default(), line);
        } else if line.get("special_method").is_some() {
            self.leave_out(
                "no case calls this special method",
                text(line, "export").unwrap_or_default(),
                line,
            );
        } else if let Some(id) = text(line, "of") {
            self.step(&id, line);
        } else {
            self.call(line);
        }
    }

    fn call(&mut self, line: &Value) {
        let target = Target::Export {
            module: text(line, "module").unwrap_or_default(),
            export: text(line, "export"),
        };
        let given = self.arguments(line);
        if line.get("makes_object").is_some() {
            let place = given
                .as_ref()
                .map(|_| self.calls.len())
                .map_err(String::clone);
            self.objects.insert(
                text(line, "id").unwrap_or_default(),
                Object {
                    target: target.clone(),
                    place,
                },
            );
        }
        let arguments = match given {
            Ok(arguments) => arguments,
            Err(why) => return self.leave_out(&why, super::name_of(&target), line),
        };
        let args_after = line.get("args_after").and_then(reply);
        self.calls.push(Call {
            target,
            input: Input::Call {
                arguments,
                wants_args: args_after.is_some(),
            },
            seen: Vec::new(),
            args_after,
            tests: Vec::new(),
            is_through_subclass: line.get("subclass") == Some(&Value::Bool(true)),
        });
        self.add_outcome(self.calls.len() - 1, line);
    }

    fn step(&mut self, id: &str, line: &Value) {
        let given = self.arguments(line);
        let name = text(line, "call").or(text(line, "get")).unwrap_or_default();
        let Some(object) = self.objects.get_mut(id) else {
            return self.leave_out("the call that made the object was not noted", name, line);
        };
        let usable = object.place.clone().and_then(|place| match given {
            _ if self.calls[place].seen.len() == MAX_STEPS => {
                Err("an object has over 200 steps".to_owned())
            }
            given => given.map(|arguments| (place, arguments)),
        });
        let (place, arguments) = match usable {
            Ok(usable) => usable,
            Err(why) => {
                // The later steps would mean something else without this one.
                if object.place.is_ok() {
                    object.place = Err("an earlier step on the object was left out".to_owned());
                }
                let name = format!("{}.{name}", super::name_of(&object.target));
                return self.leave_out(&why, name, line);
            }
        };
        let step = Step {
            name,
            arguments: line.get("call").map(|_| arguments),
        };
        let call = &mut self.calls[place];
        match &mut call.input {
            Input::Steps { steps, .. } => steps.push(step),
            Input::Call { arguments, .. } => {
                // The steps check the object, in place of its form.
                call.input = Input::Steps {
                    arguments: arguments.clone(),
                    steps: vec![step],
                };
                call.seen.clear();
                self.awaited.remove(id);
            }
            Input::Command(_) => {}
        }
        self.add_outcome(place, line);
        if let Some(state) = line
            .get("state")
            .filter(|state| state.get("returned").is_some())
        {
            self.states
                .insert(place, (self.calls[place].seen.len(), seen(state)));
        }
    }

    fn leave_out(&mut self, why: &str, name: String, line: &Value) {
        self.recording.leave_out(why, name, 1);
        self.recording
            .coverage
            .note_gap(text(line, "test").as_slice());
    }

    fn add_outcome(&mut self, place: usize, line: &Value) {
        let call = &mut self.calls[place];
        let seen = seen(line);
        if seen.reply.is_none() {
            self.awaited.insert(
                text(line, "id").unwrap_or_default(),
                (place, call.seen.len()),
            );
        }
        call.seen.push(seen);
        call.tests
            .extend(text(line, "test").filter(|test| call.tests.last() != Some(test)));
    }

    /// The error says why the call is left out.
    fn arguments(&self, line: &Value) -> Result<Arguments, String> {
        match (text(line, "unwritable"), line.get("args")) {
            (None, Some(args)) => arguments(args, line.get("kwargs"), self.runtime)
                .map_err(|rule| format!("an argument cannot be written: {rule}")),
            (what, _) => Err(format!(
                "an argument holds {}",
                shortened(&one_line(&what.unwrap_or_default()), 80)
            )),
        }
    }
}

pub(super) fn arguments(
    args: &Value,
    kwargs: Option<&Value>,
    runtime: Runtime,
) -> Result<Arguments, &'static str> {
    let kwargs = kwargs.filter(|kwargs| **kwargs != Value::object([]));
    if kwargs
        .is_some_and(|kwargs| kwargs.as_object().is_none() || !runtime.capabilities().has_kwargs)
    {
        return Err("kwargs must be an object, and only Python has them");
    }
    let mut all = args
        .children()
        .chain(kwargs.into_iter().flat_map(Value::children));
    all.try_for_each(|value| check_value(value, runtime, ValueRole::Drawn))?;
    Ok(Arguments {
        args: args.clone(),
        kwargs: kwargs.cloned(),
    })
}

fn seen(line: &Value) -> Seen {
    let is_set = |key| line.get(key) == Some(&Value::Bool(true));
    Seen {
        reply: reply(line),
        is_output_stubbed: is_set("output_stubbed"),
        was_read_late: is_set("read_late"),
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
    let no_form = text(outcome, "no_form").map(|why| Reply::Unwritable(ForeignText::new(why)));
    no_form.or(outcome.get("returned").cloned().map(Reply::Returned))
}

fn text(line: &Value, key: &str) -> Option<String> {
    Some(line.get(key)?.as_text()?.lossy().into_owned())
}
