//! Decides whether an actual value equals an expected one. `instances` has the rules for classes.

use std::collections::BTreeMap;

use holdout_protocol::digest::Digest;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::{Integer, Value};

use super::matching::has_perfect_matching;
use super::normal::{ListKind, Normal};
use super::normalise::Normaliser;
use super::shape::{holds_instance, shape};
use crate::plan::Comparison;

/// Tells whether two values are equal. The relation is not symmetric: a plain expected value may
/// stand for a tuple or an instance, and a relative tolerance is a share of the expected number.
pub fn equal(expected: &Value, actual: &Value, comparison: &Comparison, runtime: Runtime) -> bool {
    let trim = comparison.trim;
    let normaliser = Normaliser { runtime, trim };
    let expected = normaliser.normalise(expected);
    let actual = normaliser.normalise(actual);
    let (Some(mut expected), Some(mut actual)) = (expected, actual) else {
        return false;
    };
    for pointer in &comparison.ignore {
        expected.ignore(pointer);
        actual.ignore(pointer);
    }
    Equality { comparison }.same_at_top(&expected, &actual, comparison.unordered)
}

pub(super) struct Equality<'a> {
    pub(super) comparison: &'a Comparison,
}

impl Equality<'_> {
    /// Compares two values in which the order of every list counts.
    pub(super) fn same(&self, expected: &Normal, actual: &Normal) -> bool {
        self.same_at_top(expected, actual, false)
    }

    /// Compares two values. `unordered` applies to the outermost list, and to no list inside it.
    pub(super) fn same_at_top(&self, expected: &Normal, actual: &Normal, unordered: bool) -> bool {
        let is_loose = !self.comparison.strict;
        match (expected, actual) {
            (Normal::Integer(expected), Normal::Integer(actual)) => expected == actual,
            (Normal::Float(expected), Normal::Float(actual)) => {
                expected == actual || self.is_near(*expected, *actual)
            }
            (Normal::Integer(expected), Normal::Float(actual)) => {
                Integer::from_f64(*actual).as_ref() == Some(expected)
                    || self.is_near(expected.to_f64(), *actual)
            }
            (Normal::Float(expected), Normal::Integer(actual)) => {
                Integer::from_f64(*expected).as_ref() == Some(actual)
                    || self.is_near(*expected, actual.to_f64())
            }
            (Normal::Printed(_), _) | (_, Normal::Printed(_)) => {
                self.same_with_output(expected, actual)
            }
            (Normal::Instance(expected), Normal::Instance(actual)) => {
                self.same_instance(expected, actual, unordered)
            }
            (Normal::Instance(_), _) => false,
            (_, Normal::Instance(actual)) => {
                is_loose && self.stands_for(expected, actual, unordered)
            }
            (Normal::Detailed(expected, detail), Normal::Detailed(actual, actual_detail)) => {
                (is_loose || detail == actual_detail) && self.same(expected, actual)
            }
            (Normal::Detailed(expected, _), _) => is_loose && self.same(expected, actual),
            (_, Normal::Detailed(actual, _)) => is_loose && self.same(expected, actual),
            (Normal::Atom("undefined", _), Normal::Atom("hole", _)) => is_loose,
            (Normal::Atom(kind, expected), Normal::Atom(actual_kind, actual)) => {
                kind == actual_kind && expected == actual
            }
            (Normal::List(kind, expected), Normal::List(actual_kind, actual)) => {
                // In a loose comparison, an expected list may stand for a tuple.
                let kinds_fit = kind == actual_kind || (is_loose && *kind == ListKind::List);
                kinds_fit && self.same_items(expected, actual, unordered)
            }
            (Normal::Object(expected), Normal::Object(actual)) => {
                let mut fields = expected.iter().zip(actual);
                expected.len() == actual.len()
                    && fields.all(|((key, expected), (actual_key, actual))| {
                        key == actual_key && self.same(expected, actual)
                    })
            }
            (Normal::Bag(kind, expected), Normal::Bag(actual_kind, actual)) => {
                kind == actual_kind && self.same_items(expected, actual, true)
            }
            _ => false,
        }
    }

    /// Tells whether each expected item equals an actual item of its own.
    ///
    /// Sorting both sides would not do, as equality is not transitive under a tolerance. Grouping
    /// the items by shape only narrows the search.
    pub(super) fn same_in_any_order(&self, expected: Vec<&Normal>, actual: Vec<&Normal>) -> bool {
        if expected.len() != actual.len() {
            return false;
        }
        let mut groups = BTreeMap::<Digest, [Vec<&Normal>; 2]>::new();
        for (side, items) in [&expected, &actual].into_iter().enumerate() {
            for item in items {
                groups.entry(shape(item, self.comparison)).or_default()[side].push(item);
            }
        }
        let mut each_group = groups.values();
        if each_group.all(|[expected, actual]| self.can_be_paired(expected, actual)) {
            return true;
        }
        // An instance can equal a value of another shape, so its partner may be in another group.
        let may_cross_groups = groups.len() > 1 && actual.iter().any(|item| holds_instance(item));
        may_cross_groups && self.can_be_paired(&expected, &actual)
    }

    fn same_items(&self, expected: &[Normal], actual: &[Normal], unordered: bool) -> bool {
        if unordered {
            return self.same_in_any_order(expected.iter().collect(), actual.iter().collect());
        }
        let mut items = expected.iter().zip(actual);
        expected.len() == actual.len() && items.all(|(wanted, found)| self.same(wanted, found))
    }

    fn can_be_paired(&self, expected: &[&Normal], actual: &[&Normal]) -> bool {
        let fits = |left: usize, right: usize| self.same(expected[left], actual[right]);
        expected.len() == actual.len() && has_perfect_matching(expected.len(), fits)
    }

    fn is_near(&self, expected: f64, actual: f64) -> bool {
        let distance = (expected - actual).abs();
        let relative = self.comparison.relative * expected.abs();
        let allowed = self.comparison.absolute.max(relative);
        self.comparison.has_tolerance() && distance.is_finite() && distance <= allowed
    }
}
