//! Reads a case's `tools`, and what it demands of the calls to them.

use std::collections::BTreeSet;
use std::time::Duration;

use holdout_protocol::question::{Arguments, Input, ValueRole};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::{MAX_CALLS, ScriptedReply, Tolerance, Tool, ToolScript, tools_in};
use holdout_protocol::value::Value;

use super::case::arguments_for;
use super::node::{Node, Read};
use super::values;
use crate::plan::expectation::Comparison;

pub(crate) const KEYS: [&str; 4] = ["tools", "calls", "calls_order", "max_concurrent"];

/// How long a call takes in a case with `max_concurrent`, unless its reply says otherwise.
const DELAY_FOR_OVERLAP: Duration = Duration::from_millis(50);

/// Like an expectation, it cannot be printed, and `runtime` cannot name it.
pub struct ExpectedCalls {
    /// `None` accepts any calls that have replies.
    pub calls: Option<Vec<ExpectedCall>>,
    pub in_any_order: bool,
    pub max_concurrent: Option<usize>,
}

pub struct ExpectedCall {
    pub tool: String,
    /// `None` accepts any.
    pub arguments: Option<Arguments>,
}

/// `None` for a case that has no tools.
pub(crate) fn read(
    case: &Node<'_>,
    input: &Input,
    comparison: &Comparison,
    runtime: Runtime,
) -> Read<Option<(ToolScript, ExpectedCalls)>> {
    const UNLISTED: &str = "the case holds a tool that its key \"tools\" does not list";
    let mut handed_out = input.tools();
    let Some(listed) = case.field("tools") else {
        KEYS.into_iter()
            .try_for_each(|key| case.forbid(key, "it needs tools beside it"))?;
        return case.ensure(handed_out.is_empty(), UNLISTED).map(|()| None);
    };
    let max_concurrent = case.optional("max_concurrent", count)?;
    let delay = if max_concurrent.is_some() {
        DELAY_FOR_OVERLAP
    } else {
        Duration::ZERO
    };
    let tools = listed.entries()?.map(|(name, node)| {
        let name = name
            .as_str()
            .filter(|name| is_name(name) && !case.secrets.are_in(&Value::from(*name)));
        let name = name.ok_or_else(|| {
            node.problem("a tool's name has 1 to 100 letters, digits and _ . $ -, and no secret")
        })?;
        Ok((name.to_owned(), tool(&node, runtime, delay)?))
    });
    let Comparison {
        absolute,
        relative,
        trim,
        ..
    } = *comparison;
    let script = ToolScript {
        tools: tools.collect::<Read<_>>()?,
        tolerance: Tolerance {
            absolute,
            relative,
            trim,
        },
        holds_replies: max_concurrent.is_some(),
    };

    let replies = script.tools.values().flat_map(|tool| &tool.replies);
    handed_out.extend(replies.filter_map(ScriptedReply::value).flat_map(tools_in));
    let names: BTreeSet<_> = script.tools.keys().cloned().collect();
    listed.ensure(handed_out.is_subset(&names), UNLISTED)?;
    listed.ensure(
        names.is_subset(&handed_out) && !input.tools().is_empty(),
        "a tool is in no argument and no reply; hand it over as {$holdout: tool, value: NAME}",
    )?;
    let calls = case.optional("calls", |list| {
        list.ensure(
            list.value.children().count() <= MAX_CALLS,
            "a case has a limit of 10,000 calls",
        )?;
        list.list(|node| expected_call(node, &names, runtime))
    })?;
    let in_any_order = case.optional("calls_order", |node| {
        node.ensure(case.field("calls").is_some(), "it needs calls beside it")?;
        node.choice(&[("start", false), ("any", true)])
    })?;
    Ok(Some((
        script,
        ExpectedCalls {
            calls,
            in_any_order: in_any_order.unwrap_or(false),
            max_concurrent,
        },
    )))
}

fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.len())
        && name
            .chars()
            .all(|letter| letter.is_alphanumeric() || "_.$-".contains(letter))
}

