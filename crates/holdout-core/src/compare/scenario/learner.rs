//! Makes a pattern of what a reference's answers have at each place.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::{Discriminant, discriminant};
use std::ops::Range;

use holdout_protocol::http::{Transcript, template};
use holdout_protocol::value::{Text, Value};
use itertools::Itertools as _;

use super::forms::{self, Form};
use super::order::{Arrangement, KnownValues, Order};
use super::pattern::{Noise, Pattern};
use super::view;
use super::words::{self, Cut};
use crate::inspect::OddNoise;

/// A text that is longer than this, and has several words, is never noise as a whole.
const NOISY_TEXT_BYTES: usize = 1024;
/// Shorter values, such as durations, are often equal by chance.
const TIED_TEXT_BYTES: usize = 6;
/// A part of a token that has such a length may be the time at which it was signed.
const STAMP_BYTES: Range<usize> = 5..14;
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

/// The error is the place at which the values are unsteady.
type Learned = Result<Pattern, String>;

#[derive(Default)]
pub(super) struct Learner {
    step: usize,
    /// The last fixed segment of the step's path, such as `orders`.
    collection: String,
    /// Whether the step's comparison says that no list's order counts.
    is_unordered: bool,
    /// Whether each answer is [disturbed](Transcript::is_disturbed).
    are_disturbed: Vec<bool>,
    /// The random values that each answer has had.
    known: Vec<KnownValues>,
    /// The time of each answer's response to the step.
    pub(super) times: Vec<i64>,
    /// The number of each tie, by its scope and the value that it has in each answer.
    ties: HashMap<(String, Vec<String>), usize>,
    random_ties: HashSet<usize>,
    pub(super) noisy_places: BTreeSet<String>,
    pub(super) odd_noise: OddNoise,
    /// The position of the value in each list that it lies in.
    positions: Vec<usize>,
}

impl Learner {
    pub(super) fn new(transcripts: &[Transcript]) -> Self {
        Self {
            are_disturbed: transcripts.iter().map(|it| it.is_disturbed).collect(),
            known: vec![KnownValues::new(); transcripts.len()],
            ..Self::default()
        }
    }

    pub(super) fn begin_step(&mut self, step: usize, path: &str, is_unordered: bool) {
        let segments = path.split('?').take(1).flat_map(|it| it.split('/'));
        let is_fixed = |it: &&str| it.starts_with(char::is_alphabetic);
        let last = segments.filter(is_fixed).last();
        last.unwrap_or_default().clone_into(&mut self.collection);
        self.step = step;
        self.is_unordered = is_unordered;
        self.times.clear();
    }

    pub(super) fn unique_ties(&self) -> HashSet<usize> {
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

    pub(super) fn response(&mut self, views: &[Value]) -> Learned {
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
            _ if self.shows_only_disturbance(values, place) => Ok(Pattern::Exactly(first.clone())),
            _ => self.single_value(values, place),
        }
    }

    /// Learns from what each answer has in one field of an object, or in one item of a list.
    fn child(&mut self, values: &[&Value], place: &str) -> Learned {
        let noisy_before = self.odd_noise.count_values();
        let pattern = self.value(values, place)?;
        if self.odd_noise.count_values() == noisy_before && !self.positions.is_empty() {
            self.odd_noise.add_steady_row(self.step, place);
        }
        Ok(pattern)
    }

    /// Tells whether only disturbed answers differ here, and in more than an ID, a time or a token.
    fn shows_only_disturbance(&self, values: &[&Value], place: &str) -> bool {
        let plain = values
            .iter()
            .zip(&self.are_disturbed)
            .filter(|(_, is_disturbed)| !**is_disturbed);
        if !self.are_disturbed.contains(&true) || !plain.map(|(value, _)| value).all_equal() {
            return false;
        }
        let mut trial = Self {
            times: self.times.clone(),
            known: vec![KnownValues::new(); values.len()],
            ..Self::default()
        };
        trial.single_value(values, place).is_err() || trial.odd_noise.count_values() > 0
    }

    fn single_value(&mut self, values: &[&Value], place: &str) -> Learned {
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
                self.child(&at_key, &format!("{place}/{name}"))?,
            ));
        }
        Ok(Pattern::Object(fields))
    }

    fn list(&mut self, values: &[&Value], place: &str) -> Learned {
        let mut lists: Vec<Vec<_>> = values.iter().map(|it| it.children().collect()).collect();
        let order = match Order::find(&lists, &self.known, self.is_unordered) {
            Arrangement::Steady => None,
            Arrangement::Shuffled(order) => Some(order),
            Arrangement::Mixed => return Err(place.to_owned()),
        };
        if let Some(order) = &order {
            if !self.is_unordered {
                let list = (self.step, place.to_owned(), self.positions.clone());
                self.odd_noise.add_shuffle(list, &order.free);
                self.noisy_places.insert(format!("the order of {place}"));
            }
            for (list, known) in lists.iter_mut().zip(&self.known) {
                *list = order
                    .positions(list, known)
                    .into_iter()
                    .map(|at| list[at])
                    .collect();
            }
        }
        let place = format!("{place}/*");
        let mut patterns = Vec::new();
        for (position, items) in columns(&lists).enumerate() {
            self.positions.push(position);
            patterns.push(self.child(&items, &place)?);
            self.positions.pop();
        }
        Ok(Pattern::List(patterns, order))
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
            if start.is_empty() && end.is_empty() {
                return Ok(Pattern::Noise(self.noisy_text(texts, place)));
            }
            let middle = Box::new(self.text(&middles.collect_vec(), place)?);
            return Ok(Pattern::Framed(start.to_owned(), middle, end.to_owned()));
        }
        let mut patterns = Vec::new();
        for texts in columns(&pieces) {
            let values = texts.into_iter().map(Value::from).collect_vec();
            patterns.push(self.value(&Vec::from_iter(&values), place)?);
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
        // A text with no digit, such as the link `/login`, is no ID.
        let are_ids = is_id && texts.iter().all(|it| it.contains(char::is_numeric));
        let is_time = texts.iter().all(|it| words::is_only_time(it));
        // Letters alone may be a word, such as the name of a state.
        let is_word = texts.concat().chars().all(char::is_alphabetic);
        if (form == Form::Any || is_word) && !is_time && !are_ids {
            let spot = (self.step, place.to_owned(), self.positions.clone());
            self.odd_noise.add_value(spot, &texts[0]);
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
        let may_be_blank = texts.iter().any(|it| words::is_blank(it));
        // Two signatures agree whenever what they sign does, as within one second.
        let has_stamp = texts[0]
            .split(['.', ':'])
            .any(|part| STAMP_BYTES.contains(&part.len()));
        let is_signed = place.ends_with("/signature") || has_stamp;
        let is_random = matches!(form, Form::Uuid | Form::Token(_)) && !is_signed;
        let next = self.ties.len();
        let tie = scope.map(|scope| *self.ties.entry((scope, texts.clone())).or_insert(next));
        if let Some(tie) = tie.filter(|_| is_random) {
            self.random_ties.insert(tie);
            for (known, text) in self.known.iter_mut().zip(texts) {
                known.entry(text).or_insert(tie);
            }
        }
        Noise {
            example: values[0].clone(),
            form,
            may_be_blank,
            is_random,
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
