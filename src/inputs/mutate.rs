//! Varies a written case. An argument takes only types that some case has in its place, since honest code may treat
//! any other as it likes.

use super::dice::Dice;
use super::parts::{self, Place, Site, Slot};
use super::pieces::Pieces;
use super::{Rules, numbers, text};
use crate::question::{Input, Step};
use crate::value::tagged::{self, Tagged};
use crate::value::{Text, Value, repeated_key};

pub(super) fn vary(input: &Input, rules: Rules<'_>, pieces: &Pieces<'_>, dice: &mut Dice) -> Option<Input> {
    let mut input = input.clone();
    for _ in 0..[1, 1, 1, 2, 2, 2, 3, 5][dice.below(8)] {
        let (places, mut values): (Vec<_>, Vec<_>) = parts::of(&input).into_iter().unzip();
        if let Input::Steps { steps, .. } = &mut input
            && (values.is_empty() || dice.one_in(2))
        {
            vary_steps(steps, &pieces.steps, dice);
            continue;
        }
        // Giving input to a command that had none would seldom change anything.
        let is_unused = |part: usize| places[part].slot == Slot::Stdin && values[part] == "".into();
        let open: Vec<_> =
            (0..places.len()).filter(|&part| rules.lets_vary(&places[part]) && !is_unused(part)).collect();
        if dice.one_in(10) {
            rename(&mut values, &open, dice);
        } else {
            let mut sites = Vec::new();
            let part = *dice.pick(&open)?;
            parts::walk(part, &values[part], &mut |site, _| sites.push(site.clone()));
            let site = dice.pick(&sites)?;
            let value = site.in_values(&mut values)?;
            if let Some(new) = (Mutation { place: &places[part], site, pieces }).of(value, dice) {
                *value = new;
            }
        }
        input = parts::replaced(&input, values)?;
    }
    Some(input)
}

struct Mutation<'a> {
    place: &'a Place,
    site: &'a Site,
    pieces: &'a Pieces<'a>,
}

impl<'a> Mutation<'a> {
    fn of(&self, old: &Value, dice: &mut Dice) -> Option<Value> {
        let is_whole_text = self.site.route.is_empty() && old.as_text().is_some();
        if dice.one_in(if is_whole_text { 12 } else { 4 }) {
            return self.alike(dice).cloned();
        }
        if let Some(tagged) = Tagged::of(old).ok()? {
            return vary_tagged(&tagged, dice).or_else(|| self.alike(dice).cloned());
        }
        Some(match old {
            Value::Null => self.alike(dice)?.clone(),
            Value::Bool(flag) => Value::Bool(!flag),
            Value::Integer(old) => numbers::integer_value(numbers::near_integer(old.digits().parse().ok()?, dice)),
            Value::Float(old) => Value::Float(numbers::near_float(*old, dice)),
            Value::String(old) => {
                let donor = |dice: &mut Dice| {
                    self.alike(dice)
                        .and_then(Value::as_str)
                        .filter(|_| !dice.one_in(8))
                        .or_else(|| self.pieces.text(dice))
                };
                text::vary(&old.lossy(), &donor, dice).into()
            }
            Value::List(items) => {
                let lent = self.alike(dice).and_then(Value::as_list).and_then(|other| dice.pick(other));
                Value::List(vary_items(items, lent.cloned(), dice).into())
            }
            Value::Object(fields) => self.object(fields, dice)?,
        })
    }

    /// What another case has in the same position.
    fn alike(&self, dice: &mut Dice) -> Option<&'a Value> {
        match self.site.route.is_empty() {
            true => self.pieces.whole(self.place, dice),
            false => self.pieces.inner(self.place, &self.site.key, dice),
        }
    }

    fn object(&self, old: &[(Text, Value)], dice: &mut Dice) -> Option<Value> {
        let mut lent = self.pieces.field(self.place, dice).cloned();
        if let Some((key, _)) = lent.as_mut().filter(|_| dice.one_in(3)) {
            *key = text::vary(&key.lossy(), &|_| None, dice).as_str().into();
        }
        let mut fields = vary_items(old, lent, dice);
        while let Some(index) = repeated_key(&fields) {
            fields.remove(index);
        }
        Some(Value::Object(fields.into())).filter(|object| object.get(tagged::KEY).is_none())
    }
}

