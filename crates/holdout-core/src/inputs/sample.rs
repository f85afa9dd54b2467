//! Draws a value that is likely to be valid under a schema. The validator has the last word.

use holdout_protocol::value::{Text, Value, tagged};

use super::parts::Place;
use super::pieces::Pieces;
use super::seeded_rng::SeededRng;
use super::shape::Shape;
use super::{numbers, text};

/// From this depth on, lists and objects have only what they must.
const SHALLOW: usize = 4;
const DEEPEST: usize = 48;

/// Each type, with the keywords that suggest it where a schema names none.
const TYPES: [(&str, &str); 7] = [
    ("null", ""),
    ("boolean", ""),
    ("integer", ""),
    (
        "number",
        "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    ),
    ("string", "minLength maxLength pattern format"),
    ("array", "items prefixItems minItems maxItems uniqueItems"),
    (
        "object",
        "properties required additionalProperties propertyNames minProperties maxProperties",
    ),
];

pub(super) struct Sampler<'a> {
    pub(super) shape: &'a Shape,
    pub(super) place: &'a Place,
    pub(super) pieces: &'a Pieces<'a>,
    pub(super) rng: &'a mut SeededRng,
    /// How many items a list usually has.
    pub(super) usual: usize,
    /// Shared by all the tries for one value, so that a hopeless schema is given up soon.
    pub(super) work_left: &'a mut usize,
}

