//! What new inputs can borrow from a group's written cases, sorted by where it stood in them.

use std::collections::BTreeMap;

use holdout_protocol::question::{Input, Step};
use holdout_protocol::value::{Text, Value, tagged};

use super::parts::Place;
use super::seeded_rng::SeededRng;
use super::site::Site;
use super::{parts, site};

/// The most cases that pieces are taken from. Pieces are copies, so a huge group cannot give all of
/// its own.
const MAX_SEED_CASES: usize = 5000;
/// The most values that a piece from inside a part may be made of.
const MAX_PIECE_NODES: usize = 64;

/// The pieces of the cases of one family.
#[derive(Default)]
pub(super) struct Pieces<'a> {
    by_place: BTreeMap<Place, PiecesOfPlace>,
    /// Every string that is not empty, wherever it stood.
    texts: Vec<String>,
    pub(super) steps: Vec<&'a Step>,
}

/// What the cases have in one place, such as their first argument.
#[derive(Default)]
struct PiecesOfPlace {
    /// The parts themselves.
    whole: Vec<Value>,
    /// The small values inside the parts.
    inner: Vec<Value>,
    /// The same small values, by the key that they stood under.
    by_key: BTreeMap<Option<Text>, Vec<Value>>,
    /// The small fields of the plain objects in the parts.
    fields: Vec<(Text, Value)>,
}

impl<'a> Pieces<'a> {
    pub(super) fn new(inputs: &[&'a Input]) -> Self {
        let mut pieces = Self::default();
        for &input in inputs.iter().take(MAX_SEED_CASES) {
            if let Input::Steps { steps, .. } = input {
                pieces.steps.extend(steps);
            }
            for (place, whole) in parts::of(input) {
                pieces.add_part(place, whole);
            }
        }
        pieces
    }

    /// Picks a value that some case has in this place.
    pub(super) fn whole(&self, place: &Place, rng: &mut SeededRng) -> Option<&Value> {
        rng.pick(&self.by_place.get(place)?.whole)
    }

    /// Picks a value from inside what the cases have in this place. It is mostly one that stood
    /// under this key.
    pub(super) fn inner(
        &self,
        place: &Place,
        key: &Option<Text>,
        rng: &mut SeededRng,
    ) -> Option<&Value> {
        let pieces = self.by_place.get(place)?;
        if let Some(under_key) = pieces.by_key.get(key)
            && !rng.one_in(5)
        {
            return rng.pick(under_key);
        }
        rng.pick(&pieces.inner)
    }

    /// Picks a field of an object that some case has in this place.
    pub(super) fn field(&self, place: &Place, rng: &mut SeededRng) -> Option<&(Text, Value)> {
        rng.pick(&self.by_place.get(place)?.fields)
    }

    /// Picks a string from anywhere in the cases.
    pub(super) fn text(&self, rng: &mut SeededRng) -> Option<&str> {
        rng.pick(&self.texts).map(String::as_str)
    }

    fn add_part(&mut self, place: Place, whole: Value) {
        let of_place = self.by_place.entry(place).or_default();
        site::walk(0, &whole, &mut |site, value| {
            if let Some(text) = value.as_str()
                && !text.is_empty()
            {
                self.texts.push(text.to_owned());
            }
            of_place.add_value(site, value);
        });
        of_place.whole.push(whole);
    }
}

impl PiecesOfPlace {
    fn add_value(&mut self, site: &Site, value: &Value) {
        let is_small = |value: &Value| value.node_count() <= MAX_PIECE_NODES;
        if !site.is_whole_part() && is_small(value) {
            self.inner.push(value.clone());
            let under_key = self.by_key.entry(site.key.clone()).or_default();
            under_key.push(value.clone());
        }
        if let Some(fields) = value.as_object()
            && value.get(tagged::KEY).is_none()
        {
            let small_fields = fields.iter().filter(|(_, item)| is_small(item));
            self.fields.extend(small_fields.cloned());
        }
    }
}
