//! Writes a case as a plan would have it. This is the one way for an expectation to become a value again, and it is
//! only for the plan's owner and for public cases.

use holdout_protocol::question::{Arguments, CommandInput, Input, Target};
use holdout_protocol::tools::{ScriptedReply, ToolScript};
use holdout_protocol::value::{Value, tagged};

use super::expectation::{Check, CommandExpectation, Comparison, Expectation};
use super::read::ExpectedCalls;
use super::{Case, Plan};

type Fields = Vec<(&'static str, Value)>;

impl Case {
    /// Its export, input and expectation.
    pub fn written(&self) -> Fields {
        let mut fields = Fields::new();
        if let Target::Export {
            export: Some(export),
            ..
        } = &*self.question.target
        {
            fields.push(("export", export.as_str().into()));
        }
        fields.extend(with_expectation(&self.question.input, &self.expectation));
        fields
    }

    /// A plan of this case alone, in the setting of the plan that it is from.
    pub fn as_plan(&self, plan: &Plan) -> Value {
        let target = match &*self.question.target {
            Target::Export { module, .. } => ("module", module.as_str().into()),
            Target::Command(words) => (
                "command",
                words.iter().map(|word| word.as_str().into()).collect(),
            ),
        };
        let Comparison {
            strict,
            absolute,
            relative,
            unordered,
            trim,
            ignore,
        } = &*self.comparison;
        let pointer = |segments: &Vec<String>| {
            segments
                .iter()
                .map(|one| format!("/{}", one.replace('~', "~0").replace('/', "~1")))
                .collect::<String>()
                .into()
        };
        let compare = [
            strict.then_some(("strict", Value::Bool(true))),
            (*absolute > 0.0).then_some(("abs", Value::Float(*absolute))),
            (*relative > 0.0).then_some(("rel", Value::Float(*relative))),
            unordered.then_some(("unordered", Value::Bool(true))),
            trim.then_some(("trim", Value::Bool(true))),
            (!ignore.is_empty()).then(|| ("ignore", ignore.iter().map(pointer).collect())),
        ];
        let compare = compare
            .iter()
            .any(Option::is_some)
            .then(|| ("compare", Value::object(compare.into_iter().flatten())));
        let timeout = (
            "case_timeout_secs",
            Value::Float(self.question.timeout.as_secs_f64()),
        );
        let tools = self
            .question
            .script
            .iter()
            .zip(&self.expected_calls)
            .flat_map(|(script, expected_calls)| tools(script, expected_calls));
        let case = Value::object(self.written().into_iter().chain(tools).chain(compare));
        let cases = ("cases", [case].into_iter().collect());
        let group = Value::object([
            ("name", "case".into()),
            target,
            ("public", Value::Bool(true)),
            timeout,
            cases,
        ]);
        let fields = [("protocol".into(), plan.protocol.name().into())]
            .into_iter()
            .chain(plan.settings.iter().cloned());
        Value::Object(
            fields
                .chain([("groups".into(), [group].into_iter().collect())])
                .collect(),
        )
    }
}

fn tools(script: &ToolScript, expected_calls: &ExpectedCalls) -> Fields {
    let reply = |ScriptedReply {
                     arguments,
                     result,
                     delay,
                     times,
                 }: &ScriptedReply| {
        let result = result.clone().map_or_else(
            |error| Some(("throws", error)),
            |value| Some(("returns", value?)),
        );
        let has_delay = !delay.is_zero() || expected_calls.max_concurrent.is_some();
        let delay = has_delay.then(|| ("delay_ms", (delay.as_millis() as i64).into()));
        let times = (*times > 1).then(|| ("times", (*times as i64).into()));
        Value::object(
            arguments
                .iter()
                .flat_map(Arguments::fields)
                .chain(result)
                .chain(delay)
                .chain(times),
        )
    };
    let tools = script.tools.iter().map(|(name, tool)| {
        let replies = ("replies", tool.replies.iter().map(reply).collect());
        (
            name.as_str(),
            Value::object(
                tool.is_async
                    .then_some(("async", Value::Bool(true)))
                    .into_iter()
                    .chain([replies]),
            ),
        )
    });
    let calls = expected_calls.calls.as_ref().map(|calls| {
        (
            "calls",
            calls
                .iter()
                .map(|call| written_call(&call.tool, call.arguments.as_ref()))
                .collect(),
        )
    });
    let order = expected_calls
        .in_any_order
        .then(|| ("calls_order", "any".into()));
    let most = expected_calls
        .max_concurrent
        .map(|most| ("max_concurrent", (most as i64).into()));
    [Some(("tools", Value::object(tools))), calls, order, most]
        .into_iter()
        .flatten()
        .collect()
}

fn written_call(tool: &str, arguments: Option<&Arguments>) -> Value {
    Value::object(
        [("tool", tool.into())]
            .into_iter()
            .chain(arguments.into_iter().flat_map(Arguments::fields)),
    )
}

fn with_expectation(input: &Input, expectation: &Expectation) -> Fields {
    let (mut fields, checks) = match (input, expectation) {
        // A plan cannot say that a call may either return or throw.
        (_, Expectation::Either(accepted)) if let Some(first) = accepted.first() => {
            return with_expectation(input, first);
        }
        (
            Input::Call { arguments, .. } | Input::Steps { arguments, .. },
            Expectation::Steps(checks),
        ) => (listed(arguments), &checks[..]),
        (Input::Call { arguments, .. } | Input::Steps { arguments, .. }, _) => {
            (listed(arguments), &[][..])
        }
        (Input::Command(input), _) => (command_input(input), &[][..]),
    };
    if let Input::Steps { steps, .. } = input {
        let steps = steps.iter().enumerate().map(|(index, step)| {
            let name = (
                if step.arguments.is_some() {
                    "call"
                } else {
                    "get"
                },
                step.name.as_str().into(),
            );
            let check = checks
                .get(index)
                .and_then(Option::as_ref)
                .map(Check::written);
            Value::object(
                [name]
                    .into_iter()
                    .chain(step.arguments.iter().flat_map(listed))
                    .chain(check),
            )
        });
        fields.push(("steps", steps.collect()));
    }
    match expectation {
        Expectation::Call { check, args_after } => {
            fields.push(check.written());
            fields.extend(args_after.clone().map(|args| ("args_after", args)));
        }
        Expectation::Command(accepted) => {
            fields.push(one_of(accepted.iter().map(command_result).collect()))
        }
        _ => {}
    }
    fields
}

impl Check {
    pub fn written(&self) -> (&'static str, Value) {
        match self {
            Self::OneOf(values) => one_of(values.clone()),
            Self::Schema(schema) => ("schema", schema.written.clone()),
            Self::Throws {
                class,
                message,
                fields,
            } => {
                let class = class.as_deref().map(|class| ("type", class.into()));
                let message = message
                    .as_ref()
                    .map(|message| ("message", message.as_str().into()));
                let fields = fields.clone().map(|fields| ("fields", fields));
                (
                    "throws",
                    Value::object(class.into_iter().chain(message).chain(fields)),
                )
            }
        }
    }
}

fn one_of(values: Vec<Value>) -> (&'static str, Value) {
    match <[Value; 1]>::try_from(values) {
        Ok([value]) => ("expected", value),
        Err(values) => ("one_of", Value::List(values.into())),
    }
}

fn listed(arguments: &Arguments) -> Fields {
    let all = [
        ("args", Some(&arguments.args)),
        ("kwargs", arguments.kwargs.as_ref()),
    ];
    all.into_iter()
        .filter_map(|(key, value)| {
            Some((
                key,
                value
                    .filter(|value| value.children().next().is_some())?
                    .clone(),
            ))
        })
        .collect()
}

fn command_input(input: &CommandInput) -> Fields {
    let env = input
        .env
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str().into()));
    let files = input
        .files
        .iter()
        .map(|(name, content)| (name.as_str(), tagged::text_or_bytes(content)));
    let mut fields = vec![
        (
            "args",
            input.args.iter().map(|arg| arg.as_str().into()).collect(),
        ),
        ("env", Value::object(env)),
        ("files", Value::object(files)),
    ];
    fields.retain(|(_, value)| value.children().next().is_some());
    fields
        .extend((!input.stdin.is_empty()).then(|| ("stdin", tagged::text_or_bytes(&input.stdin))));
    fields
}

fn command_result(wanted: &CommandExpectation) -> Value {
    let streams = [("stdout", &wanted.stdout), ("stderr", &wanted.stderr)];
    let streams = streams
        .into_iter()
        .filter_map(|(name, bytes)| Some((name, tagged::text_or_bytes(bytes.as_ref()?))));
    let files = wanted.files.iter().map(|(name, content)| {
        (
            name.as_str(),
            content
                .as_deref()
                .map_or(Value::Null, tagged::text_or_bytes),
        )
    });
    let files = (!wanted.files.is_empty()).then(|| ("files", Value::object(files)));
    Value::object(
        [("exit", wanted.exit.into())]
            .into_iter()
            .chain(streams)
            .chain(files),
    )
}
