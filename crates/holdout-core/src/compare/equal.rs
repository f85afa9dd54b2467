//! Equality of an expected and an actual value.

use std::collections::BTreeMap;

use holdout_protocol::digest::Digest;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{Integer, Value};

use super::instances::{same_instance, same_output, stands_for};
use super::matching::has_perfect_matching;
use super::normal::{Normal, Normaliser};
use crate::plan::Comparison;

/// Not symmetric: a plain value may stand for a tuple or an instance, and a relative tolerance is of the expected number.
pub fn equal(expected: &Value, actual: &Value, comparison: &Comparison, runtime: Runtime) -> bool {
    let normaliser = Normaliser {
        runtime,
        trim: comparison.trim,
    };
    let (Some(mut expected), Some(mut actual)) =
        (normaliser.normalise(expected), normaliser.normalise(actual))
    else {
        return false;
    };
    for pointer in &comparison.ignore {
        expected.ignore(pointer);
        actual.ignore(pointer);
    }
    same(&expected, &actual, comparison, comparison.unordered)
}

pub(crate) fn same(
    expected: &Normal,
    actual: &Normal,
    comparison: &Comparison,
    unordered: bool,
) -> bool {
    let same = |expected, actual| same(expected, actual, comparison, false);
    let is_loose = !comparison.strict;
    match (expected, actual) {
        (Normal::Integer(expected), Normal::Integer(actual)) => expected == actual,
        (Normal::Float(expected), Normal::Float(actual)) => {
            expected == actual || near(*expected, *actual, comparison)
        }
        (Normal::Integer(expected), Normal::Float(actual)) => {
            Integer::from_f64(*actual).as_ref() == Some(expected)
                || near(expected.to_f64(), *actual, comparison)
        }
        (Normal::Float(expected), Normal::Integer(actual)) => {
            Integer::from_f64(*expected).as_ref() == Some(actual)
                || near(*expected, actual.to_f64(), comparison)
        }
        (Normal::Printed(_), _) | (_, Normal::Printed(_)) => {
            let ((expected, expected_output), (actual, actual_output)) =
                (expected.with_output(), actual.with_output());
            same(expected, actual) && same_output(expected_output, actual_output, comparison)
        }
        (Normal::Instance(expected), Normal::Instance(actual)) => {
            same_instance(expected, actual, comparison, unordered)
        }
        (Normal::Instance(_), _) => false,
        (_, Normal::Instance(actual)) => {
            is_loose && stands_for(expected, actual, comparison, unordered)
        }
        (Normal::Detailed(expected, detail), Normal::Detailed(actual, actual_detail)) => {
            (is_loose || detail == actual_detail) && same(expected, actual)
        }
        (Normal::Detailed(expected, _), _) => is_loose && same(expected, actual),
        (_, Normal::Detailed(actual, _)) => is_loose && same(expected, actual),
        (Normal::Atom("undefined", _), Normal::Atom("hole", _)) => is_loose,
        (Normal::Atom(kind, expected), Normal::Atom(actual_kind, actual)) => {
            kind == actual_kind && expected == actual
        }
        (
            Normal::List { is_tuple: true, .. },
            Normal::List {
                is_tuple: false, ..
            },
        ) => false,
        (
            Normal::List {
                is_tuple: false, ..
            },
            Normal::List { is_tuple: true, .. },
        ) if comparison.strict => false,
        (
            Normal::List {
                items: expected, ..
            },
            Normal::List { items: actual, .. },
        ) if unordered => same_in_any_order(
            expected.iter().collect(),
            actual.iter().collect(),
            comparison,
        ),
        (
            Normal::List {
                items: expected, ..
            },
            Normal::List { items: actual, .. },
        ) => {
            expected.len() == actual.len()
                && expected
                    .iter()
                    .zip(actual)
                    .all(|(expected, actual)| same(expected, actual))
        }
        (Normal::Object(expected), Normal::Object(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(expected, actual)| {
                    expected.0 == actual.0 && same(&expected.1, &actual.1)
                })
        }
        (Normal::Bag(kind, expected), Normal::Bag(actual_kind, actual)) => {
            kind == actual_kind
                && same_in_any_order(
                    expected.iter().collect(),
                    actual.iter().collect(),
                    comparison,
                )
        }
        _ => false,
    }
}

fn near(expected: f64, actual: f64, comparison: &Comparison) -> bool {
    let distance = (expected - actual).abs();
    comparison.has_tolerance()
        && distance.is_finite()
        && distance
            <= comparison
                .absolute
                .max(comparison.relative * expected.abs())
}

/// Sorting alone would not do, as equality is not transitive under a tolerance. It only narrows the search.
pub(crate) fn same_in_any_order(
    expected: Vec<&Normal>,
    actual: Vec<&Normal>,
    comparison: &Comparison,
) -> bool {
    if expected.len() != actual.len() {
        return false;
    }
    let can_be_paired = |expected: &[&Normal], actual: &[&Normal]| {
        let fits =
            |left: usize, right: usize| same(expected[left], actual[right], comparison, false);
        expected.len() == actual.len() && has_perfect_matching(expected.len(), fits)
    };
    let mut buckets = BTreeMap::<Digest, [Vec<&Normal>; 2]>::new();
    for (side, items) in [&expected, &actual].into_iter().enumerate() {
        for item in items {
            buckets.entry(shape(item, comparison)).or_default()[side].push(item);
        }
    }
    buckets
        .values()
        .all(|[expected, actual]| can_be_paired(expected, actual))
        || (buckets.len() > 1
            && actual.iter().any(|item| holds_instance(item))
            && can_be_paired(&expected, &actual))
}

/// Values that may be equal have the same shape, unless the actual one [`holds_instance`]: an instance has the shape
/// of its fields, and can also equal a value that has some of those as properties.
pub(crate) fn shape(value: &Normal, comparison: &Comparison) -> Digest {
    let all = |items: &[Normal]| {
        items
            .iter()
            .map(|item| shape(item, comparison).0)
            .collect::<Vec<_>>()
    };
    match value {
        Normal::Integer(_) | Normal::Float(_) if comparison.has_tolerance() => Digest::of(b""),
        Normal::Integer(integer) => Digest::of(&integer.to_f64().to_be_bytes()),
        // Adding zero turns -0.0 into 0.0.
        Normal::Float(float) => Digest::of(&(float + 0.0).to_be_bytes()),
        Normal::Atom(_, bytes) => Digest::of(bytes),
        Normal::List { items, .. } => Digest::of_parts(all(items)),
        Normal::Object(fields) => {
            Digest::of_parts(fields.iter().map(|(_, value)| shape(value, comparison).0))
        }
        Normal::Bag(_, items) => {
            let mut shapes = all(items);
            shapes.sort_unstable();
            Digest::of_parts(shapes)
        }
        Normal::Detailed(..) | Normal::Instance(_) | Normal::Printed(_) => {
            shape(value.plain(), comparison)
        }
        Normal::Unseen => Digest::of(b""),
    }
}

pub(crate) fn holds_instance(value: &Normal) -> bool {
    match value {
        Normal::Instance(_) => true,
        Normal::List { items, .. } | Normal::Bag(_, items) => items.iter().any(holds_instance),
        Normal::Object(fields) => fields.iter().any(|(_, field)| holds_instance(field)),
        _ => false,
    }
}
