//! Notices a list whose order varies, as when its rows are sorted by a random ID. Compared position by
//! position, all the fields of such a list would pass for noise.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use holdout_protocol::value::Value;
use itertools::Itertools as _;

use super::words;

/// While part of an order seems steady, a reference is asked until it has given this many answers.
pub(crate) const MOST_READINGS: usize = 12;
/// After those, a border is dropped if a random order would have it more often than this, as among
/// rows that are all alike. Any other survives them by chance once in 200 times at most.
const LIKELY_BORDER: f64 = 0.61;

/// The tie of each random value that one answer has had so far.
pub(super) type KnownValues = HashMap<String, usize>;

/// How the items of a list are sorted before they are compared.
pub(super) struct Order {
    /// The fields that had the same value at each position. Only items that agree in them may change
    /// places, so a list that is sorted by price, with ties, must stay so.
    in_place: Vec<Field>,
    moving: Vec<Field>,
    /// The positions that no item has crossed, as in a list that is sorted by what it does not show.
    borders: Vec<usize>,
    /// The sets of positions whose items may change places, in the reference's lists.
    pub(super) free: Vec<Vec<usize>>,
}

pub(super) enum Arrangement {
    Steady,
    Shuffled(Order),
    /// Each field has the same values every time, but they do not stay together.
    Mixed,
}

/// A place in the items that has the same values in each answer, when it is read in this way.
struct Field(String, Reading);

#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Exact,
    /// A random ID stands for the place at which it first came.
    Tie,
    /// The words that look random are left out.
    Masked,
}

/// The single values in an item, by their path. All positions in a list have one path.
type Leaves<'a> = BTreeMap<String, Vec<&'a Value>>;
type Key = Vec<Vec<String>>;

impl Order {
    /// Compares the lists that a reference's answers have at one place. Under `is_unordered`, the
    /// plan has said that no order counts.
    pub(super) fn find(
        lists: &[Vec<&Value>],
        known: &[KnownValues],
        is_unordered: bool,
    ) -> Arrangement {
        let lists = lists
            .iter()
            .map(|list| list.iter().map(|it| leaves(it, &|_| true)).collect_vec());
        let lists = lists.collect_vec();
        let keys = |fields: &[&Field]| {
            let of_list = |(list, known): (&Vec<Leaves<'_>>, _)| {
                list.iter()
                    .map(|it| key(fields.iter().copied(), it, known))
                    .collect_vec()
            };
            lists.iter().zip(known).map(of_list).collect_vec()
        };
        let are_alike = |keys: Vec<Vec<Key>>| {
            keys.into_iter()
                .map(|it| it.into_iter().sorted().collect_vec())
                .all_equal()
        };

        let paths: BTreeSet<_> = lists[0].iter().flat_map(Leaves::keys).collect();
        let steady = paths.into_iter().filter_map(|path| {
            let fields =
                [Reading::Exact, Reading::Tie, Reading::Masked].map(|it| Field(path.clone(), it));
            // A field that is the same in all items tells none apart.
            fields.into_iter().find(|field| {
                let keys = keys(&[field]);
                !keys[0].iter().all_equal() && are_alike(keys)
            })
        });
        let (in_place, moving): (Vec<_>, Vec<_>) =
            steady.partition(|field| !is_unordered && keys(&[field]).iter().all_equal());

        // A small number may have the same values by chance, while other fields show that no item moved.
        let may_be_chance = |field: &Field| {
            let values = lists[0].iter().flat_map(|it| it.get(&field.0)).flatten();
            values
                .clone()
                .all(|it| it.as_text().is_none() && it.as_f64().is_none_or(|it| it.abs() < 100.0))
                && values.map(|it| it.to_json()).unique().count() <= 2
        };
        let is_pinned = keys(&Vec::from_iter(&in_place))[0].iter().all_unique();
        if moving.is_empty() || (is_pinned && moving.iter().all(may_be_chance)) {
            return Arrangement::Steady;
        }
        let keys = keys(&in_place.iter().chain(&moving).collect_vec());
        let borders = if is_unordered {
            Vec::new()
        } else {
            borders(&keys)
        };
        if !are_alike(keys) {
            return Arrangement::Mixed;
        }
        let mut order = Self {
            in_place,
            moving,
            borders,
            free: Vec::new(),
        };
        order.free = order.groups(&lists[0], &known[0]);
        Arrangement::Shuffled(order)
    }

