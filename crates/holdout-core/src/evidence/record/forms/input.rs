//! A generated input, as a record has it. The keys of an input tell its kind.

use holdout_protocol::question::{Arguments, CommandInput, Input, Step};
use holdout_protocol::value::{Value, tagged};

use super::content::{file, read_bytes, read_file};
use crate::evidence::flaw::EvidenceFlaw;
use crate::evidence::record::fields::{Fields, Read, Written, typed};
use crate::plan::{scenario_of, written_scenario};

pub(super) fn input(input: &Input) -> Value {
    match input {
        Input::Call {
            arguments,
            wants_args,
        } => {
            let mut fields: Written = arguments.fields().collect();
            fields.push(("wants_args", Value::Bool(*wants_args)));
            Value::object(fields)
        }
        Input::Steps { arguments, steps } => {
            let mut fields: Written = arguments.fields().collect();
            fields.push(("steps", steps.iter().map(step).collect()));
            Value::object(fields)
        }
        Input::Command(command) => command_input(command),
        Input::Scenario(scenario) => {
            Value::object([("scenario", Value::object(written_scenario(scenario, &[])))])
        }
    }
}

pub(super) fn read_input(value: Value) -> Read<Input> {
    Fields::read(value, |fields| {
        if let Some(written) = fields.optional("scenario") {
            let scenario = scenario_of(written).ok_or(EvidenceFlaw::Malformed)?;
            return Ok(Input::Scenario(Box::new(scenario)));
        }
        if fields.has("stdin") {
            return Ok(Input::Command(Box::new(read_command_input(fields)?)));
        }
        let arguments = read_arguments(fields).ok_or(EvidenceFlaw::Malformed)?;
        if fields.has("steps") {
            let steps = fields.list("steps", read_step)?;
            return Ok(Input::Steps { arguments, steps });
        }
        Ok(Input::Call {
            arguments,
            wants_args: fields.typed("wants_args")?,
        })
    })
}

/// Reads `args` and `kwargs`. Gives `None` for an object that has no `args`.
pub(super) fn read_arguments(fields: &mut Fields) -> Option<Arguments> {
    Some(Arguments {
        args: fields.optional("args")?,
        kwargs: fields.optional("kwargs"),
    })
}

fn step(step: &Step) -> Value {
    let mut fields = Written::new();
    if let Some(arguments) = &step.arguments {
        fields.extend(arguments.fields());
    }
    fields.push(("name", step.name.as_str().into()));
    Value::object(fields)
}

fn read_step(value: Value) -> Read<Step> {
    Fields::read(value, |fields| {
        Ok(Step {
            name: fields.typed("name")?,
            arguments: read_arguments(fields),
        })
    })
}

fn command_input(command: &CommandInput) -> Value {
    let files = command
        .files
        .iter()
        .map(|(name, content)| file(name, Some(content)));
    Value::object([
        ("args", typed(&command.args)),
        ("stdin", tagged::text_or_bytes(&command.stdin)),
        ("env", typed(&command.env)),
        ("files", files.collect()),
        ("wanted_files", typed(&command.wanted_files)),
        ("wants_stdout", Value::Bool(command.wants_stdout)),
        ("wants_stderr", Value::Bool(command.wants_stderr)),
    ])
}

fn read_command_input(fields: &mut Fields) -> Read<CommandInput> {
    Ok(CommandInput {
        args: fields.typed("args")?,
        stdin: read_bytes(fields.take("stdin")?)?,
        env: fields.typed("env")?,
        files: fields.list("files", read_input_file)?,
        wanted_files: fields.typed("wanted_files")?,
        wants_stdout: fields.typed("wants_stdout")?,
        wants_stderr: fields.typed("wants_stderr")?,
    })
}

fn read_input_file(value: Value) -> Read<(String, Vec<u8>)> {
    let (name, content) = read_file(value)?;
    Ok((name, content.unwrap_or_default()))
}
