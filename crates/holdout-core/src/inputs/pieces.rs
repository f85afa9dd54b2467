//! What a group's own cases can lend to new ones, sorted by where it stood.

use std::collections::BTreeMap;

use holdout_protocol::question::{Input, Step};
use holdout_protocol::value::{Text, Value, tagged};

use super::parts;
use super::parts::Place;
use super::seeded_rng::SeededRng;

/// Pieces are copies, so a huge group lends only some of its cases.
const SEED_CASES: usize = 5000;
const NODES_IN_A_PIECE: usize = 64;

#[derive(Default)]
pub(super) struct Pieces<'a> {
    by_place: BTreeMap<Place, Shelf>,
    texts: Vec<String>,
    pub(super) steps: Vec<&'a Step>,
}

#[derive(Default)]
struct Shelf {
    whole: Vec<Value>,
    inner: Vec<Value>,
    by_key: BTreeMap<Option<Text>, Vec<Value>>,
    fields: Vec<(Text, Value)>,
}

impl<'a> Pieces<'a> {
    pub(super) fn new(inputs: &[&'a Input]) -> Self {
        let mut pieces = Self::default();
        for &input in inputs.iter().take(SEED_CASES) {
            if let Input::Steps { steps, .. } = input {
                pieces.steps.extend(steps);
            }
            for (place, whole) in parts::of(input) {
                let shelf = pieces.by_place.entry(place).or_default();
                parts::walk(0, &whole, &mut |site, value| {
                    pieces.texts.extend(
                        value
                            .as_str()
                            .filter(|text| !text.is_empty())
                            .map(str::to_owned),
                    );
                    if !site.route.is_empty() && value.node_count() <= NODES_IN_A_PIECE {
                        shelf.inner.push(value.clone());
                        shelf
                            .by_key
                            .entry(site.key.clone())
                            .or_default()
                            .push(value.clone());
                    }
                    let fields = value
                        .as_object()
                        .filter(|_| value.get(tagged::KEY).is_none())
                        .unwrap_or_default();
                    shelf.fields.extend(
                        fields
                            .iter()
                            .filter(|(_, item)| item.node_count() <= NODES_IN_A_PIECE)
                            .cloned(),
                    );
                });
                shelf.whole.push(whole);
            }
        }
        pieces
    }

    /// A value that some case has in this place.
    pub(super) fn whole(&self, place: &Place, rng: &mut SeededRng) -> Option<&Value> {
        rng.pick(&self.by_place.get(place)?.whole)
    }

    /// A value from inside those, mostly one that stood under this key.
    pub(super) fn inner(
        &self,
        place: &Place,
        key: &Option<Text>,
        rng: &mut SeededRng,
    ) -> Option<&Value> {
        let shelf = self.by_place.get(place)?;
        let alike = shelf.by_key.get(key).filter(|_| !rng.one_in(5));
        rng.pick(alike.unwrap_or(&shelf.inner))
    }

    pub(super) fn field(&self, place: &Place, rng: &mut SeededRng) -> Option<&(Text, Value)> {
        rng.pick(&self.by_place.get(place)?.fields)
    }

    /// A string from anywhere in the cases.
    pub(super) fn text(&self, rng: &mut SeededRng) -> Option<&str> {
        rng.pick(&self.texts).map(String::as_str)
    }
}
