//! Reads a case's `tools`, and what the case demands of the calls to them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use holdout_protocol::question::{Arguments, Input, ValueRole};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::{MAX_CALLS, ScriptedReply, Tolerance, Tool, ToolScript, tools_in};
use holdout_protocol::value::Value;

use super::node::{DocNode, Read};
use super::values;
use crate::plan::limits::MAX_SECONDS;
use crate::plan::model::{Comparison, ExpectedCall, ExpectedCalls};

/// The keys of a case that are about its tools.
pub(super) const KEYS: [&str; 4] = ["tools", "calls", "calls_order", "max_concurrent"];

/// How long a call takes in a case with `max_concurrent`, unless its reply says otherwise.
const DELAY_FOR_OVERLAP: Duration = Duration::from_millis(50);

const UNLISTED: &str = "the case holds a tool that its key \"tools\" does not list";

/// Reads how the host replies to a case's calls, and which calls it expects. Gives `None` for a
/// case that has no tools.
pub(super) fn read(
    case: &DocNode<'_>,
    input: &Input,
    comparison: &Comparison,
    runtime: Runtime,
) -> Read<Option<(ToolScript, ExpectedCalls)>> {
    let Some(listed) = case.field("tools") else {
        case.forbid(&KEYS, "it needs tools beside it")?;
        case.ensure(input.tools().is_empty(), UNLISTED)?;
        return Ok(None);
    };
    let max_concurrent = case.optional("max_concurrent", call_count)?;
    let default_delay = if max_concurrent.is_some() {
        DELAY_FOR_OVERLAP
    } else {
        Duration::ZERO
    };
    let script = ToolScript {
        tools: tools(&listed, runtime, default_delay)?,
        tolerance: Tolerance {
            absolute: comparison.absolute,
            relative: comparison.relative,
            trim: comparison.trim,
        },
        holds_replies: max_concurrent.is_some(),
    };
    ensure_listed_are_handed_out(&listed, input, &script)?;

    let calls = case.optional("calls", |list| expected_calls(list, &script, runtime))?;
    let in_any_order = case.optional("calls_order", |node| {
        node.ensure(case.has("calls"), "it needs calls beside it")?;
        node.choice(&[("start", false), ("any", true)])
    })?;
    let expected_calls = ExpectedCalls {
        calls,
        in_any_order: in_any_order.unwrap_or(false),
        max_concurrent,
    };
    Ok(Some((script, expected_calls)))
}

/// Checks that the listed tools are exactly those that the code is handed, in the input or in a
/// reply. At least one must be in the input, or the code could make no first call.
fn ensure_listed_are_handed_out(
    listed: &DocNode<'_>,
    input: &Input,
    script: &ToolScript,
) -> Read<()> {
    let mut handed_out = input.tools();
    let input_has_tool = !handed_out.is_empty();
    let replies = script.tools.values().flat_map(|tool| &tool.replies);
    handed_out.extend(replies.filter_map(ScriptedReply::value).flat_map(tools_in));

    let names: BTreeSet<_> = script.tools.keys().cloned().collect();
    listed.ensure(handed_out.is_subset(&names), UNLISTED)?;
    listed.ensure(
        names.is_subset(&handed_out) && input_has_tool,
        "a tool is in no argument and no reply; hand it over as {$holdout: tool, value: NAME}",
    )
}

fn tools(
    listed: &DocNode<'_>,
    runtime: Runtime,
    default_delay: Duration,
) -> Read<BTreeMap<String, Tool>> {
    let is_name = |name: &str| is_tool_name(name) && !listed.secrets.are_in(&Value::from(name));
    let rule = "a tool's name has 1 to 100 letters, digits and _ . $ -, and no secret";
    let read_tool = |node: &DocNode<'_>| tool(node, runtime, default_delay);
    let tools = values::named_entries(listed, is_name, rule, read_tool)?;
    Ok(tools.into_iter().collect())
}

