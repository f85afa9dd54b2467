//! New inputs for a group: drawn from schemas, varied from its own cases, and cut down once one has failed.
//!
//! Nothing here sees an expectation, and all of it is a function of its seed.

mod dice;
mod mutate;
mod numbers;
mod parts;
mod pattern;
mod pieces;
mod sample;
mod shape;
mod shrink;
mod text;

use std::collections::{BTreeMap, HashSet};

pub(crate) use parts::{Place, Slot, digest};
pub(crate) use shape::Shape;
pub(crate) use shrink::Shrinker;

use self::dice::Dice;
use self::pieces::Pieces;
use crate::digest::Digest;
use crate::question::{Input, Purpose, Runtime, check_value};
use crate::value::Value;

/// How often one attempt tries for an input that keeps the rules and is none of the written ones.
const TRIES: usize = 30;

/// What every input of a group must keep to.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) runtime: Runtime,
    /// Where there are any, a part without one is never varied.
    pub(crate) shapes: &'a [(Place, Shape)],
}

pub(crate) struct Generator<'a> {
    rules: Rules<'a>,
    seed: Digest,
    /// Has a part for each shape.
    blank: &'a Input,
    /// The cases to vary, in an order drawn from the seed.
    parents: Vec<Lender<'a>>,
    /// The cases whose parts the shapes may fill.
    models: Vec<Lender<'a>>,
    /// By family.
    pieces: BTreeMap<usize, Pieces<'a>>,
    written: HashSet<Digest>,
}

/// A written case that new ones may be made from.
#[derive(Clone, Copy)]
pub(crate) struct Lender<'a> {
    /// Its place in its group.
    pub(crate) number: usize,
    pub(crate) input: &'a Input,
    /// Cases of one family have one target and one way of comparing, so they can lend each other pieces.
    pub(crate) family: usize,
    pub(crate) is_parent: bool,
    pub(crate) is_model: bool,
}

/// An input that no reference has answered yet.
#[derive(Clone)]
pub(crate) struct Draft {
    /// The written case that it varies, whose export and comparison it takes.
    pub(crate) parent: Option<usize>,
    pub(crate) input: Input,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(rules: Rules<'a>, seed: Digest, blank: &'a Input, mut lenders: Vec<Lender<'a>>) -> Self {
        lenders.sort_by_cached_key(|lender| {
            Digest::of_parts([b"parent", &seed.0[..], &(lender.number as u64).to_be_bytes()])
        });
        let mut families = BTreeMap::from([(0, Vec::new())]);
        lenders.iter().for_each(|lender| families.entry(lender.family).or_default().push(lender.input));
        Self {
            rules,
            seed,
            blank,
            parents: lenders.iter().copied().filter(|lender| lender.is_parent).collect(),
            models: lenders.iter().copied().filter(|lender| lender.is_model).collect(),
            pieces: families.into_iter().map(|(family, inputs)| (family, Pieces::new(&inputs))).collect(),
            written: lenders.iter().map(|lender| parts::digest(lender.input)).collect(),
        }
    }

    /// The input's digest, unless a written case has that input.
    pub(crate) fn novelty(&self, input: &Input) -> Option<Digest> {
        Some(parts::digest(input)).filter(|digest| !self.written.contains(digest))
    }

    /// `None` where no input that keeps the rules was found.
    pub(crate) fn draw(&self, index: usize, attempt: u32) -> Option<Draft> {
        let dice = &mut Dice::new(self.seed, index as u64, attempt);
        let mut known = None;
        for round in 0..TRIES {
            // Every written case gets its turn, unless the reference refuses what comes of it.
            let turn = if attempt < 2 && round < 5 { index } else { dice.below(self.parents.len()) };
            let samples = !self.rules.shapes.is_empty() && (round >= TRIES / 2 || dice.one_in(8));
            let draft = match turn.checked_rem(self.parents.len()).filter(|_| !samples) {
                Some(turn) => self.vary(self.parents[turn], dice),
                None => self.sample(dice),
            };
            match draft.filter(|draft| self.rules.allow(&draft.input)) {
                Some(draft) if self.novelty(&draft.input).is_none() => known = Some(draft),
                Some(draft) => return Some(draft),
                None => {}
            }
        }
        known
    }

    fn vary(&self, parent: Lender<'_>, dice: &mut Dice) -> Option<Draft> {
        Some(Draft {
            parent: Some(parent.number),
            input: mutate::vary(parent.input, self.rules, self.pieces.get(&parent.family)?, dice)?,
        })
    }

    /// All that no shape speaks of, such as steps, files and further arguments, is a written case's.
    fn sample(&self, dice: &mut Dice) -> Option<Draft> {
        let model = dice.pick(&self.models);
        let pieces = self.pieces.get(&model.map_or(0, |model| model.family))?;
        let frame = model.map_or(self.blank.clone(), |model| parts::widened(model.input, self.blank));
        let values = parts::of(&frame).into_iter().map(|(place, own)| match self.rules.shape(&place) {
            Some(shape) => shape.draw(&place, pieces, dice),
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
        self.shapes.iter().find(|(its, _)| its == place).map(|(_, shape)| shape)
    }

    fn lets_vary(self, place: &Place) -> bool {
        self.shapes.is_empty() || place.step.is_some() || self.shape(place).is_some()
    }

    fn allow(self, input: &Input) -> bool {
        let allows = |(place, value): &(Place, Value)| {
            check_value(value, self.runtime, Purpose::Drawn).is_ok()
                && self.shape(place).is_none_or(|shape| shape.admits(value))
        };
        parts::of(input).iter().all(allows)
    }
}

/// Whether a case has anything that a mutation could change.
pub(crate) fn can_vary(input: &Input) -> bool {
    match input {
        Input::Command(command) => !(command.args.is_empty() && command.stdin.is_empty() && command.files.is_empty()),
        Input::Steps { .. } => true,
        Input::Call { .. } => !parts::of(input).is_empty(),
    }
}

/// What shrinking makes smaller.
pub(crate) fn size(input: &Input) -> usize {
    let steps = if let Input::Steps { steps, .. } = input { steps.len() } else { 0 };
    steps + parts::of(input).iter().map(|(_, value)| value.to_json().len()).sum::<usize>()
}

#[cfg(test)]
mod tests;
