//! Offers ever smaller forms of a failing input, the boldest cuts first.

use std::ops::Range;

use holdout_protocol::question::Input;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Value, tagged};

use super::parts::Site;
use super::{Rules, numbers, parts, size};

/// The most pieces that one pass cuts a sequence into.
const PIECES: usize = 64;

pub struct Shrinker<'a> {
    rules: Rules<'a>,
    smallest: Input,
    cuts: Vec<Cut>,
    /// A pass goes on from here after a success, as the cuts before it have just failed.
    position: usize,
    has_gained: bool,
    offered: std::collections::HashSet<holdout_protocol::digest::Digest>,
}

enum Cut {
    Steps(Range<usize>),
    Items(Site, Range<usize>),
    Replace(Site, Value),
    /// Puts one of a value's items in its place.
    Lift(Site, usize),
}

impl<'a> Shrinker<'a> {
    pub fn new(rules: Rules<'a>, input: Input) -> Self {
        Self {
            rules,
            cuts: cuts(&input, rules),
            smallest: input,
            position: 0,
            has_gained: false,
            offered: [].into(),
        }
    }

    /// `None` once a whole pass has gained nothing.
    pub fn offer(&mut self) -> Option<Input> {
        loop {
            if self.position >= self.cuts.len() {
                std::mem::take(&mut self.has_gained).then_some(())?;
                self.position = 0;
                continue;
            }
            self.position += 1;
            let offer = apply(&self.smallest, &self.cuts[self.position - 1]);
            let is_new = |offer: &Input| {
                weight(offer) < weight(&self.smallest)
                    && self.rules.allow(offer)
                    && self.offered.insert(parts::digest(offer))
            };
            if let Some(offer) = offer.filter(is_new) {
                return Some(offer);
            }
        }
    }

    /// The last offer fails too.
    pub fn accept(&mut self, input: Input) {
        (self.cuts, self.smallest) = (cuts(&input, self.rules), input);
        (self.position, self.has_gained) = (self.position.saturating_sub(1), true);
    }
}

/// Of two inputs of one length, the one with smaller numbers is the simpler.
fn weight(input: &Input) -> (usize, u128) {
    let mut sum = 0_u128;
    for (_, value) in parts::of(input) {
        parts::walk(0, &value, &mut |_, value| {
            sum = sum.saturating_add(value.as_f64().unwrap_or(0.0).abs() as u128)
        });
    }
    (size(input), sum)
}

fn cuts(input: &Input, rules: Rules<'_>) -> Vec<Cut> {
    let mut cuts = Vec::new();
    if let Input::Steps { steps, .. } = input {
        cuts.extend(
            spans(steps.len())
                .filter(|span| span.len() < steps.len())
                .map(Cut::Steps),
        );
    }
    for (part, (_, whole)) in parts::of(input)
        .iter()
        .enumerate()
        .filter(|(_, (place, _))| rules.lets_vary(place))
    {
        parts::walk(part, whole, &mut |site, value| {
            cuts.extend(
                simpler(value, site.route.is_empty())
                    .into_iter()
                    .map(|new| Cut::Replace(site.clone(), new)),
            );
            cuts.extend(spans(length(value)).map(|span| Cut::Items(site.clone(), span)));
            let alike = value.children().enumerate().filter(|(_, item)| {
                value.get(tagged::KEY).is_none()
                    && std::mem::discriminant(*item) == std::mem::discriminant(value)
            });
            cuts.extend(alike.map(|(position, _)| Cut::Lift(site.clone(), position)));
        });
    }
    cuts
}

/// A whole argument keeps its type.
fn simpler(value: &Value, is_whole: bool) -> Vec<Value> {
    match value {
        Value::Integer(integer) => {
            let old: i128 = integer.digits().parse().unwrap_or(i128::MAX);
            let towards_zero = (0..127)
                .map(|halvings| old - old / (1 << halvings))
                .take_while(|&new| new != old);
            towards_zero
                .chain([old.saturating_abs()])
                .map(numbers::integer_value)
                .collect()
        }
        Value::Float(float) => {
            let rounded = [1.0, 10.0, 1000.0].map(|scale| (float * scale).round() / scale);
            let all = [0.0, 1.0]
                .into_iter()
                .chain(rounded)
                .chain([(float / 2.0).round()]);
            all.filter(|new| new.is_finite())
                .map(Value::Float)
                .collect()
        }
        _ if is_whole => Vec::new(),
        _ => vec![0.into()],
    }
}

fn length(value: &Value) -> usize {
    match (value, Tagged::of(value)) {
        (_, Ok(Some(Tagged::Bytes(bytes)))) => bytes.len(),
        (_, Ok(Some(_)) | Err(_)) => 0,
        (Value::String(text), _) => text.lossy().chars().count(),
        _ => value.children().count(),
    }
}

/// The whole, then halves, quarters and so on. A short sequence also loses each pair, such as two brackets.
fn spans(length: usize) -> impl Iterator<Item = Range<usize>> {
    let widths = std::iter::successors(Some(length), |&width| {
        (width > 1).then(|| width.div_ceil(2))
    });
    widths
        .filter(move |&width| width > 0 && length <= PIECES * width)
        .flat_map(move |width| {
            let stride = if width == 2 && length <= PIECES / 4 {
                1
            } else {
                width
            };
            (0..length)
                .step_by(stride)
                .map(move |start| start..(start + width).min(length))
        })
}

fn apply(input: &Input, cut: &Cut) -> Option<Input> {
    let mut values: Vec<_> = parts::of(input)
        .into_iter()
        .map(|(_, value)| value)
        .collect();
    match (cut, input) {
        (Cut::Steps(span), Input::Steps { arguments, steps }) => {
            return Some(Input::Steps {
                arguments: arguments.clone(),
                steps: without(steps, span),
            });
        }
        (Cut::Steps(_), _) => return None,
        (Cut::Replace(site, new), _) => *site.in_values(&mut values)? = new.clone(),
        (Cut::Lift(site, position), _) => {
            let value = site.in_values(&mut values)?;
            *value = value.child_mut(*position)?.clone();
        }
        (Cut::Items(site, span), _) => {
            let value = site.in_values(&mut values)?;
            *value = match &*value {
                Value::String(text) => {
                    String::from_iter(without(&text.lossy().chars().collect::<Vec<_>>(), span))
                        .into()
                }
                Value::List(items) => Value::List(without(items, span).into()),
                _ if let Some(bytes) = tagged::as_bytes(value) => {
                    tagged::bytes(&without(&bytes, span))
                }
                other => Value::Object(without(other.as_object()?, span).into()),
            };
        }
    }
    parts::replaced(input, values)
}

fn without<T: Clone>(items: &[T], span: &Range<usize>) -> Vec<T> {
    [&items[..span.start], &items[span.end..]].concat()
}
