//! Reads the key `expected` of a scenario's step.

use holdout_protocol::http::{Service, grouped};
use holdout_protocol::value::{Schema, Value, tagged};

use super::node::{DocNode, Read};
use super::{request, values};
use crate::plan::model::{Predicate, Property, Relation, ResponseAssertion, ResponseCheck};

const KEYS: &[&str] = &[
    "status",
    "headers",
    "json",
    "schema",
    "text",
    "calls",
    "assert",
    "reference",
];
const CALL_KEYS: &[&str] = &[
    "stub", "method", "path", "query", "headers", "json", "form", "text",
];

const RELATIONS: [(&str, Relation); 9] = [
    ("equals", Relation::Equals),
    ("differs", Relation::Differs),
    ("above", Relation::Above),
    ("at_least", Relation::AtLeast),
    ("below", Relation::Below),
    ("at_most", Relation::AtMost),
    ("contains", Relation::Contains),
    ("starts_with", Relation::StartsWith),
    ("ends_with", Relation::EndsWith),
];

const PROPERTIES: [(&str, Property); 13] = [
    ("string", Property::String),
    ("number", Property::Number),
    ("integer", Property::Integer),
    ("float", Property::Float),
    ("boolean", Property::Boolean),
    ("list", Property::List),
    ("object", Property::Object),
    ("collection", Property::Collection),
    ("empty", Property::Empty),
    ("date-time", Property::Format("date-time")),
    ("uuid", Property::Uuid),
    ("ipv4", Property::Format("ipv4")),
    ("ipv6", Property::Format("ipv6")),
];

pub(super) fn read(node: &DocNode<'_>, service: &Service) -> Read<ResponseCheck> {
    node.allow_keys(KEYS)?;
    let schema = |it: &DocNode<'_>| Schema::compile(it.value).map_err(|rule| it.problem(rule));
    let assertions = node.optional("assert", |list| list.list(assertion))?;
    Ok(ResponseCheck {
        statuses: node.optional("status", statuses)?.unwrap_or_default(),
        headers: node.optional("headers", headers)?.unwrap_or_default(),
        json: node.optional("json", request::json)?,
        schema: node.optional("schema", schema)?,
        text: node.optional("text", |it| Ok(tagged::text_or_bytes(&values::bytes(it)?)))?,
        calls: node.optional("calls", |list| list.list(|it| call(it, service)))?,
        assertions: assertions.unwrap_or_default(),
    })
}

fn statuses(node: &DocNode<'_>) -> Read<Vec<u16>> {
    let status = |node: &DocNode<'_>| Ok(node.integer(100..=999)? as u16);
    match node.value {
        Value::List(_) => node.nonempty_list(status),
        _ => Ok(vec![status(node)?]),
    }
}

fn headers(object: &DocNode<'_>) -> Read<Vec<(String, Option<String>)>> {
    let mut headers = Vec::new();
    for (name, node) in object.entries()? {
        let name = name.lossy().to_ascii_lowercase();
        let values = match node.value {
            Value::Null => vec![None],
            Value::List(_) => node.nonempty_list(|it| request::text(it).map(Some))?,
            _ => vec![Some(request::text(&node)?)],
        };
        headers.extend(values.into_iter().map(|value| (name.clone(), value)));
    }
    Ok(headers)
}

/// Reads an expected call into the form in which calls are compared.
fn call(node: &DocNode<'_>, service: &Service) -> Read<Value> {
    node.allow_keys(CALL_KEYS)?;
    let stub = node.required("stub")?;
    let name = stub.string()?;
    let is_known = service.stubs.iter().any(|it| it.name == name);
    stub.ensure(is_known, "service.stubs has no stub of this name")?;

    let mut fields = Vec::new();
    for &key in CALL_KEYS {
        let Some(part) = node.field(key) else {
            continue;
        };
        let value = match key {
            "method" => request::method(&part)?.into(),
            "json" => request::json(&part)?,
            "query" | "form" => grouped(&request::pairs(&part)?),
            "headers" => {
                let mut headers = request::pairs(&part)?;
                for (name, _) in &mut headers {
                    name.make_ascii_lowercase();
                }
                grouped(&headers)
            }
            _ => request::text(&part)?.into(),
        };
        fields.push((key, value));
    }
    Ok(Value::object(fields))
}

fn assertion(node: &DocNode<'_>) -> Read<ResponseAssertion> {
    let mut predicates = RELATIONS.map(|(key, _)| key).to_vec();
    predicates.extend(["matches", "is", "exists"]);
    node.allow_keys(&[request::QUERY_KEYS, &predicates, &["not"]].concat())?;

    let mut is_negated = node.flag_or("not", false)?;
    let Some((key, operand)) = request::only_key(node, &predicates)? else {
        return Err(node.problem(format!("it needs one of {}", predicates.join(", "))));
    };
    let predicate = match RELATIONS.iter().find(|(name, _)| *name == key) {
        Some(&(_, relation)) => Predicate::Relation(relation, request::json(&operand)?),
        None if key == "matches" => Predicate::Matches(request::pattern(&operand)?),
        None if key == "is" => Predicate::Is(operand.choice(&PROPERTIES)?),
        None => {
            is_negated ^= !operand.flag()?;
            Predicate::Exists
        }
    };
    Ok(ResponseAssertion {
        query: request::query(node)?,
        predicate,
        is_negated,
        written: node.value.clone(),
    })
}
