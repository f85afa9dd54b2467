//! Writes a case back as a plan would have it.
//!
//! This is the one way for an expectation to become a value again, so it is only for the plan's
//! owner and for public cases.

use holdout_protocol::question::{Arguments, CommandInput, Input, Step, Target};
use holdout_protocol::tools::{ScriptedReply, Tool, ToolScript};
use holdout_protocol::value::{Value, tagged};

use super::model::{
    Case, Check, CommandExpectation, Comparison, Expectation, ExpectedCall, ExpectedCalls, Plan,
};
use super::write_scenario::written_scenario;

/// A key of a plan's object, with its value.
type Field = (&'static str, Value);

impl Case {
    /// Writes the case's export, input and expectation, in that order.
    pub fn written(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        if let Target::Export {
            export: Some(export),
            ..
        } = &*self.question.target
        {
            fields.push(("export", export.as_str().into()));
        }
        fields.extend(input_and_expectation(
            &self.question.input,
            &self.expectation,
        ));
        fields
    }

    /// Writes a whole plan that has only this case, as a public one, with the settings of `plan`.
    pub fn as_plan(&self, plan: &Plan) -> Value {
        let mut case = self.written();
        if let (Some(script), Some(expected_calls)) = (&self.question.script, &self.expected_calls)
        {
            case.extend(tool_fields(script, expected_calls));
        }
        let compare = comparison_fields(&self.comparison);
        if !compare.is_empty() {
            case.push(("compare", Value::object(compare)));
        }

        let mut group = vec![("name", "case".into())];
        match &*self.question.target {
            Target::Export { module, .. } => group.push(("module", module.as_str().into())),
            Target::Command(_) if plan.setting.service.is_some() => {}
            Target::Command(words) => group.push(("command", string_list(words))),
        }
        // A reference's noise cannot be written down, so the base is asked again.
        if self.has_baseline() {
            group.push(("reference", Value::object([("rev", "base".into())])));
        }
        let timeout = Value::Float(self.question.timeout.as_secs_f64());
        group.extend([
            ("public", Value::Bool(true)),
            ("case_timeout_secs", timeout),
            ("cases", Value::from_iter([Value::object(case)])),
        ]);
        let group = Value::object(group);

        let mut fields = vec![("protocol".into(), plan.protocol.name().into())];
        fields.extend(plan.written_settings.iter().cloned());
        fields.push(("groups".into(), Value::from_iter([group])));
        Value::Object(fields.into())
    }
}

impl Check {
    /// Writes the check as the one key that a case or a step has for it.
    pub fn written(&self) -> Field {
        match self {
            Self::OneOf(values) => expected_or_one_of(values.clone()),
            Self::Schema(schema) => ("schema", schema.written.clone()),
            Self::Throws {
                class,
                message,
                fields,
            } => {
                let mut throws = Vec::new();
                if let Some(class) = class {
                    throws.push(("type", class.as_str().into()));
                }
                if let Some(message) = message {
                    throws.push(("message", message.as_str().into()));
                }
                if let Some(fields) = fields {
                    throws.push(("fields", fields.clone()));
                }
                ("throws", Value::object(throws))
            }
        }
    }
}

fn input_and_expectation(input: &Input, expectation: &Expectation) -> Vec<Field> {
    // A plan cannot say that a call may either return or throw, so the first answer stands for all.
    if let Expectation::Either(accepted) = expectation
        && let Some(first) = accepted.first()
    {
        return input_and_expectation(input, first);
    }

    let mut fields = match input {
        Input::Call { arguments, .. } | Input::Steps { arguments, .. } => {
            nonempty_arguments(arguments)
        }
        Input::Command(input) => command_input(input),
        Input::Scenario(scenario) => match expectation {
            Expectation::Scenario(expected) => written_scenario(scenario, &expected.steps),
            _ => written_scenario(scenario, &[]),
        },
    };
    if let Input::Steps { steps, .. } = input {
        fields.push(("steps", written_steps(steps, expectation)));
    }
    match expectation {
        Expectation::Call { check, args_after } => {
            fields.push(check.written());
            if let Some(args) = args_after {
                fields.push(("args_after", args.clone()));
            }
        }
        Expectation::Command(accepted) => {
            let results = accepted.iter().map(command_result).collect();
            fields.push(expected_or_one_of(results));
        }
        _ => {}
    }
    fields
}

fn written_steps(steps: &[Step], expectation: &Expectation) -> Value {
    let checks: &[Option<Check>] = match expectation {
        Expectation::Steps(checks) => checks,
        _ => &[],
    };
    let mut written = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        let mut fields = Vec::new();
        match &step.arguments {
            Some(arguments) => {
                fields.push(("call", step.name.as_str().into()));
                fields.extend(nonempty_arguments(arguments));
            }
            None => fields.push(("get", step.name.as_str().into())),
        }
        if let Some(Some(check)) = checks.get(index) {
            fields.push(check.written());
        }
        written.push(Value::object(fields));
    }
    Value::List(written.into())
}

/// Writes a single value as `expected`, and any other number of them as `one_of`.
fn expected_or_one_of(values: Vec<Value>) -> Field {
    match <[Value; 1]>::try_from(values) {
        Ok([value]) => ("expected", value),
        Err(values) => ("one_of", Value::List(values.into())),
    }
}

