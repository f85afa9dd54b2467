//! Decides whether an assertion holds of the value that its query found.

use std::cmp::Ordering;

use holdout_protocol::http::Variables;
use holdout_protocol::http::template::filled_value;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{Integer, Schema, Value};

use crate::compare::equal::equal;
use crate::plan::{Comparison, Predicate, Property, Relation, ResponseAssertion};

/// An assertion that cannot be applied fails, negated or not. If its query found nothing, only a
/// negated one holds.
pub(super) fn holds(
    assertion: &ResponseAssertion,
    found: &Result<Option<Value>, &'static str>,
    variables: &Variables,
) -> bool {
    let truth = match found {
        Ok(Some(actual)) => truth_of(&assertion.predicate, actual, variables),
        Ok(None) => Some(false),
        Err(_) => None,
    };
    truth == Some(!assertion.is_negated)
}

/// Gives `None` if the predicate does not apply to a value of this type.
fn truth_of(predicate: &Predicate, actual: &Value, variables: &Variables) -> Option<bool> {
    match predicate {
        Predicate::Exists => Some(true),
        Predicate::Is(property) => has(actual, *property),
        Predicate::Matches(pattern) => Some(pattern.is_match(actual.as_str()?)),
        Predicate::Relation(relation, operand) => {
            relates(actual, *relation, &filled_value(operand, variables))
        }
    }
}

fn relates(actual: &Value, relation: Relation, operand: &Value) -> Option<bool> {
    let is_operand = |value| equal(operand, value, &Comparison::default(), Runtime::Http);
    Some(match relation {
        Relation::Equals => is_operand(actual),
        Relation::Differs => !is_operand(actual),
        Relation::Above => order(actual, operand)?.is_gt(),
        Relation::AtLeast => order(actual, operand)?.is_ge(),
        Relation::Below => order(actual, operand)?.is_lt(),
        Relation::AtMost => order(actual, operand)?.is_le(),
        Relation::Contains => match actual {
            Value::List(items) => items.iter().any(is_operand),
            _ => actual.as_str()?.contains(operand.as_str()?),
        },
        Relation::StartsWith => actual.as_str()?.starts_with(operand.as_str()?),
        Relation::EndsWith => actual.as_str()?.ends_with(operand.as_str()?),
    })
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Integer(Integer::Small(left)), Value::Integer(Integer::Small(right))) => {
            Some(left.cmp(right))
        }
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

fn has(actual: &Value, property: Property) -> Option<bool> {
    Some(match property {
        Property::String => matches!(actual, Value::String(_)),
        Property::Number => matches!(actual, Value::Integer(_) | Value::Float(_)),
        Property::Integer => matches!(actual, Value::Integer(_)),
        Property::Float => matches!(actual, Value::Float(_)),
        Property::Boolean => matches!(actual, Value::Bool(_)),
        Property::List => matches!(actual, Value::List(_)),
        Property::Object => matches!(actual, Value::Object(_)),
        Property::Collection => matches!(actual, Value::List(_) | Value::Object(_)),
        Property::Empty => match actual {
            Value::List(_) | Value::Object(_) => actual.children().next().is_none(),
            _ => actual.as_text()?.as_bytes().is_empty(),
        },
        Property::Uuid => uuid::Uuid::try_parse(actual.as_str()?).is_ok(),
        Property::Format(name) => {
            actual.as_str()?;
            let schema = Schema::compile(&Value::object([("format", name.into())]));
            schema.ok()?.admits(actual)
        }
    })
}
