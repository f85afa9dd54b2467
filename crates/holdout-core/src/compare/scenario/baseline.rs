//! Finds the noise in a reference's answers to one scenario: the values in which they differ from
//! each other, such as IDs, times and tokens.
//!
//! As little as possible counts as noise. A status, a type, a set of keys and a list's length never
//! do: if one of those varies, the reference is unsteady. Of a text, only the words that vary do.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::{Discriminant, discriminant};

use holdout_protocol::http::{Scenario, Transcript, template};
use holdout_protocol::value::{Text, Value};
use itertools::Itertools as _;

use super::forms::{self, Form};
use super::order::{Arrangement, Order};
use super::pattern::{Noise, Pattern};
use super::view::{self, view};
use super::words::{self, Cut};
use crate::plan::StepCheck;

/// A text that is longer than this, and has several words, is never noise as a whole.
const NOISY_TEXT_BYTES: usize = 1024;
/// Shorter values, such as durations, are often equal by chance.
const TIED_TEXT_BYTES: usize = 6;
/// The endings of the places that hold an ID, or a link with one.
const ID_ENDINGS: [&str; 8] = [
    "/id",
    "_id",
    "Id",
    "/pk",
    "/sub",
    "/location",
    "url",
    "href",
];

/// What a reference answers to each step that is compared with it.
pub struct Baseline {
    pub(super) steps: Vec<Option<Pattern>>,
    /// A JSON Pointer to each place that has noise. `*` stands for any position in a list.
    pub noisy_places: BTreeSet<String>,
    /// The noise that is no ID, time or token: its step, its place, and an example.
    pub(crate) odd_noise: BTreeSet<(usize, String, String)>,
    /// The ties of random values. The reference never gave two of them the same one.
    pub(super) unique_ties: HashSet<usize>,
}

/// Why a reference's answers make no baseline.
pub(crate) enum Unusable {
    /// The scenario could not go on from the step at this position.
    Stopped(usize),
    /// The answers to the step at this position differ, at this place, in what is never noise.
    Unsteady(usize, String),
}

/// The error is the place at which the values are unsteady.
type Learned = Result<Pattern, String>;

#[derive(Default)]
struct Learner {
    step: usize,
    /// The last fixed segment of the step's path, such as `orders`.
    collection: String,
    /// The time of each answer's response to the step.
    times: Vec<i64>,
    /// The number of each tie, by its scope and the value that it has in each answer.
    ties: HashMap<(String, Vec<String>), usize>,
    random_ties: HashSet<usize>,
    noisy_places: BTreeSet<String>,
    odd_noise: BTreeSet<(usize, String, String)>,
}

impl Baseline {
    pub(crate) fn of(
        scenario: &Scenario,
        checks: &[StepCheck],
        transcripts: &[Transcript],
    ) -> Result<Self, Unusable> {
        let mut learner = Learner::default();
        let mut variables = scenario.variables.clone();
        let mut steps = Vec::new();
        for (index, (step, check)) in scenario.steps.iter().zip(checks).enumerate() {
            learner.begin_step(index, &step.request.path);
            let mut views = Vec::new();
            for transcript in transcripts {
                if let Some(trip) = transcript.trips.get(index)
                    && let Some(response) = &trip.response
                    && step.capture(response, &mut variables).is_ok()
                {
                    views.push(view(trip, response, &check.comparison));
                    learner.times.push(trip.time);
                }
            }
            if views.is_empty() || views.len() < transcripts.len() {
                return Err(Unusable::Stopped(index));
            }
            let pattern = check.uses_reference.then(|| learner.response(&views));
            steps.push(
                pattern
                    .transpose()
                    .map_err(|place| Unusable::Unsteady(index, place))?,
            );
        }
        Ok(Self {
            steps,
            unique_ties: learner.unique_ties(),
            noisy_places: learner.noisy_places,
            odd_noise: learner.odd_noise,
        })
    }
}

impl Learner {
    fn begin_step(&mut self, step: usize, path: &str) {
        let segments = path.split('?').take(1).flat_map(|it| it.split('/'));
        let is_fixed = |it: &&str| it.starts_with(char::is_alphabetic);
        let last = segments.filter(is_fixed).last();
        last.unwrap_or_default().clone_into(&mut self.collection);
        self.step = step;
        self.times.clear();
    }