fn nonempty_arguments(arguments: &Arguments) -> Vec<Field> {
    let mut fields = Vec::new();
    if has_children(&arguments.args) {
        fields.push(("args", arguments.args.clone()));
    }
    if let Some(kwargs) = &arguments.kwargs
        && has_children(kwargs)
    {
        fields.push(("kwargs", kwargs.clone()));
    }
    fields
}

fn command_input(input: &CommandInput) -> Vec<Field> {
    let env = input
        .env
        .iter()
        .map(|(name, value)| (name.as_str(), value.as_str().into()));
    let files = input
        .files
        .iter()
        .map(|(name, content)| (name.as_str(), tagged::text_or_bytes(content)));
    let mut fields = vec![
        ("args", string_list(&input.args)),
        ("env", Value::object(env)),
        ("files", Value::object(files)),
    ];
    fields.retain(|(_, value)| has_children(value));
    if !input.stdin.is_empty() {
        fields.push(("stdin", tagged::text_or_bytes(&input.stdin)));
    }
    fields
}

fn command_result(wanted: &CommandExpectation) -> Value {
    let mut fields = vec![("exit", wanted.exit.into())];
    if let Some(stdout) = &wanted.stdout {
        fields.push(("stdout", tagged::text_or_bytes(stdout)));
    }
    if let Some(stderr) = &wanted.stderr {
        fields.push(("stderr", tagged::text_or_bytes(stderr)));
    }
    if !wanted.files.is_empty() {
        let files = wanted.files.iter().map(|(name, content)| match content {
            Some(content) => (name.as_str(), tagged::text_or_bytes(content)),
            None => (name.as_str(), Value::Null),
        });
        fields.push(("files", Value::object(files)));
    }
    Value::object(fields)
}

/// Writes those keys of `compare` that differ from their defaults.
fn comparison_fields(comparison: &Comparison) -> Vec<Field> {
    let Comparison {
        strict,
        absolute,
        relative,
        unordered,
        trim,
        ref ignore,
    } = *comparison;
    let mut fields = Vec::new();
    if strict {
        fields.push(("strict", Value::Bool(true)));
    }
    if absolute > 0.0 {
        fields.push(("abs", Value::Float(absolute)));
    }
    if relative > 0.0 {
        fields.push(("rel", Value::Float(relative)));
    }
    if unordered {
        fields.push(("unordered", Value::Bool(true)));
    }
    if trim {
        fields.push(("trim", Value::Bool(true)));
    }
    if !ignore.is_empty() {
        let pointers = ignore.iter().map(|segments| json_pointer(segments));
        fields.push(("ignore", pointers.collect()));
    }
    fields
}

fn json_pointer(segments: &[String]) -> Value {
    let mut pointer = String::new();
    for segment in segments {
        pointer.push('/');
        pointer += &segment.replace('~', "~0").replace('/', "~1");
    }
    pointer.into()
}

/// Writes the key `tools`, and the keys that say which calls the case expects.
fn tool_fields(script: &ToolScript, expected_calls: &ExpectedCalls) -> Vec<Field> {
    let tools = script
        .tools
        .iter()
        .map(|(name, tool)| (name.as_str(), written_tool(tool, expected_calls)));
    let mut fields = vec![("tools", Value::object(tools))];
    if let Some(calls) = &expected_calls.calls {
        fields.push(("calls", calls.iter().map(written_call).collect()));
    }
    if expected_calls.in_any_order {
        fields.push(("calls_order", "any".into()));
    }
    if let Some(most) = expected_calls.max_concurrent {
        fields.push(("max_concurrent", (most as i64).into()));
    }
    fields
}

fn written_tool(tool: &Tool, expected_calls: &ExpectedCalls) -> Value {
    let mut fields = Vec::new();
    if tool.is_async {
        fields.push(("async", Value::Bool(true)));
    }
    let replies = tool
        .replies
        .iter()
        .map(|reply| written_reply(reply, expected_calls));
    fields.push(("replies", replies.collect()));
    Value::object(fields)
}

fn written_reply(reply: &ScriptedReply, expected_calls: &ExpectedCalls) -> Value {
    let ScriptedReply {
        arguments,
        result,
        delay,
        times,
    } = reply;
    let mut fields = Vec::new();
    if let Some(arguments) = arguments {
        fields.extend(arguments.fields());
    }
    match result {
        Ok(None) => {}
        Ok(Some(value)) => fields.push(("returns", value.clone())),
        Err(error) => fields.push(("throws", error.clone())),
    }
    // With `max_concurrent` the default delay is not zero, so even a zero has to be written.
    if !delay.is_zero() || expected_calls.max_concurrent.is_some() {
        fields.push(("delay_ms", (delay.as_millis() as i64).into()));
    }
    if *times > 1 {
        fields.push(("times", (*times as i64).into()));
    }
    Value::object(fields)
}

fn written_call(call: &ExpectedCall) -> Value {
    let mut fields = vec![("tool", call.tool.as_str().into())];
    if let Some(arguments) = &call.arguments {
        fields.extend(arguments.fields());
    }
    Value::object(fields)
}

fn string_list(words: &[String]) -> Value {
    words.iter().map(|word| word.as_str().into()).collect()
}

fn has_children(value: &Value) -> bool {
    value.children().next().is_some()
}
