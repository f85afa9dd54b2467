//! Finds the first of a tool's wanted calls that an observed call fits, without comparing it with each of them.
//!
//! The wanted calls are a tool's replies, or the items of `calls`. They are sorted into buckets by a key that equal
//! arguments share. Under a tolerance, numbers are no part of a key, so each bucket also has a tree of its numbers.
//! Arguments that have no such key are compared one by one, which is quick only while calls come in the wanted order.

use std::collections::{BTreeSet, HashMap};

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Arguments;
use holdout_protocol::runtime::Runtime;
use holdout_protocol::tools::Tolerance;
use holdout_protocol::value::{Text, Value};

use super::equal::{same, shape};
use super::normal::{Normal, Normaliser};
use super::number_tree::{Number, NumberTree, Search};
use crate::plan::Comparison;

/// A double holds every integer below this exactly.
const ROUNDED_FROM: f64 = (1_u64 << 53) as f64;

/// Compares arguments as a case's `compare` asks.
pub(crate) struct Matcher {
    normaliser: Normaliser,
    comparison: Comparison,
}

/// The arguments of a wanted or an observed call.
pub(crate) enum CallArguments {
    /// A wanted call that gives none, or an observed one whose arguments a record has lost. It fits anything.
    Any,
    /// Arguments that have no form, such as a callback. They fit only `Any`.
    Formless,
    /// The positional arguments and the named ones.
    Given([Normal; 2]),
}

/// Wanted calls are named by their positions in the list that the index was made from.
pub(crate) struct CallIndex {
    wanted: Vec<CallArguments>,
    /// Those that have not been taken out, and fit any call.
    present_wildcards: BTreeSet<usize>,
    /// Those that have not been taken out, and give arguments.
    present_exact: BTreeSet<usize>,
    /// Those of `present_exact` that are in no bucket.
    present_without_key: BTreeSet<usize>,
    buckets: HashMap<Digest, Bucket>,
    /// For each wanted call that has a key, its bucket and its position there.
    homes: Vec<Option<(Digest, usize)>>,
}

struct Bucket {
    members: Vec<usize>,
    /// How many numbers each member has in the tree.
    number_count: usize,
    tree: NumberTree,
}

impl Matcher {
    pub(crate) fn new(tolerance: Tolerance, runtime: Runtime) -> Self {
        Self {
            normaliser: Normaliser {
                runtime,
                trim: tolerance.trim,
            },
            comparison: Comparison {
                absolute: tolerance.absolute,
                relative: tolerance.relative,
                ..Comparison::default()
            },
        }
    }

    pub(crate) fn wanted(&self, arguments: Option<&Arguments>) -> CallArguments {
        if arguments.is_some() {
            self.observed(arguments)
        } else {
            CallArguments::Any
        }
    }

    pub(crate) fn observed(&self, arguments: Option<&Arguments>) -> CallArguments {
        let Some(Arguments { args, kwargs }) = arguments else {
            return CallArguments::Formless;
        };
        let positional = self.normaliser.normalise(args);
        let named = self
            .normaliser
            .normalise(kwargs.as_ref().unwrap_or(&Value::object([])));
        match (positional, named) {
            (Some(positional), Some(named)) => CallArguments::Given([positional, named]),
            _ => CallArguments::Formless,
        }
    }

    pub(crate) fn fits(&self, wanted: &CallArguments, observed: &CallArguments) -> bool {
        match (wanted, observed) {
            (CallArguments::Any, _) | (_, CallArguments::Any) => true,
            (CallArguments::Given(wanted), CallArguments::Given(observed)) => wanted
                .iter()
                .zip(observed)
                .all(|(wanted, observed)| same(wanted, observed, &self.comparison, false)),
            _ => false,
        }
    }

    fn key(&self, parts: &[Normal]) -> Option<Digest> {
        let keys: Option<Vec<_>> = parts
            .iter()
            .map(|part| Some(self.key_of(part)?.0))
            .collect();
        keys.map(Digest::of_parts)
    }

    /// Unlike a shape, it tells apart objects with other keys, and integers that a double would round alike.
    fn key_of(&self, value: &Normal) -> Option<Digest> {
        let is_exact = !self.comparison.has_tolerance();
        match value {
            Normal::Integer(integer)
                if is_exact && integer.to_f64().abs() >= ROUNDED_FROM && !integer.fits_double() =>
            {
                Some(Digest::of(integer.digits().as_bytes()))
            }
            Normal::Integer(_) | Normal::Float(_) | Normal::Atom(..) => {
                Some(shape(value, &self.comparison))
            }
            Normal::List { items, .. } => self.key(items),
            Normal::Object(fields) => {
                let field_key = |(name, field): &(Text, Normal)| {
                    Some([name.as_bytes(), &self.key_of(field)?.0].concat())
                };
                fields
                    .iter()
                    .map(field_key)
                    .collect::<Option<Vec<_>>>()
                    .map(Digest::of_parts)
            }
            Normal::Detailed(value, _) => self.key_of(value),
            // Under a tolerance, the numbers of two sets cannot be lined up in a tree.
            Normal::Bag(_, items) if is_exact => {
                let mut keys = items
                    .iter()
                    .map(|item| Some(self.key_of(item)?.0))
                    .collect::<Option<Vec<_>>>()?;
                keys.sort_unstable();
                Some(Digest::of_parts(keys))
            }
            // An instance can equal objects with several sets of keys, as a plan may name its properties too.
            _ => None,
        }
    }

