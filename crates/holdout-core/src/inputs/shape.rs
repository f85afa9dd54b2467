//! A JSON Schema from which valid values can be drawn.

use holdout_protocol::digest::Digest;
use holdout_protocol::question::{ValueRole, check_value};
use holdout_protocol::runtime::{Runtime, ValueModel};
use holdout_protocol::value::{Schema, Value, tagged};

use super::keywords;
use super::keywords::Patterns;
use super::parts::{Place, Slot};
use super::pieces::Pieces;
use super::sample::Sampler;
use super::seeded_rng::SeededRng;

/// How often a value is drawn before the generator gives up on finding a valid one.
const TRIES: usize = 200;
/// About how many values, inner ones included, may be drawn in all those tries together.
const WORK: usize = 200_000;
/// How many values a new schema must give, to show that it can be drawn from.
const TRIAL_DRAWS: u64 = 16;

const NO_VALUE: &str = "the generator finds no value that is valid under it and fits the runtime; \
                        look for bounds that contradict each other, or list values under enum";
const NOT_A_STRING: &str =
    "a command takes only strings, so give it type: string, with a pattern for a number";

/// The schema of one part of an input. The generator can honour every keyword in it.
pub struct Shape {
    schema: Schema,
    runtime: Runtime,
    patterns: Patterns,
}

impl Shape {
    /// Prepares a schema, and draws from it a few times so that a hopeless one is refused with the
    /// plan. The error names a keyword at most, because the schema may be hidden.
    pub fn compile(written: &Value, runtime: Runtime) -> Result<Self, String> {
        let schema = Schema::compile_and_keep(written)?;
        let patterns = keywords::prepare(written)?;
        let shape = Self {
            schema,
            runtime,
            patterns,
        };

        // There are no pieces to borrow, so the place makes no difference.
        let no_pieces = Pieces::default();
        let any_place = Place::from(Slot::Stdin);
        for trial in 0..TRIAL_DRAWS {
            let rng = &mut SeededRng::new(Digest([0; 32]), trial, 0);
            let value = shape.draw(&any_place, &no_pieces, rng).ok_or(NO_VALUE)?;
            if runtime.values() == ValueModel::Bytes && tagged::as_bytes(&value).is_none() {
                return Err(NOT_A_STRING.into());
            }
        }
        Ok(shape)
    }

    pub(super) fn admits(&self, value: &Value) -> bool {
        self.schema.admits(value)
    }

    /// Draws values until one is valid under the schema and fits the runtime. Gives `None` if the
    /// tries run out first.
    pub(super) fn draw(
        &self,
        place: &Place,
        pieces: &Pieces<'_>,
        rng: &mut SeededRng,
    ) -> Option<Value> {
        let root = &self.schema.written;
        let mut work_left = WORK;
        for retries in 0..TRIES {
            // One wrong item spoils a whole list, so later tries draw shorter lists.
            let usual_items = if retries < TRIES / 8 { 5 } else { 1 };
            let mut sampler = Sampler {
                root,
                patterns: &self.patterns,
                place,
                pieces,
                rng,
                usual_items,
                work_left: &mut work_left,
            };
            if let Some(value) = sampler.value(root, 0)
                && self.admits(&value)
                && check_value(&value, self.runtime, ValueRole::Drawn).is_ok()
            {
                return Some(value);
            }
        }
        None
    }
}
