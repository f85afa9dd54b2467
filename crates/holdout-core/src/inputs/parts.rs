//! An input as a flat list of parts, whatever its runtime. A part is one argument, a command's
//! stdin, one of its files, or the JSON or a field of a request.

use holdout_protocol::digest::Digest;
use holdout_protocol::http::{Body, Request};
use holdout_protocol::question::{Arguments, CommandInput, Input, WORD_BYTES};
use holdout_protocol::value::{Text, Value, repeated_key, tagged};

use crate::plan::written_scenario;

/// Where a part stands in an input.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The name of the step, if the part is an argument of a step.
    pub step: Option<String>,
    pub slot: Slot,
}

/// Where a part stands in one call or one command.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// The positional argument with this index.
    Arg(usize),
    /// The keyword argument with this name.
    Kwarg(Text),
    Stdin,
    /// The content of the file with this name.
    File(String),
}

impl From<Slot> for Place {
    fn from(slot: Slot) -> Self {
        Self { step: None, slot }
    }
}

/// Hashes an input. Two inputs have the same digest only if they are the same call, down to the
/// names of its arguments and steps.
pub fn digest(input: &Input) -> Digest {
    let mut lines = vec![input.described()];
    if let Input::Scenario(scenario) = input {
        lines.push(Value::object(written_scenario(scenario, &[])).to_json());
    }
    if let Input::Steps { steps, .. } = input {
        for step in steps {
            lines.push(match &step.arguments {
                Some(arguments) => format!("{}({})", step.name, arguments.listed()),
                None => step.name.clone(),
            });
        }
    }
    Digest::of(lines.join("\n").as_bytes())
}

/// Measures an input as the number of its steps plus the bytes of its parts as JSON. This is what
/// shrinking makes smaller.
pub fn size(input: &Input) -> usize {
    let steps = match input {
        Input::Steps { steps, .. } => steps.len(),
        // One request fewer is worth more than any shorter text.
        Input::Scenario(scenario) => 1000 * scenario.steps.len(),
        Input::Call { .. } | Input::Command(_) => 0,
    };
    let bytes: usize = of(input)
        .iter()
        .map(|(_, value)| value.to_json().len())
        .sum();
    steps + bytes
}

/// Lists the parts of an input, each with its place.
pub(super) fn of(input: &Input) -> Vec<(Place, Value)> {
    match input {
        Input::Call { arguments, .. } => of_arguments(arguments, None),
        Input::Steps { arguments, steps } => {
            let mut parts = of_arguments(arguments, None);
            for step in steps {
                if let Some(arguments) = &step.arguments {
                    parts.extend(of_arguments(arguments, Some(&step.name)));
                }
            }
            parts
        }
        Input::Command(command) => of_command(command),
        Input::Scenario(scenario) => {
            let requests = scenario.steps.iter().map(|step| &step.request);
            requests.flat_map(of_request).collect()
        }
    }
}

/// Copies an input with new values for its parts, which are in the order that [`of`] gives. Gives
/// `None` if a command cannot be given one of them.
pub(super) fn replaced(input: &Input, values: Vec<Value>) -> Option<Input> {
    let mut input = input.clone();
    let mut values = values.into_iter();
    match &mut input {
        Input::Call { arguments, .. } => fill_arguments(arguments, &mut values)?,
        Input::Steps { arguments, steps } => {
            fill_arguments(arguments, &mut values)?;
            for arguments in steps.iter_mut().filter_map(|step| step.arguments.as_mut()) {
                fill_arguments(arguments, &mut values)?;
            }
        }
        Input::Command(command) => fill_command(command, &mut values)?,
        Input::Scenario(scenario) => {
            for step in &mut scenario.steps {
                fill_request(&mut step.request, &mut values)?;
            }
        }
    }
    Some(input)
}

/// Copies an input, and adds those arguments of `template` that it lacks. The copy then has a part
/// for each schema.
pub(super) fn widened(input: &Input, template: &Input) -> Input {
    let mut input = input.clone();
    match (&mut input, template) {
        (
            Input::Call { arguments, .. } | Input::Steps { arguments, .. },
            Input::Call {
                arguments: wanted, ..
            },
        ) => widen_arguments(arguments, wanted),
        (Input::Command(command), Input::Command(wanted)) => {
            let missing = wanted.args.iter().skip(command.args.len());
            command.args.extend(missing.cloned());
        }
        _ => {}
    }
    input
}

