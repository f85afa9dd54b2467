//! Varies a written case. An argument takes only types that some case has in its place, since honest code may treat
//! any other as it likes.

use holdout_protocol::question::{Input, Step};
use holdout_protocol::value::tagged::Tagged;
use holdout_protocol::value::{Text, Value, repeated_key, tagged};

use super::parts::{Place, Site, Slot};
use super::pieces::Pieces;
use super::seeded_rng::SeededRng;
use super::{Rules, numbers, parts, text};

pub(super) fn vary(
    input: &Input,
    rules: Rules<'_>,
    pieces: &Pieces<'_>,
    rng: &mut SeededRng,
) -> Option<Input> {
    let mut input = input.clone();
    for _ in 0..[1, 1, 1, 2, 2, 2, 3, 5][rng.below(8)] {
        let (places, mut values): (Vec<_>, Vec<_>) = parts::of(&input).into_iter().unzip();
        if let Input::Steps { steps, .. } = &mut input
            && (values.is_empty() || rng.one_in(2))
        {
            vary_steps(steps, &pieces.steps, rng);
            continue;
        }
        // Giving input to a command that had none would seldom change anything.
        let is_unused = |part: usize| places[part].slot == Slot::Stdin && values[part] == "".into();
        let open: Vec<_> = (0..places.len())
            .filter(|&part| rules.lets_vary(&places[part]) && !is_unused(part))
            .collect();
        if rng.one_in(10) {
            rename(&mut values, &open, rng);
        } else {
            let mut sites = Vec::new();
            let part = *rng.pick(&open)?;
            parts::walk(part, &values[part], &mut |site, _| sites.push(site.clone()));
            let site = rng.pick(&sites)?;
            let value = site.in_values(&mut values)?;
            if let Some(new) = (Mutation {
                place: &places[part],
                site,
                pieces,
            })
            .of(value, rng)
            {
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
    fn of(&self, old: &Value, rng: &mut SeededRng) -> Option<Value> {
        let is_whole_text = self.site.route.is_empty() && old.as_text().is_some();
        if rng.one_in(if is_whole_text { 12 } else { 4 }) {
            return self.alike(rng).cloned();
        }
        if let Some(tagged) = Tagged::of(old).ok()? {
            return vary_tagged(&tagged, rng).or_else(|| self.alike(rng).cloned());
        }
        Some(match old {
            Value::Null => self.alike(rng)?.clone(),
            Value::Bool(flag) => Value::Bool(!flag),
            Value::Integer(old) => {
                numbers::integer_value(numbers::near_integer(old.digits().parse().ok()?, rng))
            }
            Value::Float(old) => Value::Float(numbers::near_float(*old, rng)),
            Value::String(old) => {
                let donor = |rng: &mut SeededRng| {
                    self.alike(rng)
                        .and_then(Value::as_str)
                        .filter(|_| !rng.one_in(8))
                        .or_else(|| self.pieces.text(rng))
                };
                text::vary(&old.lossy(), &donor, rng).into()
            }
            Value::List(items) => {
                let lent = self
                    .alike(rng)
                    .and_then(Value::as_list)
                    .and_then(|other| rng.pick(other));
                Value::List(vary_items(items, lent.cloned(), rng).into())
            }
            Value::Object(fields) => self.object(fields, rng)?,
        })
    }

    /// What another case has in the same position.
    fn alike(&self, rng: &mut SeededRng) -> Option<&'a Value> {
        match self.site.route.is_empty() {
            true => self.pieces.whole(self.place, rng),
            false => self.pieces.inner(self.place, &self.site.key, rng),
        }
    }

    fn object(&self, old: &[(Text, Value)], rng: &mut SeededRng) -> Option<Value> {
        let mut lent = self.pieces.field(self.place, rng).cloned();
        if let Some((key, _)) = lent.as_mut().filter(|_| rng.one_in(3)) {
            *key = text::vary(&key.lossy(), &|_| None, rng).as_str().into();
        }
        let mut fields = vary_items(old, lent, rng);
        while let Some(index) = repeated_key(&fields) {
            fields.remove(index);
        }
        Some(Value::Object(fields.into())).filter(|object| object.get(tagged::KEY).is_none())
    }
}

fn vary_items<T: Clone>(old: &[T], lent: Option<T>, rng: &mut SeededRng) -> Vec<T> {
    let mut items = old.to_vec();
    let (span, gap) = (rng.span(items.len()), rng.below(items.len() + 1));
    match rng.below(12) {
        0 => items.clear(),
        1..4 => drop(items.drain(span)),
        4 | 5 => drop(items.splice(gap..gap, old[span].iter().cloned())),
        6 => items.reverse(),
        7 => items.rotate_left(gap),
        _ => drop(items.splice(gap..gap, lent)),
    }
    items
}

fn vary_steps(steps: &mut Vec<Step>, lent: &[&Step], rng: &mut SeededRng) {
    let varied = vary_items(steps, rng.pick(lent).map(|&step| step.clone()), rng);
    if !varied.is_empty() {
        *steps = varied;
    }
}

fn vary_tagged(old: &Tagged<'_>, rng: &mut SeededRng) -> Option<Value> {
    let days = jiff::Span::new()
        .try_days(numbers::near_integer(0, rng).clamp(-4000, 4000) as i64)
        .ok()?;
    Some(match old {
        Tagged::BigInt(old) => tagged::tag(
            "bigint",
            numbers::near_integer(old.digits().parse().ok()?, rng)
                .to_string()
                .into(),
        ),
        Tagged::Bytes(old) => tagged::bytes(&vary_items(
            old,
            Some([0, 255, 128, rng.below(256) as u8][rng.below(4)]),
            rng,
        )),
        Tagged::Date(old) => tagged::tag("date", old.checked_add(days).ok()?.to_string().into()),
        Tagged::DateTime { time, offset } => {
            let moved = time
                .checked_add(
                    days.try_seconds(i64::from(days.signum()) * rng.below(86_400) as i64)
                        .ok()?,
                )
                .ok()?;
            tagged::tag(
                "datetime",
                format!("{moved}{}", if offset.is_some() { "Z" } else { "" }).into(),
            )
        }
        Tagged::Duration(old) => {
            let seconds = numbers::near_integer(old.as_secs().into(), rng).clamp(-1 << 35, 1 << 35);
            tagged::tag(
                "duration",
                format!("{}PT{}S", if seconds < 0 { "-" } else { "" }, seconds.abs()).into(),
            )
        }
        Tagged::Float(_) => Value::Float(numbers::float(None, None, rng)),
        Tagged::Decimal(old) => tagged::tag(
            "decimal",
            format!("{:.2}", numbers::near_float(old.parse().ok()?, rng)).into(),
        ),
        _ => return None,
    })
}

/// Gives one word another spelling wherever it stands, so that parts which name each other still do.
fn rename(values: &mut [Value], open: &[usize], rng: &mut SeededRng) {
    let mut words = Vec::new();
    for &part in open {
        for_texts(&mut values[part], &mut |text| {
            words.extend(
                text::words(text)
                    .into_iter()
                    .map(|word| text[word].to_owned()),
            );
        });
    }
    let (Some(old), new) = (rng.pick(&words), text::word(rng)) else {
        return;
    };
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
            fields
                .iter_mut()
                .for_each(|(_, item)| for_texts(item, change));
        }
        _ => {}
    }
}
