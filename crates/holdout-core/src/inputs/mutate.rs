//! Varies a written case. An argument takes only types that some case has in its place, because
//! honest code may treat any other type as it likes.

use holdout_protocol::question::{CommandInput, Input, Step};
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Text, Value, repeated_key, tagged};
use jiff::Span;

use super::parts::{Place, Slot};
use super::pieces::Pieces;
use super::rules::Rules;
use super::seeded_rng::SeededRng;
use super::site::Site;
use super::{numbers, parts, site, text};

/// The numbers of mutations that one new input can get. Small numbers are listed more often, to
/// make them likelier.
const MUTATION_COUNTS: [usize; 8] = [1, 1, 1, 2, 2, 2, 3, 5];

/// Tells whether a case has anything that a mutation could change.
pub fn can_vary(input: &Input) -> bool {
    match input {
        Input::Command(command) => {
            !(command.args.is_empty() && command.stdin.is_empty() && command.files.is_empty())
        }
        Input::Steps { .. } => true,
        Input::Call { .. } | Input::Scenario(_) => !parts::of(input).is_empty(),
    }
}

/// Applies a few mutations to a copy of an input. The result may break the rules, so the caller
/// must check it.
pub(super) fn vary(
    input: &Input,
    rules: Rules<'_>,
    pieces: &Pieces<'_>,
    rng: &mut SeededRng,
) -> Option<Input> {
    let mut input = input.clone();
    for _ in 0..rng.one_of(&MUTATION_COUNTS) {
        let (places, mut values): (Vec<_>, Vec<_>) = parts::of(&input).into_iter().unzip();
        if let Input::Steps { steps, .. } = &mut input
            && (values.is_empty() || rng.one_in(2))
        {
            vary_steps(steps, &pieces.steps, rng);
            continue;
        }
        let mut variable = variable_parts(&places, &values, rules);
        if let Input::Command(command) = &input {
            spare_options(command, &places, &mut variable);
        }
        if rng.one_in(10) {
            rename_word(&mut values, &variable, rng);
        } else {
            let part = *rng.pick(&variable)?;
            let site = pick_site(part, &values[part], rng)?;
            let value = site.in_values(&mut values)?;
            let mutation = Mutation {
                place: &places[part],
                site: &site,
                pieces,
            };
            if let Some(new) = mutation.vary(value, rng) {
                *value = new;
            }
        }
        input = parts::replaced(&input, values)?;
    }
    Some(input)
}

/// Lists the positions of the parts that a mutation may change.
fn variable_parts(places: &[Place], values: &[Value], rules: Rules<'_>) -> Vec<usize> {
    // Giving stdin to a command that had none would seldom change anything.
    let is_empty_stdin =
        |part: usize| places[part].slot == Slot::Stdin && values[part] == "".into();
    (0..places.len())
        .filter(|&part| rules.lets_vary(&places[part]) && !is_empty_stdin(part))
        .collect()
}

/// Takes options and the names of the case's files out of the parts to vary, unless that leaves none.
/// A misspelt one only gets the program's usage message.
fn spare_options(command: &CommandInput, places: &[Place], variable: &mut Vec<usize>) {
    let is_fixed = |part: &usize| {
        let Slot::Arg(index) = places[*part].slot else {
            return false;
        };
        let arg = &command.args[index];
        let is_option = arg.starts_with('-') && arg.parse::<f64>().is_err();
        is_option || command.files.iter().any(|(name, _)| name == arg)
    };
    if !variable.iter().all(is_fixed) {
        variable.retain(|part| !is_fixed(part));
    }
}

fn pick_site(part: usize, value: &Value, rng: &mut SeededRng) -> Option<Site> {
    let mut sites = Vec::new();
    site::walk(part, value, &mut |site, _| sites.push(site.clone()));
    rng.pick(&sites).cloned()
}