/// Removes each field that has the key of an earlier one.
pub(super) fn remove_repeated_keys(fields: &mut Vec<(Text, Value)>) {
    while let Some(index) = repeated_key(fields) {
        fields.remove(index);
    }
}

fn of_arguments(arguments: &Arguments, step: Option<&str>) -> Vec<(Place, Value)> {
    let place = |slot| Place {
        step: step.map(str::to_owned),
        slot,
    };
    let mut parts = Vec::new();
    for (index, value) in arguments.args.children().enumerate() {
        parts.push((place(Slot::Arg(index)), value.clone()));
    }
    for (name, value) in keyword_fields(arguments) {
        parts.push((place(Slot::Kwarg(name.clone())), value.clone()));
    }
    parts
}

fn of_command(command: &CommandInput) -> Vec<(Place, Value)> {
    let mut parts = Vec::new();
    for (index, arg) in command.args.iter().enumerate() {
        parts.push((Slot::Arg(index).into(), arg.as_str().into()));
    }
    parts.push((Slot::Stdin.into(), tagged::text_or_bytes(&command.stdin)));
    for (name, content) in &command.files {
        let place = Slot::File(name.clone()).into();
        parts.push((place, tagged::text_or_bytes(content)));
    }
    parts
}

/// Gives the fields of a request's query and form, and then its JSON.
fn of_request(request: &Request) -> Vec<(Place, Value)> {
    let place = |slot| Place {
        step: Some(format!("{} {}", request.method, request.path)),
        slot,
    };
    let mut fields = Vec::from_iter(&request.query);
    if let Some(Body::Form(form)) = &request.body {
        fields.extend(form);
    }
    let mut parts = Vec::new();
    for (name, value) in fields {
        parts.push((
            place(Slot::Kwarg(name.as_str().into())),
            value.as_str().into(),
        ));
    }
    if let Some(Body::Json(json)) = &request.body {
        parts.push((place(Slot::Arg(0)), json.clone()));
    }
    parts
}

fn fill_request(request: &mut Request, values: &mut impl Iterator<Item = Value>) -> Option<()> {
    let mut fields = Vec::from_iter(&mut request.query);
    let mut json = None;
    match &mut request.body {
        Some(Body::Form(form)) => fields.extend(form),
        Some(Body::Json(own)) => json = Some(own),
        _ => {}
    }
    for (_, value) in fields {
        *value = values.next()?.as_str()?.to_owned();
    }
    if let Some(json) = json {
        *json = values.next()?;
    }
    Some(())
}

fn fill_arguments(
    arguments: &mut Arguments,
    values: &mut impl Iterator<Item = Value>,
) -> Option<()> {
    fill_children(&mut arguments.args, values)?;
    if let Some(kwargs) = &mut arguments.kwargs {
        fill_children(kwargs, values)?;
    }
    Some(())
}

fn fill_children(holder: &mut Value, values: &mut impl Iterator<Item = Value>) -> Option<()> {
    for position in 0..holder.children().count() {
        *holder.child_mut(position)? = values.next()?;
    }
    Some(())
}

fn fill_command(
    command: &mut CommandInput,
    values: &mut impl Iterator<Item = Value>,
) -> Option<()> {
    for arg in &mut command.args {
        let value = values.next()?;
        let word = value.as_str()?;
        if word.contains('\0') || word.len() > WORD_BYTES {
            return None;
        }
        *arg = word.to_owned();
    }
    command.stdin = tagged::as_bytes(&values.next()?)?;
    for (_, content) in &mut command.files {
        *content = tagged::as_bytes(&values.next()?)?;
    }
    Some(())
}

fn widen_arguments(arguments: &mut Arguments, wanted: &Arguments) {
    let missing = wanted
        .args
        .children()
        .skip(arguments.args.children().count());
    arguments.args = arguments.args.children().chain(missing).cloned().collect();

    let mut fields = [keyword_fields(arguments), keyword_fields(wanted)].concat();
    remove_repeated_keys(&mut fields);
    arguments.kwargs = (!fields.is_empty()).then(|| Value::Object(fields.into()));
}

fn keyword_fields(arguments: &Arguments) -> &[(Text, Value)] {
    arguments
        .kwargs
        .as_ref()
        .and_then(Value::as_object)
        .unwrap_or_default()
}