    fn unique_ties(&self) -> HashSet<usize> {
        let values = self
            .ties
            .keys()
            .flat_map(|(_, texts)| texts.iter().enumerate());
        let counts = values.counts();
        let unshared = self.ties.iter().filter(|((_, texts), tie)| {
            self.random_ties.contains(tie) && texts.iter().enumerate().all(|it| counts[&it] == 1)
        });
        unshared.map(|(_, &tie)| tie).collect()
    }

    fn response(&mut self, views: &[Value]) -> Learned {
        for part in ["status", "bytes"] {
            if !views.iter().map(|view| view.get(part)).all_equal() {
                return Err(format!("/{part}"));
            }
        }
        self.value(&Vec::from_iter(views), "")
    }

    /// Learns from what each answer has at one place.
    fn value(&mut self, values: &[&Value], place: &str) -> Learned {
        let first = values[0];
        if values.iter().all_equal() {
            return Ok(Pattern::Exactly(first.clone()));
        }
        let mut shapes = values.iter().map(|it| (type_of(it), it.children().count()));
        if !shapes.all_equal() {
            return Err(place.to_owned());
        }
        match first {
            Value::Object(fields) => self.object(fields, values, place),
            Value::List(_) => self.list(values, place),
            _ => {
                self.noisy_places.insert(place.to_owned());
                match values
                    .iter()
                    .map(|it| it.as_str())
                    .collect::<Option<Vec<_>>>()
                {
                    Some(texts) => self.text(&texts, place),
                    None => Ok(Pattern::Noise(self.noise(values, place))),
                }
            }
        }
    }

    fn object(&mut self, first: &[(Text, Value)], values: &[&Value], place: &str) -> Learned {
        let mut fields = Vec::new();
        for (position, (key, _)) in first.iter().enumerate() {
            // A view has its keys sorted.
            let at_key = values.iter().map(|value| {
                let (own_key, field) = value.as_object()?.get(position)?;
                (own_key == key).then_some(field)
            });
            let at_key: Vec<_> = at_key.collect::<Option<_>>().ok_or(place)?;
            let name = key.lossy().replace('~', "~0").replace('/', "~1");
            fields.push((
                key.clone(),
                self.value(&at_key, &format!("{place}/{name}"))?,
            ));
        }
        Ok(Pattern::Object(fields))
    }

    fn list(&mut self, values: &[&Value], place: &str) -> Learned {
        let mut lists: Vec<Vec<_>> = values.iter().map(|it| it.children().collect()).collect();
        let order = match Order::find(&lists) {
            Arrangement::Steady => None,
            Arrangement::Shuffled(order) => Some(order),
            Arrangement::Mixed => return Err(place.to_owned()),
        };
        if let Some(order) = &order {
            self.noisy_places.insert(format!("the order of {place}"));
            for list in &mut lists {
                list.sort_by_cached_key(|item| order.key_of(item));
            }
        }
        let place = format!("{place}/*");
        let items = columns(&lists).map(|items| self.value(&items, &place));
        Ok(Pattern::List(items.collect::<Result<_, _>>()?, order))
    }

