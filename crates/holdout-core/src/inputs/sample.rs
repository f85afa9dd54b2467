//! Draws one value that is likely to be valid under a schema. It need not be valid, because the
//! caller asks the validator and draws again.

use std::collections::HashSet;

use holdout_protocol::value::{Text, Value, tagged};

use super::keywords::Patterns;
use super::parts::Place;
use super::pieces::Pieces;
use super::seeded_rng::SeededRng;
use super::{keywords, numbers, text};

/// From this depth on, lists and objects have only what their schema demands.
const MINIMAL_FROM_DEPTH: usize = 4;
/// A draw that goes deeper than this fails, so that a recursive schema comes to an end.
const MAX_DEPTH: usize = 48;
/// How often each item or key is drawn, on average, before its list or object is left short.
const TRIES_PER_ITEM: usize = 8;
/// How many strings are drawn from a pattern in search of one that has the right length.
const PATTERN_TRIES: usize = 60;

/// The schema that allows every value.
const ANYTHING: &Value = &Value::Bool(true);
/// The schema that allows no value.
const NOTHING: &Value = &Value::Bool(false);

/// Each type, with the keywords that suggest it when a schema names no type.
const TYPES: [(&str, &[&str]); 7] = [
    ("null", &[]),
    ("boolean", &[]),
    ("integer", &[]),
    (
        "number",
        &[
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
        ],
    ),
    ("string", &["minLength", "maxLength", "pattern", "format"]),
    (
        "array",
        &[
            "items",
            "prefixItems",
            "minItems",
            "maxItems",
            "uniqueItems",
        ],
    ),
    (
        "object",
        &[
            "properties",
            "required",
            "additionalProperties",
            "propertyNames",
            "minProperties",
            "maxProperties",
        ],
    ),
];

/// All that one try at a value needs.
pub(super) struct Sampler<'a> {
    /// The whole schema, into which each `$ref` points.
    pub(super) root: &'a Value,
    pub(super) patterns: &'a Patterns,
    /// Where the value will stand. Pieces are borrowed from the same place in the written cases.
    pub(super) place: &'a Place,
    pub(super) pieces: &'a Pieces<'a>,
    pub(super) rng: &'a mut SeededRng,
    /// How many items the outermost list usually has. Deeper ones have fewer.
    pub(super) usual_items: usize,
    /// The budget that all the tries for one value share, so that a hopeless schema is given up
    /// soon.
    pub(super) work_left: &'a mut usize,
}

