//! Makes a scenario of a series of exchanges.

use std::collections::BTreeSet;

use holdout_protocol::http::{
    Body, HttpStep, Message, Pairs, Request, Response, Scenario, SentRequest, template,
};
use holdout_protocol::value::Value;
use percent_encoding::percent_decode_str;

use super::captures::Offers;
use super::credentials::{Placeholders, holds_credentials};

/// The headers that belong to one client or one connection, or that name where the recording was
/// made.
const DROPPED_HEADERS: [&str; 16] = [
    "accept-encoding",
    "cache-control",
    "connection",
    "content-length",
    "dnt",
    "expect",
    "host",
    "keep-alive",
    "origin",
    "pragma",
    "priority",
    "referer",
    "te",
    "transfer-encoding",
    "upgrade-insecure-requests",
    "user-agent",
];

/// A request, and the response that it got.
pub(crate) struct Exchange {
    pub(crate) request: SentRequest,
    pub(crate) response: Response,
}

/// What becomes of a password or a token that no response gave.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Credentials {
    /// It comes from the repository's own tests, and is no secret.
    Kept,
    Replaced,
}

struct Conversion {
    offers: Offers,
    placeholders: Option<Placeholders>,
    /// The names of the cookies that the responses have set. A scenario keeps those by itself.
    set_cookies: BTreeSet<String>,
    /// The path of the request that is being converted.
    path: String,
}

/// Gives the scenario. The error is the position of an exchange that would bring a credential into
/// it.
pub(crate) fn scenario_of(
    exchanges: &[Exchange],
    credentials: Credentials,
) -> Result<Scenario, usize> {
    let mut conversion = Conversion {
        offers: Offers::default(),
        placeholders: (credentials == Credentials::Replaced).then(Placeholders::default),
        set_cookies: BTreeSet::new(),
        path: String::new(),
    };
    let mut scenario = Scenario::default();
    for (index, Exchange { request, response }) in exchanges.iter().enumerate() {
        scenario.steps.push(HttpStep {
            request: conversion.request(request),
            ..HttpStep::default()
        });
        conversion.offers.add(index, request, response);
        let names = response.cookies().map(|cookie| cookie.name().to_owned());
        conversion.set_cookies.extend(names);
    }
    for (index, capture) in conversion.offers.into_captures() {
        scenario.steps[index].captures.push(capture);
    }
    if let Some(placeholders) = conversion.placeholders {
        if let Some(position) = scenario
            .steps
            .iter()
            .position(|it| placeholders.are_left_in(it))
        {
            return Err(position);
        }
        scenario.variables = placeholders.into_variables();
    }
    Ok(scenario)
}

impl Conversion {
    fn request(&mut self, sent: &SentRequest) -> Request {
        sent.path().clone_into(&mut self.path);
        let segments = sent.path().split('/').map(|segment| {
            let text = percent_decode_str(segment).decode_utf8_lossy();
            self.placeholder("", &text)
                .unwrap_or_else(|| template::escaped(segment))
        });
        let path = segments.collect::<Vec<_>>().join("/");
        let body = self.body(&sent.message);
        let mut headers = self.headers(&sent.message);
        // A step adds these content types by itself.
        let implied = body
            .as_ref()
            .and_then(|it| it.filled(&Default::default()).0);
        headers.retain(|(name, value)| name != "content-type" || Some(value) != implied.as_ref());
        Request {
            method: sent.method.clone(),
            path,
            query: self.pairs(sent.query()),
            headers,
            body,
            follows_redirects: false,
        }
    }

    fn headers(&mut self, message: &Message) -> Pairs {
        let mut headers = Pairs::new();
        for (name, value) in &message.headers {
            let is_dropped = DROPPED_HEADERS.contains(&name.as_str())
                || name.starts_with(':')
                || name.starts_with("sec-")
                || (name == "accept" && value == "*/*");
            let value = match name.as_str() {
                _ if is_dropped => continue,
                "cookie" => match self.foreign_cookies(value) {
                    cookies if cookies.is_empty() => continue,
                    cookies => cookies,
                },
                // A token comes after the name of its scheme.
                "authorization" if let Some((scheme, token)) = value.split_once(' ') => {
                    format!("{} {}", template::escaped(scheme), self.text(name, token))
                }
                _ => self.text(name, value),
            };
            headers.push((name.clone(), value));
        }
        headers
    }

    /// Gives those cookies of a header that no response has set.
    fn foreign_cookies(&mut self, header: &str) -> String {
        let mut kept = Vec::new();
        for cookie in header.split(';').filter(|it| !it.trim().is_empty()) {
            let (name, value) = cookie.trim().split_once('=').unwrap_or(("", cookie));
            if !self.set_cookies.contains(name) {
                let value = self.text(&format!("cookie_{name}"), value);
                kept.push(format!("{}={value}", template::escaped(name)));
            }
        }
        kept.join("; ")
    }

    fn body(&mut self, message: &Message) -> Option<Body> {
        let is_json = message
            .values_of("content-type")
            .any(|it| it.contains("json"));
        if message.body.is_empty() {
            None
        } else if let Some(json) = message.json().filter(|_| is_json) {
            Some(Body::Json(self.json("", &json)))
        } else if let Some(form) = message.form() {
            Some(Body::Form(self.pairs(form)))
        } else {
            Some(Body::Bytes(message.body.clone()))
        }
    }

    /// `name` is the key of the nearest field that holds the value.
    fn json(&mut self, name: &str, value: &Value) -> Value {
        match value {
            Value::Object(fields) => {
                let passes_name_on = self.placeholders.is_some() && holds_credentials(name);
                let fields = fields.iter().map(|(key, field)| {
                    let own_name = key.lossy();
                    let name = if passes_name_on { name } else { &own_name };
                    (key.clone(), self.json(name, field))
                });
                Value::Object(fields.collect())
            }
            Value::List(items) => items.iter().map(|it| self.json(name, it)).collect(),
            Value::String(_) | Value::Integer(_) => {
                match self.variable(name, &template::text_of(value)) {
                    Some(variable) if value.as_text().is_some() => {
                        template::text_placeholder(&variable).into()
                    }
                    Some(variable) => template::placeholder(&variable).into(),
                    None => template::escaped_value(value),
                }
            }
            _ => value.clone(),
        }
    }

    fn pairs(&mut self, pairs: Pairs) -> Pairs {
        let converted = pairs.into_iter().map(|(name, value)| {
            let value = self.text(&name, &value);
            (name, value)
        });
        converted.collect()
    }

    fn text(&mut self, name: &str, text: &str) -> String {
        self.placeholder(name, text)
            .unwrap_or_else(|| template::escaped(text))
    }

    fn placeholder(&mut self, name: &str, text: &str) -> Option<String> {
        Some(template::placeholder(&self.variable(name, text)?))
    }

    /// Gives the variable that stands for a value, if one does. `name` is empty for a segment of
    /// the path.
    fn variable(&mut self, name: &str, text: &str) -> Option<String> {
        self.offers
            .take(name, text, &self.path)
            .or_else(|| self.placeholders.as_mut()?.variable(name, text))
    }
}
