//! Offers ever smaller forms of a failing input, with the boldest cuts first.

use std::collections::HashSet;
use std::mem::discriminant;
use std::ops::Range;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::Input;
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Value, tagged};

use super::rules::Rules;
use super::site::Site;
use super::{numbers, parts, site};

/// The most spans of one width that a sequence is divided into.
const MAX_SPANS: usize = 64;

/// Searches for the smallest input that still fails.
///
/// The caller runs each input that [`Self::offer`] gives, and passes it to [`Self::accept`] if it
/// fails too. The shrinker goes through its cuts in passes, until a whole pass gains nothing.
pub struct Shrinker<'a> {
    rules: Rules<'a>,
    /// The smallest input that is known to fail.
    smallest: Input,
    /// Every way of making `smallest` smaller.
    cuts: Vec<Cut>,
    /// The position of the next cut to try.
    position: usize,
    /// Whether an offer has been accepted during this pass.
    has_gained: bool,
    /// The digests of the inputs that were offered, so that none is offered twice.
    offered: HashSet<Digest>,
}

/// One way of making an input smaller.
enum Cut {
    /// Removes these steps.
    Steps(Range<usize>),
    /// Removes these items, fields, characters or bytes from a value.
    Items(Site, Range<usize>),
    /// Puts a simpler value in the place of a value.
    Replace(Site, Value),
    /// Puts the child at this position in the place of its parent.
    Lift(Site, usize),
}

/// How complex an input is. The size decides, and of two inputs of one size, the one with smaller
/// numbers is the simpler.
#[derive(PartialEq, PartialOrd)]
struct Complexity {
    size: usize,
    sum_of_numbers: u128,
}

impl<'a> Shrinker<'a> {
    /// Starts from an input that is known to fail.
    pub fn new(rules: Rules<'a>, input: Input) -> Self {
        Self {
            rules,
            cuts: cuts(&input, rules),
            smallest: input,
            position: 0,
            has_gained: false,
            offered: HashSet::new(),
        }
    }

    /// Gives the next simpler input that keeps the rules. Gives `None` once a whole pass has gained
    /// nothing.
    pub fn offer(&mut self) -> Option<Input> {
        loop {
            let Some(cut) = self.cuts.get(self.position) else {
                if !self.has_gained {
                    return None;
                }
                self.has_gained = false;
                self.position = 0;
                continue;
            };
            self.position += 1;
            if let Some(offer) = apply(&self.smallest, cut)
                && complexity(&offer) < complexity(&self.smallest)
                && self.rules.allow(&offer)
                && self.offered.insert(parts::digest(&offer))
            {
                return Some(offer);
            }
        }
    }

    /// Takes note that the last offer fails too, and goes on from that input.
    pub fn accept(&mut self, input: Input) {
        self.cuts = cuts(&input, self.rules);
        self.smallest = input;
        // The pass goes on from the cut that worked, because those before it have just been tried
        // in vain.
        self.position = self.position.saturating_sub(1);
        self.has_gained = true;
    }
}

fn complexity(input: &Input) -> Complexity {
    let mut sum_of_numbers = 0_u128;
    for (_, whole) in parts::of(input) {
        site::walk(0, &whole, &mut |_, value| {
            let magnitude = value.as_f64().unwrap_or(0.0).abs() as u128;
            sum_of_numbers = sum_of_numbers.saturating_add(magnitude);
        });
    }
    Complexity {
        size: parts::size(input),
        sum_of_numbers,
    }
}

/// Lists the cuts of an input: first those of its steps, and then those of each value that may be
/// changed, outermost first.
fn cuts(input: &Input, rules: Rules<'_>) -> Vec<Cut> {
    let mut cuts = Vec::new();
    let steps = match input {
        Input::Steps { steps, .. } => steps.len(),
        Input::Scenario(scenario) => scenario.steps.len(),
        Input::Call { .. } | Input::Command(_) => 0,
    };
    let spans_of_steps = spans(steps).into_iter().filter(|span| span.len() < steps);
    cuts.extend(spans_of_steps.map(Cut::Steps));
    for (part, (place, whole)) in parts::of(input).iter().enumerate() {
        if rules.lets_vary(place) {
            site::walk(part, whole, &mut |site, value| {
                add_cuts(site, value, &mut cuts)
            });
        }
    }
    cuts
}