impl Sampler<'_> {
    /// Draws a value for `schema`, which is the root or a schema inside it.
    pub(super) fn value(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let cost = 1 + count_bound(schema, "minLength").unwrap_or(0) / 16;
        *self.work_left = self.work_left.checked_sub(cost)?;
        if schema == NOTHING || depth > MAX_DEPTH {
            return None;
        }
        if let Some(constant) = schema.get("const") {
            return Some(constant.clone());
        }
        let list = |keyword| schema.get(keyword).and_then(Value::as_list);
        let examples = match list("examples") {
            Some(examples) if self.rng.one_in(10) => Some(examples),
            _ => None,
        };
        if let Some(choices) = list("enum").or(examples) {
            return self.rng.pick(choices).cloned();
        }
        if let Some(reference) = schema.get("$ref") {
            let target = keywords::resolve(self.root, reference)?;
            return self.value(&merged(schema, "$ref", target)?, depth + 1);
        }
        for keyword in ["anyOf", "oneOf"] {
            if let Some(branches) = list(keyword) {
                let branch = self.rng.pick(branches)?;
                return self.value(&merged(schema, keyword, branch)?, depth + 1);
            }
        }
        match self.choose_type(schema)? {
            "null" => Some(Value::Null),
            "boolean" => Some(Value::Bool(self.rng.one_in(2))),
            "string" => self.string(schema).map(Value::from),
            "array" => self.list(schema, depth),
            "object" => self.object(schema, depth),
            numeric => self.number(schema, numeric == "integer"),
        }
    }

    /// Chooses a type that the schema names. If it names none, takes the first that its keywords
    /// suggest, or else any.
    fn choose_type<'s>(&mut self, schema: &'s Value) -> Option<&'s str> {
        match schema.get("type") {
            Some(Value::List(names)) => self.rng.pick(names)?.as_str(),
            Some(name) => name.as_str(),
            None => {
                let has = |keyword: &&str| schema.get(keyword).is_some();
                let suggested = TYPES.iter().find(|(_, hints)| hints.iter().any(has));
                let &(name, _) = suggested.or_else(|| self.rng.pick(&TYPES))?;
                Some(name)
            }
        }
    }

    /// Draws any float within the bounds, or a whole multiple of a unit. The unit is `multipleOf`,
    /// or 1.
    fn number(&mut self, schema: &Value, is_integer: bool) -> Option<Value> {
        let least = least_number(schema);
        let most = greatest_number(schema);
        let multiple_of = number_bound(schema, "multipleOf");
        let unit = multiple_of.unwrap_or(1.0);
        let is_whole_unit = unit.fract() == 0.0;

        // A fractional unit needs some slack: in doubles, 0.3 holds 0.1 a little less than three
        // times.
        let slack = if is_whole_unit { 0.0 } else { 1e-9 };
        let fewest_units = least.map(|least| (least / unit - slack).ceil());
        let most_units = most.map(|most| (most / unit + slack).floor());
        let has_multiple = match (fewest_units, most_units) {
            (Some(fewest), Some(most)) => fewest <= most,
            _ => true,
        };
        let allows_any_float = !is_integer && multiple_of.is_none();
        if !has_multiple || (allows_any_float && !self.rng.one_in(4)) {
            return Some(Value::Float(numbers::float(least, most, self.rng)));
        }

        let units = numbers::integer(
            fewest_units.map(|fewest| fewest as i128),
            most_units.map(|most| most as i128),
            self.rng,
        );
        if is_whole_unit {
            return units.checked_mul(unit as i128).map(numbers::integer_value);
        }
        // The validator reckons in decimals, so the product is rounded to make 3 times 0.1 into
        // 0.3.
        let multiple: f64 = format!("{:.12e}", units as f64 * unit).parse().ok()?;
        if !multiple.is_finite() {
            return None;
        }
        Some(if is_integer {
            numbers::integer_value(multiple as i128)
        } else {
            Value::Float(multiple)
        })
    }

    fn string(&mut self, schema: &Value) -> Option<String> {
        let least = count_bound(schema, "minLength").unwrap_or(0);
        let most = count_bound(schema, "maxLength");
        let lengths = least..=most.unwrap_or(usize::MAX);
        let fits = |text: &str| lengths.contains(&text.chars().count());

        if let Some(pattern) = self.patterns.choose(schema, self.rng) {
            // A pattern knows nothing of the length bounds, so the tries vary how often it repeats.
            let usual_repeats = [6, 6, 6, least.max(1), 1, 2 * least + 1];
            for repeats in usual_repeats.into_iter().cycle().take(PATTERN_TRIES) {
                let drawn = pattern.draw(repeats, self.rng);
                if fits(&drawn) {
                    return Some(drawn);
                }
            }
            return None;
        }

        let pieces = self.pieces;
        let place = self.place;
        let borrow = |rng: &mut SeededRng| {
            let from_same_place = pieces.whole(place, rng).and_then(Value::as_str);
            from_same_place.or_else(|| pieces.text(rng))
        };
        if let Some(borrowed) = borrow(self.rng)
            && self.rng.one_in(4)
        {
            let varied = text::vary(borrowed, &borrow, self.rng);
            if fits(&varied) {
                return Some(varied);
            }
        }
        let length = self.rng.length(least, most, 20);
        Some(text::fresh(length, &borrow, self.rng))
    }

    fn list(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let prefix = schema
            .get("prefixItems")
            .and_then(Value::as_list)
            .unwrap_or_default();
        let item_schema = schema.get("items").unwrap_or(ANYTHING);
        let length = self.list_length(schema, prefix.len(), depth);
        let is_unique = schema.get("uniqueItems") == Some(&Value::Bool(true));
        let has_repeats = !is_unique && self.rng.one_in(4);

        let mut items: Vec<Value> = Vec::new();
        let mut seen = HashSet::new();
        for _ in 0..TRIES_PER_ITEM * length {
            if items.len() == length || *self.work_left == 0 {
                break;
            }
            let item = if let Some(own_schema) = prefix.get(items.len()) {
                self.value(own_schema, depth + 1)
            } else if has_repeats && items.len() > prefix.len() && self.rng.one_in(2) {
                self.rng.pick(&items[prefix.len()..]).cloned()
            } else {
                self.value(item_schema, depth + 1)
            };
            if let Some(item) = item
                && (!is_unique || seen.insert(item.to_json()))
            {
                items.push(item);
            }
        }
        if prefix.is_empty() && self.rng.one_in(8) {
            let number = |item: &Value| item.as_f64().unwrap_or(0.0);
            items.sort_by(|left, right| number(left).total_cmp(&number(right)));
        }
        Some(Value::List(items.into()))
    }

    fn list_length(&mut self, schema: &Value, prefix_length: usize, depth: usize) -> usize {
        let least = count_bound(schema, "minItems").unwrap_or(0);
        let most = count_bound(schema, "maxItems");
        match schema.get("items") {
            // Items past a tuple's own are valid unless it forbids them, but they are seldom meant.
            Some(Value::Bool(false)) | None if prefix_length > 0 => {
                prefix_length.min(most.unwrap_or(usize::MAX)).max(least)
            }
            Some(Value::Bool(false)) => 0,
            _ => self.count(least, most, depth),
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let properties = properties(schema);
        let other_schema = schema.get("additionalProperties").unwrap_or(ANYTHING);
        let position = |key: &Text| properties.iter().position(|(name, _)| name == key);

        // The keys that the schema names come first, in the schema's order.
        let mut keys = self.keys(schema, depth);
        keys.sort_by_key(|key| position(key).unwrap_or(usize::MAX));

        let mut fields = Vec::new();
        for key in keys {
            let field_schema = match position(&key) {
                Some(position) => &properties[position].1,
                None => other_schema,
            };
            fields.push((key, self.value(field_schema, depth + 1)?));
        }
        Some(Value::Object(fields.into()))
    }

    /// Chooses an object's keys: the required ones, most of the other named ones, and then new
    /// ones.
    fn keys(&mut self, schema: &Value, depth: usize) -> Vec<Text> {
        let properties = properties(schema);
        let least = count_bound(schema, "minProperties").unwrap_or(0);
        let most = count_bound(schema, "maxProperties");

        let required = schema.get("required").into_iter().flat_map(Value::children);
        let mut keys: Vec<Text> = required.filter_map(Value::as_text).cloned().collect();
        for (key, field_schema) in properties {
            let is_wanted =
                keys.len() < least || (depth < MINIMAL_FROM_DEPTH && !self.rng.one_in(3));
            let has_room = keys.len() < most.unwrap_or(usize::MAX);
            if is_wanted && has_room && field_schema != NOTHING && !keys.contains(key) {
                keys.push(key.clone());
            }
        }

        // A schema that names its keys gets others only if it asks for them, or needs more.
        let wants_new_keys = match schema.get("additionalProperties") {
            Some(other_schema) => other_schema != NOTHING,
            None => properties.is_empty() && keys.is_empty(),
        };
        let length = if wants_new_keys {
            self.count(least.max(keys.len()), most, depth)
        } else {
            least
        };
        for _ in 0..TRIES_PER_ITEM * length {
            if keys.len() >= length {
                break;
            }
            if let Some(key) = self.new_key(schema.get("propertyNames"), depth)
                && !keys.contains(&key)
                && key.as_bytes() != tagged::KEY.as_bytes()
            {
                keys.push(key);
            }
        }
        keys
    }

    /// Draws a key that the schema does not name. Without `propertyNames` it is mostly a key from
    /// the written cases, or a plain word.
    fn new_key(&mut self, property_names: Option<&Value>, depth: usize) -> Option<Text> {
        let borrowed = self.pieces.field(self.place, self.rng);
        if property_names.is_none() {
            if let Some((key, _)) = borrowed
                && self.rng.one_in(2)
            {
                return Some(key.clone());
            }
            if !self.rng.one_in(8) {
                return Some(text::word(self.rng).as_str().into());
            }
        }
        let any_string = Value::object([("type", "string".into())]);
        let key_schema = merged(&any_string, "", property_names.unwrap_or(ANYTHING))?;
        self.value(&key_schema, depth + 1)?.as_text().cloned()
    }

    /// Chooses how many items or keys there are. Deeper values have fewer.
    fn count(&mut self, least: usize, most: Option<usize>, depth: usize) -> usize {
        if depth >= MINIMAL_FROM_DEPTH {
            return least;
        }
        self.rng
            .length(least, most, self.usual_items.div_ceil(1 + depth))
    }
}