/// A change to the value at one site, with the pieces that it may borrow.
struct Mutation<'a> {
    place: &'a Place,
    site: &'a Site,
    pieces: &'a Pieces<'a>,
}

impl<'a> Mutation<'a> {
    /// Gives a value to put in place of `old`, or `None` to leave that as it is.
    fn vary(&self, old: &Value, rng: &mut SeededRng) -> Option<Value> {
        let is_whole_text = self.site.is_whole_part() && old.as_text().is_some();
        if rng.one_in(if is_whole_text { 12 } else { 4 }) {
            return self.borrow_value(rng).cloned();
        }
        if let Some(tagged) = Tagged::of(old).ok()? {
            return vary_tagged(&tagged, rng).or_else(|| self.borrow_value(rng).cloned());
        }
        Some(match old {
            Value::Null => self.borrow_value(rng)?.clone(),
            Value::Bool(flag) => Value::Bool(!flag),
            Value::Integer(old) => {
                let old = old.digits().parse().ok()?;
                numbers::integer_value(numbers::near_integer(old, rng))
            }
            Value::Float(old) => Value::Float(numbers::near_float(*old, rng)),
            Value::String(old) => {
                text::vary(&old.lossy(), &|rng| self.borrow_text(rng), rng).into()
            }
            Value::List(items) => Value::List(vary_items(items, self.borrow_item(rng), rng).into()),
            Value::Object(fields) => self.vary_object(fields, rng)?,
        })
    }

    fn vary_object(&self, old: &[(Text, Value)], rng: &mut SeededRng) -> Option<Value> {
        let mut borrowed = self.pieces.field(self.place, rng).cloned();
        if let Some((key, _)) = &mut borrowed
            && rng.one_in(3)
        {
            *key = text::vary(&key.lossy(), &|_| None, rng).as_str().into();
        }
        let mut fields = vary_items(old, borrowed, rng);
        parts::remove_repeated_keys(&mut fields);
        let object = Value::Object(fields.into());
        // A varied key must not turn the object into a tag.
        object.get(tagged::KEY).is_none().then_some(object)
    }

    /// Picks a value that some written case has in a position like this site's.
    fn borrow_value(&self, rng: &mut SeededRng) -> Option<&'a Value> {
        if self.site.is_whole_part() {
            self.pieces.whole(self.place, rng)
        } else {
            self.pieces.inner(self.place, &self.site.key, rng)
        }
    }

    /// Picks a string of the written cases, mostly from a position like this site's.
    fn borrow_text(&self, rng: &mut SeededRng) -> Option<&'a str> {
        if let Some(Value::String(text)) = self.borrow_value(rng)
            && let Some(text) = text.as_str()
            && !rng.one_in(8)
        {
            return Some(text);
        }
        self.pieces.text(rng)
    }

    /// Picks an item of a list that some written case has in a position like this site's.
    fn borrow_item(&self, rng: &mut SeededRng) -> Option<Value> {
        let list = self.borrow_value(rng)?.as_list()?;
        rng.pick(list).cloned()
    }
}

/// Empties a sequence, drops or repeats some of it, reorders it, or inserts the borrowed item.
fn vary_items<T: Clone>(old: &[T], borrowed: Option<T>, rng: &mut SeededRng) -> Vec<T> {
    let mut items = old.to_vec();
    let span = rng.span(items.len());
    let gap = rng.below(items.len() + 1);
    match rng.below(12) {
        0 => items.clear(),
        1..4 => {
            items.drain(span);
        }
        4 | 5 => {
            items.splice(gap..gap, old[span].iter().cloned());
        }
        6 => items.reverse(),
        7 => items.rotate_left(gap),
        _ => {
            if let Some(item) = borrowed {
                items.insert(gap, item);
            }
        }
    }
    items
}

