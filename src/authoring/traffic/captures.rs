//! Finds the values that a response gave, and a later request used: IDs, tokens and cursors.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use holdout_protocol::http::{Capture, Filter, Query, Response, SentRequest, Source, template};
use holdout_protocol::value::{TextPattern, Value};
use regex::Regex;

/// A value of this length does not come again by chance, whatever its name is.
const DISTINCTIVE_BYTES: usize = 12;
/// The endings of the names under which a shorter value can be a key.
const KEY_ENDINGS: [&str; 7] = ["id", "ids", "slug", "token", "key", "cursor", "location"];
/// How many values of one response are looked at.
const MOST_VALUES: usize = 5000;

/// Matches a field of an HTML form, such as the one that holds its token.
static FORM_FIELD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"name="([\w-]{1,60})"[^<>]{0,80}? value="([^"]+)""#).ok());

/// The values that the responses so far have given.
#[derive(Default)]
pub(super) struct Offers {
    /// The places of each value, in the order of their steps.
    by_text: HashMap<String, Vec<Offer>>,
    /// The values that the client made up itself. A response that repeats one does not give it.
    made_up: HashSet<String>,
    /// The captures that are needed, by their step and their name.
    taken: BTreeMap<(usize, String), Query>,
}

struct Offer {
    step: usize,
    /// The path of that step's request.
    path: String,
    name: String,
    query: Query,
}

impl Offers {
    pub(super) fn add(&mut self, step: usize, request: &SentRequest, response: &Response) {
        let mut values = Vec::new();
        if let Some(json) = response.message.json() {
            add_json_values(&json, "$", "", &mut values);
        }
        values.extend(values_outside_json(response));
        for (name, text, query) in values {
            let is_key = text.len() >= DISTINCTIVE_BYTES || is_key_name(&name);
            // A small number that the client once sent may still come back as a new ID.
            let is_repeat = self.made_up.contains(&text) && text.parse::<u32>().is_err();
            if is_key && !is_repeat && !text.is_empty() {
                let offers = self.by_text.entry(text).or_default();
                if offers.last().is_none_or(|last| last.step != step) {
                    let path = request.path().trim_end_matches('/').to_owned();
                    offers.push(Offer {
                        step,
                        path,
                        name,
                        query,
                    });
                }
            }
        }
    }

    /// Gives the capture for a value that a request to `path` has under `name`, if a response gave
    /// it.
    pub(super) fn take(&mut self, name: &str, text: &str, path: &str) -> Option<String> {
        let may_be_key = name.is_empty() || is_key_name(name) || text.len() >= DISTINCTIVE_BYTES;
        let Some(offers) = self.by_text.get(text).filter(|_| may_be_key) else {
            self.made_up.insert(text.to_owned());
            return None;
        };
        // The first order and the first user both have the ID 1, and the path tells them apart.
        let is_of_collection = |offer: &&Offer| path.starts_with(&format!("{}/{text}", offer.path));
        let offer = offers.iter().find(is_of_collection).or(offers.first())?;
        let letters = offer.name.chars().filter(char::is_ascii_alphanumeric);
        let mut variable = format!(
            "{}_{}",
            letters.take(40).collect::<String>(),
            offer.step + 1
        );
        while self
            .taken
            .get(&(offer.step, variable.clone()))
            .is_some_and(|it| *it != offer.query)
        {
            variable.push('b');
        }
        self.taken
            .insert((offer.step, variable.clone()), offer.query.clone());
        Some(variable)
    }

    /// Gives each capture with the position of its step.
    pub(super) fn into_captures(self) -> impl Iterator<Item = (usize, Capture)> {
        self.taken.into_iter().map(|((step, name), query)| {
            let default = None;
            (
                step,
                Capture {
                    name,
                    query,
                    default,
                },
            )
        })
    }
}

/// A value's name, its text, and the query that finds it.
type Found = (String, String, Query);

fn add_json_values(value: &Value, path: &str, name: &str, found: &mut Vec<Found>) {
    match value {
        _ if found.len() >= MOST_VALUES => {}
        Value::Object(fields) => {
            for (key, field) in fields {
                let name = key.lossy();
                let is_word = name.starts_with(|it: char| it.is_ascii_alphabetic())
                    && name
                        .chars()
                        .all(|it| it.is_ascii_alphanumeric() || it == '_');
                let step = if is_word {
                    format!(".{name}")
                } else {
                    format!("[{}]", Value::String(key.clone()).to_json())
                };
                add_json_values(field, &format!("{path}{step}"), &name, found);
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                add_json_values(item, &format!("{path}[{index}]"), name, found);
            }
        }
        Value::String(_) | Value::Integer(_) => {
            if let Ok(source) = Source::json(path) {
                found.push((name.to_owned(), template::text_of(value), source.into()));
            }
        }
        _ => {}
    }
}

/// Gives the cookies, the headers that hold a key, and the fields of a form.
fn values_outside_json(response: &Response) -> Vec<Found> {
    let filtered = |source, pattern: &str| {
        let filters = vec![Filter::Regex(TextPattern::new(pattern).ok()?)];
        Some(Query { source, filters })
    };
    let mut queries = Vec::new();
    for cookie in response.cookies() {
        let name = cookie.name().to_owned();
        queries.push((name.clone(), Some(Source::Cookie(name).into())));
    }
    for (name, _) in &response.message.headers {
        let source = Source::Header(name.clone());
        if name == "location" {
            queries.push((name.clone(), filtered(source, "/([^/?#]+)/?$")));
        } else if name == "etag" || is_key_name(name) {
            queries.push((name.clone(), Some(source.into())));
        }
    }
    let page = String::from_utf8_lossy(&response.message.body);
    let fields = FORM_FIELD.iter().flat_map(|it| it.captures_iter(&page));
    for field in fields.take(100) {
        let pattern = format!(r#"name="{}"[^<>]*? value="([^"]+)""#, &field[1]);
        queries.push((field[1].to_owned(), filtered(Source::Text, &pattern)));
    }
    let found = queries.into_iter().filter_map(|(name, query)| {
        let query: Query = query?;
        let text = query.find(response).ok()??.as_str()?.to_owned();
        Some((name, text, query))
    });
    found.collect()
}

fn is_key_name(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    KEY_ENDINGS.iter().any(|ending| name.ends_with(ending))
}