fn properties(schema: &Value) -> &[(Text, Value)] {
    schema
        .get("properties")
        .and_then(Value::as_object)
        .unwrap_or_default()
}

fn number_bound(schema: &Value, keyword: &str) -> Option<f64> {
    schema.get(keyword)?.as_f64()
}

fn count_bound(schema: &Value, keyword: &str) -> Option<usize> {
    number_bound(schema, keyword).map(|bound| bound as usize)
}

fn least_number(schema: &Value) -> Option<f64> {
    let inclusive = number_bound(schema, "minimum");
    let exclusive = number_bound(schema, "exclusiveMinimum").map(f64::next_up);
    inclusive.into_iter().chain(exclusive).reduce(f64::max)
}

fn greatest_number(schema: &Value) -> Option<f64> {
    let inclusive = number_bound(schema, "maximum");
    let exclusive = number_bound(schema, "exclusiveMaximum").map(f64::next_down);
    inclusive.into_iter().chain(exclusive).reduce(f64::min)
}

/// Makes one schema of two that both apply. `outer` loses the keyword `without`, which is the one
/// that led to `inner`, or is empty.
///
/// If both have a keyword, the inner one mostly wins. A value that then breaks the outer one is
/// refused by the validator.
fn merged(outer: &Value, without: &str, inner: &Value) -> Option<Value> {
    if inner == NOTHING {
        return None;
    }
    let mut fields = outer.as_object().unwrap_or_default().to_vec();
    fields.retain(|(keyword, _)| keyword.as_bytes() != without.as_bytes());
    for (keyword, content) in inner.as_object().unwrap_or_default() {
        match fields.iter_mut().find(|(known, _)| known == keyword) {
            Some((_, old)) => *old = merged_content(keyword, old, content)?,
            None => fields.push((keyword.clone(), content.clone())),
        }
    }
    Some(Value::Object(fields.into()))
}

/// Merges what two schemas have under the same keyword.
fn merged_content(keyword: &Text, outer: &Value, inner: &Value) -> Option<Value> {
    if keyword.as_bytes() == b"required" {
        let is_new = |name: &&Value| outer.children().all(|known| known != *name);
        let new_names = inner.children().filter(is_new);
        return Some(outer.children().chain(new_names).cloned().collect());
    }
    if inner.as_object().is_some() && keyword.as_bytes() != b"const" {
        return merged(outer, "", inner);
    }
    Some(inner.clone())
}
