//! Compares a response with a reference's baseline.
//!
//! It works out what the reference would have answered with the candidate's own noise. So the
//! comparison is plain equality, and a diff shows only real differences.

use std::collections::HashMap;

use holdout_protocol::http::template::text_of;
use holdout_protocol::value::{self, Value};

use super::baseline::Baseline;
use super::forms::parts_of_token;
use super::learner::type_of;
use super::order::KnownValues;
use super::pattern::{Noise, Pattern};
use super::{view, words};

/// The comparison of one transcript, which is given its steps in order.
pub(crate) struct Fitting<'a> {
    baseline: &'a Baseline,
    step: usize,
    /// The time of the step's response.
    time: i64,
    /// For each tie, the step in which it first came and the candidate's values there.
    ties: HashMap<usize, (usize, Vec<String>)>,
    /// The tie of each random value that the candidate has given.
    random_values: KnownValues,
    minds_ties: bool,
    /// The steps at which the candidate had two values where the reference had one, or the reverse.
    pub(crate) broken_ties: Vec<usize>,
}

impl<'a> Fitting<'a> {
    pub(crate) fn new(baseline: &'a Baseline) -> Self {
        Self {
            baseline,
            step: 0,
            time: 0,
            random_values: HashMap::new(),
            ties: HashMap::new(),
            minds_ties: true,
            broken_ties: Vec::new(),
        }
    }

    /// Makes a comparison that only lists the broken ties. No case is decided by it.
    pub(crate) fn lenient(baseline: &'a Baseline) -> Self {
        Self {
            minds_ties: false,
            ..Self::new(baseline)
        }
    }

    /// Gives the expected value for a step, and the actual one with its lists in the same order.
    pub(crate) fn step(
        &mut self,
        step: usize,
        time: i64,
        mut actual: Value,
    ) -> Option<(Value, Value)> {
        self.step = step;
        self.time = time;
        let pattern = self.baseline.steps.get(step)?.as_ref()?;
        let expected = self.expected(pattern, Some(&mut actual));
        Some((expected, actual))
    }

    /// Gives `actual` if it fits the pattern, and otherwise a value that does.
    fn expected(&mut self, pattern: &Pattern, mut actual: Option<&mut Value>) -> Value {
        match pattern {
            Pattern::Exactly(value) => value.clone(),
            Pattern::Noise(noise) => self.noise(noise, actual.as_deref()),
            Pattern::Object(fields) => {
                let mut expected = Vec::new();
                for (key, field) in fields {
                    let own = actual
                        .as_deref()
                        .and_then(Value::as_object)
                        .unwrap_or_default();
                    let position = own.binary_search_by(|(own, _)| own.cmp(key)).ok();
                    let child = position.and_then(|at| actual.as_mut()?.child_mut(at));
                    expected.push((key.clone(), self.expected(field, child)));
                }
                Value::Object(expected.into())
            }
            Pattern::List(items, order) => {
                // A list of another length differs anyway, and could be long.
                if let (Some(order), Some(Value::List(own))) = (order, &mut actual)
                    && own.len() == items.len()
                {
                    let positions = order.positions(&Vec::from_iter(&**own), &self.random_values);
                    *own = positions.into_iter().map(|at| own[at].clone()).collect();
                }
                let mut expected = Vec::new();
                for (position, item) in items.iter().enumerate() {
                    let child = actual.as_mut().and_then(|it| it.child_mut(position));
                    expected.push(self.expected(item, child));
                }
                Value::List(expected.into())
            }
            Pattern::Text(cut, pieces, example) => {
                let Some(text) = actual.as_deref().and_then(Value::as_str) else {
                    return example.clone();
                };
                let mut own = cut.pieces(text).into_iter().map(Value::from);
                let expected = pieces
                    .iter()
                    .map(|it| self.expected(it, own.next().as_mut()));
                expected
                    .map(|piece| text_of(&piece))
                    .collect::<String>()
                    .into()
            }
            Pattern::Framed(start, between, end) => {
                let text = actual.as_deref().and_then(Value::as_str);
                let middle = text.and_then(|it| it.strip_prefix(start)?.strip_suffix(end));
                let middle = self.expected(between, middle.map(Value::from).as_mut());
                format!("{start}{}{end}", text_of(&middle)).into()
            }
            Pattern::Token(parts, example) => {
                let token = actual.and_then(|it| Some((parts_of_token(it.as_str()?)?, it)));
                let Some((mut own, actual)) = token else {
                    return example.clone();
                };
                view::sort(&mut own, false);
                let expected = self.expected(parts, Some(&mut own));
                if expected == own {
                    return actual.clone();
                }
                // A diff of the parts says more than one of two encoded texts.
                *actual = own;
                expected
            }
        }
    }

    fn noise(&mut self, noise: &Noise, actual: Option<&Value>) -> Value {
        let Some(actual) = actual.filter(|actual| is_like(noise, actual, self.time)) else {
            return noise.example.clone();
        };
        let Some(tie) = noise.tie else {
            return actual.clone();
        };
        let text = text_of(actual);
        let is_repeat =
            noise.is_random && *self.random_values.entry(text.clone()).or_insert(tie) != tie;
        if is_repeat && self.baseline.unique_ties.contains(&tie) {
            self.broken_ties.push(self.step);
            if self.minds_ties {
                return noise.example.clone();
            }
        }
        let (first_step, values) = self.ties.entry(tie).or_insert((self.step, Vec::new()));
        // Two readings of a clock for one response may agree for the reference, and not here.
        if values.is_empty() || (noise.is_clock_reading && *first_step == self.step) {
            values.push(text.clone());
        }
        if values.contains(&text) {
            return actual.clone();
        }
        self.broken_ties.push(self.step);
        match value::parse(values[0].as_bytes(), 0) {
            _ if !self.minds_ties => actual.clone(),
            Ok(number) if actual.as_f64().is_some() && number != *actual => number,
            _ => values[0].as_str().into(),
        }
    }
}

fn is_like(noise: &Noise, actual: &Value, time: i64) -> bool {
    type_of(actual) == type_of(&noise.example)
        && (noise.may_be_blank || !actual.as_str().is_some_and(words::is_blank))
        && noise.form.admits(&text_of(actual), time)
}