impl Sampler<'_> {
    pub(super) fn value(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        *self.work_left = self
            .work_left
            .checked_sub(1 + bounds(schema, "minLength", "").0 / 16)?;
        if *schema == Value::Bool(false) || depth > DEEPEST {
            return None;
        }
        let list = |keyword| schema.get(keyword).and_then(Value::as_list);
        if let Some(constant) = schema.get("const") {
            return Some(constant.clone());
        }
        if let Some(choices) = list("enum").or(list("examples").filter(|_| self.rng.one_in(10))) {
            return self.rng.pick(choices).cloned();
        }
        if let Some(reference) = schema.get("$ref") {
            return self.value(
                &merged(schema, "$ref", self.shape.target(reference)?)?,
                depth + 1,
            );
        }
        if let Some(keyword) = ["anyOf", "oneOf"]
            .into_iter()
            .find(|keyword| list(keyword).is_some())
        {
            let branch = self.rng.pick(list(keyword)?)?;
            return self.value(&merged(schema, keyword, branch)?, depth + 1);
        }
        match self.kind(schema)? {
            "null" => Some(Value::Null),
            "boolean" => Some(Value::Bool(self.rng.one_in(2))),
            "string" => self.string(schema).map(Value::from),
            "array" => self.list(schema, depth),
            "object" => self.object(schema, depth),
            kind => self.number(schema, kind == "integer"),
        }
    }

    fn kind<'s>(&mut self, schema: &'s Value) -> Option<&'s str> {
        match schema.get("type") {
            Some(Value::List(kinds)) => self.rng.pick(kinds)?.as_str(),
            Some(kind) => kind.as_str(),
            None => {
                let mut suggested = TYPES
                    .iter()
                    .filter(|(_, hints)| hints.split(' ').any(|hint| schema.get(hint).is_some()));
                suggested
                    .next()
                    .or_else(|| self.rng.pick(&TYPES))
                    .map(|(kind, _)| *kind)
            }
        }
    }

    fn number(&mut self, schema: &Value, is_integer: bool) -> Option<Value> {
        let bound = |keyword| schema.get(keyword).and_then(Value::as_f64);
        let least = [
            bound("minimum"),
            bound("exclusiveMinimum").map(f64::next_up),
        ]
        .into_iter()
        .flatten()
        .reduce(f64::max);
        let most = [
            bound("maximum"),
            bound("exclusiveMaximum").map(f64::next_down),
        ]
        .into_iter()
        .flatten()
        .reduce(f64::min);
        let unit = bound("multipleOf").unwrap_or(1.0);
        // In doubles, 0.3 holds 0.1 a little less than three times.
        let slack = if unit.fract() == 0.0 { 0.0 } else { 1e-9 };
        let [first, last] = [
            least.map(|least| (least / unit - slack).ceil()),
            most.map(|most| (most / unit + slack).floor()),
        ];
        let has_multiple = first.zip(last).is_none_or(|(first, last)| first <= last);
        if !has_multiple || (!is_integer && bound("multipleOf").is_none() && !self.rng.one_in(4)) {
            return Some(Value::Float(numbers::float(least, most, self.rng)));
        }
        let times = numbers::integer(
            first.map(|first| first as i128),
            last.map(|last| last as i128),
            self.rng,
        );
        if unit.fract() == 0.0 {
            return times.checked_mul(unit as i128).map(numbers::integer_value);
        }
        // Rounding makes 3 times 0.1 into 0.3, as the validator reckons in decimals.
        let multiple: f64 = format!("{:.12e}", times as f64 * unit)
            .parse()
            .ok()
            .filter(|float: &f64| float.is_finite())?;
        Some(if is_integer {
            numbers::integer_value(multiple as i128)
        } else {
            Value::Float(multiple)
        })
    }

    fn string(&mut self, schema: &Value) -> Option<String> {
        let (least, most) = bounds(schema, "minLength", "maxLength");
        let fits =
            |text: &String| (least..=most.unwrap_or(usize::MAX)).contains(&text.chars().count());
        if let Some(pattern) = self.shape.pattern(schema, self.rng) {
            let usual = [6, 6, 6, least.max(1), 1, 2 * least + 1]
                .into_iter()
                .cycle()
                .take(60);
            return usual.map(|usual| pattern.draw(usual, self.rng)).find(fits);
        }
        let (pieces, place) = (self.pieces, self.place);
        let donor = |rng: &mut SeededRng| {
            pieces
                .whole(place, rng)
                .and_then(Value::as_str)
                .or_else(|| pieces.text(rng))
        };
        let lent = donor(self.rng).filter(|_| self.rng.one_in(4));
        let varied = lent
            .map(|lent| text::vary(lent, &donor, self.rng))
            .filter(fits);
        Some(
            varied
                .unwrap_or_else(|| text::fresh(self.rng.length(least, most, 20), &donor, self.rng)),
        )
    }

    fn list(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let first = schema
            .get("prefixItems")
            .and_then(Value::as_list)
            .unwrap_or_default();
        let (least, most) = bounds(schema, "minItems", "maxItems");
        // Items past a tuple's own are valid unless it forbids them, but they are seldom meant.
        let length = match schema.get("items") {
            Some(Value::Bool(false)) | None if !first.is_empty() => {
                first.len().min(most.unwrap_or(usize::MAX)).max(least)
            }
            Some(Value::Bool(false)) => 0,
            _ => self.count(least, most, depth),
        };
        let is_unique = schema.get("uniqueItems") == Some(&Value::Bool(true));
        let repeats = !is_unique && self.rng.one_in(4);
        let (mut items, mut seen) = (Vec::<Value>::new(), std::collections::HashSet::new());
        for _ in 0..8 * length {
            let item = match first.get(items.len()) {
                _ if items.len() == length || *self.work_left == 0 => break,
                Some(own) => self.value(own, depth + 1),
                None if repeats && items.len() > first.len() && self.rng.one_in(2) => {
                    self.rng.pick(&items[first.len()..]).cloned()
                }
                None => self.value(schema.get("items").unwrap_or(&Value::Bool(true)), depth + 1),
            };
            items.extend(item.filter(|item| !is_unique || seen.insert(item.to_json())));
        }
        if first.is_empty() && self.rng.one_in(8) {
            items.sort_by(|left, right| {
                left.as_f64()
                    .unwrap_or(0.0)
                    .total_cmp(&right.as_f64().unwrap_or(0.0))
            });
        }
        Some(Value::List(items.into()))
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let known = schema
            .get("properties")
            .and_then(Value::as_object)
            .unwrap_or_default();
        let others = schema.get("additionalProperties");
        let (least, most) = bounds(schema, "minProperties", "maxProperties");
        let required = schema.get("required").into_iter().flat_map(Value::children);
        let mut keys: Vec<Text> = required.filter_map(Value::as_text).cloned().collect();
        for (key, inner) in known {
            let is_wanted = keys.len() < least || (depth < SHALLOW && !self.rng.one_in(3));
            if is_wanted
                && keys.len() < most.unwrap_or(usize::MAX)
                && *inner != Value::Bool(false)
                && !keys.contains(key)
            {
                keys.push(key.clone());
            }
        }
        let is_open = others.map_or(known.is_empty() && keys.is_empty(), |others| {
            *others != Value::Bool(false)
        });
        let length = if is_open {
            self.count(least.max(keys.len()), most, depth)
        } else {
            least
        };
        for _ in 0..8 * length {
            let key = if keys.len() < length {
                self.key(schema.get("propertyNames"), depth)
            } else {
                break;
            };
            keys.extend(
                key.filter(|key| !keys.contains(key) && key.as_bytes() != tagged::KEY.as_bytes()),
            );
        }
        keys.sort_by_key(|key| {
            known
                .iter()
                .position(|(name, _)| name == key)
                .unwrap_or(usize::MAX)
        });
        let fields = keys.into_iter().map(|key| {
            let inner = known
                .iter()
                .find(|(name, _)| *name == key)
                .map(|(_, inner)| inner)
                .or(others);
            Some((
                key,
                self.value(inner.unwrap_or(&Value::Bool(true)), depth + 1)?,
            ))
        });
        fields.collect::<Option<_>>().map(Value::Object)
    }

    fn key(&mut self, names: Option<&Value>, depth: usize) -> Option<Text> {
        match (names, self.pieces.field(self.place, self.rng)) {
            (None, Some((key, _))) if self.rng.one_in(2) => Some(key.clone()),
            (None, _) if !self.rng.one_in(8) => Some(text::word(self.rng).as_str().into()),
            _ => {
                let string = Value::object([("type", "string".into())]);
                self.value(
                    &merged(&string, "", names.unwrap_or(&Value::Bool(true)))?,
                    depth + 1,
                )?
                .as_text()
                .cloned()
            }
        }
    }

    fn count(&mut self, least: usize, most: Option<usize>, depth: usize) -> usize {
        if depth >= SHALLOW {
            least
        } else {
            self.rng.length(least, most, self.usual.div_ceil(1 + depth))
        }
    }
}

