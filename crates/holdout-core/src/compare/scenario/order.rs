//! Notices a list whose order varies, as when its rows are sorted by a random ID. Compared position by
//! position, all the fields of such a list would pass for noise.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::value::Value;
use itertools::Itertools as _;

use super::words;

/// The steady fields of a list's items, by which the items are sorted before they are compared.
pub(super) struct Order(Vec<Field>);

#[derive(Clone)]
struct Field {
    path: String,
    /// Whether only the words that do not look random are steady.
    is_masked: bool,
}

/// The single values in an item, by their path. All positions in a list have one path.
type Leaves<'a> = BTreeMap<String, Vec<&'a Value>>;

pub(super) enum Arrangement {
    Steady,
    Shuffled(Order),
    /// Each field has the same values every time, but they do not stay together.
    Mixed,
}

impl Order {
    /// Compares the lists that a reference's answers have at one place.
    pub(super) fn find(lists: &[Vec<&Value>]) -> Arrangement {
        let lists = lists
            .iter()
            .map(|list| list.iter().map(|it| leaves(it, None)).collect_vec());
        let lists = lists.collect_vec();
        let paths: BTreeSet<_> = lists[0].iter().flat_map(Leaves::keys).collect();
        let steady = paths.into_iter().filter_map(|path| {
            let fields = [false, true].map(|is_masked| Field {
                path: path.clone(),
                is_masked,
            });
            fields
                .into_iter()
                .find(|it| Self(vec![it.clone()]).has_same_keys(&lists))
        });
        let (in_place, moving): (Vec<_>, Vec<_>) =
            steady.partition(|it| Self(vec![it.clone()]).keys(&lists).all_equal());

        // A field may have the same values by chance, while the others show that no item has moved.
        let in_place = Self(in_place);
        if moving.is_empty() || lists[0].iter().map(|it| in_place.key(it)).all_unique() {
            return Arrangement::Steady;
        }
        let order = Self([in_place.0, moving].concat());
        if order.has_same_keys(&lists) {
            Arrangement::Shuffled(order)
        } else {
            Arrangement::Mixed
        }
    }

    pub(super) fn key_of(&self, item: &Value) -> Vec<Vec<String>> {
        self.key(&leaves(item, Some(self)))
    }

    fn key(&self, item: &Leaves<'_>) -> Vec<Vec<String>> {
        let of_field = |field: &Field| {
            let write = if field.is_masked {
                words::masked
            } else {
                Value::to_json
            };
            let values = item.get(&field.path).into_iter().flatten();
            values.map(|it| write(it)).sorted().collect()
        };
        self.0.iter().map(of_field).collect()
    }

    fn keys(&self, lists: &[Vec<Leaves<'_>>]) -> impl Iterator<Item = Vec<Vec<Vec<String>>>> {
        lists
            .iter()
            .map(|list| list.iter().map(|it| self.key(it)).collect())
    }

    /// Tells whether all the lists have the same keys, in any order.
    fn has_same_keys(&self, lists: &[Vec<Leaves<'_>>]) -> bool {
        self.keys(lists)
            .map(|it| it.into_iter().sorted().collect_vec())
            .all_equal()
    }
}

/// With an `order`, goes only towards its fields. A candidate's other keys could be long and many.
fn leaves<'a>(item: &'a Value, order: Option<&Order>) -> Leaves<'a> {
    let is_wanted = |path: &String| {
        order.is_none_or(|order| order.0.iter().any(|field| field.path.starts_with(path)))
    };
    let mut leaves = Leaves::new();
    let mut open = vec![(String::new(), item)];
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Object(fields) => {
                let fields = fields.iter();
                let fields = fields.map(|(key, it)| (format!("{path}/{}", key.lossy()), it));
                open.extend(fields.filter(|(path, _)| is_wanted(path)));
            }
            Value::List(items) => open.extend(items.iter().map(|it| (path.clone(), it))),
            _ => leaves.entry(path).or_default().push(value),
        }
    }
    leaves
}