fn is_tool_name(name: &str) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "_.$-".contains(letter);
    (1..=100).contains(&name.len()) && name.chars().all(is_allowed)
}

fn tool(node: &DocNode<'_>, runtime: Runtime, default_delay: Duration) -> Read<Tool> {
    node.allow_keys(&["async", "replies"])?;
    let read_reply = |node: &DocNode<'_>| reply(node, runtime, default_delay);
    Ok(Tool {
        is_async: node.flag_or("async", false)?,
        replies: node
            .optional("replies", |list| list.list(read_reply))?
            .unwrap_or_default(),
    })
}

fn reply(node: &DocNode<'_>, runtime: Runtime, default_delay: Duration) -> Read<ScriptedReply> {
    node.allow_keys(&["args", "kwargs", "returns", "throws", "delay_ms", "times"])?;
    // A reply goes to the candidate, so it must be a value that an argument could be.
    let returns = node.optional("returns", |node| {
        values::value(node, runtime, ValueRole::Argument)
    })?;
    let throws = node.optional("throws", |node| {
        node.ensure(returns.is_none(), "a reply either returns or throws")?;
        thrown_error(node, runtime)
    })?;
    let times = node.optional("times", times)?;
    let delay = node.optional("delay_ms", delay)?;
    Ok(ScriptedReply {
        arguments: given_arguments(node, runtime)?,
        result: match throws {
            Some(error) => Err(error),
            None => Ok(returns),
        },
        delay: delay.unwrap_or(default_delay),
        times: times.unwrap_or(1),
    })
}

/// Checks the parts of the error that a reply throws, and gives the error as it was written.
fn thrown_error(node: &DocNode<'_>, runtime: Runtime) -> Read<Value> {
    node.allow_keys(&["type", "message", "fields"])?;
    node.optional("type", values::dotted_name)?;
    node.optional("message", |node| node.string())?;
    node.optional("fields", |node| node.ensure_object())?;
    values::value(node, runtime, ValueRole::Argument)
}

/// Reads how many calls a reply serves: a number, or `any`.
fn times(node: &DocNode<'_>) -> Read<usize> {
    if node.value.as_str().is_some() {
        node.choice(&[("any", MAX_CALLS)])
    } else {
        call_count(node)
    }
}

fn call_count(node: &DocNode<'_>) -> Read<usize> {
    Ok(node.integer(1..=MAX_CALLS as i64)? as usize)
}

fn delay(node: &DocNode<'_>) -> Read<Duration> {
    let milliseconds = node.integer(0..=1000 * i64::from(MAX_SECONDS))?;
    Ok(Duration::from_millis(milliseconds as u64))
}

fn expected_calls(
    list: &DocNode<'_>,
    script: &ToolScript,
    runtime: Runtime,
) -> Read<Vec<ExpectedCall>> {
    list.ensure(
        list.value.children().count() <= MAX_CALLS,
        "a case has a limit of 10,000 calls",
    )?;
    list.list(|node| expected_call(node, script, runtime))
}

fn expected_call(node: &DocNode<'_>, script: &ToolScript, runtime: Runtime) -> Read<ExpectedCall> {
    node.allow_keys(&["tool", "args", "kwargs"])?;
    let name = node.required("tool")?;
    let tool = name.string()?;
    name.ensure(
        script.tools.contains_key(&tool),
        "the case has no tool of this name",
    )?;
    Ok(ExpectedCall {
        tool,
        arguments: given_arguments(node, runtime)?,
    })
}

/// Reads the arguments that a reply or an expected call asks for, if it asks for any. A call's
/// arguments come from the candidate, so they are compared as results are.
fn given_arguments(node: &DocNode<'_>, runtime: Runtime) -> Read<Option<Arguments>> {
    if !node.has("args") && !node.has("kwargs") {
        return Ok(None);
    }
    values::arguments(node, runtime, ValueRole::Result).map(Some)
}

#[cfg(test)]
mod tests {
    use holdout_protocol::error::RunError;
    use regex::Regex;

    use crate::plan::model::Plan;
    use crate::plan::testing::v1;

