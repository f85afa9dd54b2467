//! Puts a scenario together: the requests that make what an operation needs, the operation itself,
//! and the reads that show what it changed.

use std::collections::{BTreeMap, BTreeSet};

use holdout_protocol::http::{
    Body, Capture, Filter, HttpStep, Pairs, Query, Request, Scenario, template,
};
use holdout_protocol::text::url_encoded;
use holdout_protocol::value::Value;

use super::description::{Api, Location, Operation, Parameter, RequestBody};
use super::links::{self, Link};
use crate::inputs::seeded_rng::SeededRng;

/// The most steps that are taken over from a written scenario.
const BORROWED_STEPS: usize = 12;
/// How long a chain of operations may be, each of which needs a value from the next.
const CHAIN: usize = 4;
const READS_AFTER_A_WRITE: usize = 3;

struct Drawing<'a> {
    api: &'a Api,
    rng: &'a mut SeededRng,
    scenario: Scenario,
    /// The names that have a value so far.
    known: BTreeSet<String>,
    /// The headers with which the written scenario signs in. The first is the usual one.
    credentials: Pairs,
    /// What was last sent under each name, so that a login can repeat a registration's password.
    sent: BTreeMap<String, Value>,
}

/// How a request is drawn.
#[derive(Clone, Copy, PartialEq)]
enum Manner {
    /// It is meant to succeed, because a later one needs that.
    Careful,
    Free,
}

impl Api {
    /// Draws a scenario about the operation whose turn it is. It may start as `model` does.
    pub(in crate::inputs) fn draw(
        &self,
        turn: usize,
        model: Option<&Scenario>,
        rng: &mut SeededRng,
    ) -> Option<Scenario> {
        let mut drawing = Drawing {
            api: self,
            rng,
            scenario: Scenario::default(),
            known: BTreeSet::new(),
            credentials: Pairs::new(),
            sent: BTreeMap::new(),
        };
        if let Some(model) = model {
            drawing.start_like(model);
        }
        let subject = turn % self.operations.len();
        drawing.try_out(subject)?;
        for _ in 0..drawing.rng.below(3) {
            // The subject comes again more often than any other, as most bugs need two of a thing.
            let other = drawing.rng.below(self.operations.len());
            let next = drawing.rng.one_of(&[subject, other, other]);
            drawing.try_out(next)?;
        }
        Some(drawing.scenario)
    }
}

impl<'a> Drawing<'a> {
    /// Takes over the model's first steps, at least until it can sign in.
    fn start_like(&mut self, model: &Scenario) {
        let mut credentials = Pairs::new();
        for (name, value) in model.steps.iter().flat_map(|step| &step.request.headers) {
            let name = name.to_ascii_lowercase();
            let is_credential = ["auth", "key", "token"].iter().any(|it| name.contains(it));
            if is_credential && !credentials.contains(&(name.clone(), value.clone())) {
                credentials.push((name, value.clone()));
            }
        }
        self.scenario.variables.clone_from(&model.variables);
        self.scenario.stub_replies.clone_from(&model.stub_replies);
        self.known.extend(model.variables.keys().cloned());

        let wanted = 1 + self.rng.below(model.steps.len().min(BORROWED_STEPS));
        for step in model.steps.iter().take(BORROWED_STEPS) {
            self.push(step.clone());
            self.credentials.clone_from(&credentials);
            self.credentials
                .retain(|(_, it)| template::names(it).is_subset(&self.known));
            if self.scenario.steps.len() >= wanted
                && self.credentials.is_empty() == credentials.is_empty()
            {
                break;
            }
        }
    }

    fn try_out(&mut self, position: usize) -> Option<()> {
        let manner = self
            .rng
            .one_of(&[Manner::Careful, Manner::Free, Manner::Free]);
        self.add(position, manner, CHAIN)?;
        let written = &self.api.operations[position];
        if written.method == "GET" {
            return Some(());
        }
        let operations = self.api.operations.iter().enumerate();
        let reads = operations.filter(|(_, it)| it.method == "GET" && shows(it, written));
        for (read, _) in reads.take(READS_AFTER_A_WRITE) {
            self.add(read, Manner::Careful, CHAIN)?;
        }
        Some(())
    }

