//! Compares a response with a reference's baseline.
//!
//! It works out what the reference would have answered with the candidate's own noise. So the
//! comparison is plain equality, and a diff shows only real differences.

use std::collections::HashMap;

use holdout_protocol::http::template::text_of;
use holdout_protocol::value::{self, Value};

use super::baseline::{Baseline, Noise, Pattern, type_of};
use super::words;

/// The comparison of one transcript, which is given its steps in order.
pub(crate) struct Fitting<'a> {
    baseline: &'a Baseline,
    step: usize,
    /// For each tie, the step in which it first came and the candidate's values there.
    ties: HashMap<usize, (usize, Vec<String>)>,
    minds_ties: bool,
    /// The steps at which the candidate had two values where the reference had one.
    pub(crate) broken_ties: Vec<usize>,
}

impl<'a> Fitting<'a> {
    pub(crate) fn new(baseline: &'a Baseline) -> Self {
        Self {
            baseline,
            step: 0,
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
    pub(crate) fn step(&mut self, step: usize, mut actual: Value) -> Option<(Value, Value)> {
        self.step = step;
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
            Pattern::List { items, has_order } => {
                if !has_order && let Some(Value::List(own)) = &mut actual {
                    own.sort_by_cached_key(words::masked);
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
        }
    }

    fn noise(&mut self, noise: &Noise, actual: Option<&Value>) -> Value {
        let Some(actual) = actual.filter(|actual| is_like(noise, actual)) else {
            return noise.example.clone();
        };
        let Some(tie) = noise.tie else {
            return actual.clone();
        };
        let text = text_of(actual);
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

fn is_like(noise: &Noise, actual: &Value) -> bool {
    type_of(actual) == type_of(&noise.example)
        && (noise.may_be_empty || actual.as_str() != Some(""))
}