fn count(node: &Node<'_>) -> Read<usize> {
    Ok(node.integer(1..=MAX_CALLS as i64)? as usize)
}

fn tool(node: &Node<'_>, runtime: Runtime, delay: Duration) -> Read<Tool> {
    node.keys(&["async", "replies"])?;
    Ok(Tool {
        is_async: node.optional("async", |node| node.flag())?.unwrap_or(false),
        replies: node
            .optional("replies", |list| {
                list.list(|node| reply(node, runtime, delay))
            })?
            .unwrap_or_default(),
    })
}

fn reply(node: &Node<'_>, runtime: Runtime, delay: Duration) -> Read<ScriptedReply> {
    node.keys(&["args", "kwargs", "returns", "throws", "delay_ms", "times"])?;
    let returns = node.optional("returns", |node| {
        values::value(node, runtime, ValueRole::Argument)
    })?;
    let throws = node.optional("throws", |node| {
        node.ensure(returns.is_none(), "a reply either returns or throws")?;
        node.keys(&["type", "message", "fields"])?;
        node.optional("type", super::case::dotted_name)?;
        node.optional("message", |node| node.string())?;
        node.optional("fields", |node| node.entries().map(drop))?;
        values::value(node, runtime, ValueRole::Argument)
    })?;
    let times = node.optional("times", |node| match node.value.as_str() {
        Some(_) => node.choice(&[("any", MAX_CALLS)]),
        None => count(node),
    })?;
    let milliseconds = node.optional("delay_ms", |node| {
        node.integer(0..=1000 * i64::from(super::holdout_v1::MAX_SECONDS))
    })?;
    Ok(ScriptedReply {
        arguments: given_arguments(node, runtime)?,
        result: throws.map_or(Ok(returns), Err),
        delay: milliseconds.map_or(delay, |milliseconds| {
            Duration::from_millis(milliseconds as u64)
        }),
        times: times.unwrap_or(1),
    })
}

fn expected_call(
    node: &Node<'_>,
    names: &BTreeSet<String>,
    runtime: Runtime,
) -> Read<ExpectedCall> {
    node.keys(&["tool", "args", "kwargs"])?;
    let name = node.required("tool")?;
    let tool = name.string()?;
    name.ensure(names.contains(&tool), "the case has no tool of this name")?;
    Ok(ExpectedCall {
        tool,
        arguments: given_arguments(node, runtime)?,
    })
}

/// They come from the candidate, and so are compared as results are.
fn given_arguments(node: &Node<'_>, runtime: Runtime) -> Read<Option<Arguments>> {
    let is_given = node.field("args").or(node.field("kwargs")).is_some();
    is_given
        .then(|| arguments_for(node, runtime, ValueRole::Result))
        .transpose()
}

#[cfg(test)]
mod tests {
    use crate::plan::tests::v1;

    #[test]
    fn each_rule_of_tools_and_secrets_refuses_one_case_and_not_its_neighbour() {
        const CASE: &str =
            "{args: [T(f)], tools: {f: {replies: [{returns: 1}]}}, calls: [{tool: f}]}";
        let read = |runtime, case: &str| {
            let tag = regex::Regex::new(r"([TS])\((\w*)\)").unwrap();
            let case = tag.replace_all(case, |found: &regex::Captures<'_>| {
                format!(
                    "{{$holdout: {}, value: '{}'}}",
                    if &found[1] == "T" { "tool" } else { "secret" },
                    &found[2]
                )
            });
            v1(
                runtime,
                &format!("groups: [{{name: g, module: m, export: f, cases: [{case}]}}]"),
            )
        };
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
            assert!(read("node", &CASE.replace(old, good)).is_ok(), "{good}");
            let error = read("node", &CASE.replace(old, bad))
                .err()
                .unwrap_or_else(|| panic!("{bad} was read"));
            assert!(error.cause.contains(message), "{bad}: {}", error.cause);
        }
        assert!(
            read("node", "{args: [T(f)], expected: 1}")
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
