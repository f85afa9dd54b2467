//! New inputs for a group: drawn from schemas, varied from its own cases, and cut down once one has failed.
//!
//! Nothing here sees an expectation, and all of it is a function of its seed.

mod mutate;
mod numbers;
mod parts;
mod pattern;
mod pieces;
mod sample;
mod seeded_rng;
mod shape;
mod shrink;
mod text;

use std::collections::{BTreeMap, HashSet};

use holdout_protocol::digest::Digest;
use holdout_protocol::question::{Input, ValueRole, check_value};
use holdout_protocol::runtime::Runtime;
use holdout_protocol::value::Value;

pub use self::parts::{Place, Slot, digest};
use self::pieces::Pieces;
use self::seeded_rng::SeededRng;
pub use self::shape::Shape;
pub use self::shrink::Shrinker;

/// How often one attempt tries for an input that keeps the rules and is none of the written ones.
const TRIES: usize = 30;

/// What every input of a group must keep to.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub runtime: Runtime,
    /// Where there are any, a part without one is never varied.
    pub shapes: &'a [(Place, Shape)],
}

pub struct Generator<'a> {
    rules: Rules<'a>,
    seed: Digest,
    /// Has a part for each shape.
    blank: &'a Input,
    /// The cases to vary, in an order drawn from the seed.
    parents: Vec<SeedCase<'a>>,
    /// The cases whose parts the shapes may fill.
    models: Vec<SeedCase<'a>>,
    /// By family.
    pieces: BTreeMap<usize, Pieces<'a>>,
    written: HashSet<Digest>,
}

/// A written case that new ones may be made from.
#[derive(Clone, Copy)]
pub struct SeedCase<'a> {
    /// Its place in its group.
    pub number: usize,
    pub input: &'a Input,
    /// Cases of one family have one target and one way of comparing, so they can lend each other pieces.
    pub family: usize,
    pub is_parent: bool,
    pub is_model: bool,
}

/// An input that no reference has answered yet.
#[derive(Clone)]
pub struct Draft {
    /// The written case that it varies, whose export and comparison it takes.
    pub parent: Option<usize>,
    pub input: Input,
}

impl<'a> Generator<'a> {
    pub fn new(
        rules: Rules<'a>,
        seed: Digest,
        blank: &'a Input,
        mut seed_cases: Vec<SeedCase<'a>>,
    ) -> Self {
        seed_cases.sort_by_cached_key(|seed_case| {
            Digest::of_parts([
                b"parent",
                &seed.0[..],
                &(seed_case.number as u64).to_be_bytes(),
            ])
        });
        let mut families = BTreeMap::from([(0, Vec::new())]);
        seed_cases.iter().for_each(|seed_case| {
            families
                .entry(seed_case.family)
                .or_default()
                .push(seed_case.input)
        });
        Self {
            rules,
            seed,
            blank,
            parents: seed_cases
                .iter()
                .copied()
                .filter(|seed_case| seed_case.is_parent)
                .collect(),
            models: seed_cases
                .iter()
                .copied()
                .filter(|seed_case| seed_case.is_model)
                .collect(),
            pieces: families
                .into_iter()
                .map(|(family, inputs)| (family, Pieces::new(&inputs)))
                .collect(),
            written: seed_cases
                .iter()
                .map(|seed_case| parts::digest(seed_case.input))
                .collect(),
        }
    }

    /// The input's digest, unless a written case has that input.
    pub fn novelty(&self, input: &Input) -> Option<Digest> {
        Some(parts::digest(input)).filter(|digest| !self.written.contains(digest))
    }

    /// `None` where no input that keeps the rules was found.
    pub fn draw(&self, index: usize, attempt: u32) -> Option<Draft> {
        let rng = &mut SeededRng::new(self.seed, index as u64, attempt);
        let mut known = None;
        for round in 0..TRIES {
            // Every written case gets its turn, unless the reference refuses what comes of it.
            let turn = if attempt < 2 && round < 5 {
                index
            } else {
                rng.below(self.parents.len())
            };
            let samples = !self.rules.shapes.is_empty() && (round >= TRIES / 2 || rng.one_in(8));
            let draft = match turn.checked_rem(self.parents.len()).filter(|_| !samples) {
                Some(turn) => self.vary(self.parents[turn], rng),
                None => self.sample(rng),
            };
            match draft.filter(|draft| self.rules.allow(&draft.input)) {
                Some(draft) if self.novelty(&draft.input).is_none() => known = Some(draft),
                Some(draft) => return Some(draft),
                None => {}
            }
        }
        known
    }

    fn vary(&self, parent: SeedCase<'_>, rng: &mut SeededRng) -> Option<Draft> {
        Some(Draft {
            parent: Some(parent.number),
            input: mutate::vary(
                parent.input,
                self.rules,
                self.pieces.get(&parent.family)?,
                rng,
            )?,
        })
    }

    /// All that no shape speaks of, such as steps, files and further arguments, is a written case's.
    fn sample(&self, rng: &mut SeededRng) -> Option<Draft> {
        let model = rng.pick(&self.models);
        let pieces = self.pieces.get(&model.map_or(0, |model| model.family))?;
        let frame = model.map_or(self.blank.clone(), |model| {
            parts::widened(model.input, self.blank)
        });
        let values =
            parts::of(&frame)
                .into_iter()
                .map(|(place, own)| match self.rules.shape(&place) {
                    Some(shape) => shape.draw(&place, pieces, rng),
                    None => Some(own),
                });
        Some(Draft {
            parent: model.map(|model| model.number),
            input: parts::replaced(&frame, values.collect::<Option<_>>()?)?,
        })
    }
}

impl<'a> Rules<'a> {
    fn shape(self, place: &Place) -> Option<&'a Shape> {
        self.shapes
            .iter()
            .find(|(its, _)| its == place)
            .map(|(_, shape)| shape)
    }

    fn lets_vary(self, place: &Place) -> bool {
        self.shapes.is_empty() || place.step.is_some() || self.shape(place).is_some()
    }

    fn allow(self, input: &Input) -> bool {
        let allows = |(place, value): &(Place, Value)| {
            check_value(value, self.runtime, ValueRole::Drawn).is_ok()
                && self.shape(place).is_none_or(|shape| shape.admits(value))
        };
        parts::of(input).iter().all(allows)
    }
}

/// Whether a case has anything that a mutation could change.
pub fn can_vary(input: &Input) -> bool {
    match input {
        Input::Command(command) => {
            !(command.args.is_empty() && command.stdin.is_empty() && command.files.is_empty())
        }
        Input::Steps { .. } => true,
        Input::Call { .. } => !parts::of(input).is_empty(),
    }
}

/// What shrinking makes smaller.
pub fn size(input: &Input) -> usize {
    let steps = if let Input::Steps { steps, .. } = input {
        steps.len()
    } else {
        0
    };
    steps
        + parts::of(input)
            .iter()
            .map(|(_, value)| value.to_json().len())
            .sum::<usize>()
}

#[cfg(test)]
mod tests;
