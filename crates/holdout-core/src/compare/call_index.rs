//! Finds the first of a tool's wanted calls that an observed call fits, without trying them all.
//!
//! The wanted calls are a tool's replies, or the items of `calls`. They are sorted into buckets by
//! a key that equal arguments share. Under a tolerance, numbers are no part of a key, so each
//! bucket also has a tree of its numbers. Arguments that have no key are compared one by one, which
//! is quick only while calls come in the wanted order. [`Matcher::fits`] always has the last word.

use std::collections::{BTreeSet, HashMap};

use holdout_protocol::digest::Digest;

use super::call_arguments::{CallArguments, Matcher};
use super::normal::Normal;
use super::number_tree::{Number, NumberTree, Search};
use super::shape::shape;
use crate::plan::Comparison;

/// A double holds every integer below this exactly.
const ROUNDED_FROM: f64 = (1_u64 << 53) as f64;

/// A wanted call is named by its position in `wanted`, and is present until it is used up.
#[derive(Default)]
pub(super) struct CallIndex {
    wanted: Vec<CallArguments>,
    /// The present calls that fit any arguments.
    present_wildcards: BTreeSet<usize>,
    /// The present calls that give arguments.
    present_exact: BTreeSet<usize>,
    /// The calls of `present_exact` that are in no bucket.
    present_without_key: BTreeSet<usize>,
    buckets: HashMap<Digest, Bucket>,
    /// For each wanted call that has a key, its bucket and its position there.
    homes: Vec<Option<(Digest, usize)>>,
}

impl CallIndex {
    pub(super) fn new(wanted: Vec<CallArguments>, matcher: &Matcher) -> Self {
        let mut index = Self {
            homes: vec![None; wanted.len()],
            wanted,
            ..Self::default()
        };
        let mut groups = HashMap::<Digest, (Vec<usize>, Vec<Vec<Number>>)>::new();
        for position in 0..index.wanted.len() {
            if let CallArguments::Given(parts) = &index.wanted[position]
                && let Some(key) = key_of_list(parts, &matcher.comparison)
            {
                let (members, points) = groups.entry(key).or_default();
                index.homes[position] = Some((key, members.len()));
                members.push(position);
                points.push(numbers_outside_key(parts, &matcher.comparison));
            }
            index.update_sets(position, true);
        }
        for (key, (members, points)) in groups {
            index.buckets.insert(key, Bucket::new(members, points));
        }
        index
    }

    /// Gives the first present call that `observed` fits.
    pub(super) fn first_fit(&self, observed: &CallArguments, matcher: &Matcher) -> Option<usize> {
        let exact = self.first_exact_fit(observed, matcher);
        let wildcard = self.present_wildcards.first().copied();
        exact.into_iter().chain(wildcard).min()
    }

    /// Gives a present call that `observed` fits, and spares the wildcards while another call fits.
    pub(super) fn closest_fit(&self, observed: &CallArguments, matcher: &Matcher) -> Option<usize> {
        let wildcard = self.present_wildcards.first().copied();
        self.first_exact_fit(observed, matcher).or(wildcard)
    }

    pub(super) fn set_present(&mut self, position: usize, is_present: bool) {
        self.update_sets(position, is_present);
        if let Some((key, member)) = self.homes[position]
            && let Some(bucket) = self.buckets.get_mut(&key)
        {
            bucket.tree.set_present(member, is_present);
        }
    }

    fn update_sets(&mut self, position: usize, is_present: bool) {
        let update = |set: &mut BTreeSet<usize>| {
            if is_present {
                set.insert(position)
            } else {
                set.remove(&position)
            }
        };
        if matches!(self.wanted[position], CallArguments::Any) {
            update(&mut self.present_wildcards);
            return;
        }
        update(&mut self.present_exact);
        if self.homes[position].is_none() {
            update(&mut self.present_without_key);
        }
    }

    fn first_exact_fit(&self, observed: &CallArguments, matcher: &Matcher) -> Option<usize> {
        if matches!(observed, CallArguments::Formless) {
            return None;
        }
        let fits = |position: &usize| matcher.fits(&self.wanted[*position], observed);
        if let CallArguments::Given(parts) = observed
            && let Some(key) = key_of_list(parts, &matcher.comparison)
        {
            let bucket = self.buckets.get(&key);
            let keyed = bucket.and_then(|bucket| bucket.first_fit(parts, matcher, &fits));
            // A wanted call that has no key may fit too, and come earlier.
            let earlier = self
                .present_without_key
                .range(..keyed.unwrap_or(usize::MAX));
            return earlier.copied().find(fits).or(keyed);
        }
        self.present_exact.iter().copied().find(fits)
    }
}

