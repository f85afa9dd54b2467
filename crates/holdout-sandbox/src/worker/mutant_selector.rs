//! For calibration: a tree holds all of its mutants at once, and each request tells the worker which one is on.

use std::time::Duration;

use holdout_protocol::answer::{Answer, Malformed, NoAnswer};
use holdout_protocol::error::RunError;
use holdout_protocol::frame::body;
use holdout_protocol::question::Question;
use holdout_protocol::text::ForeignText;
use holdout_protocol::value::{Integer, Value};

use super::Worker;

#[derive(Clone, Copy, PartialEq)]
pub enum MutantChoice {
    /// None is on, and the worker says which ones were reached.
    Trace,
    On(usize),
}

#[derive(Default)]
pub struct MutantSelector {
    /// `None` for a tree that has no mutants.
    pub switch: Option<MutantChoice>,
    pub reached_by_load: Vec<usize>,
    pub reached_by_case: Vec<usize>,
}

impl Worker {
    /// Asks several cases of the loaded module in one process, which spares a surviving mutant a process for each.
    pub async fn ask_together(
        &mut self,
        questions: &[&Question],
        timeout: Duration,
    ) -> Result<Result<Vec<Answer>, NoAnswer>, RunError> {
        let batch = questions.iter().map(|question| body::request(question)).collect::<Option<Value>>();
        let (Some(batch), Some(_), Some(first)) = (batch, self.mutant_selector.switch, questions.first()) else {
            return Err(RunError::bug("only a tree with mutants is asked in batches"));
        };
        self.visibility = Some(first.visibility);
        let request = Value::object([("batch", batch)]);
        let reply = self.call("ask", request, timeout, &mut ForeignText::default()).await?;
        Ok(reply.and_then(|reply| match reply {
            Value::List(bodies) if bodies.len() == questions.len() => {
                let answers =
                    bodies.into_iter().zip(questions).map(|(body, question)| body::answer(body, &question.input));
                answers.collect::<Result<_, _>>().map_err(NoAnswer::Invalid)
            }
            _ => Err(NoAnswer::Invalid(Malformed::Envelope)),
        }))
    }
}

impl MutantSelector {
    pub fn request(&self, request: Value) -> Value {
        let (Some(switch), Value::Object(fields)) = (self.switch, &request) else { return request };
        let switch = match switch {
            MutantChoice::Trace => "trace".into(),
            MutantChoice::On(number) => (number as i64).into(),
        };
        Value::Object(fields.iter().cloned().chain([("switch".into(), switch)]).collect())
    }

    /// Takes the trace off a reply.
    pub fn reply(&mut self, operation: &str, mut reply: Value) -> Value {
        let Some(reached) = reply.take("reached").filter(|_| self.switch == Some(MutantChoice::Trace)) else {
            return reply;
        };
        let numbers = reached.children().filter_map(|number| match number {
            Value::Integer(Integer::Small(number)) => usize::try_from(*number).ok(),
            _ => None,
        });
        *if operation == "load" { &mut self.reached_by_load } else { &mut self.reached_by_case } = numbers.collect();
        reply.take("reply").unwrap_or(Value::Null)
    }
}