    /// Adds a request for an operation, after those that give what it needs.
    fn add(&mut self, position: usize, manner: Manner, chain: usize) -> Option<()> {
        let api = self.api;
        let operation = &api.operations[position];
        for link in api.links.iter().filter(|link| link.consumer == position) {
            let is_needed = link.input.is_some() || self.credentials.is_empty();
            if is_needed && chain > 0 && !self.known.contains(&link.variable) {
                self.add(link.producer, Manner::Careful, chain - 1)?;
            }
        }
        if links::is_login(operation)
            && chain > 0
            && !self.sent.contains_key("password")
            && let Some(registration) = links::registration(&api.operations, position)
        {
            self.add(registration, Manner::Careful, chain - 1)?;
        }
        let step = HttpStep {
            request: self.request(position, manner)?,
            captures: self.captures(position),
            ..HttpStep::default()
        };
        self.push(step);
        Some(())
    }

    fn push(&mut self, step: HttpStep) {
        self.known
            .extend(step.captures.iter().map(|it| it.name.clone()));
        self.scenario.steps.push(step);
    }

    fn captures(&self, producer: usize) -> Vec<Capture> {
        let links = self
            .api
            .links
            .iter()
            .filter(|link| link.producer == producer);
        let by_name: BTreeMap<_, _> = links.map(|it| (&it.variable, &it.source)).collect();
        // A value that is known stays, so that a refused request does not lose it.
        let new = by_name
            .into_iter()
            .filter(|(name, _)| !self.known.contains(*name));
        new.map(|(name, source)| Capture {
            name: name.clone(),
            query: Query {
                source: source.clone(),
                filters: vec![Filter::FirstMatch],
            },
            default: Some(0.into()),
        })
        .collect()
    }

    fn request(&mut self, position: usize, manner: Manner) -> Option<Request> {
        let operation = &self.api.operations[position];
        let mut request = Request {
            method: operation.method.clone(),
            path: operation.path.clone(),
            headers: Vec::from_iter(self.credential(position, manner)),
            ..Request::default()
        };
        let mut form = Pairs::new();
        for parameter in &operation.parameters {
            let is_sent = parameter.is_required
                || parameter.location == Location::Path
                || (manner == Manner::Free && self.rng.one_in(2));
            if !is_sent {
                continue;
            }
            let name = &parameter.name;
            let pairs = pairs_of(name, &self.parameter(position, parameter, manner)?);
            match parameter.location {
                Location::Query => request.query.extend(pairs),
                Location::Form => form.extend(pairs),
                Location::Header => request.headers.extend(pairs.into_iter().filter(is_header)),
                Location::Path => {
                    let text = pairs.first().map_or("0", |(_, text)| text);
                    let is_placeholder = !template::names(text).is_empty();
                    let segment = if is_placeholder {
                        text.to_owned()
                    } else {
                        url_encoded(text)
                    };
                    request.path = request.path.replacen(&format!("{{{name}}}"), &segment, 1);
                }
            }
        }
        request.body = match &operation.body {
            Some(body) => Some(self.body(position, body, manner)?),
            None => (!form.is_empty()).then_some(Body::Form(form)),
        };
        Some(request)
    }

    /// Chooses whom a request comes from. A free one is at times anonymous, or another user's.
    fn credential(&mut self, position: usize, manner: Manner) -> Option<(String, String)> {
        let is_free = manner == Manner::Free;
        if is_free && self.rng.one_in(4) {
            return None;
        }
        if is_free && self.credentials.len() > 1 && self.rng.one_in(2) {
            return self.rng.pick(&self.credentials).cloned();
        }
        if let Some(usual) = self.credentials.first() {
            return Some(usual.clone());
        }
        let (header, prefix) = self.api.operations[position].credential.as_ref()?;
        let token = template::placeholder(&self.link(position, None)?.variable);
        Some((header.clone(), format!("{prefix}{token}"))).filter(is_header)
    }

