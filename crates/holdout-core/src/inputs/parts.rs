//! An input as a list of values, whatever its runtime.

use holdout_protocol::digest::Digest;
use holdout_protocol::question::{Arguments, Input, WORD_BYTES};
use holdout_protocol::value::{Text, Value, repeated_key, tagged};

/// Where a value stands in an input.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The name of the step, for an argument of one.
    pub step: Option<String>,
    pub slot: Slot,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    Arg(usize),
    Kwarg(Text),
    Stdin,
    File(String),
}

impl From<Slot> for Place {
    fn from(slot: Slot) -> Self {
        Self { step: None, slot }
    }
}

pub(super) fn of(input: &Input) -> Vec<(Place, Value)> {
    match input {
        Input::Call { arguments, .. } => listed(arguments, None).collect(),
        Input::Steps { arguments, steps } => {
            let later = steps
                .iter()
                .filter_map(|step| Some(listed(step.arguments.as_ref()?, Some(&step.name))));
            listed(arguments, None).chain(later.flatten()).collect()
        }
        Input::Command(command) => {
            let args = command
                .args
                .iter()
                .enumerate()
                .map(|(index, arg)| (Slot::Arg(index), arg.as_str().into()));
            let files = command
                .files
                .iter()
                .map(|(name, bytes)| (Slot::File(name.clone()), tagged::text_or_bytes(bytes)));
            let all = args
                .chain([(Slot::Stdin, tagged::text_or_bytes(&command.stdin))])
                .chain(files);
            all.map(|(slot, value)| (slot.into(), value)).collect()
        }
    }
}

/// `values` are in the order of [`of`]. `None` where a command cannot be given one of them.
pub(super) fn replaced(input: &Input, values: Vec<Value>) -> Option<Input> {
    let (mut input, mut values) = (input.clone(), values.into_iter());
    match &mut input {
        Input::Call { arguments, .. } => fill(arguments, &mut values)?,
        Input::Steps { arguments, steps } => {
            let later = steps.iter_mut().filter_map(|step| step.arguments.as_mut());
            [arguments]
                .into_iter()
                .chain(later)
                .try_for_each(|arguments| fill(arguments, &mut values))?;
        }
        Input::Command(command) => {
            for arg in &mut command.args {
                *arg = values
                    .next()?
                    .as_str()
                    .filter(|arg| !arg.contains('\0') && arg.len() <= WORD_BYTES)?
                    .to_owned();
            }
            for bytes in [&mut command.stdin]
                .into_iter()
                .chain(command.files.iter_mut().map(|(_, bytes)| bytes))
            {
                *bytes = tagged::as_bytes(&values.next()?)?;
            }
        }
    }
    Some(input)
}

/// The input, with those of the blank's arguments that it lacks.
pub(super) fn widened(input: &Input, blank: &Input) -> Input {
    let mut input = input.clone();
    match (&mut input, blank) {
        (
            Input::Call { arguments, .. } | Input::Steps { arguments, .. },
            Input::Call {
                arguments: wanted, ..
            },
        ) => {
            let more = wanted
                .args
                .children()
                .skip(arguments.args.children().count());
            arguments.args = arguments.args.children().chain(more).cloned().collect();
            let mut named = arguments
                .kwargs
                .iter()
                .chain(&wanted.kwargs)
                .filter_map(Value::as_object)
                .collect::<Vec<_>>()
                .concat();
            while let Some(index) = repeated_key(&named) {
                named.remove(index);
            }
            arguments.kwargs = (!named.is_empty()).then(|| Value::Object(named.into()));
        }
        (Input::Command(own), Input::Command(wanted)) => own
            .args
            .extend(wanted.args.iter().skip(own.args.len()).cloned()),
        _ => {}
    }
    input
}

/// Two inputs have the same digest only if they are the same call, with the names of its arguments and steps.
pub fn digest(input: &Input) -> Digest {
    let mut lines = vec![input.described()];
    if let Input::Steps { steps, .. } = input {
        for step in steps {
            let arguments = step
                .arguments
                .as_ref()
                .map(|arguments| format!("({})", arguments.listed()));
            lines.push(format!("{}{}", step.name, arguments.unwrap_or_default()));
        }
    }
    Digest::of(lines.join("\n").as_bytes())
}

/// A value inside a part, which a mutation or a cut may act on.
#[derive(Clone)]
pub(super) struct Site {
    pub(super) part: usize,
    /// The position of each step down, among its siblings.
    pub(super) route: Vec<usize>,
    /// The key that it stands under, or that its list does.
    pub(super) key: Option<Text>,
}

impl Site {
    pub(super) fn in_values<'a>(&self, values: &'a mut [Value]) -> Option<&'a mut Value> {
        self.route
            .iter()
            .try_fold(values.get_mut(self.part)?, |value, &position| {
                value.child_mut(position)
            })
    }
}

/// Shows `visit` a value and all inside it, outermost first. Of a tagged value, only its items are inside it.
pub(super) fn walk(part: usize, value: &Value, visit: &mut impl FnMut(&Site, &Value)) {
    descend(
        &mut Site {
            part,
            route: Vec::new(),
            key: None,
        },
        value,
        visit,
    );
}

fn descend(site: &mut Site, value: &Value, visit: &mut impl FnMut(&Site, &Value)) {
    visit(site, value);
    let outer_key = site.key.clone();
    let is_tagged = value.get(tagged::KEY).is_some();
    for (position, child) in value.children().enumerate() {
        site.route.push(position);
        site.key = value
            .as_object()
            .map(|fields| fields[position].0.clone())
            .or(outer_key.clone());
        match child {
            _ if !is_tagged => descend(site, child, visit),
            Value::List(_) => descend(site, child, visit),
            Value::Object(fields)
                if value.get(tagged::KEY).and_then(Value::as_str) == Some("new") =>
            {
                let args = fields
                    .iter()
                    .position(|(key, _)| key.as_bytes() == b"args")
                    .unwrap_or_default();
                for (index, arg) in child
                    .get("args")
                    .into_iter()
                    .flat_map(Value::children)
                    .enumerate()
                {
                    site.route.extend([args, index]);
                    descend(site, arg, visit);
                    site.route.truncate(site.route.len() - 2);
                }
            }
            _ => {}
        }
        site.route.pop();
    }
}

fn listed<'a>(
    arguments: &'a Arguments,
    step: Option<&'a String>,
) -> impl Iterator<Item = (Place, Value)> {
    let named = arguments
        .kwargs
        .iter()
        .filter_map(Value::as_object)
        .flatten();
    let slots = arguments
        .args
        .children()
        .enumerate()
        .map(|(index, value)| (Slot::Arg(index), value));
    let slots = slots.chain(named.map(|(name, value)| (Slot::Kwarg(name.clone()), value)));
    slots.map(move |(slot, value)| {
        (
            Place {
                step: step.cloned(),
                slot,
            },
            value.clone(),
        )
    })
}

fn fill(arguments: &mut Arguments, values: &mut impl Iterator<Item = Value>) -> Option<()> {
    for holder in [&mut arguments.args]
        .into_iter()
        .chain(&mut arguments.kwargs)
    {
        for position in 0..holder.children().count() {
            *holder.child_mut(position)? = values.next()?;
        }
    }
    Some(())
}
