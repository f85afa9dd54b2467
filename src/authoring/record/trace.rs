//! Reads what the tracers noted.
//!
//! A line is a JSON object with `module`, and either `export` for a call, or `of` with `call` or `get` for a step on the
//! object whose making had that `id`. It has `args` and `kwargs` as they were before the call, or `unwritable`; and
//! where they are known, `returned` or `threw`, and `changes_args`.

use std::collections::HashMap;

use super::{Call, Recording};
use crate::question::{Arguments, Input, Purpose, Reply, Runtime, Step, Target, Thrown, VALUE_DEPTH, check_value};
use crate::text::{ForeignText, one_line, shortened};
use crate::value::{self, Value};

const MAX_STEPS: usize = 200;

pub(super) fn read(lines: &[u8], runtime: Runtime, recording: &mut Recording) -> Vec<Call> {
    // For each object, its call's place, until a step cannot be written and the later ones would mean something else.
    let (mut calls, mut objects) = (Vec::<Call>::new(), HashMap::<String, (Target, Option<usize>)>::new());
    for line in lines.split(|&byte| byte == b'\n').filter_map(|line| value::parse(line, 4 * VALUE_DEPTH).ok()) {
        let text = |key| line.get(key).and_then(Value::as_str).map(str::to_owned);
        let given = match (text("unwritable"), line.get("args")) {
            (None, Some(args)) => {
                arguments(args, line.get("kwargs"), runtime).map_err(|_| "an argument cannot be written".to_owned())
            }
            (what, _) => Err(format!("an argument holds {}", shortened(&one_line(&what.unwrap_or_default()), 80))),
        };
        let Some(id) = text("of") else {
            let target = Target::Export { module: text("module").unwrap_or_default(), export: text("export") };
            objects.extend(text("id").map(|id| (id, (target.clone(), given.is_ok().then_some(calls.len())))));
            let wants_args = line.get("changes_args") == Some(&Value::Bool(true));
            match given {
                Ok(arguments) => {
                    calls.push(Call { target, input: Input::Call { arguments, wants_args }, seen: vec![seen(&line)] })
                }
                Err(why) => recording.leave_out(&why, &target),
            }
            continue;
        };
        let Some((target, slot)) = objects.get_mut(&id) else { continue };
        let Some(call) = slot.map(|place| &mut calls[place]) else { continue };
        let step = given.and_then(|arguments| match (text("call"), text("get")) {
            _ if call.seen.len() == MAX_STEPS => Err("an object has over 200 steps".to_owned()),
            (Some(name), _) => Ok(Step { name, arguments: Some(arguments) }),
            (_, name) => Ok(Step { name: name.unwrap_or_default(), arguments: None }),
        });
        match (step, &mut call.input) {
            (Ok(step), Input::Steps { steps, .. }) => {
                steps.push(step);
                call.seen.push(seen(&line));
            }
            (Ok(step), Input::Call { arguments, .. }) => {
                (call.input, call.seen) =
                    (Input::Steps { arguments: arguments.clone(), steps: vec![step] }, vec![seen(&line)]);
            }
            (step, _) => {
                recording
                    .leave_out(&format!("{}, so the steps stop before it", step.err().unwrap_or_default()), target);
                *slot = None;
            }
        }
    }
    calls
}

pub(super) fn arguments(args: &Value, kwargs: Option<&Value>, runtime: Runtime) -> Result<Arguments, &'static str> {
    let kwargs = kwargs.filter(|kwargs| **kwargs != Value::object([]));
    if kwargs.is_some_and(|kwargs| kwargs.as_object().is_none() || runtime != Runtime::Python) {
        return Err("kwargs must be an object, and only Python has them");
    }
    let mut all = args.children().chain(kwargs.into_iter().flat_map(Value::children));
    all.try_for_each(|value| check_value(value, runtime, Purpose::Drawn))?;
    Ok(Arguments { args: args.clone(), kwargs: kwargs.cloned() })
}

fn seen(line: &Value) -> Option<Reply> {
    let threw = line.get("threw").map(|names| names.children().filter_map(Value::as_str).map(str::to_owned).collect());
    let threw =
        threw.map(|types| Reply::Threw(Thrown { types, message: String::new(), stack: ForeignText::default() }));
    threw.or(line.get("returned").cloned().map(Reply::Returned))
}