    /// The numbers that the key leaves out.
    fn numbers(&self, parts: &[Normal; 2]) -> Vec<Number> {
        let mut numbers = Vec::new();
        if self.comparison.has_tolerance() {
            parts
                .iter()
                .for_each(|part| collect_numbers(part, &mut numbers));
        }
        numbers
    }
}

impl CallIndex {
    pub(crate) fn new(wanted: Vec<CallArguments>, matcher: &Matcher) -> Self {
        let mut groups = HashMap::<Digest, (Vec<usize>, Vec<Vec<Number>>)>::new();
        let mut homes = vec![None; wanted.len()];
        for (position, arguments) in wanted.iter().enumerate() {
            let CallArguments::Given(parts) = arguments else {
                continue;
            };
            let Some(key) = matcher.key(parts) else {
                continue;
            };
            let (members, points) = groups.entry(key).or_default();
            homes[position] = Some((key, members.len()));
            members.push(position);
            points.push(matcher.numbers(parts));
        }
        let buckets = groups
            .into_iter()
            .map(|(key, (members, points))| (key, Bucket::new(members, points)));
        let mut index = Self {
            present_wildcards: BTreeSet::new(),
            present_exact: BTreeSet::new(),
            present_without_key: BTreeSet::new(),
            buckets: buckets.collect(),
            homes,
            wanted,
        };
        (0..index.wanted.len()).for_each(|position| index.update_sets(position, true));
        index
    }

    /// The first wanted call that is still present and that `observed` fits.
    pub(crate) fn first_fit(&self, observed: &CallArguments, matcher: &Matcher) -> Option<usize> {
        let wildcard = self.present_wildcards.first().copied();
        self.first_exact_fit(observed, matcher)
            .into_iter()
            .chain(wildcard)
            .min()
    }

    /// The same, but a wanted call that fits anything is spared for as long as another one fits.
    pub(crate) fn closest_fit(&self, observed: &CallArguments, matcher: &Matcher) -> Option<usize> {
        self.first_exact_fit(observed, matcher)
            .or(self.present_wildcards.first().copied())
    }

    pub(crate) fn set_present(&mut self, position: usize, is_present: bool) {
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
        let fits = |position: &usize| matcher.fits(&self.wanted[*position], observed);
        let keyed = match observed {
            CallArguments::Formless => return None,
            CallArguments::Any => None,
            CallArguments::Given(parts) => matcher.key(parts).map(|key| (key, parts)),
        };
        let Some((key, parts)) = keyed else {
            return self.present_exact.iter().copied().find(fits);
        };
        let in_bucket = self
            .buckets
            .get(&key)
            .and_then(|bucket| bucket.first_fit(parts, matcher, &fits));
        let earlier = self
            .present_without_key
            .range(..in_bucket.unwrap_or(usize::MAX));
        earlier.copied().find(fits).or(in_bucket)
    }
}

impl Bucket {
    fn first_fit(
        &self,
        parts: &[Normal; 2],
        matcher: &Matcher,
        fits: &dyn Fn(&usize) -> bool,
    ) -> Option<usize> {
        let numbers = matcher.numbers(parts);
        let search = Search {
            near: if numbers.len() == self.number_count {
                &numbers
            } else {
                &[]
            },
            comparison: &matcher.comparison,
            fits: &|member| fits(&self.members[member]),
        };
        self.tree.first(&search).map(|member| self.members[member])
    }

    fn new(members: Vec<usize>, mut points: Vec<Vec<Number>>) -> Self {
        // Different values can share a key, and then their numbers cannot be lined up.
        if points.iter().any(|point| point.len() != points[0].len()) {
            points.iter_mut().for_each(Vec::clear);
        }
        Self {
            members,
            number_count: points[0].len(),
            tree: NumberTree::new(&points),
        }
    }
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
        Normal::List { items, .. } => items.iter().for_each(|item| collect_numbers(item, numbers)),
        Normal::Object(fields) => fields
            .iter()
            .for_each(|(_, field)| collect_numbers(field, numbers)),
        Normal::Detailed(value, _) => collect_numbers(value, numbers),
        _ => {}
    }
}