    /// Learns from texts that are not all equal.
    fn text(&mut self, texts: &[&str], place: &str) -> Learned {
        let tokens = texts.iter().map(|text| forms::parts_of_token(text));
        if let Some(mut tokens) = tokens.collect::<Option<Vec<_>>>() {
            tokens.iter_mut().for_each(|it| view::sort(it, false));
            let parts = self.value(&Vec::from_iter(&tokens), place)?;
            return Ok(Pattern::Token(Box::new(parts), texts[0].into()));
        }
        if texts.iter().all(|text| forms::time_in(text).is_some()) {
            return Ok(Pattern::Noise(self.noisy_text(texts, place)));
        }
        let cut = if texts.iter().any(|it| it.contains('\n')) {
            Cut::Lines
        } else if texts
            .iter()
            .any(|it| it.contains(|it| !words::is_in_word(it)))
        {
            Cut::Words
        } else {
            Cut::Segments
        };
        let pieces: Vec<_> = texts.iter().map(|text| cut.pieces(text)).collect();
        if !can_be_aligned(cut, &pieces) {
            let is_long = texts.iter().any(|it| it.len() > NOISY_TEXT_BYTES);
            if cut == Cut::Lines || (cut == Cut::Words && is_long) {
                return Err(place.to_owned());
            }
            let (start, end) = words::steady_ends(texts);
            let middles = texts
                .iter()
                .map(|it| &it[start.len()..it.len() - end.len()]);
            let noise = self.noisy_text(&middles.collect_vec(), place);
            return Ok(Pattern::Framed(start.to_owned(), noise, end.to_owned()));
        }
        let mut patterns = Vec::new();
        for texts in columns(&pieces) {
            patterns.push(if texts.iter().all_equal() {
                Pattern::Exactly(texts[0].into())
            } else {
                self.text(&texts, place)?
            });
        }
        Ok(Pattern::Text(cut, patterns, texts[0].into()))
    }

    fn noisy_text(&mut self, texts: &[&str], place: &str) -> Noise {
        let values: Vec<Value> = texts.iter().map(|&text| text.into()).collect();
        self.noise(&Vec::from_iter(&values), place)
    }

    fn noise(&mut self, values: &[&Value], place: &str) -> Noise {
        let texts: Vec<_> = values.iter().map(|it| template::text_of(it)).collect();
        let form = Form::of(&texts, &self.times);
        let is_clock_reading = words::is_clock_reading(&texts[0]);
        let is_id = ID_ENDINGS.iter().any(|it| place.ends_with(it));
        if form == Form::Any && !is_clock_reading && !is_id {
            self.odd_noise
                .insert((self.step, place.to_owned(), texts[0].clone()));
        }
        let is_distinctive = match values[0] {
            Value::Float(_) => is_clock_reading,
            _ => texts.iter().all(|text| text.len() >= TIED_TEXT_BYTES),
        };
        // The second order and the second customer both have the ID 2, and that ties nothing.
        let scope = match is_distinctive {
            true => Some(String::new()),
            false => is_id.then(|| format!("{}{}", self.collection, place.replace("/*", ""))),
        };
        let may_be_empty = texts.iter().any(String::is_empty);
        let next = self.ties.len();
        let tie = scope.map(|scope| *self.ties.entry((scope, texts)).or_insert(next));
        // Two signatures agree whenever what they sign does, as within one second.
        if matches!(form, Form::Uuid | Form::Token(_)) && !place.ends_with("/signature") {
            self.random_ties.extend(tie);
        }
        Noise {
            example: values[0].clone(),
            form,
            may_be_empty,
            tie,
            is_clock_reading,
        }
    }
}

/// Gives a value's type in JSON, which has only one for all numbers.
pub(crate) fn type_of(value: &Value) -> Discriminant<Value> {
    match value {
        Value::Integer(_) => discriminant(&Value::Float(0.0)),
        _ => discriminant(value),
    }
}

/// Tells whether texts have one form, and did not just happen to fall into as many pieces.
fn can_be_aligned(cut: Cut, pieces: &[Vec<&str>]) -> bool {
    if !pieces.iter().map(Vec::len).all_equal() {
        return false;
    }
    let is_steady = |texts: &Vec<&str>| texts.iter().all_equal();
    let is_word = |texts: &Vec<&str>| texts.iter().all(|it| it.starts_with(words::is_in_word));
    match cut {
        Cut::Lines => columns(pieces).all(|it| is_steady(&it) || !it.concat().contains('\n')),
        Cut::Words => {
            columns(pieces).all(|it| is_steady(&it) || is_word(&it))
                && columns(pieces).any(|it| is_steady(&it) && it[0] != " ")
        }
        // Base64 has slashes too, but no steady start.
        Cut::Segments => pieces[0].len() > 2 && columns(pieces).take(2).all(|it| is_steady(&it)),
    }
}

/// Gives the first item of each row, then the second of each, and so on.
fn columns<T: Copy>(rows: &[Vec<T>]) -> impl Iterator<Item = Vec<T>> {
    (0..rows[0].len()).map(|index| rows.iter().map(|row| row[index]).collect())
}