    fn parameter(
        &mut self,
        position: usize,
        parameter: &Parameter,
        manner: Manner,
    ) -> Option<Value> {
        let is_usual = manner == Manner::Careful || !self.rng.one_in(6);
        let is_in_path = parameter.location == Location::Path;
        if is_usual && let Some(link) = self.link(position, Some(&parameter.name)) {
            return Some(template::placeholder(&link.variable).into());
        }
        if is_usual && let Some(value) = self.sent.get(&parameter.name).filter(|_| is_in_path) {
            return Some(value.clone());
        }
        let is_plain = is_usual && (manner == Manner::Careful || is_in_path || self.rng.one_in(2));
        let value = template::escaped_value(&parameter.values.draw(is_plain, self.rng)?);
        if is_in_path {
            self.sent.insert(parameter.name.clone(), value.clone());
        }
        Some(value)
    }

    fn body(&mut self, position: usize, body: &RequestBody, manner: Manner) -> Option<Body> {
        let is_plain = manner == Manner::Careful || self.rng.one_in(2);
        let mut value = template::escaped_value(&body.values.draw(is_plain, self.rng)?);
        // A login has to repeat what was sent. Elsewhere, a repeat tries out a conflict.
        let repeats = links::is_login(&self.api.operations[position]) && is_plain;
        let repeats = repeats || (manner == Manner::Free && self.rng.one_in(6));
        self.fill_fields(position, &mut value, repeats);
        if manner == Manner::Free && self.rng.one_in(5) {
            spoil(&mut value, self.rng);
        }
        if !body.is_form {
            return Some(Body::Json(value));
        }
        let fields = value.as_object().unwrap_or_default().iter();
        let pairs = fields.flat_map(|(name, field)| pairs_of(&name.lossy(), field));
        Some(Body::Form(pairs.collect()))
    }

    /// Puts IDs into the fields that have a link, and notes the values of the others.
    fn fill_fields(&mut self, position: usize, value: &mut Value, repeats: bool) {
        let Value::Object(fields) = value else {
            return;
        };
        for (key, field) in fields {
            let name = key.lossy();
            if field.depth() > 0 {
                self.fill_fields(position, field, repeats);
            } else if let Some(link) = self.link(position, Some(&name)) {
                *field = template::placeholder(&link.variable).into();
            } else if let Some(earlier) = self.sent.get(&*name).filter(|_| repeats) {
                *field = earlier.clone();
            } else {
                self.sent.insert(name.into_owned(), field.clone());
            }
        }
    }

    /// Gives the link for an input of an operation, if its value is there by now.
    fn link(&self, consumer: usize, input: Option<&str>) -> Option<&'a Link> {
        self.api.links.iter().find(|link| {
            link.consumer == consumer
                && link.input.as_deref() == input
                && self.known.contains(&link.variable)
        })
    }
}

/// Tells whether a read is likely to show what a write has done: it has the same path, the path
/// above, or that of an item below.
fn shows(read: &Operation, write: &Operation) -> bool {
    let [read, write] = [read, write].map(|it| it.path.trim_end_matches('/'));
    let is_below =
        |path: &'_ str, parent| path.rsplit_once('/').is_some_and(|(it, _)| it == parent);
    read == write || is_below(write, read) || (is_below(read, write) && read.ends_with('}'))
}

/// Drops a field of a body, or gives it another type.
fn spoil(value: &mut Value, rng: &mut SeededRng) {
    let Value::Object(fields) = value else {
        return;
    };
    let position = rng.below(fields.len());
    match fields.get_mut(position) {
        Some((_, inner @ Value::Object(_))) => spoil(inner, rng),
        Some((_, field)) if rng.one_in(2) => {
            let others = [Value::Null, "".into(), (-1).into(), Value::from_iter([])];
            *field = rng.pick(&others).cloned().unwrap_or(Value::Null);
        }
        Some(_) => {
            *fields = [&fields[..position], &fields[position + 1..]]
                .concat()
                .into()
        }
        None => {}
    }
}

/// Writes a value as a query or a form has it. A list repeats the name.
fn pairs_of(name: &str, value: &Value) -> Pairs {
    let items = value.as_list().unwrap_or(std::slice::from_ref(value));
    let items = items.iter().filter(|item| **item != Value::Null);
    items
        .map(|it| (name.to_owned(), template::text_of(it)))
        .collect()
}

/// Tells whether a drawn header can be sent as it is.
fn is_header((name, value): &(String, String)) -> bool {
    let is_own = [
        "content-length",
        "content-type",
        "host",
        "transfer-encoding",
    ];
    template::is_name(name)
        && !is_own.contains(&&*name.to_ascii_lowercase())
        && value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}
