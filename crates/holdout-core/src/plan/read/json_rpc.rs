//! Reads a `node-json-rpc-v1` plan. It becomes a plan with one group of hidden cases, each of which
//! runs in a container of its own.

use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::question::{Arguments, Input, Question, Target, Visibility};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::setting::{Isolation, Limits, Setting};
use holdout_protocol::value::Value;

use super::node::{DocNode, Read};
use super::values;
use crate::plan::model::{Case, Check, Expectation, Group, ImageSource, Plan, Show};
use crate::plan::paths::is_plain_path;
use crate::plan::pin::Pinned;
use crate::plan::protocol::Protocol;

pub(super) fn read(root: &DocNode<'_>, pinned: Pinned) -> Read<Plan> {
    root.ensure(
        pinned.text().bytes.len() <= 256 * 1024,
        "a node-json-rpc-v1 plan has a limit of 256 KiB",
    )?;
    root.allow_keys(&["protocol", "image", "budget_secs", "cases"])?;
    let image = values::pinned_image(&root.required("image")?)?;
    let budget = root.required("budget_secs")?.seconds(300)?;
    let list = root.required("cases")?;
    let cases = list.list(|node| case(node, budget))?;
    list.ensure(
        (1..=64).contains(&cases.len()),
        "a node-json-rpc-v1 plan has 1 to 64 cases",
    )?;
    Ok(Plan {
        pinned,
        protocol: Protocol::JsonRpc,
        image: ImageSource::Pinned(image),
        setting: Setting {
            is_writable: false,
            service: None,
            runtime: Runtime::JsonRpc,
            isolation: Isolation::Container,
            env: Vec::new(),
            limits: Limits::default(),
        },
        budget,
        dependencies: None,
        build: None,
        links: Vec::new(),
        files: Vec::new(),
        written_settings: Vec::new(),
        suite: None,
        requires_canaries: false,
        show: Show::Counts,
        approvals: None,
        earlier_trees: Vec::new(),
        marks_secrets: false,
        secrets: root.secrets.clone(),
        groups: vec![Group {
            name: "cases".to_owned(),
            pending: false,
            reference: None,
            generate: None,
            judge: None,
            tests: None,
            cases,
        }],
    })
}

/// Reads a case. The protocol has no time limit for one case, so each gets the whole `budget`.
fn case(node: &DocNode<'_>, budget: Duration) -> Read<Case> {
    node.allow_keys(&["module", "export", "args", "expected"])?;
    let target = Target::Export {
        module: module(&node.required("module")?)?,
        export: Some(export(&node.required("export")?)?),
    };
    let args = node.required("args")?;
    args.ensure_list()?;
    let input = Input::Call {
        arguments: Arguments {
            args: value(&args)?,
            kwargs: None,
        },
        wants_args: false,
    };
    let question = Question {
        target: Arc::new(target),
        visibility: Visibility::Hidden,
        timeout: budget,
        script: None,
        input,
    };
    let expected = value(&node.required("expected")?)?;
    let expectation = Expectation::Call {
        check: Check::OneOf(vec![expected]),
        args_after: None,
    };
    Ok(Case::new(question, expectation, Arc::default()))
}

fn module(node: &DocNode<'_>) -> Read<String> {
    let module = node.string()?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_./-".contains(&byte);
    node.ensure(
        module.len() <= 240 && module.bytes().all(is_allowed),
        "it must be at most 240 of A-Z a-z 0-9 _ . / -",
    )?;
    node.ensure(
        module.ends_with(".cjs"),
        "it must end in .cjs; other modules need a holdout-v1 plan",
    )?;
    node.ensure(
        is_plain_path(&module),
        "it must be a relative path with no empty, . or .. segment",
    )?;
    Ok(module)
}

fn export(node: &DocNode<'_>) -> Read<String> {
    let export = node.string()?;
    let is_identifier = (1..=64).contains(&export.len())
        && !export.starts_with(|first: char| first.is_ascii_digit())
        && export
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_$".contains(&byte));
    node.ensure(
        is_identifier,
        "it must be an identifier of at most 64 of A-Z a-z 0-9 _ $",
    )?;
    Ok(export)
}

fn value(node: &DocNode<'_>) -> Read<Value> {
    node.ensure(
        node.value.depth() <= 64,
        "it is deeper than the limit of 64 levels",
    )?;
    node.ensure(
        !node.value.overflows_double(),
        "it holds a number that is too large for a double",
    )?;
    node.ensure(
        stringified_size(node.value) <= 8192,
        "it is larger than the limit of 8,192 bytes as compact JSON",
    )?;
    Ok(node.value.clone())
}

/// Gives the length of `JSON.stringify(value)`, so that a plan at the limit is measured as it was
/// when it was written.
fn stringified_size(value: &Value) -> usize {
    if let Some(number) = value.as_f64() {
        return stringified_number_size(number);
    }
    if !matches!(value, Value::List(_) | Value::Object(_)) {
        return value.to_json().len();
    }
    // Each key has a colon after it, and each child a comma or the closing bracket.
    let fields = value.as_object().unwrap_or_default();
    let keys: usize = fields
        .iter()
        .map(|(key, _)| Value::String(key.clone()).to_json().len() + 1)
        .sum();
    let children: usize = value
        .children()
        .map(|child| stringified_size(child) + 1)
        .sum();
    // The opening bracket comes first. Without children, the closing one is still to be counted.
    1 + keys + children.max(1)
}

fn stringified_number_size(number: f64) -> usize {
    if number == 0.0 {
        // JavaScript writes a negative zero without its sign.
        1
    } else if (1e-6..1e21).contains(&number.abs()) {
        number.to_string().len()
    } else {
        // JavaScript writes a `+` before a positive exponent, and Rust does not.
        let plus_sign = usize::from(number.abs() >= 1.0);
        format!("{number:e}").len() + plus_sign
    }
}