fn bounds(schema: &Value, least: &str, most: &str) -> (usize, Option<usize>) {
    let bound = |keyword| {
        schema
            .get(keyword)
            .and_then(Value::as_f64)
            .map(|bound| bound as usize)
    };
    (bound(least).unwrap_or(0), bound(most))
}

/// One schema in place of two that both apply. Where they clash, the validator will say so.
fn merged(outer: &Value, without: &str, inner: &Value) -> Option<Value> {
    if *inner == Value::Bool(false) {
        return None;
    }
    let mut fields = outer.as_object().unwrap_or_default().to_vec();
    fields.retain(|(keyword, _)| keyword.as_bytes() != without.as_bytes());
    for (keyword, content) in inner.as_object().unwrap_or_default() {
        match (
            fields.iter_mut().find(|(known, _)| known == keyword),
            content,
        ) {
            (Some((_, old)), _) if keyword.as_bytes() == b"required" => {
                let new = content
                    .children()
                    .filter(|name| old.children().all(|known| known != *name));
                *old = old.children().chain(new).cloned().collect();
            }
            (Some((_, old)), Value::Object(_)) if keyword.as_bytes() != b"const" => {
                *old = merged(old, "", content)?
            }
            (Some((_, old)), _) => *old = content.clone(),
            (None, _) => fields.push((keyword.clone(), content.clone())),
        }
    }
    Some(Value::Object(fields.into()))
}