/// The wanted calls that share a key.
struct Bucket {
    members: Vec<usize>,
    /// How many numbers each member has in the tree.
    number_count: usize,
    tree: NumberTree,
}

impl Bucket {
    fn new(members: Vec<usize>, mut points: Vec<Vec<Number>>) -> Self {
        // Different values can share a key, and then their numbers cannot be lined up.
        if points.iter().any(|point| point.len() != points[0].len()) {
            points.fill(Vec::new());
        }
        Self {
            members,
            number_count: points[0].len(),
            tree: NumberTree::new(&points),
        }
    }

    fn first_fit(
        &self,
        parts: &[Normal],
        matcher: &Matcher,
        fits: &dyn Fn(&usize) -> bool,
    ) -> Option<usize> {
        let mut numbers = numbers_outside_key(parts, &matcher.comparison);
        if numbers.len() != self.number_count {
            numbers.clear();
        }
        let search = Search {
            near: &numbers,
            comparison: &matcher.comparison,
            fits: &|member| fits(&self.members[member]),
        };
        self.tree.first(&search).map(|member| self.members[member])
    }
}

/// Gives a digest that equal values share, if the value has one. Unlike a [`shape`], it tells apart
/// objects with different field names, and integers that a double would round alike.
fn key_of(value: &Normal, comparison: &Comparison) -> Option<Digest> {
    let is_exact = !comparison.has_tolerance();
    match value {
        Normal::Integer(integer)
            if is_exact && integer.to_f64().abs() >= ROUNDED_FROM && !integer.fits_double() =>
        {
            Some(Digest::of(integer.digits().as_bytes()))
        }
        Normal::Integer(_) | Normal::Float(_) | Normal::Atom(..) => Some(shape(value, comparison)),
        Normal::List(_, items) => key_of_list(items, comparison),
        Normal::Object(fields) => {
            let mut keys = Vec::new();
            for (name, field) in fields {
                keys.push([name.as_bytes(), &key_of(field, comparison)?.0].concat());
            }
            Some(Digest::of_parts(keys))
        }
        Normal::Detailed(value, _) => key_of(value, comparison),
        // Under a tolerance, the numbers of two sets cannot be lined up in a tree.
        Normal::Bag(_, items) if is_exact => {
            let mut keys = keys_of(items, comparison)?;
            keys.sort_unstable();
            Some(Digest::of_parts(keys))
        }
        // An instance can equal objects with various field names, as a plan may add its properties.
        _ => None,
    }
}

fn key_of_list(items: &[Normal], comparison: &Comparison) -> Option<Digest> {
    keys_of(items, comparison).map(Digest::of_parts)
}

fn keys_of(items: &[Normal], comparison: &Comparison) -> Option<Vec<[u8; 32]>> {
    let key_bytes = |item| Some(key_of(item, comparison)?.0);
    items.iter().map(key_bytes).collect()
}

/// Gives the numbers that the key leaves out, which under a tolerance is all of them.
fn numbers_outside_key(parts: &[Normal], comparison: &Comparison) -> Vec<Number> {
    let mut numbers = Vec::new();
    if comparison.has_tolerance() {
        for part in parts {
            collect_numbers(part, &mut numbers);
        }
    }
    numbers
}

fn collect_numbers(value: &Normal, numbers: &mut Vec<Number>) {
    match value {
        Normal::Integer(integer) => numbers.push(Number {
            value: integer.to_f64(),
            is_integer: true,
        }),
        Normal::Float(float) => numbers.push(Number {
            value: *float,
            is_integer: false,
        }),
        Normal::List(_, items) => {
            for item in items {
                collect_numbers(item, numbers);
            }
        }
        Normal::Object(fields) => {
            for (_, field) in fields {
                collect_numbers(field, numbers);
            }
        }
        Normal::Detailed(value, _) => collect_numbers(value, numbers),
        _ => {}
    }
}