fn vary_items<T: Clone>(old: &[T], lent: Option<T>, dice: &mut Dice) -> Vec<T> {
    let mut items = old.to_vec();
    let (span, gap) = (dice.span(items.len()), dice.below(items.len() + 1));
    match dice.below(12) {
        0 => items.clear(),
        1..4 => drop(items.drain(span)),
        4 | 5 => drop(items.splice(gap..gap, old[span].iter().cloned())),
        6 => items.reverse(),
        7 => items.rotate_left(gap),
        _ => drop(items.splice(gap..gap, lent)),
    }
    items
}

fn vary_steps(steps: &mut Vec<Step>, lent: &[&Step], dice: &mut Dice) {
    let varied = vary_items(steps, dice.pick(lent).map(|&step| step.clone()), dice);
    if !varied.is_empty() {
        *steps = varied;
    }
}

fn vary_tagged(old: &Tagged<'_>, dice: &mut Dice) -> Option<Value> {
    let days = jiff::Span::new().try_days(numbers::near_integer(0, dice).clamp(-4000, 4000) as i64).ok()?;
    Some(match old {
        Tagged::BigInt(old) => {
            tagged::tag("bigint", numbers::near_integer(old.digits().parse().ok()?, dice).to_string().into())
        }
        Tagged::Bytes(old) => {
            tagged::bytes(&vary_items(old, Some([0, 255, 128, dice.below(256) as u8][dice.below(4)]), dice))
        }
        Tagged::Date(old) => tagged::tag("date", old.checked_add(days).ok()?.to_string().into()),
        Tagged::DateTime { time, offset } => {
            let moved =
                time.checked_add(days.try_seconds(i64::from(days.signum()) * dice.below(86_400) as i64).ok()?).ok()?;
            tagged::tag("datetime", format!("{moved}{}", if offset.is_some() { "Z" } else { "" }).into())
        }
        Tagged::Duration(old) => {
            let seconds = numbers::near_integer(old.as_secs().into(), dice).clamp(-1 << 35, 1 << 35);
            tagged::tag("duration", format!("{}PT{}S", if seconds < 0 { "-" } else { "" }, seconds.abs()).into())
        }
        Tagged::Float(_) => Value::Float(numbers::float(None, None, dice)),
        Tagged::Decimal(old) => {
            tagged::tag("decimal", format!("{:.2}", numbers::near_float(old.parse().ok()?, dice)).into())
        }
        _ => return None,
    })
}

/// Gives one word another spelling wherever it stands, so that parts which name each other still do.
fn rename(values: &mut [Value], open: &[usize], dice: &mut Dice) {
    let mut words = Vec::new();
    for &part in open {
        for_texts(&mut values[part], &mut |text| {
            words.extend(text::words(text).into_iter().map(|word| text[word].to_owned()));
        });
    }
    let (Some(old), new) = (dice.pick(&words), text::word(dice)) else { return };
    for &part in open {
        for_texts(&mut values[part], &mut |text| {
            for word in text::words(text).into_iter().rev() {
                if text[word.clone()] == *old {
                    text.replace_range(word, &new);
                }
            }
        });
    }
}

/// Strings and keys, outside tagged values.
fn for_texts(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    let mut apply = |text: &mut Text| {
        if let Some(mut own) = text.as_str().map(str::to_owned) {
            change(&mut own);
            *text = own.as_str().into();
        }
    };
    match value {
        _ if value.get(tagged::KEY).is_some() => {}
        Value::String(text) => apply(text),
        Value::List(items) => items.iter_mut().for_each(|item| for_texts(item, change)),
        Value::Object(fields) => {
            let old = fields.clone();
            fields.iter_mut().for_each(|(key, _)| apply(key));
            if repeated_key(fields).is_some() {
                *fields = old;
            }
            fields.iter_mut().for_each(|(_, item)| for_texts(item, change));
        }
        _ => {}
    }
}
