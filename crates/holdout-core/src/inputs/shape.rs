//! A JSON Schema of which the generator can honour every keyword.

use std::collections::HashMap;

use holdout_protocol::digest::Digest;
use holdout_protocol::question::{ValueRole, check_value};
use holdout_protocol::runtime::{Runtime, ValueModel};
use holdout_protocol::text::quoted;
use holdout_protocol::value::{Schema, Value, tagged};

use super::parts::{Place, Slot};
use super::pattern::Pattern;
use super::pieces::Pieces;
use super::sample::Sampler;
use super::seeded_rng::SeededRng;

/// How often a value is drawn again, where the validator refuses it.
const TRIES: usize = 200;
/// How many values may be drawn on the way to one.
const WORK: usize = 200_000;

const PLAIN: &str = "$comment $schema const default deprecated description enum examples exclusiveMaximum \
    exclusiveMinimum maxItems maxLength maxProperties maximum minimum multipleOf readOnly required title type \
    uniqueItems writeOnly";

const DATE: &str = "(19|20)[0-9]{2}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])";
const TIME: &str =
    r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{3})?(Z|[+-](0[0-9]|1[0-2]):[03]0)";
const HOST: &str = r"([a-z][a-z0-9]{0,7}\.){0,2}example\.(com|org)";

pub struct Shape {
    schema: Schema,
    runtime: Runtime,
    /// By the text of a `pattern`, or the name of a `format`.
    patterns: HashMap<(&'static str, String), Pattern>,
}

impl Shape {
    /// The error names a keyword at most, as the schema may be hidden.
    pub fn compile(written: &Value, runtime: Runtime) -> Result<Self, String> {
        let mut shape = Self {
            schema: Schema::compile_and_keep(written)?,
            runtime,
            patterns: HashMap::new(),
        };
        shape.prepare(written)?;
        for trial in 0..16 {
            let rng = &mut SeededRng::new(Digest([0; 32]), trial, 0);
            let value = shape.draw(&Slot::Stdin.into(), &Pieces::default(), rng).ok_or(
                "the generator finds no value that is valid under it and fits the runtime; look for bounds that \
                 contradict each other, or list values under enum",
            )?;
            if runtime.values() == ValueModel::Bytes && tagged::as_bytes(&value).is_none() {
                return Err("a command takes only strings, so give it type: string, with a pattern for a number".into());
            }
        }
        Ok(shape)
    }

    pub(super) fn admits(&self, value: &Value) -> bool {
        self.schema.admits(value)
    }

    pub(super) fn draw(
        &self,
        place: &Place,
        pieces: &Pieces<'_>,
        rng: &mut SeededRng,
    ) -> Option<Value> {
        // One wrong item spoils a whole list, so later tries are smaller.
        let work_left = &mut { WORK };
        let mut values = (0..TRIES).filter_map(|retries| {
            let usual = if retries < TRIES / 8 { 5 } else { 1 };
            Sampler {
                shape: self,
                place,
                pieces,
                rng,
                usual,
                work_left,
            }
            .value(&self.schema.written, 0)
        });
        values.find(|value| {
            self.admits(value) && check_value(value, self.runtime, ValueRole::Drawn).is_ok()
        })
    }

    /// Where a schema has both, either may be the one whose strings also keep the other.
    pub(super) fn pattern(&self, schema: &Value, rng: &mut SeededRng) -> Option<&Pattern> {
        let of = |keyword| {
            self.patterns
                .get(&(keyword, schema.get(keyword)?.as_str()?.to_owned()))
        };
        match (of("pattern"), of("format")) {
            (Some(_), Some(format)) if rng.one_in(2) => Some(format),
            (pattern, format) => pattern.or(format),
        }
    }

    pub(super) fn target(&self, reference: &Value) -> Option<&Value> {
        let root = &self.schema.written;
        match reference.as_str()?.split('/').collect::<Vec<_>>()[..] {
            ["#"] => Some(root),
            ["#", holder @ ("$defs" | "definitions"), name] => root.get(holder)?.get(name),
            _ => None,
        }
    }

    fn prepare(&mut self, schema: &Value) -> Result<(), String> {
        for (keyword, content) in schema.as_object().unwrap_or_default() {
            let text = content.as_str().unwrap_or_default();
            match &*keyword.lossy() {
                "items" | "additionalProperties" | "propertyNames"
                    if content.as_list().is_none() =>
                {
                    self.prepare(content)?
                }
                "$defs" | "definitions" | "properties" | "prefixItems" | "anyOf" | "oneOf" => {
                    content
                        .children()
                        .try_for_each(|inner| self.prepare(inner))?;
                }
                "$ref" => drop(
                    self.target(content)
                        .ok_or("the generator follows a $ref only to # or #/$defs/NAME")?,
                ),
                "pattern" => {
                    let pattern = Pattern::parse(text)?;
                    self.patterns.insert(("pattern", text.to_owned()), pattern);
                }
                "format" => {
                    let pattern = format(text).ok_or(
                        "the generator knows only the formats date, date-time, time, email, hostname, ipv4, uri and \
                         uuid; use a pattern",
                    )?;
                    self.patterns.insert(("format", text.to_owned()), pattern);
                }
                keyword @ ("minLength" | "minItems" | "minProperties") => {
                    let limit = if keyword == "minProperties" {
                        256
                    } else {
                        10_000
                    };
                    if content.as_f64() > Some(limit.into()) {
                        return Err(format!(
                            "the generator has a limit of {limit} for {keyword}"
                        ));
                    }
                }
                keyword
                    if keyword.starts_with("x-")
                        || PLAIN.split(' ').any(|plain| plain == keyword) => {}
                keyword => {
                    return Err(format!(
                        "the generator cannot honour the keyword {}; docs/fresh-cases.md lists those that it can",
                        quoted(keyword)
                    ));
                }
            }
        }
        Ok(())
    }
}

fn format(name: &str) -> Option<Pattern> {
    let pattern = match name {
        "date" => DATE.to_owned(),
        "time" => TIME.to_owned(),
        "date-time" => format!("{DATE}T{TIME}"),
        "hostname" => HOST.to_owned(),
        "email" => format!("[a-z0-9]+([.+_-][a-zA-Z0-9]+)?@{HOST}"),
        "uri" => format!(
            "https?://{HOST}(:[1-9][0-9]{{1,3}})?(/[a-zA-Z0-9._~-]*){{0,3}}(\\?[a-z]+=(%20|[a-z0-9])*)?(#[a-z]*)?"
        ),
        "ipv4" => r"((0|255|[1-9][0-9]?|1[0-9]{2}|2[0-4][0-9])\.){3}(0|255|[1-9][0-9]?|1[0-9]{2})"
            .to_owned(),
        "uuid" => {
            "[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}".to_owned()
        }
        _ => return None,
    };
    Pattern::parse(&format!("^{pattern}$")).ok()
}
