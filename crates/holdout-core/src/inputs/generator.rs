//! Draws the inputs of a group's generated cases, each by varying a written case or by sampling the
//! group's schemas.

use std::collections::{BTreeMap, HashSet};

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Input;

use super::openapi::Api;
use super::pieces::Pieces;
use super::rules::Rules;
use super::seeded_rng::SeededRng;
use super::{mutate, parts};

/// How often one attempt tries for an input that keeps the rules and is none of the written ones.
const TRIES: usize = 30;

/// The source of the generated inputs of one group.
pub struct Generator<'a> {
    rules: Rules<'a>,
    seed: Digest,
    /// An input of placeholders, which has a part for each schema.
    template: &'a Input,
    /// The cases that may be varied, in an order drawn from the seed.
    parents: Vec<SeedCase<'a>>,
    /// The cases whose parts may be replaced by values from the schemas.
    models: Vec<SeedCase<'a>>,
    /// What can be borrowed from the cases of each family.
    pieces: BTreeMap<usize, Pieces<'a>>,
    /// The digests of the written cases' inputs.
    written: HashSet<Digest>,
    /// The description from which whole scenarios are drawn.
    api: Option<&'a Api>,
}

/// A written case that new ones may be made from.
#[derive(Clone, Copy)]
pub struct SeedCase<'a> {
    /// The case's position in its group.
    pub number: usize,
    pub input: &'a Input,
    /// The number of the case's family. The cases of one family have one target and one way of
    /// comparing, so they can borrow pieces from each other.
    pub family: usize,
    /// Whether the case may be varied.
    pub may_be_mutated: bool,
    /// Whether values from the schemas may be put into the case.
    pub may_be_filled: bool,
}

/// A generated input that no reference has answered yet.
#[derive(Clone)]
pub struct Draft {
    /// The position of the written case that the input was made from, if there is one. The new case
    /// takes that case's export and its way of comparing.
    pub parent: Option<usize>,
    pub input: Input,
}

impl<'a> Generator<'a> {
    pub fn new(
        rules: Rules<'a>,
        seed: Digest,
        template: &'a Input,
        mut seed_cases: Vec<SeedCase<'a>>,
    ) -> Self {
        seed_cases.sort_by_cached_key(|case| {
            let number = (case.number as u64).to_be_bytes();
            Digest::of_parts([b"parent", &seed.0[..], &number])
        });
        let parents = seed_cases.iter().filter(|case| case.may_be_mutated);
        let models = seed_cases.iter().filter(|case| case.may_be_filled);
        let written = seed_cases.iter().map(|case| parts::digest(case.input));
        Self {
            rules,
            seed,
            template,
            parents: parents.copied().collect(),
            models: models.copied().collect(),
            pieces: pieces_by_family(&seed_cases),
            written: written.collect(),
            api: None,
        }
    }

    pub fn with_api(self, api: Option<&'a Api>) -> Self {
        Self { api, ..self }
    }

    /// Gives the input's digest, unless a written case has that input.
    pub fn novelty(&self, input: &Input) -> Option<Digest> {
        let digest = parts::digest(input);
        (!self.written.contains(&digest)).then_some(digest)
    }

    /// Draws the input of the generated case that has this index. The caller raises `attempt` to
    /// get another input when the reference refuses one.
    ///
    /// The input repeats a written case only if no new one was found. Gives `None` if no input that
    /// keeps the rules was found at all.
    pub fn draw(&self, index: usize, attempt: u32) -> Option<Draft> {
        let rng = &mut SeededRng::new(self.seed, index as u64, attempt);
        let mut repeat = None;
        for round in 0..TRIES {
            // The first tries go by the index, so that every written case gets its turn as a
            // parent, unless the reference refuses what comes of it.
            let turn = if attempt < 2 && round < 5 {
                index
            } else {
                rng.below(self.parents.len())
            };
            let uses_schemas =
                !self.rules.shapes.is_empty() && (round >= TRIES / 2 || rng.one_in(8));
            let api = self
                .api
                .filter(|_| self.parents.is_empty() || rng.one_in(2));
            let draft = if let Some(api) = api {
                self.draw_scenario(api, index + attempt as usize, rng)
            } else if uses_schemas || self.parents.is_empty() {
                self.sample(rng)
            } else {
                self.vary(self.parents[turn % self.parents.len()], rng)
            };
            if let Some(draft) = draft
                && self.rules.allow(&draft.input)
            {
                if self.novelty(&draft.input).is_some() {
                    return Some(draft);
                }
                repeat = Some(draft);
            }
        }
        repeat
    }

    /// Most scenarios start as a written one does, which is how they sign in.
    fn draw_scenario(&self, api: &Api, turn: usize, rng: &mut SeededRng) -> Option<Draft> {
        let model = rng.pick(&self.models).filter(|_| !rng.one_in(8));
        let start = match model.map(|model| model.input) {
            Some(Input::Scenario(scenario)) => Some(&**scenario),
            _ => None,
        };
        // The seed shifts the turns, so that few cases do not always meet the same operations.
        let shift = usize::from(u16::from_be_bytes([self.seed.0[0], self.seed.0[1]]));
        Some(Draft {
            parent: model.map(|model| model.number),
            input: Input::Scenario(Box::new(api.draw(turn + shift, start, rng)?)),
        })
    }

    fn vary(&self, parent: SeedCase<'_>, rng: &mut SeededRng) -> Option<Draft> {
        let pieces = self.pieces.get(&parent.family)?;
        let input = mutate::vary(parent.input, self.rules, pieces, rng)?;
        Some(Draft {
            parent: Some(parent.number),
            input,
        })
    }

    /// Draws a value for each part that has a schema. All the rest, such as steps, files and
    /// further arguments, comes from a written case.
    fn sample(&self, rng: &mut SeededRng) -> Option<Draft> {
        let model = rng.pick(&self.models);
        let family = model.map_or(0, |model| model.family);
        let pieces = self.pieces.get(&family)?;
        let starting_input = match model {
            Some(model) => parts::widened(model.input, self.template),
            None => self.template.clone(),
        };
        let mut values = Vec::new();
        for (place, written) in parts::of(&starting_input) {
            values.push(match self.rules.shape(&place) {
                Some(shape) => shape.draw(&place, pieces, rng)?,
                None => written,
            });
        }
        Some(Draft {
            parent: model.map(|model| model.number),
            input: parts::replaced(&starting_input, values)?,
        })
    }
}

fn pieces_by_family<'a>(seed_cases: &[SeedCase<'a>]) -> BTreeMap<usize, Pieces<'a>> {
    // Family 0 always exists, because a draw that has no written case to start from uses it.
    let mut families = BTreeMap::from([(0, Vec::new())]);
    for case in seed_cases {
        families.entry(case.family).or_default().push(case.input);
    }
    families
        .into_iter()
        .map(|(family, inputs)| (family, Pieces::new(&inputs)))
        .collect()
}