    /// Gives the sets of positions whose items may change places.
    fn groups(&self, items: &[Leaves<'_>], known: &KnownValues) -> Vec<Vec<usize>> {
        let groups = (0..items.len()).into_group_map_by(|&at| {
            let stretch = self.borders.partition_point(|&border| border <= at);
            (stretch, key(&self.in_place, &items[at], known))
        });
        groups.into_values().collect()
    }

    /// Gives the position of the item that belongs at each position.
    pub(super) fn positions(&self, items: &[&Value], known: &KnownValues) -> Vec<usize> {
        // A candidate's other keys could be long and many.
        let fields = self.in_place.iter().chain(&self.moving);
        let is_wanted = |path: &str| fields.clone().any(|field| field.0.starts_with(path));
        let items = items.iter().map(|it| leaves(it, &is_wanted)).collect_vec();

        let mut positions = vec![0; items.len()];
        for places in self.groups(&items, known) {
            let sorted = places
                .iter()
                .sorted_by_cached_key(|&&at| key(&self.moving, &items[at], known));
            for (&place, &from) in places.iter().zip(sorted) {
                positions[place] = from;
            }
        }
        positions
    }
}

/// Finds the positions before which each list has the same items.
fn borders(lists: &[Vec<Key>]) -> Vec<usize> {
    // For each other list and item, how many more of it the first list has had so far.
    let mut balances = HashMap::<(usize, &Key), isize>::new();
    let (in_all, mut so_far) = (lists[0].iter().counts(), HashMap::<_, usize>::new());
    let mut log_of_chance = 0.0;
    let mut borders = Vec::new();
    for (at, first) in lists[0].iter().enumerate() {
        let seen = so_far.entry(first).or_default();
        let ways = (in_all[first] - *seen) * (at + 1);
        *seen += 1;
        log_of_chance += (ways as f64 / (*seen * (lists[0].len() - at)) as f64).ln();
        for (number, list) in lists.iter().enumerate().skip(1) {
            for (key, change) in [(first, 1), (&list[at], -1)] {
                let balance = balances.entry((number, key)).or_default();
                *balance += change;
                if *balance == 0 {
                    balances.remove(&(number, key));
                }
            }
        }
        let is_chance = lists.len() >= MOST_READINGS && log_of_chance > LIKELY_BORDER.ln();
        if balances.is_empty() && !is_chance {
            borders.push(at + 1);
        }
    }
    borders
}

fn key<'a>(
    fields: impl IntoIterator<Item = &'a Field>,
    item: &Leaves<'_>,
    known: &KnownValues,
) -> Key {
    let of_field = |Field(path, reading): &Field| {
        let write = |value: &&Value| match reading {
            Reading::Exact => value.to_json(),
            Reading::Tie => value
                .as_str()
                .and_then(|it| known.get(it))
                .map(usize::to_string)
                .unwrap_or_default(),
            Reading::Masked => words::masked(value),
        };
        item.get(path)
            .into_iter()
            .flatten()
            .map(write)
            .sorted()
            .collect()
    };
    fields.into_iter().map(of_field).collect()
}

fn leaves<'a>(item: &'a Value, is_wanted: &dyn Fn(&str) -> bool) -> Leaves<'a> {
    let mut leaves = Leaves::new();
    let mut open = vec![(String::new(), item)];
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Object(fields) => {
                let fields = fields
                    .iter()
                    .map(|(key, it)| (format!("{path}/{}", key.lossy()), it));
                open.extend(fields.filter(|(path, _)| is_wanted(path)));
            }
            Value::List(items) => open.extend(items.iter().map(|it| (path.clone(), it))),
            _ => leaves.entry(path).or_default().push(value),
        }
    }
    leaves
}
