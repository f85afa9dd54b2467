//! The input of a case for a service: requests that are sent one after another.
//!
//! Each text of a request is a [template](super::template), unless its comment says otherwise.

use std::collections::BTreeSet;
use std::time::Duration;

use super::query::Query;
use super::service::StubReply;
use super::template;
use super::template::Variables;
use super::transcript::{Pairs, Response};
use crate::value::Value;

/// The most steps in one scenario.
pub const MAX_STEPS: usize = 2000;

#[derive(Clone, Default, PartialEq)]
pub struct Scenario {
    /// The values that the plan itself gives to placeholders.
    pub variables: Variables,
    pub steps: Vec<HttpStep>,
    /// The replies of the stubs. They are tried before those that the service has for any case.
    pub stub_replies: Vec<StubReply>,
}

#[derive(Clone, Default, PartialEq)]
pub struct HttpStep {
    pub request: Request,
    pub captures: Vec<Capture>,
    /// How long the host waits before it sends the request. That time is not the case's.
    pub delay: Duration,
}

#[derive(Clone, Default, PartialEq)]
pub struct Request {
    /// The method is no template.
    pub method: String,
    pub path: String,
    pub query: Pairs,
    pub headers: Pairs,
    pub body: Option<Body>,
    /// Whether a redirect to the service itself is followed.
    pub follows_redirects: bool,
}

#[derive(Clone, PartialEq)]
pub enum Body {
    Json(Value),
    Text(String),
    Bytes(Vec<u8>),
    Form(Pairs),
    Multipart(Vec<Part>),
}

/// One field of a multipart body. Only its content can be a template.
#[derive(Clone, PartialEq)]
pub struct Part {
    pub name: String,
    pub filename: Option<String>,
    pub content_type: Option<String>,
    /// The content is [`Body::Text`] or [`Body::Bytes`].
    pub content: Body,
}

/// A value that a response gives to the later steps.
#[derive(Clone, PartialEq)]
pub struct Capture {
    pub name: String,
    pub query: Query,
    /// The value to go on with if the response has none. Without it, the scenario ends there.
    pub default: Option<Value>,
}

impl Scenario {
    /// Tells whether it has steps, and each placeholder gets its value before it is used.
    pub fn is_complete(&self) -> bool {
        let mut known: BTreeSet<_> = self.variables.keys().cloned().collect();
        for step in &self.steps {
            if !step.request.placeholders().is_subset(&known) {
                return false;
            }
            known.extend(step.captures.iter().map(|capture| capture.name.clone()));
        }
        (1..=MAX_STEPS).contains(&self.steps.len())
    }

    /// Lists the steps for a reader, one to a line.
    pub fn listed(&self) -> String {
        let mut lines = Vec::new();
        for (number, HttpStep { request, .. }) in (1..).zip(&self.steps) {
            let mut line = format!("{number}. {} {}", request.method, request.path);
            for (name, value) in &request.query {
                line += &format!(" {name}={value}");
            }
            if let Some(Body::Json(json)) = &request.body {
                line += &format!(" {}", json.to_json());
            }
            lines.push(line);
        }
        lines.join("\n")
    }
}

impl HttpStep {
    /// Adds what the step captures of its response. The error is the capture that found nothing.
    pub fn capture(&self, response: &Response, variables: &mut Variables) -> Result<(), &Capture> {
        for capture in &self.captures {
            let found = capture.query.find(response).ok().flatten();
            let value = found.or(capture.default.clone()).ok_or(capture)?;
            variables.insert(capture.name.clone(), value);
        }
        Ok(())
    }
}

impl Request {
    /// Gives the names of all placeholders in the request.
    pub fn placeholders(&self) -> BTreeSet<String> {
        let mut names = template::names(&self.path);
        for (_, value) in self.query.iter().chain(&self.headers) {
            names.extend(template::names(value));
        }
        names.extend(self.body.iter().flat_map(Body::placeholders));
        names
    }
}

impl Body {
    fn placeholders(&self) -> BTreeSet<String> {
        match self {
            Self::Json(json) => template::names_in_value(json),
            Self::Text(text) => template::names(text),
            Self::Bytes(_) => BTreeSet::new(),
            Self::Form(fields) => fields
                .iter()
                .flat_map(|(_, value)| template::names(value))
                .collect(),
            Self::Multipart(parts) => parts
                .iter()
                .flat_map(|part| part.content.placeholders())
                .collect(),
        }
    }
}
