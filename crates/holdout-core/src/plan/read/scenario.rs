//! Reads a case of `runtime: http`, which is a scenario of requests.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use holdout_protocol::http::{Capture, HttpStep, MAX_STEPS, Scenario, Service, template};
use holdout_protocol::question::Input;
use holdout_protocol::value::Value;

use super::defaults::Defaults;
use super::node::{DocNode, Read};
use super::{expectation, request, response, service, values};
use crate::plan::model::{Comparison, Expectation, ScenarioExpectation, StepCheck};
use crate::plan::syntax::Document;

pub(super) const KEYS: &[&str] = &["steps", "variables", "stubs"];
const STEP_KEYS: &[&str] = &[
    "name", "request", "expected", "capture", "compare", "delay_ms",
];
/// The parts of a response that a pointer under `ignore` can start with.
const PARTS: [&str; 8] = [
    "status",
    "headers",
    "cookies",
    "json",
    "text",
    "bytes",
    "redirects",
    "calls",
];
const NAME_RULE: &str = "a placeholder's name has only letters, digits, _ and -";
const UNKNOWN_PLACEHOLDER: &str = "it has a placeholder that no earlier step captures, and that is \
     not under variables; write {{{{ for two braces";

/// Reads the scenario and what is expected of it. `defaults` are the case's own.
pub(super) fn read(
    case: &DocNode<'_>,
    defaults: &Defaults,
    service: &Service,
) -> Read<(Input, Expectation)> {
    let mut scenario = without_steps(case)?;
    for reply in &scenario.stub_replies {
        let is_known = service.stubs.iter().any(|stub| stub.name == reply.stub);
        case.required("stubs")?
            .ensure(is_known, "it names a stub that service.stubs lacks")?;
    }
    let list = case.required("steps")?;
    let is_short = list.value.children().count() <= MAX_STEPS;
    list.ensure(is_short, "a scenario has a limit of 2,000 steps")?;

    let mut known: BTreeSet<_> = scenario.variables.keys().cloned().collect();
    let steps_with_checks = list.nonempty_list(|node| {
        let step = step(node)?;
        let is_filled = step.request.placeholders().is_subset(&known);
        known.extend(step.captures.iter().map(|capture| capture.name.clone()));
        node.required("request")?
            .ensure(is_filled, UNKNOWN_PLACEHOLDER)?;

        let check = step_check(node, defaults, service)?;
        if let Some(response) = &check.response {
            let is_filled = response.placeholders().is_subset(&known);
            node.required("expected")?
                .ensure(is_filled, UNKNOWN_PLACEHOLDER)?;
        }
        Ok((step, check))
    })?;
    let checks: Vec<_>;
    (scenario.steps, checks) = steps_with_checks.into_iter().unzip();

    let has_expectation = list.value.children().any(|it| it.get("expected").is_some());
    case.ensure(
        has_expectation || defaults.has_reference,
        "a scenario needs a step with expected, or its group a reference",
    )?;
    let expectation = ScenarioExpectation {
        steps: checks.into(),
        baseline: None,
    };
    Ok((
        Input::Scenario(Box::new(scenario)),
        Expectation::Scenario(Box::new(expectation)),
    ))
}

/// Reads a scenario without expectations, as a record has a generated one.
pub(crate) fn scenario_of(written: Value) -> Option<Scenario> {
    let document = Document::of(written);
    let root = DocNode::root(&document);
    root.allow_keys(KEYS).ok()?;
    let scenario = Scenario {
        steps: root.required("steps").ok()?.list(step).ok()?,
        ..without_steps(&root).ok()?
    };
    scenario.is_complete().then_some(scenario)
}

/// Refuses a pointer under `ignore` that can name nothing in a response.
pub(super) fn check_pointers(holder: &DocNode<'_>, comparison: &Comparison) -> Read<()> {
    let is_part = |pointer: &Vec<String>| PARTS.contains(&pointer[0].as_str());
    holder.ensure(
        comparison.ignore.iter().all(is_part),
        "under compare.ignore, a pointer must start with /json, /text, /bytes, /headers, /cookies, \
         /redirects, /calls or /status",
    )
}

fn without_steps(case: &DocNode<'_>) -> Read<Scenario> {
    let variables = case.optional("variables", |object| {
        values::named_entries(object, template::is_name, NAME_RULE, request::json)
    })?;
    let stub_replies = case.optional("stubs", |object| {
        let mut replies = Vec::new();
        for (name, list) in object.entries()? {
            replies.extend(service::stub_replies(&list, &name.lossy())?);
        }
        Ok(replies)
    })?;
    Ok(Scenario {
        variables: variables.into_iter().flatten().collect(),
        steps: Vec::new(),
        stub_replies: stub_replies.unwrap_or_default(),
    })
}

fn step(node: &DocNode<'_>) -> Read<HttpStep> {
    node.allow_keys(STEP_KEYS)?;
    let captures = node.optional("capture", |object| {
        values::named_entries(object, template::is_name, NAME_RULE, capture)
    })?;
    let captures = captures.into_iter().flatten();
    let delay_ms = node.optional("delay_ms", |it| it.integer(0..=60_000))?;
    Ok(HttpStep {
        request: request::read(&node.required("request")?)?,
        captures: captures.map(|(name, it)| Capture { name, ..it }).collect(),
        delay: Duration::from_millis(delay_ms.unwrap_or(0) as u64),
    })
}

/// Reads a JSONPath, or an object with a query.
fn capture(node: &DocNode<'_>) -> Read<Capture> {
    let query = if node.value.as_object().is_some() {
        node.allow_keys(&[request::QUERY_KEYS, &["default"]].concat())?;
        request::query(node)?
    } else {
        request::json_path(node)?.into()
    };
    Ok(Capture {
        name: String::new(),
        query,
        default: node.optional("default", request::json)?,
    })
}

fn step_check(node: &DocNode<'_>, defaults: &Defaults, service: &Service) -> Read<StepCheck> {
    let uses_reference = match node.field("expected") {
        Some(expected) => expected.flag_or("reference", false)?,
        None => defaults.has_reference,
    };
    node.ensure(
        defaults.has_reference || !uses_reference,
        "reference: true needs a reference on the group",
    )?;
    let comparison = match node.optional("compare", expectation::comparison)? {
        Some(own) => Arc::new(own),
        None => Arc::clone(&defaults.comparison),
    };
    check_pointers(node, &comparison)?;
    let written = ["name", "expected", "compare"].into_iter();
    Ok(StepCheck {
        name: node.optional("name", values::name)?,
        response: node.optional("expected", |it| response::read(it, service))?,
        uses_reference,
        comparison,
        written: written
            .filter_map(|key| Some((key, node.value.get(key)?.clone())))
            .collect(),
    })
}