    /// Reads a plan of one case, in which `T(name)` stands for a tool and `S(text)` for a secret.
    fn read_case(case: &str) -> Result<Plan, RunError> {
        let tool = Regex::new(r"T\((\w*)\)").unwrap();
        let secret = Regex::new(r"S\((\w*)\)").unwrap();
        let case = tool.replace_all(case, "{$$holdout: tool, value: '$1'}");
        let case = secret.replace_all(&case, "{$$holdout: secret, value: '$1'}");
        v1(
            "node",
            &format!("groups: [{{name: g, module: m, export: f, cases: [{case}]}}]"),
        )
    }

    #[test]
    fn each_rule_of_tools_and_secrets_refuses_one_case_and_not_its_neighbour() {
        const CASE: &str =
            "{args: [T(f)], tools: {f: {replies: [{returns: 1}]}}, calls: [{tool: f}]}";
        for (old, good, bad, message) in [
            ("[T(f)]", "[{a: [T(f)]}]", "[T(f), T(g)]", "does not list"),
            ("[T(f)]", "[T(f), 1]", "[]", "in no argument"),
            (
                "returns: 1",
                "returns: T(f)",
                "returns: T(g)",
                "does not list",
            ),
            (
                "returns: 1",
                "throws: {}",
                "returns: 1, throws: {}",
                "either returns or throws",
            ),
            (
                "returns: 1",
                "throws: {fields: {a: 1}}",
                "throws: {fields: 1}",
                "an object",
            ),
            (
                "returns: 1",
                "times: any",
                "times: 10001",
                "from 1 to 10000",
            ),
            ("returns: 1", "delay_ms: 0", "delay_ms: -1", "from 0 to"),
            (
                "{tool: f}",
                "{tool: f, args: [T(f)]}",
                "{tool: g}",
                "no tool of this name",
            ),
            (
                "calls: [{tool: f}]",
                "calls: [], calls_order: any",
                "expected: 1, calls_order: any",
                "needs calls",
            ),
            (
                "calls: [{tool: f}]",
                "expected: 1, max_concurrent: 1",
                "max_concurrent: 1",
                "needs one of",
            ),
            (
                "returns: 1",
                "returns: S(abcd)",
                "returns: S(abc)",
                "4 to 4,096 bytes",
            ),
            (
                "returns: 1}]}}",
                "returns: S(abcd)}]}}, name: abc",
                "returns: S(abcd)}]}}, name: abcde",
                "no secret",
            ),
        ] {
            assert!(read_case(&CASE.replace(old, good)).is_ok(), "{good}");
            let error = read_case(&CASE.replace(old, bad))
                .err()
                .unwrap_or_else(|| panic!("{bad} was read"));
            assert!(error.cause.contains(message), "{bad}: {}", error.cause);
        }
        assert!(
            read_case("{args: [T(f)], expected: 1}")
                .is_err_and(|error| error.cause.contains("does not list"))
        );
    }

    #[test]
    fn no_generated_case_is_made_from_a_secret_or_gets_a_tool() {
        let read = |rest: &str| {
            v1(
                "node",
                &format!(
                    "groups: [{{name: g, module: m, export: f, reference: {{rev: base}}, {rest}}}]"
                ),
            )
        };
        let mutating = |arg: &str| {
            read(&format!(
                "cases: [{{args: [{arg}]}}], generate: {{count: 1, mutate: true}}"
            ))
        };
        assert!(mutating("abcd").is_ok());
        assert!(
            mutating("{$holdout: secret, value: abcd}")
                .is_err_and(|error| error.cause.contains("no tool or secret"))
        );
        let drawing = |value: &str| {
            read(&format!(
                "generate: {{count: 1, args: [{{const: {value}}}]}}"
            ))
        };
        assert!(drawing("abcd").is_ok());
        assert!(
            drawing("{$holdout: secret, value: abcd}")
                .is_err_and(|error| error.cause.contains("no secret"))
        );
    }
}
