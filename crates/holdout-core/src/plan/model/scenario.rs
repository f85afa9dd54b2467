//! What a service must answer to each step of a scenario.
//!
//! An expected text is a template, as those of a request are, unless its comment says otherwise.

use std::collections::BTreeSet;
use std::sync::Arc;

use holdout_protocol::http::{Query, template};
use holdout_protocol::value::{Schema, TextPattern, Value};

use super::expectation::Comparison;
use crate::compare::scenario::Baseline;

pub struct ScenarioExpectation {
    /// One check for each step.
    pub steps: Arc<[StepCheck]>,
    /// What one reference has answered. Until it is there, no step that needs it passes.
    pub baseline: Option<Baseline>,
}

#[derive(Default)]
pub struct StepCheck {
    pub name: Option<String>,
    /// What the plan writes down. A step with neither this nor a reference must get a status
    /// below 400.
    pub response: Option<ResponseCheck>,
    /// Whether the response must be like the reference's.
    pub uses_reference: bool,
    pub comparison: Arc<Comparison>,
    /// The step's keys `name`, `expected` and `compare`, as the plan has them.
    pub written: Vec<(&'static str, Value)>,
}

/// The key `expected` of a step. A part that is not given is not looked at.
pub struct ResponseCheck {
    /// The accepted statuses, or none for any.
    pub statuses: Vec<u16>,
    /// Each header's name, with a value that it must have, or `None` if it must be absent.
    pub headers: Vec<(String, Option<String>)>,
    pub json: Option<Value>,
    pub schema: Option<Schema>,
    /// The body, as a string or as tagged bytes.
    pub text: Option<Value>,
    /// All calls to stubs, in order. Each is an object of those parts that are compared.
    pub calls: Option<Vec<Value>>,
    pub assertions: Vec<ResponseAssertion>,
}

/// A claim about one value of a response.
pub struct ResponseAssertion {
    pub query: Query,
    pub predicate: Predicate,
    pub is_negated: bool,
    pub written: Value,
}

pub enum Predicate {
    Exists,
    Is(Property),
    /// The pattern is no template.
    Matches(TextPattern),
    Relation(Relation, Value),
}

#[derive(Clone, Copy)]
pub enum Relation {
    Equals,
    /// Unlike a negated `Equals`, this needs a value to be there.
    Differs,
    Above,
    AtLeast,
    Below,
    AtMost,
    Contains,
    StartsWith,
    EndsWith,
}

#[derive(Clone, Copy)]
pub enum Property {
    String,
    Number,
    Integer,
    Float,
    Boolean,
    List,
    Object,
    Collection,
    Empty,
    /// A UUID in any of its spellings, with or without hyphens.
    Uuid,
    /// A string in the format of JSON Schema that has this name.
    Format(&'static str),
}

impl ScenarioExpectation {
    pub fn uses_reference(&self) -> bool {
        self.steps.iter().any(|step| step.uses_reference)
    }
}

impl ResponseCheck {
    /// Gives the names of the placeholders in all that is expected.
    pub fn placeholders(&self) -> BTreeSet<String> {
        let operands = self.assertions.iter().filter_map(|it| match &it.predicate {
            Predicate::Relation(_, operand) => Some(operand),
            _ => None,
        });
        let calls = self.calls.iter().flatten();
        let values = self
            .json
            .iter()
            .chain(&self.text)
            .chain(calls)
            .chain(operands);
        let headers = self.headers.iter().flat_map(|(_, value)| value);
        values
            .flat_map(template::names_in_value)
            .chain(headers.flat_map(|value| template::names(value)))
            .collect()
    }
}