fn add_cuts(site: &Site, value: &Value, cuts: &mut Vec<Cut>) {
    for new in simpler_values(site, value) {
        cuts.push(Cut::Replace(site.clone(), new));
    }
    for span in spans(length(value)) {
        cuts.push(Cut::Items(site.clone(), span));
    }
    if value.get(tagged::KEY).is_some() {
        return;
    }
    // Only a child of its parent's type is lifted, so that the type stays the same.
    for (position, child) in value.children().enumerate() {
        if discriminant(child) == discriminant(value) {
            cuts.push(Cut::Lift(site.clone(), position));
        }
    }
}

/// Lists what may replace a value. A number gets simpler numbers. Anything else may become 0,
/// unless it is a whole argument, which keeps its type.
fn simpler_values(site: &Site, value: &Value) -> Vec<Value> {
    match value {
        Value::Integer(integer) => simpler_integers(integer.digits().parse().unwrap_or(i128::MAX)),
        Value::Float(float) => simpler_floats(*float),
        _ if site.is_whole_part() => Vec::new(),
        _ => vec![0.into()],
    }
}

/// Lists 0, then a half of the number, three quarters of it and so on, and last its absolute value.
fn simpler_integers(old: i128) -> Vec<Value> {
    let ever_closer = (0..127)
        .map(|halvings| old - old / (1 << halvings))
        .take_while(|&new| new != old);
    ever_closer
        .chain([old.saturating_abs()])
        .map(numbers::integer_value)
        .collect()
}

fn simpler_floats(old: f64) -> Vec<Value> {
    let rounded = |scale: f64| (old * scale).round() / scale;
    let half = (old / 2.0).round();
    let floats = [0.0, 1.0, rounded(1.0), rounded(10.0), rounded(1000.0), half];
    floats
        .into_iter()
        .filter(|new| new.is_finite())
        .map(Value::Float)
        .collect()
}

/// Counts the items, fields, characters or bytes that can be removed from a value.
fn length(value: &Value) -> usize {
    match Tagged::of(value) {
        Ok(Some(Tagged::Bytes(bytes))) => bytes.len(),
        Ok(Some(_)) | Err(_) => 0,
        Ok(None) => match value {
            Value::String(text) => text.lossy().chars().count(),
            _ => value.children().count(),
        },
    }
}

/// Lists the spans to remove from a sequence: the whole, then its halves, its quarters and so on.
fn spans(length: usize) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut width = length;
    while width > 0 && length <= MAX_SPANS * width {
        // A short sequence loses every pair of neighbours, because some can only go together, as
        // two brackets do.
        let takes_every_pair = width == 2 && length <= MAX_SPANS / 4;
        let stride = if takes_every_pair { 1 } else { width };
        for start in (0..length).step_by(stride) {
            spans.push(start..(start + width).min(length));
        }
        if width == 1 {
            break;
        }
        width = width.div_ceil(2);
    }
    spans
}

fn apply(input: &Input, cut: &Cut) -> Option<Input> {
    match cut {
        Cut::Steps(span) => {
            let mut smaller = input.clone();
            match &mut smaller {
                Input::Steps { steps, .. } => *steps = without(steps, span),
                Input::Scenario(scenario) => scenario.steps = without(&scenario.steps, span),
                Input::Call { .. } | Input::Command(_) => return None,
            }
            Some(smaller)
        }
        Cut::Items(site, span) => changed_at(input, site, |old| without_items(old, span)),
        Cut::Replace(site, new) => changed_at(input, site, |_| Some(new.clone())),
        Cut::Lift(site, position) => {
            changed_at(input, site, |old| old.children().nth(*position).cloned())
        }
    }
}

/// Copies an input, with the value at one site replaced by what `change` makes of it.
fn changed_at(
    input: &Input,
    site: &Site,
    change: impl FnOnce(&Value) -> Option<Value>,
) -> Option<Input> {
    let mut values: Vec<_> = parts::of(input)
        .into_iter()
        .map(|(_, value)| value)
        .collect();
    let value = site.in_values(&mut values)?;
    *value = change(value)?;
    parts::replaced(input, values)
}

fn without_items(value: &Value, span: &Range<usize>) -> Option<Value> {
    Some(match value {
        Value::String(text) => {
            let characters: Vec<char> = text.lossy().chars().collect();
            String::from_iter(without(&characters, span)).into()
        }
        Value::List(items) => Value::List(without(items, span).into()),
        _ => match tagged::as_bytes(value) {
            Some(bytes) => tagged::bytes(&without(&bytes, span)),
            None => Value::Object(without(value.as_object()?, span).into()),
        },
    })
}

fn without<T: Clone>(items: &[T], span: &Range<usize>) -> Vec<T> {
    [&items[..span.start], &items[span.end..]].concat()
}
