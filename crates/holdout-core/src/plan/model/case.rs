//! One case: a question, which a container is asked, and an expectation, which stays on the host.

use std::sync::Arc;

use holdout_protocol::question::Question;

use super::expectation::{Comparison, Expectation};
use super::expected_calls::ExpectedCalls;

pub struct Case {
    pub name: Option<String>,
    pub question: Question,
    pub expectation: Expectation,
    pub comparison: Arc<Comparison>,
    /// How the code must call the case's tools, if the case has any.
    pub expected_calls: Option<Arc<ExpectedCalls>>,
    /// Whether new cases may be generated from this one. A case with tools or a secret is no seed:
    /// a secret that had been varied could not be redacted.
    pub can_seed: bool,
}

impl Case {
    /// Tells whether the case is a scenario whose responses are compared with a reference's.
    pub fn has_baseline(&self) -> bool {
        match &self.expectation {
            Expectation::Scenario(scenario) => scenario.baseline.is_some(),
            Expectation::Either(accepted) => matches!(accepted[..], [Expectation::Scenario(_), ..]),
            _ => false,
        }
    }

    /// Makes a case that has no name and expects no calls to tools.
    pub fn new(question: Question, expectation: Expectation, comparison: Arc<Comparison>) -> Self {
        Self {
            name: None,
            question,
            expectation,
            comparison,
            expected_calls: None,
            can_seed: true,
        }
    }
}
