//! All that the host saw of one case: its answer or the lack of one, its output, its timing and its
//! tool calls.

use std::time::Duration;

use super::model::Answer;
use super::no_answer::NoAnswer;
use crate::question::Visibility;
use crate::text::ForeignText;
use crate::tools::Calls;

/// What the host saw while a container worked on one question.
pub struct Observation {
    /// Who may see this. It is hidden if the container was ever sent a hidden case, because the
    /// container could repeat that case.
    pub visibility: Visibility,
    pub result: Result<Answer, NoAnswer>,
    /// What the code printed.
    pub output: ForeignText,
    /// When the question was sent and ended. It is `None` if the code did not load, so that the
    /// question was never sent.
    pub exchange: Option<Exchange>,
    /// The tool calls that the code made, if the case has tools and was sent.
    pub calls: Option<Calls>,
    /// The tool calls that the second entry point made, if the package has two.
    pub other_calls: Option<Calls>,
}

/// The sending of a question and its end, timed by the host's clock.
#[derive(Clone)]
pub struct Exchange {
    /// The random identifier that the answer had to repeat.
    pub nonce: String,
    pub sent: Duration,
    pub ended: Duration,
}

impl Observation {
    /// Makes the observation of a question that was never sent, because the code did not load.
    pub fn unsent(visibility: Visibility, output: ForeignText) -> Self {
        Self {
            visibility,
            result: Err(NoAnswer::NotLoaded),
            output,
            exchange: None,
            calls: None,
            other_calls: None,
        }
    }

    /// Joins what a package's `import` entry point did with a question (`self`) and what its
    /// `require` entry point did (`other`). If either has no answer, that one stands for both.
    pub fn with_other_entry(self, other: Self) -> Self {
        let Ok(imported) = &self.result else {
            return self;
        };
        let Ok(required) = &other.result else {
            return other;
        };
        let answer = if imported.agrees_with(required) {
            imported.clone()
        } else {
            Answer::Entries(Box::new([imported.clone(), required.clone()]))
        };
        let exchange = match (self.exchange, other.exchange) {
            (Some(first), Some(second)) => Some(Exchange {
                ended: second.ended,
                ..first
            }),
            _ => None,
        };
        Self {
            result: Ok(answer),
            exchange,
            other_calls: other.calls,
            ..self
        }
    }
}