/// Varies a case's steps, unless that would leave it none.
fn vary_steps(steps: &mut Vec<Step>, written: &[&Step], rng: &mut SeededRng) {
    let borrowed = rng.pick(written).map(|&step| step.clone());
    let varied = vary_items(steps, borrowed, rng);
    if !varied.is_empty() {
        *steps = varied;
    }
}

/// Gives a value near a tagged number, time or string of bytes. Gives `None` for any other kind.
fn vary_tagged(old: &Tagged<'_>, rng: &mut SeededRng) -> Option<Value> {
    let days = numbers::near_integer(0, rng).clamp(-4000, 4000) as i64;
    let days = Span::new().try_days(days).ok()?;
    let tag = |kind, text: String| tagged::tag(kind, text.into());
    Some(match old {
        Tagged::BigInt(old) => {
            let new = numbers::near_integer(old.digits().parse().ok()?, rng);
            tag("bigint", new.to_string())
        }
        Tagged::Bytes(old) => {
            let any_byte = rng.below(256) as u8;
            let new_byte = rng.one_of(&[0, 255, 128, any_byte]);
            tagged::bytes(&vary_items(old, Some(new_byte), rng))
        }
        Tagged::Date(old) => tag("date", old.checked_add(days).ok()?.to_string()),
        Tagged::DateTime { time, offset } => {
            // All the units of a span must have the same sign.
            let seconds = i64::from(days.signum()) * rng.below(86_400) as i64;
            let moved = time.checked_add(days.try_seconds(seconds).ok()?).ok()?;
            let zone = if offset.is_some() { "Z" } else { "" };
            tag("datetime", format!("{moved}{zone}"))
        }
        Tagged::Duration(old) => {
            let seconds = numbers::near_integer(old.as_secs().into(), rng).clamp(-1 << 35, 1 << 35);
            let sign = if seconds < 0 { "-" } else { "" };
            tag("duration", format!("{sign}PT{}S", seconds.abs()))
        }
        Tagged::Float(_) => Value::Float(numbers::float(None, None, rng)),
        Tagged::Decimal(old) => {
            let new = numbers::near_float(old.parse().ok()?, rng);
            tag("decimal", format!("{new:.2}"))
        }
        _ => return None,
    })
}

/// Replaces one word by a new one wherever it stands in the variable parts, so that parts which
/// name each other still do.
fn rename_word(values: &mut [Value], variable: &[usize], rng: &mut SeededRng) {
    let mut words = Vec::new();
    for &part in variable {
        edit_texts(&mut values[part], &mut |text| {
            for word in text::words(text) {
                words.push(text[word].to_owned());
            }
        });
    }
    let old = rng.pick(&words);
    let new = text::word(rng);
    let Some(old) = old else {
        return;
    };
    for &part in variable {
        edit_texts(&mut values[part], &mut |text| replace_word(text, old, &new));
    }
}

fn replace_word(text: &mut String, old: &str, new: &str) {
    // Going backwards keeps the ranges of the remaining words valid.
    for word in text::words(text).into_iter().rev() {
        if text[word.clone()] == *old {
            text.replace_range(word, new);
        }
    }
}

/// Calls `edit` on every string and key outside tags. An object keeps its old keys if editing makes
/// two of them equal.
fn edit_texts(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    if value.get(tagged::KEY).is_some() {
        return;
    }
    match value {
        Value::String(text) => edit_text(text, edit),
        Value::List(items) => {
            for item in items {
                edit_texts(item, edit);
            }
        }
        Value::Object(fields) => {
            let old = fields.clone();
            for (key, _) in fields.iter_mut() {
                edit_text(key, edit);
            }
            if repeated_key(fields).is_some() {
                *fields = old;
            }
            for (_, item) in fields {
                edit_texts(item, edit);
            }
        }
        _ => {}
    }
}

fn edit_text(text: &mut Text, edit: &mut impl FnMut(&mut String)) {
    if let Some(old) = text.as_str() {
        let mut new = old.to_owned();
        edit(&mut new);
        *text = new.as_str().into();
    }
}
